//! What is known about runs, by key.

mod ahead;
mod forced;
mod passes;
mod past_runs;
mod records;
mod run;

pub use ahead::Ahead;
pub use forced::Forced;
pub use passes::Passes;
pub use past_runs::{PastRuns, Suspect};
pub use records::{Observed, Record};
pub use run::Run;

use super::snapshot::Writes;
use crate::report::Failure;

/// What a run says about the content that its key names.
pub enum CheckResult {
    Passed,
    Failed(Failure),
    /// Files of the check were written while it ran, so it may have seen other content.
    Inconclusive {
        failure: Option<Failure>,
        writes: Writes,
    },
}
