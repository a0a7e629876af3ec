//! One failure on its way to an `Age`.

mod alone;

use std::collections::HashMap;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};

use super::age::Age;
use super::baseline::Baseline;
use super::delta::Delta;
use super::run::{self, Labelled};
use super::targets;
use super::tried::TrialRecord;
use crate::check::findings::{Finding, Side};
use crate::check::judge::{self, Comparison, Translator, blindness};
use crate::check::plan::PlannedRun;
use crate::check::results::{Forced, Observed, PastRuns, Record};
use crate::check::runner::WORTH_NARROWING;
use crate::check::snapshot::Snapshot;
use crate::check::suites::{State, TestId};
use crate::check::summary::Outcome;
use crate::config::Placeholder;
use crate::digest::Digest;
use crate::process::NOT_FOUND;
use crate::setup::{self, Occasion, Staleness};
use crate::spare::{self, Contents, Spare, SpareError};
use crate::store::Tree;
use crate::workspace::{Progress, Workspace};

/// An earlier run may take this long, plus ten times what the failing run took. Past that it has hung.
const COLD_START: Duration = Duration::from_secs(5 * 60);
/// A failure in these words may end when a service comes back, so no stored run excuses it.
const OUTAGES: [&str; 7] = [
    "onnection refused",
    "ConnectionRefused",
    "ECONNREFUSED",
    "ConnectionError",
    "could not connect",
    "OperationalError",
    "nreachable network",
];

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
    /// The key of the last run of the whole check on any earlier tree.
    last_whole_key: String,
    /// The same work on the earlier tree.
    planned: PlannedRun<'a>,
    tree: Tree,
    ignored: Tree,
    has_passed: bool,
    change: Delta,
    /// The failing run, if some of its tests can be run alone in the checkout and that may pay.
    narrowable: Option<(PlannedRun<'a>, String)>,
    changed_fixture: Option<String>,
    /// Why the run has not seen all of the work.
    blindness: Option<String>,
}

/// What the earlier run has shown.
struct Answer {
    age: Age,
    log: Option<PathBuf>,
    lost_tests: Vec<(TestId, State)>,
}

impl From<Age> for Answer {
    fn from(age: Age) -> Self {
        Self { age, log: None, lost_tests: Vec::new() }
    }
}

impl<'a> Inquiry<'a> {
    /// `None` if the outcome is no failure that `only-new` could excuse.
    pub fn open(
        workspace: &Workspace,
        baseline: &Baseline,
        now: &Snapshot,
        outcome: &Outcome<'a>,
    ) -> Option<Self> {
        let (failure, planned) = outcome.status.failure().zip(outcome.planned.as_ref())?;
        let case = || {
            let observed = Observed::of(failure, &outcome.evidence, &now.checkout().root);
            let observed = observed.map_err(|why| anyhow!("this run {why}"))?;
            let (tree, has_passed) = baseline.tree_for(workspace, now, planned.check)?;
            let (change, ignored) =
                (Delta::since(workspace, &tree, now)?, baseline.ignored_files(workspace)?);
            // A new file's folder may be an old one, and so may the package that a tool selects for
            // it. A program that is missing is so for any file.
            let keeps_new = planned.run.placeholder != Some(Placeholder::Files)
                || observed.exit_code == NOT_FOUND;
            let names = planned.files.iter();
            let names =
                names.filter_map(|it| change.earlier_name(it).or(keeps_new.then(|| it.clone())));
            let mut earlier = PlannedRun {
                files: names.collect(),
                suspects: Vec::new(),
                picks_packages: false,
                ..planned.clone()
            };
            earlier.files.sort();
            let whole = PastRuns::read(&workspace.state).of(planned.check).took;
            let took = outcome.took.max(whole.unwrap_or_default());
            earlier.timeout = planned.timeout.min(COLD_START + 10 * took);
            earlier.key = key(workspace, &earlier, [&tree, &ignored]);
            let own_key = key(workspace, planned, [&now.tree(), &ignored]);
            let may_be_slow = took > WORTH_NARROWING || whole.is_none();
            let narrowable = (may_be_slow && now.checkout() == &workspace.checkout)
                .then(|| (planned.clone(), now.base.commit.clone()));
            let blindness =
                blindness::of_failure(&observed, &planned.run.script, &change.diff.new_paths())
                    .or_else(|| targets::left_out(now.checkout(), planned.check, &observed));
            let ignored_now =
                crate::spare::carry::ignored_files(&workspace.checkout, &workspace.config)?;
            let mut changed = super::tree::differing(workspace, &tree, &now.tree())?;
            changed.extend(super::tree::differing(workspace, &ignored, &ignored_now)?);
            let is_suite = !observed.evidence.suites.is_empty()
                || blindness::has_run_a_test(&observed.evidence, &observed.output);
            let changed_fixture = changed.iter().filter(|_| is_suite).find(|path| {
                crate::check::suites::is_loaded_by_every_test(path, &planned.check.dir)
            });
            Ok(Case {
                changed_fixture: changed_fixture.map(ToString::to_string),
                now: observed,
                own_key,
                last_whole_key: Digest::default().add_definition(planned.check).finish(),
                planned: earlier,
                tree,
                ignored,
                has_passed,
                change,
                narrowable,
                blindness,
            })
        };
        (planned.check.is_only_new() && !now.all).then(|| Self(case()))
    }

