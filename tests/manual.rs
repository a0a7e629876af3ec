//! What the README and the manual show is what the binary does.

use std::path::{Path, PathBuf};
use std::{env, fs};

use regex_lite::Regex;

use crate::support::Repo;

const CART: &str = "export function total(items) {\n  debugger\n}\n";

fn path(page: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(page)
}

pub fn read(page: &str) -> String {
    fs::read_to_string(path(page)).unwrap()
}

fn pages() -> Vec<String> {
    let names = fs::read_dir(path("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| format!("docs/{}", name.display())).chain(["README.md".into()]).collect()
}

/// What the first group of `pattern` holds at each match.
pub fn found(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|groups| groups[1].to_owned()).collect()
}

fn configurations(page: &str) -> Vec<String> {
    found(r"(?s)```toml\n(.*?)```", &read(page))
}

/// Holds each code block that is marked with a name to its text.
pub fn assert_shows(page: &str, blocks: &[(&str, String)]) {
    let mut text = read(page);
    for (name, shown) in blocks {
        let marked = Regex::new(&format!(r"(?s)<!-- generated: {name} -->\n```\w*\n(.*?)```"));
        let block = marked.unwrap().captures(&text).expect(name).get(1).unwrap().range();
        let lines = shown.trim_end().lines().map(|line| format!("{}\n", line.trim_end()));
        text.replace_range(block, &lines.collect::<String>());
    }
    // Times and the names of logs differ from run to run, and the columns move with them.
    let varying = Regex::new(r"[ (]+[\d.]+ ?m?s\b|[0-9a-f]{16}").unwrap();
    let is_current = || varying.replace_all(&read(page), "") == varying.replace_all(&text, "");
    if env::var_os("UPDATE_DOCS").is_some() && !is_current() {
        fs::write(path(page), &text).unwrap();
    }
    assert!(is_current(), "run `UPDATE_DOCS=1 cargo test`, for {page} to be:\n{text}");
}

/// The repository of the page that walks through a session.
fn example() -> Repo {
    let repo = Repo::with_defaults(&configurations("docs/session.md")[0]);
    repo.program("pnpm", "mkdir -p node_modules").checkrein(&["init"]).success();
    repo.write("legacy.js", "debugger\n").land();
    repo
}

#[test]
fn the_session_is_real() {
    let repo = example();
    repo.start().assert_silent();
    let denial = repo.bash("cd web && npm i -D zod").denial();
    let old = repo.write("legacy.js", "// Kept for old clients.\ndebugger\n").stop().notice();
    let new = repo.write("cart.js", CART).stop().block();
    repo.write("cart.js", "").write("legacy.js", "").stop_again().assert_silent();
    repo.stop().assert_silent();
    let log = repo.checkrein(&["log"]).exits(0);
    assert_shows(
        "docs/session.md",
        &[("denial", denial), ("old failure", old), ("new failure", new), ("log", log)],
    );
}

#[test]
fn the_generated_file_is_real() {
    let repo = Repo::unborn();
    let steps = ["go vet ./...", "go test ./...", "goreleaser release"]
        .map(|it| format!("{{run: '{it}'}}"));
    let workflow = format!("on: pull_request\njobs: {{ci: {{steps: [{}]}}}}", steps.join(", "));
    repo.write("go.mod", "")
        .write("go.sum", "")
        .write(".github/workflows/ci.yml", workflow)
        .sh("checkrein init");
    assert_shows("docs/init.md", &[("file", repo.read("checkrein.toml"))]);
}

#[test]
fn the_json_shapes_are_real() {
    let repo = example();
    repo.write("cart.js", CART);
    let json = |args: &[&str], code| repo.checkrein(&[args, &["--json"]].concat()).exits(code);
    let blocks = [
        ("check", json(&["check"], 1)),
        ("explain", json(&["explain", "sudo npm i zod"], 1)),
        ("log", json(&["log"], 0)),
    ];
    assert_shows("docs/json.md", &blocks);
    let bare = Repo::unborn().checkrein(&["doctor", "--json"]).exits(1);
    assert_shows("docs/json.md", &[("doctor", bare)]);
}

#[test]
fn the_command_reference_is_the_help() {
    let repo = Repo::folder();
    let top = repo.checkrein(&["--help"]).success();
    let commands = found(r"(?m)^  ([a-z]+)  +[A-Z]", &top);
    assert!(commands.contains(&"check".to_owned()), "{commands:?}");
    let mut text = format!("$ checkrein --help\n{top}");
    for command in commands.iter().filter(|command| *command != "help") {
        let help = repo.checkrein(&[command, "--help"]).success();
        text += &format!("\n$ checkrein {command} --help\n{help}");
    }
    assert_shows("docs/commands.md", &[("help", text)]);
}

#[test]
fn the_manual_stays_short() {
    let words = |page: &str| read(page).split_whitespace().count();
    let (readme, all) = (words("README.md"), pages().iter().map(|page| words(page)).sum::<usize>());
    assert!(readme <= 700 && all <= 12_000, "{readme} words in the README, and {all} in all");
}

#[test]
fn every_configuration_is_valid() {
    let repo = Repo::new("");
    let examples = pages().into_iter().flat_map(|page| configurations(&page));
    for config in examples.chain([read("checkrein.toml")]) {
        repo.write("checkrein.toml", config).checkrein(&["check", "--dry-run"]).success();
    }
}

#[test]
fn the_guards_examples_get_their_verdicts() {
    let repo = Repo::new("[[deny]]\ncommands = ['npm']");
    for (verdict, is_denial) in [("denied", true), ("passes", false)] {
        let commands = found(&format!(r"(?m)^\| `(.+)` \| {verdict} \|"), &read("docs/guard.md"));
        assert!(!commands.is_empty());
        for command in commands {
            assert_eq!(repo.bash(&command).is_denial(), is_denial, "{command}");
        }
    }
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        for link in found(r"\]\(([^)]+)\)", &read(&page)) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let text = fs::read_to_string(path(&page).with_file_name(file)).expect(&link);
            let mut anchors = found(r"(?m)^#+ (.+)", &text).into_iter();
            let is_there =
                anchors.any(|heading| heading.to_lowercase().replace(' ', "-") == anchor);
            assert!(anchor.is_empty() || is_there, "{page}: {link}");
        }
    }
}
