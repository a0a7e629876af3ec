//! Ways in which a valid check can miss a failure.

use crate::check::Snapshot;
use crate::config::Check;
use crate::diagnosis::Diagnosis;
use crate::shell::{Masking, masking_in};
use crate::text::some_of;
use crate::workspace::{JobError, Workspace};

pub fn examine(workspace: &Workspace) -> Result<Vec<Diagnosis>, JobError> {
    let checks = &workspace.config.check;
    let mut diagnoses: Vec<_> =
        checks.iter().flat_map(|check| [never_runs(check), masks(check)]).flatten().collect();
    if checks.is_empty() {
        return Ok(diagnoses);
    }
    // Whatever keeps a stop from listing the changes shows here.
    Snapshot::since(workspace, None)?;
    let unwatched = workspace.git().unwatched()?;
    if !unwatched.is_empty() {
        diagnoses.push(Diagnosis::warning(
            "checks",
            format!("git is told not to look at {}, so edits there are not checked", some_of(&unwatched)),
            "To have one checked, run `git update-index --no-assume-unchanged FILE`, and again with `--no-skip-worktree`.",
        ));
    }
    Ok(diagnoses)
}

fn never_runs(check: &Check) -> Option<Diagnosis> {
    let is_idle = check.files.as_ref()?.is_empty()
        && (check.inputs.is_empty() || check.run.placeholder.is_some());
    is_idle.then(|| {
        let problem = format!("check `{}` has `files = []`, so it never runs", check.name());
        Diagnosis::warning(
            "checks",
            problem,
            "List its files, or remove the key to cover all of them.",
        )
    })
}

fn masks(check: &Check) -> Option<Diagnosis> {
    let (place, remedy) = match masking_in(&check.run.script).filter(|_| !check.fail_on_output)? {
        Masking::Negation => ("a `!` command that is not its last", "Write `! COMMAND || exit 1`."),
        Masking::Pipeline => (
            "a command whose output is piped on",
            "Remove the pipe, or write `bash -o pipefail -c 'COMMAND | FILTER'`.",
        ),
    };
    let problem = format!(
        "check `{}` can pass after a failure: `sh -e` ignores the status of {place}",
        check.name()
    );
    Some(Diagnosis::warning("checks", problem, remedy))
}
