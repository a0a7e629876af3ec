//! `checkrein setup`.

use anyhow::Result;

use super::output::{self, QUIET, WARY, status};
use super::progress::Lines;
use crate::journal::Journal;
use crate::setup::{self, Occasion};

/// Install tools and dependencies, as a session's start would
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  checkrein setup           Run the steps that are not up to date\n  checkrein setup --force   Run them all"
)]
pub struct Args {
    /// Also run the steps that are up to date
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args) -> Result<bool> {
    let (mut workspace, folder) = super::workspace_here()?;
    let mut occasion = if args.force { Occasion::Forced } else { Occasion::Start };
    // A step may install a file of `extends`, which has steps of its own.
    if !workspace.config.missing.is_empty() {
        setup::run(&workspace, &folder, occasion, &Lines::new("done"), &[])?;
        workspace = workspace.reopened().unwrap_or(workspace);
        occasion = Occasion::Entry;
    }
    let summary = setup::run(&workspace, &folder, occasion, &Lines::new("done"), &[])?;
    summary.record(&Journal::outside_sessions(&workspace.checkout, "manual"));

    for outcome in summary.outcomes.iter().filter(|outcome| !outcome.has_run()) {
        status!(QUIET, "skipped", "{}: {}", outcome.label, outcome.reason);
    }
    summary.notes().for_each(|note| status!(WARY, "note", "{note}"));
    for problem in summary.outcomes.iter().filter_map(|outcome| outcome.problem()) {
        output::line(format_args!("\n{}", problem.report));
    }
    if summary.outcomes.is_empty() {
        output::line("There is no setup step to run.");
    }
    Ok(!summary.outcomes.iter().any(|outcome| outcome.is_fatal()))
}
