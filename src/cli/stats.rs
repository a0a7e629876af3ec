//! `checkrein stats`.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::output::{self, STRONG, WARY, status};
use crate::journal;
use crate::journal::stats::{self, DAYS, Stats, Tally};
use crate::text::{count, duration};

/// Show what the hooks caught and cost in the last 30 days
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  checkrein stats\n  checkrein stats --json")]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<bool> {
    let (checkout, _) = super::here()?;
    let stats = stats::of(journal::events(&checkout));
    if args.json {
        let mut json = serde_json::to_value(&stats)?;
        json["days"] = DAYS.into();
        output::json(&json);
    } else {
        print(&stats);
    }
    Ok(true)
}

fn print(stats: &Stats) {
    let time = |ms| duration(Duration::from_millis(ms));
    let Stats { blocks, fixed, denials, .. } = stats;
    status!(STRONG, "sessions", "{} in the last {DAYS} days", stats.sessions);
    let checks = most(&stats.blocks_by_check);
    status!(STRONG, "blocks", "{blocks}, of which {fixed} then fixed{checks}");
    status!(STRONG, "denials", "{denials}{}", most(&stats.denials_by_rule));
    if stats.asks + stats.warnings > 0 {
        status!(STRONG, "rules", "asked {}, warned {}", stats.asks, stats.warnings);
    }
    for (word, what, tally) in [
        ("old", "let through as already failing", &stats.old_checks),
        ("unclear", "may or may not have been the work's doing", &stats.unclear_checks),
        ("declined", "left failing by the agent", &stats.declined_checks),
        ("blind", "could not see the work", &stats.blind_checks),
        ("flaky", "passed only on a retry", &stats.flaky),
    ] {
        if !tally.is_empty() {
            let total: usize = tally.values().sum();
            status!(WARY, word, "{total} {what}{}", most(tally));
        }
    }
    status!(STRONG, "waited", "{} for setup and checks", time(stats.waited_ms));
    let (saved, runs) = (time(stats.saved_ms), count(stats.spared_runs, "run"));
    let how = "each at the time of its last run";
    status!(STRONG, "saved", "{saved}: skipped installs, and {runs} spared, {how}");
}

/// The most frequent names, in brackets.
fn most(tally: &Tally) -> String {
    let mut entries: Vec<_> = tally.iter().collect();
    entries.sort_by_key(|(_, times)| Reverse(**times));
    let names = entries.iter().take(5).map(|(name, times)| format!("{name} {times}"));
    if tally.is_empty() { String::new() } else { format!(" ({})", names.format(", ")) }
}
