//! Tab, in each real shell and with the files that `install` places.

use super::help::all_commands;
use crate::support::*;

/// Two checks, one that is switched off, a job that only its record knows, and a hook.
fn host_with_names() -> Host {
    let host = Host::new();
    host.configure(
        "checks.alpha.command = 'true'
         checks.'web@old'.command = 'true'
         checks.dormant = { command = 'true', enabled = false }
         notify.phone.command = 'true'",
    );
    host.run(1);
    host.call(&["job", "nightly", "--", "true"]).exits(0);
    host
}

/// What the program answers a shell's script. `line` ends at the cursor.
fn offered(host: &Host, line: &str) -> Vec<String> {
    let words = ["--complete", "--", "trackt-health"].into_iter().chain(line.split(' '));
    let answer = host.call(&words.collect::<Vec<_>>()).exits(0);
    assert_eq!(answer.stderr, "");
    let values = answer.stdout.lines().map(|line| line.split('\t').next().unwrap().to_owned());
    let mut values: Vec<String> = values.collect();
    values.sort();
    values
}

/// `shell` starts with the prompt `>`, and finds the script as it would for a user.
fn assert_tab_completes_in(host: &Host, shell: &str) {
    host.call(&["install"]).exits(0);
    host.write("backup.ok", "").write("my file", "").write("deep/er.txt", "");
    host.write("other.toml", "[checks.elsewhere]\ndisk = '/'");
    host.set("PATH", format!("{}:/usr/bin:/bin", host.path(".local/bin").display()));
    let terminal = Terminal::start(host, shell);
    let cases = [
        // The very first Tab also loads the script.
        ("sno\t", "snooze ^"),
        ("notify rem\t\t", "notify remove phone ^"),
        ("add x --heart\t", "add x --heartbeat ^"),
        ("set al\t--escalate-a\t", "set alpha --escalate-after ^"),
        ("add x --format nag\t", "add x --format nagios ^"),
        ("add x --format=nag\t", "add x --format=nagios ^"),
        ("show al\tnig\tdor\t", "show alpha nightly dormant ^"),
        ("ack web@o\t", "ack web@old ^"),
        ("add x --after alpha,nig\t", "add x --after alpha,nightly ^"),
        (
            "add x --note 'a b' --tcp h:22 --after al\t",
            "add x --note 'a b' --tcp h:22 --after alpha ^",
        ),
        ("test ph\t", "test phone ^"),
        ("--config ~/other.toml show \t", "--config ~/other.toml show elsewhere ^"),
        ("add x --heartbeat ~/bac\t", "add x --heartbeat ~/backup.ok ^"),
        ("add x --heartbeat my\t", "add x --heartbeat my\\ file ^"),
        ("add x --log=dee\t\t", "add x --log=deep/er.txt ^"),
        ("job nig\t-- cat bac\t", "job nightly -- cat backup.ok ^"),
        // No name starts so, and a file's name is no answer.
        ("show bac\t", "show bac^"),
        // clap's engine panics at this line.
        ("report x --max-age --typo a\t", "report x --max-age --typo a^"),
    ];
    for (keys, line) in cases {
        let screen = terminal.after_typing(&format!("trackt-health {keys}"));
        assert_eq!(screen, format!("> trackt-health {line}"));
    }

    host.configure("not TOML");
    assert_eq!(terminal.after_typing("trackt-health show al\t"), "> trackt-health show alpha ^");
    host.sh("mkdir moved; mv .local/bin/trackt-health moved");
    assert_eq!(
        terminal.after_typing("~/moved/trackt-health sno\t"),
        "> ~/moved/trackt-health snooze ^"
    );
    assert_eq!(terminal.after_typing("trackt-health sno\t"), "> trackt-health sno^");
}

#[test]
fn tab_completes_in_bash() {
    let host = host_with_names();
    let settings = "PS1='> '; unset HISTFILE; . /usr/share/bash-completion/bash_completion";
    assert_tab_completes_in(host.write(".bashrc", settings), "exec bash");
}

