//! `checkrein init`.

use std::sync::Arc;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;

use super::output::{self, BAD, GOOD, QUIET, STRONG, WARY};
use super::progress::Lines;
use crate::agent::{self, Agent};
use crate::check::trial::Trial;
use crate::config::{Config, FILE_NAME};
use crate::init::{self, Edit, Origin};
use crate::workspace::Progress;

const EXAMPLES: &str = "\
Examples:
  checkrein init --try                           Detect, try, and register with Claude Code
  checkrein init --agent claude --agent codex    Register with two agents
  checkrein init --preset renovate --dry-run     Show what a preset would write";

/// Write checkrein.toml and register the hooks
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Write this configuration and detect nothing
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(init::PRESETS.map(|(name, _)| name)))]
    preset: Option<String>,
    /// An agent to register with; may be repeated
    #[arg(long = "agent", value_name = "NAME", default_value = "claude", value_parser = super::agent_names())]
    agents: Vec<String>,
    /// Run the proposal in a spare copy first, and keep what works
    #[arg(long = "try")]
    tries: bool,
    /// Show the changes and make none
    #[arg(long)]
    dry_run: bool,
    /// Replace an existing checkrein.toml
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args) -> Result<bool> {
    let (checkout, _) = super::here()?;
    let is_chosen = |agent: &&dyn Agent| args.agents.iter().any(|name| name == agent.name());
    let agents: Vec<_> = agent::ALL.into_iter().filter(is_chosen).collect();
    let lines = Lines::new("done");
    let trial = args.tries.then_some(&lines as &dyn Progress);
    let mut plan = init::plan(&checkout, args.preset.as_deref(), &agents, args.force, trial)?;
    if args.tries {
        let own = plan
            .edits
            .iter()
            .find(|edit| edit.file == FILE_NAME)
            .map(|edit| Config::parse(&edit.after));
        let config = Arc::new(
            own.or_else(|| Config::load(&checkout.root).transpose())
                .context("there is nothing to try")??,
        );
        if !matches!(plan.origin, Origin::Detected(_)) {
            plan.tried = Trial::begin(&checkout, Arc::clone(&config), &lines)?.run_all()?;
        }
        super::trial::print(&plan.tried, &config);
    }
    if !args.dry_run {
        plan.apply(&checkout)?;
    }

    match &plan.origin {
        Origin::Detected(stacks) => output::status(STRONG, "found", stacks.join(", ")),
        Origin::Template => output::status(
            WARY,
            "found",
            format_args!("no stack that checkrein knows, so {FILE_NAME} is a commented template"),
        ),
        Origin::Preset => {}
        Origin::Kept => output::status(
            QUIET,
            "kept",
            format_args!("{FILE_NAME}, which is already there (--force replaces it)"),
        ),
    }
    for edit in &plan.edits {
        if !edit.changes_anything() {
            output::status(QUIET, "unchanged", format_args!("{}: {}", edit.file, edit.summary));
        } else if args.dry_run {
            output::status(WARY, "to write", format_args!("{}: {}", edit.file, edit.summary));
            print_diff(edit);
        } else {
            output::status(GOOD, "wrote", format_args!("{}: {}", edit.file, edit.summary));
        }
    }
    for warning in &plan.warnings {
        output::status(WARY, "warning", warning);
    }

    let written: Vec<&str> =
        plan.edits.iter().filter(|edit| edit.changes_anything()).map(|edit| edit.file).collect();
    if !args.dry_run && !written.is_empty() {
        output::line(format_args!("\n{STRONG}Next{STRONG:#}"));
        let first = match plan.origin {
            Origin::Template => format!("Fill in {FILE_NAME}, then try it: checkrein doctor --try"),
            _ if args.tries => format!("Read {FILE_NAME}."),
            Origin::Detected(_) => {
                "Nothing has been run yet. Try it, and keep what works: checkrein init --try"
                    .to_owned()
            }
            _ => format!("Read {FILE_NAME}, then try it: checkrein doctor --try"),
        };
        let own_steps = [first, format!("Commit {}.", written.join(", "))];
        let steps =
            own_steps.into_iter().chain(agents.iter().map(|agent| agent.trust_step().to_owned()));
        for (number, step) in (1..).zip(steps) {
            output::line(format_args!("  {number}. {step}"));
        }
        output::line("If anything seems off, `checkrein doctor` says what and how to fix it.");
    }
    Ok(true)
}

fn print_diff(edit: &Edit) {
    let patch = diffy::create_patch(edit.before.as_deref().unwrap_or_default(), &edit.after);
    for line in patch.to_string().lines().skip_while(|line| !line.starts_with("@@")) {
        let style = match line.chars().next() {
            Some('+') => GOOD,
            Some('-') => BAD,
            _ => QUIET,
        };
        output::line(format_args!("{style}{line}{style:#}"));
    }
}
