//! The command line. The build script also reads this file, for the man page and the completions,
//! so it uses nothing else of the crate.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueHint};

/// Runs health checks and tells a person once when a verdict changes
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
  trackt-health status"
)]
pub struct Arguments {
    /// The config to use in place of ~/.config/trackt-health/config.toml
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    pub config: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Option<Command>,
}

// Deferred, so that a run does not pay for the flags of the other commands.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run the checks once, and tell what changed
    #[command(
        after_help = "Exits 0 whatever the verdicts, 4 on a fault of its own that someone was told of, else 1.

Example:
  trackt-health run --dry-run"
    )]
    Run {
        /// Print the verdicts and what would be done; write and send nothing
        #[arg(long)]
        dry_run: bool,
    },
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
        /// Only these checks count
        #[arg(value_name = "CHECK")]
        checks: Vec<String>,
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
    },
    /// Add a check to the config, and try it once
    #[command(after_help = "Examples:
  trackt-health add backup --heartbeat ~/backup.ok --max-age 26h
  trackt-health add twatch --process python3 twatch.py
  trackt-health add site --format exit -- curl -fsS -o /dev/null https://example.org")]
    Add(Box<NewCheck>),
    /// Take a check out of the config
    #[command(after_help = "Example:
  trackt-health remove backup")]
    Remove {
        /// The check's name
        name: String,
    },
    /// Hold toasts, hooks and new escalations for a while
    #[command(after_help = "Examples:
  trackt-health snooze 2h backup
  trackt-health snooze off")]
    Snooze {
        /// A length of time such as 30m or 2h, or `off`
        duration: String,
        /// Only this check
        check: Option<String>,
    },
    /// Say "I know": free the attention file and stop reminders until things change
    #[command(after_help = "Example:
  trackt-health ack backup")]
    Ack {
        /// Only this check
        check: Option<String>,
    },
    /// Send a test alert through the log, the toast and each hook
    #[command(after_help = "Exits 1 if a channel failed. Having no desktop is no failure.

Example:
  trackt-health test")]
    Test,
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

// One flag for each key of a check. A doc comment here would replace the help of `add`.
#[derive(Args)]
pub struct NewCheck {
    /// The new check's name
    pub name: String,
    /// A program and its arguments, run directly
    #[arg(last = true, value_name = "COMMAND")]
    pub words: Vec<String>,

    /// A line for sh, in place of COMMAND
    #[arg(long, value_name = "LINE", conflicts_with = "words", help_heading = "Commands")]
    pub command: Option<String>,
    /// How to read the command's answer [default: json]
    #[arg(long, value_parser = ["json", "nagios", "exit"], ignore_case = true, help_heading = "Commands")]
    pub format: Option<String>,
    /// Where in the JSON the verdict is
    #[arg(long, value_name = "POINTER", help_heading = "Commands")]
    pub verdict: Option<String>,
    /// The values there that mean OK
    #[arg(long, value_name = "VALUE", num_args = 1.., allow_negative_numbers = true, help_heading = "Commands")]
    pub ok: Vec<String>,
    /// Where in the JSON the reasons are
    #[arg(long, value_name = "POINTER", help_heading = "Commands")]
    pub reasons: Option<String>,

    /// Watch the free space of this path's disk
    #[arg(long, value_name = "PATH", help_heading = "Probes")]
    pub disk: Option<PathBuf>,
    /// With --disk: a share or a size, such as 10GB [default: 5%]
    #[arg(long, alias = "min_free", value_name = "LIMIT", help_heading = "Probes")]
    pub min_free: Option<String>,
    /// Watch the process that this file names
    #[arg(long, value_name = "PATH", help_heading = "Probes")]
    pub pidfile: Option<PathBuf>,
    /// Watch the process with this program and these arguments; write --process=-x for an option
    #[arg(long, value_name = "WORD", num_args = 1.., help_heading = "Probes")]
    pub process: Vec<String>,
    /// With --pidfile or --process: files that must not change under it
    #[arg(long, alias = "artifact", value_name = "PATH", num_args = 1.., help_heading = "Probes")]
    pub artifacts: Vec<PathBuf>,
    /// Watch a file that must be touched regularly
    #[arg(long, value_name = "PATH", help_heading = "Probes")]
    pub heartbeat: Option<PathBuf>,
    /// With --heartbeat: how old it may be
    #[arg(long, alias = "max_age", value_name = "DURATION", help_heading = "Probes")]
    pub max_age: Option<String>,
    /// Watch a systemd user unit, or '*' for any that fails
    #[arg(long, value_name = "NAME", value_hint = ValueHint::Other, help_heading = "Probes")]
    pub unit: Option<String>,
    /// With --unit: ask the system manager
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", help_heading = "Probes")]
    pub system: Option<bool>,

    /// How long the check may take [default: 60s]
    #[arg(long, value_name = "DURATION", help_heading = "Any check")]
    pub timeout: Option<String>,
    /// Run only while these checks are OK
    #[arg(long, value_name = "CHECK", num_args = 1.., value_delimiter = ',', help_heading = "Any check")]
    pub after: Vec<String>,
    /// Run no more often than this
    #[arg(long, value_name = "DURATION", help_heading = "Any check")]
    pub every: Option<String>,
    /// With false, the check only gates others and logs
    #[arg(long, value_name = "BOOL", help_heading = "Any check")]
    pub alert: Option<bool>,
    /// Bad runs in a row before the attention file is written, or never [default: 3]
    #[arg(long, alias = "escalate_after", value_name = "RUNS", help_heading = "Any check")]
    pub escalate_after: Option<String>,
    /// Bad runs in a row before the verdict counts [default: 1]
    #[arg(long, alias = "confirm_after", value_name = "RUNS", help_heading = "Any check")]
    pub confirm_after: Option<String>,
    /// OK runs in a row before a recovery counts [default: 1]
    #[arg(long, alias = "recover_after", value_name = "RUNS", help_heading = "Any check")]
    pub recover_after: Option<String>,
    /// Repeat the toast and the hooks this often while it is bad [default: never]
    #[arg(long, alias = "remind_every", value_name = "DURATION", help_heading = "Any check")]
    pub remind_every: Option<String>,
}
