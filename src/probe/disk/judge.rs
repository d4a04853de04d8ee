//! From the facts of one file system to a reading.

use std::io;
use std::path::Path;

use rustix::io::Errno;

use super::facts::{Fault, Room};
use crate::base::verdict::{Reading, Verdict};
use crate::probe::common::limit::{Limit, percent, size};

pub const USUAL_LIMIT: Limit = Limit::Percent(5.0);

pub struct Judge {
    pub min_free: Limit,
    /// The command that drops what was seen earlier.
    pub forget: String,
}

pub struct Facts<'a> {
    /// What the reason calls it.
    pub path: &'a Path,
    pub room: io::Result<Room>,
    pub fault: Option<Fault>,
    pub was_writable: bool,
    /// False for a file system that no mount can write to.
    pub can_fill: bool,
}

impl Judge {
    pub fn reading(&self, facts: &Facts<'_>) -> Reading {
        let shown = facts.path.display();
        let down = |words: &str| Reading::new(Verdict::Down, format!("{shown} {words}"));
        match (facts.fault, &facts.room) {
            (Some(Fault::DeviceGone), _) => down("is still mounted, but its device is gone"),
            (Some(Fault::ShutDown), _) => down("takes no writes: its file system has shut down"),
            (Some(Fault::ReadOnlyAfterError), _) => {
                down("has gone read-only after an error of its file system")
            }
            (None, Err(error)) if Errno::from_io_error(error) == Some(Errno::IO) => {
                down("gives an I/O error: its file system has failed or shut down")
            }
            (None, Err(error)) if Errno::from_io_error(error) == Some(Errno::NOTCONN) => {
                down("is still mounted, but the program that served it has ended")
            }
            (None, Err(error)) => Reading::unparseable(format!("cannot look at {shown}: {error}")),
            (None, Ok(room)) if room.is_read_only && facts.was_writable => {
                self.changed(format!("{shown} has gone read-only: it was writable earlier"))
            }
            (None, Ok(_)) if !facts.can_fill => Reading::new(
                Verdict::Ok,
                format!("{shown} was never writable, so its free space is not judged"),
            ),
            (None, Ok(room)) if !room.has_size => {
                Reading::unparseable(format!("the file system of {shown} reports no size"))
            }
            (None, Ok(room)) => self.of_room(&shown.to_string(), room),
        }
    }

    /// For a fault that rests on what was seen earlier.
    pub fn changed(&self, reason: String) -> Reading {
        let accept = format!("If that was meant, accept it with {}", self.forget);
        Reading::new(Verdict::Down, format!("{reason}. {accept}"))
    }

    pub fn of_room(&self, shown: &str, room: &Room) -> Reading {
        let limit = self.min_free;
        let by_space = limit.verdict(room.free, room.usable);
        let share = percent(room.free, room.usable);
        let mut space = format!("{shown} has {} free ({share:.1}%)", size(room.free));
        if by_space.is_bad() {
            space += &format!(", under the limit of {limit}");
        }
        match self.short_of_inodes(room) {
            Some((verdict, words)) if by_space.is_bad() => {
                Reading::new(verdict.max(by_space), format!("{space}, and {words}"))
            }
            Some((verdict, words)) => Reading::new(verdict, format!("{shown} {words}")),
            None => Reading::new(by_space, space),
        }
    }

    fn short_of_inodes(&self, room: &Room) -> Option<(Verdict, String)> {
        let Room { free_inodes: free, inodes: all, .. } = *room;
        if all > 0 && free == 0 {
            return Some((Verdict::Down, "is out of inodes".to_owned()));
        }
        let limit = match self.min_free {
            share @ Limit::Percent(_) => share,
            Limit::Bytes(_) => USUAL_LIMIT,
        };
        let (verdict, share) = (limit.verdict(free, all), percent(free, all));
        let words =
            format!("has {free} of {all} inodes free ({share:.1}%), under the limit of {limit}");
        (all > 0 && !room.is_read_only && verdict.is_bad()).then_some((verdict, words))
    }
}

pub fn not_mounted(point: &Path) -> Reading {
    let reason = format!("{} is not mounted, though /etc/fstab lists it", point.display());
    Reading::new(Verdict::Down, reason)
}
