//! What `status` shows: the verdicts, held notifications, mutes and the attention file.

use std::fmt;
use std::path::PathBuf;

use serde::{Serialize, Serializer};

use crate::alert::ledger::Unsent;
use crate::alert::mute::Snooze;
use crate::alert::{ChannelId, FaultId, Mute, State, Trigger, due, retry};
use crate::base::moment::Moment;
use crate::base::names::NoSuchCheck;
use crate::config::Config;
use crate::notify::Channel;
use crate::notify::attention::{self, Holder};
use crate::run::overview::{self, CheckStatus, Label, Overview, Staleness};
use crate::store::folder::Folder;
use crate::sys;

#[derive(Serialize)]
pub struct Status {
    pub verdict: Label,
    pub exit: u8,
    pub reasons: Vec<String>,
    pub host: String,
    pub last_run: Option<Moment>,
    pub stale_because: Option<Staleness>,
    /// Whether the verdict is of named checks.
    pub named: bool,
    pub checks: Vec<CheckStatus>,
    pub held: Vec<HeldDelivery>,
    pub snoozes: Vec<Snooze>,
    pub quiet: Vec<QuietChannel>,
    pub toasts: bool,
    pub attention: SlotStatus,
    /// Files of ours that the last run could not write, and failing hooks with nothing unsent.
    pub faults: Vec<String>,
}

#[derive(Serialize)]
pub struct HeldDelivery {
    pub channel: ChannelId,
    pub checks: Vec<String>,
    pub since: Moment,
    pub cause: HoldCause,
    /// The channel is not tried before this. With `None`, the next run tries it.
    #[serde(skip)]
    pub waits_until: Option<Moment>,
    /// Those of the checks whose toast waits for a desktop, while a push or a hook has been sent them.
    #[serde(skip)]
    pub sent_otherwise: Vec<String>,
    /// No toast has ever been shown, and there is a push or a hook, so nobody waits for a toast.
    #[serde(skip)]
    pub is_headless: bool,
}

/// Why a notification has not been delivered. In JSON it is a sentence.
#[derive(PartialEq, Eq)]
pub enum HoldCause {
    Snoozed,
    /// What the channel's last attempt said.
    Failed(String),
    QuietHours,
    /// A command has left it to the timer, which has not run since.
    Burst,
    NoDesktop,
    NotSentYet,
}

impl fmt::Display for HoldCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Snoozed => "snoozed",
            Self::Failed(cause) => cause,
            Self::QuietHours => "quiet hours",
            Self::Burst => "it follows three messages within a minute",
            Self::NoDesktop => "no desktop has taken it",
            Self::NotSentYet => "not sent yet",
        })
    }
}

impl Serialize for HoldCause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Serialize)]
pub struct QuietChannel {
    pub channel: ChannelId,
    /// `None` if it is quiet all week.
    pub until: Option<Moment>,
}

#[derive(Serialize)]
pub struct SlotStatus {
    pub enabled: bool,
    pub file: PathBuf,
    #[serde(serialize_with = "as_word")]
    pub holder: Holder,
    pub holds: Option<String>,
    pub can_be_cleared: bool,
    /// It holds our item with someone's edits, which `attention clear` would take out.
    pub edited: bool,
    /// When our item comes back, if its checks are escalated and someone has cleared it.
    pub returns_at: Option<Moment>,
}

/// Of the checks in `names`, or of all if it is empty.
pub fn gather(
    folder: &Folder,
    config: &Config,
    names: &[String],
    now: Moment,
) -> Result<Status, NoSuchCheck> {
    let Overview { verdict, exit, reasons, last_run, stale_because, checks, state } =
        overview::gather(folder, config, names, now)?;
    let quiet = quiet_channels(config, now);
    Ok(Status {
        verdict,
        exit,
        reasons,
        host: sys::hostname(),
        last_run,
        stale_because,
        named: !names.is_empty(),
        checks,
        held: held_deliveries(&state, config, &quiet, last_run, now),
        quiet,
        snoozes: state.snoozes.iter().filter(|snooze| snooze.is_active(now)).cloned().collect(),
        toasts: state
            .ledgers
            .get(&ChannelId::Toast)
            .map_or(config.toasts_are_on(), |ledger| !ledger.off),
        attention: slot_status(&state, folder, config, now),
        faults: unexplained_faults(&state),
    })
}

