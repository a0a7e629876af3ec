//! What the runner gives back: an outcome for each check.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use bstr::BString;

use super::plan::{Skip, Task};
use super::snapshot::Snapshot;
use crate::config::Check;
use crate::journal::Journal;
use crate::report::Failure;
use crate::text::some_of;
use crate::workspace::CHECK;

pub enum Status {
    Skipped(Skip),
    WouldRun,
    Passed,
    /// It passed each time, but these files kept changing, so it vouches for nothing.
    Outdated(Vec<String>),
    Failed(Failure),
    /// Every failure was there before the agent's work.
    AlreadyFailing(Failure),
}

pub struct Outcome<'a> {
    pub check: &'a Check,
    pub status: Status,
    /// What ran last, or would run.
    pub task: Option<Task<'a>>,
    pub took: Duration,
    /// It passed only on a retry.
    pub is_flaky: bool,
    /// How its failure stands against the code before, in words.
    pub comparison: Option<String>,
    /// What the user should know of an old failure.
    pub old_failure: Option<String>,
    /// Why it could not see the work.
    pub blindness: Option<String>,
    /// The files that it changed as a fixer, or while nobody else was at work.
    pub written: BTreeSet<BString>,
}

pub struct Summary<'a> {
    /// In the configuration's order, fixers first.
    pub outcomes: Vec<Outcome<'a>>,
    /// As the checks left the tree.
    pub snapshot: Snapshot,
    /// What else the user should know, such as that an install had to be repeated and failed.
    pub notes: Vec<String>,
}

impl Status {
    /// The word for it in the journal and in `--json`.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Skipped(Skip::AlreadyPassed) => "cached",
            Self::Skipped(_) => "skipped",
            Self::WouldRun => "would-run",
            Self::Passed => "passed",
            Self::Outdated(_) => "outdated",
            Self::Failed(_) => "failed",
            Self::AlreadyFailing(_) => "already-failing",
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let Self::Failed(failure) = self { Some(failure) } else { None }
    }

    /// Whether the check has work that it has not judged.
    pub fn is_unchecked(&self) -> bool {
        matches!(
            self,
            Self::WouldRun | Self::Outdated(_) | Self::Skipped(Skip::TurnedOff | Skip::Conflicts)
        )
    }
}

impl<'a> Outcome<'a> {
    pub fn skipped(check: &'a Check, skip: Skip) -> Self {
        Self {
            check,
            status: Status::Skipped(skip),
            task: None,
            took: Duration::ZERO,
            is_flaky: false,
            comparison: None,
            old_failure: None,
            blindness: None,
            written: BTreeSet::new(),
        }
    }

    /// Makes its failure read as if it had been found in the checkout.
    pub fn relocate(&mut self, copy: &Path, checkout: &Path) {
        if let Status::Failed(failure) = &mut self.status {
            failure.output =
                failure.output.replace(&*copy.to_string_lossy(), &checkout.to_string_lossy());
        }
    }

    /// The reason or the cause, with what the comparison found.
    pub fn account(&self) -> String {
        let first = match &self.status {
            Status::Failed(failure) | Status::AlreadyFailing(failure) => failure.cause(),
            Status::Passed if self.is_flaky => "flaky: it passed only on a retry".to_owned(),
            _ => self.reason().to_owned(),
        };
        self.comparison
            .iter()
            .fold(first, |first, comparison| format!("{first}. {}", comparison.replace('\n', " ")))
    }

    /// Why it ran, or why not.
    pub fn reason(&self) -> &str {
        match (&self.status, &self.task) {
            (Status::Skipped(skip), _) => skip.reason(),
            (_, task) => task.as_ref().map_or("", |task| &task.reason),
        }
    }

    /// One line if the check lets the work through without vouching for it.
    fn caveat(&self) -> Option<String> {
        let name = self.check.name();
        match &self.status {
            Status::Outdated(files) if self.check.fix || files.is_empty() => Some(format!(
                "`{name}` passed, but its files were still being rewritten after several runs, so they are not checked. See whether two checks undo each other's work."
            )),
            Status::Outdated(files) => Some(format!(
                "`{name}` passed, but files changed while it ran, so they are not checked: {}. If it writes them itself, git-ignore them or set `fix = true`.",
                some_of(files),
            )),
            _ if let Some(cause) = &self.blindness => {
                Some(format!("`{name}` is blind, so it has not checked this work: {cause}."))
            }
            Status::AlreadyFailing(_) => self.old_failure.clone(),
            Status::Passed if self.is_flaky => {
                Some(format!("`{name}` is flaky: it failed, and passed on a retry."))
            }
            Status::Skipped(Skip::Conflicts | Skip::OthersFiles) => {
                Some(format!("`{name}` did not run: {}.", self.reason()))
            }
            _ => None,
        }
    }
}

impl Summary<'_> {
    pub fn failures(&self) -> Vec<&Failure> {
        self.outcomes.iter().filter_map(|outcome| outcome.status.failure()).collect()
    }

    /// Whether every check that the work concerns has looked at it, or was turned off on purpose.
    pub fn has_seen_all(&self) -> bool {
        let is_off = |outcome: &Outcome| matches!(outcome.status, Status::Skipped(Skip::TurnedOff));
        let has_seen =
            |outcome: &Outcome| outcome.blindness.is_none() && !outcome.status.is_unchecked();
        self.outcomes.iter().all(|it| has_seen(it) || is_off(it))
            && !self.outcomes.iter().all(is_off)
    }

    /// What `fix` checks rewrote.
    pub fn rewritten(&self) -> Vec<String> {
        let fixers = self.outcomes.iter().filter(|outcome| outcome.check.fix);
        let files: BTreeSet<_> = fixers.flat_map(|outcome| &outcome.written).collect();
        files.into_iter().map(ToString::to_string).collect()
    }

    pub fn into_failures(self) -> Vec<Failure> {
        let statuses = self.outcomes.into_iter().map(|outcome| outcome.status);
        statuses
            .filter_map(
                |status| if let Status::Failed(failure) = status { Some(failure) } else { None },
            )
            .collect()
    }

    /// The names of the checks whose status `is_wanted` picks.
    pub fn names(&self, is_wanted: impl Fn(&Status) -> bool) -> Vec<String> {
        let wanted = self.outcomes.iter().filter(|outcome| is_wanted(&outcome.status));
        wanted.map(|outcome| outcome.check.name().to_owned()).collect()
    }

    pub fn caveats(&self) -> Vec<String> {
        self.notes.iter().cloned().chain(self.outcomes.iter().filter_map(Outcome::caveat)).collect()
    }

    pub fn record(&self, journal: &Journal) {
        for outcome in &self.outcomes {
            let Outcome { check, status, took, .. } = outcome;
            journal.record(CHECK, Some(check.name()), status.label(), &outcome.account(), *took);
        }
    }
}
