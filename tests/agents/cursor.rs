//! Cursor, with payloads written from its documentation.

use serde_json::{Value, json};

use super::{project, shape};
use crate::support::{Reply, Repo, assert_has};

fn send(repo: &Repo, entry: &str, event: &str, mut payload: Value) -> Reply {
    payload["hook_event_name"] = event.into();
    payload["conversation_id"] = "c".into();
    payload["cursor_version"] = "3.0.0".into();
    payload["workspace_roots"] = json!([repo.root]);
    payload["cwd"] = "".into();
    repo.hook(entry, &payload)
}

fn stop(repo: &Repo, entry: &str, status: &str, loops: u32) -> Reply {
    send(repo, entry, "stop", json!({ "status": status, "loop_count": loops }))
}

#[test]
fn its_three_events_get_its_own_replies() {
    let repo = project(&["cursor"]);
    repo.home().write("offline", "");
    assert_eq!(
        shape(&send(&repo, "cursor", "sessionStart", json!({})).json),
        ["additional_context"]
    );

    let shell = |text| send(&repo, "cursor", "beforeShellExecution", json!({ "command": text }));
    shell("ls").assert_silent();
    let denial = shell("npm i").json;
    assert_eq!(shape(&denial), ["agent_message", "permission", "user_message"]);
    assert_eq!(denial["permission"], "deny");

    stop(&repo, "cursor", "aborted", 0).assert_silent();
    let block = stop(&repo, "cursor", "completed", 0).json;
    assert_has(block["followup_message"].as_str().unwrap(), &["a.txt:BROKEN"]);
    assert!(stop(&repo, "cursor", "completed", 1).json.is_null());
}

#[test]
fn claudes_entry_acts_only_while_cursor_has_none_of_its_own() {
    let repo = project(&["claude"]);
    let npm = json!({ "tool_name": "Shell", "tool_input": { "command": "npm i" } });
    assert_eq!(send(&repo, "claude", "preToolUse", npm.clone()).json["permission"], "deny");
    assert_eq!(shape(&stop(&repo, "claude", "completed", 0).json), ["followup_message"]);

    repo.checkrein(&["init", "--agent", "cursor"]).success();
    send(&repo, "claude", "preToolUse", npm).assert_silent();
    stop(&repo, "claude", "completed", 0).assert_silent();
}
