//! `checkrein setup`.

use anyhow::Result;

use super::output::{self, QUIET, WARY};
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
    let (workspace, folder) = super::workspace_here()?;
    let occasion = if args.force { Occasion::Forced } else { Occasion::Start };
    let summary = setup::run(&workspace, &folder, occasion, &Lines::new("done"))?;
    summary.record(&Journal { checkout: &workspace.checkout, agent: "manual" });

    for outcome in summary.outcomes.iter().filter(|outcome| !outcome.has_run()) {
        output::status(QUIET, "skipped", format_args!("{}: {}", outcome.label, outcome.reason));
    }
    summary.notes().for_each(|note| output::status(WARY, "note", note));
    for problem in summary.outcomes.iter().filter_map(|outcome| outcome.problem()) {
        output::line(format_args!("\n{}", problem.report));
    }
    if summary.outcomes.is_empty() {
        output::line("There is no setup step to run.");
    }
    Ok(!summary.outcomes.iter().any(|outcome| outcome.is_fatal()))
}
