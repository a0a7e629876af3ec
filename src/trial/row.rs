//! What a trial found for one step or check.

use std::collections::BTreeSet;
use std::time::Duration;

use itertools::Itertools;

use crate::compare::{Run, findings};
use crate::config::{Check, Config};
use crate::process::{CANNOT_RUN, Ending, NOT_FOUND, Silence};
use crate::report::{Failure, Trouble};
use crate::setup::Problem;
use crate::suites::{Framework, State, TestId};
use crate::text::{clip, some_of};

/// A suite that has counted its tests and then says no more is not slow: something keeps it from exiting.
pub const STUCK: Silence = Silence {
    limit: Duration::from_secs(100),
    after: &[" failing", " failed", " passing", " passed"],
};

#[derive(Clone, Default, PartialEq)]
pub enum TrialResult {
    /// A step succeeded. A check passed, and then failed on a break.
    Works,
    /// It notices a break all the same.
    AlreadyFails(String),
    TimedOut,
    /// This machine lacks what it needs.
    Unavailable(String),
    /// It cannot work, on any machine.
    Blind(String),
    /// No file of the repository is one that it is about.
    #[default]
    Idle,
}

#[derive(Clone, Default)]
pub struct Row {
    pub name: String,
    pub is_step: bool,
    /// It is a required step, and has failed.
    pub is_fatal: bool,
    pub result: TrialResult,
    pub took: Duration,
    /// The tracked files that it changed.
    pub rewritten: Vec<String>,
    /// New files that git does not ignore, and that a stop would take for changes of this check.
    pub left_behind: Vec<String>,
    /// The packages in which it did not notice a break.
    pub unnoticed: Vec<String>,
    /// The test runner that it was seen to start.
    pub framework: Option<Framework>,
    pub has_run_a_test: bool,
    pub tests: Option<usize>,
    pub failures: usize,
    pub skipped: usize,
    /// `None` unless its runner names every test that it ran.
    pub(super) test_ids: Option<BTreeSet<TestId>>,
    /// Its failure on the code as it stands.
    pub(super) observed: Option<Run>,
}

impl Row {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// The smaller, the better.
    pub fn flaws(&self) -> impl Ord + use<> {
        let (works, is_idle) =
            (self.result == TrialResult::Works, self.result == TrialResult::Idle);
        let counts = [self.failures, self.skipped, self.unnoticed.len(), self.rewritten.len()];
        (!self.can_see(), is_idle, !works, counts)
    }

    pub fn check<'a>(&self, config: &'a Config) -> Option<&'a Check> {
        config.check.iter().find(|check| !self.is_step && check.name() == self.name)
    }

    pub fn runs_all_of(&self, other: &Self) -> Option<bool> {
        Some(other.test_ids.as_ref()?.is_subset(self.test_ids.as_ref()?))
    }

    pub(super) fn count_tests(&mut self, run: &Run) {
        let evidence = &run.evidence;
        self.took = run.took;
        self.failures = evidence.failures().count();
        self.skipped = evidence.tests().filter(|(_, test)| test.state == State::Skipped).count();
        self.framework = evidence.suites.first().map(|suite| suite.framework);
        self.tests = evidence.passes().filter(|_| self.framework.is_some());
        let are_named = evidence.has_run_a_test()
            && evidence.suites.iter().all(|it| it.unnamed_passes == Some(0));
        self.test_ids = are_named
            .then(|| evidence.ids_in(State::Passed).chain(evidence.failed_ids()).collect());
    }

    pub fn can_see(&self) -> bool {
        use TrialResult::{AlreadyFails, TimedOut, Works};
        matches!(self.result, Works | AlreadyFails(_) | TimedOut)
    }

    /// On the code as it stands.
    pub fn has_failed(&self) -> bool {
        self.observed.is_some()
    }

    pub fn lack_of_machine(&self) -> Option<&str> {
        if let TrialResult::Unavailable(cause) = &self.result { Some(cause) } else { None }
    }

    pub fn remark(&self) -> String {
        let named =
            |names: &[String]| names.first().map(|_| clip(&some_of(names), 100).into_owned());
        let rewrites = named(&self.rewritten).map(|it| format!("it rewrites {it}"));
        let leaves =
            named(&self.left_behind).map(|it| format!("it leaves {it}, which git should ignore"));
        let misses = named(&self.unnoticed).filter(|_| self.can_see());
        let misses = misses.map(|it| format!("it notices no break in {it}"));
        let result = match &self.result {
            TrialResult::Works => None,
            TrialResult::Idle => Some("no file matches it yet".to_owned()),
            TrialResult::AlreadyFails(cause) => Some(format!("already fails: {cause}")),
            TrialResult::Blind(cause) if self.is_step => Some(cause.clone()),
            TrialResult::Blind(cause) => Some(format!("it is blind: {cause}")),
            TrialResult::Unavailable(cause) => Some(cause.clone()),
            TrialResult::TimedOut => Some("it did not finish".to_owned()),
        };
        [result, misses, rewrites, leaves].into_iter().flatten().join("; ")
    }
}

