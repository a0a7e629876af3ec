//! `checkrein doctor`.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::output::{self, BAD, GOOD, QUIET, WARY, status};
use super::progress::Lines;
use crate::diagnosis::{Diagnosis, Level};
use crate::text::count;
use crate::trial::Trial;
use crate::workspace::{Progress, Workspace};
use crate::{doctor, init};

const UNCOVERED: &str = "coverage";

/// See that everything is wired up, and how to fix what is not
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  checkrein doctor\n  checkrein doctor --try")]
pub struct Args {
    /// Also run every step and check in a copy of the project, and see that each check can fail
    #[arg(long = "try")]
    tries: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<bool> {
    let (checkout, folder) = super::here()?;
    let mut diagnoses = doctor::examine(&checkout, &folder);
    let workspace = Workspace::open(&checkout).ok().flatten();
    if let Some(workspace) = workspace.as_ref().filter(|_| args.tries) {
        let lines = Lines::passing();
        let progress: &dyn Progress = if args.json { &() } else { &lines };
        let rows = Trial::begin(&checkout, Arc::clone(&workspace.config), progress)?.run_all()?;
        diagnoses.extend(rows.iter().map(|row| doctor::of_trial(row, &workspace.config)));
    }
    if let Some(workspace) = &workspace {
        for command in init::uncovered(&checkout, &workspace.config).unwrap_or_default() {
            let problem = format!("no check covers `{}` ({})", command.text, command.source);
            let remedy = "Add a check for it, unless only CI should run it.";
            diagnoses.push(Diagnosis::warning(UNCOVERED, problem, remedy));
        }
        if args.tries && workspace.config.check.is_empty() {
            let problem = "there is no check, so any work goes through";
            diagnoses.push(Diagnosis::warning(UNCOVERED, problem, "Add a [[check]]."));
        }
    }
    let errors = diagnoses.iter().filter(|diagnosis| diagnosis.level == Level::Error).count();
    if args.json {
        output::json(&json!({ "ok": errors == 0, "findings": diagnoses }));
        return Ok(errors == 0);
    }
    for Diagnosis { level, topic, message, remedy } in &diagnoses {
        let (style, word) = match level {
            Level::Ok => (GOOD, "ok"),
            Level::Warning => (WARY, "warning"),
            Level::Error => (BAD, "error"),
        };
        status!(style, word, "{topic}: {message}");
        remedy.iter().for_each(|remedy| status!(QUIET, "", "{remedy}"));
    }
    output::line(match errors {
        0 if diagnoses.iter().any(|it| it.topic == UNCOVERED) => {
            "\nThe hooks work, but they do not check all that they could.".to_owned()
        }
        0 => "\nThe hooks are ready.".to_owned(),
        _ => format!("\n{} to fix.", count(errors, "problem")),
    });
    Ok(errors == 0)
}
