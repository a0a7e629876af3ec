//! Is everything wired up, and how to fix what is not.

mod checks;
mod entries;
mod programs;

pub use checks::of_trial;

use crate::agent::INSTALL_SCRIPT;
use crate::check::{Ahead, Base, Source};
use crate::checkout::Checkout;
use crate::config::{self, FILE_NAME, RelativePath};
use crate::diagnosis::Diagnosis;

use crate::text::{count, quoted};
use crate::workspace::{self, JobError, Workspace};
use crate::{setup, spare};

/// Runs none of the configuration's commands.
pub fn examine(checkout: &Checkout, folder: &RelativePath) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    let workspace = Workspace::open(checkout);
    diagnoses.push(match &workspace {
        Ok(Some(Workspace { config, .. })) => {
            let parts = [
                count(config.setup.len(), "setup step"),
                count(config.deny.len(), "rule"),
                count(config.check.len(), "check"),
            ];
            Diagnosis::ok("config", format!("{FILE_NAME} is valid: {}", parts.join(", ")))
        }
        Ok(None) => Diagnosis::error(
            "config",
            config::misplaced(&checkout.root, folder)
                .unwrap_or(format!("there is no {FILE_NAME}, so the hooks do nothing")),
            "Run `checkrein init`.",
        ),
        Err(error) => Diagnosis::error(
            "config",
            error.to_string(),
            format!("Fix {FILE_NAME}; until then the hooks are off."),
        ),
    });
    let own = |folder| which::which(checkout.root.join(folder).join("checkrein"));
    let binary = which::which("checkrein")
        .or_else(|_| own("node_modules/.bin"))
        .or_else(|_| own(".venv/bin"));
    diagnoses.push(match binary {
        Ok(path) => Diagnosis::ok("binary", format!("agents will run {}", path.display())),
        Err(_) if checkout.root.join(INSTALL_SCRIPT).exists() => {
            Diagnosis::ok("binary", format!("agents get it through {INSTALL_SCRIPT}"))
        }
        Err(_) => Diagnosis::error(
            "binary",
            "checkrein is not on PATH, so agents cannot run it",
            "Install it, or add its folder to PATH.",
        ),
    });
    diagnoses.extend(entries::examine(
        checkout,
        workspace.as_ref().ok().and_then(Option::as_ref).map(|workspace| &*workspace.config),
    ));
    if let Ok(Some(workspace)) = &workspace
        && let Err(error) = examine_jobs(workspace, &mut diagnoses)
    {
        diagnoses.push(Diagnosis::error(
            "git",
            error.to_string(),
            "Fix this first: no change can be checked until then.",
        ));
    }
    diagnoses.extend(spare::size(checkout).map(|(folder, bytes)| {
        Diagnosis::ok(
            "spare",
            format!(
                "the spare copy takes {:.1} MB in {}, and is safe to delete",
                bytes as f64 / 1e6,
                folder.display()
            ),
        )
    }));
    let skipped = workspace::skip_list();
    if !skipped.is_empty() {
        let problem = format!("CHECKREIN_SKIP turns off {}", skipped.join(", "));
        diagnoses.push(Diagnosis::warning("skip", problem, "Unset it, unless you mean it."));
    }
    diagnoses
}

fn examine_jobs(workspace: &Workspace, diagnoses: &mut Vec<Diagnosis>) -> Result<(), JobError> {
    workspace.git().verify_version()?;
    let missing = workspace.config.missing_notice();
    diagnoses.extend(missing.map(|it| {
        Diagnosis::warning("config", it, "Run `checkrein setup`, if a step installs it.")
    }));
    if let Err(error) = workspace.state.write_bytes("probe", b"") {
        diagnoses.push(Diagnosis::error(
            "state",
            error.to_string(),
            "Free some space, or give that folder back to your user (after a run with sudo).",
        ));
    }
    workspace.state.remove("probe");
    if let Err(error) = workspace.cache().and_then(|cache| cache.verify()) {
        diagnoses.push(Diagnosis::error(
            "cache",
            error.to_string(),
            "Remove `cache-dir` to use the default.",
        ));
    }
    if Ahead(&workspace.state).is_alive() {
        let names: Vec<_> = Ahead(&workspace.state).running().into_values().collect();
        let what = if names.is_empty() {
            "about to start".to_owned()
        } else {
            format!("in progress: {}", quoted(&names))
        };
        diagnoses.push(Diagnosis::ok("ahead", format!("a run ahead is {what}")));
    }
    diagnoses.push(base(workspace)?);
    diagnoses.extend(checks::examine(workspace)?);

    let steps = setup::staleness(workspace)?;
    diagnoses.extend(programs::examine(workspace, &steps));
    diagnoses.extend(steps.iter().map(|(step, stale)| match stale {
        None => Diagnosis::ok("setup", format!("`{}` is up to date", step.name())),
        Some(why) => {
            let diagnosis = if *why == setup::Staleness::Failed && !step.optional {
                Diagnosis::error
            } else {
                Diagnosis::warning
            };
            diagnosis(
                "setup",
                format!("`{}` is not up to date: {}", step.name(), why.reason()),
                "Run `checkrein setup`.",
            )
        }
    }));
    Ok(())
}

fn base(workspace: &Workspace) -> Result<Diagnosis, JobError> {
    if let Some(configured) = &workspace.config.base
        && Base::configured(workspace.git(), configured, None)?.is_none()
    {
        let problem =
            format!("the base `{configured}` does not resolve, or shares no history with HEAD");
        return Ok(Diagnosis::error(
            "base",
            problem,
            format!(
                "Fetch it (`git fetch --unshallow` in a shallow clone), or fix `base` in {FILE_NAME}."
            ),
        ));
    }
    let base = Base::find(workspace.git(), workspace.config.base.as_deref(), None)?;
    Ok(match base.source {
        Source::MergeBase(_) => Diagnosis::ok("base", format!("changes are measured from {base}")),
        _ => Diagnosis::warning(
            "base",
            "there is no base branch here, so changes count from each session's start",
            format!("If work merges into some branch, name it as `base` in {FILE_NAME}."),
        ),
    })
}
