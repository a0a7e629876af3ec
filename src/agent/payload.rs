//! The JSON that an agent sends. Fields are looked up one by one, so the rest may be anything.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::hook::{Event, Kind};
use crate::shell::{Dialect, files_in_patch};

#[derive(Debug, thiserror::Error)]
pub enum PayloadError {
    #[error("expected one JSON payload on standard input")]
    NotJson(#[from] serde_json::Error),
    #[error("the payload names no event")]
    NoEvent,
    #[error("there is nothing to do for the event {0:?}")]
    UnknownEvent(String),
}

pub struct Payload(Value);

impl Payload {
    pub fn parse(bytes: &[u8]) -> Result<Self, PayloadError> {
        let text = String::from_utf8_lossy(bytes);
        let fields: BTreeMap<String, &RawValue> =
            serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        // JavaScript lets a message end in half an emoji, which must cost only that field.
        let read = |(key, raw): (String, &RawValue)| {
            (key, serde_json::from_str::<Value>(raw.get()).unwrap_or_default())
        };
        Ok(Self(fields.into_iter().map(read).collect()))
    }

    /// The value at a dotted path, or `null`.
    pub(super) fn get(&self, path: &str) -> &Value {
        path.split('.').fold(&self.0, |value, key| &value[key])
    }

    pub(super) fn has(&self, path: &str) -> bool {
        !self.get(path).is_null()
    }

    pub(super) fn text(&self, path: &str) -> Option<&str> {
        self.get(path).as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn is_true(&self, path: &str) -> bool {
        self.get(path) == true
    }

    pub(super) fn event_name(&self) -> Result<&str, PayloadError> {
        self.text("hook_event_name").ok_or(PayloadError::NoEvent)
    }

    pub(super) fn unknown_event(&self) -> PayloadError {
        self.event_name()
            .map_or_else(|error| error, |name| PayloadError::UnknownEvent(name.to_owned()))
    }

    pub(super) fn session_start(&self, is_awaited: bool) -> Kind {
        Kind::SessionStart { is_compaction: self.text("source") == Some("compact"), is_awaited }
    }

    /// The shell command at `path`, if there is one.
    pub(super) fn command(&self, path: &str, dialect: Dialect) -> Option<Kind> {
        self.text(path).map(|command| Kind::Command(command.to_owned(), dialect))
    }

    /// `None` for a command that was sent to the background, since that has not ended.
    pub(super) fn after_command(&self, arguments: &str, dialect: Dialect) -> Option<Kind> {
        let is_running = ["run_in_background", "is_background"]
            .iter()
            .any(|key| self.get(arguments)[key] == true);
        self.get(arguments)["command"]
            .as_str()
            .filter(|_| !is_running)
            .map(|text| Kind::AfterCommand(text.to_owned(), dialect))
    }

    /// The files that an edit tool writes, given its arguments at `path`.
    pub(super) fn edited_files(&self, path: &str) -> Vec<PathBuf> {
        let arguments = self.get(path);
        let named =
            ["file_path", "notebook_path", "path"].iter().find_map(|key| arguments[key].as_str());
        if let Some(file) = named {
            return vec![file.into()];
        }
        let patch = [arguments, &arguments["command"], &arguments["input"]]
            .into_iter()
            .find_map(Value::as_str);
        files_in_patch(patch.unwrap_or_default()).map(PathBuf::from).collect()
    }

    pub(super) fn prompt(&self) -> Kind {
        Kind::Prompt(self.text("prompt").unwrap_or_default().to_owned())
    }

    /// An event in the session that the field `session` names.
    pub(super) fn event(&self, session: &str, kind: Option<Kind>) -> Option<Event> {
        let session = self.text(session).unwrap_or_default().to_owned();
        Some(Event { session, cwd: self.text("cwd").map(PathBuf::from), kind: kind? })
    }
}

/// The shell of an agent that has one tool for every system.
pub(super) const SYSTEM_SHELL: Dialect =
    if cfg!(windows) { Dialect::PowerShell } else { Dialect::Posix };
