//! Long random histories, held to the three rules. `tests/product/promises.rs` does the same, more
//! briefly, to the real binary.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::oracle::{Oracle, PARTS, Route};
use super::world::*;
use crate::check::Observation;

#[derive(Clone, Debug)]
enum Happening {
    /// So many runs of each observation, and all of that so many times.
    Runs(Vec<(Observation, usize)>, usize),
    RunsAreLost(u32),
    Breaks(&'static str),
    Mends(&'static str),
    Ack,
    Snooze(u32),
}

fn happenings() -> impl Strategy<Value = Vec<Happening>> {
    let observation = prop_oneof![
        6 => Just(reads(Ok)),
        8 => select(&[Degraded, Degraded, Down, Unparseable][..]).prop_map(reads),
        2 => subsequence(&PARTS[..], 1..=3).prop_map(|parts| parts_failed(&parts)),
        1 => Just(skipped()),
        1 => Just(Observation::Paused),
    ];
    let length = prop_oneof![6 => 1..4_usize, 3 => 4..16_usize, 1 => 44..52_usize];
    let pattern = prop::collection::vec((observation, length), 1..5);
    let channel = || select(&[TOAST, HOOK, PAGER][..]);
    let one = prop_oneof![
        30 => (pattern, 1..4_usize).prop_map(|(pattern, times)| Happening::Runs(pattern, times)),
        1 => Just(Happening::Runs(vec![(skipped(), RUNS_A_DAY + 2)], 1)),
        2 => (1..100_u32).prop_map(Happening::RunsAreLost),
        4 => channel().prop_map(Happening::Breaks),
        8 => channel().prop_map(Happening::Mends),
        2 => Just(Happening::Ack),
        2 => (1..40_u32).prop_map(Happening::Snooze),
    ];
    prop::collection::vec(one, 1..30)
}

fn policies() -> impl Strategy<Value = &'static str> {
    let usual = ["", "", "escalate_after = 1", "remind_every = '2h'"];
    select([&usual[..], &["confirm_after = 3", "confirm_after = 2\nrecover_after = 3"]].concat())
}

/// The toast has only quiet hours.
fn routes() -> impl Strategy<Value = [Route; 3]> {
    let sometimes = || prop::bool::weighted(0.3);
    let toast = sometimes().prop_map(|quiet_at_night| Route { quiet_at_night, ..Route::default() });
    let hook = || {
        (prop::bool::weighted(0.1), sometimes(), sometimes()).prop_map(|(others, down, quiet)| {
            Route { only_other_checks: others, only_from_down: down, quiet_at_night: quiet }
        })
    };
    (toast, hook(), hook()).prop_map(Into::into)
}

/// It ends with every channel working, and OK for five hours more than a quiet night.
fn play(keys: &str, routes: [Route; 3], happenings: Vec<Happening>) -> World {
    let routing = [TOAST, HOOK, PAGER].into_iter().zip(routes);
    let routing: String = routing.map(|(channel, route)| route.keys(channel)).collect();
    let mut world = World::of(&format!("{routing}[checks.a]\ndisk = '/'\n{keys}"));
    let mut oracle = Oracle::default();
    oracle.routes = routes;
    let night = if routes.iter().any(|route| route.quiet_at_night) { 9 } else { 0 };
    let ending = [TOAST, HOOK, PAGER].map(Happening::Mends).into_iter();
    let ending = ending.chain([Happening::Runs(vec![(reads(Ok), (5 + night) * 12)], 1)]);
    for happening in happenings.into_iter().chain(ending) {
        match happening {
            Happening::Runs(pattern, times) => {
                for (observation, runs) in std::iter::repeat_n(&pattern, times).flatten() {
                    world.set("a", observation.clone());
                    (0..*runs).for_each(|_| oracle.judge(world.run(1)));
                }
            }
            Happening::RunsAreLost(runs) => drop(world.pass(runs * INTERVAL)),
            Happening::Breaks(channel) => drop(world.breaks(channel)),
            Happening::Mends(channel) => drop(world.mends(channel)),
            Happening::Ack => oracle.hears_an_ack(world.ack()),
            Happening::Snooze(runs) => {
                oracle.snoozed_until =
                    world.snooze(runs * INTERVAL, None).now.plus(runs * INTERVAL);
            }
        }
    }
    world
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn the_three_rules_hold_and_a_steady_ok_leaves_the_state_alone(
        keys in policies(),
        routes in routes(),
        happenings in happenings(),
    ) {
        let mut world = play(keys, routes, happenings);
        // A hook that was reported as failing has a spell of its own to end.
        let settled = world.run(20).state.clone();
        prop_assert!(settled.ledgers.values().all(|ledger| !ledger.heard.contains_key("a")));
        prop_assert!(!world.is_in_item());
        prop_assert_eq!(&world.run(30).state.checks["a"], &settled.checks["a"]);
    }

    #[test]
    fn each_change_is_logged_and_none_is_told_twice(
        verdicts in prop::collection::vec((select(&Verdict::ALL[..]), 1..15_usize), 1..30),
    ) {
        let mut world = World::new("");
        let runs = verdicts.into_iter().flat_map(|(verdict, runs)| vec![verdict; runs]);
        let runs: Vec<Verdict> = [Ok].into_iter().chain(runs).chain([Ok; 49]).collect();
        let changes = runs.chunk_by(PartialEq::eq).count() - 1;
        prop_assert_eq!(world.sees(&runs).transitions("a"), changes);
        // Settling is one message more than there were changes, at most once in six of them.
        prop_assert!(world.told(TOAST).len() <= changes + changes / 6);
        let settled = world.state.clone();
        prop_assert_eq!(&world.run(100).state, &settled);
    }
}
