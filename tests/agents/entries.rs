//! The entries that `init` registers, run as an agent would run them.

use serde_json::{Value, json};

use super::project;
use crate::support::{Reply, Repo, Run, assert_has};

const FILES: [(&str, &str); 5] = [
    ("claude", ".claude/settings.json"),
    ("codex", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json"),
    ("copilot", ".github/hooks/checkrein.json"),
    ("cursor", ".cursor/hooks.json"),
];

fn handlers(repo: &Repo, file: &str) -> Vec<(String, Value)> {
    let settings: Value = serde_json::from_str(&repo.read(file)).unwrap();
    let handler = |(event, list): (&String, &Value)| {
        (event.clone(), list[0].pointer("/hooks/0").unwrap_or(&list[0]).clone())
    };
    settings["hooks"].as_object().unwrap().iter().map(handler).collect()
}

fn run_entry(repo: &Repo, handler: &Value, payload: &Value) -> Reply {
    let mut shell = repo.command("sh");
    shell.args(["-c", handler["command"].as_str().unwrap()]);
    Reply::of(Run::of(&mut shell, format!("{payload}\n").as_bytes(), &repo.top))
}

/// Users have committed these files, and any edit to an entry withdraws its approval in Codex.
/// Never update them: a new release must write and accept the very same text.
#[test]
fn entries_stay_as_they_were_released() {
    for (agent, file) in FILES {
        let released = format!("{}/tests/data/entries/{agent}.json", env!("CARGO_MANIFEST_DIR"));
        let repo = project(&[agent]);
        assert_eq!(repo.read(file), std::fs::read_to_string(released).unwrap(), "{agent}");
    }
}

#[test]
fn the_registered_command_reaches_the_hook() {
    let repo = project(&["claude"]);
    let handlers = handlers(&repo, FILES[0].1);
    let (_, stop) = handlers.iter().find(|(event, _)| event == "Stop").unwrap();
    run_entry(&repo, stop, &repo.payload("claude/Stop", json!({}))).block();
}

#[test]
fn a_teammate_without_the_binary_gets_one_notice_and_is_left_alone() {
    for (agent, file) in FILES {
        let repo = project(&[agent]);
        repo.sh("rm ../bin/checkrein");
        for (event, handler) in handlers(&repo, file) {
            let reply = run_entry(&repo, &handler, &json!({ "source": "startup" }));
            if event.eq_ignore_ascii_case("SessionStart") {
                assert_has(reply.json.to_string(), &["not installed", "cargo install"]);
                run_entry(&repo, &handler, &json!({ "source": "compact" })).assert_silent();
            } else {
                reply.assert_silent();
            }
        }
    }
}

#[test]
fn every_entry_has_an_hour_in_its_agents_unit() {
    for (agent, file) in FILES {
        let (key, hour) = match agent {
            "gemini" => ("timeout", 3_600_000),
            "copilot" => ("timeoutSec", 3600),
            _ => ("timeout", 3600),
        };
        for (event, handler) in handlers(&project(&[agent]), file) {
            assert_eq!(handler[key], hour, "{agent} {event}");
        }
    }
}
