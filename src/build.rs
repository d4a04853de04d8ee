//! The build script: makes the man page, the completions and the packaged service from their one
//! source each. `install` embeds them from `OUT_DIR`; the .deb takes them from beside the binary.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

// Only the definitions are used here, never the parsed values.
#[allow(dead_code)]
#[path = "cli/arguments.rs"]
mod arguments;

const MAN_PAGE_END: &str = include_str!("cli/man-page-end.roff");
const SERVICE: &str = include_str!("../units/trackt-health.service");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/build.rs");
    if env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|libc| libc == "gnu") {
        // With the unwinder linked in, a run has one shared library fewer to load.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    generate(&out)?;
    // OUT_DIR is <profile>/build/<package>/out, and cargo-deb needs a path that does not vary.
    out.ancestors().nth(3).map_or(Ok(()), |profile| generate(&profile.join("assets")))
}

fn generate(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut command = arguments::Arguments::command().disable_help_subcommand(true);
    command.build();
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        clap_complete::generate_to(shell, &mut command, "trackt-health", folder)?;
    }
    fs::write(folder.join("trackt-health.1"), man_page(&command)?)?;
    fs::write(folder.join("trackt-health.service"), SERVICE.replace("%h/.local/bin", "/usr/bin"))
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

    for subcommand in command.get_subcommands() {
        let examples = subcommand.get_after_help().map(ToString::to_string).unwrap_or_default();
        let hide_common = |arg: Arg| {
            if arg.is_global_set() || arg.get_id() == "help" { arg.hide(true) } else { arg }
        };
        let (man, mut body) = (Man::new(subcommand.clone().mut_args(hide_common)), Vec::new());
        man.render_synopsis_section(&mut body)?;
        man.render_description_section(&mut body)?;
        man.render_options_section(&mut body)?;
        let body = String::from_utf8_lossy(&body);
        let body: Vec<&str> =
            body.lines().map(|line| if line.starts_with(".SH") { ".PP" } else { line }).collect();
        let examples = examples.replace('-', "\\-");
        page.to_mut().push_str(&format!(
            ".SS {}\n{}\n.PP\n{examples}\n",
            subcommand.get_name(),
            body.join("\n")
        ));
    }
    Ok(page.into_owned() + MAN_PAGE_END)
}
