//! `status`.

use std::fmt;
use std::path::PathBuf;

use serde::{Serialize, Serializer};

use super::attention::return_in_words;
use super::terminal::{self, BAD, DIM, Exit, paint, say};
use super::which_files::warn_of_config_fault;
use crate::alert::state::Snooze;
use crate::alert::state::ledger::Unsent;
use crate::alert::{
    AlertId, AlertSelection, ChannelId, FaultId, Mute, State, Trigger, due, escalation, retry,
};
use crate::base::moment::{Moment, span};
use crate::base::names::UnknownName;
use crate::base::text;
use crate::base::verdict::{Part, Verdict, worst_first};
use crate::config::{Config, Setup};
use crate::notify::Channel;
use crate::notify::attention::{self, CLEAR_COMMAND, Holder};
use crate::notify::message::leftover_advice;
use crate::run::overview::{self, CheckStatus, Label, Overview, Question, Staleness};
use crate::store::folder::Folder;
use crate::sys::{self, clock};

pub fn status(setup: &Setup, json: bool, question: Question<'_>) -> Exit {
    warn_of_config_fault(setup);
    let (config, now) = (setup.config(), clock::now());
    let status = gather(&setup.folder, config, question, now)?;
    if json {
        terminal::say_json(&status)?
    } else {
        print(&status, config, now)
    }
    Ok(status.exit.into())
}

/// `status --line`. It runs at every shell prompt, so it neither reads the attention file nor warns
/// of a broken config.
pub fn line(setup: &Setup, question: Question<'_>) -> Exit {
    let Overview { verdict, exit, checks, .. } =
        overview::gather(&setup.folder, setup.config(), question, clock::now())?;
    let counted = checks.iter().filter(|check| check.alert || !question.names.is_empty());
    let bad = counted.filter(|check| check.last_verdict.is_some_and(Verdict::is_bad));
    let bad = worst_first(bad, |check| check.last_verdict.unwrap_or_default());
    say(match bad.as_slice() {
        [only] if verdict != Label::Stale => format!("{verdict} {}", only.name),
        [worst, others @ ..] if verdict != Label::Stale => {
            format!("{verdict} {} +{}", worst.name, others.len())
        }
        _ => verdict.to_string(),
    });
    Ok(exit.into())
}

pub(super) fn print(status: &Status, config: &Config, now: Moment) {
    let is_stale = status.verdict == Label::Stale;
    let freshness = match (&status.stale_because, status.last_run) {
        // The timer works, so `doctor` would find nothing. The check's row says what it waits for.
        (Some(stale), _) if stale.check.is_some() => text::one_line(&stale.reason),
        (Some(stale), _) => {
            format!("{} (try `trackt-health doctor`)", text::one_line(&stale.reason))
        }
        (None, at) => format!("last run {} ago", span(now.since(at.unwrap_or(now)))),
    };
    let style = status.verdict.verdict().map_or(BAD, |verdict| terminal::style_of(Some(verdict)));
    say(format!("{} on {}, {freshness}\n", paint(style, status.verdict), status.host));
    terminal::table(status.checks.iter().flat_map(|check| {
        [row(check, is_stale, config, now)].into_iter().chain(part_rows(check, is_stale, now))
    }));
    say("");
    terminal::table(
        notes(status, now)
            .into_iter()
            .map(|(subject, note)| [paint(DIM, subject), text::one_line(&note)]),
    );
}

fn row(check: &CheckStatus, is_stale: bool, config: &Config, now: Moment) -> [String; 4] {
    let style = terminal::style_of(check.verdict.verdict().filter(|_| !is_stale));
    let mut length =
        check.since.map_or_else(String::new, |since| format!("for {}", span(now.since(since))));
    if check.verdict == Label::Paused {
        length = until(check.paused_until);
    } else if check.streak > 0 && check.verdict != Label::Off {
        length += &format!(", {}", text::count(check.streak as usize, "run"));
    }
    let runs_seldom = config.check(&check.name).is_some_and(|check| check.every.is_some());
    let remarks = [
        check.pending.as_ref().map(|pending| {
            format!(
                "pending {} for {}: {}",
                pending.verdict,
                text::count(pending.runs as usize, "run"),
                pending.reasons
            )
        }),
        check
            .checked_at
            .filter(|_| runs_seldom)
            .map(|at| format!("checked {} ago", span(now.since(at)))),
        (check.verdict == Label::Off).then(|| "switched off".to_owned()),
        check.flapping.then(|| {
            "flapping, so only a change for the worse is notified until it settles".to_owned()
        }),
        check.acked.then(|| format!("acknowledged {}", end_of_ack(check.acked_until))),
        check.snoozed_until.filter(|_| check.streak > 0).map(|_| "snoozed".to_owned()),
        (!check.alert).then(|| "no alerts".to_owned()),
    ];
    // Parts give their reasons in rows of their own.
    let reasons = match &check.itself {
        _ if check.parts.is_empty() || check.verdict.verdict().is_none() => {
            check.reasons.to_string()
        }
        Some(itself) => itself.reason.clone(),
        None => String::new(),
    };
    [paint(style, check.verdict), check.name.clone(), length, with_remarks(&reasons, remarks)]
}

