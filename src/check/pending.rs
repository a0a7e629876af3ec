//! What the runner keeps for each check, and the outcome that this comes to.

use std::collections::BTreeSet;
use std::time::Duration;

use bstr::BString;

use super::evidence::Evidence;
use super::plan::{Plan, PlannedRun, Skip};
use super::results::CheckResult;
use super::summary::{Outcome, Status};
use crate::config::Check;

/// One check on its way through the runner.
pub struct PendingCheck<'a> {
    pub check: &'a Check,
    /// For the current snapshot.
    pub plan: Plan<'a>,
    pub last_task: Option<PlannedRun<'a>>,
    /// Each under the key of its run, the oldest first.
    pub results: Vec<(String, CheckResult)>,
    pub took: Duration,
    pub is_flaky: bool,
    pub written: BTreeSet<BString>,
    /// Of its last run.
    pub evidence: Evidence,
    pub is_empty_pass: bool,
}

impl<'a> PendingCheck<'a> {
    pub fn new(check: &'a Check) -> Self {
        Self {
            check,
            plan: Plan::Skip(Skip::NoChanges),
            last_task: None,
            results: Vec::new(),
            took: Duration::ZERO,
            is_flaky: false,
            written: BTreeSet::new(),
            evidence: Evidence::default(),
            is_empty_pass: false,
        }
    }

    pub fn outcome(mut self) -> Outcome<'a> {
        let (current_key, planned) = match self.plan {
            Plan::Run(planned) => (Ok(planned.key.clone()), Some(planned)),
            Plan::Skip(skip) => (Err(skip), None),
        };
        let status = match (current_key, self.results.pop()) {
            (Ok(_), None) => Status::WouldRun,
            // A fixer has taken the change back, or made content that has passed before.
            (
                Err(_),
                Some((_, CheckResult::Passed | CheckResult::Inconclusive { failure: None, .. })),
            ) => Status::Passed,
            (Err(skip), _) => Status::Skipped(skip),
            (Ok(key), Some((last, CheckResult::Passed))) if key == last => Status::Passed,
            (Ok(_), Some((_, CheckResult::Passed))) => Status::Outdated(Vec::new()),
            (Ok(_), Some((_, CheckResult::Inconclusive { failure: None, writes }))) => {
                Status::Outdated(writes.names())
            }
            (
                Ok(_),
                Some((
                    _,
                    CheckResult::Failed(failure)
                    | CheckResult::Inconclusive { failure: Some(failure), .. },
                )),
            ) => Status::Failed(failure),
        };
        Outcome {
            status,
            planned: self.last_task.or(planned),
            took: self.took,
            is_flaky: self.is_flaky,
            written: self.written,
            blindness: self.is_empty_pass.then(|| "it passed without running a test".to_owned()),
            evidence: self.evidence,
            ..Outcome::skipped(self.check, Skip::NoChanges)
        }
    }
}
