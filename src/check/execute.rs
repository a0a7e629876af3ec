//! Runs tasks in a workspace, a bounded number at a time. A signal cancels all of them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use super::batches;
use super::plan::Task;
use crate::process::{Ending, Log, Script, Timer};
use crate::report::Failure;
use crate::workspace::{CHECK, Progress, ToolPath, Workspace};

pub struct Executor<'a> {
    pub workspace: &'a Workspace,
    pub tools: &'a ToolPath,
    /// The commit for `CHECKREIN_BASE`.
    pub base: &'a str,
    pub open_log: &'a (dyn Fn(&Task) -> Log + Sync),
    pub progress: &'a dyn Progress,
}

/// What one task's command did. Whether that says anything about the tree is for `judge`.
pub struct Run {
    pub failure: Option<Failure>,
    pub took: Duration,
}

impl Executor<'_> {
    /// The tasks start in the order given, and their runs come back in that order.
    pub fn run_all(&self, tasks: &[&Task]) -> Vec<Run> {
        let cores = || thread::available_parallelism().map_or(2, |cores| cores.get().max(2));
        let jobs = self.workspace.config.stop.jobs.map_or_else(cores, usize::from);
        let next = AtomicUsize::new(0);
        let work = || {
            let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            indexes
                .map_while(|index| Some((index, self.run(tasks.get(index)?))))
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

    fn run(&self, task: &Task) -> Run {
        let (check, root) = (task.check, self.workspace.root());
        let mut env = check.env.clone();
        env.insert("CHECKREIN_BASE".to_owned(), self.base.to_owned());
        let script = Script {
            text: &check.run.script,
            dir: &check.dir.under(root),
            env: &env,
            tools: &self.tools.in_dir(&check.dir),
            nesting: self.workspace.nesting.entering(root, CHECK).entering(root, check.name()),
        };
        self.progress.started(check.name());
        let timer = Timer::start(check.timeout.0);
        let mut log = (self.open_log)(task);
        let mut ending = Ending::Exited(0);
        // A failing batch does not end the run, so that the report names every failing file.
        for batch in batches::of(check.run.placeholder, &task.operands()) {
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
            Some(Failure::new(subject, &check.run.text, ending, log))
        };
        self.progress.finished(check.name(), passed, timer.elapsed());
        Run { failure, took: timer.elapsed() }
    }
}
