//! Installs again before the checks, if a merge or an edit has changed a lock file, and finds out
//! whose doing it is if that fails.

use anyhow::Result;
use std::collections::BTreeSet;

use super::earlier;
use super::request::Request;
use super::snapshot::Snapshot;
use crate::config::RelativePath;
use crate::journal::Journal;
use crate::report::Failure;
use crate::setup::{self, Occasion};
use crate::spare::Contents;
use crate::workspace::{Progress, Workspace};

#[derive(Default)]
pub struct Install {
    pub has_run: bool,
    pub notes: Vec<String>,
    /// The agent's own edit has just made a step fail.
    pub broken: Option<Failure>,
    /// Why a required step fails, if it does so on the earlier code too.
    pub lacking: Option<String>,
}

/// The checks run whatever comes of it.
pub fn refresh(
    workspace: &Workspace,
    request: &Request,
    snapshot: &Snapshot,
    folders: BTreeSet<&RelativePath>,
    progress: &dyn Progress,
) -> Result<Install> {
    let mut install = Install::default();
    for folder in folders {
        let summary = setup::run(workspace, folder, Occasion::BeforeCheck, progress)?;
        if summary.has_run() {
            install.has_run = true;
            summary.record(&Journal::outside_sessions(&workspace.checkout, "check"));
            install.notes.extend(summary.notes().cloned());
        }
        for outcome in &summary.outcomes {
            let Some(problem) = outcome.problem() else { continue };
            let mut inputs = outcome.step.inputs.matcher(&outcome.step.dir);
            let is_edited = request.own.iter().flatten().any(|path| inputs.matches(path, false));
            let matters =
                outcome.is_fatal() || (outcome.failure.is_some() && outcome.has_run() && is_edited);
            if matters
                && workspace.has_only_new()
                && !request.is_strict
                && install.lacking.is_none()
            {
                match fails_before(
                    workspace,
                    request,
                    snapshot,
                    (folder, outcome.step.name()),
                    progress,
                ) {
                    Some(Some(cause)) if outcome.is_fatal() => install.lacking = Some(cause),
                    Some(None) if is_edited && outcome.has_run() => {
                        install.broken = problem.failure.as_deref().cloned();
                        continue;
                    }
                    _ => {}
                }
            }
            if outcome.has_run() {
                install
                    .notes
                    .push(format!("the checks may have run on an old install. {}", problem.report));
            } else if outcome.is_fatal() && install.lacking.is_none() {
                let (step, advice) = (&outcome.label, "Run `checkrein setup` to see why.");
                install.notes.push(format!("setup step `{step}` still fails. {advice}"));
            }
        }
    }
    Ok(install)
}

/// `None` if that cannot be found out.
fn fails_before(
    workspace: &Workspace,
    request: &Request,
    snapshot: &Snapshot,
    step: (&RelativePath, &str),
    progress: &dyn Progress,
) -> Option<Option<String>> {
    let tree = request.start.clone().unwrap_or_else(|| request.baseline.base_tree(snapshot));
    let ignored = request.baseline.ignored_files(workspace).ok()?;
    earlier::install_failure(workspace, Contents { tree: &tree, ignored: &ignored }, step, progress)
        .ok()
}
