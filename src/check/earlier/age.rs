//! How a failure stands against the same check before, and what that makes of its outcome.

use std::mem;
use std::path::Path;

use crate::check::findings::Finding;
use crate::check::summary::{Outcome, Status};
use crate::text::count;

/// How many old failures a notice names.
const MOST_NAMED: usize = 3;

pub enum Age {
    /// Nothing of it failed before.
    AllNew,
    /// These tests pass on the earlier tree, where no others were run.
    NewAlone(Vec<Finding>),
    New {
        findings: Vec<Finding>,
        old_failures: usize,
    },
    Old {
        findings: Vec<Finding>,
        /// The earlier tree passed when it was last checked.
        has_passed: bool,
    },
    /// It is not the agent's doing, but the check sees nothing, for this cause.
    Blind(String),
    /// The setup step of this name has failed, which may be the cause.
    AfterFailedSetup(String),
    Unknown(String),
}

impl Age {
    pub fn is_excused(&self) -> bool {
        matches!(self, Self::Old { .. } | Self::Blind(_))
    }

    /// A sentence for the agent and the journal.
    fn explanation(&self) -> String {
        match self {
            Self::AllNew | Self::NewAlone(_) => "It did not fail before your work.".to_owned(),
            Self::New { old_failures: 0, .. } => {
                "It failed before your work too, but not like this.".to_owned()
            }
            Self::New { old_failures, .. } => format!(
                "Only the new failures are shown. Left out: {} from before your work.",
                count(*old_failures, "failure")
            ),
            Self::Old { .. } => "Every failure was there before.".to_owned(),
            Self::Blind(cause) => format!("It is blind, and was so before this work: {cause}."),
            Self::AfterFailedSetup(step) => format!(
                "The setup step `{step}` has failed, which may be the cause. Run `checkrein setup` to see why."
            ),
            Self::Unknown(why) => format!(
                "checkrein could not compare it with the code before your work, so every failure counts: {why}."
            ),
        }
    }

    /// Narrows a failure down to what is new in it.
    pub fn apply(self, outcome: &mut Outcome, earlier_log: Option<&Path>) {
        let log = earlier_log.map(|log| format!("\nEarlier run: {}", log.display()));
        outcome.comparison = Some(self.explanation() + &log.unwrap_or_default());
        // A test may need others that were left out.
        outcome.is_unconfirmed = outcome.evidence.has_left_out_tests()
            && !self.is_excused()
            && !matches!(self, Self::NewAlone(_));
        if let Self::New { findings, .. } | Self::NewAlone(findings) = &self {
            outcome.show_only(findings);
            outcome.do_pass_alone = matches!(self, Self::NewAlone(_));
        }
        let Status::Failed(mut failure) = mem::replace(&mut outcome.status, Status::WouldRun)
        else {
            unreachable!("only a failure has an age");
        };
        outcome.status = match self {
            Self::Old { has_passed: true, .. } => {
                outcome.old_failure = Some(format!(
                    "`{}` passed earlier, and now fails on that same code too, so something outside the code has changed: {}",
                    outcome.check.name(),
                    failure.gist()
                ));
                Status::AlreadyFailing(failure)
            }
            Self::Old { findings, .. } => {
                outcome.old_failure = Some(notice(outcome, &findings));
                Status::AlreadyFailing(failure)
            }
            Self::Blind(cause) => {
                outcome.blindness = Some(cause);
                Status::AlreadyFailing(failure)
            }
            _ => {
                failure.remark.clone_from(&outcome.comparison);
                Status::Failed(failure)
            }
        };
    }
}

fn notice(outcome: &Outcome, findings: &[Finding]) -> String {
    let check = outcome.check.name();
    let has_tests = findings.iter().any(|finding| finding.test.is_some());
    let named = findings.iter().filter(|finding| finding.test.is_some() == has_tests);
    let mut names: Vec<&str> = named.filter_map(|finding| finding.name.as_deref()).collect();
    if has_tests {
        // Tests that run side by side end in any order.
        names.sort_unstable();
    }
    let more = if names.len() > MOST_NAMED { " and others" } else { "" };
    let first = names[..names.len().min(MOST_NAMED)].join(if has_tests { ", " } else { "; " });
    if names.is_empty() {
        return format!(
            "`{check}` was already failing before this work, in the same words. A new failure that it does not print would go unseen."
        );
    } else if !has_tests {
        let failures = count(names.len(), "failure");
        return format!(
            "`{check}` was already failing before this work, with {failures}: {first}{more}. None is new."
        );
    }
    let others = match outcome.evidence.passes() {
        Some(0) => " No test passes.".to_owned(),
        Some(1) => " The other one passes.".to_owned(),
        Some(passes) => format!(" The other {passes} pass."),
        None => String::new(),
    };
    let tests = count(names.len(), "test");
    format!(
        "`{check}` was already failing. {tests} already failed before this work: {first}{more}.{others}"
    )
}
