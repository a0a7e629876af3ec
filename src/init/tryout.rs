//! Tries the forms of one candidate in the spare copy, and keeps the smallest that works.

use std::time::Duration;

use anyhow::Result;

use super::candidate::Candidate;
use super::forms::Forms;
use super::proposal::{Proposal, ProposedCheck, ProposedStep};
use super::selecting;
use crate::check::record::is_written_by_init;
use crate::checkout::Checkout;
use crate::config::Config;
use crate::project::command::{Command, Rank};
use crate::project::tools::Tool;
use crate::trial::{Row, Trial, TrialResult};
use crate::workspace::Progress;

/// By then a check is known to take minutes. One that would run ahead gets longer, since a warm build
/// or a selection may yet make it quick.
const TIMEOUTS: [&str; 2] = ["150s", "8m"];
const COLD_BUILD: Duration = Duration::from_secs(30);
/// Below this, no selection can save enough to be worth its risk.
const WORTH_SELECTING: Duration = Duration::from_secs(3);

pub struct Tryout<'a> {
    trial: Trial<'a>,
}

pub struct Tried {
    /// The check itself first.
    pub checks: Vec<ProposedCheck>,
    pub row: Option<Row>,
}

/// What is written without a trial.
pub fn untried(forms: &Forms) -> Tried {
    let whole = forms.whole();
    let whole = forms.with_builds(&whole).filter(|_| forms.may_need_builds()).unwrap_or(whole);
    let selecting = selecting::form(forms, &whole).filter(|check| check.run_all.is_some());
    let check = selecting.or_else(|| forms.on_files()).unwrap_or(whole);
    let after_edit = forms.after_edit(&check);
    let checks = [check].into_iter().chain(after_edit).collect();
    Tried { checks, row: None }
}

fn config(steps: &[ProposedStep], check: Option<&ProposedCheck>) -> Result<Config> {
    let check = check
        .map(|it| ProposedCheck { timeout: Some(TIMEOUTS[usize::from(it.ahead)]), ..it.clone() });
    let proposal =
        Proposal { steps: steps.to_vec(), checks: Vec::from_iter(check), ..Proposal::default() };
    Ok(Config::parse(&proposal.text())?)
}

impl<'a> Tryout<'a> {
    /// Also returns a row for each step that ran.
    pub fn begin(
        checkout: &Checkout,
        steps: &[ProposedStep],
        progress: &'a dyn Progress,
    ) -> Result<(Self, Vec<Row>)> {
        let trial = Trial::begin(checkout, config(steps, None)?.into(), progress)?;
        let rows = trial.set_up()?;
        Ok((Self { trial }, rows))
    }

    /// One run on the code as it stands.
    pub fn observe(&mut self, check: &ProposedCheck, steps: &[ProposedStep]) -> Result<Row> {
        let config = self.trial.configure(config(steps, Some(check))?);
        self.trial.observe(&config.check[0])
    }

    fn prove(&mut self, check: &ProposedCheck, name: &str, steps: &[ProposedStep]) -> Result<Row> {
        let config = self.trial.configure(config(
            steps,
            Some(&ProposedCheck { name: name.to_owned(), ..check.clone() }),
        )?);
        self.trial.prove(&config.check[0])
    }

    pub fn try_forms(
        &mut self,
        forms: &Forms,
        name: &str,
        steps: &[ProposedStep],
    ) -> Result<Tried> {
        // A usual tool that stands for a git hook knows nothing of that one's excludes.
        let Command { rank, files, .. } = &forms.candidate.command;
        let has_excludes = *rank == Rank::Default && !files.is_empty();
        let mut whole = forms.on_files().filter(|_| has_excludes).unwrap_or_else(|| forms.whole());
        let mut row = self.prove(&whole, name, steps)?;
        // The first run has compiled every dependency, which no stop will do again.
        if row.took >= COLD_BUILD && forms.candidate.tools().any(Tool::compiles) {
            if row.result == TrialResult::TimedOut {
                row = self.prove(&whole, name, steps)?;
            } else {
                row.took = self.observe(&whole, steps)?.took;
            }
        }
        // A build notices any break, so it would make a check of a script that only packs its output.
        let is_only_packing = forms.candidate.command.is_doubtful && !row.has_failed();
        let may_lack_something = row.skipped > 0
            || matches!(
                row.result,
                TrialResult::Idle | TrialResult::AlreadyFails(_) | TrialResult::Blind(_)
            );
        if may_lack_something
            && !is_only_packing
            && let Some(built) = forms.with_builds(&whole)
        {
            let again = self.prove(&built, name, steps)?;
            let is_mended = again.result == TrialResult::Works && row.result != TrialResult::Works;
            if is_mended
                || (again.can_see()
                    && (!row.can_see()
                        || again.failures < row.failures
                        || again.skipped < row.skipped))
            {
                (whole, row) = (built, again);
            }
        }
        // Tox builds an environment of its own each time, and hides the tests from us.
        let outside = forms
            .candidate
            .outside_tox()
            .map(|it| Candidate::of(forms.repository, forms.parts, it, None));
        let outside = outside.as_ref().map(|candidate| Forms { candidate, ..*forms });
        let mut forms = forms;
        if let Some(outside) = &outside {
            let plain = outside.whole();
            let again = self.prove(&plain, name, steps)?;
            if again.can_see()
                && (!row.can_see()
                    || again.result == TrialResult::Works
                        && row.tests.is_none_or(|it| Some(it) == again.tests))
            {
                (whole, row, forms) = (plain, again, outside);
            }
        }
        if !row.can_see() {
            return Ok(Tried { checks: vec![forms.on_files().unwrap_or(whole)], row: Some(row) });
        }
        if let Some(tried) = self.selecting(forms, (&whole, &row), steps)? {
            return Ok(tried);
        }
        let mut check = whole;
        if let Some(narrow) = forms
            .on_files()
            .filter(|it| check.lock.is_none() && check.builds.is_empty() && it.run != check.run)
        {
            let again = self.prove(&narrow, name, steps)?;
            let is_failing = |row: &Row| row.result != TrialResult::Works;
            if again.can_see()
                && is_failing(&again) == is_failing(&row)
                && again.rewritten.len() <= row.rewritten.len()
            {
                (check, row) = (narrow, again);
            }
        }
        let mut after_edit = forms.after_edit(&check);
        if let Some(formatter) = &after_edit {
            // On code that is not formatted this way yet, it would bury each edit.
            let own = self.prove(formatter, &formatter.name, steps)?;
            after_edit.take_if(|_| {
                own.result != TrialResult::Works
                    || !own.rewritten.iter().all(|it| is_written_by_init(it))
            });
        }
        Ok(Tried { checks: [check].into_iter().chain(after_edit).collect(), row: Some(row) })
    }

    fn selecting(
        &mut self,
        forms: &Forms,
        (whole, row): (&ProposedCheck, &Row),
        steps: &[ProposedStep],
    ) -> Result<Option<Tried>> {
        let Some(mut check) = selecting::form(forms, whole)
            .filter(|_| row.took >= WORTH_SELECTING && row.result != TrialResult::TimedOut)
        else {
            return Ok(None);
        };
        check.name.clone_from(&row.name);
        let config = self.trial.configure(config(steps, Some(&check))?);
        let Some(share) = self.trial.prove_selection(&config.check[0], row)? else {
            return Ok(None);
        };
        check.comment = Some(format!(
            "Only what a change can reach is checked. In the trial that took {:.0}% of the time.",
            share * 100.0
        ));
        Ok(Some(Tried { checks: vec![check], row: Some(row.clone()) }))
    }
}
