//! OpenCode, through a plugin.

use crate::checkout::Checkout;
use crate::config::Version;
use crate::diagnosis::Diagnosis;
use crate::process;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use super::payload::{SYSTEM_SHELL, ToolNames};
use super::{Agent, Payload, PayloadError, Registration, generic, plugin};
use crate::hook::{Event, Kind, Reply};

const TOOLS: ToolNames = ToolNames {
    shell: "bash shell",
    edit: "edit write multiedit patch apply_patch",
    finish: "",
    dialect: SYSTEM_SHELL,
};

const PLUGIN: &str = ".opencode/plugins/checkrein.js";
/// The first version 1 that finds its plugin in the object that version 2 wants.
const FIRST_WITH_SERVER: &str = "1.18.29";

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
        Some(plugin::registration(PLUGIN, self.name(), source))
    }

    fn trust_step(&self) -> &'static str {
        "Restart OpenCode. In version 1, `opencode run` exits before a stop can be checked, so follow it with `checkrein check`."
    }

    fn diagnose(&self, checkout: &Checkout) -> Vec<Diagnosis> {
        let mut command = Command::new("opencode");
        command.arg("--version").current_dir(std::env::temp_dir());
        let said =
            String::from_utf8_lossy(&process::capture(command, Duration::from_secs(10)).stdout)
                .into_owned();
        let version = |text: &str| Version::try_from(text.trim_start_matches('v').to_owned()).ok();
        let Some(own) = said.split_whitespace().find_map(version) else { return Vec::new() };
        let serves_both = std::fs::read_to_string(checkout.root.join(PLUGIN))
            .is_ok_and(|it| it.contains("export default"));
        let (is_refused, remedy) = match serves_both {
            true => (
                Some(&own) < version(FIRST_WITH_SERVER).as_ref(),
                format!("Update OpenCode to {FIRST_WITH_SERVER} or newer."),
            ),
            false => (
                Some(&own) >= version("2.0").as_ref(),
                "Run `checkrein init --agent opencode`.".to_owned(),
            ),
        };
        Vec::from_iter(is_refused.then(|| {
            Diagnosis::error(self.name(), format!("OpenCode {own} does not load {PLUGIN}"), remedy)
        }))
    }
}
