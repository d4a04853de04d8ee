//! `--generate`: the man page and the completions, from the command line and the keys.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::arguments::{Arguments, Generated};
use super::terminal::Exit;
use crate::base::keys::{KeyInfo, Takes};
use crate::config;

const MAN_PAGE_END: &str = include_str!("man-page-end.roff");

pub fn generate(what: Generated) -> Exit {
    let mut command = Arguments::command().disable_help_subcommand(true);
    command.build();
    let text = match what {
        Generated::Man => man_page(&command)?.into_bytes(),
        Generated::CompleteBash => completions(Shell::Bash, command),
        Generated::CompleteZsh => completions(Shell::Zsh, command),
        Generated::CompleteFish => completions(Shell::Fish, command),
    };
    match io::stdout().write_all(&text) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn completions(shell: Shell, mut command: Command) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "trackt-health", &mut script);
    script
}

fn config_section() -> String {
    let mut roff = Roff::new();
    roff.control("SH", ["CONFIG"]).text([roman(
        "The config is a TOML file. Each check has a [checks.NAME] table, with either a command or \
         one probe. Each push or hook has a [notify.NAME] table. Keys may be in any letter case. A \
         DURATION is written like \"90s\", \"5m\", \"26h\" or \"7d\". In a PATH, ~ is the home \
         folder, and a relative path starts there.",
    )]);
    for (heading, keys) in config::keys_by_table() {
        roff.control("SS", [heading.as_str()]);
        for key in keys {
            roff.control("TP", []).text([bold(key.name), roman(format!(" = {}", shape(key)))]);
            roff.text([roman(key.help_with_default())]);
        }
    }
    roff.to_roff()
}

fn shape(key: &KeyInfo) -> String {
    match key.takes {
        Takes::Choice(words) => words.join(" | "),
        Takes::Command => "LINE | [PROGRAM, ARGUMENT, ...]".to_owned(),
        Takes::SwitchOrTexts(name) => format!("true | [{name}, ...]"),
        list if list.is_list() => format!("[{}, ...]", list.value_name()),
        single => single.value_name().to_owned(),
    }
}

/// One page, with a subsection for each command.
fn man_page(command: &Command) -> io::Result<String> {
    let (man, mut top) = (Man::new(command.clone()), Vec::new());
    man.render_title(&mut top)?;
    man.render_name_section(&mut top)?;
    man.render_synopsis_section(&mut top)?;
    man.render_description_section(&mut top)?;
    man.render_options_section(&mut top)?;
    let mut page = String::from_utf8_lossy(&top) + ".SH COMMANDS\n";

    for (name, subcommand) in all_under(command) {
        let examples = subcommand.get_after_help().map(ToString::to_string).unwrap_or_default();
        let hide_common = |arg: Arg| {
            if arg.is_global_set() || arg.get_id() == "help" { arg.hide(true) } else { arg }
        };
        let (man, mut body) = (Man::new(subcommand.clone().mut_args(hide_common)), Vec::new());
        // clap_mangen's synopsis leaves out `--`, without which `job` runs nothing.
        let usage = subcommand.clone().render_usage().to_string();
        let mut synopsis = Roff::new();
        synopsis.text([bold(usage.trim_start_matches("Usage: "))]);
        body.extend(synopsis.to_roff().into_bytes());
        man.render_description_section(&mut body)?;
        man.render_options_section(&mut body)?;
        let body = String::from_utf8_lossy(&body);
        let body: Vec<&str> =
            body.lines().map(|line| if line.starts_with(".SH") { ".PP" } else { line }).collect();
        let examples = examples.replace('-', "\\-");
        page.to_mut().push_str(&format!(".SS {name}\n{}\n.PP\n{examples}\n", body.join("\n")));
    }
    Ok(page.into_owned() + &config_section() + MAN_PAGE_END)
}

/// Each command with its whole name, such as `notify add`.
fn all_under(command: &Command) -> Vec<(String, &Command)> {
    let mut all = Vec::new();
    for outer in command.get_subcommands() {
        let name = outer.get_name();
        all.push((name.to_owned(), outer));
        all.extend(outer.get_subcommands().map(|it| (format!("{name} {}", it.get_name()), it)));
    }
    all
}
