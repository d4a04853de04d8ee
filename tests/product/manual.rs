//! What the README, the docs and `--help` show must work.

use std::fs;

use crate::support::*;

pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(in_repository(page)).unwrap();
    text.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().to_owned())
        .collect()
}

fn recipe(heading: &str) -> String {
    blocks("docs/recipes.md", "toml").into_iter().find(|block| block.contains(heading)).unwrap()
}

#[test]
fn every_config_example_loads() {
    let pages = fs::read_dir(in_repository("docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let mut examples: Vec<String> = pages
        .filter(|page| page.ends_with(".md"))
        .chain(["README.md".to_owned()])
        .flat_map(|page| blocks(&page, "toml"))
        .collect();
    let starter = fs::read_to_string(in_repository("src/config/starter.toml")).unwrap();
    let settings = starter.lines().filter(|line| line.starts_with("# [") || line.contains(" = "));
    examples.push(settings.map(|line| format!("{}\n", &line[2..])).collect());
    assert!(examples.len() > 10);
    for example in examples {
        let host = Host::new();
        // `status` loads the config and starts none of its commands.
        let status = host
            .configure(&format!("{example}\n[checks.filler]\ndisk = '/'"))
            .write("attention-template.md", REQUEST)
            .call(&["status"]);
        assert_eq!(status.exits(3).stderr, "", "{example}");
    }
}

#[test]
fn the_hook_recipes_deliver_a_hostile_reason_as_text() {
    let server = WebServer::start();
    let hooks = ["[notify.curl]", "[notify.mail]", "[notify.alive]"].map(recipe).concat();
    let hooks = hooks
        .replace("https://push.example.org", &server.url())
        .replace("https://ping.example.org", &server.url());
    let host = Host::with("escalate_after = 1", &hooks);
    host.script("bin/mail", "printf '%s\\n' \"$@\" >mail.arguments; cat >mail.body");
    host.sees(&[&down_because("@a.json $(touch x) `touch x` \"double\" 'single' %s\n~! touch x")]);

    let message = format!(
        "{}: a is DOWN: @a.json $(touch x) `touch x` \"double\" 'single' %s ~! touch x",
        host.name()
    );
    assert_eq!(host.read("mail.body"), format!("{message}\n"));
    assert_eq!(host.read("mail.arguments"), "-s\ntrackt-health: DOWN\nyou@example.org\n");
    let mut bodies = server.bodies();
    bodies.sort();
    assert_eq!(bodies, ["", &message]);
    assert!(!host.has("x"));
}

#[test]
fn the_curl_recipes_take_a_redirect_for_a_failure() {
    let server = WebServer::answering(|_| response("302\nLocation: /login", ""));
    let hooks = ["[notify.curl]", "[notify.alive]"].map(recipe).concat();
    let hooks = hooks.replace("https://push.example.org", &server.url());
    let host = Host::with("", &hooks.replace("https://ping.example.org", &server.url()));
    let tried = host.call(&["test"]).exits(1).stdout;
    assert_eq!(tried.matches("redirects followed").count(), 2, "{tried}");
}

#[test]
fn the_readmes_demonstration_escalates_and_restores() {
    let host = Host::new();
    host.sh("mkdir bin; ln -s \"$BINARY\" bin");
    let demonstration =
        blocks("README.md", "sh").into_iter().find(|block| block.contains("mktemp")).unwrap();
    let output =
        Finished::of(host.program("sh").args(["-c", &demonstration]).env("TMPDIR", &host.runtime))
            .exits(0)
            .stdout;
    for part in ["Status: REQUEST", "OK -> DOWN", "DOWN -> OK"] {
        assert_has(&output, part);
    }
    assert_eq!(host.sh("ls -A"), "bin\n");
}

#[test]
fn every_command_has_an_example_in_its_help() {
    let host = Host::new();
    let help = host.call(&["--help"]).exits(0).stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<&str> = listed.filter(|&command| command != "help").collect();
    assert!(commands.contains(&"run") && commands.contains(&"uninstall"), "{commands:?}");
    for command in commands {
        let help = host.call(&[command, "--help"]).exits(0).stdout;
        assert_has(help.split("Example").nth(1).unwrap(), &format!("\n  trackt-health {command}"));
    }
}
