//! `checkrein check`.

use std::env;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::output::{self, QUIET, STRONG, WARY};
use super::progress::Lines;
use crate::check::{self, Aim, Base, Outcome, Request, Snapshot, Source, Status, Summary};
use crate::config::Moment;
use crate::journal::Journal;
use crate::report;
use crate::session::{Memory, Session};
use crate::setup::{self, Staleness};
use crate::text::{count, some_of};
use crate::workspace::{Progress, Workspace};

const EXAMPLES: &str = "\
Examples:
  checkrein check                       Check what changed since the base
  checkrein check lint --all            Run one check on every file
  checkrein check --dry-run             See what would run, and why
  checkrein check --base origin/main    In CI, after fetching that branch";

/// Run the checks on the changed files, sharing the hook's memory of passes
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The checks to run [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Count every file as changed
    #[arg(long)]
    all: bool,
    /// Also run what has already passed
    #[arg(long)]
    force: bool,
    /// Count every failure, also those that were there before
    #[arg(long)]
    strict: bool,
    /// Run the checks of this moment [default: stop]
    #[arg(long, value_name = "MOMENT")]
    on: Option<Moment>,
    /// Show the base, the files, and why each check would run or not
    #[arg(long)]
    dry_run: bool,
    /// Measure changes from the merge base with REV
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<bool> {
    let (workspace, _) = super::workspace_here()?;
    // With `--base`, the question is about the branch and not about a session.
    let memory = Memory::latest(&workspace.checkout).filter(|_| args.base.is_none());
    let session = memory.as_ref().and_then(Memory::recall).unwrap_or_default();
    let request = request(&workspace, &session, args)?;
    let lines = Lines::new("passed");
    let progress: &dyn Progress = if args.json { &() } else { &lines };
    let _lock = if args.dry_run { None } else { check::lock(&workspace, progress)? };

    let snapshot = snapshot(&workspace, &session, args)?;
    if !args.json {
        print_changes(&snapshot, args.dry_run);
    }
    let summary = if args.dry_run {
        check::dry_run(&workspace, &request, snapshot)?
    } else {
        let summary = check::run(&workspace, &request, snapshot, progress)?;
        summary.record(&Journal { checkout: &workspace.checkout, agent: "manual" });
        if let Some(memory) = memory.filter(|_| !args.all) {
            let _ = memory.update(|session| session.before.accept(&workspace, &summary));
        }
        summary
    };
    if args.json {
        output::json(&as_json(&summary))
    } else {
        print_summary(&summary);
        if !summary.failures().is_empty() {
            point_to_setup(&workspace)?;
        }
    }
    Ok(summary.failures().is_empty())
}

/// In a fresh clone no agent has started yet, so nothing is installed.
fn point_to_setup(workspace: &Workspace) -> Result<()> {
    let steps = setup::staleness(workspace)?;
    let mut never_run = steps.iter().filter(|(_, why)| *why == Some(Staleness::NeverCompleted));
    if let Some((step, _)) = never_run.find(|(step, _)| !step.inputs.is_empty()) {
        output::line(format_args!(
            "\nThe setup step `{}` has not run here yet. If that is the cause, run `checkrein setup`.",
            step.name()
        ));
    }
    Ok(())
}

fn request<'a>(workspace: &'a Workspace, session: &Session, args: &Args) -> Result<Request<'a>> {
    let mut checks: Vec<_> = workspace.config.check.iter().collect();
    let known: Vec<&str> = checks.iter().map(|check| check.name()).collect();
    if let Some(unknown) = args.names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no check named `{unknown}`; the checks are: {}", known.join(", "));
    }
    checks.retain(|check| match args.names.is_empty() {
        true => check.on.contains(&args.on.unwrap_or(Moment::Stop)),
        false => args.names.iter().any(|name| name == check.name()),
    });
    Ok(Request {
        checks,
        force: args.force,
        before: (!args.strict).then(|| session.before.clone()),
        aim: Aim::Verdict,
    })
}

