//! How a failure stands against the same check before, and what that makes of its outcome.

use std::mem;
use std::path::Path;

use crate::check::summary::{Outcome, Status};
use crate::text::count;

pub enum Age {
    /// Nothing of it failed before.
    AllNew,
    New {
        report: String,
        old_failures: usize,
    },
    /// With whether the earlier tree passed when it was last checked.
    Old {
        has_passed: bool,
    },
    /// It is not the agent's doing, but the check sees nothing, for this cause.
    Blind(String),
    /// The setup step of this name has failed, which may be the cause.
    AfterFailedSetup(String),
    Unknown(String),
}

impl Age {
    /// A sentence for the agent and the journal.
    fn explanation(&self) -> String {
        match self {
            Self::AllNew => "It did not fail before your work.".to_owned(),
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
        let Status::Failed(mut failure) = mem::replace(&mut outcome.status, Status::WouldRun)
        else {
            unreachable!("only a failure has an age");
        };
        let log = earlier_log.map(|log| format!("\nEarlier run: {}", log.display()));
        outcome.comparison = Some(self.explanation() + &log.unwrap_or_default());
        let name = outcome.check.name();
        outcome.status = match self {
            Self::Old { has_passed } => {
                outcome.old_failure = Some(match has_passed {
                    true => format!(
                        "`{name}` passed earlier, and now fails on that same code too, so something outside the code has changed: {}",
                        failure.gist()
                    ),
                    false => format!(
                        "`{name}` was already failing before this work. It shows nothing new, but it vouches for little until it passes."
                    ),
                });
                Status::AlreadyFailing(failure)
            }
            Self::Blind(cause) => {
                outcome.blindness = Some(cause);
                Status::AlreadyFailing(failure)
            }
            age => {
                failure.remark.clone_from(&outcome.comparison);
                if let Self::New { report, .. } = age {
                    failure.output = report;
                }
                Status::Failed(failure)
            }
        };
    }
}
