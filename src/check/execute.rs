//! Runs tasks in a workspace, a bounded number at a time. A signal cancels all of them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use super::batches;
use super::plan::Task;
use super::results::Forced;
use crate::process::{Ending, Nesting, Script, Timer};
use crate::report::Failure;
use crate::store::{self, Cache};
use crate::workspace::{CHECK, Progress, ToolPath, Workspace};

pub struct Executor<'a> {
    pub workspace: &'a Workspace,
    pub tools: &'a ToolPath,
    /// The commit for `CHECKREIN_BASE`.
    pub base: &'a str,
    pub cache: &'a Cache<'a>,
    /// Nobody asked for these runs, so one that is cut short must get to clean up.
    pub is_unasked: bool,
    pub progress: &'a dyn Progress,
}

/// What one task's command did. Whether that says anything about the tree is for `judge`.
#[derive(Clone, Default, serde::Deserialize, serde::Serialize)]
pub struct Run {
    pub failure: Option<Failure>,
    pub took: Duration,
    /// It failed, and then passed on a retry.
    pub is_flaky: bool,
    pub as_in_ci: bool,
}

impl Executor<'_> {
    /// The tasks start in the order given, and their runs come back in that order.
    /// A task for which `known` has a run is not run again.
    pub fn run_all(
        &self,
        tasks: &[&Task],
        known: &(dyn Fn(&Task) -> Option<Run> + Sync),
    ) -> Vec<Run> {
        let cores = || thread::available_parallelism().map_or(2, |cores| cores.get().max(2));
        let jobs = self.workspace.config.stop.jobs.map_or_else(cores, usize::from);
        let next = AtomicUsize::new(0);
        let work = || {
            let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            indexes
                .map_while(|index| {
                    tasks
                        .get(index)
                        .map(|task| (index, known(task).unwrap_or_else(|| self.run(task))))
                })
                .collect::<Vec<_>>()
        };
        let mut runs = thread::scope(|scope| {
            let helpers: Vec<_> = (1..jobs.min(tasks.len())).map(|_| scope.spawn(work)).collect();
            let mut runs = work();
            for helper in helpers {
                runs.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            runs
        });
        runs.sort_by_key(|(index, _)| *index);
        runs.into_iter().map(|(_, run)| run).collect()
    }

    pub fn run(&self, task: &Task) -> Run {
        let (check, locks) = (task.check, self.workspace.shared_state());
        let lock = check.lock.as_ref().map(|lock| format!("locks/{}", store::file_name(lock)));
        // A checkrein inside the check would wait for its own parent. If the wait is cut short, so is the run.
        let _held = lock
            .as_ref()
            .filter(|lock| !self.workspace.nesting.is_inside(&locks.path(""), lock))
            .map(|lock| locks.lock(lock, || self.progress.waiting("check with the same lock")));
        let nesting = lock.iter().fold(self.workspace.nesting.clone(), |nesting, lock| {
            nesting.entering(&locks.path(""), lock)
        });

        let mut run = self.attempt(task, &nesting);
        for _ in 0..check.retries {
            if run.failure.as_ref().is_some_and(|failure| failure.ending.code().is_some()) {
                let again = self.attempt(task, &nesting);
                run =
                    Run { is_flaky: again.failure.is_none(), took: run.took + again.took, ..again };
            }
        }
        run
    }

    fn attempt(&self, task: &Task, nesting: &Nesting) -> Run {
        let (check, root) = (task.check, self.workspace.root());
        let mut env = check.env.clone();
        env.insert("CHECKREIN_BASE".to_owned(), self.base.to_owned());
        if task.as_in_ci && std::env::var_os("CI").is_none_or(|value| value.is_empty()) {
            env.entry("CI".to_owned()).or_insert_with(|| "true".to_owned());
        }
        let mark = self.is_unasked.then(|| Forced::of(self.workspace, check).place());
        let script = Script {
            text: &task.run.script,
            dir: &check.dir.under(root),
            env: &env,
            tools: &self.tools.in_dir(&check.dir),
            nesting: nesting.entering(root, CHECK).entering(root, check.name()),
            isolation: self.workspace.isolation(),
            mark_if_forced: mark.as_deref(),
        };
        self.progress.started(check.name());
        let timer = Timer::start(task.timeout);
        let mut log = self.cache.log(CHECK, check.name());
        let mut ending = Ending::Exited(0);
        // A failing batch does not end the run, so that the report names every failing file.
        for batch in batches::of(task.run.placeholder, &task.operands()) {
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
        let failure = if passed {
            log.finish();
            None
        } else {
            let place =
                if check.dir.is_root() { String::new() } else { format!(" in {}", check.dir) };
            let subject = format!("Check `{}`{place}", check.name());
            Some(Failure::new(subject, &task.run.text, ending, log))
        };
        self.progress.finished(check.name(), passed, timer.elapsed());
        Run { failure, took: timer.elapsed(), is_flaky: false, as_in_ci: task.as_in_ci }
    }
}
