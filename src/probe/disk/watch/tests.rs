use std::io::ErrorKind;

use super::*;
use crate::alert::memo::Memo;
use crate::probe::common::limit::Limit;
use crate::probe::disk::facts::Room;
use crate::probe::disk::tests::{judge, room};

/// Plays one disk's life, with a word for each run, and gives the first letters of its verdicts.
/// `-` stands for no reading. The words `day` and `forget` are no runs.
fn life(point: &str, fstab_options: Option<&str>, other_mounts: &str, words: &str) -> String {
    let fstab = fstab_options.map(|it| format!("/dev/sdb1 {point} ext4 {it}")).unwrap_or_default();
    let (mut memo, mut hours, mut was_forgotten) = (AllDisksMemo::default(), 0, false);
    let mut verdicts = Vec::new();
    for word in words.split(' ') {
        let mount = match word {
            "day" => {
                hours += 24;
                continue;
            }
            "forget" => {
                (memo, was_forgotten) = (AllDisksMemo::default(), true);
                continue;
            }
            "gone" => String::new(),
            "idle" => format!("9 0 0:9 / {point} rw - autofs systemd-1 rw"),
            "ro" => format!("9 0 8:17 / {point} ro - ext4 /dev/sdb1 ro"),
            _ => format!("9 0 8:17 / {point} rw - ext4 /dev/sdb1 rw"),
        };
        let mounts = format!("{mount}\n{other_mounts}");
        let table = MountTable::parse(mounts.as_bytes(), fstab.as_bytes(), false);
        let disk = table.at(Path::new(point)).map(|mount| Disk {
            mount,
            mounts: vec![mount],
            fault: (word == "pulled").then_some(Fault::DeviceGone),
            room: match word {
                "low" => Ok(room(40, 500)),
                "full" => Ok(room(1, 500)),
                "ro" => Ok(Room { is_read_only: true, ..room(0, 0) }),
                "closed" => Err(ErrorKind::PermissionDenied.into()),
                "hung" => Err(ErrorKind::TimedOut.into()),
                _ => Ok(room(500, 500)),
            },
        });
        let watch = Watch {
            judge: &judge(Limit::Percent(5.0)),
            table: &table,
            fstab: &table.fstab,
            now: serde_json::from_value((hours * 3600).into()).unwrap(),
            earlier: Memo::of(&memo).unwrap().read().unwrap(),
            was_forgotten: std::mem::take(&mut was_forgotten),
        };
        let readings;
        (readings, memo) = watch.judge(disk.into_iter().collect(), |_| true);
        assert!(readings.len() <= 1, "{words}: {readings:?}");
        verdicts.push(readings.first().map_or("-", |(_, it)| &it.verdict.word()[..2]));
    }
    verdicts.join(" ")
}

#[test]
fn a_disk_is_judged_by_fstab_and_by_its_past() {
    let (nofail, automount) = (Some("nofail"), Some("nofail,x-systemd.automount"));
    for (point, fstab, words, verdicts) in [
        ("/d", None, "fine low full closed hung pulled gone", "OK DE DO - UN - -"),
        ("/d", Some("defaults"), "fine pulled gone", "OK DO DO"),
        // Plugged in.
        ("/media/me/x", None, "low low full low", "OK OK DO DE"),
        ("/run/media/me/x", None, "full low fine low gone low", "OK OK OK DE - OK"),
        ("/media/me/x", None, "full ro", "OK DO"),
        ("/media/data", nofail, "low", "DE"),
        ("/mediathek", None, "low", "DE"),
        // Optional.
        ("/d", nofail, "gone fine day fine gone pulled fine gone", "- OK OK DO DO OK DO"),
        ("/d", nofail, "fine day gone fine day fine gone", "OK - OK OK -"),
        ("/d", nofail, "fine gone low gone gone fine gone", "OK - DE DO DO OK -"),
        ("/d", nofail, "full gone forget gone fine day full gone", "DO DO - OK DO -"),
        ("/d", Some("noauto"), "fine day full gone", "OK DO -"),
        // Idle.
        ("/d", automount, "idle low idle idle fine idle", "- DE DE DE OK -"),
        ("/d", None, "full idle forget idle", "DO DO -"),
        // Read-only.
        ("/d", None, "ro fine ro", "- OK DO"),
        ("/d", Some("defaults"), "ro fine ro", "DE OK DO"),
        ("/", Some("defaults"), "ro", "DE"),
        ("/d", Some("ro"), "ro fine full ro", "- OK DO -"),
        ("/d", Some("bind"), "ro", "-"),
    ] {
        assert_eq!(life(point, fstab, "", words), verdicts, "{point} {fstab:?}: {words}");
    }
    let sysroot = "10 9 8:1 / /sysroot ro - xfs /dev/sda1 rw";
    assert_eq!(life("/", Some("defaults"), sysroot, "ro"), "-");
}

#[test]
fn a_memo_of_the_last_release_is_understood() {
    let memo: Memo = serde_json::from_str(r#"{"disks": {"writable": ["/d"]}}"#).unwrap();
    assert!(memo.read::<AllDisksMemo>().unwrap().writable.contains("/d"));
}
