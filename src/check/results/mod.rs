//! What is known about tasks, by key.

mod ahead;
mod forced;
mod habits;
mod passes;
mod records;
mod run;

pub use ahead::Ahead;
pub use forced::Forced;
pub use habits::{Habits, Suspect};
pub use passes::Passes;
pub use records::{Observed, Record};
pub use run::Run;

use super::snapshot::Writes;
use crate::report::Failure;

/// What a run says about the content that its task's key names.
pub enum CheckResult {
    Passed,
    Failed(Failure),
    /// Files of the check were written while it ran, so it may have seen other content.
    Inconclusive {
        failure: Option<Failure>,
        writes: Writes,
    },
}
