//! What the driver gives back: an outcome for each check.

use std::collections::BTreeSet;
use std::time::Duration;

use super::judgement::Judgement;
use super::rule::Verdict;
use crate::check::plan::{PlannedRun, Skip};
use crate::check::selector;
use crate::check::snapshot::Snapshot;
use crate::config::Check;
use crate::git::Paths;
use crate::journal::{Checked, Fact, Journal};
use crate::report::Failure;
use crate::suites::Evidence;
use crate::text::some_of;
use crate::workspace::{CHECK, Workspace};

pub enum Status {
    Skipped(Skip),
    WouldRun,
    /// It passed each time, but these files kept changing, so it vouches for nothing.
    Outdated(Vec<String>),
    Judged(Box<Judgement>),
}

pub struct Outcome<'a> {
    pub check: &'a Check,
    pub status: Status,
    /// What ran last, or would run.
    pub planned: Option<PlannedRun<'a>>,
    pub took: Duration,
    /// The files that it changed as a fixer, or while nobody else was at work.
    pub written: Paths,
}

pub struct Summary<'a> {
    /// In the configuration's order, fixers first.
    pub outcomes: Vec<Outcome<'a>>,
    /// As the checks left the tree.
    pub snapshot: Snapshot,
    /// What else the user should know, such as that an install had to be repeated and failed.
    pub notes: Vec<String>,
    /// A step that the agent's own edit has made fail.
    pub broken_setup: Option<Failure>,
}

/// Something for the user to know.
pub struct Caveat {
    pub text: String,
    /// It is told only once in a session for as long as this stays the same.
    pub gist: Option<String>,
}

impl<'a> Outcome<'a> {
    pub fn skipped(check: &'a Check, skip: Skip) -> Self {
        let (planned, took, written) = Default::default();
        Self { check, status: Status::Skipped(skip), planned, took, written }
    }

    pub fn judgement(&self) -> Option<&Judgement> {
        if let Status::Judged(judgement) = &self.status { Some(judgement) } else { None }
    }

    /// `None` if it had nothing to check, or has not checked it.
    pub fn verdict(&self) -> Option<Verdict> {
        match &self.status {
            Status::Skipped(Skip::AlreadyPassed) => Some(Verdict::Passed),
            _ => self.judgement().map(|it| it.verdict),
        }
    }

    /// A failure that is the work's, or may be.
    pub fn failure(&self) -> Option<&Failure> {
        self.judgement().filter(|it| it.counts())?.failure.as_ref()
    }

    pub fn sends_back(&self) -> bool {
        self.judgement().is_some_and(Judgement::sends_back)
    }

    /// Whether it has seen the work, and found nothing new.
    pub fn is_accepted(&self) -> bool {
        matches!(self.verdict(), Some(Verdict::Passed | Verdict::Old))
    }

    pub fn blindness(&self) -> Option<&String> {
        self.judgement()?.blindness.as_ref()
    }

    /// Whether the check has work that it has not judged.
    pub fn is_unchecked(&self) -> bool {
        let is_held_back =
            matches!(self.status, Status::Skipped(Skip::TurnedOff | Skip::Conflicts));
        is_held_back || matches!(self.status, Status::WouldRun | Status::Outdated(_))
    }

    /// The `status` of `--json`.
    pub fn label(&self) -> &'static str {
        match &self.status {
            Status::Skipped(Skip::AlreadyPassed) => "cached",
            Status::Skipped(_) => "skipped",
            Status::WouldRun => "would-run",
            Status::Outdated(_) => "outdated",
            Status::Judged(it) if it.counts() => "failed",
            Status::Judged(it) if it.failure.is_some() => "already-failing",
            Status::Judged(_) => "passed",
        }
    }

    pub fn record(&self, journal: &Journal, job: &str, fact: Option<Fact>) {
        let label = match self.verdict() {
            Some(Verdict::Unclear) => "unclear",
            Some(Verdict::Declined) => "declined",
            _ => self.label(),
        };
        journal.record((job, Some(self.check.name())), label, &self.account(), self.took, fact);
    }

    /// The reason or the cause, with what the comparison found.
    pub fn account(&self) -> String {
        let Some(judgement) = self.judgement() else { return self.reason().to_owned() };
        let first = match &judgement.failure {
            Some(failure) => failure.cause(),
            None if judgement.flaky_tests.is_some() => {
                "flaky: it passed only on a retry".to_owned()
            }
            None => self.reason().to_owned(),
        };
        let more = judgement.selection.iter().chain(&judgement.comparison);
        more.fold(first, |all, next| format!("{all}. {}", next.replace('\n', " ")))
    }

    /// Which tests ran or would run, and why, for a check that has a way to pick them.
    pub fn selection(&self, workspace: &Workspace) -> Option<String> {
        if let Some(judgement) = self.judgement() {
            return judgement.selection.clone();
        }
        let planned = self.planned.as_ref()?;
        let selected = selector::for_cargo(workspace, planned).map(|it| it.1);
        planned.selection(&Evidence { selected, ..Evidence::default() })
    }

    /// Why it ran, or why not.
    pub fn reason(&self) -> &str {
        match (&self.status, &self.planned) {
            (Status::Skipped(skip), _) => skip.reason(),
            (_, planned) => planned.as_ref().map_or("", |planned| &planned.reason),
        }
    }

    /// One line if the check lets the work through without vouching for it.
    fn caveat(&self) -> Option<Caveat> {
        let name = self.check.name();
        let text = match &self.status {
            Status::Outdated(files) if self.check.fix || files.is_empty() => format!(
                "`{name}` passed, but its files were still being rewritten after several runs, so they are not checked. See whether two checks undo each other's work."
            ),
            Status::Outdated(files) => format!(
                "`{name}` passed, but files changed while it ran, so they are not checked: {}. If it writes them itself, git-ignore them or set `fix = true`.",
                some_of(files),
            ),
            Status::Skipped(Skip::Conflicts | Skip::OthersFiles) => {
                format!("`{name}` did not run: {}.", self.reason())
            }
            _ => self.judgement()?.notice(name)?,
        };
        let old = self.judgement().filter(|it| it.verdict == Verdict::Old);
        Some(Caveat { text, gist: old.map(|it| format!("{name} {} {:?}", it.count, it.keys)) })
    }
}

