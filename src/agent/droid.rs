//! Factory Droid.

use serde_json::Value;

use super::entry::{self, Field, Layout, fixed};
use super::payload::{SYSTEM_SHELL, ToolNames};
use super::syntax::Extension;
use super::{Agent, Payload, PayloadError, Registration, claude};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::Purpose::{self, AfterTool, BeforeEdit, Core, End, Prompt};
use crate::hook::{Event, Kind, Reply};

const TOOLS: ToolNames = ToolNames {
    shell: "Execute",
    edit: "Create Edit MultiEdit ApplyPatch",
    finish: "",
    dialect: SYSTEM_SHELL,
};

pub struct Droid;

impl Agent for Droid {
    fn name(&self) -> &'static str {
        "droid"
    }

    fn title(&self) -> &'static str {
        "Factory Droid"
    }

    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        claude::decode_alike(payload, &TOOLS)
    }

    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        let reply =
            if let Kind::Command(..) = kind { super::context_as_refusal(reply) } else { reply };
        claude::encode(kind, reply)
    }

    fn registration(&self) -> Option<Registration> {
        let triggers = [
            ("SessionStart", None, Core),
            ("PreToolUse", Some("Execute"), Core),
            ("Stop", None, Core),
            ("UserPromptSubmit", None, Prompt),
            ("PreToolUse", Some("Create|Edit|MultiEdit|ApplyPatch"), BeforeEdit),
            ("PreToolUse", Some("Read|Grep"), Purpose::BeforeRead),
            ("PostToolUse", Some("Create|Edit|MultiEdit|ApplyPatch|Execute"), AfterTool),
            ("SessionEnd", None, End),
        ];
        let entries = entry::entries((self.name(), "systemMessage"), &triggers, |(.., purpose)| {
            let seconds = entry::timeout_seconds(purpose);
            vec![("type", fixed("command")), ("command", Field::Posix), ("timeout", fixed(seconds))]
        });
        let refuses = &[Extension::Bom];
        Some(Registration {
            file: ".factory/hooks.json",
            layout: Layout::Unwrapped,
            refuses,
            entries,
        })
    }

    fn trust_step(&self) -> &'static str {
        "Start Droid at the repository's root."
    }

    fn diagnose(&self, checkout: &Checkout) -> Vec<Diagnosis> {
        let folders = [checkout.root.clone(), std::env::home_dir().unwrap_or_default()];
        let files = folders.iter().flat_map(|it| {
            [".factory/hooks.json", ".factory/settings.json"].map(|file| it.join(file))
        });
        super::switched_off(self, "hooksDisabled", files)
    }

    fn project_variables(&self) -> &'static [&'static str] {
        &["FACTORY_PROJECT_DIR"]
    }
}