fn quiet_channels(config: &Config, now: Moment) -> Vec<QuietChannel> {
    let quiet = config.channels.iter().filter(|it| it.enabled && it.routing.quiet.contains(now));
    quiet
        .map(|it| QuietChannel { channel: it.id.clone(), until: it.routing.quiet.end(now) })
        .collect()
}

fn held_deliveries(
    state: &State,
    config: &Config,
    quiet: &[QuietChannel],
    last_run: Option<Moment>,
    now: Moment,
) -> Vec<HeldDelivery> {
    let live = state.ledgers.iter().filter(|(_, ledger)| !ledger.off);
    let held = live.filter_map(|(channel, ledger)| {
        let since = ledger.unsent.values().map(|held| held.since).min()?;
        let cause = match state.faults.get(&channel.into()) {
            _ if ledger
                .unsent
                .keys()
                .all(|name| Mute::of(state, name, now).holds_notifications()) =>
            {
                HoldCause::Snoozed
            }
            Some(fault) => HoldCause::Failed(fault.cause.clone()),
            None if quiet.iter().any(|quiet| quiet.channel == *channel) => HoldCause::QuietHours,
            None if last_run < Some(since) && due::had_burst_at(ledger, since) => HoldCause::Burst,
            None if *channel == ChannelId::Toast => HoldCause::NoDesktop,
            None => HoldCause::NotSentYet,
        };
        let sent = ledger.unsent.iter().filter(|(name, unsent)| {
            cause == HoldCause::NoDesktop
                && config.hooks().any(|hook| was_sent_to(hook, state, name, unsent))
        });
        let configured = config.channels.iter().find(|it| it.id == *channel);
        let retry = configured.and_then(|it| retry::waits_until(&it.id, ledger, now));
        let quiet_end = quiet.iter().find(|it| it.channel == *channel).and_then(|it| it.until);
        Some(HeldDelivery {
            waits_until: retry.max(quiet_end),
            channel: channel.clone(),
            checks: ledger.unsent.keys().cloned().collect(),
            since,
            is_headless: state.last_toast.is_none() && config.hooks().next().is_some(),
            sent_otherwise: sent.map(|(name, _)| name.clone()).collect(),
            cause,
        })
    });
    held.collect()
}

/// Whether a hook has sent what the toast still holds. A ledger keeps nothing of an incident that
/// is over, so then the hook's routing decides.
fn was_sent_to(hook: &Channel, state: &State, check: &str, toast: &Unsent) -> bool {
    let Some(ledger) = state.ledgers.get(&hook.id) else { return false };
    let is_over = state.checks.get(check).is_none_or(|record| !record.in_trouble());
    let had_to = hook.on == Trigger::Transition
        && hook.routing.names(check)
        && toast.missed.as_ref().is_none_or(|missed| hook.routing.is_grave_enough(missed.worst));
    !ledger.unsent.contains_key(check)
        && (ledger.last_sent.contains_key(check) || is_over && had_to)
}

/// A channel's fault is the cause of its unsent notifications, but a hook with `on = "run"` holds none.
fn unexplained_faults(state: &State) -> Vec<String> {
    let holds_notifications = |id: &FaultId| match id {
        FaultId::Channel(id) => state.ledgers.get(id).is_some_and(|it| !it.unsent.is_empty()),
        FaultId::File(_) => false,
    };
    let faults = state.faults.iter().filter(|(id, _)| !holds_notifications(id));
    faults.map(|(id, fault)| format!("{id}: {}", fault.cause)).collect()
}

fn slot_status(state: &State, folder: &Folder, config: &Config, now: Moment) -> SlotStatus {
    let holder = attention::holder(folder, &config.attention);
    SlotStatus {
        enabled: config.attention.enabled,
        file: config.attention.file.clone(),
        holds: if let Holder::Other(holds) = &holder { Some(holds.clone()) } else { None },
        edited: matches!(holder, Holder::Other(_))
            && attention::can_clear(folder, &config.attention),
        returns_at: match holder {
            Holder::Us => None,
            _ => attention::returns_at(state, matches!(holder, Holder::Nobody), now),
        },
        holder,
        can_be_cleared: attention::has_leftover(state, &config.attention),
    }
}

fn as_word<S: Serializer>(holder: &Holder, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(holder.word())
}
