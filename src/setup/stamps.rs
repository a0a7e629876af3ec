//! The record of each step's last attempt in each folder, and when that attempt still stands.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Occasion;
use crate::config::{RelativePath, Step};
use crate::process::Tools;
use crate::report::Failure;
use crate::store::State;

const FILE: &str = "stamps.json";

#[derive(Clone, Deserialize, Serialize)]
pub struct Stamp {
    /// Covers the step's definition, its inputs as it left them, and the `PATH` that it was given.
    pub key: String,
    pub finished: SystemTime,
    pub failure: Option<Problem>,
    /// What `path-from` and `env-from` printed.
    pub tools: Tools,
    /// Its output, if it has `tell`.
    pub told: String,
    pub tools_failure: Option<Problem>,
    /// Its outputs and tool folders all existed when it ended.
    pub left_outputs: bool,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Problem {
    pub cause: String,
    /// The one line of its output that says the most.
    pub gist: String,
    pub report: String,
    pub log: Option<PathBuf>,
    /// For the agent, if its command ran.
    pub failure: Option<Box<Failure>>,
}

impl Stamp {
    pub fn outputs_exist(&self, step: &Step, dir: &Path) -> bool {
        step.outputs.iter().all(|output| dir.join(output).exists())
            && self.tools.folders.iter().all(|folder| folder.is_dir())
    }

    /// Whether this attempt, made with the same key, settles the step on this occasion.
    pub fn stands(&self, step: &Step, dir: &Path, occasion: Occasion) -> bool {
        let has_outputs = || self.outputs_exist(step, dir);
        match (occasion, &self.failure) {
            (Occasion::Forced, _) => false,
            (Occasion::Entry, Some(_)) | (Occasion::BeforeCheck, _) => true,
            (Occasion::Compaction, Some(_)) => step.optional,
            (Occasion::Start | Occasion::Retry, Some(_)) => false,
            (Occasion::Start | Occasion::Compaction, None) => {
                !step.inputs.is_empty() && has_outputs()
            }
            // A step that never makes its outputs would otherwise run at every `cd`.
            (Occasion::Entry | Occasion::Retry, None) => !self.left_outputs || has_outputs(),
        }
    }
}

/// Why a step is not up to date.
#[derive(Clone, Copy, PartialEq)]
pub enum Staleness {
    NeverCompleted,
    Failed,
    Changed,
    OutputMissing,
}

impl Staleness {
    pub fn of(stamp: Option<&Stamp>, key: &str, step: &Step, dir: &Path) -> Option<Self> {
        match stamp {
            None => Some(Self::NeverCompleted),
            Some(stamp) if stamp.failure.is_some() => Some(Self::Failed),
            Some(stamp) if stamp.key != key => Some(Self::Changed),
            Some(stamp) => (!stamp.outputs_exist(step, dir)).then_some(Self::OutputMissing),
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::NeverCompleted => "it has not completed here yet",
            Self::Failed => "its last run failed",
            Self::Changed => "its inputs, definition or PATH changed",
            Self::OutputMissing => "an output is missing",
        }
    }
}

/// By step name, then by folder.
#[derive(Default, Deserialize, Serialize)]
pub struct Stamps(BTreeMap<String, BTreeMap<RelativePath, Stamp>>);

impl Stamps {
    pub fn read(state: &State) -> Self {
        state.read(FILE).unwrap_or_default()
    }

    pub fn of_step(&self, step: &Step) -> impl Iterator<Item = (&RelativePath, &Stamp)> {
        self.0.get(step.name()).into_iter().flatten()
    }

    pub fn get(&self, step: &Step, folder: &RelativePath) -> Option<&Stamp> {
        self.0.get(step.name())?.get(folder)
    }

    /// `None` withdraws the stamp. One that cannot be stored only means that the step runs again.
    pub fn set(&mut self, state: &State, step: &Step, folder: &RelativePath, stamp: Option<Stamp>) {
        let folders = self.0.entry(step.name().to_owned()).or_default();
        match stamp {
            Some(stamp) => folders.insert(folder.clone(), stamp),
            None => folders.remove(folder),
        };
        // On a full disk the old file would go on vouching for a step that is about to fail.
        if state.write(FILE, self).is_err() {
            state.remove(FILE);
        }
    }
}
