//! OpenCode, through a plugin.

use serde_json::Value;

use super::payload::{SYSTEM_SHELL, ToolNames};
use super::{Agent, Payload, PayloadError, Registration, generic, plugin};
use crate::hook::{Event, Kind, Reply};

const TOOLS: ToolNames = ToolNames {
    shell: "bash",
    edit: "edit write multiedit patch apply_patch",
    finish: "",
    dialect: SYSTEM_SHELL,
};

pub struct OpenCode;

impl Agent for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        generic::decode(payload, &TOOLS)
    }

    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        generic::encode(kind, reply)
    }

    fn registration(&self) -> Option<Registration> {
        let source = include_str!("plugins/opencode.js");
        Some(plugin::registration(".opencode/plugins/checkrein.js", self.name(), source))
    }

    fn trust_step(&self) -> &'static str {
        "Restart OpenCode. `opencode run` exits before a stop can be checked, so follow it with `checkrein check`."
    }
}
