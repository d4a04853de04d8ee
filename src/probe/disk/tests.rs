use std::io::{self, ErrorKind};
use std::path::Path;

use rustix::io::Errno;

use super::all::{local_file_systems, matters};
use super::facts::{Fault, Room};
use super::judge::{Facts, Judge};
use super::one::{DiskMemo, misplaced};
use crate::probe::limit::Limit;
use crate::probe::mounts::MountTable;
use crate::verdict::Reading;

const MOUNTS: &[u8] = b"\
2 1 0:20 / /proc rw - proc proc rw
1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw
3 1 8:1 /var/x /a rw - ext4 /dev/sda1 rw
4 1 8:17 /films /b rw - xfs /dev/sdb1 rw
5 1 8:17 / /mnt/my\\040data ro - xfs /dev/sdb1 rw
6 1 7:0 / /snap/core/1 ro - squashfs /dev/loop0 ro
7 1 0:31 /@home /home rw - btrfs /dev/sdc rw
8 1 0:31 /@log /var/log rw - btrfs /dev/sdc rw
9 1 0:40 / /nas rw - nfs4 nas:/ rw
10 1 0:41 / /var/lib/docker/1 rw - overlay overlay rw
11 1 8:33 / /covered/disk rw - ext4 /dev/sdd1 rw
12 1 0:42 / /covered rw - tmpfs  rw
13 1 0:43 / /scratch rw - tmpfs tmpfs rw
14 1 0:44 / /auto rw - autofs systemd-1 rw
15 1 8:49 / /media/caf\xe9 rw - vfat /dev/sde1 ro
16 1 0:45 / /tank rw - zfs tank rw
";
const FSTAB: &[u8] = b"\xef\xbb\xbf# /commented is no entry\r
UUID=1\t/scratch/  tmpfs\r

UUID=2 /lost\\040disk ext4 defaults,nofail 0 2
/swapfile /swap swap sw
";

fn table() -> MountTable {
    MountTable::parse(MOUNTS, FSTAB)
}

fn judge(min_free: Limit) -> Judge {
    Judge { min_free, forget: "FORGET".to_owned() }
}

fn room(free: u64, free_inodes: u64) -> Room {
    Room { free, usable: 1000, has_size: true, free_inodes, inodes: 1000, is_read_only: false }
}

fn facts(room: io::Result<Room>) -> Facts<'static> {
    Facts { path: Path::new("/d"), room, fault: None, was_writable: false }
}

fn told(reading: Reading) -> String {
    format!("{} {}", reading.verdict, reading.reasons)
}

#[test]
fn space_inodes_and_faults() {
    let (share, size) = (Limit::Percent(10.0), Limit::Bytes(100));
    let fine = || facts(Ok(room(500, 500)));
    let read_only = || facts(Ok(Room { is_read_only: true, ..room(500, 1) }));
    for (limit, facts, wanted) in [
        (share, facts(Ok(room(100, 100))), "OK /d has 100 B free (10.0%)"),
        (share, facts(Ok(room(20, 500))), "DEGRADED /d has 20 B free (2.0%), under the limit"),
        (size, facts(Ok(room(19, 500))), "DOWN /d has 19 B free (1.9%), under the limit of 100 B"),
        (share, facts(Ok(room(500, 60))), "DEGRADED /d has 60 of 1000 inodes free (6.0%)"),
        (size, facts(Ok(room(500, 60))), "OK"),
        (size, facts(Ok(room(500, 25))), "DEGRADED /d has 25 of 1000 inodes"),
        (share, facts(Ok(room(50, 5))), "DOWN /d has 50 B free"),
        (share, facts(Ok(room(5, 50))), "DOWN /d has 5 B free"),
        (Limit::Percent(0.0), facts(Ok(room(500, 0))), "DOWN /d is out of inodes"),
        (share, facts(Ok(Room { inodes: 0, ..room(500, 0) })), "OK"),
        (share, facts(Ok(Room::default())), "UNPARSEABLE the file system of /d reports no size"),
        (share, read_only(), "OK"),
        (share, Facts { was_writable: true, ..read_only() }, "DOWN /d has gone read-only"),
        (share, Facts { fault: Some(Fault::DeviceGone), ..fine() }, "DOWN /d is still mounted"),
        (share, facts(Err(Errno::IO.into())), "DOWN /d gives an I/O error"),
        (share, facts(Err(Errno::NOENT.into())), "UNPARSEABLE cannot look at /d"),
    ] {
        let found = told(judge(limit).reading(&facts));
        assert!(found.starts_with(wanted), "wanted {wanted}, found {found}");
    }
}

#[test]
fn a_path_that_is_not_on_the_mount_that_was_meant() {
    for (path, earlier, wanted) in [
        ("/mnt/my data/x", Some("/mnt/my data"), None),
        ("/gone/x", None, None),
        ("/gone/x", Some("/gone"), Some("that is not mounted now")),
        ("/covered/disk", Some("/covered/disk"), Some("that is not mounted now")),
        ("/auto/x", Some("/auto"), Some("that is not mounted now")),
        ("/scratch", Some("/scratch"), Some("only a file system in memory")),
        ("/lost disk/x", None, Some("/lost disk is not mounted, though /etc/fstab")),
        ("/swap", None, None),
        ("/commented", None, None),
        // A new mount below the old one, and a link that now leads to another disk.
        ("/var/log/x", Some("/var"), None),
        ("/home/x", Some("/tank"), None),
    ] {
        let memo = earlier.map(|point| DiskMemo {
            path: path.to_owned(),
            mount_point: point.to_owned(),
            in_memory: false,
            was_writable: true,
        });
        let judge = judge(Limit::Bytes(0));
        let found = misplaced(&judge, &table(), Path::new(path), memo.as_ref()).map(told);
        match (&found, wanted) {
            (Some(found), Some(wanted)) => assert!(found.contains(wanted), "{path}: {found}"),
            _ => assert_eq!(found.as_deref(), wanted, "{path}"),
        }
    }
}

#[test]
fn each_local_file_system_is_found_once() {
    let table = table();
    let disks = local_file_systems(&table);
    let points: Vec<_> = disks.iter().map(|disk| disk.mount.point.to_string_lossy()).collect();
    assert_eq!(points, ["/", "/home", "/media/caf\u{fffd}", "/mnt/my data", "/scratch", "/tank"]);
    let read_only: Vec<_> = disks.iter().map(|disk| disk.is_read_only).collect();
    assert_eq!(read_only, [false, false, true, false, false, false]);
}

#[test]
fn among_all_a_pulled_stick_and_a_disk_that_cannot_fill_are_no_fault() {
    let pulled = |path| Facts {
        path: Path::new(path),
        fault: Some(Fault::DeviceGone),
        ..facts(Ok(room(1, 1)))
    };
    let read_only = || facts(Ok(Room { is_read_only: true, ..room(0, 0) }));
    for (facts, wanted) in [
        (pulled("/media/stick"), false),
        (pulled("/lost disk"), false),
        (pulled("/scratch"), true),
        (read_only(), false),
        (Facts { was_writable: true, ..read_only() }, true),
        (facts(Err(ErrorKind::PermissionDenied.into())), false),
        (facts(Err(ErrorKind::TimedOut.into())), true),
    ] {
        assert_eq!(matters(&facts, &table()), wanted, "{:?} {:?}", facts.path, facts.room);
    }
}
