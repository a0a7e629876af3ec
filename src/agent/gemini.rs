//! Gemini CLI.

use serde_json::Value;

use super::entry::{self, Entry, TIMEOUT_SECONDS};
use super::payload::SYSTEM_SHELL;
use super::syntax::Extension;
use super::{Agent, Payload, PayloadError, Registration};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::{Event, Kind, Reply, Stop};
use crate::session::Turn;

const SETTINGS: &str = ".gemini/settings.json";
const HOOK_NAME: &str = "checkrein";

pub struct Gemini;

impl Agent for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn recognises(&self, payload: &Payload, entry: Option<&str>) -> bool {
        match payload.text("hook_event_name") {
            Some("BeforeTool" | "AfterTool" | "AfterAgent") => true,
            // It never runs Claude's entry, and Claude Code may add a timestamp one day.
            Some("SessionStart") => {
                payload.has("timestamp")
                    && payload.has("transcript_path")
                    && entry != Some("claude")
            }
            _ => false,
        }
    }

    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        let text = |field| payload.text(field).unwrap_or_default().to_owned();
        let kind = match (payload.event_name()?, payload.text("tool_name")) {
            ("SessionStart", _) => Some(payload.session_start(false)),
            ("BeforeTool", Some("run_shell_command")) => {
                payload.command("tool_input.command", SYSTEM_SHELL)
            }
            ("AfterAgent", _) => Some(Kind::Stop(Stop {
                is_continuing: payload.is_true("stop_hook_active"),
                // That flag is false again once the model has called a tool.
                turn: Some(Turn { prompt: text("prompt"), response: text("prompt_response") }),
                ..Stop::default()
            })),
            ("BeforeTool" | "AfterTool", _) => None,
            _ => return Err(payload.unknown_event()),
        };
        // `cwd` never moves; a command names its own folder.
        let event = payload.event("session_id", kind);
        Ok(event.map(|event| Event {
            cwd: event.cwd.map(|cwd| cwd.join(text("tool_input.dir_path"))),
            ..event
        }))
    }

    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        if let Kind::SessionStart { .. } = kind {
            return super::claude_style_reply("SessionStart", reply);
        }
        let decision = if let Kind::Command(..) = kind { "deny" } else { "block" };
        super::object([
            ("decision", reply.refusal.is_some().then(|| decision.into())),
            ("reason", reply.refusal.map(Value::from)),
            ("systemMessage", reply.for_user.map(Value::from)),
        ])
    }

    fn registration(&self) -> Registration {
        let on = |event, matcher, command: String| {
            let milliseconds = TIMEOUT_SECONDS * 1000;
            let fields = vec![
                ("name", HOOK_NAME.into()),
                ("type", "command".into()),
                ("command", command.into()),
                ("timeout", milliseconds.into()),
            ];
            Entry { event, matcher, fields }
        };
        let entries = vec![
            on("SessionStart", None, entry::start_command(self.name(), "systemMessage")),
            on("BeforeTool", Some("run_shell_command"), entry::command(self.name())),
            on("AfterAgent", None, entry::command(self.name())),
        ];
        Registration {
            file: SETTINGS,
            is_flat: false,
            refuses: &[Extension::Bom, Extension::TrailingComma],
            entries,
        }
    }

    fn trust_step(&self) -> &'static str {
        "Start Gemini CLI at the repository's root and trust the folder (headless: GEMINI_CLI_TRUST_WORKSPACE=true)."
    }

    fn diagnose(&self, checkout: &Checkout) -> Vec<Diagnosis> {
        let files = [
            checkout.root.join(SETTINGS),
            super::user_folder("GEMINI_CLI_HOME", "").join(SETTINGS),
        ];
        let disabled = files.iter().filter(|file| {
            let switches = &super::peek(file)["hooksConfig"];
            switches["enabled"] == false
                || switches["disabled"]
                    .as_array()
                    .is_some_and(|names| names.contains(&HOOK_NAME.into()))
        });
        let disabled = disabled.map(|file| {
            Diagnosis::error(
                "gemini",
                format!("the hooks are disabled by hooksConfig in {}", file.display()),
                "Remove that setting.",
            )
        });
        let trust = Diagnosis::warning(
            "gemini",
            "Gemini CLI runs no hooks in an untrusted folder, in a subfolder, or with --skip-trust",
            self.trust_step(),
        );
        disabled.chain([trust]).collect()
    }

    fn project_variables(&self) -> &'static [&'static str] {
        &["GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"]
    }
}
