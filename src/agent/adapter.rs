//! What there is to know of one agent. Each agent's file gives what differs from `Agent::PLAIN`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::entry::{self, Fields, Layout, Registration, Trigger};
use super::payload::{Decoded, Payload, PayloadError, ToolNames};
use super::syntax::{self, Extension};
use super::{HookFile, reply};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::{Abilities, Event, Kind, Reply};

pub struct Agent {
    /// As written after `--agent`.
    pub name: &'static str,
    pub title: &'static str,
    /// What its user must do before it runs the hooks.
    pub trust_step: &'static str,
    /// The variables that name the folder in which it was started. The first that is set counts.
    pub project_variables: &'static [&'static str],
    /// The variable that names a file of shell code, which it runs before each of its commands.
    pub shell_file_variable: Option<&'static str>,
    /// Its user approves each entry by its text, so that should stay as it was released.
    pub needs_approval: bool,
    /// Settings in the project that are one person's, and take the same entries.
    pub personal_file: Option<&'static str>,
    /// The setting that turns its hooks off, in words, if one does.
    pub switched_off: fn(&Checkout) -> Option<String>,
    /// What else `doctor` should know.
    pub diagnose: fn(&Checkout) -> Vec<Diagnosis>,
    /// Whether a person is there, and a verdict after the stop can still send the agent back.
    pub can_be_woken: fn(&Checkout) -> bool,
    /// Whether its transcript shows no tool in the last turn that could write without our knowing.
    pub has_only_read: fn(&Payload) -> bool,
    /// Whether its transcript shows that the command of this event has succeeded.
    pub has_succeeded: fn(&Payload) -> Option<bool>,
    /// Where it finds the hooks. Empty if it is for its user to connect.
    pub(super) file: &'static str,
    pub(super) shares_file_of: Option<&'static Agent>,
    pub(super) layout: Layout,
    pub(super) refuses: &'static [Extension],
    /// The key of a reply under which it takes the notice that the binary is missing.
    pub(super) notice_key: &'static str,
    pub(super) triggers: &'static [Trigger],
    pub(super) fields: fn(Trigger) -> Fields,
    /// The agents whose entries it runs too.
    pub(super) borrows: &'static [&'static str],
    /// Whether the payload bears its marks. This is asked only if the `--agent` of the call, which
    /// it gets too, is missing or is one that it borrows.
    pub(super) recognises: fn(&Payload, Option<&str>) -> bool,
    /// It sends an event about a tool to every entry, whatever the entry's matcher.
    pub(super) repeats_tool_events: bool,
    pub(super) tools: ToolNames,
    pub(super) session_field: &'static str,
    /// Where a command names its own folder, if the payload's `cwd` never moves.
    pub(super) folder_field: &'static str,
    pub(super) decode: fn(&Payload, &ToolNames) -> Decoded,
    pub(super) encode: fn(&Kind, Reply) -> Value,
    pub(super) abilities: Abilities,
    pub(super) asks_only_at: Option<&'static str>,
}

impl Agent {
    /// An agent that follows Claude Code's protocol, and has no other trait.
    pub(super) const PLAIN: Self = Self {
        name: "",
        title: "",
        trust_step: "",
        project_variables: &[],
        shell_file_variable: None,
        needs_approval: false,
        personal_file: None,
        switched_off: |_| None,
        diagnose: |_| Vec::new(),
        can_be_woken: |_| false,
        has_only_read: |_| false,
        has_succeeded: |_| None,
        file: "",
        shares_file_of: None,
        layout: Layout::Grouped,
        refuses: &[],
        notice_key: "systemMessage",
        triggers: &[],
        fields: |_| Vec::new(),
        borrows: &[],
        recognises: |_, _| false,
        repeats_tool_events: false,
        tools: ToolNames::new("", ""),
        session_field: "session_id",
        folder_field: "",
        decode: Payload::like_claude,
        encode: reply::like_claude,
        abilities: Abilities::NONE,
        asks_only_at: None,
    };

    /// `None` for an event that we know and have no use for.
    pub fn event(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        let session =
            payload.text(self.session_field).or(payload.text("sessionId")).unwrap_or_default();
        let cwd = payload.text("cwd").or(payload.get("workspace_roots")[0].as_str());
        let cwd = cwd.into_iter().chain(cwd.and(payload.text(self.folder_field)));
        let cwd = Some(PathBuf::from_iter(cwd)).filter(|it| *it != PathBuf::new());
        let kind = (self.decode)(payload, &self.tools)?;
        Ok(kind.map(|kind| Event { session: session.to_owned(), cwd, kind }))
    }

    /// An object; it is not sent if it is empty.
    pub fn answer(&self, kind: &Kind, mut reply: Reply) -> Value {
        // Where no context is taken before a command, only a refusal reaches the model.
        if matches!(kind, Kind::Command(..)) && !self.abilities.hears_before_tools {
            let advice =
                "\nThis command was held back once to tell you so. To go on anyway, run it again.";
            reply.refusal =
                reply.refusal.or(reply.for_agent.take().map(|context| context + advice));
        }
        (self.encode)(kind, reply)
    }

    pub fn abilities(&self, payload: &Payload) -> Abilities {
        let is_now = |event| payload.event_name().ok() == Some(event);
        let asks = self.asks_only_at.map_or(self.abilities.asks, is_now);
        Abilities { asks, ..self.abilities }
    }

    pub fn registration(&self) -> Option<Registration> {
        let Self { name, file, layout, refuses, notice_key, triggers, fields, .. } =
            *self.shares_file_of.unwrap_or(self);
        let entries = entry::entries((name, notice_key), triggers, fields);
        (!file.is_empty()).then_some(Registration { file, layout, refuses, entries })
    }

    /// `None` if it cannot be read.
    pub fn hook_file(&self, checkout: &Checkout) -> Option<Box<dyn HookFile>> {
        self.registration()?.read(&checkout.root).ok()
    }

    /// Every file in which its entries can be.
    pub(super) fn places(&self) -> impl Iterator<Item = Registration> + use<> {
        let personal = self.personal_file.zip(self.registration());
        let personal = personal.map(|(file, it)| Registration { file, ..it });
        self.registration().into_iter().chain(personal)
    }
}

/// The problem, if the first of `files` that has the key sets it.
pub(super) fn first_switch(key: &str, files: impl IntoIterator<Item = PathBuf>) -> Option<String> {
    let (is_set, file) =
        files.into_iter().find_map(|file| Some((peek(&file)[key].as_bool()?, file)))?;
    is_set.then(|| format!("{key} is set in {}", file.display()))
}

/// A settings file that we only look at. One that cannot be read says nothing.
pub(super) fn peek(path: &Path) -> Value {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    syntax::parse(&text).ok().and_then(|root| root.to_serde_value()).unwrap_or_default()
}

/// An agent's own folder: where `variable` says, or else `default` in the user's home.
pub(super) fn user_folder(variable: &str, default: &str) -> PathBuf {
    let in_home = || std::env::home_dir().unwrap_or_default().join(default);
    std::env::var_os(variable).map_or_else(in_home, Into::into)
}
