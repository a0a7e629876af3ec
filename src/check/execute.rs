//! Runs the fixers one by one, then the other checks side by side, and remembers the passes.

use std::sync::OnceLock;
use std::thread;

use super::plan::{self, Scope, Work};
use super::results::Results;
use super::{Outcome, Request, Snapshot, Status, Summary, batches};
use crate::config::Check;
use crate::process::{self, Ending, Halt, Script, Timer};
use crate::report::Failure;
use crate::store::Cache;
use crate::workspace::{CHECK, JobError, Progress, ToolPath, Workspace};

/// `tools` is called once, and only if something has to run.
pub fn run<'a>(
    workspace: &Workspace,
    request: &Request<'a>,
    changes: Snapshot,
    tools: impl Fn() -> ToolPath,
    progress: &dyn Progress,
) -> Result<Summary<'a>, JobError> {
    let cache = workspace.cache()?;
    let known = Results::read(&cache);
    let plan = |check, changes: &Snapshot| {
        plan::plan(workspace, check, changes, (!request.force).then_some(&known))
    };
    let tool_path = OnceLock::new();
    let runner_on = |changes: &Snapshot| {
        if tool_path.get().is_none() {
            cache.claim()?;
        }
        // Pin every change as it is now, to compare with afterwards.
        changes.digest();
        let tools = tool_path.get_or_init(&tools);
        Ok::<_, JobError>(Runner {
            workspace,
            cache: &cache,
            tools,
            base: changes.base.commit.clone(),
            progress,
        })
    };

    let mut summary = Summary::of(Vec::new(), changes);
    // Each a fingerprint, with the index of the outcome that speaks for it.
    let mut verdicts = Vec::new();
    for &check in request.checks.iter().filter(|check| check.fix) {
        let outcome = match plan(check, &summary.changes)? {
            Ok(work) => {
                let outcome = runner_on(&summary.changes)?.run(check, work);
                let rewritten = summary.look_again(workspace)?;
                summary.rewritten.extend(rewritten);
                verdicts.push((
                    Scope::of(check, &summary.changes).fingerprint(),
                    summary.outcomes.len(),
                ));
                outcome
            }
            Err(skip) => Outcome::skipped(check, skip),
        };
        summary.outcomes.push(outcome);
    }
    summary.rewritten.sort();
    summary.rewritten.dedup();

    let mut due = Vec::new();
    for &check in request.checks.iter().filter(|check| !check.fix) {
        match plan(check, &summary.changes)? {
            Ok(work) => due.push((check, work)),
            Err(skip) => summary.outcomes.push(Outcome::skipped(check, skip)),
        }
    }
    if !due.is_empty() {
        let finished = runner_on(&summary.changes)?.run_side_by_side(due);
        summary.edited_meanwhile = summary.look_again(workspace)?;
        for (fingerprint, mut outcome) in finished {
            if matches!(outcome.status, Status::Passed)
                && Scope::of(outcome.check, &summary.changes).fingerprint() != fingerprint
            {
                outcome.status = Status::Outdated;
            }
            verdicts.push((fingerprint, summary.outcomes.len()));
            summary.outcomes.push(outcome);
        }
    }
    if process::interrupted() {
        return Err(Halt::Interrupted.into());
    }
    remember(&cache, verdicts, &summary.outcomes);
    let position = |check| request.checks.iter().position(|&listed| std::ptr::eq(listed, check));
    summary.outcomes.sort_by_key(|outcome| (!outcome.check.fix, position(outcome.check)));
    Ok(summary)
}

impl Summary<'_> {
    /// Lists the changes anew, and returns the paths that are not as they were.
    fn look_again(&mut self, workspace: &Workspace) -> Result<Vec<String>, JobError> {
        let now = self.changes.list_again(workspace)?;
        let earlier = std::mem::replace(&mut self.changes, now);
        Ok(self.changes.differing_from(&earlier))
    }
}

fn remember(cache: &Cache, verdicts: Vec<(String, usize)>, outcomes: &[Outcome]) {
    if verdicts.is_empty() {
        return;
    }
    // Read again: a check may have called checkrein, which adds passes of its own.
    let mut passes = Results::read(cache);
    for (fingerprint, index) in verdicts {
        match outcomes[index].status {
            Status::Passed => passes.add(fingerprint, outcomes[index].check.name()),
            // A forced run can contradict an earlier pass.
            Status::Failed(_) => passes.remove(&fingerprint),
            _ => {}
        }
    }
    passes.write(cache);
}

struct Runner<'a> {
    workspace: &'a Workspace,
    cache: &'a Cache<'a>,
    tools: &'a ToolPath,
    base: String,
    progress: &'a dyn Progress,
}

impl Runner<'_> {
    /// Each outcome comes with the fingerprint from before it ran.
    fn run_side_by_side<'a>(&self, due: Vec<(&'a Check, Work)>) -> Vec<(String, Outcome<'a>)> {
        thread::scope(|scope| {
            let threads = due.into_iter().map(|(check, work)| {
                scope.spawn(move || (work.fingerprint.clone(), self.run(check, work)))
            });
            let joined = threads.collect::<Vec<_>>().into_iter().map(|thread| thread.join());
            joined
                .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    fn run<'a>(&self, check: &'a Check, work: Work) -> Outcome<'a> {
        let root = self.workspace.root();
        let mut env = check.env.clone();
        env.insert("CHECKREIN_BASE".to_owned(), self.base.clone());
        let script = Script {
            text: &check.run.script,
            dir: &check.dir.under(root),
            env: &env,
            tools: &self.tools.in_dir(&check.dir),
            nesting: self.workspace.nesting.entering(root, CHECK).entering(root, check.name()),
        };
        self.progress.started(check.name());
        let timer = Timer::start(check.timeout.0);
        let mut log = self.cache.log(CHECK, check.name());
        let mut ending = Ending::Exited(0);
        // A failing batch does not end the run, so that the report names every failing file.
        for batch in batches::of(check.run.placeholder, &work.files) {
            match script.run(&batch, timer, &mut log) {
                exited @ Ending::Exited(_) if ending.is_success() => ending = exited,
                Ending::Exited(_) => {}
                cut_short => {
                    ending = cut_short;
                    break;
                }
            }
        }
        let passed = ending.is_success() && (!check.fail_on_output || log.is_empty());
        let status = if passed {
            log.finish();
            Status::Passed
        } else {
            let place =
                if check.dir.is_root() { String::new() } else { format!(" in {}", check.dir) };
            Status::Failed(Failure::new(
                format!("Check `{}`{place}", check.name()),
                &check.run.text,
                ending,
                log,
            ))
        };
        self.progress.finished(check.name(), passed, timer.elapsed());
        Outcome { check, status, reason: work.reason, files: work.files, took: timer.elapsed() }
    }
}
