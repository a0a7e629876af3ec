//! Runs steps and checks in the spare copy, on the work tree as it stands, and proves that each
//! check can fail.

mod breaks;
mod row;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bstr::BString;
use plan::Tests;

use super::suites::Framework;
use crate::check::baseline::Delta;
use crate::check::plan::{self, Plan, PlannedRun, Scope};
use crate::check::record::{Record, Subject};
use crate::check::{Request, Snapshot, execute, targets};
use crate::checkout::Checkout;
use crate::compare::{self, Run, blindness};
use crate::config::{Check, Config, RelativePath};
use crate::process::{self, Halt};
use crate::project::Repository;
use crate::project::tools::{self, Kind};
use crate::setup::Occasion;
use crate::spare::{self, Contents, Spare, carry};
use crate::store::Tree;
use crate::workspace::{Progress, Workspace};
use breaks::Break;
pub use row::{Row, TrialResult};

/// A selection pays if it takes less than this share of the whole suite's time.
const PAYING_SHARE: f64 = 0.7;

/// Shows a run that is meant to fail, so that nobody takes its failure for a fault.
struct OnBreak<'a>(&'a dyn Progress);

impl Progress for OnBreak<'_> {
    fn started(&self, name: &str) {
        self.0.started(&format!("{name} on a deliberate break"));
    }

    fn finished(&self, name: &str, _: bool, took: Duration) {
        self.0.finished(&format!("{name} on a deliberate break"), true, took);
    }
}

pub struct Trial<'a> {
    source: Workspace,
    tree: Tree,
    ignored: Tree,
    spare: Spare,
    progress: &'a dyn Progress,
}

impl<'a> Trial<'a> {
    pub fn begin(
        source: &Checkout,
        config: Arc<Config>,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let ignored = carry::ignored_files(source, &config)?;
        let source = Workspace::with_config(source, config);
        let tree = Snapshot::since_head(&source, false)?.tree();
        let spare = Spare::holding(&source, Contents { tree: &tree, ignored: &ignored }, progress)?;
        Ok(Self { source, tree, ignored, spare, progress })
    }

    pub fn configure(&mut self, config: Config) -> Arc<Config> {
        self.spare.workspace.config = config.into();
        Arc::clone(&self.spare.workspace.config)
    }

    /// Every step, and then every check, as the configuration stands.
    pub fn run_all(&self) -> Result<Vec<Row>> {
        let mut rows = self.set_up()?;
        for check in &self.spare.workspace.config.check {
            rows.push(self.prove(check)?);
        }
        Ok(rows)
    }

    /// A row for each step up to the first required one that fails.
    pub fn set_up(&self) -> Result<Vec<Row>> {
        let steps = self.spare.set_up(&RelativePath::default(), Occasion::Start, self.progress)?;
        let rows = steps.outcomes.into_iter().map(|step| Row {
            result: step.failure.as_ref().map_or(TrialResult::Works, row::of_failed_step),
            is_step: true,
            took: step.took.unwrap_or_default(),
            ..Row::named(step.step.name())
        });
        Ok(rows.collect())
    }

