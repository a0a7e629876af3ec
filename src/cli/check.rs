//! `checkrein check`.

use anyhow::{Context, Result, bail};

use super::output::{self, QUIET, STRONG, WARY, status};
use super::progress::Lines;
use super::{annotations, check_json, git_hook};
use crate::check::{Base, Request, Snapshot, Status, Summary, weakening};
use crate::config::{Check, Moment};
use crate::gate::{self, Gate, Push, Shipment, Subject, Update, Work, ci};
use crate::git::Stage;
use crate::journal::Journal;
use crate::report;
use crate::session::{Memory, Session};
use crate::setup::{self, Staleness};
use crate::store::Tree;
use crate::text::{count, some_of};
use crate::workspace::{CHECK, Progress, Workspace};

const EXAMPLES: &str = "\
Examples:
  checkrein check                       Check what changed since the base
  checkrein check lint --all            Run one check on every file
  checkrein check --dry-run             See what would run, and why
  checkrein check --on commit           In a git hook: check what is being committed";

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
    let in_git_hook = git_hook::is_caller();
    // A check that runs in CI may itself call us.
    let in_ci = ci::is_set() && !in_git_hook && !workspace.is_inside(CHECK);
    let lines = Lines::new("passed");
    let progress: &dyn Progress = if args.json { &() } else { &lines };
    let mut gate = Gate { progress, ..Gate::at(&workspace, args.on.unwrap_or(Moment::Stop)) };
    let (checks, force, is_strict) = (checks(&workspace, args)?, args.force, args.strict);
    gate.request = Request { checks, force, is_strict, is_hook: false, ..gate.request };
    gate.request.leaves_nothing_out |= in_ci;
    gate.is_final |= in_ci || in_git_hook;
    if in_ci && gate.request.checks.is_empty() {
        bail!("there is no check for this moment, so in CI nothing would be checked");
    }
    let _lock = if args.dry_run { None } else { gate::lock(&workspace, progress)? };

    // With `--base`, and in CI unless an agent is at work there, the question is about the branch and not about a session.
    let memory = Memory::latest(&workspace.checkout).filter(|_| args.base.is_none());
    let has_agents_edits = in_ci
        && memory.is_some()
        && Snapshot::since_head(&workspace, false)?.changes().next().is_some();
    let memory = memory.filter(|_| !in_ci || has_agents_edits);
    let session = memory.as_ref().and_then(Memory::recall);
    let (session, mut last) = (memory.as_ref().zip(session.as_ref()), None);
    for subject in subjects(&workspace, args, in_ci && !has_agents_edits, session)? {
        if !args.json {
            print_changes(subject.snapshot(), args.dry_run);
        }
        let summary =
            last.insert(if args.dry_run { gate.preview(subject)? } else { gate.judge(subject)? });
        if in_ci {
            let base = Tree::of_commit(summary.snapshot.base.commit.clone());
            summary.notes.extend(weakening::find(&workspace, &base, None, summary).notice);
        }
        if !args.dry_run {
            summary.record(&Journal::outside_sessions(&workspace.checkout, "manual"), &[]);
        }
        if !args.json {
            print_summary(&workspace, summary);
        }
        if !summary.failures().is_empty() {
            break;
        }
    }
    let summary = last.expect("there is always a subject");
    // In CI nobody reads a warning.
    let is_ok = summary.failures().is_empty() && (!in_ci || args.dry_run || summary.has_seen_all());
    if args.json {
        output::json(&check_json::of(&workspace, &summary, is_ok));
        return Ok(is_ok);
    }
    if in_ci && ci::is_github() {
        annotations::of(&summary).iter().for_each(output::line);
    }
    if !summary.failures().is_empty() {
        point_to_setup(&workspace)?;
    } else if !is_ok {
        output::line("\nIn CI, a check that has not seen the work fails the run.");
    }
    Ok(is_ok)
}

/// In a fresh clone no agent has started yet, so nothing is installed.
fn point_to_setup(workspace: &Workspace) -> Result<()> {
    let steps = setup::staleness(workspace)?;
    let mut never_run = steps.iter().filter(|(_, why)| *why == Some(Staleness::NeverCompleted));
    if let Some((step, _)) = never_run.find(|(step, _)| !step.inputs.is_empty()) {
        let name = step.name();
        output::line(format!(
            "\nThe setup step `{name}` has not run here yet. If that is the cause, run `checkrein setup`."
        ));
    }
    Ok(())
}

