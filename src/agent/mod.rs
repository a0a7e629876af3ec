//! The agents: one adapter each, which turns payloads into events and replies into JSON.

mod adapter;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod droid;
mod entry;
mod gemini;
mod generic;
mod hook_file;
mod opencode;
mod payload;
mod pi;
mod plugin;
mod qwen;
mod reply;
mod settings;
mod syntax;
mod transcript;
mod vscode;

use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;

use crate::checkout::Checkout;
use crate::digest;
use crate::hook::Kind;
use crate::store::State;
pub use adapter::Agent;
use entry::Layout;
pub use entry::{INSTALL_SCRIPT, Lookup, Registration, WAKE};
use hook_file::{HookFile, HookFileError};
pub use payload::{Payload, PayloadError};
use plugin::Plugin;
use settings::Settings;

/// The first is the default. A payload is matched against them from the last to the first.
pub static ALL: [&Agent; 11] = [
    &claude::CLAUDE,
    &codex::CODEX,
    &copilot::COPILOT,
    &gemini::GEMINI,
    &vscode::VS_CODE,
    &cursor::CURSOR,
    &droid::DROID,
    &qwen::QWEN,
    &opencode::OPEN_CODE,
    &pi::PI,
    &generic::GENERIC,
];

pub fn named(name: &str) -> Option<&'static Agent> {
    ALL.into_iter().find(|agent| agent.name == name)
}

/// Each file once, with the first of `agents` that reads it.
pub fn registrations<'a>(agents: &[&'a Agent]) -> Vec<(&'a Agent, Registration)> {
    let all = agents.iter().filter_map(|agent| Some((*agent, agent.registration()?)));
    all.unique_by(|(_, registration)| registration.file).collect()
}

/// Every file in which entries of ours can be, once.
pub fn places() -> impl Iterator<Item = (&'static Agent, Registration)> {
    let owners = ALL.into_iter().filter(|agent| agent.shares_file_of.is_none());
    owners.flat_map(|agent| agent.places().map(move |place| (agent, place)))
}

/// The entry's `--agent` decides, unless the payload is from an agent that borrows that entry.
pub fn calling(payload: &Payload, entry: Option<&str>) -> &'static Agent {
    let mut possible =
        ALL.into_iter().rev().filter(|it| entry.is_none_or(|own| it.borrows.contains(&own)));
    let recognised = possible.find(|agent| (agent.recognises)(payload, entry));
    recognised.or_else(|| named(entry?)).unwrap_or(ALL[0])
}

/// Whether another entry gets this event too and acts on it, so that this one must keep quiet.
pub fn is_duplicate(
    agent: &Agent,
    payload: &Payload,
    entry: Option<&str>,
    project: &Path,
    kind: &Kind,
) -> bool {
    let is_borrowed = entry.is_none_or(|it| it == ALL[0].name)
        && agent.borrows.contains(&ALL[0].name)
        && (payload.event_name().is_ok() || entry.is_some());
    let is_repeated = agent.repeats_tool_events && payload.has("tool_use_id");
    let Some(checkout) =
        (is_borrowed || is_repeated).then(|| Checkout::containing(project)).flatten()
    else {
        return false;
    };
    let serves = |it: Box<dyn HookFile>| {
        it.missing_events(kind.purpose()).is_empty() && it.obstacle().is_none()
    };
    (is_borrowed && agent.hook_file(&checkout).is_some_and(serves))
        || (is_repeated && !is_first_delivery(&checkout, payload, entry))
}

fn is_first_delivery(checkout: &Checkout, payload: &Payload, entry: Option<&str>) -> bool {
    const FOLDER: &str = "deliveries";
    let state = State::in_git_dir(&checkout.git_dir);
    state.prune(FOLDER, Duration::from_secs(3600));
    let fields = ["session_id", "hook_event_name", "hookEventName", "tool_use_id", "tool_input"];
    let name =
        digest::of_text(format!("{entry:?}{:?}", fields.map(|it| payload.get(it).to_string())));
    let made = state.prepare(&format!("{FOLDER}/{name}")).and_then(std::fs::File::create_new);
    !made.is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists)
}

impl Registration {
    pub fn read(self, root: &Path) -> Result<Box<dyn HookFile>, HookFileError> {
        match std::fs::read_to_string(root.join(self.file)) {
            Ok(text) => self.parse(Some(text)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => self.parse(None),
            Err(error) => Err(HookFileError { file: self.file, cause: error.to_string() }),
        }
    }

    pub fn parse(self, original: Option<String>) -> Result<Box<dyn HookFile>, HookFileError> {
        Ok(match self.layout {
            Layout::Plugin { agent, source } => {
                let text = original.clone().unwrap_or_default();
                Box::new(Plugin { file: self.file, agent, source, original, text })
            }
            _ => Box::new(Settings::from_text(original, self)?),
        })
    }
}
