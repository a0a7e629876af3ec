//! The neutral protocol, with which anyone can connect an agent. Our plugins speak it too.

use super::adapter::Agent;
use super::payload::{Decoded, Payload, PayloadError, ToolNames};
use super::reply::object;
use crate::hook::{Kind, Stop, StopForm};

pub const GENERIC: Agent = Agent {
    name: "generic",
    title: "any other agent",
    recognises: |payload, _| payload.has("event") && payload.has("session"),
    tools: ToolNames::new("shell", "edit"),
    session_field: "session",
    folder_field: "input.workdir",
    decode,
    encode: |_, it| {
        object([("refuse", it.refusal), ("agent", it.for_agent), ("user", it.for_user)])
    },
    ..Agent::PLAIN
};

fn decode(payload: &Payload, tools: &ToolNames) -> Decoded {
    let tool = payload.text("tool").unwrap_or_default();
    let form = if payload.is_true("final") { StopForm::Final } else { StopForm::Uncounted };
    Ok(match payload.text("event").ok_or(PayloadError::NoEvent)? {
        "start" => Some(payload.session_start(true)),
        "prompt" => Some(payload.prompt()),
        "before" => payload.before_tool(tools, tool, "input"),
        "after" => payload.after_tool(tools, tool, "input"),
        "stop" => Some(Kind::Stop(Stop { form, ..Stop::default() })),
        "end" => Some(Kind::SessionEnd),
        other => return Err(PayloadError::UnknownEvent(other.to_owned())),
    })
}
