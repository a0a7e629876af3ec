//! `checkrein init`.

use std::sync::Arc;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;

use super::output::{self, BAD, GOOD, QUIET, STRONG, WARY};
use super::progress::Lines;
use crate::agent::{self, Agent};
use crate::config::{Config, FILE_NAME};
use crate::init::{self, Edit, Origin, Plan, account};
use crate::trial::{Row, Trial};
use crate::workspace::Progress;
use serde_json::json;

const EXAMPLES: &str = "\
Examples:
  checkrein init --try                           Detect, try, and register with Claude Code
  checkrein init --agent claude --agent codex    Register with two agents
  checkrein init --preset renovate --dry-run     Show what a preset would write";

const MOST_GAPS: usize = 3;

/// Write checkrein.toml and register the hooks
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Write this configuration and detect nothing
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(init::PRESETS.map(|(name, _)| name)))]
    preset: Option<String>,
    /// An agent to register with; may be repeated
    #[arg(long = "agent", value_name = "NAME", default_value = "claude", value_parser = agent_names())]
    agents: Vec<String>,
    /// Where a machine without checkrein gets it: an npm or PyPI requirement, a git URL, or a package's path or URL
    #[arg(long, value_name = "SOURCE")]
    install: Option<String>,
    /// Run the proposal in a spare copy first, and keep what works
    #[arg(long = "try")]
    tries: bool,
    /// For you alone: change no tracked file, and leave nothing to commit
    #[arg(long, conflicts_with = "install")]
    local: bool,
    /// Show the changes and make none
    #[arg(long)]
    dry_run: bool,
    /// Replace an existing checkrein.toml
    #[arg(long)]
    force: bool,
    /// Print a short guide with which an agent finishes checkrein.toml
    #[arg(long, exclusive = true)]
    guide: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn agent_names() -> PossibleValuesParser {
    let agents = agent::ALL.into_iter().filter(|agent| agent.registration().is_some());
    PossibleValuesParser::new(agents.map(|agent| agent.name()))
}

pub fn run(args: &Args) -> Result<bool> {
    if args.guide {
        output::line(init::GUIDE.trim_end());
        return Ok(true);
    }
    let (checkout, _) = super::here()?;
    let is_chosen = |agent: &&dyn Agent| args.agents.iter().any(|name| name == agent.name());
    let agents: Vec<_> = agent::ALL.into_iter().filter(is_chosen).collect();
    let lines = Lines::passing();
    let progress: &dyn Progress = if args.json { &() } else { &lines };
    let wishes = init::Wishes {
        preset: args.preset.as_deref(),
        agents: &agents,
        install: args.install.as_deref(),
        force: args.force,
        is_local: args.local,
    };
    let mut plan = init::plan(&checkout, wishes, args.tries.then_some(progress))?;
    if args.tries {
        let own = plan.edits.iter().find(|edit| edit.file == FILE_NAME);
        let own = own.map(|edit| Config::parse(&edit.after));
        let config = Arc::new(
            own.or_else(|| Config::load(&checkout.root).transpose())
                .context("there is nothing to try")??,
        );
        if !matches!(plan.origin, Origin::Detected) {
            plan.detected.rows =
                Trial::begin(&checkout, Arc::clone(&config), progress)?.run_all()?;
            let is_fatal =
                |row: &&Row| !row.can_see() && row.step(&config).is_some_and(|it| !it.optional);
            plan.detected.failed_step = plan.detected.rows.iter().find(is_fatal).cloned();
        }
        if !args.json {
            super::trial::print(&plan.detected.rows, &config);
        }
    }
    if !args.dry_run {
        plan.apply(&checkout, args.local)?;
    }
    let is_ok = plan.detected.failed_step.is_none();
    if args.json {
        let files = plan.edits.iter().map(
            |it| json!({ "path": it.file, "changed": it.changes_anything(), "text": it.after }),
        );
        output::json(&json!({
            "ok": is_ok,
            "error": plan.detected.failed_step.as_ref().map(Row::remark),
            "commands": plan.detected.account,
            "files": files.collect::<Vec<_>>(),
            "warnings": plan.warnings,
            "other_hooks": plan.other_hooks,
            "prompt": has_left_out(&plan).then_some(account::PROMPT), }));
    } else {
        print_plan(&plan, args.dry_run);
        print_next(&plan, args, &agents);
    }
    Ok(is_ok)
}

