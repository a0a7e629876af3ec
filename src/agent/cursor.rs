//! Cursor, from its documented protocol. It cannot be run offline, so no test drives the client.

use std::path::PathBuf;

use serde_json::Value;

use super::entry::{self, Entry, TIMEOUT_SECONDS};
use super::payload::SYSTEM_SHELL;
use super::{Agent, Payload, PayloadError, Registration};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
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
            ("stop", _) if payload.text("status").is_none_or(|status| status == "completed") => {
                let is_continuing =
                    payload.get("loop_count").as_u64().is_some_and(|count| count > 0);
                Some(Kind::Stop(Stop { is_continuing, ..Stop::default() }))
            }
            (
                "stop" | "pretooluse" | "posttooluse" | "beforesubmitprompt" | "subagentstart"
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
        match kind {
            // Any reply short of a permission may count as malformed, which blocks the command.
            Kind::Command(..) => super::object([
                ("permission", reply.refusal.is_some().then(|| "deny".into())),
                ("agent_message", reply.refusal.clone().map(Value::from)),
                ("user_message", reply.refusal.map(Value::from)),
            ]),
            Kind::Stop(_) => super::object([("followup_message", reply.refusal.map(Value::from))]),
            _ => super::object([(
                "additional_context",
                super::context_with_notice(reply).map(Value::from),
            )]),
        }
    }

    fn registration(&self) -> Registration {
        let on = |event, command: String| Entry {
            event,
            matcher: None,
            fields: vec![("command", command.into()), ("timeout", TIMEOUT_SECONDS.into())],
        };
        let entries = vec![
            on("sessionStart", entry::start_command(self.name(), "additional_context")),
            on("beforeShellExecution", entry::command(self.name())),
            on("stop", entry::command(self.name())),
        ];
        Registration { file: ".cursor/hooks.json", is_flat: true, refuses: &[], entries }
    }

    fn trust_step(&self) -> &'static str {
        "Open the repository's root in Cursor and trust the workspace."
    }

    fn diagnose(&self, _: &Checkout) -> Vec<Diagnosis> {
        vec![Diagnosis::warning(
            "cursor",
            "Cursor runs hooks only in a trusted workspace",
            self.trust_step(),
        )]
    }

    fn project_variables(&self) -> &'static [&'static str] {
        &["CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"]
    }

    fn is_borrowed_call(&self, _: &Payload, entry: Option<&str>) -> bool {
        entry == Some("claude")
    }
}
