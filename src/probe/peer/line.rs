//! The command that asks another host for its status.

use std::path::Path;

use toml_edit::Item;

use crate::base::keys::values;
use crate::sys::CommandLine;

const SSH: &str = "ssh";
/// A shell that no person logs in to often lacks `~/.local/bin` on its PATH.
const SCRIPT: &str = r#"PATH="$HOME/.local/bin:$PATH" exec trackt-health status --json"#;
/// These override `~/.ssh/config`, which may set the host up for a person's sessions.
const SSH_OPTIONS: [&str; 7] = [
    "-aTx",
    "-oBatchMode=yes",
    "-oClearAllForwardings=yes",
    "-oControlMaster=no",
    "-oRemoteCommand=none",
    "-oPermitLocalCommand=no",
    "-oVisualHostKey=no",
];

pub fn read(item: &Item, home: &Path) -> Result<CommandLine, String> {
    let (program, mut arguments) = match values::command(item, home)? {
        CommandLine::Direct { program, arguments } => (program, arguments),
        CommandLine::Shell(destination) => (SSH.into(), to_destination(destination.trim())?),
    };
    if program.ends_with(SSH) {
        arguments.splice(..0, SSH_OPTIONS.map(str::to_owned));
    }
    // ssh joins its arguments into one line for the far shell, so each ssh on the way takes off one
    // layer of quotes.
    let words = [program.as_path()].into_iter().chain(arguments.iter().map(Path::new));
    let hops = words.filter(|word| word.ends_with(SSH)).count();
    let quote = |script: String, _| format!("'{}'", script.replace('\'', r"'\''"));
    arguments.extend(["sh".into(), "-c".into(), (0..hops).fold(SCRIPT.to_owned(), quote)]);
    Ok(CommandLine::Direct { program, arguments })
}

fn to_destination(destination: &str) -> Result<Vec<String>, String> {
    if destination.starts_with('-') || destination.contains(char::is_whitespace) {
        return Err("must be an ssh destination such as \"me@pi\", or a list such as \
                    [\"ssh\", \"-p\", \"2222\", \"pi\"]"
            .to_owned());
    }
    // Without a limit, a host that is switched off would hold up each run for the whole timeout.
    Ok(["-oConnectTimeout=15", "--", destination].map(str::to_owned).into())
}