fn has_left_out(plan: &Plan) -> bool {
    matches!(plan.origin, Origin::Template)
        || plan.detected.account.iter().any(|it| it.status == account::Status::LeftOut)
}

fn print_plan(plan: &Plan, is_dry: bool) {
    match &plan.origin {
        Origin::Detected => output::status(STRONG, "found", plan.detected.stacks.join(", ")),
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
        } else if is_dry {
            output::status(WARY, "to write", format_args!("{}: {}", edit.file, edit.summary));
            print_diff(edit);
        } else {
            output::status(GOOD, "wrote", format_args!("{}: {}", edit.file, edit.summary));
        }
    }
    let mut gaps: Vec<_> = plan.detected.account.iter().filter(|it| it.is_gap).collect();
    gaps.dedup_by_key(|it| &it.command);
    for gap in gaps.iter().take(MOST_GAPS) {
        output::status(
            WARY,
            "left out",
            format_args!(
                "`{}`: {}",
                gap.short_command(),
                gap.reason.replace(char::is_control, " ")
            ),
        );
    }
    if gaps.len() > MOST_GAPS {
        output::status(
            WARY,
            "left out",
            format_args!("{} more, which `--json` lists", gaps.len() - MOST_GAPS),
        );
    }
    for hooks in &plan.other_hooks {
        output::status(
            QUIET,
            "kept",
            format_args!("{hooks}. Remove what checkrein now does, or it runs twice."),
        );
    }
    for warning in &plan.warnings {
        output::status(WARY, "warning", warning);
    }
}

fn print_next(plan: &Plan, args: &Args, agents: &[&dyn Agent]) {
    if let Some(step) = &plan.detected.failed_step {
        output::status(
            BAD,
            "error",
            format_args!(
                "the setup step `{}` failed, so no check was tried: {}",
                step.name,
                step.remark()
            ),
        );
        return output::line(
            "\n`checkrein setup` shows all of its output. Fix that, and run `checkrein init --try` again.",
        );
    }
    let written: Vec<&str> =
        plan.edits.iter().filter(|edit| edit.changes_anything()).map(|edit| edit.file).collect();
    if !args.dry_run && !written.is_empty() {
        output::line(format_args!("\n{STRONG}Next{STRONG:#}"));
        let first = match plan.origin {
            Origin::Template => format!("Fill in {FILE_NAME}, then try it: checkrein doctor --try"),
            _ if args.tries => format!("Read {FILE_NAME}."),
            Origin::Detected => {
                "Nothing has been run yet. Try it, and keep what works: checkrein init --try"
                    .to_owned()
            }
            _ => format!("Read {FILE_NAME}, then try it: checkrein doctor --try"),
        };
        let first = first
            .replace("init --try", if args.local { "init --local --try" } else { "init --try" });
        let own_steps = [
            first,
            if args.local {
                "To share it with your team later, run `checkrein init`.".to_owned()
            } else {
                format!("Commit {}.", written.join(", "))
            },
        ];
        let steps =
            own_steps.into_iter().chain(agents.iter().map(|agent| agent.trust_step().to_owned()));
        for (number, step) in (1..).zip(steps) {
            output::line(format_args!("  {number}. {step}"));
        }
    }
    if !matches!(plan.origin, Origin::Kept | Origin::Preset) {
        output::line(format_args!("{STRONG}For your agent:{STRONG:#} {}", account::PROMPT));
    }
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
