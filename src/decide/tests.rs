//! Long random histories through the pure core. `tests/product/promises.rs` does the same, more
//! briefly, to the real binary.

use proptest::prelude::*;

use super::*;
use crate::channel::{Channel, NewsItem};
use crate::config::parse;
use crate::environment::Environment;
use crate::state::ChannelId;
use crate::verdict::Reading;

/// One check, and a desktop that hears of it.
struct World {
    config: Config,
    state: State,
    run: RunStamp,
    heard: Vec<NewsItem>,
    logged: usize,
}

impl World {
    fn new(keys: &str) -> Self {
        let config =
            parse(&format!("[checks.a]\ndisk = '/'\n{keys}"), &Environment::new(None).unwrap())
                .unwrap();
        let run = RunStamp { number: 0, at: Moment::default().plus(crate::moment::DAY) };
        Self {
            config: Config { channels: vec![Channel::toast(true)], ..config },
            state: State::default(),
            run,
            heard: Vec::new(),
            logged: 0,
        }
    }

    fn run(&mut self, verdict: Verdict, desktop_works: bool) {
        let previous = self.run;
        self.run = stamp(Some(previous), self.state.run, previous.at.plus(USUAL_INTERVAL));
        let this = Tick {
            config: &self.config,
            config_is_complete: true,
            config_fault: None,
            previous: Some(previous),
            run: self.run,
        };
        let events = tick(
            &mut self.state,
            &this,
            &[("a".to_owned(), Reading::new(verdict, "why").into())].into(),
        );
        self.logged +=
            events.iter().filter(|event| matches!(event, Event::Transition { .. })).count();
        if let Some(news) = news::for_channel(&self.state, &Channel::toast(true), self.run.at)
            .filter(|_| desktop_works)
        {
            outbox::accepted(&mut self.state, &ChannelId::Toast, &news);
            self.heard.extend(news.changes);
        }
    }
}

/// Stretches of one verdict, with the desktop working or not.
fn stretches() -> impl Strategy<Value = Vec<(Verdict, bool, usize)>> {
    let length = prop_oneof![4 => 1..4_usize, 1 => 4..20_usize];
    prop::collection::vec(
        (prop::sample::select(&Verdict::ALL[..]), prop::bool::weighted(0.8), length),
        1..60,
    )
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn each_change_is_logged_and_told_once_and_the_last_word_is_true(stretches in stretches()) {
        let mut world = World::new("");
        let (mut last, mut changes) = (Verdict::Ok, 0);
        for (verdict, desktop_works, length) in stretches {
            changes += usize::from(std::mem::replace(&mut last, verdict) != verdict);
            (0..length).for_each(|_| world.run(verdict, desktop_works));
        }
        (0..12).for_each(|_| world.run(last, true));
        prop_assert_eq!(world.logged, changes);
        // Settling is one message more than there were changes, at most once in six of them.
        prop_assert!(world.heard.len() <= changes + changes / 6);
        prop_assert_eq!(world.heard.last().map_or(Verdict::Ok, |item| item.verdict), last);
        prop_assert_eq!(world.state.checks["a"].escalated, last.is_bad());
    }

    #[test]
    fn a_steady_ok_leaves_the_state_alone(
        stretches in stretches(),
        confirm in 1..4,
        recover in 1..4,
    ) {
        let keys = format!("confirm_after = {confirm}\nrecover_after = {recover}\n");
        let mut world = World::new(&(keys + "remind_every = '20m'"));
        for (verdict, desktop_works, length) in stretches {
            (0..length).for_each(|_| world.run(verdict, desktop_works));
        }
        (0..16).for_each(|_| world.run(Verdict::Ok, true));
        let settled = world.state.clone();
        (0..30).for_each(|_| world.run(Verdict::Ok, true));
        prop_assert_eq!(world.state, settled);
    }
}

#[test]
fn six_transitions_are_flapping_only_within_24_runs() {
    for (runs_each, flaps) in [(4, true), (5, false)] {
        let mut world = World::new("");
        for verdict in [Verdict::Down, Verdict::Ok].repeat(3) {
            (0..runs_each).for_each(|_| world.run(verdict, true));
        }
        assert_eq!(world.state.checks["a"].flapping.is_some(), flaps);
    }
}
