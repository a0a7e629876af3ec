//! Ways in which a valid check can miss a failure.

use anyhow::Result;

use crate::check::{Notes, Snapshot, selector};
use crate::config::{Check, Config, Patterns};
use crate::diagnosis::{Diagnosis, Level};
use crate::init::UNTRIED;
use crate::text::{duration, some_of};
use crate::trial::{Row, TrialResult};
use crate::workspace::Workspace;

const TOPIC: &str = "checks";

pub fn examine(workspace: &Workspace) -> Result<Vec<Diagnosis>> {
    let (checks, mut found) = (&workspace.config.check, Vec::new());
    if workspace.config.sources.values().any(|text| text.contains(UNTRIED)) {
        let problem = "no check is proven, because the install failed in the trial";
        let remedy = "Fix the install, and run `checkrein init --try` again.";
        found.push(Diagnosis::error(TOPIC, problem, remedy));
    }
    for check in checks {
        let (name, needs_files) =
            (check.name(), check.inputs.is_empty() || check.run.placeholder.is_some());
        if needs_files && check.files.as_ref().is_some_and(Patterns::is_empty) {
            let problem = format!("check `{name}` has `files = []`, so it never runs");
            let remedy = "List its files, or remove the key to cover all of them.";
            found.push(Diagnosis::warning(TOPIC, problem, remedy));
        }
        if let Some(value) = check.env.get(selector::VARIABLE).filter(|value| *value != "cargo") {
            let setting = format!("{} = {value:?}", selector::VARIABLE);
            let problem =
                format!("check `{name}` has {setting}, which selects nothing, so every test runs");
            let remedy = "Remove the variable. Only \"cargo\" has a meaning.";
            found.push(Diagnosis::warning(TOPIC, problem, remedy));
        }
        if let Some(cause) =
            Notes::read(workspace, check).last.and_then(|it| it.judgement.blindness)
        {
            let problem = format!("check `{name}` was blind when it last ran: {cause}");
            let remedy = "Fix that, and run `checkrein check --all`. Until then it checks nothing.";
            found.push(Diagnosis::error(TOPIC, problem, remedy));
        }
    }
    if checks.is_empty() {
        return Ok(found);
    }
    // Whatever keeps a stop from listing the changes shows here.
    Snapshot::since(workspace, None)?;
    let files = some_of(workspace.git().unwatched()?);
    if !files.is_empty() {
        let problem = format!("git is told not to look at {files}, so edits there are not checked");
        let remedy = "To have one checked, run `git update-index --no-assume-unchanged FILE`, and again with `--no-skip-worktree`.";
        found.push(Diagnosis::warning(TOPIC, problem, remedy));
    }
    Ok(found)
}

/// What a run in the spare copy says of one step or check.
pub fn of_trial(row: &Row, config: &Config) -> Diagnosis {
    let check = row.check(config);
    let is_optional = row.is_step && !row.is_fatal;
    let said = format!("`{}`: {}", row.name, row.remark());
    let (error, warning) = (Level::Error, Level::Warning);
    let (level, remedy) = match row.result {
        TrialResult::Blind(_) | TrialResult::Unavailable(_) if is_optional => {
            (warning, "Setup goes on without it.")
        }
        TrialResult::Unavailable(_) => (error, "Install what it needs, by hand or in a step."),
        TrialResult::Blind(_) => {
            (error, "Fix its command, or install what it needs in a setup step with `inputs`.")
        }
        TrialResult::TimedOut => (error, "Raise its `timeout`."),
        TrialResult::AlreadyFails(_) if check.is_some_and(Check::is_only_new) => {
            (warning, "It does notice a break, and only new failures block.")
        }
        TrialResult::AlreadyFails(_) => (error, "Fix the failure, or set `only-new = true`."),
        TrialResult::Idle => (warning, "See whether its `files` are right."),
        _ if !row.rewritten.is_empty() && check.is_some_and(|it| !it.fix) => {
            (warning, "Set `fix = true`.")
        }
        _ if !row.left_behind.is_empty() => {
            (warning, "Add that to `.gitignore`. Until then a stop runs the check twice.")
        }
        _ if !row.unnoticed.is_empty() => (warning, "If it has tests, add a check that runs them."),
        TrialResult::Works => {
            let proof = if row.is_step { "" } else { ", and failed on broken code" };
            let (name, took) = (&row.name, duration(row.took));
            return Diagnosis::ok("try", format!("`{name}` succeeded in {took}{proof}"));
        }
    };
    Diagnosis { level, ..Diagnosis::warning("try", said, remedy) }
}
