//! What one run's command did. Whether that says anything about the tree is for `judge`.

use std::time::Duration;

use crate::check::evidence::Evidence;
use crate::report::Failure;

#[derive(Clone, Default, serde::Deserialize, serde::Serialize)]
pub struct Run {
    pub failure: Option<Failure>,
    pub evidence: Evidence,
    pub took: Duration,
    /// It failed, and then passed on a retry.
    pub is_flaky: bool,
}

impl Run {
    /// Whether it passed only because its test runner had nothing to run.
    pub fn is_empty_pass(&self) -> bool {
        self.failure.is_none()
            && !self.evidence.suites.is_empty()
            && !self.evidence.has_run_a_test()
    }
}
