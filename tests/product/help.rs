//! `-h`, `--help` and the man page.

use crate::support::*;

const GROUPS: [&str; 5] = ["Set up:", "Look:", "Change:", "Respond:", "For scripts:"];

fn help(host: &Host, command: &str, flag: &str) -> String {
    let words: Vec<&str> = command.split_whitespace().chain([flag]).collect();
    host.call(&words).exits(0).stdout
}

/// The lines under a heading, up to the next heading.
fn under<'a>(help: &'a str, heading: &str) -> Vec<&'a str> {
    let lines = help.lines().skip_while(|line| *line != heading).skip(1);
    lines.take_while(|line| line.is_empty() || line.starts_with(' ')).collect()
}

/// The commands that a help lists under these headings.
fn listed(help: &str, headings: &[&str]) -> Vec<String> {
    let rows = headings.iter().flat_map(|heading| under(help, heading));
    let names = rows.filter_map(|row| row.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).map(str::to_owned).collect()
}

/// Each command with its whole name, such as `notify add`, as clap itself lists them.
pub fn all_commands(host: &Host) -> Vec<String> {
    let mut all = Vec::new();
    for outer in listed(&help(host, "help", "help"), &["Commands:"]) {
        for inner in listed(&help(host, &outer, "-h"), &["Commands:"]) {
            all.push(format!("{outer} {inner}"));
        }
        all.push(outer);
    }
    assert!(all.len() > 20, "{all:?}");
    all
}

#[test]
fn every_help_fits_in_80_columns_and_every_short_one_in_40_rows() {
    let host = Host::new();
    for command in all_commands(&host).iter().map(String::as_str).chain([""]) {
        let (short, long) = (help(&host, command, "-h"), help(&host, command, "--help"));
        assert!(short.lines().count() <= 40, "{short}");
        for line in short.lines().chain(long.lines()) {
            assert!(line.chars().count() <= 80, "{command}: {line}");
        }
    }
}

#[test]
fn every_command_is_in_one_group_and_has_an_example() {
    let host = Host::new();
    let overview = help(&host, "", "-h");
    let headings: Vec<&str> = overview.lines().filter(|line| GROUPS.contains(line)).collect();
    assert_eq!(headings, GROUPS);
    let mut grouped = listed(&overview, &GROUPS);
    assert_eq!([&grouped[0], grouped.last().unwrap()], ["install", "run"]);

    let mut commands = all_commands(&host);
    commands.retain(|command| !command.contains(' '));
    commands.sort();
    grouped.sort();
    assert_eq!(grouped, commands);
    for command in commands {
        let help = help(&host, &command, "--help");
        assert_has(help.split("Example").nth(1).unwrap(), &format!("\n  trackt-health {command}"));
    }
}

#[test]
fn each_way_to_ask_gives_the_same_help() {
    let host = Host::new();
    assert_eq!(help(&host, "help", "add"), help(&host, "add", "--help"));
    assert_eq!(help(&host, "", "help"), help(&host, "", "--help"));
    assert_eq!(host.call(&["notify"]).exits(2).stderr, help(&host, "notify", "-h"));
}

#[test]
fn each_kind_of_check_has_a_valid_example_and_a_heading() {
    let host = Host::watching(&["a"]);
    let (short, long) = (help(&host, "add", "-h"), help(&host, "add", "--help"));
    let mut rows = under(&short, "The kinds of check:");
    rows.retain(|row| !row.is_empty());
    assert_eq!(rows.len(), 16, "{short}");
    for row in rows {
        let (title, example) = row.split_once(" trackt-health add ").unwrap();
        assert_has(under(&long, &format!("{}:", title.trim()))[0], example);
        // Gates are validated after all keys, and a check that is refused reaches for no host.
        let (name, flags) = example.split_once(' ').unwrap();
        let refusal = host.sh(&format!("! \"$BINARY\" add {name} --after no-gate {flags} 2>&1"));
        assert_has(refusal, "no-gate");
    }
}

