//! Factory Droid.

use super::adapter::first_switch;
use super::entry::{self, Field, Layout, fixed};
use super::payload::ToolNames;
use super::syntax::Extension;
use super::{Agent, PathBuf};
use crate::hook::Purpose::{self, AfterTool, BeforeEdit, Core, End, Prompt};

pub static DROID: Agent = Agent {
    name: "droid",
    title: "Factory Droid",
    trust_step: "Start Droid at the repository's root.",
    project_variables: &["FACTORY_PROJECT_DIR"],
    triggers: &[
        ("SessionStart", None, Core),
        ("PreToolUse", Some("Execute"), Core),
        ("Stop", None, Core),
        ("UserPromptSubmit", None, Prompt),
        ("PreToolUse", Some("Create|Edit|MultiEdit|ApplyPatch"), BeforeEdit),
        ("PreToolUse", Some("Read|Grep"), Purpose::BeforeRead),
        ("PostToolUse", Some("Create|Edit|MultiEdit|ApplyPatch|Execute"), AfterTool),
        ("SessionEnd", None, End),
    ],
    tools: ToolNames::new("Execute", "Create Edit MultiEdit ApplyPatch"),
    file: ".factory/hooks.json",
    layout: Layout::Unwrapped,
    refuses: &[Extension::Bom],
    fields: |(.., purpose)| {
        let seconds = entry::timeout_seconds(purpose);
        vec![("type", fixed("command")), ("command", Field::Posix), ("timeout", fixed(seconds))]
    },
    switched_off: |checkout| {
        let folders = [checkout.root.clone(), std::env::home_dir().unwrap_or_default()];
        let files = |it: PathBuf| {
            [".factory/hooks.json", ".factory/settings.json"].map(|file| it.join(file))
        };
        first_switch("hooksDisabled", folders.into_iter().flat_map(files))
    },
    ..Agent::PLAIN
};
