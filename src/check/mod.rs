//! The check job: run each check exactly when its changes have not passed before.
//!
//! ```text
//! snapshot -> plan -> execute -> results -> judge -> Summary
//! ```

mod batches;
mod earlier;
mod entry;
mod everything;
mod execute;
mod findings;
mod judge;
mod pipeline;
mod plan;
mod results;
mod snapshot;
mod summary;
mod weakening;

pub use earlier::Before;
pub use everything::run_on_everything;
pub use findings::shows_ending;
pub use plan::{Scope, Skip};
pub use results::Ahead;
pub use snapshot::{Base, Snapshot, Source, Start};
pub use summary::{Outcome, Status, Summary};
pub use weakening::weakening;

use bstr::BString;

use crate::config::{Check, Moment};
use crate::process::Halt;
use crate::store::Lock;
use crate::workspace::{CHECK, JobError, Progress, SETUP, Workspace};

use pipeline::Pipeline;

pub struct Request<'a> {
    pub checks: Vec<&'a Check>,
    /// Run even what has passed before.
    pub force: bool,
    /// What `only-new` compares with. With `None`, every failure counts.
    pub before: Option<Before>,
    pub aim: Aim,
}

#[derive(Clone, Default, PartialEq)]
pub enum Aim {
    /// Someone waits for a verdict on all changes.
    #[default]
    Verdict,
    /// Only these files, just edited, are of interest.
    Edit(Vec<BString>),
    /// The agent is still at work.
    Ahead,
}

impl<'a> Request<'a> {
    pub fn at(workspace: &'a Workspace, moment: Moment, before: Before) -> Self {
        let checks = workspace.config.check.iter().filter(|check| check.on.contains(&moment));
        Self { checks: checks.collect(), force: false, before: Some(before), aim: Aim::Verdict }
    }
}

/// Waits for setup, then for any other run in this checkout. Take the snapshot only after this.
pub fn lock(workspace: &Workspace, progress: &dyn Progress) -> Result<Option<Lock>, Halt> {
    if workspace.is_inside(SETUP) || workspace.is_inside(CHECK) {
        return Ok(None);
    }
    workspace.wait_for_setup(progress)?;
    workspace.state.lock(CHECK, || progress.waiting(CHECK)).map(Some)
}

pub fn run<'a>(
    workspace: &Workspace,
    request: &Request<'a>,
    snapshot: Snapshot,
    progress: &dyn Progress,
) -> Result<Summary<'a>, JobError> {
    Pipeline::new(workspace, request, snapshot)?.run(progress)
}

/// What `run` would do, if no fixer changed anything.
pub fn dry_run<'a>(
    workspace: &Workspace,
    request: &Request<'a>,
    snapshot: Snapshot,
) -> Result<Summary<'a>, JobError> {
    Ok(Pipeline::new(workspace, request, snapshot)?.preview())
}
