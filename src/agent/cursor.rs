//! Cursor, from its documented protocol. It cannot be run offline, so no test drives the client.

use std::path::PathBuf;

use serde_json::Value;

use super::entry::{self, Field, Layout, fixed};
use super::payload::SYSTEM_SHELL;
use super::{Agent, Payload, PayloadError, Registration};

use crate::hook::Purpose::{AfterTool, BeforeEdit, Core, End, Prompt};
use crate::hook::{Abilities, Event, Kind, Reply, Stop};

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
            Kind::Command(..) | Kind::BeforeEdit(_) | Kind::BeforeRead(_) => super::object([
                ("permission", super::permission(&reply)),
                ("agent_message", reply.refusal.clone().map(Value::from)),
                ("user_message", reply.refusal.or(reply.question).map(Value::from)),
            ]),
            Kind::Stop(_) => super::object([("followup_message", reply.refusal.map(Value::from))]),
            Kind::Prompt(_) | Kind::SessionEnd => super::object([]),
            _ => super::object([(
                "additional_context",
                super::context_with_notice(reply).map(Value::from),
            )]),
        }
    }

    fn registration(&self) -> Option<Registration> {
        let triggers = [
            ("sessionStart", None, Core),
            ("beforeShellExecution", None, Core),
            ("stop", None, Core),
            ("beforeSubmitPrompt", None, Prompt),
            ("preToolUse", Some("Write|Delete"), BeforeEdit),
            ("postToolUse", Some("Write|Delete|Shell"), AfterTool),
            ("sessionEnd", None, End),
        ];
        let entries =
            entry::entries((self.name(), "additional_context"), &triggers, |(.., purpose)| {
                vec![
                    ("command", Field::BothShells),
                    ("timeout", fixed(entry::timeout_seconds(purpose))),
                ]
            });
        Some(Registration {
            file: ".cursor/hooks.json",
            layout: Layout::Flat,
            refuses: &[],
            entries,
        })
    }

    fn trust_step(&self) -> &'static str {
        "Open the repository's root in Cursor and trust the workspace."
    }

    fn project_variables(&self) -> &'static [&'static str] {
        &["CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"]
    }

    fn borrows(&self) -> &'static [&'static str] {
        &["claude"]
    }

    /// Only `beforeShellExecution` is documented to enforce a question.
    fn abilities(&self, payload: &Payload) -> Abilities {
        Abilities {
            asks: payload.event_name().is_ok_and(|it| it == "beforeShellExecution"),
            ..Abilities::default()
        }
    }
}
