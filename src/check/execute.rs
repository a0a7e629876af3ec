//! Runs a check's command, and gathers the evidence of that run. A signal cancels every run.

use std::ffi::OsString;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, thread};

use anyhow::Result;
use itertools::Itertools;

use super::plan::PlannedRun;
use super::{Forced, batches, bytecode, selector};
use crate::compare::Run;
use crate::process::{Ending, Log, Nesting, Script, Timer, Variables};
use crate::report::{Failure, clean};
use crate::store::{self, Cache};
use crate::suites::{Evidence, Framework, Parts, Plugins, ReportFiles, TestId};
use crate::workspace::{CHECK, Progress, ToolPath, Workspace};

/// What every run of one round needs.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub workspace: &'a Workspace,
    pub tools: &'a ToolPath,
    /// The commit for `CHECKREIN_BASE`.
    pub base: &'a str,
    pub cache: &'a Cache<'a>,
    /// Nobody asked for these runs, so one that is cut short must get to clean up.
    pub needs_graceful_cancel: bool,
    pub progress: &'a dyn Progress,
}

fn jobs(workspace: &Workspace) -> usize {
    let cores = || thread::available_parallelism().map_or(2, |cores| cores.get().max(2));
    workspace.config.stop.jobs.map_or_else(cores, usize::from)
}

/// They start in the order given, and their results come back in that order.
pub fn side_by_side(context: Context, planned_runs: &[&PlannedRun]) -> Vec<Run> {
    let next = AtomicUsize::new(0);
    let work = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indexes
            .map_while(|index| Some((index, execute(context, planned_runs.get(index)?))))
            .collect::<Vec<_>>()
    };
    let mut runs = thread::scope(|scope| {
        let helpers: Vec<_> = (1..jobs(context.workspace).min(planned_runs.len()))
            .map(|_| scope.spawn(work))
            .collect();
        let mut runs = work();
        for helper in helpers {
            runs.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        runs
    });
    runs.sort_by_key(|(index, _)| *index);
    runs.into_iter().map(|(_, run)| run).collect()
}

/// One run in the spare copy. `base` is the commit for `CHECKREIN_BASE`.
pub fn in_copy(
    copy: &Workspace,
    planned: &PlannedRun,
    base: &str,
    progress: &dyn Progress,
) -> Result<Run> {
    let (cache, tools) = (copy.cache()?, crate::setup::tool_path(copy));
    cache.claim()?;
    let (workspace, tools, cache) = (copy, &tools, &cache);
    let context = Context { workspace, tools, base, cache, needs_graceful_cancel: true, progress };
    Ok(execute(context, planned))
}

/// Waits for the check's lock, and for its turn among the runs of all worktrees. If a wait is cut short, so is the run.
pub fn execute(context: Context, planned: &PlannedRun) -> Run {
    let Context { workspace, progress, .. } = context;
    let locks = workspace.shared_state();
    let lock = planned.check.lock.as_ref().map(|lock| format!("locks/{}", store::file_name(lock)));
    // A checkrein inside a check would wait for its own parent.
    let is_free = |lock: &&String| !workspace.nesting.is_inside(&locks.path(""), lock);
    let wait = || progress.waiting("check with the same lock");
    let _held = lock.as_ref().filter(is_free).map(|lock| locks.lock(lock, wait));
    let take_turn = || locks.lock_any("jobs", jobs(workspace), || progress.waiting("check"));
    let _turn = workspace.nesting.is_outermost().then(take_turn);
    let nesting = lock.map(|lock| workspace.nesting.entering(&locks.path(""), &lock));
    run_once(context, planned, nesting.as_ref().unwrap_or(&workspace.nesting))
}