/// A row for each part that is in trouble, worst first.
pub(super) fn part_rows(check: &CheckStatus, is_stale: bool, now: Moment) -> Vec<[String; 4]> {
    let is_stale = is_stale || check.verdict.verdict().is_none();
    let mut rows = Vec::new();
    let parts = check.parts.iter().chain(&check.flapping_parts);
    for (name, part) in worst_first(parts, |(_, part)| part.verdict) {
        let until = part.acked_until.map(|until| format!(" until {}", until.brief()));
        let remarks = [
            part.flapping.then(|| "flapping".to_owned()),
            part.acked.then(|| format!("acknowledged{}", until.unwrap_or_default())),
            part.snoozed.then(|| "snoozed".to_owned()),
            part.muted_on_peer.then(|| "muted there".to_owned()),
            part.inhibited_by.as_ref().map(|other| format!("told by {}", other.check)),
        ];
        let named = format!("{}: ", Part::group_of(name));
        rows.push([
            paint(terminal::style_of((!is_stale).then_some(part.verdict)), part.verdict),
            format!("  {}", AlertId::new(&check.name, Some(name))),
            format!("for {}", span(now.since(part.since))),
            with_remarks(part.reason.strip_prefix(&named).unwrap_or(&part.reason), remarks),
        ]);
    }
    rows
}

fn with_remarks(reasons: &str, remarks: impl IntoIterator<Item = Option<String>>) -> String {
    let remarks = remarks
        .into_iter()
        .flatten()
        .map(|remark| format!(" {}", paint(DIM, format!("[{remark}]"))));
    format!("{reasons}{}", remarks.collect::<String>()).trim_start().to_owned()
}

pub(super) fn end_of_ack(end: Option<Moment>) -> String {
    format!("until {}", end.map_or_else(|| "it recovers or worsens".to_owned(), Moment::brief))
}

fn until(end: Option<Moment>) -> String {
    end.map_or_else(|| "all week".to_owned(), |end| format!("until {}", end.brief()))
}

fn attention_note(slot: &SlotStatus, now: Moment) -> String {
    let file = slot.file.display();
    let note = match &slot.holder {
        Holder::Us => format!("{file} holds our REQUEST"),
        _ if slot.can_be_cleared && slot.edited => {
            format!("{} with `{CLEAR_COMMAND}`", leftover_advice(&slot.file))
        }
        _ if slot.can_be_cleared => leftover_advice(&slot.file),
        _ if slot.edited => {
            format!("{file} holds our item, which someone has edited; `{CLEAR_COMMAND}` removes it")
        }
        _ if !slot.enabled => return "switched off".to_owned(),
        Holder::Nobody => format!("{file} is free"),
        Holder::Other(holds) => format!("{file} holds {holds}, which we leave alone"),
    };
    match slot.returns_at {
        Some(at) => format!("{note}; {}", return_in_words(at, now)),
        None => note,
    }
}

fn notes(status: &Status, now: Moment) -> Vec<(&str, String)> {
    let held = status.held.iter().filter_map(held_note);
    let snoozes = status.snoozes.iter().map(|snooze| {
        (
            "snoozed",
            format!(
                "{} until {}",
                AlertSelection::from(Vec::from_iter(snooze.check.clone())),
                snooze.until.brief()
            ),
        )
    });
    let quiet = status
        .quiet
        .iter()
        .map(|quiet| ("quiet", format!("{} {}", quiet.channel, until(quiet.until))));
    let toasts = (!status.toasts).then(|| ("toasts", "switched off".to_owned()));
    let faults = status.faults.iter().map(|fault| ("fault", fault.clone()));
    [("attention", attention_note(&status.attention, now))]
        .into_iter()
        .chain(held)
        .chain(snoozes)
        .chain(quiet)
        .chain(toasts)
        .chain(faults)
        .collect()
}

