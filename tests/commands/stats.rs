//! `stats`, and the filters of `log`.

use serde_json::json;

use crate::support::{LINT, Repo, assert_has};

fn played() -> Repo {
    let repo = Repo::new(&format!("[[deny]]\ncommands = ['npm']\n{LINT}[stop]\nmax-blocks = 3\n"));
    repo.start();
    repo.bash("npm i").denial();
    repo.bash("npm test").denial();
    repo.write("a.txt", "BROKEN").stop().block();
    repo.write("a.txt", "fixed").stop_again().assert_silent();
    repo.stop().assert_silent();
    repo.in_session("other").write("a.txt", "BROKEN").stop().block();
    repo
}

#[test]
fn it_counts_sessions_blocks_repairs_and_denials() {
    let repo = played();
    let stats = repo.checkrein(&["stats", "--json"]).json();
    assert_eq!(
        ["sessions", "blocks", "fixed", "denials"].map(|key| stats[key].clone()),
        [2, 2, 1, 2]
    );
    assert_eq!(stats["denials_by_rule"], json!({ "npm": 2 }));
    assert!(
        stats["saved_ms"].as_u64() > Some(0) && stats["waited_ms"].as_u64() > Some(0),
        "{stats}"
    );
    assert_has(repo.checkrein(&["stats"]).success(), &["2, of which 1 then fixed (lint 2)"]);
}

#[test]
fn it_reads_a_released_journal_and_leaves_out_what_is_older_than_30_days() {
    let repo = Repo::new("");
    let now = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
    let line = |time: &str| {
        json!({
            "time": time, "agent": "claude", "checkout": "/a", "job": "guard", "name": null,
            "outcome": "denied", "reason": "This repository does not allow `npm`.", "duration_ms": 1,
        })
    };
    repo.write(
        ".git/checkrein/journal.jsonl",
        format!("{}\nhalf a li\n{}\n", line("2020-01-01T00:00:00Z"), line(&now)),
    );
    assert_eq!(repo.checkrein(&["stats", "--json"]).json()["denials"], 1);
    assert_eq!(repo.checkrein(&["log", "--json"]).json()["entries"][1], line(&now));
}

#[test]
fn log_filters_by_session_and_job() {
    let repo = played();
    let outcomes = |filter: &[&str]| {
        let log = repo.checkrein(&[&["log", "--json"], filter].concat()).json();
        log["entries"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["outcome"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(outcomes(&["--session", "last"]), ["failed", "blocked"]);
    assert_eq!(outcomes(&["--session", "s", "--job", "check"]), ["failed", "passed", "cached"]);
}

/// A file that this version wrote, with its times moved to now.
fn stored(version: &str, name: &str) -> String {
    let file = format!("{}/tests/data/{version}/{name}", env!("CARGO_MANIFEST_DIR"));
    let now = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
    let times = regex_lite::Regex::new(r"2027-01-01T[\d:]+Z").unwrap();
    times.replace_all(&std::fs::read_to_string(file).unwrap(), &now).into_owned()
}

#[test]
fn what_versions_0_1_and_0_2_stored_opens_whole() {
    for (version, entries) in [("0.1.0", 9), ("0.2.0", 11)] {
        let repo = Repo::with_defaults(&stored(version, "checkrein.toml"));
        repo.program("go", "! grep -s BROKEN a.txt").program("gofmt", "");
        repo.write(".git/checkrein/journal.jsonl", stored(version, "journal.jsonl"));
        repo.write(".claude/settings.json", stored(version, "claude.json")).land();
        let log = repo.checkrein(&["log", "--json"]).json();
        assert_eq!(log["entries"].as_array().unwrap().len(), entries, "{version}");
        let stats = repo.checkrein(&["stats", "--json"]).json();
        assert_eq!([&stats["blocks"], &stats["denials"]], [1, 1], "{version}");
        assert_has(repo.checkrein(&["doctor"]).success(), &["the hooks are registered"]);
        repo.start();
        repo.bash("npm i").denial();
        repo.write("a.txt", "BROKEN").write("a.go", "").stop().block();
    }
}

#[test]
fn what_version_0_3_stored_opens_whole() {
    let repo = Repo::with_defaults(include_str!("../data/0.3.0/checkrein.toml"));
    repo.write(".git/checkrein/events.jsonl", stored("0.3.0", "events.jsonl"));
    repo.write(".git/checkrein/journal.jsonl", stored("0.3.0", "journal.jsonl"))
        .write(".claude/settings.json", include_str!("../data/0.3.0/claude.json"));
    assert_eq!(repo.checkrein(&["log", "--json"]).json()["entries"].as_array().unwrap().len(), 11);
    let stats = repo.checkrein(&["stats", "--json"]).json();
    assert_eq!(
        ["blocks", "fixed", "denials", "waited_ms"].map(|key| stats[key].as_u64().unwrap()),
        [1, 1, 1, 310]
    );
    assert_has(
        repo.checkrein(&["doctor"]).stdout,
        &["the hooks are registered in .claude/settings.json", "`wait` needs an entry"],
    );
    repo.bash("git push -f").denial();
    assert_eq!(
        repo.sh("checkrein init >/dev/null; grep -c asyncRewake .claude/settings.json"),
        "1"
    );
}

#[test]
fn a_block_that_the_agent_answers_by_undoing_its_work_counts_as_fixed() {
    let repo = Repo::with_defaults(LINT);
    repo.start();
    repo.prompt("go");
    repo.write("a.txt", "BROKEN").stop().block();
    repo.sh("git checkout -q a.txt || rm a.txt");
    repo.stop_again().assert_silent();
    assert_has(repo.checkrein(&["log"]).success(), &["nothing changed"]);
    assert_eq!(repo.checkrein(&["stats", "--json"]).json()["fixed"], 1);
}
