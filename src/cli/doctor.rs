//! `checkrein doctor`.

use anyhow::Result;
use serde_json::json;

use super::output::{self, BAD, GOOD, QUIET, WARY};
use crate::diagnosis::{Diagnosis, Level};
use crate::doctor;
use crate::text::count;

/// See that everything is wired up, and how to mend what is not
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  checkrein doctor\n  checkrein doctor --json")]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<bool> {
    let (checkout, folder) = super::here()?;
    let diagnoses = doctor::examine(&checkout, &folder);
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
        output::status(style, word, format_args!("{topic}: {message}"));
        remedy.iter().for_each(|remedy| output::status(QUIET, "", remedy));
    }
    output::line(match errors {
        0 => "\nThe hooks are ready.".to_owned(),
        _ => format!("\n{} to mend.", count(errors, "problem")),
    });
    Ok(errors == 0)
}
