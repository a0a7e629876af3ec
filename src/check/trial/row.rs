//! What a trial found for one step or check.

use std::time::Duration;

use crate::check::findings;
use crate::check::judge::blindness::NO_NETWORK;
use crate::check::suites::Framework;
use crate::check::summary::Outcome;
use crate::config::{Check, Config, Step};
use crate::process::{Ending, Silence};
use crate::report::Failure;
use crate::setup::Problem;
use crate::text::{clip, some_of};

/// What tools print when this machine lacks a program that a teammate's may have.
const NO_PROGRAM: [&str; 10] = [
    ": not found",
    "command not found",
    "Command not found",
    "Failed to spawn",
    "no such command",
    "is not installed for the toolchain",
    "requires cgo",
    "could not find python interpreter",
    "No interpreter found",
    "Executable `",
];
/// A suite that has counted its failures and then says no more is not slow: something keeps it from exiting.
pub const STUCK: Silence =
    Silence { limit: Duration::from_secs(100), after: &[" failing", " failed"] };

#[derive(Clone, PartialEq)]
pub enum TrialResult {
    /// A step succeeded. A check passed, and then failed on a break.
    Works,
    /// No file of the repository is one that it is about.
    Idle,
    /// It notices a break all the same.
    AlreadyFails(String),
    /// It cannot work, on any machine.
    Blind(String),
    /// This machine lacks what it needs.
    Unavailable(String),
    TimedOut,
}

#[derive(Clone)]
pub struct Row {
    pub name: String,
    pub is_step: bool,
    pub result: TrialResult,
    pub took: Duration,
    /// The tracked files that it changed.
    pub rewritten: Vec<String>,
    /// The test runner that it was seen to start.
    pub framework: Option<Framework>,
    pub has_run_a_test: bool,
    pub tests: Option<usize>,
    pub failures: usize,
}

impl Row {
    pub fn named(name: &str) -> Self {
        let (name, result, took) = (name.to_owned(), TrialResult::Idle, Duration::ZERO);
        Self {
            name,
            is_step: false,
            result,
            took,
            rewritten: Vec::new(),
            framework: None,
            has_run_a_test: false,
            tests: None,
            failures: 0,
        }
    }

    pub fn check<'a>(&self, config: &'a Config) -> Option<&'a Check> {
        config.check.iter().find(|check| !self.is_step && check.name() == self.name)
    }

    pub fn step<'a>(&self, config: &'a Config) -> Option<&'a Step> {
        config.setup.iter().find(|step| self.is_step && step.name() == self.name)
    }

    pub fn can_see(&self) -> bool {
        matches!(
            self.result,
            TrialResult::Works | TrialResult::AlreadyFails(_) | TrialResult::TimedOut
        )
    }

    pub fn remark(&self) -> String {
        let rewrites = (!self.rewritten.is_empty())
            .then(|| format!("it rewrites {}", clip(&some_of(&self.rewritten), 100)));
        let result = match &self.result {
            TrialResult::Works => None,
            TrialResult::Idle => Some("no file matches it yet".to_owned()),
            TrialResult::AlreadyFails(cause) => Some(format!("already fails: {cause}")),
            TrialResult::Blind(cause) if self.is_step => Some(cause.clone()),
            TrialResult::Blind(cause) => Some(format!("it is blind: {cause}")),
            TrialResult::Unavailable(cause) => Some(cause.clone()),
            TrialResult::TimedOut => Some("it did not finish".to_owned()),
        };
        result.into_iter().chain(rewrites).collect::<Vec<_>>().join("; ")
    }
}

fn lack_of_machine(output: &str) -> Option<TrialResult> {
    let find =
        |signs: &[&str]| output.lines().find(|line| signs.iter().any(|sign| line.contains(sign)));
    let network =
        find(&NO_NETWORK).map(|line| ("this machine cannot download what it needs", line));
    let (what, line) =
        network.or_else(|| Some(("this machine lacks a program", find(&NO_PROGRAM)?)))?;
    Some(TrialResult::Unavailable(format!("{what} ({})", clip(line.trim(), 160))))
}

pub fn of_failed_step(problem: &Problem) -> TrialResult {
    lack_of_machine(&problem.report)
        .unwrap_or_else(|| TrialResult::Blind(format!("{}: {}", problem.cause, problem.gist)))
}

pub fn has_run_a_test(outcome: &Outcome) -> bool {
    outcome.evidence.has_run_a_test()
        || outcome.status.failure().is_some_and(|it| findings::shows_tests(&it.output))
}

pub fn of_check(outcome: &Outcome, blindness: Option<String>) -> TrialResult {
    let Some(failure) = outcome.status.failure() else {
        return blindness.map_or(TrialResult::Works, TrialResult::Blind);
    };
    // Among the output of tests, such words belong to some test.
    let has_tests = has_run_a_test(outcome);
    match (&failure.ending, lack_of_machine(&failure.output).filter(|_| !has_tests), blindness) {
        (Ending::TimedOut(limit), ..) if has_tests && *limit <= STUCK.limit => {
            of_stuck_suite(failure)
        }
        (Ending::TimedOut(_), ..) => TrialResult::TimedOut,
        (_, Some(lack), _) => lack,
        (_, _, Some(cause)) => TrialResult::Blind(cause),
        (Ending::Exited(126) | Ending::NotRun(_), ..) => TrialResult::Blind(failure.gist()),
        _ => {
            let first = outcome.evidence.failures().next().filter(|_| has_tests);
            let named = first.map(|(id, test)| {
                let cause = test.cause.lines().next().map(|it| format!(" ({})", clip(it, 80)));
                format!("{}{}", clip(&id.full_name(), 100), cause.unwrap_or_default())
            });
            TrialResult::AlreadyFails(named.unwrap_or_else(|| failure.gist()))
        }
    }
}

/// A failed test may leave a server open, and may fail only in the copy.
fn of_stuck_suite(failure: &Failure) -> TrialResult {
    let output = findings::read(&failure.output, "", &Default::default(), findings::Side::After);
    match output.failures_counted {
        0 => TrialResult::TimedOut,
        _ => TrialResult::Unavailable(
            "in the spare copy some tests fail, and then it never exits. If they pass in your checkout, set XDG_CACHE_HOME to a path with no dot-folder".to_owned(),
        ),
    }
}
