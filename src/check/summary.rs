//! What the runner gives back: an outcome for each check.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use bstr::BString;

use super::evidence::Evidence;
use super::findings::Finding;
use super::judge;
use super::plan::{PlannedRun, Skip};
use super::results::Observed;
use super::snapshot::Snapshot;
use super::suites::{self, State, TestId};
use crate::config::Check;
use crate::journal::{Checked, Fact, Journal};
use crate::report::{self, Failure};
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
    pub planned: Option<PlannedRun<'a>>,
    pub took: Duration,
    /// It passed only on a retry.
    pub is_flaky: bool,
    /// The tests that failed before that retry, where they are known.
    pub flaky_tests: Vec<String>,
    /// How its failure stands against the code before, in words.
    pub comparison: Option<String>,
    /// What the user should know of an old failure.
    pub old_failure: Option<String>,
    /// Why it could not see the work.
    pub blindness: Option<String>,
    /// The files that it changed as a fixer, or while nobody else was at work.
    pub written: BTreeSet<BString>,
    pub evidence: Evidence,
    /// The tests whose failure counts.
    pub failing_tests: Vec<TestId>,
    /// They were seen to pass without their suite on the earlier tree.
    pub do_pass_alone: bool,
    /// Its failure may come from running only a selection.
    pub is_unconfirmed: bool,
    /// The tests that ran on the earlier tree, and are now switched off.
    pub lost_tests: Vec<(TestId, State)>,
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
            planned: None,
            took: Duration::ZERO,
            is_flaky: false,
            flaky_tests: Vec::new(),
            comparison: None,
            old_failure: None,
            blindness: None,
            written: BTreeSet::new(),
            evidence: Evidence::default(),
            failing_tests: Vec::new(),
            do_pass_alone: false,
            is_unconfirmed: false,
            lost_tests: Vec::new(),
        }
    }

    /// Has its failure show these findings and nothing else.
    pub fn show_only(&mut self, findings: &[Finding]) {
        let (Status::Failed(failure), Some(planned)) = (&mut self.status, &self.planned) else {
            return;
        };
        let texts: Vec<&str> = findings.iter().map(|finding| finding.text.as_str()).collect();
        self.failing_tests = findings.iter().filter_map(|finding| finding.test.clone()).collect();
        failure.output =
            if self.failing_tests.is_empty() { texts.concat() } else { report::shared_out(&texts) };
        failure.rerun =
            suites::rerun_command(&self.failing_tests, &planned.run.text, self.check.dir.as_str());
    }

    /// Has a failure that nothing was left out of show its failing tests, if a report names any.
    pub fn show_failing_tests(&mut self, root: &Path) {
        let failure = self.status.failure().filter(|_| self.failing_tests.is_empty());
        let observed = failure.and_then(|it| Observed::of(it, &self.evidence, root).ok());
        let findings = observed.as_ref().map(judge::all_failures).unwrap_or_default();
        if !findings.is_empty() {
            self.show_only(&findings);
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
        let first = self.selection().into_iter().fold(first, |first, it| format!("{first}. {it}"));
        self.comparison
            .iter()
            .fold(first, |first, comparison| format!("{first}. {}", comparison.replace('\n', " ")))
    }

    /// Which tests ran or would run, and why, for a check that has a way to pick them.
    pub fn selection(&self) -> Option<String> {
        let planned = self.planned.as_ref()?;
        let is_all = planned.run.text != self.check.run.text;
        match &self.evidence.selected {
            _ if self.evidence.is_partial => {
                Some("Selected: the tests that failed last time".to_owned())
            }
            Some(selected) if selected.is_narrow => Some(format!("Selected: {}", selected.reason)),
            Some(selected) => Some(format!("Nothing is left out: {}", selected.reason)),
            None if is_all => {
                Some("Nothing is left out: a list of files cannot stand for this change".to_owned())
            }
            None => self
                .check
                .run_all
                .as_ref()
                .map(|_| "Selected: what its tool finds for the changed files".to_owned()),
        }
    }

    /// Why it ran, or why not.
    pub fn reason(&self) -> &str {
        match (&self.status, &self.planned) {
            (Status::Skipped(skip), _) => skip.reason(),
            (_, planned) => planned.as_ref().map_or("", |planned| &planned.reason),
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
                let state = if matches!(self.status, Status::Passed) {
                    ""
                } else {
                    " It was already failing before."
                };
                Some(format!("`{name}` is blind, so it has not checked this work: {cause}.{state}"))
            }
            Status::AlreadyFailing(_) => self.old_failure.clone(),
            Status::Passed if self.is_flaky => Some(format!(
                "`{name}` is flaky: it failed, and passed on a retry. `checkrein stats` counts how often."
            )),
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
        let unread = self.outcomes.iter().filter_map(|outcome| {
            let why = outcome.evidence.unread.as_ref()?;
            Some(format!(
                "`{}` was judged by its output alone, because {why}.",
                outcome.check.name()
            ))
        });
        let caveats = self.outcomes.iter().filter_map(Outcome::caveat).chain(unread);
        self.notes.iter().cloned().chain(caveats).collect()
    }

    pub fn record(&self, journal: &Journal) {
        for outcome in &self.outcomes {
            let Outcome { check, status, took, .. } = outcome;
            journal.record(CHECK, Some(check.name()), status.label(), &outcome.account(), *took);
            let result = match status {
                Status::Skipped(Skip::AlreadyPassed) => Checked::Remembered,
                Status::Passed if outcome.is_flaky => Checked::Flaky,
                Status::Passed | Status::Skipped(Skip::NoChanges | Skip::NoFilesLeft) => {
                    Checked::Clear
                }
                Status::Failed(_) => Checked::Failed,
                Status::AlreadyFailing(_) => Checked::Old,
                _ => continue,
            };
            journal.note(Fact::Check {
                name: check.name().to_owned(),
                result,
                is_blind: outcome.blindness.is_some(),
                flaky_tests: outcome.flaky_tests.clone(),
                ms: took.as_millis() as u64,
            });
        }
    }
}
