//! Codex CLI. It drops a whole reply that has one field too many.

use std::fs;

use serde_json::Value;

use super::entry::{self, Layout};
use super::payload::{SYSTEM_SHELL, ToolNames};
use super::settings::Settings;
use super::syntax::Extension;
use super::{Agent, Payload, PayloadError, Registration, claude};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::Purpose::{AfterTool, BeforeEdit, Core, End, Prompt};
use crate::hook::{Abilities, Event, Kind, Reply};

const SETTINGS: &str = ".codex/hooks.json";

pub struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn recognises(&self, payload: &Payload, _: Option<&str>) -> bool {
        payload.has("turn_id")
    }

    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        let tools =
            ToolNames { shell: "Bash", edit: "apply_patch", finish: "", dialect: SYSTEM_SHELL };
        claude::decode_alike(payload, &tools)
    }

    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        claude::encode(kind, reply)
    }

    fn registration(&self) -> Option<Registration> {
        Some(registration())
    }

    fn abilities(&self, _: &Payload) -> Abilities {
        Abilities { hears_before_tools: true, records_status: true, ..Abilities::default() }
    }

    fn has_succeeded(&self, payload: &Payload) -> Option<bool> {
        super::transcript::has_succeeded(
            payload.text("transcript_path")?.as_ref(),
            payload.text("tool_use_id")?,
            payload.text("cwd")?,
        )
    }

    fn needs_approval(&self) -> bool {
        true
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
        let own = Settings::from_text(fs::read_to_string(root.join(SETTINGS)).ok(), registration());
        let places = own.map(|own| own.places()).unwrap_or_default();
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

fn registration() -> Registration {
    let triggers = [
        ("SessionStart", None, Core),
        ("PreToolUse", Some("Bash"), Core),
        ("Stop", None, Core),
        ("UserPromptSubmit", None, Prompt),
        ("PreToolUse", Some("apply_patch"), BeforeEdit),
        ("PostToolUse", Some("apply_patch|Bash"), AfterTool),
        ("SessionEnd", None, End),
    ];
    let fields = |trigger| entry::with_status(trigger, "commandWindows");
    let entries = entry::entries(("codex", "systemMessage"), &triggers, fields);
    Registration { file: SETTINGS, layout: Layout::Grouped, refuses: Extension::ALL, entries }
}

/// Codex files an approval under `pre_tool_use` for `PreToolUse`.
fn snake_case(event: &str) -> String {
    let gap = |(at, letter): (usize, char)| {
        (at > 0 && letter.is_uppercase()).then_some('_').into_iter().chain([letter])
    };
    event.char_indices().flat_map(gap).collect::<String>().to_lowercase()
}
