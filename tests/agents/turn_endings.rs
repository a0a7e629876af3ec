//! Turns that end with a tool call.

use serde_json::json;

use super::project;
use crate::support::{Reply, Repo, assert_has};

fn finish(repo: &Repo) -> Reply {
    repo.hook(
        "claude",
        &repo.payload("claude/PreToolUse-Bash", json!({ "tool_name": "StructuredOutput" })),
    )
}

#[test]
fn the_tool_is_denied_as_often_as_a_stop_is_blocked() {
    let repo = project(&["claude"]);
    repo.write(
        "checkrein.toml",
        repo.read("checkrein.toml").replace("max-blocks = 1", "max-blocks = 2"),
    );
    for _turn in 0..2 {
        repo.prompt("go");
        let denied = [1, 2, 3]
            .map(|number| finish(repo.write("a.txt", format!("BROKEN {number}"))).is_denial());
        assert_eq!(denied, [true, true, false]);
        assert_has(repo.stop().notice(), &["not checked"]);
    }
    assert_eq!(repo.checkrein(&["log"]).success().matches("blocked").count(), 4);
}

#[test]
fn copilot_is_denied_its_last_tool_and_may_send_arguments_as_text() {
    let repo = project(&["copilot"]);
    for fields in
        [json!({ "toolName": "task_complete" }), json!({ "toolArgs": r#"{"command": "npm i"}"# })]
    {
        let reply = repo.hook("copilot", &repo.payload("copilot/preToolUse", fields));
        assert_eq!(reply.json["permissionDecision"], "deny");
    }
}

#[test]
fn a_running_workflow_defers_the_stop() {
    let repo = project(&["claude"]);
    let tasks = json!({ "background_tasks": [{ "type": "workflow", "status": "running" }] });
    repo.hook("claude", &repo.payload("claude/Stop", tasks)).assert_silent();
}

#[test]
fn doctor_notices_that_only_managed_hooks_run() {
    let repo = project(&["claude"]);
    repo.home().write(".claude/remote-settings.json", r#"{"allowManagedHooksOnly": true}"#);
    assert_has(repo.checkrein(&["doctor"]).exits(1), &["this project's hooks are ignored"]);
}
