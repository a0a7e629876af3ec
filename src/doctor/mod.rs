//! Is everything wired up, and how to fix what is not.

mod checks;
mod entries;
mod programs;

pub use checks::of_trial;

use anyhow::Result;
use itertools::Itertools;

use crate::agent::INSTALL_SCRIPT;
use crate::check::{Ahead, Base, Source};
use crate::checkout::Checkout;
use crate::config::{self, ConfigError, FILE_NAME, RelativePath};
use crate::diagnosis::Diagnosis;
use crate::text::{count, quoted};
use crate::workspace::{self, Workspace};
use crate::{setup, spare};

/// Runs none of the configuration's commands.
pub fn examine(checkout: &Checkout, folder: &RelativePath) -> Vec<Diagnosis> {
    let opened = Workspace::open(checkout);
    let workspace = opened.as_ref().ok().and_then(Option::as_ref);
    let mut found = vec![configuration(&opened, checkout, folder), binary(checkout)];
    found.extend(entries::examine(checkout, workspace.map(|it| &*it.config)));
    if let Some(Err(error)) = workspace.map(|it| examine_jobs(it, &mut found)) {
        let remedy = "Fix this first: no change can be checked until then.";
        found.push(Diagnosis::error("git", error, remedy));
    }
    if let Some((folder, bytes)) = spare::size(checkout) {
        let size = format!("{:.1} MB in {}", bytes as f64 / 1e6, folder.display());
        let text = format!("a copy of the project takes {size}, and is safe to delete");
        found.push(Diagnosis::ok("spare", text));
    }
    let skipped = workspace::skip_list();
    if !skipped.is_empty() {
        let problem = format!("CHECKREIN_SKIP turns off {}", skipped.join(", "));
        found.push(Diagnosis::warning("skip", problem, "Unset it, unless you mean it."));
    }
    found
}

type Opened = Result<Option<Workspace>, ConfigError>;

fn configuration(opened: &Opened, checkout: &Checkout, folder: &RelativePath) -> Diagnosis {
    match opened {
        Ok(Some(Workspace { config, .. })) => {
            let (steps, rules) =
                (count(config.setup.len(), "setup step"), count(config.deny.len(), "rule"));
            let checks = count(config.check.len(), "check");
            Diagnosis::ok("config", format!("{FILE_NAME} is valid: {steps}, {rules}, {checks}"))
        }
        Ok(None) => {
            let absent = format!("there is no {FILE_NAME}, so the hooks do nothing");
            let problem = config::misplaced(&checkout.root, folder).unwrap_or(absent);
            Diagnosis::error("config", problem, "Run `checkrein init`.")
        }
        Err(it) => {
            Diagnosis::error("config", it, "Fix checkrein.toml; until then the hooks are off.")
        }
    }
}

fn binary(checkout: &Checkout) -> Diagnosis {
    let own = |folder| which::which(checkout.root.join(folder).join("checkrein"));
    let problem = "checkrein is not on PATH, so agents cannot run it";
    match which::which("checkrein").or(own("node_modules/.bin")).or(own(".venv/bin")) {
        Ok(path) => Diagnosis::ok("binary", format!("agents will run {}", path.display())),
        Err(_) if checkout.root.join(INSTALL_SCRIPT).exists() => {
            Diagnosis::ok("binary", format!("agents get it through {INSTALL_SCRIPT}"))
        }
        Err(_) => Diagnosis::error("binary", problem, "Install it, or add its folder to PATH."),
    }
}

fn examine_jobs(workspace: &Workspace, found: &mut Vec<Diagnosis>) -> Result<()> {
    workspace.git().verify_version()?;
    let remedy = "Run `checkrein setup`, if a step installs it.";
    let missing = workspace.config.missing_notice();
    found.extend(missing.map(|it| Diagnosis::warning("config", it, remedy)));
    if let Err(error) = workspace.state.write_bytes("probe", b"") {
        let remedy =
            "Free some space, or give that folder back to your user (after a run with sudo).";
        found.push(Diagnosis::error("state", error, remedy));
    }
    workspace.state.remove("probe");
    if let Err(error) = workspace.cache().and_then(|cache| cache.verify()) {
        found.push(Diagnosis::error("cache", error, "Remove `cache-dir` to use the default."));
    }
    let names = Ahead(&workspace.state).running().into_values().collect_vec();
    if !names.is_empty() {
        found.push(Diagnosis::ok("ahead", format!("in the background: {}", quoted(&names))));
    }
    found.push(base(workspace)?);
    found.extend(checks::examine(workspace)?);
    let steps = setup::staleness(workspace)?;
    found.extend(programs::examine(workspace, &steps));
    found.extend(steps.iter().map(|(step, stale)| {
        let name = step.name();
        let Some(why) = stale else {
            return Diagnosis::ok("setup", format!("`{name}` is up to date"));
        };
        let problem = format!("`{name}` is not up to date: {}", why.reason());
        let is_fatal = *why == setup::Staleness::Failed && !step.optional;
        Diagnosis::warning("setup", problem, "Run `checkrein setup`.").error_if(is_fatal)
    }));
    Ok(())
}

fn base(workspace: &Workspace) -> Result<Diagnosis> {
    let (git, configured) = (workspace.git(), workspace.config.base.as_deref());
    if let Some(name) = configured
        && Base::configured(git, name, None)?.is_none()
    {
        let problem = format!("the base `{name}` does not resolve, or shares no history with HEAD");
        let remedy = "Fetch it (`git fetch --unshallow` in a shallow clone), or fix `base` in checkrein.toml.";
        return Ok(Diagnosis::error("base", problem, remedy));
    }
    let base = Base::find(git, configured, None)?;
    let problem = "there is no base branch here, so changes count from each session's start";
    let remedy = "If work merges into some branch, name it as `base` in checkrein.toml.";
    Ok(match base.source {
        Source::MergeBase(_) => Diagnosis::ok("base", format!("changes are measured from {base}")),
        _ => Diagnosis::warning("base", problem, remedy),
    })
}
