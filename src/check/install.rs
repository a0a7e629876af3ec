//! Installs again before the checks, if a merge or an edit has changed a lock file, and finds out
//! whose doing it is if that fails.

use std::collections::BTreeSet;

use anyhow::Result;

use super::earlier;
use crate::check::scene::{Install, Scene};
use crate::config::RelativePath;
use crate::journal::Journal;
use crate::setup::{self, Occasion};

/// The checks run whatever comes of it.
pub fn refresh(scene: &Scene, folders: BTreeSet<&RelativePath>) -> Result<Install> {
    let Scene { workspace, request, progress, .. } = scene;
    let mut install = Install::default();
    for folder in folders {
        let summary = setup::run(workspace, folder, Occasion::BeforeCheck, *progress, &[])?;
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
                match earlier::install_failure(scene, folder, outcome.step.name()) {
                    Ok(Some(cause)) if outcome.is_fatal() => install.lacking = Some(cause),
                    Ok(None) if is_edited && outcome.has_run() => {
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
