//! Ways in which a valid check can miss a failure.

use crate::check::{Notes, Snapshot, selector};
use crate::config::{Check, Config, FILE_NAME};
use crate::diagnosis::{Diagnosis, Level};
use crate::init::UNTRIED;
use crate::text::{duration, some_of};
use crate::trial::{Row, TrialResult};
use crate::workspace::{JobError, Workspace};

pub fn examine(workspace: &Workspace) -> Result<Vec<Diagnosis>, JobError> {
    let checks = &workspace.config.check;
    let mut diagnoses: Vec<_> = checks
        .iter()
        .flat_map(|check| [never_runs(check), unknown_selector(check)])
        .flatten()
        .collect();
    if std::fs::read_to_string(workspace.root().join(FILE_NAME))
        .is_ok_and(|text| text.contains(UNTRIED))
    {
        let problem = "no check is proven, because the install failed in the trial";
        diagnoses.push(Diagnosis::error(
            "checks",
            problem,
            "Fix the install, and run `checkrein init --try` again.",
        ));
    }
    if checks.is_empty() {
        return Ok(diagnoses);
    }
    diagnoses.extend(checks.iter().filter_map(|check| {
        let cause = Notes::read(workspace, check).last?.judgement.blindness?;
        let problem = format!("check `{}` was blind when it last ran: {cause}", check.name());
        Some(Diagnosis::error(
            "checks",
            problem,
            "Fix that, and run `checkrein check --all`. Until then it checks nothing.",
        ))
    }));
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

fn unknown_selector(check: &Check) -> Option<Diagnosis> {
    let value = check.env.get(selector::VARIABLE).filter(|value| *value != "cargo")?;
    let problem = format!(
        "check `{}` has {} = {value:?}, which selects nothing, so every test runs",
        check.name(),
        selector::VARIABLE
    );
    Some(Diagnosis::warning(
        "checks",
        problem,
        "Remove the variable. Only \"cargo\" has a meaning.",
    ))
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
        TrialResult::Unavailable(_) => {
            (error, "Install what it needs, by hand or in a setup step with `inputs`.")
        }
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
            return Diagnosis::ok(
                "try",
                format!("`{}` succeeded in {}{proof}", row.name, duration(row.took)),
            );
        }
    };
    Diagnosis { level, ..Diagnosis::warning("try", said, remedy) }
}
