//! A verdict with all that there is to say about it.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::rule::Verdict;
use crate::compare::Finding;
use crate::digest;
use crate::report::Failure;
use crate::suites::TestId;
use crate::text::count;

/// How many failures a notice names.
const MOST_NAMED: usize = 3;
/// How many names and tests are kept.
const MOST_KEPT: usize = 1000;

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Judgement {
    pub verdict: Verdict,
    /// With only the findings that count, if some do.
    pub failure: Option<Failure>,
    /// How the failure stands to the code before, in words.
    pub comparison: Option<String>,
    pub blindness: Option<String>,
    /// The findings that the verdict is about, by name and by key.
    pub names: Vec<String>,
    pub keys: BTreeSet<String>,
    pub count: usize,
    pub failing_tests: Vec<TestId>,
    /// Findings that were left out, since the agent may leave them.
    pub repeated_keys: BTreeSet<String>,
    /// The agent has been sent back for all of this before.
    pub is_repeat: bool,
    pub passed_alone_earlier: bool,
    /// How many tests pass, if the findings are tests and the runner counts them.
    pub passes: Option<usize>,
    /// It failed before a retry, with these tests where they are known.
    pub flaky_tests: Option<Vec<String>>,
    /// Why a report was not used.
    pub unread: Option<String>,
    /// Which tests ran, for a check that has a way to pick them.
    pub selection: Option<String>,
}

impl Judgement {
    pub fn of(verdict: Verdict, failure: Option<Failure>) -> Self {
        Self { verdict, failure, ..Self::default() }
    }

    pub(super) fn name(&mut self, findings: &[Finding]) {
        let has_tests = findings.iter().any(|finding| finding.test.is_some());
        let named = findings.iter().filter(|finding| finding.test.is_some() == has_tests);
        self.names = named.filter_map(|finding| finding.name.clone()).collect();
        // Tests that run side by side end in any order.
        if has_tests {
            self.names.sort_unstable();
        }
        self.count = self.names.len();
        self.names.truncate(MOST_KEPT);
        let keyed = findings.iter().filter(|it| self.counts() || it.name.is_some());
        self.keys = keyed.map(Finding::key).collect();
        if !self.counts() || findings.is_empty() {
            // One key stands for them all, where none will be looked for by itself.
            let key = findings.first().map(|_| digest::of_text(format!("{:?}", self.keys)));
            self.keys = [key.unwrap_or_default()].into();
        }
        self.failing_tests =
            findings.iter().filter_map(|finding| finding.test.clone()).take(MOST_KEPT).collect();
    }

    /// Whether it is a failure of the work's, or may be.
    pub fn counts(&self) -> bool {
        matches!(self.verdict, Verdict::New | Verdict::Unclear | Verdict::Declined)
    }

    pub fn sends_back(&self) -> bool {
        self.counts() && !self.is_repeat
    }

    fn first_names(&self) -> String {
        let more = if self.count > MOST_NAMED { " and others" } else { "" };
        let separator = if self.failing_tests.is_empty() { "; " } else { ", " };
        self.names.iter().unique().take(MOST_NAMED).join(separator) + more
    }

    /// What the user should know of work that goes through without a pass.
    pub fn notice(&self, check: &str) -> Option<String> {
        let (first, is_named) = (self.first_names(), !self.names.is_empty());
        Some(match self.verdict {
            Verdict::Blind => {
                let cause = self.blindness.as_ref()?;
                let state = self.failure.as_ref().map_or("", |_| " It was already failing before.");
                format!("`{check}` is blind, so it has not checked this work: {cause}.{state}")
            }
            Verdict::Old if !is_named => format!(
                "`{check}` was already failing before this work, in the same words. A new failure that it does not print would go unseen."
            ),
            Verdict::Old if self.failing_tests.is_empty() => format!(
                "`{check}` was already failing before this work, with {}: {first}. None is new.",
                count(self.count, "failure")
            ),
            Verdict::Old => {
                let others = match self.passes {
                    Some(0) => " No test passes.".to_owned(),
                    Some(1) => " The other one passes.".to_owned(),
                    Some(passes) => format!(" The other {passes} pass."),
                    None => String::new(),
                };
                let tests = count(self.count, "test");
                format!(
                    "`{check}` was already failing. {tests} already failed before this work: {first}.{others}"
                )
            }
            _ if self.is_repeat => {
                let what = if is_named { first } else { self.failure.as_ref()?.gist() };
                let what = what.trim_end_matches('.');
                format!("`{check}` still fails, and the agent has left it so: {what}.")
            }
            _ if self.flaky_tests.is_some() => format!(
                "`{check}` is flaky: it failed, and passed on a retry. `checkrein stats` counts how often."
            ),
            _ => return None,
        })
    }
}
