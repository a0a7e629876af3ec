//! The check job: run each check exactly when its changes have not passed before.
//!
//! ```text
//! snapshot -> plan -> execute -> findings -> judge -> Summary
//! ```

mod batches;
pub mod earlier;
mod entry;
mod execute;
mod findings;
mod judge;
mod plan;
mod request;
mod results;
mod runner;
mod snapshot;
mod summary;
pub mod trial;
mod weakening;

pub use earlier::Baseline;
pub use plan::{Scope, Selection, Skip};
pub use request::{Aim, Request};
pub use results::Ahead;
pub use runner::Runner;
pub use snapshot::{Base, Snapshot, Source, Start};
pub use summary::{Outcome, Status, Summary};
pub use weakening::weakening;