fn snapshot(workspace: &Workspace, session: &Session, args: &Args) -> Result<Snapshot> {
    workspace.git().verify_version()?;
    let base = base(workspace, session, args)?;
    Ok(Snapshot::take(workspace, args.all, || Ok(base))?)
}

fn base(workspace: &Workspace, session: &Session, args: &Args) -> Result<Base> {
    if let Some(revision) = &args.base {
        let unresolved = || {
            format!(
                "--base {revision} does not resolve, or shares no history with HEAD: fetch it first"
            )
        };
        return Base::with(workspace.git(), revision)?.with_context(unresolved);
    }

    let base =
        Base::find(workspace.git(), workspace.config.base.as_deref(), session.start.as_ref())?;
    let is_ci = env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()));
    if is_ci && base.source == Source::Head && !args.all {
        bail!(
            "only HEAD is left as a base, so in CI nothing would be checked: fetch the base branch with its history, or pass --base REV or --all"
        );
    }
    Ok(base)
}

fn print_changes(snapshot: &Snapshot, lists_files: bool) {
    output::status(STRONG, "base", &snapshot.base);
    output::status(STRONG, "changed", count(snapshot.changes().count(), "file"));
    for (path, change) in snapshot.changes().filter(|_| lists_files) {
        output::status(
            QUIET,
            "",
            format_args!("{path}{}", if change.is_deleted() { " (deleted)" } else { "" }),
        );
    }
}

fn print_summary(summary: &Summary) {
    for outcome in &summary.outcomes {
        let (check, reason) = (outcome.check, outcome.account());
        match outcome.status {
            Status::Skipped(_) => {
                output::status(QUIET, "skipped", format_args!("{}: {reason}", check.name()))
            }
            Status::WouldRun => {
                output::status(WARY, "would run", format_args!("{}: {reason}", check.name()))
            }
            Status::Passed
            | Status::Outdated(_)
            | Status::Failed(_)
            | Status::AlreadyFailing(_) => {}
        }
    }
    if summary.outcomes.is_empty() {
        output::line("There is no check in checkrein.toml for this moment.");
    }
    if !summary.rewritten.is_empty() {
        output::status(WARY, "rewrote", some_of(&summary.rewritten));
    }
    for caveat in summary.caveats() {
        output::status(WARY, "warning", caveat);
    }
    // A terminal has room to give each failure a whole report.
    for failure in summary.failures() {
        output::line(format_args!("\n{}", report::render(&[failure], "", report::MAX_BYTES)));
    }
}

fn as_json(summary: &Summary) -> Value {
    let check = |outcome: &Outcome| {
        let failure = match &outcome.status {
            Status::Failed(failure) | Status::AlreadyFailing(failure) => Some(failure),
            _ => None,
        };
        json!({
            "name": outcome.check.name(),
            "status": outcome.status.label(),
            "reason": outcome.reason(),
            "comparison": outcome.comparison,
            "flaky": outcome.is_flaky,
            "files": outcome.task.iter().flat_map(|task| task.operands()).map(|file| file.to_string()).collect::<Vec<_>>(),
            "duration_ms": outcome.took.as_millis(),
            "failure": failure.map(|failure| json!({
                "cause": failure.cause(),
                "exit_code": failure.ending.code(),
                "output": failure.excerpt(report::MAX_BYTES),
                "log": failure.log.as_ref().map(|log| log.to_string_lossy()),
            })),
        })
    };
    let Base { commit, source, .. } = &summary.snapshot.base;
    let changes = summary
        .snapshot
        .changes()
        .map(|(path, change)| json!({ "path": path.to_string(), "deleted": change.is_deleted() }));
    json!({
        "ok": summary.failures().is_empty(),
        "base": { "commit": commit, "branch": if let Source::MergeBase(branch) = source { Some(branch) } else { None } },
        "changes": changes.collect::<Vec<_>>(),
        "checks": summary.outcomes.iter().map(check).collect::<Vec<_>>(),
        "rewritten": summary.rewritten,
    })
}
