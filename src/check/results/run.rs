//! What one run's command did. Whether that says anything about the tree is for `judge`.

use std::time::Duration;

use crate::check::evidence::Evidence;
use crate::check::suites::Suite;
use crate::report::Failure;

#[derive(Clone, Default, serde::Deserialize, serde::Serialize)]
pub struct Run {
    pub failure: Option<Failure>,
    pub evidence: Evidence,
    pub took: Duration,
    /// It failed, and then passed on a retry.
    pub is_flaky: bool,
    pub as_in_ci: bool,
}

impl Run {
    /// Whether it passed only because its test runner had nothing to run.
    pub fn is_empty_pass(&self) -> bool {
        // Testmon leaves every test out only if no code has changed since they passed.
        let has_nothing = |suite: &Suite| !suite.selected.as_ref().is_some_and(|it| it.is_narrow);
        self.failure.is_none()
            && self.evidence.suites.iter().any(has_nothing)
            && !self.evidence.has_run_a_test()
    }
}
