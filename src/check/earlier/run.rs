//! Runs a check on an earlier tree, in the spare copy.

use std::sync::Arc;

use bstr::ByteSlice;

use crate::check::Snapshot;
use crate::check::execute::Executor;
use crate::check::plan::Task;
use crate::check::results::Record;
use crate::config::Placeholder;
use crate::process::Log;
use crate::setup;
use crate::spare::{self, Spare};
use crate::store::Tree;
use crate::workspace::{Progress, Workspace};

/// Tells the lines of the earlier run from those of the checkout's.
struct Labelled<'a>(&'a dyn Progress);

impl Progress for Labelled<'_> {
    fn waiting(&self, job: &str) {
        self.0.waiting(job);
    }

    fn started(&self, name: &str) {
        self.0.started(&format!("{name}, before the change"));
    }

    fn finished(&self, name: &str, succeeded: bool, took: std::time::Duration) {
        self.0.finished(&format!("{name}, before the change"), succeeded, took);
    }
}

/// The error says why there is no result. `task.key` is where the result belongs.
pub fn run(
    workspace: &Workspace,
    tree: &Tree,
    mut task: Task,
    progress: &dyn Progress,
) -> anyhow::Result<Record> {
    let progress = &Labelled(progress);
    let spare = Spare::holding(&workspace.checkout, Arc::clone(&workspace.config), tree, progress)?;
    let steps = spare.set_up(&task.check.dir, progress)?;
    if let Some((step, failure)) = steps
        .iter()
        .filter(|step| step.is_fatal)
        .find_map(|step| Some((step, step.failure.as_ref()?)))
    {
        let log = failure.log.as_ref().map(|log| format!("; see {}", log.display()));
        anyhow::bail!(
            "setup step `{}` failed in the spare copy ({}){}",
            step.name,
            failure.cause,
            log.unwrap_or_default()
        );
    }
    let (copy, tools) = (&spare.workspace, setup::tool_path(&spare.workspace));
    anyhow::ensure!(
        !spare::borrowed_install(&workspace.checkout, copy, task.check, &tools),
        "Python imports the project from the checkout, so add a setup step with `inputs` that makes a .venv"
    );
    if task.run.placeholder == Some(Placeholder::Dirs) {
        task.files.retain(|file| {
            copy.root().join(file.to_path_lossy()).parent().is_some_and(|folder| folder.is_dir())
        });
    }
    if (task.run.placeholder.is_some() && task.files.is_empty())
        || !task.check.dir.under(copy.root()).is_dir()
    {
        return Ok(Record::Passed);
    }
    let base = match task.run.selects_by_base() {
        true => spare::pretend_changed(&copy.checkout, &task.files)?,
        false => tree.commit.clone(),
    };
    let state = workspace.shared_state();
    let open_log = |task: &Task| -> Log { Record::open_log(&state, &task.key) };
    let executor = Executor {
        workspace: copy,
        locks: &state,
        tools: &tools,
        base: &base,
        open_log: &open_log,
        progress,
    };
    let tree_now = || Snapshot::since_head(copy, false).map(|snapshot| snapshot.digest());
    let unfixed = task.check.fix.then(tree_now).transpose()?;
    let mut run = executor.run(&task);
    if run.failure.is_some() && unfixed.is_some() && unfixed != Some(tree_now()?) {
        run = executor.run(&task);
    }
    let Some(failure) = run.failure else { return Ok(Record::Passed) };
    let checkout = format!("{}{}", workspace.root().display(), std::path::MAIN_SEPARATOR);
    anyhow::ensure!(
        !failure.output.contains(&checkout),
        "the earlier run used files of the checkout"
    );
    Record::of(&failure, copy.root()).map_err(|why| anyhow::anyhow!("the earlier run {why}"))
}
