//! One failure on its way to an `Age`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};

use super::age::Age;
use super::baseline::Baseline;
use super::delta::Delta;
use super::run::{self, Labelled};
use crate::check::judge::{self, Comparison, Output};
use crate::check::plan::Task;
use crate::check::results::{Forced, Habits, Observed, Record};
use crate::check::snapshot::Snapshot;
use crate::check::summary::Outcome;
use crate::config::Placeholder;
use crate::digest::Digest;
use crate::setup::{self, Occasion, Staleness};
use crate::spare::{self, Contents, Spare, SpareError};
use crate::store::Tree;
use crate::text::clip;
use crate::workspace::{Progress, Workspace};

/// An earlier run may take this long, plus ten times what the failing run took. Past that it has hung.
const COLD_START: Duration = Duration::from_secs(5 * 60);
const NOT_FOUND: i32 = 127;

#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub workspace: &'a Workspace,
    /// No stored result is used.
    pub force: bool,
    /// It may wait for the spare copy to be free, or to be installed.
    pub may_wait: bool,
    pub progress: &'a dyn Progress,
}

/// It is opened while the failing tree is still there, since the earlier run may need its place.
pub struct Inquiry<'a>(Result<Case<'a>>);

struct Case<'a> {
    now: Observed,
    /// The key under which `now` would be found if this tree were the earlier one.
    own_key: String,
    /// The same work on the earlier tree.
    task: Task<'a>,
    tree: Tree,
    ignored: Tree,
    has_passed: bool,
    change: Delta,
}

impl<'a> Inquiry<'a> {
    /// `None` if the outcome is no failure that `only-new` could excuse.
    pub fn open(
        workspace: &Workspace,
        baseline: &Baseline,
        now: &Snapshot,
        outcome: &Outcome<'a>,
    ) -> Option<Self> {
        let (failure, task) = outcome.status.failure().zip(outcome.task.as_ref())?;
        let case = || {
            let observed = Observed::of(failure, &now.checkout().root);
            let observed = observed.map_err(|why| anyhow!("this run {why}"))?;
            let (tree, has_passed) = baseline.tree_for(workspace, now, task.check)?;
            let (change, ignored) =
                (Delta::since(workspace, &tree, now)?, baseline.ignored_files(workspace)?);
            // A new file's folder may be an old one, and so may the package that a tool selects for
            // it. A program that is missing is so for any file.
            let keeps_new =
                task.run.placeholder != Some(Placeholder::Files) || observed.exit_code == NOT_FOUND;
            let names = task.files.iter();
            let names =
                names.filter_map(|it| change.earlier_name(it).or(keeps_new.then(|| it.clone())));
            let mut earlier = Task { files: names.collect(), ..task.clone() };
            earlier.files.sort();
            earlier.timeout = task.timeout.min(COLD_START + 10 * outcome.took);
            earlier.key = key(workspace, &earlier, [&tree, &ignored]);
            let own_key = key(workspace, task, [&now.tree(), &ignored]);
            Ok(Case { now: observed, own_key, task: earlier, tree, ignored, has_passed, change })
        };
        (task.check.is_only_new() && !now.all).then(|| Self(case()))
    }

    pub fn conclude(self, terms: Terms, outcome: &mut Outcome) {
        let found = self.0.and_then(|case| case.age(terms));
        let (age, log) = found.unwrap_or_else(|error| (Age::Unknown(error.to_string()), None));
        age.apply(outcome, log.as_deref());
        if let (Some(task), Some(said)) = (&outcome.task, &outcome.comparison) {
            let mut habits = Habits::read(&terms.workspace.state);
            habits.of(task.check).comparison = Some((task.key.clone(), said.clone()));
            habits.write(&terms.workspace.state);
        }
    }
}

fn key(workspace: &Workspace, task: &Task, trees: [&Tree; 2]) -> String {
    let is_limited = task.run.placeholder.is_some() || task.run.selects_by_base();
    let work = (&task.run.text, is_limited.then_some(&task.files), task.as_in_ci);
    let definition = (task.check, work, &workspace.config.setup, trees.map(Tree::id));
    Digest::default().add_definition(&definition).finish()
}

fn output_of(run: &Observed) -> Output<'_> {
    Output { text: &run.output, exit_code: run.exit_code, root: &run.root }
}

