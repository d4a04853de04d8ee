//! `pause` and `enabled = false`.

use super::world::*;
use crate::alert::notification::Kind::{Bad, Recovered, Removed};

#[test]
fn a_pause_ends_nothing_and_raises_nothing() {
    let mut world = World::new("remind_every = '1h'");
    let paused = world.sees(&[Down, Down]).pauses(1).state.clone();
    assert_eq!(world.pauses(2 * RUNS_A_DAY).state, paused);
    assert_eq!((world.notified(HOOK), world.is_in_item()), (vec![(Bad, Down)], false));
    assert_eq!(world.sees(&[Ok]).notified(HOOK), [(Bad, Down), (Recovered, Ok)]);
}

#[test]
fn a_pause_neither_counts_toward_a_day_of_skipping_nor_starts_it_anew() {
    let mut world = World::new("");
    world.sees(&[Ok]).skips(RUNS_A_DAY / 2).pauses(2 * RUNS_A_DAY).skips(RUNS_A_DAY / 2);
    assert_eq!(world.notified(HOOK), []);
    assert_eq!(world.skips(1).notified(HOOK), [(Bad, Degraded)]);
}

#[test]
fn a_notification_from_before_a_pause_is_still_delivered() {
    let mut world = World::new("");
    world.breaks(HOOK).sees(&[Down]).mends(HOOK).pauses(1);
    assert_eq!(world.notified(HOOK), [(Bad, Down)]);
}

#[test]
fn the_trouble_of_a_check_that_is_switched_off_ends_as_a_removed_ones() {
    let mut world = World::new("");
    world.sees(&[Down; 3]).configure("checks.a = { disk = '/', enabled = false }").run(2);
    assert_eq!(
        (world.notified(PAGER), world.is_in_item()),
        (vec![(Bad, Down), (Removed, Down)], false)
    );
}

#[test]
fn a_paused_check_stays_listed_when_another_recovers() {
    let mut world = World::new("[checks.b]\ndisk = '/'");
    world.set("b", reads(Down)).sees(&[Down]).pauses(1).set("b", reads(Ok)).run(1);
    assert_eq!(world.last(TOAST).title, "plexus: a is still DOWN");
    assert_eq!(world.last(HOOK).notification.verdict_word(), "DOWN");
}
