//! A verdict improves only on a reading, and stands only as long as what it rests on.

use super::world::*;
use crate::alert::event::Event;
use crate::alert::notification::Kind::{Bad, Flapping, Recovered, Settled};

#[test]
fn a_reading_is_only_pending_until_it_is_confirmed() {
    let mut world = World::new("confirm_after = 2\nrecover_after = 3");
    assert_eq!(world.sees(&[Down, Ok, Down]).transitions("a") + world.attempts.len(), 0);
    assert!(world.sees(&[Down, Down, Ok, Ok, Down, Ok, Ok]).is_in_item());
    assert_eq!((world.transitions("a"), world.notified(TOAST)), (1, vec![(Bad, Down)]));
    assert!(!world.sees(&[Ok]).is_in_item());
}

#[test]
fn the_streak_counts_bad_verdicts_of_any_kind_and_ok_resets_it() {
    assert!(!World::new("").sees(&[Down, Ok, Down, Ok, Down]).is_in_item());
    assert!(World::new("").sees(&[Degraded, Down, Degraded]).is_in_item());
}

#[test]
fn twelve_unconfirmed_bad_readings_in_24_are_flapping() {
    let (mut world, day) = (World::new("confirm_after = 3"), day_of(&[(Down, 2), (Ok, 1)]));
    assert_eq!(world.sees(&day[..16]).notified(TOAST), []);
    assert_eq!(world.sees(&day[16..17]).notified(TOAST), [(Flapping, Down)]);
    assert!(world.sees(&day[17..]).is_in_item());
    assert_has(&world.last(TOAST).text, "why DOWN");
    assert_eq!(
        world.log.iter().filter(|event| matches!(event, Event::UnconfirmedFailures { .. })).count(),
        1
    );
    assert_eq!(world.sees(&[Ok; 11]).notified(TOAST), [(Flapping, Down), (Settled, Ok)]);

    let fewer = day_of(&[(Down, 1), (Ok, 2)]);
    assert_eq!(World::new("confirm_after = 3").sees(&fewer).notified(TOAST), []);
    assert_eq!(World::new("confirm_after = 24").sees(&[Down; 24]).notified(TOAST), [(Bad, Down)]);
}

#[test]
fn a_day_of_being_skipped_is_degraded_and_the_real_cause_is_notified_when_it_is_seen() {
    let mut world = World::new("");
    assert_eq!(world.sees(&[Ok]).skips(RUNS_A_DAY).notified(TOAST), []);
    assert_has(&world.skips(5).ack().last(TOAST).text, "a is DEGRADED: not checked since");
    assert_eq!(world.sees(&[Degraded]).last(TOAST).text, "plexus: a is DEGRADED: why DEGRADED");
    assert_eq!((world.transitions("a"), world.is_in_item()), (2, true));
}

#[test]
fn being_skipped_never_improves_a_verdict() {
    let mut world = World::new("");
    assert!(world.sees(&[Down]).skips(2 * RUNS_A_DAY).is_in_item());
    assert_eq!(world.state.checks["a"].verdict(), Down);
    assert_eq!(world.sees(&[Ok]).notified(TOAST), [(Bad, Down), (Recovered, Ok)]);
}

#[test]
fn a_check_that_has_never_had_a_reading_is_no_part_of_an_all_clear() {
    let mut world =
        World::of("notify.alive = { command = 'true', on = 'run' }\nchecks.a.disk = '/'");
    let message = world.skips(1).last("notify.alive");
    assert_eq!(message.text, "plexus: STALE: not checked yet: a");
    assert_eq!(message.notification.verdict_word(), "STALE");
    assert_eq!(world.sees(&[Ok]).last("notify.alive").text, "plexus: every check is OK");
}