fn run_once(context: Context, planned: &PlannedRun, nesting: &Nesting) -> Run {
    let Context { workspace, progress, .. } = context;
    let (check, root) = (planned.check, workspace.root());
    let (dir, tools) = (check.dir.under(root), context.tools.in_dir(&check.dir));
    let mut env = workspace.with_slot(&check.env);
    let nested = workspace.nested_worktrees();
    if !nested.is_empty() {
        env.insert("CHECKREIN_HIDDEN".to_owned(), serde_json::json!(nested).to_string());
    }
    env.insert("CHECKREIN_BASE".to_owned(), context.base.to_owned());
    let is_watched = !check.fix && !check.fail_on_output;
    env.remove(selector::VARIABLE);
    let plugins = (is_watched || (check.fix && !nested.is_empty()))
        .then(|| Plugins::provide(&workspace.state, &planned.only));
    let plugins = plugins.and_then(Result::ok);
    let additions: Vec<_> = plugins.iter().flat_map(Plugins::variables).collect();
    for (name, ours, separator) in &additions {
        let rest = env.get(*name).or(tools.variables.get(*name)).cloned().or(env::var(name).ok());
        let mut all =
            [Some(ours.clone()), rest.filter(|rest| !rest.is_empty())].into_iter().flatten();
        env.insert((*name).to_owned(), all.join(separator));
    }
    let (text, selected) = selector::for_cargo(workspace, planned).unzip();
    let (text, arguments) =
        narrowed(text.as_ref().unwrap_or(&planned.run.script), &planned.only, &mut env);
    let parts = plugins.as_ref().map(|it| Parts::of(&text, &additions, &it.events_folder()));
    let mark = context.needs_graceful_cancel.then(|| Forced::of(workspace, check).place());
    let text = parts.as_ref().map_or(&text, |parts| &parts.script);
    let nesting = nesting.entering(root, CHECK).entering(root, check.name());
    let mark_if_forced = mark.as_deref();
    let script = Script { nesting, mark_if_forced, ..workspace.script(text, &dir, &env, &tools) };

    bytecode::remove_doubtful(root, &planned.changes);
    progress.started(check.name());
    let timer = Timer::start(planned.timeout).with_silence(planned.silence.copied());
    let reports_before = ReportFiles::now(check, root);
    // The log of the whole run stays, for whoever was pointed to it.
    let suffix = if planned.only.is_empty() && !planned.is_aside { "" } else { "-part" };
    let mut log = context.cache.log(CHECK, &format!("{}{suffix}", check.name()));
    let ending = run_batches(&script, planned, &arguments, timer, &mut log);
    let passed = ending.is_success() && (!check.fail_on_output || log.is_empty());
    let is_uncut = log.is_uncut();
    let (output, log) = log.finish();
    let mut output = if passed && !is_watched { String::new() } else { clean::text(&output) };

    let mut evidence = Evidence { is_partial: !planned.only.is_empty(), ..Evidence::default() };
    if let Some((plugins, parts)) = plugins.as_ref().zip(parts) {
        match plugins.read(root, &dir) {
            Ok(suites) => evidence.suites = suites,
            Err(why) => {
                evidence.unread = Some(format!("the test runner's report was not read: {why}"))
            }
        }
        output = parts.read(output, &mut evidence);
    }
    if let Some(pattern) = &check.report {
        evidence.add_report(pattern, ReportFiles::now(check, root).read_since(&reports_before));
    }
    evidence.selected = selected;
    evidence.mask(&tools.secrets());
    if is_watched && is_uncut {
        evidence.read_output(&output);
    }
    let failure = (!passed).then(|| {
        let place = if check.dir.is_root() { String::new() } else { format!(" in {}", check.dir) };
        let subject = format!("Check `{}`{place}", check.name());
        let failure = Failure::new(subject, &planned.run.text, ending, Log::default());
        Failure { output, is_uncut, log, ..failure }
    });
    progress.finished(check.name(), passed, timer.elapsed());
    Run { failure, evidence, took: timer.elapsed(), root: root.display().to_string() }
}

/// A failing batch does not end the run, so that the report names every failing file.
fn run_batches(
    script: &Script,
    planned: &PlannedRun,
    more: &[OsString],
    timer: Timer,
    log: &mut Log,
) -> Ending {
    let mut ending = Ending::Exited(0);
    for batch in batches::of(planned.run.placeholder, &planned.operands()) {
        match script.run_strictly(&[&batch[..], more].concat(), timer, log) {
            exited @ Ending::Exited(_) if ending.is_success() => ending = exited,
            Ending::Exited(_) => {}
            cut_short => return cut_short,
        }
    }
    ending
}

/// The script, and more arguments for it, under which the runners without a plugin run `only` these tests.
fn narrowed(script: &str, only: &[TestId], env: &mut Variables) -> (String, Vec<OsString>) {
    let framework = only.first().map(|test| test.framework).unwrap_or_default();
    let options = framework.filter(&Vec::from_iter(only));
    if framework == Framework::Go {
        let flags = env.get("GOFLAGS").cloned().or(env::var("GOFLAGS").ok()).unwrap_or_default();
        env.insert("GOFLAGS".to_owned(), format!("{flags} {}", options.join("=")));
    } else if !options.is_empty() {
        return (format!("{} \"$@\"", script.trim()), options.iter().map(OsString::from).collect());
    }
    (script.to_owned(), Vec::new())
}
