//! Runs a check on an earlier tree, in the spare copy.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use bstr::ByteSlice;

use crate::check::attempt::Context;
use crate::check::evidence::Evidence;
use crate::check::execute::Executor;
use crate::check::plan::{PlannedRun, Selection};
use crate::check::request::Request;
use crate::check::results::{Forced, Observed};
use crate::check::runner::Runner;
use crate::check::snapshot::{Base, Snapshot, Source};
use crate::config::Placeholder;
use crate::setup::{self, Occasion};
use crate::spare::{self, Contents, Spare};
use crate::workspace::{Progress, Workspace};

/// Signs that the earlier run failed for our sake, each with its cause. One counts only if the
/// checkout's run lacks it.
const OUR_FAULTS: [(&[&str], &str); 2] = [
    (
        &["No space left on device", "ENOSPC", "Disk quota exceeded"],
        "the disk was full during the earlier run",
    ),
    (
        &["Permission denied", "permission denied", "EACCES", "Invalid cross-device link"],
        "the earlier run was refused something outside the spare copy",
    ),
];

/// Tells the lines of the earlier run from those of the checkout's.
pub struct Labelled<'a>(pub &'a dyn Progress);

impl Progress for Labelled<'_> {
    fn waiting(&self, job: &str) {
        self.0.waiting(job);
    }

    fn started(&self, name: &str) {
        self.0.started(&format!("{name}, before the change"));
    }

    fn finished(&self, name: &str, succeeded: bool, took: Duration) {
        self.0.finished(&format!("{name}, before the change"), succeeded, took);
    }
}

/// `None` if it passed. The error says why there is no result. `now` is the failure in question.
pub fn run(
    workspace: &Workspace,
    contents: Contents,
    mut planned: PlannedRun,
    now: &Observed,
    progress: &dyn Progress,
) -> Result<Option<Observed>> {
    let (check, progress) = (planned.check, &Labelled(progress));
    let spare = Spare::holding(workspace, contents, progress)?;
    spare.install(&check.dir, Occasion::Start, progress)?;
    let copy = &spare.workspace;
    if planned.run.placeholder == Some(Placeholder::Dirs) {
        planned.files.retain(|file| {
            copy.root().join(file.to_path_lossy()).parent().is_some_and(|folder| folder.is_dir())
        });
    }
    if (planned.run.placeholder.is_some() && planned.files.is_empty())
        || !check.dir.under(copy.root()).is_dir()
    {
        return Ok(None);
    }
    let base = match planned.run.selects_by_base() {
        true => spare::pretend_changed(&copy.checkout, &planned.files)?,
        false => contents.tree.commit.clone(),
    };
    let snapshot = Snapshot::take(copy, false, || Ok(Base::at(base, Source::Head)))?;
    let is_narrowed = !planned.only.is_empty();
    let request = Request::probe(check, Selection::Planned(planned));
    let outcome = Runner::new(copy, &request, snapshot)?.run(progress)?.outcomes.remove(0);
    let Some(failure) = outcome.status.failure() else {
        // A script around the tests may choose its exit status by how many of them ran.
        ensure!(
            !is_narrowed || outcome.evidence.failures().next().is_none(),
            "the earlier run passed although a test failed"
        );
        return Ok(None);
    };
    let mut earlier = Observed::of(failure, &outcome.evidence, copy.root())
        .map_err(|why| anyhow!("the earlier run {why}"))?;
    earlier.rewrite(|text| spare.as_in_checkout(text));
    let causes = earlier.evidence.failures().map(|(_, test)| test.cause.as_str());
    let said: String = [earlier.output.as_str()].into_iter().chain(causes).collect();

    ensure!(
        !Forced::of(workspace, check).has_happened(),
        "a run had to be killed before its teardown, and what it left behind may fail any code. Once that is cleaned up, run `checkrein check --force`"
    );
    let checkout = format!("{}{}", workspace.root().display(), std::path::MAIN_SEPARATOR);
    ensure!(
        !said.contains(&checkout),
        "the earlier run used files of the checkout. Name no absolute path in the check, and give the install step `inputs`"
    );
    ensure!(
        !(129..160).contains(&earlier.exit_code) || earlier.exit_code == now.exit_code,
        "the earlier run was killed"
    );
    for (signs, cause) in OUR_FAULTS {
        if signs.iter().any(|sign| said.contains(sign) && !now.mentions(sign)) {
            bail!(cause);
        }
    }
    Ok(Some(earlier))
}

/// Runs some of a failed run's tests again, where it failed.
pub fn in_checkout(workspace: &Workspace, planned: PlannedRun, base: &str) -> Result<Evidence> {
    let (cache, tools) = (workspace.cache()?, setup::tool_path(workspace));
    let context =
        Context { workspace, tools: &tools, base, cache: &cache, is_unasked: true, progress: &() };
    Ok(Executor(context).run_all(&[&planned], &|_| None).remove(0).evidence)
}
