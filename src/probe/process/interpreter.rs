//! Which argument of a command line is the script that it runs.

struct Interpreter {
    /// Without a version, such as the `3.11` of `python3.11`.
    names: &'static [&'static str],
    /// The letters of the options with which it runs other code than a script.
    runs_other_code: &'static str,
    /// The options whose value is the next argument.
    take_a_value: &'static [&'static str],
}

const INTERPRETERS: &[Interpreter] = &[
    Interpreter { names: &["python", "pypy"], runs_other_code: "cm", take_a_value: &["-W", "-X"] },
    Interpreter {
        names: &["sh", "ash", "bash", "dash", "fish", "ksh", "mksh", "zsh"],
        runs_other_code: "cns",
        take_a_value: &["-o", "-O", "-eo", "-euo"],
    },
    Interpreter { names: &["perl"], runs_other_code: "ceE", take_a_value: &["-I"] },
    Interpreter { names: &["ruby"], runs_other_code: "ce", take_a_value: &["-C", "-I", "-r"] },
    Interpreter {
        names: &["node", "nodejs", "bun", "deno"],
        runs_other_code: "cep",
        take_a_value: &["-r", "--require", "--import", "--loader"],
    },
    Interpreter { names: &["php"], runs_other_code: "lr", take_a_value: &["-c", "-d"] },
    Interpreter { names: &["lua", "luajit"], runs_other_code: "e", take_a_value: &["-l"] },
    Interpreter {
        names: &["java", "dotnet", "mono", "tclsh"],
        runs_other_code: "",
        take_a_value: &["-cp", "-classpath", "--add-opens"],
    },
];

/// `None` for any program that is not known to run its argument: it may only read or edit it.
pub fn script<'a>(words: &[&'a str]) -> Option<&'a str> {
    let (program, arguments) = words.split_first()?;
    let name = file_name(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let interpreter = INTERPRETERS.iter().find(|known| known.names.contains(&name))?;
    let mut arguments = arguments.iter().copied();
    while let Some(argument) = arguments.next() {
        let Some(letters) = argument.strip_prefix('-') else {
            let is_subcommand = argument == "run" && ["bun", "deno"].contains(&name);
            if is_subcommand {
                continue;
            }
            return Some(argument);
        };
        // What follows a capital is mostly its value, as in `-Mstrict` or `-Wignore`.
        let flags = letters.split_inclusive(|c: char| !c.is_ascii_lowercase()).next()?;
        if interpreter.take_a_value.contains(&argument) {
            arguments.next();
        } else if flags.contains(|flag| interpreter.runs_other_code.contains(flag))
            || ["--eval", "--check"].contains(&argument)
        {
            return None;
        }
    }
    None
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}
