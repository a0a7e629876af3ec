//! Codex CLI. It drops a whole reply that has one field too many.

use std::fs;

use serde_json::Value;

use super::adapter::user_folder;
use super::payload::ToolNames;
use super::settings::Settings;
use super::syntax::Extension;
use super::{Agent, entry};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::Abilities;
use crate::hook::Purpose::{AfterTool, BeforeEdit, Core, End, Prompt};

const SETTINGS: &str = ".codex/hooks.json";

pub static CODEX: Agent = Agent {
    name: "codex",
    title: "Codex",
    trust_step: "In Codex, trust this folder, then approve each checkrein hook with /hooks.",
    needs_approval: true,
    abilities: Abilities { hears_before_tools: true, records_status: true, ..Abilities::NONE },
    triggers: &[
        ("SessionStart", None, Core),
        ("PreToolUse", Some("Bash"), Core),
        ("Stop", None, Core),
        ("UserPromptSubmit", None, Prompt),
        ("PreToolUse", Some("apply_patch"), BeforeEdit),
        ("PostToolUse", Some("apply_patch|Bash"), AfterTool),
        ("SessionEnd", None, End),
    ],
    file: SETTINGS,
    refuses: Extension::ALL,
    fields: |trigger| entry::with_status(trigger, "commandWindows"),
    tools: ToolNames::new("Bash", "apply_patch"),
    recognises: |payload, _| payload.has("turn_id"),
    has_succeeded: super::transcript::has_succeeded,
    diagnose,
    ..Agent::PLAIN
};

fn diagnose(checkout: &Checkout) -> Vec<Diagnosis> {
    let config = user_folder("CODEX_HOME", ".codex").join("config.toml");
    let text = fs::read_to_string(&config).unwrap_or_default();
    let settings: Value = toml::from_str(&text).unwrap_or_default();
    if settings["features"]["hooks"] == false || settings["features"]["codex_hooks"] == false {
        let problem = format!("hooks are disabled under [features] in {}", config.display());
        return vec![Diagnosis::error("codex", problem, "Remove that key.")];
    }
    // A linked worktree uses the main checkout's file and approvals.
    let root = checkout.main_root().unwrap_or(&checkout.root);
    let text = fs::read_to_string(root.join(SETTINGS)).ok();
    let own = CODEX.registration().map(|it| Settings::from_text(text, it));
    let places = own.and_then(Result::ok).map(|own| own.places()).unwrap_or_default();
    let is_approved = |(event, group, handler): &(&str, usize, usize)| {
        let (file, event) = (root.join(SETTINGS), snake_case(event));
        let key = format!("{}:{event}:{group}:{handler}", file.display());
        let state = &settings["hooks"]["state"][key];
        state["trusted_hash"].is_string() && state["enabled"] != false
    };
    let waiting: Vec<_> =
        places.iter().filter(|place| !is_approved(place)).map(|place| place.0).collect();
    if waiting.is_empty() && !places.is_empty() {
        let news = "each hook has an approval on record; /hooks shows whether it is current";
        return vec![Diagnosis::ok("codex", news)];
    }
    let names = waiting.join(", ");
    let problem = format!("Codex skips hooks, without a word, until you approve them: {names}");
    vec![Diagnosis::warning("codex", problem, CODEX.trust_step)]
}

/// Codex files an approval under `pre_tool_use` for `PreToolUse`.
fn snake_case(event: &str) -> String {
    let gap = |(at, letter): (usize, char)| {
        (at > 0 && letter.is_uppercase()).then_some('_').into_iter().chain([letter])
    };
    event.char_indices().flat_map(gap).collect::<String>().to_lowercase()
}