fn checks<'a>(workspace: &'a Workspace, args: &Args) -> Result<Vec<&'a Check>> {
    let mut checks: Vec<_> = workspace.config.check.iter().collect();
    let known: Vec<&str> = checks.iter().map(|check| check.name()).collect();
    if let Some(unknown) = args.names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no check named `{unknown}`; the checks are: {}", known.join(", "));
    }
    checks.retain(|check| match args.names.is_empty() {
        true => check.on.contains(&args.on.unwrap_or(Moment::Stop)),
        false => args.names.iter().any(|name| name == check.name()),
    });
    Ok(checks)
}

/// At least one. Only a push can have more.
fn subjects<'s>(
    workspace: &Workspace,
    args: &Args,
    in_ci: bool,
    session: Option<(&'s Memory, &'s Session)>,
) -> Result<Vec<Subject<'s>>> {
    let git = workspace.git();
    git.verify_version()?;
    let given = args.base.as_ref().map(|revision| {
        let problem = "does not resolve, or shares no history with HEAD: fetch it first";
        Base::with(git, revision)?.with_context(|| format!("--base {revision} {problem}"))
    });
    let given = given.transpose()?;
    let base = |start| match &given {
        Some(base) => Ok(base.clone()),
        None => Base::find(git, workspace.config.base.as_deref(), start),
    };
    let work_tree = |base| -> Result<_> {
        let snapshot = Snapshot::take(workspace, args.all, || Ok(base))?;
        Ok(vec![Subject::WorkTree(Work { snapshot, session })])
    };
    let shipments = match args.on.filter(|_| !args.all) {
        _ if in_ci && !args.all => match ci::shipment(workspace, given.clone())? {
            (Some(shipment), _) => vec![shipment],
            (None, base) => return work_tree(base),
        },
        Some(Moment::Commit) => {
            let index = git_hook::index();
            let stage = Stage::new(git, index.as_deref())?;
            // With nothing staged, the question is about the work so far.
            if index.is_none() && stage.staged(&Base::head(git)?.commit)?.is_empty() {
                stage.run(workspace.root(), &["add", "--all"])?;
            }
            vec![Shipment::commit(workspace, &stage, base(None)?)?]
        }
        Some(Moment::Push) => {
            let (push, head) = (Push::to(git, git_hook::remote().as_deref())?, Base::head(git)?);
            let mut shipments = Vec::new();
            for update in git_hook::updates().unwrap_or_else(|| vec![Update::of("HEAD")]) {
                let Some(tip) = git.commit(&update.tip)? else { continue };
                shipments.extend(match &given {
                    Some(base) => Some(Shipment::commits(workspace, &tip, base.clone())?),
                    None => push.of_update(workspace, &Update { tip, ..update })?,
                });
            }
            if shipments.is_empty() {
                shipments.push(Shipment::commits(workspace, &head.commit.clone(), head)?);
            }
            shipments
        }
        _ => return work_tree(base(session.and_then(|(_, session)| session.start.as_ref()))?),
    };
    Ok(shipments.into_iter().map(Subject::Shipment).collect())
}

fn print_changes(snapshot: &Snapshot, lists_files: bool) {
    status!(STRONG, "base", "{}", snapshot.base);
    status!(STRONG, "changed", "{}", count(snapshot.changes().count(), "file"));
    for (path, change) in snapshot.changes().filter(|_| lists_files) {
        status!(QUIET, "", "{path}{}", if change.is_deleted() { " (deleted)" } else { "" });
    }
}

fn print_summary(workspace: &Workspace, summary: &Summary) {
    for outcome in &summary.outcomes {
        let (name, reason) = (outcome.check.name(), outcome.account());
        match outcome.status {
            Status::Skipped(_) => status!(QUIET, "skipped", "{name}: {reason}"),
            Status::WouldRun => {
                let how = outcome.selection(workspace).map(|it| format!(". {it}"));
                status!(WARY, "would run", "{name}: {reason}{}", how.unwrap_or_default())
            }
            Status::Judged(_) if outcome.took.is_zero() => {
                status!(QUIET, "known", "{name}: {reason}")
            }
            Status::Judged(_) | Status::Outdated(_) => {}
        }
    }
    if summary.outcomes.is_empty() {
        output::line("There is no check in checkrein.toml for this moment.");
    }
    if !summary.rewritten().is_empty() {
        status!(WARY, "rewrote", "{}", some_of(summary.rewritten()));
    }
    for caveat in summary.caveats() {
        status!(WARY, "warning", "{}", caveat.text);
    }
    // A terminal has room to give each failure a whole report.
    for failure in summary.failures() {
        output::line(format_args!("\n{}", report::render(&[failure], "", report::MAX_BYTES)));
    }
}
