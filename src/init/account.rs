//! What became of each command that the repository has.

use serde::Serialize;

use super::candidate::Candidate;
use super::role::Role;
use crate::project::command::{Command, Rank};
use crate::project::tools::Aspect;
use crate::text::one_line;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Used,
    Covered,
    /// It is left out, and nothing is missing for that.
    #[serde(rename = "left-out")]
    Needless,
    LeftOut,
}

#[derive(Clone, Serialize)]
pub struct Listed {
    pub command: String,
    pub source: String,
    pub status: Status,
    pub reason: String,
    /// It looks like a check, and nothing stands for it.
    #[serde(skip)]
    pub is_gap: bool,
}

impl Listed {
    pub fn short_command(&self) -> String {
        one_line(&self.command, 100)
    }
}

/// Lists the candidate, and the command that it is a piece of.
pub fn add(entries: &mut Vec<Listed>, candidate: &Candidate, status: Status, reason: String) {
    let Command { text, dir, source, rank, .. } = &candidate.command;
    // What we only guessed at is not the repository's, so only its use is news.
    if matches!(status, Status::Covered | Status::Needless)
        && matches!(rank, Rank::Task | Rank::Default)
    {
        return;
    }
    let needs_service = candidate.kind == Aspect::Test && !candidate.command.services.is_empty();
    let command = if dir.is_root() { text.clone() } else { format!("cd {dir} && {text}") };
    let is_gap = status == Status::LeftOut && (candidate.role == Role::Check || needs_service);
    let own = Listed { command, source: source.clone(), status, reason, is_gap };
    let status = if status == Status::Used { status } else { Status::Needless };
    let (reason, is_gap) = ("its parts are listed one by one".to_owned(), false);
    let line = |command| Listed { command, status, reason, is_gap, ..own.clone() };
    let whole = candidate.entry.clone().map(line);
    for entry in [own].into_iter().chain(whole) {
        let is_listed = |it: &Listed| (&it.command, &it.source) == (&entry.command, source);
        if entry.status == Status::Used || !entries.iter().any(is_listed) {
            entries.push(entry);
        }
    }
}

/// For the user to hand to their agent.
pub const PROMPT: &str = "Finish checkrein.toml: run `checkrein init --guide`, and follow it.";
