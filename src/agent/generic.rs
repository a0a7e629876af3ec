//! The neutral protocol, with which anyone can connect an agent. Our plugins speak it too.

use serde_json::Value;

use super::payload::{SYSTEM_SHELL, ToolNames};
use super::{Agent, Payload, PayloadError, Registration};
use crate::hook::{Event, Kind, Reply, Stop, StopForm};

pub struct Generic;

impl Agent for Generic {
    fn name(&self) -> &'static str {
        "generic"
    }

    fn title(&self) -> &'static str {
        "any other agent"
    }

    fn recognises(&self, payload: &Payload, _: Option<&str>) -> bool {
        payload.has("event") && payload.has("session")
    }

    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        decode(
            payload,
            &ToolNames { shell: "shell", edit: "edit", finish: "", dialect: SYSTEM_SHELL },
        )
    }

    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        encode(kind, reply)
    }

    fn registration(&self) -> Option<Registration> {
        None
    }

    fn trust_step(&self) -> &'static str {
        ""
    }
}

pub(super) fn decode(payload: &Payload, tools: &ToolNames) -> Result<Option<Event>, PayloadError> {
    let tool = payload.text("tool").unwrap_or_default();
    let kind = match payload.text("event").ok_or(PayloadError::NoEvent)? {
        "start" => Some(payload.session_start(true)),
        "prompt" => Some(payload.prompt()),
        "before" => payload.before_tool(tools, tool, "input"),
        "after" => payload.after_tool(tools, tool, "input"),
        "stop" => {
            let form = if payload.is_true("final") { StopForm::Final } else { StopForm::Uncounted };
            Some(Kind::Stop(Stop { form, ..Stop::default() }))
        }
        "end" => Some(Kind::SessionEnd),
        other => return Err(PayloadError::UnknownEvent(other.to_owned())),
    };
    Ok(payload.event("session", kind).map(|event| payload.in_folder(event, "input.workdir")))
}

pub(super) fn encode(kind: &Kind, reply: Reply) -> Value {
    let reply = if let Kind::Command(..) = kind { super::context_as_refusal(reply) } else { reply };
    super::object([
        ("refuse", reply.refusal.map(Value::from)),
        ("agent", reply.for_agent.map(Value::from)),
        ("user", reply.for_user.map(Value::from)),
    ])
}
