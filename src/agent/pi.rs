//! pi, through an extension.

use serde_json::Value;

use super::payload::ToolNames;
use super::{Agent, Payload, PayloadError, Registration, generic, plugin};
use crate::hook::{Event, Kind, Reply};
use crate::shell::Dialect;

const TOOLS: ToolNames =
    ToolNames { shell: "bash", edit: "edit write", finish: "", dialect: Dialect::Posix };

pub struct Pi;

impl Agent for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn title(&self) -> &'static str {
        "pi"
    }

    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        generic::decode(payload, &TOOLS)
    }

    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        generic::encode(kind, reply)
    }

    fn registration(&self) -> Option<Registration> {
        let source = include_str!("plugins/pi.js");
        Some(plugin::registration(".pi/extensions/checkrein.js", self.name(), source))
    }

    fn trust_step(&self) -> &'static str {
        "Start pi at the repository's root and trust the project (headless: --approve)."
    }
}
