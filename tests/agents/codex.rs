//! Codex drops a reply that has an unknown field.

use serde_json::{Value, json};

use super::{project, shape};
use crate::support::{Reply, Repo, assert_has};

fn send(repo: &Repo, event: &str, fields: Value) -> Reply {
    repo.hook("codex", &repo.payload(&format!("codex/{event}"), fields))
}

#[test]
fn replies_hold_only_fields_that_codex_knows() {
    let repo = project(&["codex"]);
    repo.home().write("offline", "");
    let start = send(&repo, "SessionStart", json!({}));
    let specific = |key| format!("hookSpecificOutput.{key}");
    let context =
        [specific("additionalContext"), specific("hookEventName"), "systemMessage".into()];
    assert_eq!(shape(&start.json), context);
    assert!(!start.notice().contains("blocked"), "it cannot block a prompt");

    let denial = send(&repo, "PreToolUse", json!({ "tool_input": { "command": "npm i" } }));
    let keys = ["hookEventName", "permissionDecision", "permissionDecisionReason"];
    assert_eq!(shape(&denial.json), keys.map(specific));

    assert_eq!(shape(&send(&repo, "Stop", json!({})).json), ["decision", "reason"]);
    assert_eq!(shape(&send(&repo, "Stop.active", json!({})).json), ["systemMessage"]);
}

#[test]
fn a_patch_is_no_shell_command() {
    let patch = json!({ "tool_input": { "command": "*** Begin Patch\nnpm i\n*** End Patch" } });
    send(&project(&["codex"]), "PreToolUse.apply_patch", patch).assert_silent();
}

#[test]
fn a_project_variable_inherited_from_another_agent_is_ignored() {
    let repo = project(&["codex"]);
    send(&repo.with_env("CLAUDE_PROJECT_DIR", &repo.top), "Stop", json!({})).block();
}

#[test]
fn the_agent_is_told_the_path_that_it_cannot_be_given() {
    let repo = Repo::new("[[setup]]\nname = 'a'\nrun = 'true'\npath-from = 'echo ~'\n");
    assert_has(send(&repo, "SessionStart", json!({})).context(), &["PATH", "/scratch/home"]);
}
