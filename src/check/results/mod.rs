//! What is known about tasks, by key.

mod ahead;
mod forced;
mod habits;
mod passes;
mod records;

pub use ahead::Ahead;
pub use forced::Forced;
pub use habits::Habits;
pub use passes::Passes;
pub use records::{Observed, Record};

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
