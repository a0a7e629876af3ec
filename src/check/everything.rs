//! One check on every file, with no stored result read or written.

use super::Snapshot;
use super::execute::{Executor, Run};
use super::plan::{self, Plan};
use crate::config::Check;
use crate::setup;
use crate::workspace::{CHECK, JobError, Progress, Workspace};

/// Also returns the files of the tree that it changed. There is no run if no file matches.
pub fn run_on_everything(
    workspace: &Workspace,
    check: &Check,
    progress: &dyn Progress,
) -> Result<(Option<Run>, Vec<String>), JobError> {
    let mut snapshot = Snapshot::since_head(workspace, true)?;
    let Plan::Run(task) = plan::plan(workspace, check, &snapshot, None, |_| false)? else {
        return Ok((None, Vec::new()));
    };
    let cache = workspace.cache()?;
    cache.claim()?;
    snapshot.pin();
    let present: Vec<_> = snapshot.changes().map(|(path, _)| path.clone()).collect();
    let base = snapshot.base.commit.clone();
    let executor = Executor {
        workspace,
        locks: &workspace.state,
        tools: &setup::tool_path(workspace),
        base: &base,
        open_log: &|task| cache.log(CHECK, task.check.name()),
        progress,
    };
    let mut run = executor.run(&task);
    let altered = snapshot.refresh(workspace)?.altered;
    let rewritten: Vec<_> = altered
        .iter()
        .filter(|path| present.binary_search(path).is_ok())
        .map(ToString::to_string)
        .collect();
    if !rewritten.is_empty() && run.failure.is_some() {
        run.failure = executor.run(&task).failure;
    }
    Ok((Some(run), rewritten))
}
