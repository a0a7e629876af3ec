//! What became of each command that the repository has.

use serde::Serialize;

use super::candidate::Candidate;
use super::role::Role;
use crate::project::command::{Command, Rank};
use crate::text::clip;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Used,
    Covered,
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

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Used => "used",
            Self::Covered => "covered",
            Self::LeftOut => "left out",
        }
    }
}

impl Listed {
    pub fn short_command(&self) -> String {
        clip(&self.command.split_whitespace().collect::<Vec<_>>().join(" "), 100).into_owned()
    }
}

/// Lists the candidate, and the command that it is a piece of.
pub fn add(entries: &mut Vec<Listed>, candidate: &Candidate, status: Status, reason: String) {
    let Command { text, dir, source, rank, .. } = &candidate.command;
    // What we only guessed at is not the repository's, so only its use is news.
    if status == Status::Covered && matches!(rank, Rank::Task | Rank::Default) {
        return;
    }
    let own = Listed {
        command: if dir.is_root() { text.clone() } else { format!("cd {dir} && {text}") },
        source: source.clone(),
        status,
        reason,
        is_gap: status == Status::LeftOut && candidate.role == Role::Check,
    };
    let whole = candidate.whole.clone().map(|command| Listed {
        command,
        source: source.clone(),
        status: Status::Covered,
        reason: "its parts are listed one by one".to_owned(),
        is_gap: false,
    });
    for entry in [own].into_iter().chain(whole) {
        let is_listed = |it: &Listed| (&it.command, &it.source) == (&entry.command, source);
        if entry.status == Status::Used || !entries.iter().any(is_listed) {
            entries.push(entry);
        }
    }
}

/// One line for the commands of a source that share their status and reason.
pub fn lines(entries: &[Listed]) -> Vec<(Status, String)> {
    let mut groups: Vec<(&Listed, Vec<String>)> = Vec::new();
    for entry in entries {
        let command = format!("`{}`", entry.short_command());
        let is_alike = |own: &Listed| {
            (own.status, &own.reason, &own.source) == (entry.status, &entry.reason, &entry.source)
        };
        match groups.iter_mut().find(|(own, _)| is_alike(own)) {
            Some((_, commands)) => commands.push(command),
            None => groups.push((entry, vec![command])),
        }
    }
    groups.sort_by_key(|(entry, _)| (entry.status as u8, entry.is_gap));
    let line = |(entry, commands): (&Listed, Vec<String>)| {
        let source = entry.source.trim_start_matches(".github/workflows/");
        (
            entry.status,
            format!("{} ({source}): {}", commands.join(", "), entry.reason)
                .replace(char::is_control, " "),
        )
    };
    groups.into_iter().map(line).collect()
}

/// For the user to hand to their agent, if a command was left out.
pub fn prompt(entries: &[Listed]) -> Option<String> {
    entries.iter().find(|entry| entry.status == Status::LeftOut)?;
    let gaps: Vec<_> = entries
        .iter()
        .filter(|it| it.is_gap)
        .take(5)
        .map(|it| format!("`{}`", it.short_command()))
        .collect();
    let first =
        if gaps.is_empty() { String::new() } else { format!(", first of all {}", gaps.join(", ")) };
    Some(format!(
        "The end of checkrein.toml lists commands that were left out, each with its cause{first}. \
         For each one that checks the code and can run locally, add a [[check]], and a [[setup]] step for what it needs. \
         Add nothing that publishes, deploys or needs a secret. \
         Then run `checkrein doctor --try`, and fix the file until it reports no error."
    ))
}
