//! The `disk` probe, against real mounts.

use crate::support::*;

#[test]
fn a_disk_is_degraded_under_its_limit_and_down_under_a_fifth_or_out_of_inodes() {
    with_own_mounts(|host| {
        host.configure("[checks.share]\ndisk = 'd'\nmin_free = '50%'\n[checks.size]\ndisk = 'd'\nmin_free = '5 mb'");
        let both_find =
            |verdict, reason| host.finds("share", verdict, reason).finds("size", verdict, reason);
        both_find("UNPARSEABLE", "cannot look at")
            .sh("mkdir d; mount -t tmpfs -o size=10000k,nr_inodes=3 tmpfs d");
        both_find("OK", "10.2 MB free").sh("head -c 6000000 /dev/zero >d/f");
        both_find("DEGRADED", "under the limit").sh("head -c 9500000 /dev/zero >d/f");
        both_find("DOWN", "under the limit").sh(": >d/f; touch d/g");
        both_find("DOWN", "out of inodes");
    });
}
