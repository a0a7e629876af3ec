//! OpenCode, through a plugin.

use std::process::Command;
use std::time::Duration;

use super::Agent;
use super::entry::Layout;
use super::generic::GENERIC;
use super::payload::ToolNames;
use crate::checkout::Checkout;
use crate::config::Version;
use crate::diagnosis::Diagnosis;
use crate::process;

const PLUGIN: &str = ".opencode/plugins/checkrein.js";
/// The first version 1 that finds its plugin in the object that version 2 wants.
const FIRST_WITH_SERVER: &str = "1.18.29";

pub static OPEN_CODE: Agent = Agent {
    name: "opencode",
    title: "OpenCode",
    trust_step: "Restart OpenCode. In version 1, `opencode run` exits before a stop can be checked, so follow it with `checkrein check`.",
    tools: ToolNames::new("bash shell", "edit write multiedit patch apply_patch"),
    file: PLUGIN,
    layout: Layout::Plugin { agent: "opencode", source: include_str!("plugins/opencode.js") },
    diagnose,
    ..GENERIC
};

fn diagnose(checkout: &Checkout) -> Vec<Diagnosis> {
    let mut command = Command::new("opencode");
    command.arg("--version").current_dir(std::env::temp_dir());
    let said = String::from_utf8_lossy(&process::capture(command, Duration::from_secs(10)).stdout)
        .into_owned();
    let version = |text: &str| Version::try_from(text.trim_start_matches('v').to_owned()).ok();
    let Some(own) = said.split_whitespace().find_map(version) else { return Vec::new() };
    let serves_both = std::fs::read_to_string(checkout.root.join(PLUGIN))
        .is_ok_and(|it| it.contains("export default"));
    let remedy = match serves_both {
        true if Some(&own) < version(FIRST_WITH_SERVER).as_ref() => {
            format!("Update OpenCode to {FIRST_WITH_SERVER} or newer.")
        }
        false if Some(&own) >= version("2.0").as_ref() => {
            "Run `checkrein init --agent opencode`.".to_owned()
        }
        _ => return Vec::new(),
    };
    vec![Diagnosis::error("opencode", format!("OpenCode {own} does not load {PLUGIN}"), remedy)]
}
