//! What the record keeps of each check in one checkout, beside its runs.

use std::time::{Duration, SystemTime};

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::judgement::Judgement;
use crate::compare::Noises;
use crate::config::Check;
use crate::git::Paths;
use crate::store::{self, State};
use crate::workspace::Workspace;

#[derive(Default, Deserialize, Serialize)]
pub struct Notes {
    /// Of the whole check.
    pub took: Option<Duration>,
    /// Unchanged files that it writes again on every run, with the same bytes.
    pub touches: Vec<BString>,
    /// What two runs of the same code have shown to vary.
    pub noises: Noises,
    pub last: Option<Standing>,
}

/// The latest verdict on the work tree.
#[derive(Deserialize, Serialize)]
pub struct Standing {
    pub key: String,
    pub session: Option<String>,
    pub time: SystemTime,
    pub judgement: Judgement,
    pub took: Duration,
    pub written: Paths,
}

fn name(check: &Check) -> String {
    format!("notes/{}.json", store::file_name(check.name()))
}

impl Notes {
    pub fn read(workspace: &Workspace, check: &Check) -> Self {
        workspace.original_state().read(&name(check)).unwrap_or_default()
    }

    pub fn last_since(self, time: SystemTime) -> Option<Standing> {
        self.last.filter(|last| last.time >= time)
    }

    pub fn write(&self, workspace: &Workspace, check: &Check) {
        let state: State = workspace.original_state();
        if state.write(&name(check), self).is_err() {
            state.remove(&name(check));
        }
    }
}
