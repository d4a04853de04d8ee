//! Our moments and zones, in the terms that croner searches in.

use std::cmp::Ordering;
use std::time::Duration;

use croner::{CivilDate, CivilDateTime, CivilTime, CronDateTime, CronError, Resolution, Weekday};
use time::{Date, Month, OffsetDateTime, PrimitiveDateTime};

use crate::base::moment::{Moment, Zone};

/// A whole second, as the wall clock of a zone shows it.
#[derive(Clone)]
pub struct LocalTime {
    wall: OffsetDateTime,
    zone: Zone,
}

impl LocalTime {
    pub fn new(moment: Moment, zone: Zone) -> Self {
        Self { wall: moment.in_zone(zone).truncate_to_second(), zone }
    }

    pub fn moment(&self) -> Moment {
        let seconds = self.wall.unix_timestamp().try_into().unwrap_or_default();
        Moment::default().plus(Duration::from_secs(seconds))
    }

    fn at(&self, instant: OffsetDateTime) -> Option<Self> {
        let wall = instant.checked_to_offset(self.zone.0(instant.checked_to_utc()?.into()))?;
        Some(Self { wall, zone: self.zone })
    }
}

impl CronDateTime for LocalTime {
    fn to_civil(&self) -> CivilDateTime {
        let ((year, month, day), (hour, minute, second)) =
            (self.wall.to_calendar_date(), self.wall.to_hms());
        CivilDateTime::new(
            CivilDate::from_parts_unchecked(year, u8::from(month).into(), day.into()),
            CivilTime::from_parts_unchecked(hour.into(), minute.into(), second.into()),
        )
    }

    fn civil_weekday(&self) -> Weekday {
        Weekday::from_days_from_sunday(self.wall.weekday().number_days_from_sunday().into())
    }

    /// It tries the offsets of the day before and the day after, which differ if the clocks change.
    fn resolve_civil(&self, civil: CivilDateTime) -> Result<Resolution<Self>, CronError> {
        let wall = primitive(civil).map_err(|_| CronError::InvalidDate)?;
        let [earlier, later] = [-1, 1].map(|days| {
            let nearby = self.at(wall.assume_utc().checked_add(time::Duration::days(days))?)?;
            let offset = nearby.wall.offset();
            self.at(wall.assume_offset(offset)).filter(|found| found.wall.offset() == offset)
        });
        Ok(match (earlier, later) {
            (Some(first), Some(second)) if first.wall != second.wall => {
                Resolution::Ambiguous(first, second)
            }
            (Some(only), _) | (_, Some(only)) => Resolution::Single(only),
            (None, None) => Resolution::Gap,
        })
    }

    fn checked_add_seconds(&self, seconds: i64) -> Option<Self> {
        self.at(self.wall.checked_add(time::Duration::seconds(seconds))?)
    }

    fn cmp_instant(&self, other: &Self) -> Ordering {
        self.wall.cmp(&other.wall)
    }
}

fn primitive(civil: CivilDateTime) -> Result<PrimitiveDateTime, time::error::ComponentRange> {
    let month = Month::try_from(civil.month() as u8)?;
    let date = Date::from_calendar_date(civil.year(), month, civil.day() as u8)?;
    date.with_hms(civil.hour() as u8, civil.minute() as u8, civil.second() as u8)
}