    pub fn conclude(self, terms: Terms, outcome: &mut Outcome) {
        let found = self.0.and_then(|case| case.age(terms));
        let answer = found.unwrap_or_else(|error| Age::Unknown(error.to_string()).into());
        answer.age.apply(outcome, answer.log.as_deref());
        outcome.lost_tests = answer.lost_tests;
        if let (Some(planned), Some(said)) = (&outcome.planned, &outcome.comparison) {
            let mut past_runs = PastRuns::read(&terms.workspace.state);
            past_runs.of(planned.check).comparison = Some((planned.key.clone(), said.clone()));
            past_runs.write(&terms.workspace.state);
        }
    }
}

fn key(workspace: &Workspace, planned: &PlannedRun, trees: [&Tree; 2]) -> String {
    let is_limited = planned.run.placeholder.is_some() || planned.run.selects_by_base();
    let work = (&planned.run.text, is_limited.then_some(&planned.files));
    let definition = (planned.check, work, &workspace.config.setup, trees.map(Tree::id));
    Digest::default().add_definition(&definition).finish()
}

impl Case<'_> {
    fn contents(&self) -> Contents<'_> {
        Contents { tree: &self.tree, ignored: &self.ignored }
    }

    fn age(&self, terms: Terms) -> Result<Answer> {
        if self.planned.run.placeholder == Some(Placeholder::Files) && self.planned.files.is_empty()
        {
            return Ok(Age::AllNew.into());
        }
        let found = self.against_earlier_run(terms);
        if found.as_ref().is_ok_and(|answer| answer.age.is_excused()) || !terms.may_wait {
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
                spare.install(&self.planned.check.dir, Occasion::Forced, progress)
            }
        };
        let age = match installed {
            Err(SpareError::Setup { step, cause }) => {
                Age::Blind(format!("setup step `{step}` fails, also on the code before ({cause})"))
            }
            _ => Age::AfterFailedSetup(step.name().to_owned()),
        };
        Ok(age.into())
    }

    fn against_earlier_run(&self, terms: Terms) -> Result<Answer> {
        let Terms { workspace, progress, .. } = terms;
        let (state, key) = (workspace.shared_state(), &self.planned.key);
        if terms.force {
            Forced::of(workspace, self.planned.check).forget();
        }
        // Whoever comes second finds the result of the first.
        let lock = || state.lock("earlier", || progress.waiting("earlier run"));
        let _lock = terms.may_wait.then(lock).transpose()?;
        let signature = std::cell::LazyCell::new(|| judge::signature(&self.now));
        let from_trial = || TrialRecord::find(workspace, &self.planned, &self.tree, &signature);
        let stored = Record::read(&state, key).or_else(from_trial).filter(|_| !terms.force);
        // The world may have changed since a stored run, so it blames the agent only for the very
        // failure for which it was made.
        let stands = stored.as_ref().is_some_and(|record| match self.judge(record).is_excused() {
            true => !OUTAGES.iter().any(|sign| self.now.mentions(sign)),
            false => record.made_for.as_ref() == Some(&signature),
        });
        let record = match stored {
            Some(record) if stands => {
                // The other way to confirm such a failure is to run every test.
                if terms.may_wait
                    && self.now.evidence.has_left_out_tests()
                    && let Some(findings) = self.new_when_alone(terms, Some(&record))
                {
                    return Ok(Age::NewAlone(findings).into());
                }
                record
            }
            stored => {
                ensure!(
                    terms.may_wait || spare::is_at_hand(workspace),
                    "the spare copy is not ready, and an edit does not wait for it. `checkrein check --on edit` does"
                );
                if let Some(record) = self.old_when_alone(terms) {
                    record
                } else if let Some(findings) = self.new_when_alone(terms, stored.as_ref()) {
                    return Ok(Age::NewAlone(findings).into());
                } else {
                    let record = Record {
                        made_for: Some(signature.clone()),
                        ..self.fresh_record(terms, stored)?
                    };
                    record.write(&state, key);
                    if self.narrowable.is_some() {
                        record.write(&state, &self.last_whole_key);
                    }
                    record
                }
            }
        };
        let (age, lost_tests) = (self.judge(&record), self.lost_tests(&record));
        // This tree is the next stop's earlier one, and its result is at hand.
        if matches!(age, Age::Old { .. }) && self.own_key != *key && !self.now.evidence.is_partial {
            Record { failure: Some(self.now.clone()), made_for: None, ..record }
                .write(&state, &self.own_key);
        }
        Ok(Answer { age, log: Record::log(&state, key), lost_tests })
    }

    fn run_earlier(&self, terms: Terms, only: Vec<TestId>) -> Result<Option<Observed>> {
        if let Some(file) = &self.changed_fixture {
            anyhow::bail!(
                "the work changed {file}, which every test loads, so the earlier tests were not run: they may do what it has put an end to"
            );
        }
        let planned = PlannedRun { only, ..self.planned.clone() };
        run::run(terms.workspace, self.contents(), planned, &self.now, terms.progress)
    }

    /// Runs the whole check on the earlier tree, and once more if a failure might then prove old.
    fn fresh_record(&self, terms: Terms, stored: Option<Record>) -> Result<Record> {
        let failure = self.run_earlier(terms, Vec::new())?;
        let (ended, mut record) =
            (Instant::now(), Record { failure, ..stored.unwrap_or_default() });
        if let Some(first) = &record.failure {
            let comparison = self.compare(first, &record);
            if !comparison.new.is_empty() && comparison.may_be_noise && terms.may_wait {
                // A time in whole seconds must get the chance to differ.
                let has_clock =
                    |it: &Finding| it.text.bytes().filter(u8::is_ascii_digit).count() >= 6;
                if comparison.new.iter().any(has_clock) {
                    thread::sleep(Duration::from_secs(1).saturating_sub(ended.elapsed()));
                }
                if let Ok(Some(second)) = self.run_earlier(terms, Vec::new()) {
                    record.noises.extend(judge::noises(first, &second));
                }
            }
        }
        Ok(record)
    }

    fn compare(&self, before: &Observed, record: &Record) -> Comparison {
        judge::compare(before, &self.now, &self.change.diff, &record.noises)
    }

    fn judge(&self, record: &Record) -> Age {
        let Some(before) = &record.failure else { return Age::AllNew };
        if before.exit_code == NOT_FOUND && self.now.exit_code != NOT_FOUND {
            return Age::Unknown("the earlier run did not find its program in the spare copy. A setup step with `inputs` must install it".into());
        }
        let Comparison { new, old, doubt, .. } = self.compare(before, record);
        match (doubt, &self.blindness) {
            _ if !new.is_empty() => Age::New { findings: new, old_failures: old.len() },
            (Some(why), _) => Age::Unknown(why.to_owned()),
            (None, Some(cause)) => Age::Blind(cause.clone()),
            (None, None) => Age::Old { findings: old, has_passed: self.has_passed },
        }
    }

    fn lost_tests(&self, record: &Record) -> Vec<(TestId, State)> {
        let Some(before) = &record.failure else { return Vec::new() };
        let mut earlier = Translator::new(before, &self.change.diff, Side::Before);
        let is_off = |state| matches!(state, State::Skipped | State::Deselected);
        let now: HashMap<_, _> = self.now.evidence.tests().map(|(id, it)| (id, it.state)).collect();
        let ran = before.evidence.tests().filter(|(_, test)| !is_off(test.state));
        let lost =
            ran.map(|(id, _)| earlier.id(&id)).filter_map(|id| Some((id.clone(), *now.get(&id)?)));
        lost.filter(|(_, state)| is_off(*state)).collect()
    }
}
