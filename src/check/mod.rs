//! The check job: run each check exactly when its changes have not passed before.

mod batches;
mod execute;
mod plan;
mod results;
mod snapshot;

use std::time::Duration;

use bstr::BString;

pub use execute::run;
pub use plan::Skip;
pub use snapshot::{Base, Snapshot, Source, StartingHead};

use crate::config::Check;
use crate::journal::Journal;
use crate::process::Halt;
use crate::report::Failure;
use crate::store::Lock;
use crate::workspace::{CHECK, JobError, Progress, SETUP, Workspace};

use results::Results;

pub struct Request<'a> {
    pub checks: Vec<&'a Check>,
    /// Run even what has passed before.
    pub force: bool,
}

pub enum Status {
    Skipped(Skip),
    WouldRun,
    Passed,
    /// It passed, but its files changed meanwhile, so the pass vouches for nothing.
    Outdated,
    Failed(Failure),
}

pub struct Outcome<'a> {
    pub check: &'a Check,
    pub status: Status,
    /// Why it ran, or why not.
    pub reason: String,
    pub files: Vec<BString>,
    pub took: Duration,
}

pub struct Summary<'a> {
    /// In the configuration's order, fixers first.
    pub outcomes: Vec<Outcome<'a>>,
    /// As the checks left them.
    pub changes: Snapshot,
    /// What `fix` checks rewrote.
    pub rewritten: Vec<String>,
    /// What changed while the other checks ran.
    pub edited_meanwhile: Vec<String>,
}

impl<'a> Request<'a> {
    pub fn everything(workspace: &'a Workspace) -> Self {
        Self { checks: workspace.config.check.iter().collect(), force: false }
    }
}

/// Waits for setup, then for any other run in this checkout. Changes are listed only after this.
pub fn lock(workspace: &Workspace, progress: &dyn Progress) -> Result<Option<Lock>, Halt> {
    if workspace.is_inside(SETUP) || workspace.is_inside(CHECK) {
        return Ok(None);
    }
    workspace.wait_for_setup(progress)?;
    workspace.state.lock(CHECK, || progress.waiting(CHECK)).map(Some)
}

/// What `run` would do, if no fixer changed anything.
pub fn dry_run<'a>(
    workspace: &Workspace,
    request: &Request<'a>,
    changes: &Snapshot,
) -> Result<Vec<Outcome<'a>>, JobError> {
    let passes = Results::read(&workspace.cache()?);
    let outcomes = request.checks.iter().map(|&check| {
        Ok(match plan::plan(workspace, check, changes, (!request.force).then_some(&passes))? {
            Ok(work) => Outcome {
                check,
                status: Status::WouldRun,
                reason: work.reason,
                files: work.files,
                took: Duration::ZERO,
            },
            Err(skip) => Outcome::skipped(check, skip),
        })
    });
    outcomes.collect()
}

impl<'a> Outcome<'a> {
    fn skipped(check: &'a Check, skip: Skip) -> Self {
        Self {
            check,
            status: Status::Skipped(skip),
            reason: skip.reason().to_owned(),
            files: Vec::new(),
            took: Duration::ZERO,
        }
    }
}

impl Status {
    /// The word for it in the journal and in `--json`.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Skipped(Skip::AlreadyPassed) => "cached",
            Self::Skipped(_) => "skipped",
            Self::WouldRun => "would-run",
            Self::Passed => "passed",
            Self::Outdated => "outdated",
            Self::Failed(_) => "failed",
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let Self::Failed(failure) = self { Some(failure) } else { None }
    }
}

impl<'a> Summary<'a> {
    pub fn of(outcomes: Vec<Outcome<'a>>, changes: Snapshot) -> Self {
        Self { outcomes, changes, rewritten: Vec::new(), edited_meanwhile: Vec::new() }
    }

    pub fn failures(&self) -> Vec<&Failure> {
        self.outcomes.iter().filter_map(|outcome| outcome.status.failure()).collect()
    }

    /// A line for each way in which work is left unchecked, though no check failed on it.
    pub fn caveats(&self) -> Vec<String> {
        let caveats = self.outcomes.iter().filter_map(|Outcome { check, status, reason, .. }| match status {
            Status::Outdated => Some(format!(
                "`{}` passed, but files changed while it ran, so they are not checked: {}. If it writes them itself, git-ignore them or set `fix = true`.",
                check.name(),
                crate::text::some_of(&self.edited_meanwhile),
            )),
            Status::Skipped(Skip::Conflicts) => Some(format!("`{}` did not run: {reason}.", check.name())),
            _ => None,
        });
        caveats.collect()
    }

    pub fn record(&self, journal: &Journal) {
        for Outcome { check, status, reason, took, .. } in &self.outcomes {
            let reason = status.failure().map_or_else(|| reason.clone(), Failure::cause);
            journal.record(CHECK, Some(check.name()), status.label(), &reason, *took);
        }
    }
}