    /// The check on every file. `None` if no file is one that it is about.
    fn planned<'c>(&self, check: &'c Check) -> Result<Option<PlannedRun<'c>>> {
        let copy = &self.spare.workspace;
        let everything = &Request::default();
        Ok(
            match plan::plan(copy, check, &Snapshot::since_head(copy, true)?, everything, |_| {
                false
            })? {
                Plan::Run(planned) => Some(PlannedRun { silence: Some(&row::STUCK), ..planned }),
                Plan::Skip(_) => None,
            },
        )
    }

    /// Also returns the files that the run has changed.
    fn run(
        &self,
        planned: &PlannedRun,
        base: Option<String>,
        progress: &dyn Progress,
    ) -> Result<(Run, Vec<BString>)> {
        let copy = &self.spare.workspace;
        // As at a stop, a build whose sources have changed runs again, and its failure counts.
        let steps = self.spare.set_up(&planned.check.dir, Occasion::Entry, progress)?;
        let broken = steps
            .outcomes
            .iter()
            .filter(|it| it.has_run())
            .find_map(|it| it.failure.as_ref()?.failure.as_deref().cloned());
        if broken.is_some() {
            return Ok((Run { failure: broken, ..Run::default() }, Vec::new()));
        }
        let mut snapshot = Snapshot::since_head(copy, false)?;
        snapshot.pin();
        let base = base.unwrap_or(snapshot.base.commit.clone());
        let execute = |planned: &PlannedRun| execute::in_copy(copy, planned, &base, progress);
        let mut run = execute(planned)?;
        if run.is_empty_pass() && planned.tests() == Tests::Related {
            run = execute(&planned.with(&Tests::All))?;
        }
        let written = snapshot.refresh(copy)?.altered;
        // A fixer may fail for what it has just fixed.
        if planned.check.fix && run.failure.is_some() && !written.is_empty() {
            run = execute(planned)?;
        }
        if process::interrupted() {
            return Err(Halt::Interrupted.into());
        }
        run.rewrite(|text| self.spare.as_in_checkout(text));
        Ok((run, written))
    }

    fn restore(&self) -> Result<()> {
        Ok(self.spare.fill(Contents { tree: &self.tree, ignored: &self.ignored })?)
    }

    /// Whether the check starts a test runner whose tests we would see, or another tool beside one.
    fn starts_tests(&self, check: &Check) -> bool {
        let Ok(files) = self.source.git().files() else { return false };
        let repository = &Repository::new(self.source.root(), &files);
        let started = repository.started_by(&check.dir, &check.run.text);
        let known = || started.iter().filter_map(|it| tools::find(&it.words, repository, &it.dir));
        known().any(|it| it.kind == Kind::Test)
            && known()
                .any(|it| it.kind != Kind::Test || Framework::started_by(&it.command).is_some())
    }

    /// One run, with no proof that it can fail.
    pub fn observe(&self, check: &Check) -> Result<Row> {
        let mut row = Row::named(check.name());
        if let Some(planned) = self.planned(check)? {
            row.count_tests(&self.run(&planned, None, self.progress)?.0);
            self.restore()?;
        }
        Ok(row)
    }

    /// Runs the check as the code stands, and then on broken code, which it must notice.
    pub fn prove(&self, check: &Check) -> Result<Row> {
        let (copy, mut row) = (&self.spare.workspace, Row::named(check.name()));
        let Some(planned) = self.planned(check)? else { return Ok(row) };
        let (run, written) = self.run(&planned, None, self.progress)?;
        let observed = (run.exit_code() > 0
            || run.failure.as_ref().is_some_and(|it| it.ending.is_success()))
        .then(|| run.clone());
        let blindness = match &observed {
            Some(run) => compare::blindness(run, &planned.run.script)
                .or_else(|| targets::left_out(&copy.checkout, check, run)),
            None => run.is_empty_pass().then(|| "it passed without running a test".to_owned()),
        };
        let mut scope = Scope::of(check);
        for path in &written {
            if planned.changes.binary_search(path).is_ok() {
                row.rewritten.push(path.to_string());
            } else if scope.covers(path, false) {
                row.left_behind.push(path.to_string());
            }
        }
        row.has_run_a_test = blindness::has_run_a_test(&run.evidence, run.output());
        row.result =
            row::of_check(&run, row.has_run_a_test, blindness, || self.starts_tests(check));
        row.count_tests(&run);
        row.observed.clone_from(&observed);
        self.restore()?;
        if !matches!(
            row.result,
            TrialResult::Works | TrialResult::AlreadyFails(_) | TrialResult::TimedOut
        ) {
            return Ok(row);
        }
        if !matches!(row.result, TrialResult::TimedOut) {
            // This is the earlier run for the first session's failures.
            let settings = Snapshot::since_head(&self.source, false)?.settings;
            Record::of(copy).add(
                &planned,
                Subject { key: &planned.key, tree: &self.tree, settings: &settings },
                &run,
            );
        }
        let is_suite = row.framework.is_some();
        for damage in breaks::widening(&planned, is_suite) {
            if self.notices(&planned, None, &damage, observed.as_ref())?.is_some() {
                return Ok(row);
            }
        }
        row.result = TrialResult::Blind(match &row.result {
            TrialResult::AlreadyFails(cause) => {
                format!("it fails in the same way on broken code ({cause})")
            }
            TrialResult::TimedOut => return Ok(row),
            _ => "it still passes when the code is broken".to_owned(),
        });
        Ok(row)
    }

    /// How long the run took to notice the break, if it did. `before` is its failure on sound code.
    fn notices(
        &self,
        planned: &PlannedRun,
        base: Option<String>,
        damage: &Break,
        before: Option<&Run>,
    ) -> Result<Option<Duration>> {
        let copy = &self.spare.workspace;
        damage.apply(copy.root())?;
        let change = before.map(|_| -> Result<_> {
            Ok(Delta::since(copy, &self.tree, &Snapshot::since_head(copy, false)?)?)
        });
        let (now, written) = self.run(planned, base, &OnBreak(self.progress))?;
        self.restore()?;
        let has_repaired = written.iter().any(|path| damage.touches(path)) && before.is_none();
        let has_failed = now.failure.as_ref().is_some_and(|it| it.ending.code().is_some())
            && before.zip(change.transpose()?).is_none_or(|(before, change)| {
                !compare::runs(before, &now, &change.diff, &Default::default()).is_old()
            });
        Ok((has_failed || has_repaired).then_some(now.took))
    }

    /// The share of `whole`'s time that the check's selection takes for a typical change, if it
    /// notices each break that is tried, and pays.
    pub fn prove_selection(&self, check: &Check, whole: &Row) -> Result<Option<f64>> {
        let Some(all) = self.planned(check)? else { return Ok(None) };
        let (copy, picks_packages) = (&self.spare.workspace, plan::picks_packages(check));
        let planned = PlannedRun { run: &check.run, picks_packages, ..all.clone() };
        let (mut shares, before) = (Vec::new(), &whole.observed);
        for (file, damage) in breaks::typical(copy, &all) {
            let files = vec![file];
            let base = planned
                .run
                .selects_by_base()
                .then(|| spare::pretend_changed(&copy.checkout, &files))
                .transpose()?;
            let planned = PlannedRun { files: files.clone(), changes: files, ..planned.clone() };
            let share = |took: Duration| took.div_duration_f64(whole.took);
            match self.notices(&planned, base.clone(), &damage, before.as_ref())? {
                // Code that does not compile fails at once, however many tests were picked.
                Some(_) => {
                    shares.push(share(self.run(&planned, base, self.progress)?.0.took));
                    self.restore()?;
                }
                // Perhaps no test at all depends on this code.
                None if self.notices(&all, None, &damage, before.as_ref())?.is_some() => {
                    return Ok(None);
                }
                None => {}
            }
        }
        shares.sort_by(f64::total_cmp);
        Ok(shares
            .get(shares.len().saturating_sub(1) / 2)
            .copied()
            .filter(|share| *share < PAYING_SHARE))
    }
}