impl Summary<'_> {
    pub fn failures(&self) -> Vec<&Failure> {
        self.broken_setup.iter().chain(self.outcomes.iter().filter_map(Outcome::failure)).collect()
    }

    /// Whether every check that the work concerns has looked at it, or was turned off on purpose.
    pub fn has_seen_all(&self) -> bool {
        let is_off = |outcome: &Outcome| matches!(outcome.status, Status::Skipped(Skip::TurnedOff));
        let has_seen = |outcome: &Outcome| outcome.blindness().is_none() && !outcome.is_unchecked();
        self.outcomes.iter().all(|it| has_seen(it) || is_off(it))
            && !self.outcomes.iter().all(is_off)
    }

    /// What `fix` checks rewrote.
    pub fn rewritten(&self) -> Vec<String> {
        let fixers = self.outcomes.iter().filter(|outcome| outcome.check.fix);
        let files: BTreeSet<_> = fixers.flat_map(|outcome| &outcome.written).collect();
        files.into_iter().map(ToString::to_string).collect()
    }

    pub fn names(&self, is_wanted: impl Fn(&Outcome) -> bool) -> Vec<String> {
        let wanted = self.outcomes.iter().filter(|it| is_wanted(it));
        wanted.map(|it| it.check.name().to_owned()).collect()
    }

    pub fn caveats(&self) -> Vec<Caveat> {
        let unread = self.outcomes.iter().filter_map(|outcome| {
            let (name, why) = (outcome.check.name(), outcome.judgement()?.unread.as_ref()?);
            let text = format!("`{name}` was judged by its output alone, because {why}.");
            Some(Caveat { gist: Some(text.clone()), text })
        });
        let notes = self.notes.iter().map(|note| Caveat { text: note.clone(), gist: None });
        notes.chain(self.outcomes.iter().filter_map(Outcome::caveat)).chain(unread).collect()
    }

    /// `weakened` names the checks that pass only because their tests were changed.
    pub fn record(&self, journal: &Journal, weakened: &[&str]) {
        for outcome in &self.outcomes {
            let (name, judgement) = (outcome.check.name(), outcome.judgement());
            let flaky_tests = judgement.and_then(|it| it.flaky_tests.clone());
            let result = match (&outcome.status, outcome.verdict()) {
                _ if weakened.contains(&name) => Some(Checked::Weakened),
                (Status::Skipped(Skip::AlreadyPassed), _) => Some(Checked::Remembered),
                (Status::Skipped(Skip::NoChanges | Skip::NoFilesLeft), _) => Some(Checked::Clear),
                (_, verdict) => verdict.map(|verdict| match verdict {
                    Verdict::New => Checked::Failed,
                    Verdict::Unclear => Checked::Unclear,
                    Verdict::Declined => Checked::Declined,
                    _ if judgement.is_some_and(|it| it.failure.is_some()) => Checked::Old,
                    _ if flaky_tests.is_some() => Checked::Flaky,
                    _ => Checked::Clear,
                }),
            };
            let (is_blind, ms) = (outcome.blindness().is_some(), outcome.took.as_millis() as u64);
            let flaky_tests = flaky_tests.unwrap_or_default();
            let name = name.to_owned();
            let fact = result.map(|result| Fact::Check { name, result, is_blind, flaky_tests, ms });
            outcome.record(journal, CHECK, fact);
        }
    }
}
