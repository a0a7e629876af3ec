//! The agents: one adapter each, which turns payloads into events and replies into JSON.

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
mod settings;
mod syntax;
mod transcript;
mod vscode;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

pub use entry::{INSTALL_SCRIPT, Lookup, Registration, WAKE};
pub use payload::{Payload, PayloadError};

use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::digest;
use crate::hook::{Abilities, Event, Kind, Reply};
use crate::store::State;

use entry::Layout;
use hook_file::{HookFile, HookFileError};
use plugin::Plugin;
use settings::Settings;

pub trait Agent: Sync + std::panic::RefUnwindSafe {
    /// As written after `--agent`.
    fn name(&self) -> &'static str;
    fn title(&self) -> &'static str;
    /// `None` for an event that we know and have no use for.
    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError>;
    /// An object; it is not sent if it is empty.
    fn encode(&self, kind: &Kind, reply: Reply) -> Value;
    /// `None` if it is for its user to connect.
    fn registration(&self) -> Option<Registration>;
    /// Settings in the project that are one person's, and take the same entries.
    fn personal_file(&self) -> Option<&'static str> {
        None
    }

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

    fn abilities(&self, _payload: &Payload) -> Abilities {
        Abilities::default()
    }

    /// Whether a person is there, and a verdict after the stop can still send the agent back.
    fn can_be_woken(&self, _checkout: &Checkout) -> bool {
        false
    }

    /// Whether its transcript shows no tool in the last turn that could write without our knowing.
    fn has_only_read(&self, _payload: &Payload) -> bool {
        false
    }

    /// Whether its transcript shows that the command of this event has succeeded.
    fn has_succeeded(&self, _payload: &Payload) -> Option<bool> {
        None
    }

    /// Its user approves each entry by its text, so that should stay as it was released.
    fn needs_approval(&self) -> bool {
        false
    }

    /// The agents whose entries it runs too.
    fn borrows(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether the payload bears its marks. This is asked only if `entry`, the `--agent` of the
    /// call, is missing or is one that it borrows.
    fn recognises(&self, _payload: &Payload, _entry: Option<&str>) -> bool {
        false
    }

    /// It sends an event about a tool to every entry, whatever the entry's matcher.
    fn repeats_tool_events(&self) -> bool {
        false
    }
}

/// The first is the default. A payload is matched against them from the last to the first.
pub static ALL: [&dyn Agent; 11] = [
    &claude::Claude,
    &codex::Codex,
    &copilot::Copilot,
    &gemini::Gemini,
    &vscode::VsCode,
    &cursor::Cursor,
    &droid::Droid,
    &qwen::Qwen,
    &opencode::OpenCode,
    &pi::Pi,
    &generic::Generic,
];

pub fn named(name: &str) -> Option<&'static dyn Agent> {
    ALL.into_iter().find(|agent| agent.name() == name)
}

/// Each file once, with the first of `agents` that reads it.
pub fn registrations<'a>(agents: &[&'a dyn Agent]) -> Vec<(&'a dyn Agent, Registration)> {
    let mut files = std::collections::HashSet::new();
    let all = agents.iter().filter_map(|agent| Some((*agent, agent.registration()?)));
    all.filter(|(_, registration)| files.insert(registration.file)).collect()
}

fn places_of(agent: &dyn Agent) -> impl Iterator<Item = Registration> + use<> {
    let personal = agent
        .personal_file()
        .zip(agent.registration())
        .map(|(file, shared)| Registration { file, ..shared });
    agent.registration().into_iter().chain(personal)
}

/// Every file in which entries of ours can be, once.
pub fn places() -> Vec<(&'static dyn Agent, Registration)> {
    let mut files = std::collections::HashSet::new();
    let all = ALL.into_iter().flat_map(|agent| places_of(agent).map(move |place| (agent, place)));
    all.filter(|(_, place)| files.insert(place.file)).collect()
}

/// The entry's `--agent` decides, unless the payload is from an agent that borrows that entry.
pub fn calling(payload: &Payload, entry: Option<&str>) -> &'static dyn Agent {
    let mut possible =
        ALL.into_iter().rev().filter(|it| entry.is_none_or(|entry| it.borrows().contains(&entry)));
    let recognised = possible.find(|agent| agent.recognises(payload, entry));
    recognised.or_else(|| named(entry?)).unwrap_or(ALL[0])
}

/// Whether another entry gets this event too and acts on it, so that this one must keep quiet.
pub fn is_duplicate(
    agent: &dyn Agent,
    payload: &Payload,
    entry: Option<&str>,
    project: &Path,
    kind: &Kind,
) -> bool {
    let is_borrowed = entry.is_none_or(|it| it == ALL[0].name())
        && agent.borrows().contains(&ALL[0].name())
        && (payload.event_name().is_ok() || entry.is_some());
    let is_repeated = agent.repeats_tool_events() && payload.has("tool_use_id");
    let Some(checkout) =
        (is_borrowed || is_repeated).then(|| Checkout::containing(project)).flatten()
    else {
        return false;
    };
    let has_own_entry = || {
        let own = agent.registration().and_then(|it| it.read(&checkout.root).ok());
        own.is_some_and(|it| {
            it.missing_events(kind.purpose()).is_empty() && it.obstacle().is_none()
        })
    };
    (is_borrowed && has_own_entry())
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

/// Never "allow", which would skip the user's own permission rules.
fn permission(reply: &Reply) -> Option<Value> {
    let word = reply.refusal.as_ref().map(|_| "deny").or(reply.question.as_ref().map(|_| "ask"));
    word.map(Value::from)
}

/// An object of the fields that have a value. A `null` voids a whole reply in some agents.
fn object<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// The reply that Claude Code defined, and that Codex and Gemini follow. A refusal goes inside
/// `hookSpecificOutput` only for `PreToolUse`.
fn claude_style_reply(event: &str, reply: Reply) -> Value {
    let permission = permission(&reply).filter(|_| event == "PreToolUse");
    let Reply { refusal, question, for_user, for_agent } = reply;
    let (denial, block) =
        if event == "PreToolUse" { (refusal.or(question), None) } else { (None, refusal) };
    let specific = (denial.is_some() || for_agent.is_some()).then(|| {
        object([
            ("hookEventName", Some(event.into())),
            ("permissionDecision", permission),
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

/// An error if the first of `files` that has the key sets it.
fn switched_off(
    agent: &dyn Agent,
    key: &str,
    files: impl IntoIterator<Item = PathBuf>,
) -> Vec<Diagnosis> {
    let switch = files.into_iter().find_map(|file| Some((peek(&file)[key].as_bool()?, file)));
    let problem = switch
        .filter(|(is_set, _)| *is_set)
        .map(|(_, file)| format!("{key} is set in {}", file.display()));
    Vec::from_iter(problem.map(|it| Diagnosis::error(agent.name(), it, "Remove that key.")))
}

/// A settings file that we only look at. One that cannot be read says nothing.
fn peek(path: &Path) -> Value {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    syntax::parse(&text).ok().and_then(|root| root.to_serde_value()).unwrap_or_default()
}

/// An agent's own folder: where `variable` says, or else `default` in the user's home.
fn user_folder(variable: &str, default: &str) -> PathBuf {
    std::env::var_os(variable)
        .map_or_else(|| std::env::home_dir().unwrap_or_default().join(default), Into::into)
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
                Box::new(Plugin::new(self.file, agent, source, original))
            }
            _ => Box::new(Settings::from_text(original, self)?),
        })
    }
}
