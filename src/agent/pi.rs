//! pi, through an extension.

use super::Agent;
use super::entry::Layout;
use super::generic::GENERIC;
use super::payload::ToolNames;
use crate::shell::Dialect;

pub static PI: Agent = Agent {
    name: "pi",
    title: "pi",
    trust_step: "Start pi at the repository's root and trust the project (headless: --approve).",
    tools: ToolNames { dialect: Dialect::Posix, ..ToolNames::new("bash", "edit write") },
    file: ".pi/extensions/checkrein.js",
    layout: Layout::Plugin { agent: "pi", source: include_str!("plugins/pi.js") },
    ..GENERIC
};
