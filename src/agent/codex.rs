//! Codex CLI. It drops a whole reply that has one field too many.

use std::fs;

use serde_json::Value;

use super::entry::{CHECKING_CHANGES, CHECKING_COMMAND, CHECKING_EDIT, Call, Entry, SETTING_UP};
use super::payload::SYSTEM_SHELL;
use super::syntax::Extension;
use super::{Agent, Payload, PayloadError, Registration, Settings, claude};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::Purpose::{AfterTool, BeforeEdit, Core, End, Prompt};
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
            ("UserPromptSubmit", _) => Some(payload.prompt()),
            ("PreToolUse", Some("apply_patch")) => {
                Some(Kind::BeforeEdit(payload.edited_files("tool_input")))
            }
            ("PostToolUse", Some("apply_patch")) => {
                Some(Kind::AfterEdit(payload.edited_files("tool_input")))
            }
            ("PostToolUse", Some("Bash")) => payload.after_command("tool_input", SYSTEM_SHELL),
            ("SessionEnd", _) => Some(Kind::SessionEnd),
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
        let on = |trigger, status| {
            Entry::with_status(trigger, Call::plain(self.name()), "commandWindows", status)
        };
        let start = Call::at_start(self.name(), "systemMessage");
        let entries = vec![
            Entry::with_status(("SessionStart", None, Core), start, "commandWindows", SETTING_UP),
            on(("PreToolUse", Some("Bash"), Core), CHECKING_COMMAND),
            on(("Stop", None, Core), CHECKING_CHANGES),
            on(("UserPromptSubmit", None, Prompt), SETTING_UP),
            on(("PreToolUse", Some("apply_patch"), BeforeEdit), CHECKING_EDIT),
            on(("PostToolUse", Some("apply_patch|Bash"), AfterTool), CHECKING_EDIT),
            on(("SessionEnd", None, End), CHECKING_CHANGES),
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
        let root = checkout.main_root().unwrap_or(&checkout.root);
        let places =
            Settings::read(root, self.registration()).map(|own| own.places()).unwrap_or_default();
        let is_approved = |(event, group, handler): &(&str, usize, usize)| {
            let key = format!(
                "{}:{}:{group}:{handler}",
                root.join(SETTINGS).display(),
                snake_case(event)
            );
            let state = &settings["hooks"]["state"][key];
            state["trusted_hash"].is_string() && state["enabled"] != false
        };
        let waiting: Vec<_> =
            places.iter().filter(|place| !is_approved(place)).map(|place| place.0).collect();
        vec![match waiting.is_empty() && !places.is_empty() {
            true => Diagnosis::ok(
                "codex",
                "each hook has an approval on record; /hooks shows whether it is current",
            ),
            false => Diagnosis::warning(
                "codex",
                format!(
                    "Codex skips hooks, without a word, until you approve them: {}",
                    waiting.join(", ")
                ),
                self.trust_step(),
            ),
        }]
    }
}

/// Codex files an approval under `pre_tool_use` for `PreToolUse`.
fn snake_case(event: &str) -> String {
    let gap = |(at, letter): (usize, char)| {
        (at > 0 && letter.is_uppercase()).then_some('_').into_iter().chain([letter])
    };
    event.char_indices().flat_map(gap).collect::<String>().to_lowercase()
}
