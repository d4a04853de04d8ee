//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::exit::wrong_usage;
use super::job::flags::JobCall;
use super::key_flags::{KeyFlags, OfChannel, OfCheck};
use super::report::ReportCall;
use crate::keys::values;

/// Runs health checks and notifies a person once when a verdict changes
///
/// A systemd user timer launches `trackt-health run` every five minutes. A change of verdict gets a
/// line in alerts.log, a desktop toast and a call to each hook. Three bad runs in a row also put a
/// REQUEST in ~/USER_ATTENTION.md. With no command, it shows the status.
#[derive(Parser)]
#[command(
    name = "trackt-health",
    version,
    after_help = "Examples:
  trackt-health install
  trackt-health add backup --heartbeat ~/backup.ok --max-age 26h
  trackt-health job mirror --max-age 2h -- rsync -a ~/site/ web:site
  trackt-health status"
)]
pub struct Arguments {
    /// The config to use in place of ~/.config/trackt-health/config.toml
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    pub config: Option<PathBuf>,
    /// Say on standard error why each thing is done or left undone
    #[arg(short, long, global = true, display_order = 100)]
    pub verbose: bool,
    /// Print the man page, or the completions for a shell
    #[arg(long, value_name = "WHAT", display_order = 101)]
    pub generate: Option<Generated>,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Generated {
    Man,
    CompleteBash,
    CompleteZsh,
    CompleteFish,
}

// Deferred, so that a run does not pay for the flags of the other commands.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run the checks once, and notify of what changed
    #[command(
        after_help = "Exits 0 whatever the verdicts, 4 on a fault of its own that someone was notified of, else 1.

Example:
  trackt-health run --dry-run"
    )]
    Run {
        /// Print the verdicts and what would be done; write and send nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Run these checks now, or all, and record the result and notify of it
    #[command(
        after_help = "Exits 0, 1 or 2 by the worst check that it ran, and 3 in place of 0 if a named one did not run.

Example:
  trackt-health check backup"
    )]
    Check {
        /// Only these checks, and their gates
        #[arg(value_name = "CHECK")]
        checks: Vec<String>,
        /// How trackt-health-check@.service calls it
        #[arg(long, hide = true)]
        from_unit: bool,
        /// How that unit calls it last, to run no check
        #[arg(long, hide = true, requires = "from_unit")]
        unload: bool,
    },
    /// Run a command, as from cron, and notify at once if it fails
    #[command(
        after_help = "Its streams and its exit status are the job's own. The first call makes the job a check.

Examples:
  trackt-health job backup --max-age 26h -- restic backup ~
  trackt-health job mirror --ok-exit 0,24 --max-runtime 1h -- rsync -a ~/site/ web:site"
    )]
    Job(Box<JobCall>),
    /// State a job's verdict from a script, and notify of it at once
    #[command(
        after_help = "Exits 0 once the verdict is on record, 1 if it is not, and 2 for an unknown verdict, which counts as DOWN.

Examples:
  trackt-health report fan DOWN --escalate \"read the BIOS message\"
  trackt-health report fan OK --max-age 30m"
    )]
    Report(ReportCall),
    /// Show the stored verdicts, and what is held or muted
    #[command(
        after_help = "Exits 0 for OK, 1 for DEGRADED, 2 for DOWN or UNPARSEABLE, and 3 for STALE.

