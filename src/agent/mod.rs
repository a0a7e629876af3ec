//! The agents: one adapter each, which turns payloads into events and replies into JSON.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod entry;
mod gemini;
mod payload;
mod settings;
mod syntax;

use std::path::Path;

use serde_json::Value;

pub use entry::Registration;
pub use payload::{Payload, PayloadError};
pub use settings::Settings;

use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::{Event, Kind, Reply};

pub trait Agent: Sync + std::panic::RefUnwindSafe {
    /// As written after `--agent`.
    fn name(&self) -> &'static str;
    fn title(&self) -> &'static str;
    /// Whether the payload bears this agent's marks. `entry` is the `--agent` that came with it.
    fn recognises(&self, payload: &Payload, entry: Option<&str>) -> bool;
    /// `None` for an event that we know and have no use for.
    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError>;
    /// An object; it is not sent if it is empty.
    fn encode(&self, kind: &Kind, reply: Reply) -> Value;
    fn registration(&self) -> Registration;
    /// What its user must do before it runs the hooks.
    fn trust_step(&self) -> &'static str;
    /// What `doctor` should know, beyond whether the entries are there.
    fn diagnose(&self, _checkout: &Checkout) -> Vec<Diagnosis> {
        Vec::new()
    }

    /// The variables that name the folder in which it was started. The first that is set counts.
    fn project_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// The variable that names a file of shell code, which it runs before each of its commands.
    fn shell_file_variable(&self) -> Option<&'static str> {
        None
    }

    fn can_block_prompts(&self) -> bool {
        false
    }

    /// Whether this call came through Claude Code's entry, which some other agents also run.
    fn is_borrowed_call(&self, _payload: &Payload, _entry: Option<&str>) -> bool {
        false
    }
}

/// The first is the default. A payload is matched against them from the last to the first.
pub static ALL: [&dyn Agent; 5] =
    [&claude::Claude, &codex::Codex, &copilot::Copilot, &gemini::Gemini, &cursor::Cursor];

pub fn named(name: &str) -> Option<&'static dyn Agent> {
    ALL.into_iter().find(|agent| agent.name() == name)
}

/// The payload decides, because an entry may be run by an agent that it was not written for.
pub fn calling(payload: &Payload, entry: Option<&str>) -> &'static dyn Agent {
    let recognised = ALL.into_iter().rev().find(|agent| agent.recognises(payload, entry));
    recognised.or_else(|| named(entry?)).unwrap_or(ALL[0])
}

/// Whether the agent's own entry will get this event too, so that a borrowed one must keep quiet.
pub fn is_duplicate(
    agent: &dyn Agent,
    payload: &Payload,
    entry: Option<&str>,
    project: &Path,
    kind: &Kind,
) -> bool {
    let has_own_entries = || {
        let settings =
            Settings::read(&Checkout::containing(project)?.root, agent.registration()).ok()?;
        let has_entry = settings.missing_events(kind.purpose()).is_empty();
        Some(has_entry && settings.obstacle().is_none())
    };
    agent.is_borrowed_call(payload, entry) && has_own_entries() == Some(true)
}

/// An object of the fields that have a value. A `null` voids a whole reply in some agents.
fn object<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// The reply that Claude Code defined, and that Codex and Gemini follow. A refusal goes inside
/// `hookSpecificOutput` only for `PreToolUse`.
fn claude_style_reply(event: &str, reply: Reply) -> Value {
    let Reply { refusal, for_user, for_agent } = reply;
    let (denial, block) = if event == "PreToolUse" { (refusal, None) } else { (None, refusal) };
    let specific = (denial.is_some() || for_agent.is_some()).then(|| {
        object([
            ("hookEventName", Some(event.into())),
            ("permissionDecision", denial.is_some().then(|| "deny".into())),
            ("permissionDecisionReason", denial.map(Value::from)),
            ("additionalContext", for_agent.map(Value::from)),
        ])
    });
    object([
        ("decision", block.is_some().then(|| "block".into())),
        ("reason", block.map(Value::from)),
        ("systemMessage", for_user.map(Value::from)),
        ("hookSpecificOutput", specific),
    ])
}

/// For an agent that shows the user nothing at a session's start: the model hears it all.
fn context_with_notice(reply: Reply) -> Option<String> {
    let notice =
        reply.for_user.map(|notice| format!("{notice}\nTell the user, who cannot see this."));
    match (reply.for_agent, notice) {
        (Some(context), Some(notice)) if !notice.contains(&context) => {
            Some(format!("{context}\n{notice}"))
        }
        (context, notice) => notice.or(context),
    }
}

/// For an agent that takes no context before a command: only a refusal reaches its model.
fn context_as_refusal(mut reply: Reply) -> Reply {
    let context = reply.for_agent.take().map(|context| format!("{context}\nThis command was held back once to tell you so. To go on anyway, run it again."));
    Reply { refusal: reply.refusal.or(context), ..reply }
}

fn all_hooks_disabled(agent: &dyn Agent, file: &Path) -> Diagnosis {
    let problem = format!("disableAllHooks is set in {}", file.display());
    Diagnosis::error(agent.name(), problem, "Remove that key.")
}

/// A settings file that we only look at. One that cannot be read says nothing.
fn peek(path: &Path) -> Value {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    syntax::parse(&text).ok().and_then(|root| root.to_serde_value()).unwrap_or_default()
}

/// An agent's own folder: where `variable` says, or else `default` in the user's home.
fn user_folder(variable: &str, default: &str) -> std::path::PathBuf {
    std::env::var_os(variable)
        .map_or_else(|| std::env::home_dir().unwrap_or_default().join(default), Into::into)
}