#[test]
fn a_flag_that_kinds_share_has_its_meaning_under_each() {
    let long = help(&Host::new(), "add", "--help");
    let section = |heading| under(&long, heading).join("\n");
    assert_has(section("A fresh file:"), "DOWN if the file is older");
    assert_has(section("A cron job:"), "How long the job may go without succeeding");
    assert_has(section("A process:"), "As above: --artifacts, --short-lived");
    assert_has(section("Any check:"), "--escalate-after");
    assert_eq!(long.matches("--artifacts <PATH>").count(), 1);
}

#[test]
fn set_points_to_the_flags_of_add_and_does_not_repeat_them() {
    let host = Host::new();
    for (set, add) in [("set", "add"), ("notify set", "notify add")] {
        assert_has(help(&host, add, "--help"), "--timeout");
        let help = help(&host, set, "--help");
        assert_has(&help, &format!("`trackt-health {add} --help`"));
        assert_has(&help, "--unset <KEY>");
        assert_lacks(&help, "--timeout");
    }
}

#[test]
fn the_help_is_styled_only_on_a_terminal_and_never_under_no_color() {
    let screen = |variable: &str, flags: &str| {
        let host = Host::new();
        let line = format!("{variable} '{}' {flags}; echo '>'; exec cat", binary().display());
        let terminal = Terminal::start(&host, &line);
        wait_until("the help has ended", || terminal.screen().ends_with("\n>"));
        terminal.styled_screen()
    };
    for (flags, heading) in [("-h", "Set up:"), ("add -h", "The kinds"), ("ack -h", "Examples:")] {
        assert_has(screen("", flags), &format!("\x1b[1;4m{heading}"));
        assert_lacks(screen("NO_COLOR=1", flags), "\x1b");
        assert_lacks(screen("", &format!("{flags} | cat")), "\x1b");
    }
}

#[test]
fn the_help_wraps_to_a_narrower_terminal() {
    let host = Host::new();
    for command in ["", "add"] {
        let help = help(host.set("COLUMNS", "64"), command, "--help");
        assert!(help.lines().all(|line| line.chars().count() <= 64), "{help}");
    }
}

fn man_page(columns: u32) -> String {
    let line = format!("\"$BINARY\" --generate man | MANWIDTH={columns} man --warnings -l - 2>&1");
    Host::new().sh(&line)
}

#[test]
fn the_man_page_has_each_command_and_its_examples_whole_within_80_columns() {
    let (host, page) = (Host::new(), man_page(80));
    assert!(page.lines().all(|line| line.chars().count() <= 80), "{page}");
    assert_lacks(&page, "warning");
    assert_lacks(&page, "‐\n");
    let commands = all_commands(&host);
    for command in &commands {
        if commands.iter().any(|other| other.starts_with(&format!("{command} "))) {
            continue;
        }
        assert_has(&page, &format!("\n   {command}\n"));
        let help = help(&host, command, "--help");
        for example in [under(&help, "Example:"), under(&help, "Examples:")].concat() {
            assert_has(&page, &format!("{example}\n"));
        }
    }
    assert_has(&page, "trackt-health job [OPTIONS] <NAME> -- <COMMAND>...");
    assert_has(under(&page, "EXIT STATUS").concat(), "STALE");
    assert_has(under(&page, "SEE ALSO").concat(), "/usr/share/doc/trackt-health");
}

#[test]
fn the_man_page_describes_a_key_once_and_names_every_flag() {
    let (host, page) = (Host::new(), man_page(300));
    for help in [
        "Print the man page",
        "DEGRADED if these files",
        "DOWN if the body lacks",
        "Push to the URL in",
    ] {
        assert_eq!(page.matches(help).count(), 1, "{help}");
    }
    for key in ["stale_after = DURATION\n", "artifacts = [PATH, ...]  (--artifacts)\n"] {
        assert_has(&page, key);
    }
    for command in all_commands(&host) {
        let help = help(&host, &command, "--help");
        for flag in help.lines().filter(|line| line.starts_with("      --")) {
            assert_has(&page, flag.split_whitespace().next().unwrap());
        }
    }
}
