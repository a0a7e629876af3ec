//! Remembers that a run was killed before its teardown. What it left behind, such as a table in a
//! database, can make the check fail on any code.

use std::path::PathBuf;
use std::time::Duration;

use crate::config::Check;
use crate::store::{self, State};
use crate::workspace::Workspace;

const FOLDER: &str = "forced";
const KEPT_FOR: Duration = Duration::from_secs(12 * 60 * 60);

pub struct Forced {
    state: State,
    name: String,
}

impl Forced {
    pub fn of(workspace: &Workspace, check: &Check) -> Self {
        let name = format!("{FOLDER}/{}", store::file_name(check.name()));
        Self { state: workspace.shared_state(), name }
    }

    /// The file to create when it happens.
    pub fn place(&self) -> PathBuf {
        self.state.prepare(&self.name).unwrap_or_default()
    }

    pub fn has_happened(&self) -> bool {
        self.state.prune(FOLDER, KEPT_FOR);
        self.state.path(&self.name).exists()
    }

    pub fn forget(&self) {
        self.state.remove(&self.name);
    }
}
