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
    let newest_first =
        || journal::events(&checkout).rev().filter_map(|it| Some((it.session, it.line?)));
    let last = || newest_first().map(|(session, _)| session).find(|it| !it.is_empty());
    let session = args.session.clone().map(|id| (id == "last").then(last).flatten().unwrap_or(id));
    let wanted = newest_first().filter(|(own, _)| session.as_ref().is_none_or(|it| it == own));
    let wanted = wanted.filter(|(_, line)| args.job.as_ref().is_none_or(|it| *it == line.job));
    let mut latest: Vec<_> = wanted.map(|(_, line)| line).take(args.limit).collect();
    latest.reverse();
    if args.json {
        output::json(&json!({ "entries": latest }));
        return Ok(true);
    }
    if latest.is_empty() && newest_first().next().is_none() {
        output::line("No hook has run here yet. If one should have, run `checkrein doctor`.");
    } else if latest.is_empty() {
        output::line("No entry matches. Run `checkrein log` to see them all.");
    }
    for Line { time, agent, checkout: root, job, name, outcome, reason, duration_ms, .. } in &latest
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
