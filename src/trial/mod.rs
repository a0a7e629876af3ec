//! Runs steps and checks in the spare copy, on the work tree as it stands, and proves that each
//! check can fail.

mod breaks;
mod row;

use std::sync::Arc;
use std::time::Instant;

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
use crate::config::{Check, Config, ROOT, RelativePath};
use crate::process::{self, Halt};
use crate::project::tools::{self, Aspect};
use crate::project::{Repository, tasks};
use crate::setup::Occasion;
use crate::spare::{Contents, Spare, carry};
use crate::store::Tree;
use crate::workspace::{Progress, Suffixed, Workspace};
use breaks::Break;
pub use row::{Row, TrialResult};

pub struct Trial<'a> {
    source: Workspace,
    tree: Tree,
    ignored: Tree,
    spare: Spare,
    progress: &'a dyn Progress,
}

impl<'a> Trial<'a> {
    pub fn begin(from: &Checkout, config: Arc<Config>, progress: &'a dyn Progress) -> Result<Self> {
        let ignored = carry::ignored_files(from, &config)?;
        let from = Workspace::with_config(from, config);
        let tree = Snapshot::since_head(&from, false)?.tree();
        let spare = Spare::holding(&from, Contents { tree: &tree, ignored: &ignored }, progress)?;
        Ok(Self { source: from, tree, ignored, spare, progress })
    }

    pub fn configure(&mut self, config: Config) -> Arc<Config> {
        self.spare.workspace.config = config.into();
        Arc::clone(&self.spare.workspace.config)
    }

    /// Every step, and then every check, as the configuration stands.
    pub fn run_all(&self) -> Result<Vec<Row>> {
        let mut rows = self.set_up()?;
        for check in &self.spare.workspace.config.check {
            let mut row = self.observe(check)?;
            self.provoke(&mut row)?;
            rows.push(row);
        }
        Ok(rows)
    }

    /// A row for each step up to the first required one that fails.
    pub fn set_up(&self) -> Result<Vec<Row>> {
        let steps = self.spare.set_up(&ROOT, Occasion::Start, self.progress)?;
        let rows = steps.outcomes.into_iter().map(|step| Row {
            result: step.failure.as_ref().map_or(TrialResult::Works, row::of_failed_step),
            is_step: true,
            is_fatal: step.is_fatal(),
            took: step.took.unwrap_or_default(),
            ..Row::named(step.step.name())
        });
        Ok(rows.collect())
    }

    /// The check on every file, or as a stop would run it. `None` if no such file is one that it is about.
    fn planned<'c>(&self, check: &'c Check, all: bool) -> Result<Option<PlannedRun<'c>>> {
        let (copy, request) = (&self.spare.workspace, &Request::default());
        Ok(match plan::plan(copy, check, &Snapshot::since_head(copy, all)?, request, |_| false)? {
            Plan::Run(planned) => Some(PlannedRun { silence: Some(&row::STUCK), ..planned }),
            Plan::Skip(_) => None,
        })
    }

    /// Also returns the files that the run has changed.
    fn run(&self, planned: &PlannedRun, progress: &dyn Progress) -> Result<(Run, Vec<BString>)> {
        let copy = &self.spare.workspace;
        // As at a stop, a build whose sources have changed runs again, and its failure counts.
        let steps = self.spare.set_up(&planned.check.dir, Occasion::Entry, progress)?;
        let mut fresh = steps.outcomes.iter().filter(|it| it.has_run());
        let broken = fresh.find_map(|it| it.failure.as_ref()?.failure.as_deref().cloned());
        if broken.is_some() {
            return Ok((Run { failure: broken, ..Run::default() }, Vec::new()));
        }
        let mut snapshot = Snapshot::since_head(copy, false)?;
        snapshot.pin();
        let base = snapshot.base.commit.clone();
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
        self.spare.fill(Contents { tree: &self.tree, ignored: &self.ignored })
    }

    /// Whether the check starts a test runner whose tests we would see, or another tool beside one.
    fn starts_tests(&self, check: &Check) -> bool {
        let Ok(files) = self.source.git().files() else { return false };
        let repository = &Repository::new(self.source.root(), &files);
        let started = tasks::started_by(repository, &check.dir, &check.run.text);
        let known = || started.iter().filter_map(|it| tools::find(&it.words, repository, &it.dir));
        known().any(|it| it.kind == Aspect::Test)
            && known()
                .any(|it| it.kind != Aspect::Test || Framework::started_by(&it.command).is_some())
    }

    /// Runs the check on the code as it stands.
    pub fn observe(&self, check: &Check) -> Result<Row> {
        let (copy, mut row) = (&self.spare.workspace, Row::named(check.name()));
        let Some(planned) = self.planned(check, true)? else { return Ok(row) };
        let (run, written) = self.run(&planned, self.progress)?;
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
        row.observed = observed;
        self.restore()?;
        if matches!(row.result, TrialResult::Works | TrialResult::AlreadyFails(_)) {
            // This is the earlier run for the first session's failures.
            let settings = &Snapshot::since_head(&self.source, false)?.settings;
            let subject = Subject { key: &planned.key, tree: &self.tree, settings };
            Record::of(copy).add(&planned, subject, &run);
        }
        Ok(row)
    }

    /// Runs the check that `row` has observed on broken code, which it must notice.
    pub fn provoke(&self, row: &mut Row) -> Result<()> {
        let copy = &self.spare.workspace;
        let Some(check) = row.check(&copy.config).filter(|_| row.can_see()) else { return Ok(()) };
        let Some(planned) = self.planned(check, true)? else { return Ok(()) };
        let (started, mut has_noticed) = (Instant::now(), false);
        for damage in breaks::of(&planned, copy.root(), row.framework.is_some()) {
            // Further packages may take twice as long as the check itself.
            if has_noticed && (damage.package.is_none() || started.elapsed() > 2 * row.took) {
                continue;
            }
            match self.notices(check, &damage, row.observed.as_ref())? {
                true => has_noticed = true,
                false => row.unnoticed.extend(damage.package),
            }
        }
        row.result = match &row.result {
            _ if has_noticed => return Ok(()),
            TrialResult::AlreadyFails(cause) => {
                TrialResult::Blind(format!("it fails in the same way on broken code ({cause})"))
            }
            TrialResult::Works => {
                TrialResult::Blind("it still passes when the code is broken".to_owned())
            }
            _ => return Ok(()),
        };
        Ok(())
    }

    /// `before` is the check's failure on sound code.
    fn notices(&self, check: &Check, damage: &Break, before: Option<&Run>) -> Result<bool> {
        let copy = &self.spare.workspace;
        damage.apply(copy.root())?;
        let change = Delta::among(copy, &self.tree, &Snapshot::since_head(copy, false)?, |_| true)?;
        let progress = Suffixed(self.progress, " on a deliberate break");
        let run = self.planned(check, false)?.map(|planned| self.run(&planned, &progress));
        let (now, written) = run.transpose()?.unwrap_or_default();
        self.restore()?;
        let has_repaired =
            before.is_none() && written.iter().any(|path| damage.files.contains(path));
        let is_old =
            |before| compare::runs(before, &now, &change.diff, &Default::default()).is_old();
        Ok(has_repaired
            || (now.failure.is_some() && now.exit_code() >= 0 && !before.is_some_and(is_old)))
    }
}
