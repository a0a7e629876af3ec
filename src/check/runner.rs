//! The one runner of checks, in a checkout or in the spare copy. It plans, runs and takes the
//! snapshot again, until every check has a result for the tree as it stands.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use bstr::BString;

use super::attempt::Context;
use super::execute::Executor;
use super::pending::PendingCheck;
use super::plan::{self, Plan, PlannedRun, Scope};
use super::request::{Aim, Request};
use super::results::{Ahead, CheckResult, Forced, Passes, PastRuns, Run};
use super::snapshot::{Snapshot, Writes};
use super::summary::{Status, Summary};
use super::unformatted::Originals;
use super::{judge, selector};
use crate::config::Check;
use crate::journal::Journal;
use crate::process::{self, Halt};
use crate::store::Cache;
use crate::workspace::{CHECK, JobError, Progress, ToolPath, Workspace};
use crate::{setup, trace};

/// A check that is quicker than this gains nothing from running some of its tests first.
pub const WORTH_NARROWING: Duration = Duration::from_secs(2);

pub struct Runner<'a, 'w> {
    workspace: &'w Workspace,
    request: &'w Request<'a>,
    cache: Cache<'w>,
    passes: Passes,
    snapshot: Snapshot,
    /// Fixers first.
    pending_checks: Vec<PendingCheck<'a>>,
    notes: Vec<String>,
}

impl<'a, 'w> Runner<'a, 'w> {
    pub fn new(
        workspace: &'w Workspace,
        request: &'w Request<'a>,
        snapshot: Snapshot,
    ) -> Result<Self, JobError> {
        // A pass is for one content, wherever that was checked.
        let home =
            if request.aim == Aim::Probe { &workspace.checkout } else { workspace.original() };
        let cache = Cache::open(home, &workspace.config.cache_dir)?;
        let mut pending_checks: Vec<_> =
            request.checks.iter().copied().map(PendingCheck::new).collect();
        pending_checks.sort_by_key(|pending| !pending.check.fix);
        let passes = Passes::read(&cache);
        let mut runner =
            Self { workspace, request, cache, passes, snapshot, pending_checks, notes: Vec::new() };
        runner.plan()?;
        Ok(runner)
    }

    fn plan(&mut self) -> Result<(), JobError> {
        let selection = (&self.request.selection, self.request.own.as_ref());
        for pending in &mut self.pending_checks {
            let ran_now = |key: &str| pending.results.last().is_some_and(|(last, _)| last == key);
            let has_passed =
                |key: &str| !self.request.force && !ran_now(key) && self.passes.contains(key);
            pending.plan =
                plan::plan(self.workspace, pending.check, &self.snapshot, selection, has_passed)?;
            if let Plan::Run(planned) = &mut pending.plan {
                planned.picks_packages &= !self.request.is_whole;
                let is_deferred = self.request.defers_retries && pending.check.is_only_new();
                planned.retries = if is_deferred { 0 } else { pending.check.retries };
            }
            let reason = match &pending.plan {
                Plan::Run(planned) => &planned.reason,
                Plan::Skip(skip) => skip.reason(),
            };
            trace::line(format_args!("plan for {}: {reason}", pending.check.name()));
        }
        Ok(())
    }

    /// What runs next, each with the index of its entry: one fixer alone, or all other checks.
    fn due(&self) -> Vec<(usize, PlannedRun<'a>)> {
        let due = self.pending_checks.iter().enumerate().filter_map(|(index, pending)| {
            match &pending.plan {
                Plan::Run(planned)
                    if judge::must_run(pending.check, &planned.key, &pending.results) =>
                {
                    Some((index, planned.clone()))
                }
                _ => None,
            }
        });
        let (fixers, others): (Vec<_>, Vec<_>) = due.partition(|(_, planned)| planned.check.fix);
        let fixer =
            fixers.into_iter().min_by_key(|(index, _)| self.pending_checks[*index].results.len());
        fixer.map_or(others, |fixer| vec![fixer])
    }

