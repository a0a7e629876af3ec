//! Cursor, from its documented protocol. It cannot be run offline, so no test drives the client.

use serde_json::Value;

use super::entry::{self, Field, Layout, fixed};
use super::payload::{Decoded, Payload, SYSTEM_SHELL, ToolNames};
use super::{Agent, reply};
use crate::hook::Purpose::{AfterTool, BeforeEdit, Core, End, Prompt};
use crate::hook::{Kind, Reply, Stop};

pub static CURSOR: Agent = Agent {
    name: "cursor",
    title: "Cursor",
    trust_step: "Open the repository's root in Cursor and trust the workspace.",
    project_variables: &["CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"],
    borrows: &["claude"],
    triggers: &[
        ("sessionStart", None, Core),
        ("beforeShellExecution", None, Core),
        ("stop", None, Core),
        ("beforeSubmitPrompt", None, Prompt),
        ("preToolUse", Some("Write|Delete"), BeforeEdit),
        ("postToolUse", Some("Write|Delete|Shell"), AfterTool),
        ("sessionEnd", None, End),
    ],
    file: ".cursor/hooks.json",
    layout: Layout::Flat,
    notice_key: "additional_context",
    session_field: "conversation_id",
    fields: |(.., purpose)| {
        vec![("command", Field::BothShells), ("timeout", fixed(entry::timeout_seconds(purpose)))]
    },
    recognises: |payload, _| payload.has("cursor_version"),
    // No other event is documented to enforce a question.
    asks_only_at: Some("beforeShellExecution"),
    decode,
    encode,
    ..Agent::PLAIN
};

fn decode(payload: &Payload, _: &ToolNames) -> Decoded {
    // Claude's entries, once imported, may keep Claude's spelling of an event.
    Ok(match (payload.event_name()?.to_lowercase().as_str(), payload.text("tool_name")) {
        ("sessionstart", _) => Some(payload.session_start(false)),
        ("beforeshellexecution", _) => payload.command("command", SYSTEM_SHELL),
        ("pretooluse", Some("Shell")) => payload.command("tool_input.command", SYSTEM_SHELL),
        ("pretooluse", Some("Write" | "Delete")) => {
            Some(Kind::BeforeEdit(payload.edited_files("tool_input")))
        }
        ("posttooluse", Some("Write")) => Some(Kind::AfterEdit(payload.edited_files("tool_input"))),
        ("posttooluse", Some("Shell" | "Delete")) => {
            payload.after_command("tool_input", SYSTEM_SHELL)
        }
        ("beforesubmitprompt", _) => Some(payload.prompt()),
        ("sessionend", _) => Some(Kind::SessionEnd),
        ("stop", _) if payload.text("status").is_none_or(|status| status == "completed") => {
            let is_continuing = payload.get("loop_count").as_u64().is_some_and(|count| count > 0);
            Some(Kind::Stop(Stop { is_continuing, ..Stop::default() }))
        }
        (
            "stop" | "pretooluse" | "posttooluse" | "posttoolusefailure" | "subagentstart"
            | "subagentstop",
            _,
        ) => None,
        _ => return Err(payload.unknown_event()),
    })
}

fn encode(kind: &Kind, reply: Reply) -> Value {
    match kind {
        // Any reply short of a permission may count as malformed, which blocks the command.
        Kind::Command(..) | Kind::BeforeEdit(_) | Kind::BeforeRead(_) => reply::object([
            ("permission", reply::permission(&reply)),
            ("agent_message", reply.refusal.clone()),
            ("user_message", reply.refusal.or(reply.question)),
        ]),
        Kind::Stop(_) => reply::object([("followup_message", reply.refusal)]),
        Kind::Prompt(_) | Kind::SessionEnd => reply::object([]),
        _ => reply::object([("additional_context", reply::context_with_notice(reply))]),
    }
}
