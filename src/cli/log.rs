//! `checkrein log`.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::output::{self, BAD, GOOD, QUIET, WARY};
use crate::journal::{self, Line};
use crate::text::duration;

/// Show what recent hooks decided, why, and how long they took
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  checkrein log\n  checkrein log --session last --job stop\n  checkrein log -n 200 --json"
)]
pub struct Args {
    /// How many of the latest entries to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Only this session: its id, or "last"
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only this job
    #[arg(long, value_name = "JOB", value_parser = ["setup", "guard", "check", "stop", "commit", "push", "ahead"])]
    job: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<bool> {
    let (checkout, _) = super::here()?;
    let mut entries = journal::lines(&checkout);
    let is_empty = entries.is_empty();
    let last = entries.iter().rev().find_map(|it| it.session.clone().filter(|it| !it.is_empty()));
    let session = args.session.clone().map(|id| last.filter(|_| id == "last").unwrap_or(id));
    entries.retain_mut(|entry| {
        let is_of_session = entry.session.take() == session || session.is_none();
        is_of_session && args.job.as_ref().is_none_or(|job| *job == entry.job)
    });
    let latest = &entries[entries.len().saturating_sub(args.limit)..];
    if args.json {
        output::json(&json!({ "entries": latest }));
        return Ok(true);
    }
    if is_empty {
        output::line("No hook has run here yet. If one should have, run `checkrein doctor`.");
    } else if entries.is_empty() {
        output::line("No entry matches. Run `checkrein log` to see them all.");
    }
    for Line { time, agent, checkout: root, job, name, outcome, reason, duration_ms, .. } in latest
    {
        let style = match outcome.as_str() {
            "passed" | "ran" => GOOD,
            "failed" | "unclear" | "denied" | "blocked" | "error" => BAD,
            "skipped" | "cached" => QUIET,
            _ => WARY,
        };
        let took = duration(Duration::from_millis(*duration_ms));
        let name = name.as_ref().map_or_else(String::new, |name| format!("{name}: "));
        let place = if checkout.root == *root { String::new() } else { format!(" (in {root})") };
        let reason = reason.replace('\n', " ");
        output::line(format_args!(
            "{QUIET}{time} {agent:<7}{QUIET:#} {job:<5} {style}{outcome:<8}{style:#} {took:>7}  {name}{reason}{place}"
        ));
    }
    Ok(true)
}
