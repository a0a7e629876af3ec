//! VS Code, from its documentation and source. No test drives the client.
//!
//! It runs Copilot's entries and Claude's, and it ignores their matchers.

use serde_json::{Value, json};

use super::payload::{SYSTEM_SHELL, ToolNames};
use super::{Agent, Payload, PayloadError, Registration, claude, copilot};
use crate::hook::{Abilities, Event, Kind, Reply};
use crate::shell::options::listed;

const TOOLS: ToolNames = ToolNames {
    shell: "run_in_terminal runTerminalCommand",
    edit: "create_file replace_string_in_file multi_replace_string_in_file insert_edit_into_file \
        apply_patch edit_notebook_file editFiles createFile",
    finish: "task_complete",
    dialect: SYSTEM_SHELL,
};

pub struct VsCode;

impl Agent for VsCode {
    fn name(&self) -> &'static str {
        "vscode"
    }

    fn title(&self) -> &'static str {
        "VS Code"
    }

    fn borrows(&self) -> &'static [&'static str] {
        &["claude", "copilot"]
    }

    fn recognises(&self, payload: &Payload, entry: Option<&str>) -> bool {
        let Ok(event) = payload.event_name() else { return false };
        let tool = payload.text("tool_name").unwrap_or_default();
        let has_own_marks = match event {
            "SessionStart" => {
                payload.text("source") == Some("new") && payload.has("transcript_path")
            }
            "Stop" => !payload.has("stop_reason"),
            "UserPromptSubmit" => payload.has("transcript_path"),
            _ => payload.has("tool_use_id") || listed(TOOLS.shell, tool),
        };
        // Through its own entries, Copilot CLI names no event.
        let is_in_copilots_file = entry == Some("copilot")
            && !payload.has("stop_reason")
            && !payload.has("initial_prompt")
            && tool != "Bash";
        payload.has("hookEventName")
            || (payload.has("timestamp")
                && !payload.has("permission_mode")
                && (has_own_marks || is_in_copilots_file))
    }

    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        claude::decode_alike(payload, &TOOLS)
    }

    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        let mut json = claude::encode(kind, reply);
        if let Some(reason) =
            json.as_object_mut().and_then(|it| it.remove("decision").and(it.remove("reason")))
        {
            json["hookSpecificOutput"] =
                json!({ "hookEventName": "Stop", "decision": "block", "reason": reason });
        }
        json
    }

    fn registration(&self) -> Option<Registration> {
        copilot::Copilot.registration()
    }

    fn trust_step(&self) -> &'static str {
        "Open the repository's root in VS Code, trust the workspace, and keep `chat.useHooks` on."
    }

    fn abilities(&self, _: &Payload) -> Abilities {
        Abilities { asks: true, hears_before_tools: true, ..Abilities::default() }
    }

    fn repeats_tool_events(&self) -> bool {
        true
    }
}
