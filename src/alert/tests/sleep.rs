//! Time asleep or offline is not time spent trying.

use super::world::*;
use crate::alert::notification::Kind::Bad;

#[test]
fn a_failure_on_each_side_of_a_night_is_not_an_hour_of_failing() {
    let mut world = World::new("");
    world.breaks(HOOK).sees(&[Down]).pass(8 * HOUR).run(1).mends(HOOK).run(1);
    assert_eq!((world.notified(HOOK), world.transitions(HOOK)), (vec![(Bad, Down)], 0));

    // The night counts as a quarter of an hour.
    assert_eq!(world.breaks(HOOK).sees(&[Ok]).pass(8 * HOUR).run(9).transitions(HOOK), 0);
    assert_eq!(world.run(1).transitions(HOOK), 1);
}

#[test]
fn a_skipped_run_on_each_side_of_a_weekend_is_not_a_day_of_being_skipped() {
    let mut world = World::new("");
    world.sees(&[Ok]).skips(1).pass(3 * DAY).skips(RUNS_A_DAY - 3);
    assert_eq!(world.notified(HOOK), []);
    assert_eq!(world.skips(1).notified(HOOK), [(Bad, Degraded)]);
}

#[test]
fn a_channel_is_not_blamed_for_a_day_while_the_host_is_offline() {
    let offline = || {
        let mut world = World::new("[checks.net]\nonline = true\nalert = false");
        world.set("net", reads(Down)).breaks(HOOK).sees(&[Down]).run(36);
        world
    };
    let mut world = offline();
    world.set("net", reads(Ok)).mends(HOOK).run(24);
    assert_eq!((world.notified(HOOK), world.transitions(HOOK)), (vec![(Bad, Down)], 0));

    // One that goes on failing is reported, and going offline again does not end that.
    let mut world = offline();
    assert_eq!(world.set("net", reads(Ok)).run(13).transitions(HOOK), 1);
    assert_eq!(world.set("net", reads(Down)).run(24).transitions(HOOK), 1);
    assert_eq!(offline().run(RUNS_A_DAY - 36).transitions(HOOK), 1);
}
