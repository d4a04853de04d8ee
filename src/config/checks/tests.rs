use crate::config::parse;
use crate::sys::environment::Environment;

fn environment(trackt: &str) -> Environment {
    Environment::new(None).unwrap().with([(Environment::BIN.to_owned(), trackt.to_owned())])
}

#[test]
fn a_config_that_cannot_be_used_is_refused_with_its_line_and_cause() {
    let many: String = (0..201).map(|number| format!("checks.c{number}.disk = '/'\n")).collect();
    let cases = [
        ("\n[checks.a\n", ":2: not valid TOML"),
        ("[checks.a]\ndisk = “/”", ":2: not valid TOML: the line has a curly quote (“)"),
        ("[checks.a]\ndisk =\u{a0}'/'", ":2: not valid TOML: the line has a no-break"),
        ("# nothing\n", ":1: there are no checks"),
        ("[check.a]\ndisk = '/'", ":1: unknown key `check`"),
        (
            "[checks.a]\ndisk = '/'\nafter = 'b'\n[checks.b]\ndisk = '/'\nafter = 'a'",
            ":3: `after` makes a cycle",
        ),
        ("[checks.a]\ndisk = '/'\nafter = 'z'", ":3: `checks.a.after` names `z`"),
        ("[checks.a]\ndisk = '/'\ncommand = 'true'", ":1: [checks.a] has command and disk"),
        ("[checks.a]\nheartbeat = 'f'", ":1: [checks.a] needs `max_age`"),
        ("[checks.a]\ndisk = '/'\ntimeout = 5", ":3: `checks.a.timeout` must be a length of time"),
        ("[checks.a]\ndisk = '/'\nevery = '5M'", "minutes or months"),
        ("[checks.a]\ndisk = '/'\nmin_free = '10'", ":3: `checks.a.min_free` must be a share"),
        ("[checks.'a b']\ndisk = '/'", "needs a name"),
        ("[checks.config]\ndisk = '/'", "report its own faults"),
        (&many, ":201: [checks.c200] is past the limit of 200 checks"),
        ("[checks.a]\nheartbeat = 'f'\nmaxage = '1m'", ":3: unknown key `maxage`"),
        (
            "[checks.a]\ndisk = '/'\nToast = false",
            ":3: `toast` does not belong in [checks.a]: move",
        ),
        ("[checks.a]\ndsik = '/'", "the keys allowed here are command, disk, "),
        ("[checks.a]\nmin_free = '1%'\ndsik = '/'", "; did you mean `disk`?"),
        ("[checks.a]\ntcp = 'a:1'\nport = 1", "the keys allowed here are tcp, timeout, "),
        ("[checks.a]\nmax_age = '1h'", ":1: [checks.a] needs one of command, disk, "),
        ("[checks.a]\ncommand = 'x'\ndown_above = 1", "needs `format` to be \"number\""),
        ("[checks.a]\ndisk = '/'\nremind_every = '26'", "not \"26\"; \"never\" is allowed too"),
        ("[checks.a]\nevery = '1h'", ":1: [checks.a] needs one of command, disk, "),
    ];
    for (text, cause) in cases {
        let refusal = parse(text, &environment("")).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

fn definition(keys: &str, trackt: &str) -> String {
    let config = parse(&format!("[checks.trackt]\n{keys}"), &environment(trackt)).unwrap();
    config.checks[0].source.definition()
}

#[test]
fn a_definition_changes_with_what_a_check_does_and_not_with_its_spelling() {
    let alike = [
        ("heartbeat = 'f'\nmax_age = '1h'", "Max-Age = '60 m' # why\nHEARTBEAT = \"~/f\""),
        ("command = 'x'\nformat = 'exit'", "command = 'x'\nformat = 'Exit'\nalert = false"),
        ("process = 'x'\nartifacts = 'y'", "process = ['x']\nartifacts = [\n'y', # why\n]"),
    ];
    for (one, other) in alike {
        assert_eq!(definition(one, ""), definition(other, ""), "{other}");
    }
    let unlike = [
        ("heartbeat = 'f'\nmax_age = '1h'", "heartbeat = 'f'\nmax_age = '2h'"),
        ("command = 'x'", "command = ['x']"),
        ("command = 'x'", "command = 'X'"),
        ("disk = 'x'", "pidfile = 'x'"),
    ];
    for (one, other) in unlike {
        assert_ne!(definition(one, ""), definition(other, ""), "{other}");
    }
}

#[test]
fn the_program_that_a_variable_names_is_part_of_the_definition() {
    for keys in ["command = ['trackt', '--deep']", "disk = '/'"] {
        assert_ne!(definition(keys, "/old/trackt"), definition(keys, "/new/trackt"), "{keys}");
    }
}
