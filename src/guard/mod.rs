//! The guard: which programs would this command start, and does a rule deny one?

mod advice;
mod replacements;
mod rules;

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use crate::config::Rule;
use crate::shell::Dialect;
use crate::shell::effects::{self, Limit};
use crate::text::clip;

use advice::Adviser;
use rules::Judge;

/// More than this would not help the agent, and each one costs a look at the disk.
const MAX_VIOLATIONS: usize = 8;
const MAX_QUOTED_BYTES: usize = 300;

/// Where a command would run, which decides whether a package's program is installed.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub root: &'a Path,
    pub folder: &'a Path,
}

pub struct Verdict<'a> {
    started: Vec<effects::Invocation>,
    pub violations: Vec<Violation<'a>>,
    pub limit: Option<Limit>,
}

pub struct Violation<'a> {
    pub rule: &'a Rule,
    /// The entry of the rule's `commands` that matched.
    pub denied: String,
    /// The offending command, without the launchers around it.
    pub command: String,
    pub advice: Option<Advice>,
}

pub enum Advice {
    /// Does what this very command would have done.
    Replacement(String),
    General(String),
}

pub fn judge<'a>(rules: &'a [Rule], command: &str, dialect: Dialect, place: Place) -> Verdict<'a> {
    let mut verdict = Verdict { started: Vec::new(), violations: Vec::new(), limit: None };
    let started = match effects::programs_started(command, dialect) {
        Ok(started) => started,
        // With no rule there is nothing that an unread command could hide.
        Err(limit) => return Verdict { limit: (!rules.is_empty()).then_some(limit), ..verdict },
    };
    let judge = Judge::new(rules);
    let adviser = Adviser { judge: &judge, place, dialect };
    let mut seen = HashSet::new();
    let mut times_broken = vec![0; rules.len()];
    for offence in judge.offences(&started) {
        // However long the list, every broken rule is named.
        let is_full = verdict.violations.len() >= MAX_VIOLATIONS && times_broken[offence.index] > 0;
        if is_full || !seen.insert((offence.index, offence.invocation.typed())) {
            continue;
        }
        times_broken[offence.index] += 1;
        verdict.violations.push(Violation {
            rule: offence.rule,
            denied: offence.form.words().join(" "),
            command: clip(&offence.invocation.typed(), MAX_QUOTED_BYTES).into_owned(),
            advice: adviser.advise(&offence),
        });
    }
    Verdict { started, ..verdict }
}

impl Verdict<'_> {
    /// Each program that would start, once, in order.
    pub fn programs(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let names = self.started.iter().map(|invocation| &invocation.program);
        names.filter(|name| seen.insert(*name)).map(|name| effects::shown(name)).collect()
    }

    /// What to tell the agent, if the command is denied.
    pub fn denial(&self) -> Option<String> {
        if let Some(limit) = &self.limit {
            return Some(format!(
                "checkrein cannot judge this command: {limit}. Split it into smaller commands."
            ));
        }
        let lines: Vec<String> = self.violations.iter().map(ToString::to_string).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}

impl fmt::Display for Violation<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "This repository does not allow `{}`.", self.denied)?;
        match &self.advice {
            Some(Advice::Replacement(text)) => {
                write!(formatter, " Run `{text}` instead of `{}`.", self.command)?;
            }
            Some(Advice::General(text)) => write!(formatter, " Use `{text}` instead.")?,
            None => {}
        }
        self.rule.reason.iter().try_for_each(|reason| write!(formatter, " {}", reason.trim()))
    }
}

impl Advice {
    pub fn command(&self) -> &str {
        let (Self::Replacement(command) | Self::General(command)) = self;
        command
    }
}
