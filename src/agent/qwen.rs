//! Qwen Code.

use serde_json::Value;

use super::entry::{self, Field, Layout, fixed};
use super::payload::{SYSTEM_SHELL, ToolNames};
use super::syntax::Extension;
use super::{Agent, Payload, PayloadError, Registration, claude};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::Purpose::{self, AfterTool, BeforeEdit, Core, End, Finish, Prompt};
use crate::hook::{Abilities, Event, Kind, Reply};

const SETTINGS: &str = ".qwen/settings.json";
const TOOLS: ToolNames = ToolNames {
    shell: "run_shell_command monitor",
    edit: "write_file edit notebook_edit",
    finish: "structured_output",
    dialect: SYSTEM_SHELL,
};

pub struct Qwen;

impl Agent for Qwen {
    fn name(&self) -> &'static str {
        "qwen"
    }

    fn title(&self) -> &'static str {
        "Qwen Code"
    }

    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        let event = claude::decode_alike(payload, &TOOLS)?;
        Ok(event.map(|event| payload.in_folder(event, "tool_input.directory")))
    }

    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        let reply =
            if let Kind::Command(..) = kind { super::context_as_refusal(reply) } else { reply };
        claude::encode(kind, reply)
    }

    fn registration(&self) -> Option<Registration> {
        let triggers = [
            ("SessionStart", None, Core),
            ("PreToolUse", Some("^(run_shell_command|monitor)$"), Core),
            ("Stop", None, Core),
            ("UserPromptSubmit", None, Prompt),
            ("PreToolUse", Some("^(write_file|edit|notebook_edit)$"), BeforeEdit),
            ("PreToolUse", Some("^(read_file|grep_search)$"), Purpose::BeforeRead),
            ("PostToolUse", Some("^(write_file|edit|notebook_edit|run_shell_command)$"), AfterTool),
            ("PostToolUseFailure", Some("^run_shell_command$"), AfterTool),
            ("PreToolUse", Some("^structured_output$"), Finish),
            ("SessionEnd", None, End),
        ];
        let entries = entry::entries((self.name(), "systemMessage"), &triggers, |(.., purpose)| {
            // It reads a time of 1000 or more as milliseconds.
            let milliseconds = entry::timeout_seconds(purpose) * 1000;
            vec![
                ("type", fixed("command")),
                ("command", Field::BothShells),
                ("timeout", fixed(milliseconds)),
            ]
        });
        let refuses = &[Extension::TrailingComma];
        Some(Registration { file: SETTINGS, layout: Layout::Grouped, refuses, entries })
    }

    fn trust_step(&self) -> &'static str {
        "Start Qwen Code at the repository's root, and trust the folder if it asks."
    }

    fn diagnose(&self, checkout: &Checkout) -> Vec<Diagnosis> {
        let user = super::user_folder("QWEN_HOME", ".qwen").join("settings.json");
        super::switched_off(self, "disableAllHooks", [checkout.root.join(SETTINGS), user])
    }

    fn project_variables(&self) -> &'static [&'static str] {
        &["QWEN_PROJECT_DIR"]
    }

    fn abilities(&self, _: &Payload) -> Abilities {
        Abilities { asks: true, waits_for_children: cfg!(windows), ..Abilities::default() }
    }
}
