//! A window as people type it: days, hours, or both.

use super::{MINUTES_A_DAY, Window};

const DAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// One for each day on which it starts.
pub(super) fn window(text: &str) -> Result<Vec<Window>, String> {
    let text = text.trim().to_lowercase().replace(['–', '—'], "-").replace("..", "-");
    let (days, hours) =
        text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len()));
    let (start, length) = match (days, hours) {
        ("", "") => return Err("which is empty".to_owned()),
        (_, "") => (0, MINUTES_A_DAY),
        _ => start_and_length(hours)?,
    };
    let days = if days.is_empty() { (0..7).collect() } else { list_of_days(days)? };
    Ok(days.into_iter().map(|day| Window { start: day * MINUTES_A_DAY + start, length }).collect())
}

fn start_and_length(hours: &str) -> Result<(u32, u32), String> {
    let (start, end) = hours.split_once('-').ok_or("which needs a start and an end")?;
    let (start, end) = (minute_of_day(start)?, minute_of_day(end)?);
    if start == MINUTES_A_DAY {
        Err("which starts at 24:00 (use 00:00 of the next day)".to_owned())
    } else if start == end {
        Err("which ends when it starts (a whole day is 00:00-24:00)".to_owned())
    } else if start < end {
        Ok((start, end - start))
    } else {
        Ok((start, end + MINUTES_A_DAY - start))
    }
}

fn minute_of_day(time: &str) -> Result<u32, String> {
    let time = time.trim();
    let read = || {
        let (hour, minute) = time.split_once(':').filter(|(_, minute)| minute.len() == 2)?;
        let (hour, minute): (u8, u8) = (hour.parse().ok()?, minute.parse().ok()?);
        let of_day = u32::from(hour) * 60 + u32::from(minute);
        (minute < 60 && of_day <= MINUTES_A_DAY).then_some(of_day)
    };
    read().ok_or_else(|| format!("where \"{time}\" is not a time from 00:00 to 24:00"))
}

/// `mon,wed` or `fri-mon`, with Monday as 0.
fn list_of_days(list: &str) -> Result<Vec<u32>, String> {
    let mut days = Vec::new();
    for range in list.trim().trim_end_matches(',').split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last) = (day(first)?, day(last)?);
        days.extend((0..=(last + 7 - first) % 7).map(|later| (first + later) % 7));
    }
    Ok(days)
}

fn day(name: &str) -> Result<u32, String> {
    let name = name.trim();
    let found = (0..).zip(DAYS).find(|(_, day)| name.len() >= 2 && day.starts_with(name));
    found
        .map(|(number, _)| number)
        .ok_or_else(|| format!("where \"{name}\" is not a day of the week"))
}
