//! Manual checks: what `check`, `job` and `report` observe. They do not count as timer runs.

use super::world::*;
use crate::alert::notification::Kind::{Bad, Flapping, Recovered};

#[test]
fn a_manual_check_starts_a_streak_and_never_lengthens_one() {
    let mut world = World::new("");
    assert!(!world.sees(&[Ok]).checks_manually(&[Down; 16]).is_in_item());
    assert_eq!(world.notified(TOAST), [(Bad, Down)]);
    assert!(!world.sees(&[Down]).checks_manually(&[Down; 16]).is_in_item());
    assert!(world.sees(&[Down]).is_in_item());
    assert!(!world.checks_manually(&[Ok]).is_in_item());
    assert_eq!(world.notified(PAGER), [(Bad, Down), (Recovered, Ok)]);
    assert!(World::new("escalate_after = 1").checks_manually(&[Down]).is_in_item());
}

#[test]
fn manual_checks_count_toward_the_bound_but_neither_escalate_nor_settle_a_flapping() {
    let mut world = World::new("");
    assert!(
        !world
            .checks_manually(&[Down, Ok].repeat(50))
            .checks_manually(&[Ok; 50])
            .sees(&[Ok])
            .is_in_item()
    );
    assert_eq!(world.notified(TOAST)[5..], [(Flapping, Down)]);
}

#[test]
fn a_manual_check_is_no_run_and_removes_nothing() {
    let mut world = World::new("[checks.b]\ndisk = '/'");
    let run = world.run(1).state.run;
    world.configure("checks.a.disk = '/'").pass(DAY).checks_manually(&[Down]);
    assert_eq!((world.state.run, world.state.checks.len()), (run, 2));
}

#[test]
fn a_slow_run_does_not_overwrite_what_was_seen_after_it_began() {
    let mut world = World::new("");
    let began = world.sees(&[Ok]).state.clone();
    world.checks_manually(&[Down]).set("a", reads(Ok)).finish_run_begun_at(&began);
    assert_eq!((world.notified(TOAST), world.state.checks["a"].streak()), (vec![(Bad, Down)], 2));

    // Nor does it remove a job that its config did not have yet.
    let mut world = World::new("");
    let began = world.state.clone();
    world.checks_manually(&[Down]).configure("checks.b.disk = '/'").finish_run_begun_at(&began);
    assert_eq!(world.notified(TOAST), [(Bad, Down)]);
}

#[test]
fn after_three_messages_in_a_minute_the_rest_is_one_message_at_the_next_run() {
    let checks: String = (0..15).map(|number| format!("checks.c{number}.disk = '/'\n")).collect();
    // The timer's silence, the time between failures, and the messages before and after its next run.
    for (silence, apart, messages) in
        [(0, 0, [3, 4]), (0, 10, [3, 4]), (0, 30, [15, 15]), (16, 0, [15, 15])]
    {
        let mut world = World::of(&checks);
        world.run(1).pass(silence * MINUTE);
        for number in 0..15 {
            world.pass(apart * MINUTE / 60).check_manually(&format!("c{number}"), reads(Down));
        }
        assert_eq!([world.messages(HOOK).len(), world.run(1).messages(HOOK).len()], messages);
        assert_eq!(world.last(HOOK).notification.items().count(), 15);
    }
}