fn held_note(held: &HeldDelivery) -> Option<(&'static str, String)> {
    const HEADLESS: &str = "on a host with no desktop, set `toast = false`";
    let unsent = held.checks.iter().filter(|check| !held.sent_otherwise.contains(check));
    let unsent = unsent.map(String::as_str).collect::<Vec<_>>().join(", ");
    let HeldDelivery { channel, since, cause, .. } = held;
    let next_try = match (cause, held.waits_until) {
        (HoldCause::Snoozed, _) => "; it waits for the snooze to end".to_owned(),
        (_, Some(end)) => format!("; the next try is after {}", end.brief()),
        (HoldCause::QuietHours, None) => String::new(),
        (_, None) => "; the next run tries again".to_owned(),
    };
    let note = format!("{channel} about {unsent}, since {}: {cause}{next_try}", since.brief());
    Some(match cause {
        HoldCause::NoDesktop if held.is_headless && unsent.is_empty() => return None,
        HoldCause::NoDesktop if held.is_headless => ("held", note),
        HoldCause::NoDesktop if unsent.is_empty() => {
            ("toasts", format!("none is shown; {HEADLESS}"))
        }
        HoldCause::NoDesktop => ("held", format!("{note}; {HEADLESS}")),
        _ => ("held", note),
    })
}

/// What `status` shows: the verdicts, held notifications, mutes and the attention file.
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
    /// When our item comes back, after someone has cleared it or when a timed ack ends.
    pub returns_at: Option<Moment>,
}

pub fn gather(
    folder: &Folder,
    config: &Config,
    question: Question<'_>,
    now: Moment,
) -> Result<Status, UnknownName> {
    let Overview { verdict, exit, reasons, last_run, stale_because, checks, state, .. } =
        overview::gather(folder, config, question, now)?;
    let quiet = quiet_channels(config, now);
    Ok(Status {
        verdict,
        exit,
        reasons,
        host: sys::hostname(),
        last_run,
        stale_because,
        named: !question.names.is_empty(),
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
            _ if ledger.unsent.keys().all(|id| Mute::of(state, id, now).holds_notifications()) => {
                HoldCause::Snoozed
            }
            Some(fault) => HoldCause::Failed(fault.cause.clone()),
            None if quiet.iter().any(|quiet| quiet.channel == *channel) => HoldCause::QuietHours,
            None if last_run < Some(since) && due::had_burst_at(ledger, since) => HoldCause::Burst,
            None if *channel == ChannelId::Toast => HoldCause::NoDesktop,
            None => HoldCause::NotSentYet,
        };
        let is_sent_otherwise = |check: &&str| {
            let mut of_check = ledger.unsent.iter().filter(|(id, _)| id.check == *check);
            cause == HoldCause::NoDesktop
                && of_check.all(|(id, unsent)| {
                    config.hooks().any(|hook| was_sent_to(hook, state, id, unsent))
                })
        };
        let sent = ledger.unsent_checks().into_iter().filter(is_sent_otherwise);
        let configured = config.channels.iter().find(|it| it.id == *channel);
        let retry = configured.and_then(|it| retry::waits_until(&it.id, ledger, now));
        let quiet_end = quiet.iter().find(|it| it.channel == *channel).and_then(|it| it.until);
        Some(HeldDelivery {
            waits_until: retry.max(quiet_end),
            channel: channel.clone(),
            checks: ledger.unsent_checks().into_iter().map(str::to_owned).collect(),
            since,
            is_headless: state.last_toast.is_none() && config.hooks().next().is_some(),
            sent_otherwise: sent.map(str::to_owned).collect(),
            cause,
        })
    });
    held.collect()
}

/// Whether a hook has sent what the toast still holds. A ledger keeps nothing of an incident that
/// is over, so then the hook's routing decides.
fn was_sent_to(hook: &Channel, state: &State, id: &AlertId, toast: &Unsent) -> bool {
    let Some(ledger) = state.ledgers.get(&hook.id) else { return false };
    let is_over = state.alert(id).is_none_or(|alert| !alert.in_trouble());
    let had_to = hook.on == Trigger::Transition
        && hook.routing.names(&id.check)
        && toast.missed.as_ref().is_none_or(|missed| hook.routing.is_grave_enough(missed.worst));
    !ledger.unsent.contains_key(id) && (ledger.last_sent.contains_key(id) || is_over && had_to)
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
    let may_return = config.attention.enabled && !matches!(holder, Holder::Us);
    let after_clearing = attention::returns_at(state, matches!(holder, Holder::Nobody), now);
    let after_ack = escalation::end_of_timed_ack(state, &config.rules(), now);
    SlotStatus {
        enabled: config.attention.enabled,
        file: config.attention.file.clone(),
        holds: if let Holder::Other(holds) = &holder { Some(holds.clone()) } else { None },
        edited: matches!(holder, Holder::Other(_))
            && attention::can_clear(folder, &config.attention),
        returns_at: after_clearing.into_iter().chain(after_ack).min().filter(|_| may_return),
        holder,
        can_be_cleared: attention::has_leftover(state, &config.attention),
    }
}

fn as_word<S: Serializer>(holder: &Holder, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(holder.word())
}