fn lack_of_machine(output: &str) -> Option<TrialResult> {
    let lacks = [
        (Trouble::NoNetwork, "this machine cannot download what it needs"),
        (Trouble::OldToolchain, "this machine's toolchain is not the one it needs"),
        (Trouble::MissingProgram, "this machine lacks a program"),
        (Trouble::Refused, "this machine refuses it something"),
    ];
    let (what, line) = lacks.iter().find_map(|(it, what)| Some((what, it.line_in(output)?)))?;
    Some(TrialResult::Unavailable(format!("{what} ({})", clip(line.trim(), 160))))
}

pub fn of_failed_step(problem: &Problem) -> TrialResult {
    lack_of_machine(&problem.report)
        .unwrap_or_else(|| TrialResult::Blind(format!("{}: {}", problem.cause, problem.gist)))
}

pub fn of_check(
    run: &Run,
    has_tests: bool,
    blindness: Option<String>,
    starts_tests: impl FnOnce() -> bool,
) -> TrialResult {
    let Some(failure) = &run.failure else {
        return blindness.map_or(TrialResult::Works, TrialResult::Blind);
    };
    // Among the output of tests, such words belong to some test.
    match (&failure.ending, lack_of_machine(&failure.output).filter(|_| !has_tests), blindness) {
        (Ending::Stalled, ..) if has_tests => of_stuck_suite(failure),
        (Ending::Stalled | Ending::TimedOut(_), ..) => TrialResult::TimedOut,
        (_, Some(lack), _) => lack,
        (Ending::Exited(code), ..)
            if !has_tests && (*code == NOT_FOUND || failure.output.contains(": not found")) =>
        {
            TrialResult::Unavailable(format!("this machine lacks a program ({})", failure.gist()))
        }
        (_, _, Some(cause)) => TrialResult::Blind(cause),
        (Ending::Exited(CANNOT_RUN) | Ending::NotRun(_), ..) => TrialResult::Blind(failure.gist()),
        _ if !failure.is_uncut && !run.evidence.has_failures() => {
            let what =
                "it already fails, and prints too much to tell a new failure from an old one";
            TrialResult::Blind(format!("{what} ({})", failure.gist()))
        }
        // A script may lint first, and so notice any break without ever getting to its tests.
        _ if !has_tests && starts_tests() => {
            TrialResult::Blind(format!("it fails before it runs a test ({})", failure.gist()))
        }
        _ => {
            let first = run.evidence.failures().next().filter(|_| has_tests);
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
    let last = failure.output.trim_end().lines().last().unwrap_or_default();
    match output.failures_counted {
        0 if STUCK.after.iter().any(|word| last.contains(word)) => {
            TrialResult::Blind("it prints its results, and then never exits".to_owned())
        }
        0 => TrialResult::TimedOut,
        _ => TrialResult::Unavailable(
            "in a copy some tests fail, and then it never exits".to_owned(),
        ),
    }
}
