//! VS Code, from its documentation and source. No test drives the client.
//!
//! It runs Copilot's entries and Claude's, and it ignores their matchers.

use serde_json::{Value, json};

use super::copilot::COPILOT;
use super::payload::{Payload, SYSTEM_SHELL, ToolNames};
use super::{Agent, reply};
use crate::hook::{Abilities, Kind, Reply};
use crate::shell::options::listed;

pub static VS_CODE: Agent = Agent {
    name: "vscode",
    title: "VS Code",
    trust_step: "Open the repository's root in VS Code, trust the workspace, and keep `chat.useHooks` on.",
    borrows: &["claude", "copilot"],
    repeats_tool_events: true,
    abilities: Abilities { asks: true, hears_before_tools: true, ..Abilities::NONE },
    tools: ToolNames {
        shell: "run_in_terminal runTerminalCommand",
        edit: "create_file replace_string_in_file multi_replace_string_in_file insert_edit_into_file \
        apply_patch edit_notebook_file editFiles createFile",
        finish: "task_complete",
        dialect: SYSTEM_SHELL,
    },
    shares_file_of: Some(&COPILOT),
    recognises,
    encode,
    ..Agent::PLAIN
};

fn recognises(payload: &Payload, entry: Option<&str>) -> bool {
    let Ok(event) = payload.event_name() else { return false };
    let tool = payload.text("tool_name").unwrap_or_default();
    let has_own_marks = match event {
        "SessionStart" => payload.text("source") == Some("new") && payload.has("transcript_path"),
        "Stop" => !payload.has("stop_reason"),
        "UserPromptSubmit" => payload.has("transcript_path"),
        _ => payload.has("tool_use_id") || listed(VS_CODE.tools.shell, tool),
    };
    // Through its own entries, Copilot CLI names no event.
    let is_from_cli = payload.has("stop_reason") || payload.has("initial_prompt") || tool == "Bash";
    let is_marked = has_own_marks || (entry == Some("copilot") && !is_from_cli);
    let may_be_ours = payload.has("timestamp") && !payload.has("permission_mode");
    payload.has("hookEventName") || (may_be_ours && is_marked)
}

fn encode(kind: &Kind, reply: Reply) -> Value {
    let mut json = reply::like_claude(kind, reply);
    if let Some(reason) =
        json.as_object_mut().and_then(|it| it.remove("decision").and(it.remove("reason")))
    {
        json["hookSpecificOutput"] =
            json!({ "hookEventName": "Stop", "decision": "block", "reason": reason });
    }
    json
}
