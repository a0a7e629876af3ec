//! Codex CLI. It drops a whole reply that has one field too many.

use std::fs;

use serde_json::Value;

use super::entry::{self, CHECKING_CHANGES, CHECKING_COMMAND, Entry, SETTING_UP};
use super::payload::SYSTEM_SHELL;
use super::syntax::Extension;
use super::{Agent, Payload, PayloadError, Registration, claude};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::{Event, Kind, Reply};

const SETTINGS: &str = ".codex/hooks.json";

pub struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    /// Its session start has no mark; there the entry's `--agent` decides. It never runs Claude's.
    fn recognises(&self, payload: &Payload, entry: Option<&str>) -> bool {
        payload.has("turn_id") && entry != Some("claude")
    }

    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        let kind = match (payload.event_name()?, payload.text("tool_name")) {
            ("SessionStart", _) => Some(payload.session_start(true)),
            ("PreToolUse", Some("Bash")) => payload.command("tool_input.command", SYSTEM_SHELL),
            ("Stop", _) => Some(Kind::Stop(claude::stop(payload))),
            ("PreToolUse" | "PostToolUse" | "SubagentStop", _) => None,
            _ => return Err(payload.unknown_event()),
        };
        Ok(payload.event("session_id", kind))
    }

    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        super::claude_style_reply(claude::event_name(kind), reply)
    }

    fn registration(&self) -> Registration {
        let entries = vec![
            Entry::with_status(
                "SessionStart",
                None,
                entry::start_command(self.name(), "systemMessage"),
                SETTING_UP,
            ),
            Entry::with_status(
                "PreToolUse",
                Some("Bash"),
                entry::command(self.name()),
                CHECKING_COMMAND,
            ),
            Entry::with_status("Stop", None, entry::command(self.name()), CHECKING_CHANGES),
        ];
        Registration { file: SETTINGS, is_flat: false, refuses: Extension::ALL, entries }
    }

    fn trust_step(&self) -> &'static str {
        "In Codex, trust this folder, then approve each checkrein hook with /hooks."
    }

    fn diagnose(&self, checkout: &Checkout) -> Vec<Diagnosis> {
        let config = super::user_folder("CODEX_HOME", ".codex").join("config.toml");
        let text = fs::read_to_string(&config).unwrap_or_default();
        let settings: Value = toml::from_str(&text).unwrap_or_default();
        if settings["features"]["hooks"] == false || settings["features"]["codex_hooks"] == false {
            let problem = format!("hooks are disabled under [features] in {}", config.display());
            return vec![Diagnosis::error("codex", problem, "Remove that key.")];
        }
        // A linked worktree uses the main checkout's file and approvals.
        let file =
            checkout.main_root().unwrap_or(&checkout.root).join(SETTINGS).display().to_string();
        let approvals = settings["hooks"]["state"].as_object().into_iter().flatten();
        let approved = approvals.filter(|(key, state)| {
            key.starts_with(&file) && state["trusted_hash"].is_string() && state["enabled"] != false
        });
        vec![match approved.count() >= self.registration().entries.len() {
            true => Diagnosis::ok(
                "codex",
                "you have approved hooks of this repository; /hooks shows whether the approvals are current",
            ),
            false => Diagnosis::warning(
                "codex",
                "Codex skips hooks, without a word, until you approve them",
                self.trust_step(),
            ),
        }]
    }
}
