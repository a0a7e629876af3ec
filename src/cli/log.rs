//! `checkrein log`.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::output::{self, BAD, GOOD, QUIET, WARY};
use crate::journal::{self, Entry};

/// Show what recent hooks decided, why, and how long they took
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  checkrein log\n  checkrein log -n 200 --json")]
pub struct Args {
    /// How many of the latest entries to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<bool> {
    let (checkout, _) = super::here()?;
    let entries = journal::read(&checkout);
    let latest = &entries[entries.len().saturating_sub(args.limit)..];
    if args.json {
        output::json(&json!({ "entries": latest }));
        return Ok(true);
    }
    if entries.is_empty() {
        output::line("No hook has run here yet. If one should have, run `checkrein doctor`.");
    }
    for Entry { time, agent, checkout: root, job, name, outcome, reason, duration_ms } in latest {
        let style = match outcome.as_str() {
            "passed" | "ran" => GOOD,
            "failed" | "denied" | "blocked" | "error" => BAD,
            "skipped" | "cached" => QUIET,
            _ => WARY,
        };
        let took = output::duration(Duration::from_millis(*duration_ms));
        let name = name.as_ref().map_or_else(String::new, |name| format!("{name}: "));
        let place = if checkout.root == *root { String::new() } else { format!(" (in {root})") };
        let reason = reason.replace('\n', " ");
        output::line(format_args!(
            "{QUIET}{time} {agent:<7}{QUIET:#} {job:<5} {style}{outcome:<8}{style:#} {took:>7}  {name}{reason}{place}"
        ));
    }
    Ok(true)
}
