//! `checkrein init`.

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use serde_json::json;

use super::output::{self, BAD, GOOD, QUIET, STRONG, WARY, status};
use super::progress::Lines;
use crate::agent::{self, Agent};
use crate::config::FILE_NAME;
use crate::init::{self, Edit, Origin, Plan, Wishes, account};
use crate::text::duration;
use crate::trial::{Row, TrialResult};
use crate::workspace::Progress;

const EXAMPLES: &str = "\
Examples:
  checkrein init --try                           Detect, try, and register with Claude Code
  checkrein init --agent claude --agent codex    Register with two agents
  checkrein init --preset renovate --dry-run     Show what a preset would write";

/// With the next steps, ten lines follow the result.
const MOST_REMARKS: usize = 6;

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
    /// Run the proposal in a copy of the project first, and keep what works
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
    PossibleValuesParser::new(agents.map(|agent| agent.name))
}

pub fn run(args: &Args) -> Result<bool> {
    if args.guide {
        output::line(init::GUIDE.trim_end());
        return Ok(true);
    }
    let (checkout, _) = super::here()?;
    let is_chosen = |agent: &&Agent| args.agents.iter().any(|name| name == agent.name);
    let agents: Vec<_> = agent::ALL.into_iter().filter(is_chosen).collect();
    let lines = Lines::passing();
    let progress: &dyn Progress = if args.json { &() } else { &lines };
    let (preset, install) = (args.preset.as_deref(), args.install.as_deref());
    let wishes =
        Wishes { preset, agents: &agents, install, force: args.force, is_local: args.local };
    let plan = init::plan(&checkout, wishes, args.tries.then_some(progress))?;
    if !args.dry_run {
        plan.apply(&checkout, args.local)?;
    }
    let is_ok = plan.detected.failed_step().is_none();
    if args.json {
        let file = |it: &Edit| json!({ "path": it.file, "changed": it.changes_anything(), "text": it.after });
        let row = |it: &Row| json!({ "name": it.name, "duration_ms": it.took.as_millis(), "remark": it.remark() });
        output::json(&json!({
            "ok": is_ok,
            "error": plan.detected.failed_step().map(Row::remark),
            "commands": plan.detected.account,
            "tried": Vec::from_iter(plan.detected.rows.iter().map(row)),
            "files": Vec::from_iter(plan.edits.iter().map(file)),
            "warnings": plan.warnings,
            "other_hooks": plan.other_hooks,
            "prompt": has_left_out(&plan).then_some(account::PROMPT), }));
    } else {
        print_result(&plan, args.dry_run);
        print_remarks(&plan);
        print_next(&plan, args, &agents);
    }
    Ok(is_ok)
}

fn has_left_out(plan: &Plan) -> bool {
    matches!(plan.origin, Origin::Template)
        || plan.detected.account.iter().any(|it| it.status == account::Status::LeftOut)
}

fn print_result(plan: &Plan, is_dry: bool) {
    for edit @ Edit { file, summary, .. } in &plan.edits {
        let (style, word) = match edit.changes_anything() {
            false => (QUIET, "unchanged"),
            true if is_dry => (WARY, "to write"),
            true => (GOOD, "wrote"),
        };
        status!(style, word, "{file}: {summary}");
        if is_dry && edit.changes_anything() {
            print_diff(edit);
        }
    }
    match &plan.origin {
        Origin::Detected => status!(STRONG, "found", "{}", plan.detected.stacks.join(", ")),
        Origin::Template => status!(WARY, "found", "no known stack, so {FILE_NAME} is a template"),
        Origin::Kept => status!(QUIET, "kept", "{FILE_NAME} (--force replaces it)"),
        Origin::Preset => {}
    }
    let working =
        plan.detected.rows.iter().filter(|row| row.result == TrialResult::Works && !row.is_step);
    let working: Vec<_> =
        working.map(|row| format!("{} ({})", row.name, duration(row.took))).collect();
    if !working.is_empty() {
        status!(GOOD, "works", "{}", working.join(", "));
    }
}

/// What matters most comes first.
fn print_remarks(plan: &Plan) {
    let is_written = |row: &&Row| !row.is_fatal && !row.remark().is_empty();
    let of_rows = plan.detected.rows.iter().filter(is_written).map(|row| {
        let word = if row.lack_of_machine().is_some() { "not tried" } else { "tried" };
        (word, format!("{}: {}", row.name, row.remark()))
    });
    let mut gaps: Vec<_> = plan.detected.account.iter().filter(|it| it.is_gap).collect();
    gaps.dedup_by_key(|it| &it.command);
    let gaps =
        gaps.iter().map(|it| ("left out", format!("`{}`: {}", it.short_command(), it.reason)));
    let advice = "Remove what checkrein now does, or it runs twice.";
    let hooks = plan.other_hooks.iter().map(|it| ("kept", format!("{it}. {advice}")));
    let warnings = plan.warnings.iter().map(|it| ("warning", it.clone()));
    let mut remarks: Vec<_> = warnings.chain(of_rows).chain(hooks).chain(gaps).collect();
    if remarks.len() > MOST_REMARKS {
        let rest = remarks.drain(MOST_REMARKS - 1..).count();
        remarks.push(("", format!("{rest} more, which `--json` lists")));
    }
    remarks
        .iter()
        .for_each(|(word, text)| status!(WARY, word, "{}", text.replace(char::is_control, " ")));
}

fn print_next(plan: &Plan, args: &Args, agents: &[&Agent]) {
    let again = if args.local { "checkrein init --local --try" } else { "checkrein init --try" };
    if let Some(step) = plan.detected.failed_step() {
        let (name, cause) = (&step.name, step.remark());
        status!(BAD, "error", "the setup step `{name}` failed, so no check was tried: {cause}");
        let advice = "`checkrein setup` shows all of its output. Fix that, and run";
        return status!(STRONG, "next", "{advice} `{again}` again.");
    }
    let written: Vec<_> =
        plan.edits.iter().filter(|it| it.changes_anything()).map(|it| it.file).collect();
    if !args.dry_run && !written.is_empty() {
        let first = match plan.origin {
            Origin::Template => format!("Fill in {FILE_NAME}, and run `checkrein doctor --try`."),
            _ if args.tries => format!("Read {FILE_NAME}."),
            Origin::Detected => format!("Nothing has been run yet: `{again}` keeps what works."),
            _ => format!("Read {FILE_NAME}, and try it with `checkrein doctor --try`."),
        };
        match args.local {
            true => status!(STRONG, "next", "{first} To share it later, run `checkrein init`."),
            false => status!(STRONG, "next", "{first} Commit {}.", written.join(", ")),
        }
        agents.iter().for_each(|agent| status!(STRONG, "", "{}", agent.trust_step));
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
