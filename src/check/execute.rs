//! Carries out planned runs in a workspace, a bounded number at a time. A signal cancels all of them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::attempt::{self, Context};
use super::plan::PlannedRun;
use super::results::{Run, Suspect};
use crate::process::Nesting;
use crate::store;

/// One new failure is enough to block, so no more tests than this are run alone.
pub const MOST_ALONE: usize = 25;

pub struct Executor<'a>(pub Context<'a>);

impl Executor<'_> {
    /// They start in the order given, and their results come back in that order.
    /// One for which `known` has a result is not run again.
    pub fn run_all(
        &self,
        planned_runs: &[&PlannedRun],
        known: &(dyn Fn(&PlannedRun) -> Option<Run> + Sync),
    ) -> Vec<Run> {
        let cores = || thread::available_parallelism().map_or(2, |cores| cores.get().max(2));
        let jobs = self.0.workspace.config.stop.jobs.map_or_else(cores, usize::from);
        let next = AtomicUsize::new(0);
        let work = || {
            let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            indexes
                .map_while(|index| {
                    planned_runs
                        .get(index)
                        .map(|planned| (index, known(planned).unwrap_or_else(|| self.run(planned))))
                })
                .collect::<Vec<_>>()
        };
        let mut runs = thread::scope(|scope| {
            let helpers: Vec<_> =
                (1..jobs.min(planned_runs.len())).map(|_| scope.spawn(work)).collect();
            let mut runs = work();
            for helper in helpers {
                runs.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            runs
        });
        runs.sort_by_key(|(index, _)| *index);
        runs.into_iter().map(|(_, run)| run).collect()
    }

    fn run(&self, planned: &PlannedRun) -> Run {
        let Context { workspace, progress, .. } = self.0;
        let locks = workspace.shared_state();
        let lock =
            planned.check.lock.as_ref().map(|lock| format!("locks/{}", store::file_name(lock)));
        // A checkrein inside the check would wait for its own parent. If the wait is cut short, so is the run.
        let _held = lock
            .as_ref()
            .filter(|lock| !workspace.nesting.is_inside(&locks.path(""), lock))
            .map(|lock| locks.lock(lock, || progress.waiting("check with the same lock")));
        let nesting = lock.iter().fold(workspace.nesting.clone(), |nesting, lock| {
            nesting.entering(&locks.path(""), lock)
        });

        let mut run = self.suspects_first(planned, &nesting);
        for _ in 0..planned.retries {
            if run.failure.as_ref().is_some_and(|failure| failure.ending.code().is_some()) {
                let again = self.whole(planned, &nesting);
                run =
                    Run { is_flaky: again.failure.is_none(), took: run.took + again.took, ..again };
            }
        }
        run
    }

    /// If the tests that blocked last time still fail, the others need not run.
    fn suspects_first(&self, planned: &PlannedRun, nesting: &Nesting) -> Run {
        let only: Vec<_> = planned.suspects.iter().map(|suspect| suspect.test.clone()).collect();
        if !attempt::can_narrow(planned, &only) {
            return self.whole(planned, nesting);
        }
        let mut run = attempt::attempt(self.0, &PlannedRun { only, ..planned.clone() }, nesting);
        for suite in &mut run.evidence.suites {
            let ids: Vec<_> = suite.tests.iter().map(|test| suite.id(test)).collect();
            let mut ids = ids.into_iter();
            suite.tests.retain(|test| {
                let id = ids.next();
                let is_it = |Suspect { test: own, cause }: &Suspect| {
                    Some(own) == id.as_ref() && cause.as_ref().is_none_or(|it| *it == test.cause)
                };
                planned.suspects.iter().any(is_it)
            });
        }
        run.evidence.failed_alone = run.evidence.failed_ids().collect();
        if run.failure.is_some() && !run.evidence.failed_alone.is_empty() {
            return run;
        }
        self.whole(planned, nesting)
    }

    /// A selection that holds no test has checked nothing, so every test runs.
    fn whole(&self, planned: &PlannedRun, nesting: &Nesting) -> Run {
        let run = attempt::attempt(self.0, planned, nesting);
        match &planned.check.run_all {
            Some(all)
                if run.is_empty_pass()
                    && planned.only.is_empty()
                    && all.0.text != planned.run.text =>
            {
                self.again(&run, PlannedRun { run: &all.0, ..planned.clone() }, nesting)
            }
            _ if run.is_empty_pass() && run.evidence.is_selection() => {
                self.again(&run, PlannedRun { picks_packages: false, ..planned.clone() }, nesting)
            }
            _ => run,
        }
    }

    fn again(&self, first: &Run, planned: PlannedRun, nesting: &Nesting) -> Run {
        let again = attempt::attempt(self.0, &planned, nesting);
        Run { took: first.took + again.took, ..again }
    }
}