    pub fn run(mut self, progress: &dyn Progress) -> Result<Summary<'a>, JobError> {
        if self.due().is_empty() {
            return Ok(self.summary());
        }
        self.cache.claim()?;
        let workspace = self.workspace;
        let is_awaited_here = self.request.aim == Aim::Verdict && workspace.copy_of.is_none();
        if is_awaited_here {
            self.refresh_setup(progress)?;
        }
        let tools = setup::tool_path(workspace);
        let mut past_runs = PastRuns::read(&workspace.state);
        while self.run_due(&tools, &mut past_runs, progress)? {}
        past_runs.write(&workspace.state);
        // A run ahead serves one verdict, as one made here would.
        if is_awaited_here {
            Ahead(&workspace.state).disturb();
        }
        Ok(self.summary())
    }

    /// Installs again if a merge or an edit has changed a lock file. The checks run whatever comes of it.
    fn refresh_setup(&mut self, progress: &dyn Progress) -> Result<(), JobError> {
        let folders: BTreeSet<_> = self.due_checks().map(|check| &check.dir).collect();
        for folder in folders {
            let summary =
                setup::run(self.workspace, folder, setup::Occasion::BeforeCheck, progress)?;
            if summary.has_run() {
                summary.record(&Journal::outside_sessions(&self.workspace.checkout, "check"));
                let problems = summary
                    .outcomes
                    .iter()
                    .filter(|outcome| outcome.has_run())
                    .filter_map(|outcome| outcome.problem());
                self.notes.extend(
                    problems
                        .map(|problem| {
                            format!("the checks may have run on an old install. {}", problem.report)
                        })
                        .chain(summary.notes().cloned()),
                );
                self.snapshot = self.snapshot.again(self.workspace)?;
                self.plan()?;
            }
        }
        Ok(())
    }

    pub fn due_checks(&self) -> impl Iterator<Item = &'a Check> {
        self.pending_checks
            .iter()
            .filter(|pending| matches!(pending.plan, Plan::Run(_)))
            .map(|pending| pending.check)
    }

    /// Tells others what runs ahead, or else ends a run ahead that is of no use to `due`.
    fn meet_ahead(&self, due: &[(usize, PlannedRun)]) {
        let state = self.workspace.original_state();
        let ahead = Ahead(&state);
        match self.request.aim {
            Aim::Ahead => ahead.set_running(
                &due.iter()
                    .map(|(_, planned)| (planned.key.clone(), planned.check.name().to_owned()))
                    .collect(),
            ),
            Aim::Verdict if !due[0].1.check.fix && !self.workspace.is_inside(CHECK) => {
                let running = ahead.running();
                if self.request.force
                    || self.workspace.copy_of.is_some()
                    || !due.iter().any(|(_, planned)| running.contains_key(&planned.key))
                {
                    ahead.cancel();
                }
            }
            _ => {}
        }
    }

    /// What would run, each with what its last failure on this content was found to be.
    pub fn preview(self) -> Summary<'a> {
        let mut past_runs = PastRuns::read(&self.workspace.original_state());
        let workspace = self.workspace;
        let mut summary = self.summary();
        for outcome in
            summary.outcomes.iter_mut().filter(|it| matches!(it.status, Status::WouldRun))
        {
            outcome.evidence.selected =
                outcome.planned.as_ref().and_then(|it| Some(selector::for_cargo(workspace, it)?.1));
        }
        for outcome in summary.outcomes.iter_mut().filter(|outcome| outcome.check.is_only_new()) {
            let last = past_runs.of(outcome.check).comparison.take().filter(|(key, _)| {
                outcome.planned.as_ref().is_some_and(|planned| planned.key == *key)
            });
            outcome.comparison = last.map(|(_, said)| format!("It failed on this content. {said}"));
        }
        summary
    }

    /// Returns whether anything was due.
    fn run_due(
        &mut self,
        tools: &ToolPath,
        past_runs: &mut PastRuns,
        progress: &dyn Progress,
    ) -> Result<bool, JobError> {
        let mut due = self.due();
        if due.is_empty() {
            return Ok(false);
        }
        // The longest goes first, so that it does not end up running alone.
        due.sort_by_key(|(_, planned)| Reverse(past_runs.of(planned.check).took));
        for (_, planned) in &mut due {
            let past_run = past_runs.of(planned.check);
            if self.request.aim == Aim::Verdict
                && !self.request.is_whole
                && past_run.took > Some(WORTH_NARROWING)
            {
                planned.suspects.clone_from(&past_run.suspects);
            }
        }
        self.snapshot.pin();
        self.meet_ahead(&due);
        let (ahead, may_reuse) =
            (Ahead(&self.workspace.state), self.request.aim == Aim::Verdict && !self.request.force);
        let is_first_run: Vec<_> = due
            .iter()
            .filter(|(index, _)| self.pending_checks[*index].results.is_empty())
            .map(|(_, planned)| &planned.key)
            .collect();
        let cache = &self.cache;
        let executor = Executor(Context {
            workspace: self.workspace,
            tools,
            base: &self.snapshot.base.commit,
            cache,
            is_unasked: matches!(self.request.aim, Aim::Ahead | Aim::Probe),
            progress,
        });
        let found_ahead = |planned: &PlannedRun| {
            (planned.check.ahead && may_reuse && is_first_run.contains(&&planned.key))
                .then(|| ahead.join(&planned.key))?;
            ahead
                .found(&planned.key)
                .or_else(|| Passes::read(cache).contains(&planned.key).then(Run::default))
        };
        let fixer = due.first().map(|(_, planned)| planned).filter(|it| {
            it.check.fix
                && (it.check.is_only_new() || self.request.aim == Aim::Edit)
                && !it.may_rewrite_anything()
        });
        let originals = fixer.map(|planned| Originals::read(self.workspace.root(), &planned.files));
        let runs = executor
            .run_all(&due.iter().map(|(_, planned)| planned).collect::<Vec<_>>(), &found_ahead);
        if process::interrupted() {
            return Err(Halt::Interrupted.into());
        }
        let mut kept = Vec::new();
        if let (Some(planned), Some(originals), Some(start)) =
            (fixer, originals, &self.request.start)
        {
            kept = originals.keep_old_layout(self.workspace, start, |files| {
                let context = Context { progress: &(), is_unasked: true, ..executor.0 };
                Executor(context)
                    .run_all(&[&PlannedRun { files, retries: 0, ..planned.clone() }], &|_| None);
            });
        }
        let writes = self.snapshot.refresh(self.workspace)?.among(|path| !kept.contains(path));
        // A check may have called checkrein, which adds passes of its own.
        self.passes = Passes::read(&self.cache);
        // With no word from the agent meanwhile, the checks themselves have written.
        let is_harmful =
            self.request.aim == Aim::Ahead && !writes.names().is_empty() && !ahead.is_disturbed();
        for ((index, planned), run) in due.into_iter().zip(runs) {
            let written = &mut self.pending_checks[index].written;
            if is_harmful {
                written.extend(writes.names().into_iter().map(BString::from));
            } else if planned.check.fix || self.request.aim == Aim::Probe {
                written.extend(writes.altered.iter().cloned());
            }
            self.record(index, planned, run, &writes, past_runs);
        }
        self.passes.write(&self.cache);
        self.plan()?;
        // What has changed under a run ahead may be half made.
        Ok(self.request.aim != Aim::Ahead)
    }

    fn record(
        &mut self,
        index: usize,
        planned: PlannedRun<'a>,
        run: Run,
        writes: &Writes,
        past_runs: &mut PastRuns,
    ) {
        let (check, pending) = (planned.check, &mut self.pending_checks[index]);
        let (past_run, mut scope) = (past_runs.of(check), Scope::of(check));
        let is_submodule =
            |path: &BString| self.snapshot.get(path).is_some_and(|change| change.is_submodule());
        let mut own = writes.among(|path| scope.covers(path, is_submodule(path)));
        own.touched.retain(|path| past_run.touches.binary_search(path).is_err());

        let previous = pending.results.last().map(|(_, result)| result);
        if let Some(CheckResult::Inconclusive { writes: before, .. }) = previous {
            past_run
                .touches
                .extend(own.touched.iter().filter(|path| before.touched.contains(path)).cloned());
            past_run.touches.sort();
        }
        if !run.took.is_zero() && !run.evidence.has_left_out_tests() {
            // A failure may end a run early, as an import error does.
            past_run.took = Some(run.took).max(past_run.took.filter(|_| run.failure.is_some()));
        }
        pending.is_empty_pass = run.is_empty_pass();
        let for_the_stop = (self.request.aim == Aim::Ahead
            && (run.is_flaky || run.failure.is_some() || pending.is_empty_pass))
            .then(|| run.clone());
        let result = match self.request.aim {
            Aim::Probe => judge::result_of_probe(check, run.failure, own, previous),
            _ => judge::result_of(check, run.failure, own, previous),
        };
        if matches!(result, CheckResult::Passed) && !run.took.is_zero() {
            Forced::of(self.workspace, check).forget();
        }
        match &result {
            CheckResult::Passed | CheckResult::Failed(_) if let Some(run) = for_the_stop => {
                // A failure is confirmed at the stop.
                if run.failure.is_none() {
                    Ahead(&self.workspace.state).keep(&planned.key, run);
                }
            }
            CheckResult::Passed
                if pending.is_empty_pass || run.evidence.is_partial || !check.cache => {}
            CheckResult::Passed => self.passes.add(planned.key.clone(), check.name()),
            // A forced run can contradict an earlier pass.
            CheckResult::Failed(_) => self.passes.remove(&planned.key),
            CheckResult::Inconclusive { writes, .. } => {
                trace::line(format_args!(
                    "{} is inconclusive: {:?} written",
                    check.name(),
                    writes.names()
                ));
            }
        }
        pending.took += run.took;
        pending.is_flaky |= run.is_flaky && matches!(result, CheckResult::Passed);
        pending.results.push((planned.key.clone(), result));
        (pending.last_task, pending.evidence) = (Some(planned), run.evidence);
    }

    fn summary(self) -> Summary<'a> {
        Summary {
            outcomes: self.pending_checks.into_iter().map(PendingCheck::outcome).collect(),
            snapshot: self.snapshot,
            notes: self.notes,
        }
    }
}
