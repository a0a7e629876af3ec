//! The entries that `init` registers, run as an agent would run them.

use serde_json::{Value, json};

use super::project;
use crate::support::{Reply, Repo, Run, assert_has};

pub const FILES: [(&str, &str); 5] = [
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

fn released(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Users have committed these files, and an edit to an entry withdraws its approval in Codex.
#[test]
fn released_entries_work_unchanged_and_init_only_appends() {
    for (agent, file) in FILES {
        let repo = project(&[]);
        let text = released(&format!("entries/{agent}.json"));
        repo.write(file, &text).checkrein(&["doctor"]).success();
        repo.checkrein(&["init", "--agent", agent]).success();

        let [old, new] =
            [text, repo.read(file)].map(|text| serde_json::from_str::<Value>(&text).unwrap());
        for (event, entries) in old["hooks"].as_object().unwrap() {
            assert_eq!(entries[0], new["hooks"][event][0], "{agent} {event}");
        }
        assert_ne!(old, new, "{agent}");
    }
}

#[test]
fn a_new_codex_file_keeps_what_its_approvals_cover() {
    let repo = project(&["codex"]);
    let old: Value = serde_json::from_str(&released("entries/codex.json")).unwrap();
    for (event, mut handler) in handlers(&repo, FILES[1].1) {
        handler.as_object_mut().unwrap().remove("commandWindows").unwrap();
        let before = &old["hooks"][event][0]["hooks"][0];
        assert!(before.is_null() || *before == handler, "{handler}");
    }
}

#[test]
fn released_configurations_work_unchanged() {
    for name in ["detected", "renovate", "template"] {
        let repo = Repo::new(&released(&format!("configurations/{name}.toml")));
        repo.write(FILES[0].1, released("entries/claude.json"));
        for program in ["mise", "pnpm", "uv", "cargo", "go", "gofmt", "ruff", "mypy", "pytest"] {
            repo.program(program, "mkdir -p node_modules .venv; ! grep -s BROKEN a.txt");
        }
        repo.write(".gitignore", "node_modules/\n.venv/\n").land().start().assert_silent();
        repo.checkrein(&["doctor"]).success();
        let has_rules = name != "template";
        assert_eq!(repo.bash("npm i").is_denial(), has_rules, "{name}");
        assert_eq!(repo.write("a.txt", "BROKEN").stop().is_block(), has_rules, "{name}");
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
            let is_end = event.eq_ignore_ascii_case("SessionEnd");
            assert_eq!(handler[key], if is_end { hour / 1200 } else { hour }, "{agent} {event}");
        }
    }
}
