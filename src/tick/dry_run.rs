//! A run that changes nothing.

use super::observed::{Observed, observe};
use crate::channel::Channel;
use crate::check::{Past, Selection};
use crate::config::Setup;
use crate::journal::Event;
use crate::slot::{AttentionFile, Step};
use crate::state::{self, ChannelId, State};

/// What a run would see and do.
pub struct DryRun {
    pub events: Vec<Event>,
    pub state: State,
    pub step: Step,
    /// The title of what each channel would be sent.
    pub titles: Vec<(ChannelId, String)>,
    pub observed: Observed,
}

/// Observes and decides as a run does, but takes no lock, and writes and sends nothing.
pub fn dry_run(setup: &Setup) -> DryRun {
    let folder = &*setup.folder;
    let observed = observe(setup.loaded().clone(), &Selection::Due, Past::read(folder));
    let (config, now) = (&observed.loaded.config, observed.at);
    let mut state = state::peek(folder).unwrap_or_default();
    let mut slot = AttentionFile::new(&config.attention, folder, now);
    let (_, mut events) = observed.decide(&mut state, folder, &slot);
    let (step, of_slot) = slot.plan(&mut state).unwrap_or((Step::Rest, None));
    events.extend(of_slot);
    let title = |channel: &Channel| {
        observed.compose(&state, channel).map(|(_, message)| (channel.id.clone(), message.title))
    };
    let titles = config.channels.iter().filter_map(title).collect();
    DryRun { events, state, step, titles, observed }
}