#[test]
fn tab_completes_in_zsh() {
    let host = host_with_names();
    let settings =
        "PS1='> '; fpath+=(~/.local/share/zsh/site-functions); autoload compinit; compinit";
    assert_tab_completes_in(host.write(".zshrc", settings), "exec zsh --no-globalrcs");
}

#[test]
fn tab_completes_in_fish() {
    let host = host_with_names();
    let settings = "function fish_prompt; printf '> '; end; set fish_greeting";
    // Without this folder, fish starts reading every man page.
    host.sh("mkdir -p .local/share/fish/generated_completions");
    assert_tab_completes_in(
        host.write(".config/fish/config.fish", settings),
        "exec fish --private",
    );
}

#[test]
fn every_command_that_takes_checks_or_channels_offers_their_names() {
    let (host, mut tried) = (host_with_names(), 0);
    for command in all_commands(&host) {
        let help = host.sh(&format!("\"$BINARY\" {command} -h"));
        let usage = help.lines().find(|line| line.starts_with("Usage: ")).unwrap();
        let wanted: &[&str] = match command.as_str() {
            "job" | "report" => &["nightly"],
            "test" => &["phone", "toast"],
            _ if usage.contains("CHANNEL") => &["phone"],
            _ if usage.contains("CHECK") => &["alpha", "dormant", "nightly", "web@old"],
            _ => continue,
        };
        assert_eq!(offered(&host, &format!("{command} ")), wanted, "{command}");
        tried += 1;
    }
    assert!(tried >= 14, "{tried}");
}

#[test]
fn flags_and_their_values_are_offered() {
    let host = host_with_names();
    let cases: [(&str, &[&str]); 8] = [
        ("snooze 2h al", &["alpha"]),
        ("notify add x --checks ni", &["nightly"]),
        ("set alpha --unset max_a", &["max_age"]),
        ("notify set phone --unset q", &["quiet"]),
        ("notify set phone --qu", &["--quiet"]),
        ("report fan D", &["DEGRADED", "DOWN"]),
        ("add x --artifacts a --short", &["--short-lived"]),
        ("check --from", &[]),
    ];
    for (line, wanted) in cases {
        assert_eq!(offered(&host, line), wanted, "{line}");
    }
    assert!(offered(&host, "add x ").contains(&"--disk".to_owned()));
}

#[test]
fn completion_runs_nothing_and_writes_nothing_whatever_the_config() {
    let spy = "[checks.spy]\ncommand = 'touch ran'\n[notify.spy]\ncommand = 'touch ran'";
    let cases: [(Option<&str>, &[&str]); 3] =
        [(Some(spy), &["spy"]), (Some("[checks.spy"), &[]), (None, &[])];
    for (config, wanted) in cases {
        let host = Host::new();
        if let Some(config) = config {
            host.configure(config);
        }
        let before = Snapshot::of(&host);
        for line in ["check s", "remove s", "test s", "check spy s"] {
            assert_eq!(offered(&host, line), wanted, "{line}");
        }
        assert_eq!(offered(&host, "check t"), [""; 0]);
        host.call(&["--complete", "--", "trackt-health", "job", "x", "--", "touch", "ran"])
            .exits(3);
        assert!(Snapshot::of(&host) == before, "{config:?}");
    }
}

#[test]
fn completion_gives_up_on_a_config_that_hangs() {
    with_own_mounts(|host| {
        host.write("source/config.toml", "[checks.a]\ndisk = '/'").sh("mkdir mount");
        let server = Background::start(host.program("bindfs").args(["-f", "source", "mount"]));
        wait_until("it is mounted", || host.has("mount/config.toml"));
        host.set("TRACKT_HEALTH_CONFIG", host.path("mount/config.toml"));
        assert_eq!(offered(&host, "show "), ["a"]);
        server.signal("STOP");
        let line = ["--complete", "--", "trackt-health", "show", ""];
        let answer = host.call_under(&["timeout", "--signal=KILL", "60"], &line).exits(1);
        assert_eq!([answer.stdout, answer.stderr], ["", ""]);
    });
}
