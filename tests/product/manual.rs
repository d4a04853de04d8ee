//! What the docs show must work.

use std::fs;

use crate::support::*;

pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(in_repository(page)).unwrap();
    text.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().to_owned())
        .collect()
}

fn pages() -> impl Iterator<Item = String> {
    let docs = fs::read_dir(in_repository("docs")).unwrap();
    let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    docs.filter(|page| page.ends_with(".md")).chain(["README.md", "CHANGELOG.md"].map(String::from))
}

pub fn recipe(heading: &str) -> String {
    blocks("docs/recipes.md", "toml").into_iter().find(|block| block.contains(heading)).unwrap()
}

#[test]
fn every_config_example_loads() {
    let mut examples: Vec<String> = pages().flat_map(|page| blocks(&page, "toml")).collect();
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
    let hooks = ["[notify.curl]", "[notify.alive]"].map(recipe).concat();
    let hooks = hooks
        .replace("https://push.example.org", &server.url())
        .replace("https://ping.example.org", &server.url());
    let host = Host::with("escalate_after = 1", &hooks);
    host.sees(&[&down_because("@a.json $(touch x) `touch x` \"double\" 'single' %s\n~! touch x")]);

    let message = format!(
        "{}: a is DOWN: @a.json $(touch x) `touch x` \"double\" 'single' %s ~! touch x",
        host.name()
    );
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
fn every_link_in_the_manual_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| -> String {
        let kept = heading.trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let mut links = 0;
    for page in pages().map(|page| in_repository(&page)) {
        for rest in fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let link = rest.split(')').next().unwrap();
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let text = fs::read(target).unwrap_or_else(|_| panic!("{link} in {page:?}"));
            let text = String::from_utf8_lossy(&text);
            let mut headings = text.lines().filter_map(|line| line.strip_prefix('#'));
            let is_there = headings.any(|it| anchor(it.trim_start_matches('#')) == wanted);
            assert!(wanted.is_empty() || is_there, "{link} in {page:?}");
            links += 1;
        }
    }
    assert!(links > 50);
}
