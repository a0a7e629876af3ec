//! The results of earlier trees, with their output, for all sessions and worktrees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::check::evidence::Evidence;
use crate::check::findings::Noise;
use crate::report::Failure;
use crate::store::State;

const FOLDER: &str = "records";
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const KEPT_BYTES: u64 = 48 << 20;

/// What a check did on one tree.
#[derive(Default, Deserialize, Serialize)]
pub struct Record {
    /// `None` if it passed.
    pub failure: Option<Observed>,
    /// The signature of the later failure for which this run was made.
    pub made_for: Option<String>,
    /// What a second run has shown to vary.
    pub noises: BTreeMap<String, Noise>,
}

/// A failed run that can be compared with another.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Observed {
    pub command: String,
    pub exit_code: i32,
    pub output: String,
    /// The folder that held the tree.
    pub root: String,
    pub evidence: Evidence,
}

impl Observed {
    /// The error says why this failure cannot be compared with another.
    pub fn of(failure: &Failure, evidence: &Evidence, root: &Path) -> Result<Self, String> {
        let exit_code =
            failure.ending.code().ok_or_else(|| format!("has no result ({})", failure.ending))?;
        if !failure.is_whole && evidence.failures().next().is_none() {
            return Err("printed too much to compare".to_owned());
        }
        let root = root.to_string_lossy().into_owned();
        let (command, output) = (failure.command.clone(), failure.output.clone());
        Ok(Self { command, exit_code, output, root, evidence: evidence.clone() })
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.output.contains(text)
            || self.evidence.failures().any(|(_, test)| test.cause.contains(text))
    }

    /// Passes its output, and each test's cause, through `change`.
    pub fn rewrite(&mut self, change: impl Fn(&str) -> String) {
        for part in &mut self.evidence.parts {
            let offset = |at: usize| change(&self.output[..at]).len();
            part.text = offset(part.text.start)..offset(part.text.end);
        }
        self.output = change(&self.output);
        let tests = self.evidence.suites.iter_mut().flat_map(|suite| &mut suite.tests);
        tests.for_each(|test| test.cause = change(&test.cause));
    }
}

impl Record {
    pub fn read(state: &State, key: &str) -> Option<Self> {
        state.read(&record_name(key))
    }

    /// One that cannot be stored only costs another run.
    pub fn write(&self, state: &State, key: &str) {
        state.prune_among(FOLDER, KEPT_FOR, KEPT_BYTES, |_| true);
        state.remove(&log_name(key));
        if state.write(&record_name(key), self).is_err() {
            state.remove(&record_name(key));
        } else if let Some(failure) = &self.failure {
            let _ = state.write_bytes(&log_name(key), failure.output.as_bytes());
        }
    }

    pub fn log(state: &State, key: &str) -> Option<PathBuf> {
        Some(state.path(&log_name(key))).filter(|log| log.is_file())
    }
}

fn record_name(key: &str) -> String {
    format!("{FOLDER}/{key}.run.json")
}

fn log_name(key: &str) -> String {
    format!("{FOLDER}/{}.log", &key[..16])
}
