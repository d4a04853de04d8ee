//! Checks that watch many things.

use super::world::*;
use crate::alert::notification::Kind::{Bad, Recovered};

impl World {
    fn sees_parts(&mut self, parts: &[(&str, Verdict)], runs: usize) -> &mut Self {
        self.set("a", parts_at(parts, &[])).run(runs)
    }
}

const X_DOWN: (&str, Verdict) = ("x", Down);
const Y_DOWN: (&str, Verdict) = ("y", Down);
const Y_DEGRADED: (&str, Verdict) = ("y", Degraded);

#[test]
fn a_part_that_gets_worse_is_logged_and_notified_first() {
    let mut world = World::new("");
    world.sees_parts(&[X_DOWN, Y_DEGRADED], 3).sees_parts(&[X_DOWN, Y_DOWN], 1);
    assert_has(&world.last(HOOK).text, "a is DOWN: y DOWN; x DOWN");
    assert_eq!((world.notified(HOOK).len(), world.transitions("a")), (2, 2));
    // A relapse is notified only after an hour of being better.
    world.sees_parts(&[X_DOWN, Y_DEGRADED], 12).sees_parts(&[X_DOWN, Y_DOWN], 1);
    assert_eq!(world.notified(HOOK).len(), 2);
    world.sees_parts(&[X_DOWN, Y_DEGRADED], 13).sees_parts(&[X_DOWN, Y_DOWN], 1);
    assert_eq!(world.notified(HOOK).len(), 3);
}

#[test]
fn a_part_that_hovers_keeps_to_the_bound() {
    for runs in [1, 13] {
        let mut world = World::new("");
        for verdict in day_of(&[(Degraded, runs), (Down, 1), (Degraded, runs), (Ok, 1)]) {
            let both = [X_DOWN, ("y", verdict)];
            world.sees_parts(&both[..1 + usize::from(verdict.is_bad())], 1);
        }
        assert!(world.notified(HOOK).len() <= 12);
    }
}

#[test]
fn parts_that_have_been_gone_for_a_day_are_forgotten() {
    let mut world = World::new("");
    world.sees(&day_of(&[(Down, 1), (Ok, 1)])[..20]);
    for run in 0..2 * RUNS_A_DAY {
        world.sees_parts(&[(&run.to_string(), Down)], 1).sees(&[Ok]);
    }
    let record = &world.state.checks["a"];
    assert!(record.is_flapping());
    assert_eq!(record.trouble().parts.names().count(), RUNS_A_DAY / 2);
}

#[test]
fn an_ack_stops_covering_a_part_that_has_been_better_for_an_hour() {
    let cases: [(&[_], usize, &[_], bool); 6] = [
        (&[Y_DEGRADED], 60, &[Y_DOWN], true),
        (&[X_DOWN, Y_DEGRADED], 60, &[X_DOWN, Y_DOWN], true),
        (&[X_DOWN], 13, &[X_DOWN, Y_DEGRADED], true),
        (&[X_DOWN], 12, &[X_DOWN, Y_DEGRADED], false),
        (&[("x", Degraded), Y_DEGRADED], 13, &[X_DOWN, Y_DEGRADED], true),
        (&[("x", Degraded), Y_DEGRADED], 12, &[X_DOWN, Y_DEGRADED], false),
    ];
    for (between, runs, last, is_notified) in cases {
        let mut world = World::new("");
        world.sees_parts(&[X_DOWN, Y_DEGRADED], 3).ack().sees_parts(between, runs);
        world.sees_parts(last, 2);
        let found = (world.notified(HOOK)[1..] == [(Bad, Down)], world.is_in_item());
        assert_eq!(found, (is_notified, is_notified), "{between:?} for {runs} runs");
    }
}

#[test]
fn a_part_that_is_muted_at_its_source_is_only_logged_until_the_mute_ends() {
    let muted = || parts_at(&[X_DOWN], &["x"]);
    let mut world = World::new("remind_every = '1h'");
    assert!(!world.set("a", muted()).run(30).is_in_item());
    assert_eq!((world.state.worst(), world.transitions("a")), (Down, 1));
    assert_eq!(world.explain(HOOK), "no: a is muted on the peer");
    assert_eq!(world.sees(&[Ok]).set("a", muted()).run(3).attempts.len(), 0);
    assert!(world.sees_parts(&[X_DOWN], 1).is_in_item());

    // Muting trouble that was sent is no recovery.
    assert!(!world.set("a", muted()).run(30).is_in_item());
    assert_eq!(world.notified(HOOK), [(Bad, Down)]);
    world.sees_parts(&[X_DOWN], 1).set("a", muted()).run(1).sees(&[Ok]);
    assert_eq!(world.notified(HOOK)[1..], [(Bad, Down), (Recovered, Ok)]);
}

#[test]
fn a_muted_part_neither_hides_other_trouble_nor_makes_it_graver() {
    let both = || parts_at(&[X_DOWN, Y_DEGRADED], &["x"]);
    let mut world = World::new("");
    world.sees_parts(&[Y_DEGRADED], 1).set("a", both()).run(30);
    assert_eq!((world.notified(HOOK), world.is_in_item()), (vec![(Bad, Degraded)], true));
    assert!(!world.set("a", parts_at(&[X_DOWN], &["x"])).run(30).is_in_item());
    assert_eq!(world.set("a", both()).run(1).notified(HOOK), [(Bad, Degraded); 2]);
    assert_eq!(world.sees(&[Unparseable]).notified(HOOK)[2..], [(Bad, Unparseable)]);
}