Example:
  trackt-health status --json disk"
    )]
    Status {
        /// Print JSON, which is itself valid output for a check
        #[arg(long)]
        json: bool,
        /// Print one short line for a prompt or a bar, such as `DOWN backup +2`
        #[arg(long, conflicts_with = "json")]
        line: bool,
        /// Only these checks count; * stands for any text
        #[arg(value_name = "CHECK")]
        checks: Vec<String>,
    },
    /// Show all about one check: its keys, its note, its incidents and its last bad output
    #[command(after_help = "Example:
  trackt-health show backup")]
    Show {
        /// The check's name
        check: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show incidents, uptime and a timeline for each check
    #[command(after_help = "Example:
  trackt-health history --since 30d")]
    History {
        /// How far back to look
        #[arg(long, value_name = "DURATION", default_value = "7d")]
        since: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Only these checks
        #[arg(value_name = "CHECK")]
        checks: Vec<String>,
    },
    /// Add a check to the config, and try it once
    #[command(after_help = "Examples:
  trackt-health add backup --heartbeat ~/backup.ok --max-age 26h
  trackt-health add twatch --process python3 twatch.py
  trackt-health add site --http https://example.org --contains Welcome
  trackt-health add db --format exit -- pg_isready")]
    Add(Box<NewCheck>),
    /// Take a check out of the config, or forget a job
    #[command(after_help = "Example:
  trackt-health remove backup")]
    Remove {
        /// The check's name
        name: String,
    },
    /// Say whether a config loads, with its drop-ins; run no check and write nothing
    #[command(after_help = "Exits 1 if the config would be refused.

Example:
  trackt-health validate dotfiles/trackt-health/config.toml")]
    Validate {
        /// The config to load in place of the one in effect
        file: Option<PathBuf>,
    },
    /// Hold toasts, hooks and new escalations for a while
    #[command(after_help = "Examples:
  trackt-health snooze 2h backup
  trackt-health snooze backup disk 1d
  trackt-health snooze off")]
    #[command(override_usage = "trackt-health snooze <DURATION> [CHECK]...")]
    Snooze {
        /// A length of time such as 30m or 2h, or `off`; before or after it, names or patterns
        #[arg(required = true, value_name = "DURATION|CHECK")]
        words: Vec<String>,
    },
    /// Say "I know": free the attention file and stop reminders until things change
    #[command(after_help = "Examples:
  trackt-health ack backup
  trackt-health ack 'task-*' --note \"the new disk comes on Friday\"
  trackt-health ack --undo backup")]
    Ack {
        /// Take it back: escalate and remind again
        #[arg(long)]
        undo: bool,
        /// Say why, for the log, `show` and `status --json`
        #[arg(long, value_name = "TEXT", conflicts_with = "undo")]
        note: Option<String>,
        /// Only these checks; * stands for any text
        #[arg(value_name = "CHECK")]
        checks: Vec<String>,
    },
    /// Take our item out of the attention file, after someone has edited it
    #[command(after_help = "Example:
  trackt-health attention clear")]
    Attention {
        #[command(subcommand)]
        command: AttentionCommand,
    },
    /// Accept a change that was meant: a check forgets what it saw earlier, such as a mount
    #[command(after_help = "Example:
  trackt-health forget backup-disk")]
    Forget {
        /// The check's name
        check: String,
    },
    /// Add, list or remove the pushes and hooks that reach you elsewhere
    #[command(after_help = "Examples:
  trackt-health notify add phone https://ntfy.example.org/alerts --service ntfy
  trackt-health notify list")]
    Notify {
        #[command(subcommand)]
        command: NotifyCommand,
    },
    /// Send a test alert through the log, the toast and each push and hook
    #[command(after_help = "Exits 1 if a channel failed. Having no desktop is no failure.

Examples:
  trackt-health test
  trackt-health test phone")]
    Test {
        /// Only this push or hook, or `toast`
        name: Option<String>,
    },
    /// Examine the installation, and give the fix for each fault
    #[command(after_help = "Exits 1 on any fault.

Example:
  trackt-health doctor")]
    Doctor {
        /// How doctor calls itself inside its transient unit
        #[arg(long, hide = true)]
        from_unit: bool,
    },
    /// Install the binary and the timer for this user, and run once
    #[command(after_help = "Example:
  trackt-health install --no-linger")]
    Install {
        /// Do not turn on lingering on a host with no desktop
        #[arg(long)]
        no_linger: bool,
    },
    /// Remove the timer and the binary, and free the attention file; keep the config and the logs
    #[command(after_help = "Example:
  trackt-health uninstall")]
    Uninstall,
}

// A doc comment here would replace the help of `add`.
#[derive(Args)]
pub struct NewCheck {
    /// The new check's name
    pub name: String,
    /// Take the place of a check of that name, keeping its history
    #[arg(long)]
    pub replace: bool,
    #[command(flatten)]
    pub flags: KeyFlags<OfCheck>,
}

#[derive(Subcommand)]
pub enum AttentionCommand {
    /// Copy our item to the attention log, and put back what it displaced
    #[command(after_help = "Exits 1 if the item is someone else's, and leaves it.

Example:
  trackt-health attention clear")]
    Clear,
}

#[derive(Subcommand)]
pub enum NotifyCommand {
    /// Add a push or a hook to the config, and send it a test
    #[command(after_help = "Exits 1 if the test fails, and the channel stays in the config.

Examples:
  trackt-health notify add phone https://ntfy.example.org/alerts --service ntfy
  trackt-health notify add chat --url-file ~/discord.url --on escalation
  trackt-health notify add pager -- ~/bin/page-me")]
    Add(Box<NewChannel>),
    /// Show each push and hook, without its URL or command
    List,
    /// Take a push or a hook out of the config
    Remove {
        /// The channel's name
        name: String,
    },
}

#[derive(Args)]
pub struct NewChannel {
    /// The new channel's name
    pub name: String,
    #[command(flatten)]
    pub flags: KeyFlags<OfChannel>,
}

/// Reads a length of time. The error starts with `subject`.
pub fn duration(subject: &str, text: &str) -> anyhow::Result<Duration> {
    values::parse_duration(text).map_err(|cause| wrong_usage(format!("{subject} {cause}")))
}
