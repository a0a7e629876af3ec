//! What one run of a check's command did.

use std::collections::HashSet;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::process::Ending;
use crate::report::Failure;
use crate::suites::Evidence;
use crate::text::words_of;

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Run {
    pub failure: Option<Failure>,
    pub evidence: Evidence,
    pub took: Duration,
    /// The folder that held the tree.
    pub root: String,
}

impl Run {
    pub fn output(&self) -> &str {
        self.failure.as_ref().map_or("", |failure| &failure.output)
    }

    pub fn command(&self) -> &str {
        self.failure.as_ref().map_or("", |failure| &failure.command)
    }

    /// -1 if it did not end by itself.
    pub fn exit_code(&self) -> i32 {
        self.failure.as_ref().map_or(0, |failure| failure.ending.code().unwrap_or(-1))
    }

    /// Whether it passed only because its test runner had nothing to run.
    pub fn is_empty_pass(&self) -> bool {
        let evidence = &self.evidence;
        self.failure.is_none() && !evidence.suites.is_empty() && !evidence.has_run_a_test()
    }

    pub fn has_timed_out(&self) -> bool {
        self.was_cut_off_before(Duration::MAX)
    }

    pub fn was_cut_off_before(&self, timeout: Duration) -> bool {
        let ending = self.failure.as_ref().map(|it| &it.ending);
        matches!(ending, Some(Ending::TimedOut(limit)) if *limit < timeout)
    }

    /// Whether it tells of the code, and not of a kill or of a machine that could not start it.
    pub fn has_result(&self) -> bool {
        self.exit_code() >= 0 || self.has_timed_out()
    }

    pub fn is_of_tests(&self) -> bool {
        !self.evidence.suites.is_empty() || super::findings::shows_tests(self.output())
    }

    /// Whether its output, or the cause of a failing test, says so.
    pub fn says(&self, is_said: impl Fn(&str) -> bool) -> bool {
        is_said(self.output()) || self.evidence.failures().any(|(_, test)| is_said(&test.cause))
    }

    /// The words of its output, and of each failing test's file and cause.
    pub fn words(&self) -> HashSet<&str> {
        let tests = self.evidence.failures().flat_map(|(_, it)| [&*it.group, &*it.cause]);
        tests.chain([self.output()]).flat_map(words_of).collect()
    }

    /// What this part of the output holds beside the test runners' own lines, if those are known.
    pub fn outside_runners(&self, range: Range<usize>) -> Option<String> {
        let gaps = self.evidence.gaps_in(range.clone());
        (gaps != [range])
            .then(|| gaps.into_iter().filter_map(|gap| self.output().get(gap)).collect())
    }

    /// Passes its output, and each test's cause, through `change`.
    pub fn rewrite(&mut self, change: impl Fn(&str) -> String) {
        let Some(Failure { output, .. }) = &mut self.failure else { return };
        for range in self
            .evidence
            .parts
            .iter_mut()
            .map(|part| &mut part.text)
            .chain(&mut self.evidence.runners)
        {
            let offset = |at: usize| change(&output[..at]).len();
            *range = offset(range.start)..offset(range.end);
        }
        *output = change(output);
        let tests = self.evidence.suites.iter_mut().flat_map(|suite| &mut suite.tests);
        tests.filter(|test| test.has_failed()).for_each(|test| test.cause = change(&test.cause));
    }
}
