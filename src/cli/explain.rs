//! `checkrein explain`.

use std::env;

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::output::{self, BAD, GOOD, STRONG, WARY, status};
use crate::config::Action;
use crate::guard::{Advice, Guard, Offending, Verdict};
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
        words => words.iter().map(|word| shell::quote(word)).join(" "),
    };
    let dialect = if args.powershell { Dialect::PowerShell } else { Dialect::Posix };
    let folder = &env::current_dir()?;
    // For a rule's `when`, in the shape that most agents send.
    let payload = json!({
        "hook_event_name": "PreToolUse",
        "cwd": folder.to_string_lossy(),
        "tool_name": "Bash",
        "tool_input": { "command": command },
    });
    let payload = payload.to_string();
    let guard = Guard { workspace: &workspace, folder, payload: payload.as_bytes() };
    let verdict = guard.judge_command(&command, dialect);
    verdict.problems.iter().for_each(|problem| output::warning(problem));
    if args.json {
        print_json(&verdict);
    } else {
        print(&verdict);
        if workspace.skips(GUARD) {
            status!(WARY, "warning", "CHECKREIN_SKIP turns off the guard");
        }
    }
    Ok(verdict.strictest().is_none_or(|(action, _)| action == Action::Warn))
}

fn print(verdict: &Verdict) {
    match verdict.strictest() {
        Some((Action::Deny, text)) => status!(BAD, "denied", "{text}"),
        Some((Action::Ask, text)) => status!(WARY, "asks", "{text}"),
        Some((Action::Warn, text)) => status!(WARY, "warns", "{text}"),
        None => status!(GOOD, "passes", "No rule stands against this command."),
    }
    for violation in &verdict.violations {
        let commands: Vec<String> =
            violation.rule.commands.iter().map(ToString::to_string).collect();
        let rule = if violation.kind == Offending::Edit {
            format!("`edits` matches {}", violation.denied)
        } else {
            format!("commands = {commands:?} matches `{}`", violation.command)
        };
        status!(STRONG, "rule", "{rule}");
    }
    let programs = verdict.programs();
    if !programs.is_empty() {
        status!(STRONG, "programs", "{}", programs.join(", "));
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
        "verdict": verdict.strictest().map_or(json!("pass"), |(action, _)| json!(action)),
        "reason": verdict.strictest().map(|(_, text)| text),
        "programs": verdict.programs(),
        "violations": violations.collect::<Vec<_>>(),
    }));
}
