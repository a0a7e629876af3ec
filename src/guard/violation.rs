//! A rule that holds, and the words in which the agent hears of it.

use std::fmt;

use super::ANY_PROGRAM;
use super::conditions::Grounds;
use crate::config::{Action, Rule};

pub struct Violation<'a> {
    pub rule: &'a Rule,
    /// The entry of the rule's `commands` that matched.
    pub denied: String,
    /// The offending command, without the launchers around it.
    pub command: String,
    pub advice: Option<Advice>,
    pub kind: Offending,
    pub grounds: Grounds,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Offending {
    Command,
    /// It would install the very tool that the rule advises.
    Bootstrap,
    /// For these two, `denied` is a file.
    Edit,
    Read,
}

pub enum Advice {
    /// Does what this very command would have done.
    Replacement(String),
    General(String),
}

impl Advice {
    pub fn command(&self) -> &str {
        let (Self::Replacement(command) | Self::General(command)) = self;
        command
    }
}

impl Violation<'_> {
    /// Names the rule in `stats`.
    pub fn rule_name(&self) -> String {
        match self.kind {
            Offending::Edit => format!("changing {}", self.rule.edits.first_text()),
            Offending::Read => format!("reading {}", self.rule.reads.first_text()),
            _ if self.rule.commands.iter().any(|it| it.to_string() == self.denied) => {
                self.denied.clone()
            }
            _ => ANY_PROGRAM.to_owned(),
        }
    }
}

impl fmt::Display for Violation<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stance = match self.rule.action {
            Action::Deny => "does not allow",
            Action::Ask => "needs the user's approval for",
            Action::Warn => "advises against",
        };
        let verb = match self.kind {
            Offending::Edit => "changing ",
            Offending::Read => "reading ",
            _ => "",
        };
        write!(formatter, "This repository {stance} {verb}`{}`", self.denied)?;
        match &self.grounds.branch {
            Some(branch) => write!(formatter, " on the branch `{branch}`.")?,
            None => write!(formatter, ".")?,
        }
        match &self.advice {
            Some(advice) if self.kind == Offending::Edit => {
                write!(formatter, " Change its source, and run `{}`.", advice.command())?
            }
            None if self.kind == Offending::Bootstrap => formatter.write_str(
                " If a tool is missing, run `checkrein setup`, or ask the user to install it.",
            )?,
            Some(Advice::Replacement(text)) => {
                write!(formatter, " Run `{text}` instead of `{}`.", self.command)?;
            }
            Some(Advice::General(text)) => write!(formatter, " Use `{text}` instead.")?,
            None => {}
        }
        let reasons = self.rule.reason.iter().chain([&self.grounds.said]).map(|it| it.trim());
        reasons.filter(|it| !it.is_empty()).try_for_each(|reason| write!(formatter, " {reason}"))
    }
}
