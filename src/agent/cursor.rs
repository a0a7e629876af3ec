//! Cursor, from its documented protocol. It cannot be run offline, so no test drives the client.

use std::path::PathBuf;

use serde_json::Value;

use super::entry::{self, Call, Entry};
use super::payload::SYSTEM_SHELL;
use super::{Agent, Payload, PayloadError, Registration};

use crate::hook::Purpose::{AfterTool, BeforeEdit, Core, End, Prompt};
use crate::hook::{Event, Kind, Reply, Stop};

pub struct Cursor;

impl Agent for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn title(&self) -> &'static str {
        "Cursor"
    }

    fn recognises(&self, payload: &Payload, _: Option<&str>) -> bool {
        payload.has("cursor_version")
    }

    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        // Claude's entries, once imported, may keep Claude's spelling of an event.
        let kind = match (payload.event_name()?.to_lowercase().as_str(), payload.text("tool_name"))
        {
            ("sessionstart", _) => Some(payload.session_start(false)),
            ("beforeshellexecution", _) => payload.command("command", SYSTEM_SHELL),
            ("pretooluse", Some("Shell")) => payload.command("tool_input.command", SYSTEM_SHELL),
            ("pretooluse", Some("Write" | "Delete")) => {
                Some(Kind::BeforeEdit(payload.edited_files("tool_input")))
            }
            ("posttooluse", Some("Write")) => {
                Some(Kind::AfterEdit(payload.edited_files("tool_input")))
            }
            ("posttooluse", Some("Shell" | "Delete")) => {
                payload.after_command("tool_input", SYSTEM_SHELL)
            }
            ("beforesubmitprompt", _) => Some(payload.prompt()),
            ("sessionend", _) => Some(Kind::SessionEnd),
            ("stop", _) if payload.text("status").is_none_or(|status| status == "completed") => {
                let is_continuing =
                    payload.get("loop_count").as_u64().is_some_and(|count| count > 0);
                Some(Kind::Stop(Stop { is_continuing, ..Stop::default() }))
            }
            (
                "stop" | "pretooluse" | "posttooluse" | "posttoolusefailure" | "subagentstart"
                | "subagentstop",
                _,
            ) => None,
            _ => return Err(payload.unknown_event()),
        };
        let first_root = payload.get("workspace_roots")[0].as_str().map(PathBuf::from);
        Ok(payload
            .event("conversation_id", kind)
            .map(|event| Event { cwd: event.cwd.or(first_root), ..event }))
    }

    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        let reply =
            if let Kind::Command(..) = kind { super::context_as_refusal(reply) } else { reply };
        match kind {
            // Any reply short of a permission may count as malformed, which blocks the command.
            Kind::Command(..) | Kind::BeforeEdit(_) => super::object([
                ("permission", reply.refusal.is_some().then(|| "deny".into())),
                ("agent_message", reply.refusal.clone().map(Value::from)),
                ("user_message", reply.refusal.map(Value::from)),
            ]),
            Kind::Stop(_) => super::object([("followup_message", reply.refusal.map(Value::from))]),
            Kind::Prompt(_) | Kind::SessionEnd => super::object([]),
            _ => super::object([(
                "additional_context",
                super::context_with_notice(reply).map(Value::from),
            )]),
        }
    }

    fn registration(&self) -> Registration {
        let entry = |(event, matcher, purpose), call: Call| {
            let fields = vec![
                ("command", call.for_both_shells().into()),
                ("timeout", entry::timeout_seconds(purpose).into()),
            ];
            Entry { event, matcher, purpose, fields }
        };
        let on = |trigger| entry(trigger, Call::plain(self.name()));
        let entries = vec![
            entry(("sessionStart", None, Core), Call::at_start(self.name(), "additional_context")),
            on(("beforeShellExecution", None, Core)),
            on(("stop", None, Core)),
            on(("beforeSubmitPrompt", None, Prompt)),
            on(("preToolUse", Some("Write|Delete"), BeforeEdit)),
            on(("postToolUse", Some("Write|Delete|Shell"), AfterTool)),
            on(("sessionEnd", None, End)),
        ];
        Registration { file: ".cursor/hooks.json", is_flat: true, refuses: &[], entries }
    }

    fn trust_step(&self) -> &'static str {
        "Open the repository's root in Cursor and trust the workspace."
    }

    fn project_variables(&self) -> &'static [&'static str] {
        &["CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"]
    }

    fn is_borrowed_call(&self, _: &Payload, entry: Option<&str>) -> bool {
        entry == Some("claude")
    }
}
