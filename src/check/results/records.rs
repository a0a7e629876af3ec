//! The results of earlier trees, with their output, for all sessions and worktrees.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::process::Log;
use crate::report::Failure;
use crate::store::State;

const FOLDER: &str = "records";
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Deserialize, Serialize)]
pub enum Record {
    Passed,
    Failed {
        exit_code: i32,
        output: String,
        /// The folder that held the tree.
        root: String,
    },
}

impl Record {
    /// The error says why this failure cannot be compared with another.
    pub fn of(failure: &Failure, root: &Path) -> Result<Self, String> {
        let exit_code =
            failure.ending.code().ok_or_else(|| format!("has no result ({})", failure.ending))?;
        if !failure.is_whole {
            return Err("printed too much to compare".to_owned());
        }
        Ok(Self::Failed {
            exit_code,
            output: failure.output.clone(),
            root: root.to_string_lossy().into_owned(),
        })
    }

    pub fn read(state: &State, key: &str) -> Option<Self> {
        state.read(&format!("{FOLDER}/{key}.json"))
    }

    /// One that cannot be stored only costs another run.
    pub fn write(&self, state: &State, key: &str) {
        state.prune(FOLDER, KEPT_FOR);
        let _ = state.write(&format!("{FOLDER}/{key}.json"), self);
        if let Self::Failed { output, .. } = self
            && let Some(mut file) = create_log(state, key)
        {
            let _ = file.write_all(output.as_bytes());
        }
    }

    pub fn log(state: &State, key: &str) -> Option<PathBuf> {
        Some(state.path(&log_name(key))).filter(|log| log.is_file())
    }

    pub fn open_log(state: &State, key: &str) -> Log {
        Log::new(create_log(state, key).map(|file| (file, state.path(&log_name(key)))))
    }
}

fn log_name(key: &str) -> String {
    format!("{FOLDER}/{}.log", &key[..16])
}

fn create_log(state: &State, key: &str) -> Option<File> {
    state.remove(&log_name(key));
    state.open_to_append(&log_name(key)).ok()
}
