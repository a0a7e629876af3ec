//! The neutral protocol, and the files of the agents that have only an end-to-end session.

use serde_json::{Value, json};

use super::project;
use crate::support::{Repo, assert_has};

fn send(repo: &Repo, mut request: Value) -> Value {
    request["session"] = "s".into();
    request["cwd"] = repo.root.to_str().into();
    repo.hook("generic", &request).json
}

#[test]
fn it_does_all_three_jobs_and_counts_blocks_from_the_prompt() {
    let repo = project(&[]);
    assert!(send(&repo, json!({ "event": "start" })).is_null());
    assert_eq!(repo.records(), ["install"]);
    let denial =
        send(&repo, json!({ "event": "before", "tool": "shell", "input": { "command": "npm i" } }));
    assert_has(denial["refuse"].as_str().unwrap(), &["pnpm install"]);
    for _turn in 0..2 {
        send(&repo, json!({ "event": "prompt", "prompt": "go" }));
        let block = send(&repo, json!({ "event": "stop" }))["refuse"].clone();
        assert_has(block.as_str().unwrap(), &["a.txt:BROKEN"]);
        send(&repo, json!({ "event": "prompt", "prompt": block }));
        assert!(send(&repo, json!({ "event": "stop" }))["refuse"].is_null());
    }
}

#[test]
fn a_stop_that_cannot_be_refused_is_not_logged_as_blocked() {
    let repo = project(&[]);
    let reply = send(&repo, json!({ "event": "stop", "final": true }));
    assert_has(reply["user"].as_str().unwrap(), &["cannot be sent back"]);
    assert!(reply["refuse"].is_null() && !repo.checkrein(&["log"]).success().contains("blocked"));
}

#[test]
fn init_doctor_and_uninstall_know_each_file() {
    for (agent, file) in [
        ("droid", ".factory/hooks.json"),
        ("qwen", ".qwen/settings.json"),
        ("vscode", ".github/hooks/checkrein.json"),
        ("opencode", ".opencode/plugins/checkrein.js"),
        ("pi", ".pi/extensions/checkrein.js"),
    ] {
        let repo = Repo::new("");
        repo.checkrein(&["init", "--agent", agent]).success();
        assert_has(
            repo.checkrein(&["init", "--agent", agent]).success(),
            &[&format!("unchanged {file}")],
        );
        assert_has(repo.checkrein(&["doctor"]).success(), &[&format!("registered in {file}")]);
        assert_eq!(repo.sh("checkrein uninstall >/dev/null; git status --porcelain --ignored"), "");
    }
}

#[test]
fn a_plugin_of_the_users_own_is_not_replaced() {
    let repo = Repo::new("");
    repo.write(".pi/extensions/checkrein.js", "// mine");
    assert_has(repo.checkrein(&["init", "--agent", "pi"]).exits(2), &["left untouched"]);
}
