//! What a check's past runs say about its next one. None of it decides a verdict alone.

use std::collections::BTreeMap;
use std::time::Duration;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::check::suites::TestId;
use crate::config::Check;
use crate::store::State;

const FILE: &str = "past-runs.json";

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct PastRun {
    /// Of the whole check. `None` while only some of its tests have run in this checkout.
    pub took: Option<Duration>,
    /// Unchanged files that it writes again on every run, with the same bytes.
    pub touches: Vec<BString>,
    /// The key of its last run that failed, and what the comparison with before said.
    pub comparison: Option<(String, String)>,
    /// The tests whose failure was new at its last verdict. They run first at the next.
    #[serde(default)]
    pub suspects: Vec<Suspect>,
    /// Why it saw nothing at its last verdict.
    #[serde(default)]
    pub blindness: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Suspect {
    pub test: TestId,
    /// `None` if it is known to pass alone, so that any failure counts. Otherwise a run without its
    /// suite proves something only if it fails for this same cause.
    pub cause: Option<String>,
}

/// By the check's name.
#[derive(Default, Deserialize, Serialize)]
pub struct PastRuns(BTreeMap<String, PastRun>);

impl PastRuns {
    pub fn read(state: &State) -> Self {
        state.read(FILE).unwrap_or_default()
    }

    pub fn of(&mut self, check: &Check) -> &mut PastRun {
        self.0.entry(check.name().to_owned()).or_default()
    }

    pub fn write(&self, state: &State) {
        let _ = state.write(FILE, self);
    }
}
