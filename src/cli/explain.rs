//! `checkrein explain`.

use std::env;

use anyhow::Result;
use serde_json::json;

use super::output::{self, BAD, GOOD, STRONG, WARY};
use crate::guard::{self, Advice, Offending, Place, Verdict};
use crate::shell::{self, Dialect};
use crate::workspace::GUARD;

const EXAMPLES: &str = "\
Examples:
  checkrein explain 'cd web && npm i -D zod'
  checkrein explain --json 'git commit -m \"drop npm\"'";

/// Show the guard's verdict on a command, the rule, and the programs that it found
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The command: one quoted argument, or its words
    #[arg(required = true)]
    command: Vec<String>,
    /// Read it as PowerShell
    #[arg(long)]
    powershell: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<bool> {
    let (workspace, _) = super::workspace_here()?;
    let command = match args.command.as_slice() {
        [whole] => whole.clone(),
        words => words.iter().map(|word| shell::quote(word)).collect::<Vec<_>>().join(" "),
    };
    let dialect = if args.powershell { Dialect::PowerShell } else { Dialect::Posix };
    let place = Place { checkout: &workspace.checkout, folder: &env::current_dir()? };
    let verdict = guard::judge(workspace.rules(), &command, dialect, place);
    if args.json {
        print_json(&verdict);
    } else {
        print(&verdict);
        if workspace.skips(GUARD) {
            output::status(WARY, "warning", "CHECKREIN_SKIP turns off the guard");
        }
    }
    Ok(verdict.denial().is_none())
}

fn print(verdict: &Verdict) {
    match verdict.denial() {
        Some(denial) => output::status(BAD, "denied", denial),
        None => output::status(GOOD, "passes", "No rule stands against this command."),
    }
    for violation in &verdict.violations {
        let commands: Vec<String> =
            violation.rule.commands.iter().map(ToString::to_string).collect();
        let rule = if violation.kind == Offending::Edit {
            format!("`edits` matches {}", violation.denied)
        } else {
            format!("commands = {commands:?} matches `{}`", violation.command)
        };
        output::status(STRONG, "rule", rule);
    }
    let programs = verdict.programs();
    if !programs.is_empty() {
        output::status(STRONG, "programs", programs.join(", "));
    }
}

fn print_json(verdict: &Verdict) {
    let violations = verdict.violations.iter().map(|violation| {
        json!({
            "rule": violation.denied,
            "command": violation.command,
            "advice": violation.advice.as_ref().map(Advice::command),
            "exact": matches!(violation.advice, Some(Advice::Replacement(_))),
        })
    });
    output::json(&json!({
        "verdict": if verdict.denial().is_some() { "deny" } else { "pass" },
        "reason": verdict.denial(),
        "programs": verdict.programs(),
        "violations": violations.collect::<Vec<_>>(),
    }));
}
