//! What the checks of one run share.

use super::request::Request;
use super::snapshot::Snapshot;
use crate::report::Failure;
use crate::workspace::{Progress, Workspace};

pub struct Scene<'s> {
    pub workspace: &'s Workspace,
    pub request: Request<'s>,
    pub progress: &'s dyn Progress,
    pub snapshot: Snapshot,
    pub install: Install,
}

/// How the install before the checks went.
#[derive(Default)]
pub struct Install {
    pub has_run: bool,
    pub notes: Vec<String>,
    /// The agent's own edit has just made a step fail.
    pub broken: Option<Failure>,
    /// Why a required step fails, if it does so on the earlier code too.
    pub lacking: Option<String>,
}
