//! Runs a check, or the install, on an earlier tree in the spare copy.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::check::execute;
use crate::check::forced::Forced;
use crate::check::plan::PlannedRun;
use crate::check::record::{Record, Subject};
use crate::check::scene::Scene;
use crate::compare::Run;
use crate::config::{Check, Placeholder, RelativePath};
use crate::process::{Ending, NOT_FOUND};
use crate::report::Trouble;
use crate::setup::Occasion;
use crate::spare::{self, Contents, Spare};
use crate::workspace::{Suffixed, Workspace};

/// Signs that the earlier run failed for our sake, each with its cause. One counts only if the
/// checkout's run lacks it.
const OUR_FAULTS: [(Trouble, &str); 2] = [
    (Trouble::FullDisk, "the disk was full"),
    (Trouble::Refused, "something outside the copy was refused to it"),
];

const LABEL: &str = ", before the change";

/// Returns the run and its log. The error says why there is no result. `now` is the failure in question.
pub fn in_copy(
    &Scene { workspace, progress, .. }: &Scene,
    contents: Contents,
    subject: Subject,
    planned: PlannedRun,
    now: &Run,
) -> Result<(Run, Option<PathBuf>)> {
    let (check, progress) = (planned.check, &Suffixed(progress, LABEL));
    let mut spare = Spare::holding(workspace, contents, progress)?;
    spare.install(&check.dir, Occasion::Start, progress)?;
    let (copy, mut there) = (&spare.workspace, planned.clone());
    if there.run.placeholder == Some(Placeholder::Dirs) {
        there
            .files
            .retain(|file| copy.checkout.file(file).parent().is_some_and(|folder| folder.is_dir()));
    }
    if (there.run.placeholder.is_some() && there.files.is_empty())
        || !check.dir.under(copy.root()).is_dir()
    {
        return Ok((Run::default(), None));
    }
    let base = match there.run.selects_by_base() {
        true => spare::pretend_changed(&copy.checkout, &there.files)?,
        false => contents.tree.commit.clone(),
    };
    let mut run = execute::in_copy(copy, &there, &base, progress)?;
    // A fixer may fail for what it has just fixed, and a test for what it may not write in the user's home.
    if (check.fix && run.exit_code() > 0) || spare.shadow_home(run.output()) {
        run = execute::in_copy(&spare.workspace, &there, &base, progress)?;
    }
    run.rewrite(|text| spare.as_in_checkout(text));
    verify(workspace, check, &run, now)?;
    let record = Record::of(&spare.workspace);
    record.add(&planned, subject, &run);
    let log = record
        .now(&PlannedRun { key: subject.key.to_owned(), ..planned })
        .and_then(|entry| entry.log());
    Ok((run, log))
}

/// Refuses a result that tells of the copy or the machine, and not of the code.
fn verify(workspace: &Workspace, check: &Check, run: &Run, now: &Run) -> Result<()> {
    let Some(failure) = &run.failure else {
        // A script around the tests may choose its exit status by how many of them ran.
        let hides_failure = run.evidence.is_partial && run.evidence.has_failures();
        ensure!(!hides_failure, "that run passed although a test failed");
        return Ok(());
    };
    let (ending, ending_now) = (&failure.ending, now.failure.as_ref().map(|it| &it.ending));
    let has_hung_twice =
        matches!((ending, ending_now), (Ending::TimedOut(_), Some(Ending::TimedOut(_))));
    ensure!(ending.code().is_some() || has_hung_twice, "that run has no result ({ending})");
    ensure!(
        has_hung_twice || !Forced::of(workspace, check).has_happened(),
        "a run had to be killed before its teardown, and what it left behind may fail any code. Once that is cleaned up, run `checkrein check --force`"
    );
    let checkout = format!("{}{}", workspace.original().root.display(), std::path::MAIN_SEPARATOR);
    ensure!(
        !run.says(|text| text.contains(&checkout)),
        "that run used files of the checkout. Name no absolute path in the check, and give the install step `inputs`"
    );
    if Some(ending) != ending_now {
        ensure!(
            ending.code() != Some(NOT_FOUND),
            "its program is missing in a copy of the project. A setup step with `inputs` must install it"
        );
        ensure!(!matches!(ending.code(), Some(129..160)), "that run was killed");
    }
    for (trouble, cause) in OUR_FAULTS {
        ensure!(!run.says(|it| trouble.is_in(it)) || now.says(|it| trouble.is_in(it)), cause);
    }
    Ok(())
}

/// Why this step, or a required one, fails on the code before the work, if one does.
pub fn install_failure(scene: &Scene, folder: &RelativePath, step: &str) -> Result<Option<String>> {
    let Scene { workspace, request, snapshot, progress, .. } = scene;
    let tree = &request.start.clone().unwrap_or_else(|| request.baseline.base_tree(snapshot));
    let (ignored, progress) =
        (&request.baseline.ignored_files(workspace)?, &Suffixed(*progress, LABEL));
    let spare = Spare::holding(workspace, Contents { tree, ignored }, progress)?;
    let summary = spare.set_up(folder, Occasion::Forced, progress)?;
    let failed = summary.outcomes.iter().filter(|it| it.is_fatal() || it.step.name() == step);
    let mut failed = failed.filter_map(|it| Some((it.step.name(), it.failure.as_ref()?)));
    Ok(failed.next().map(|(step, it)| {
        format!("setup step `{step}` fails, also on the code before ({}: {})", it.cause, it.gist)
    }))
}