impl Case<'_> {
    fn contents(&self) -> Contents<'_> {
        Contents { tree: &self.tree, ignored: &self.ignored }
    }

    fn age(&self, terms: Terms) -> Result<(Age, Option<PathBuf>)> {
        if self.task.run.placeholder == Some(Placeholder::Files) && self.task.files.is_empty() {
            return Ok((Age::AllNew, None));
        }
        let found = self.against_earlier_run(terms);
        if matches!(found, Ok((Age::Old { .. } | Age::Blind(_), _))) || !terms.may_wait {
            return found;
        }
        // A failed install is the agent's doing only if the earlier tree can still be installed.
        let steps = setup::staleness(terms.workspace)?;
        let mut failed = steps.iter().filter(|(_, why)| *why == Some(Staleness::Failed));
        let Some((step, _)) = failed.find(|(step, _)| setup::installs(step) && !step.optional)
        else {
            return found;
        };
        let installed = match found.map_err(anyhow::Error::downcast) {
            Err(Ok(error @ SpareError::Setup { .. })) => Err(error),
            _ => {
                let progress = &Labelled(terms.progress);
                let spare = Spare::holding(terms.workspace, self.contents(), progress)?;
                spare.install(&self.task.check.dir, Occasion::Forced, progress)
            }
        };
        let age = match installed {
            Err(SpareError::Setup { step, cause }) => {
                Age::Blind(format!("setup step `{step}` fails, also on the code before ({cause})"))
            }
            _ => Age::AfterFailedSetup(step.name().to_owned()),
        };
        Ok((age, None))
    }

    fn against_earlier_run(&self, terms: Terms) -> Result<(Age, Option<PathBuf>)> {
        let Terms { workspace, progress, .. } = terms;
        let (state, key) = (workspace.shared_state(), &self.task.key);
        if terms.force {
            Forced::of(workspace, self.task.check).forget();
        }
        // Whoever comes second finds the result of the first.
        let lock = || state.lock("earlier", || progress.waiting("earlier run"));
        let _lock = terms.may_wait.then(lock).transpose()?;
        let signature = std::cell::LazyCell::new(|| judge::signature(output_of(&self.now)));
        // The world may have changed since a stored run, so it blames the agent only for the very
        // failure for which it was made.
        let stored = Record::read(&state, key).filter(|_| !terms.force).and_then(|record| {
            let age = self.compare(&record);
            let stands = matches!(age, Age::Old { .. } | Age::Blind(_))
                || record.made_for.as_ref() == Some(&signature);
            stands.then_some(age)
        });
        let age = match stored {
            Some(age) => age,
            None => {
                ensure!(
                    terms.may_wait || spare::is_at_hand(workspace),
                    "after an edit it does not wait for the spare copy"
                );
                let failure =
                    run::run(workspace, self.contents(), self.task.clone(), &self.now, progress)?;
                let record = Record { failure, made_for: Some(signature.clone()) };
                record.write(&state, key);
                self.compare(&record)
            }
        };
        // This tree is the next stop's earlier one, and its result is at hand.
        if matches!(age, Age::Old { .. }) && self.own_key != *key {
            Record { failure: Some(self.now.clone()), made_for: None }.write(&state, &self.own_key);
        }
        Ok((age, Record::log(&state, key)))
    }

    fn compare(&self, record: &Record) -> Age {
        let Some(before) = &record.failure else { return Age::AllNew };
        if before.exit_code == NOT_FOUND && self.now.exit_code != NOT_FOUND {
            return Age::Unknown("the earlier run did not find its program in the spare copy. A setup step with `inputs` must install it".into());
        }
        match judge::compare(output_of(before), output_of(&self.now), &self.change.diff) {
            Comparison::Old if self.now.exit_code == NOT_FOUND => {
                let line = self.now.output.lines().last().unwrap_or_default();
                Age::Blind(format!(
                    "it was already failing, since its program is not installed ({})",
                    clip(line, 200)
                ))
            }
            Comparison::Old => Age::Old { has_passed: self.has_passed },
            Comparison::New { report, old_failures } => Age::New { report, old_failures },
            Comparison::Doubt(why) => Age::Unknown(why.to_owned()),
        }
    }
}
