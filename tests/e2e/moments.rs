//! Under each real agent: context at the start, a refused edit, a finding after an edit, a refused
//! commit, and a check that runs ahead.

use std::path::Path;

use serde_json::json;

use super::model::{Model, Turn};
use super::other_agents::{CODEX, COPILOT, Client, GEMINI};
use super::sealed::sealed;
use super::{claude, with_tools};
use crate::support::{Repo, assert_has};

const CONFIG: &str = r#"
[[setup]]
name = "context"
run = "echo the house style is terse"
tell = true

[[deny]]
edits = ["gen/"]
instead = "make generated"

[[deny]]
commands = ["record asked"]
action = "ask"
reason = "It costs money."

[[deny]]
commands = ["record warned"]
action = "warn"
reason = "It is slow."

[[check]]
name = "judge"
run = "! grep -q BROKEN {files} || { echo the judge rejects it; false; }"
files = ["*.txt"]
on = ["edit", "commit"]

[[check]]
name = "slow"
run = "record slow"
env = { THE_AGENT = "lacks this" }
files = ["*.md"]
ahead = true
"#;

const CLAUDE: Client = Client {
    shell: claude::bash,
    create: |file, text| Turn::Call("Write", json!({ "file_path": file, "content": text })),
    run: |repo, url| claude::run(repo, url, &["-p", "go"]),
};

pub fn assert_every_moment_works(agent: &str, client: &Client) {
    let repo = with_tools(&Repo::new(CONFIG));
    repo.checkrein(&["init", "--agent", agent]).success();
    repo.land();
    let create = |name: &str| (client.create)(Path::new(&repo.path(name)), "BROKEN");
    let turns = vec![
        create("gen/a.txt"),
        create("new.txt"),
        (client.shell)("git add -A && git commit -m broken"),
        (client.shell)("record asked"),
        (client.shell)("record warned"),
        create("notes.md"),
        (client.shell)("record slow"),
        // Only programs that read, so that the run ahead goes on.
        (client.shell)(
            "until grep -q 'ahead.*slow.*passed' .git/checkrein/events.jsonl; do sleep 0.1; done",
        ),
    ];
    let model = Model::playing(turns, vec![]);
    (client.run)(&repo, &model.url).success();

    let requests = model.requests();
    assert_has(&requests[0], &["the house style is terse"]);
    assert_has(&requests[1], &["make generated"]);
    assert_has(&requests[2], &["the judge rejects it", "Your edit was made"]);
    assert_has(&requests[3], &["The commit was refused"]);
    // With nobody there to ask, no client may take a question for a yes.
    let records = repo.records();
    assert!(
        !records.contains(&"asked".into()) && records.contains(&"warned".into()),
        "{records:?}"
    );
    assert_has(&requests[5], &["It is slow."]);
    assert!(!repo.exists("gen") && repo.sh("git log --format=%s -1") == "commit");
    assert_has(repo.checkrein(&["log"]).success(), &["ahead passed"]);
}

#[test]
fn claude_code() {
    sealed(|| assert_every_moment_works("claude", &CLAUDE));
}

#[test]
fn codex() {
    sealed(|| assert_every_moment_works("codex", &CODEX));
}

#[test]
fn gemini() {
    sealed(|| assert_every_moment_works("gemini", &GEMINI));
}

#[test]
fn copilot() {
    sealed(|| assert_every_moment_works("copilot", &COPILOT));
}

#[test]
fn copilot_through_claudes_entries() {
    sealed(|| assert_every_moment_works("claude", &COPILOT));
}
