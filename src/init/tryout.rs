//! Tries the forms of one candidate in the spare copy, and keeps the smallest that works.

use std::time::Duration;

use anyhow::Result;

use super::forms::Forms;
use super::proposal::{Proposal, ProposedCheck, ProposedStep};
use super::selecting;
use crate::checkout::Checkout;
use crate::config::Config;
use crate::config::is_written_by_init;
use crate::project::tools::Tool;
use crate::trial::{Row, Trial, TrialResult};
use crate::workspace::Progress;

/// By then a check is known to take minutes. One that would run ahead gets longer, since a warm build
/// or a selection may yet make it quick.
const TIMEOUTS: [&str; 2] = ["150s", "8m"];
const COLD_BUILD: Duration = Duration::from_secs(30);
/// Below this, picking single tests cannot save enough to be worth its risk.
const WORTH_SELECTING: Duration = Duration::from_secs(3);

pub struct Tryout<'a> {
    trial: Trial<'a>,
    steps: Vec<ProposedStep>,
}

/// The smallest form of a check, if it has a smaller one than as written.
fn narrow(forms: &Forms) -> Option<ProposedCheck> {
    selecting::of_packages(forms)
        .or_else(|| selecting::of_tests(forms))
        .or_else(|| forms.on_files())
}

fn built(forms: &Forms) -> Option<ProposedCheck> {
    forms.built(selecting::of_packages(forms).unwrap_or_else(|| forms.as_written()))
}

/// What is written without a trial: the check, and the formatter that goes with it.
pub fn untried(forms: &Forms) -> Vec<ProposedCheck> {
    let check = built(forms).filter(|_| forms.may_need_builds()).or_else(|| narrow(forms));
    let check = check.unwrap_or_else(|| forms.as_written());
    [Some(check.clone()), forms.after_edit(&check)].into_iter().flatten().collect()
}

fn config(steps: &[ProposedStep], check: Option<&ProposedCheck>) -> Result<Config> {
    let check = check
        .map(|it| ProposedCheck { timeout: Some(TIMEOUTS[usize::from(it.ahead)]), ..it.clone() });
    let mut proposal = Proposal { steps: steps.to_vec(), ..Proposal::default() };
    proposal.add_checks(Vec::from_iter(check));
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
        Ok((Self { trial, steps: steps.to_vec() }, rows))
    }

    /// One run on the code as it stands.
    pub fn observe(&mut self, check: &ProposedCheck) -> Result<Row> {
        let config = self.trial.configure(config(&self.steps, Some(check))?);
        self.trial.observe(&config.check[0])
    }

    /// Returns the check, any formatter that goes with it, and how the check did.
    pub fn try_forms(&mut self, forms: &Forms) -> Result<(Vec<ProposedCheck>, Option<Row>)> {
        let mut best: Option<(ProposedCheck, Row)> = None;
        for (form, is_built) in
            [(narrow(forms), false), (Some(forms.as_written()), false), (built(forms), true)]
        {
            let Some(form) = form else { continue };
            if best.as_ref().is_some_and(|(check, row)| !may_do_better(forms, is_built, check, row))
            {
                continue;
            }
            let mut row = self.observe(&form)?;
            // The first run has compiled every dependency, which no stop will do again.
            if row.took >= COLD_BUILD && forms.candidate.tools().any(Tool::compiles) {
                row = self.observe(&form)?;
            }
            let is_better =
                |row: &Row| best.as_ref().is_none_or(|(_, best)| row.flaws() < best.flaws());
            if is_better(&row) {
                self.trial.provoke(&mut row)?;
            }
            if is_better(&row) {
                best = Some((form, row));
            }
        }
        let (mut check, row) = best.expect("every candidate has a form");
        if row.took < WORTH_SELECTING && selecting::picks_tests(&check) {
            check = forms.as_written();
        }
        let mut formatter = forms.after_edit(&check).filter(|_| row.can_see());
        if let Some(own) = formatter.as_ref().map(|it| self.observe(it)).transpose()? {
            // On code that is not formatted this way yet, it would bury each edit.
            let rewrites = !own.rewritten.iter().all(|it| is_written_by_init(it));
            formatter.take_if(|_| rewrites || own.result != TrialResult::Works);
        }
        Ok(([check].into_iter().chain(formatter).collect(), Some(row)))
    }
}

/// Whether the next form is worth its time, after `row` for the `check` so far.
fn may_do_better(forms: &Forms, is_built: bool, check: &ProposedCheck, row: &Row) -> bool {
    match row.result {
        TrialResult::Unavailable(_) | TrialResult::TimedOut => false,
        // A build notices any break, so it would make a check of a script that only packs its output.
        _ if is_built && forms.candidate.command.is_doubtful => row.has_failed(),
        TrialResult::Works => is_built && (row.skipped > 0 || !row.unnoticed.is_empty()),
        // On sound code, a selection has already run all of it.
        TrialResult::AlreadyFails(_) => is_built || !check.selects(),
        TrialResult::Blind(_) => is_built || !(check.selects() && row.has_failed()),
        TrialResult::Idle => true,
    }
}
