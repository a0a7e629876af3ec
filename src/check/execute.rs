//! Runs tasks in a workspace, a bounded number at a time. A signal cancels all of them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::attempt::{self, Context};
use super::plan::Task;
use super::results::{Run, Suspect};
use crate::process::Nesting;
use crate::store;

pub struct Executor<'a>(pub Context<'a>);

impl Executor<'_> {
    /// The tasks start in the order given, and their runs come back in that order.
    /// A task for which `known` has a run is not run again.
    pub fn run_all(
        &self,
        tasks: &[&Task],
        known: &(dyn Fn(&Task) -> Option<Run> + Sync),
    ) -> Vec<Run> {
        let cores = || thread::available_parallelism().map_or(2, |cores| cores.get().max(2));
        let jobs = self.0.workspace.config.stop.jobs.map_or_else(cores, usize::from);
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

    fn run(&self, task: &Task) -> Run {
        let Context { workspace, progress, .. } = self.0;
        let locks = workspace.shared_state();
        let lock = task.check.lock.as_ref().map(|lock| format!("locks/{}", store::file_name(lock)));
        // A checkrein inside the check would wait for its own parent. If the wait is cut short, so is the run.
        let _held = lock
            .as_ref()
            .filter(|lock| !workspace.nesting.is_inside(&locks.path(""), lock))
            .map(|lock| locks.lock(lock, || progress.waiting("check with the same lock")));
        let nesting = lock.iter().fold(workspace.nesting.clone(), |nesting, lock| {
            nesting.entering(&locks.path(""), lock)
        });

        let mut run = self.suspects_first(task, &nesting);
        for _ in 0..task.retries {
            if run.failure.as_ref().is_some_and(|failure| failure.ending.code().is_some()) {
                let again = self.whole(task, &nesting);
                run =
                    Run { is_flaky: again.failure.is_none(), took: run.took + again.took, ..again };
            }
        }
        run
    }

    /// If the tests that blocked last time still fail, the others need not run.
    fn suspects_first(&self, task: &Task, nesting: &Nesting) -> Run {
        let only: Vec<_> = task.suspects.iter().map(|suspect| suspect.test.clone()).collect();
        if !attempt::can_narrow(task, &only) {
            return self.whole(task, nesting);
        }
        let mut run = attempt::attempt(self.0, &Task { only, ..task.clone() }, nesting);
        for suite in &mut run.evidence.suites {
            let ids: Vec<_> = suite.tests.iter().map(|test| suite.id(test)).collect();
            let mut ids = ids.into_iter();
            suite.tests.retain(|test| {
                let id = ids.next();
                let is_it = |Suspect { test: own, cause }: &Suspect| {
                    Some(own) == id.as_ref() && cause.as_ref().is_none_or(|it| *it == test.cause)
                };
                task.suspects.iter().any(is_it)
            });
        }
        if run.failure.is_some() && run.evidence.failures().next().is_some() {
            return run;
        }
        self.whole(task, nesting)
    }

    /// A selection that holds no test has checked nothing, so `run-all` takes over.
    fn whole(&self, task: &Task, nesting: &Nesting) -> Run {
        let run = attempt::attempt(self.0, task, nesting);
        match &task.check.run_all {
            Some(all)
                if run.is_empty_pass() && task.only.is_empty() && all.0.text != task.run.text =>
            {
                let again =
                    attempt::attempt(self.0, &Task { run: &all.0, ..task.clone() }, nesting);
                Run { took: run.took + again.took, ..again }
            }
            _ if run.is_empty_pass() && run.evidence.is_selection() => {
                attempt::attempt(self.0, &Task { selector: None, ..task.clone() }, nesting)
            }
            _ => run,
        }
    }
}
