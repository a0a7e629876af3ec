//! Gemini CLI.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde_json::Value;

use super::entry::{self, Field, Layout, fixed};
use super::payload::SYSTEM_SHELL;
use super::syntax::Extension;
use super::{Agent, Payload, PayloadError, Registration};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::git::Git;
use crate::hook::Purpose::{self, AfterTool, BeforeEdit, Core, End, Prompt};
use crate::hook::{Abilities, Event, Kind, Reply, Stop};
use crate::session::Exchange;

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

    fn recognises(&self, payload: &Payload, _: Option<&str>) -> bool {
        match payload.text("hook_event_name") {
            Some("BeforeTool" | "AfterTool" | "BeforeAgent" | "AfterAgent") => true,
            Some("SessionStart" | "SessionEnd") => {
                payload.has("timestamp") && payload.has("transcript_path")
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
                exchange: Some(Exchange {
                    prompt: text("prompt"),
                    response: text("prompt_response"),
                }),
                ..Stop::default()
            })),
            ("BeforeAgent", _) => Some(payload.prompt()),
            ("BeforeTool", Some("write_file" | "replace")) => {
                Some(Kind::BeforeEdit(edited_files(payload)))
            }
            ("BeforeTool", Some(tool)) if super::payload::is_reading(tool) => {
                Some(payload.before_read("tool_input"))
            }
            ("AfterTool", Some("write_file" | "replace")) => {
                Some(Kind::AfterEdit(edited_files(payload)))
            }
            ("AfterTool", Some("run_shell_command")) => {
                payload.after_command("tool_input", SYSTEM_SHELL)
            }
            ("SessionEnd", _) => Some(Kind::SessionEnd),
            ("BeforeTool" | "AfterTool", _) => None,
            _ => return Err(payload.unknown_event()),
        };
        Ok(payload.event("session_id", kind).map(|it| payload.in_folder(it, "tool_input.dir_path")))
    }

    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        let reply =
            if let Kind::Command(..) = kind { super::context_as_refusal(reply) } else { reply };
        let decision = match kind {
            Kind::SessionStart { .. } => return super::claude_style_reply("SessionStart", reply),
            Kind::AfterEdit(_) | Kind::AfterCommand { .. } => {
                return super::claude_style_reply("AfterTool", reply);
            }
            Kind::Command(..) | Kind::BeforeEdit(_) | Kind::BeforeRead(_) => "deny",
            _ => "block",
        };
        super::object([
            ("decision", reply.refusal.is_some().then(|| decision.into())),
            ("reason", reply.refusal.map(Value::from)),
            ("systemMessage", reply.for_user.map(Value::from)),
        ])
    }

    fn registration(&self) -> Option<Registration> {
        let triggers = [
            ("SessionStart", None, Core),
            ("BeforeTool", Some("run_shell_command"), Core),
            ("AfterAgent", None, Core),
            ("BeforeAgent", None, Prompt),
            ("BeforeTool", Some("write_file|replace"), BeforeEdit),
            ("BeforeTool", Some("read_file|grep_search|search_file_content"), Purpose::BeforeRead),
            ("AfterTool", Some("write_file|replace|run_shell_command"), AfterTool),
            ("SessionEnd", None, End),
        ];
        let entries = entry::entries((self.name(), "systemMessage"), &triggers, |(.., purpose)| {
            vec![
                ("name", fixed(HOOK_NAME)),
                ("type", fixed("command")),
                ("command", Field::BothShells),
                ("timeout", fixed(entry::timeout_seconds(purpose) * 1000)),
            ]
        });
        let refuses = &[Extension::Bom, Extension::TrailingComma];
        Some(Registration { file: SETTINGS, layout: Layout::Grouped, refuses, entries })
    }

    fn abilities(&self, _: &Payload) -> Abilities {
        Abilities { waits_for_children: cfg!(windows), ..Abilities::default() }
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
        let stripped = std::env::var_os("GITHUB_SHA").map(|_| Diagnosis::warning(
"gemini",
"GITHUB_SHA is set, so Gemini CLI strips most variables from its hooks, and steps and checks lack them",
"Unset it for Gemini, or give the variables with `env` or `env-from`.",
));
        disabled.chain(stripped).collect()
    }

    fn project_variables(&self) -> &'static [&'static str] {
        &["GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"]
    }
}

/// After the hook has seen a relative path that leads nowhere, Gemini drops a leading `@`, or else
/// takes the one file whose path ends that way.
fn edited_files(payload: &Payload) -> Vec<PathBuf> {
    let (mut files, cwd) =
        (payload.edited_files("tool_input"), Path::new(payload.text("cwd").unwrap_or(".")));
    if let [file] = &files[..]
        && file.is_relative()
        && !cwd.join(file).exists()
    {
        let plain = PathBuf::from(file.to_string_lossy().trim_start_matches('@'));
        let by_ending = || {
            let checkout = Checkout::containing(cwd).filter(|_| !cwd.join(&plain).exists())?;
            let all = Git(&checkout).files().ok()?;
            let mut found = all
                .paths()
                .map(|it| checkout.root.join(it.to_path_lossy()))
                .filter(|it| it.ends_with(&plain));
            found.next().filter(|_| found.next().is_none())
        };
        files = [by_ending(), Some(plain.clone())].into_iter().flatten().collect();
    }
    files
}
