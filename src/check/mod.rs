//! The check job: run each check exactly when its changes have not passed before.
//!
//! ```text
//! snapshot -> plan -> execute -> findings -> judge -> Summary
//! ```

mod attempt;
mod batches;
mod bytecode;
pub mod earlier;
mod evidence;
mod execute;
mod findings;
mod judge;
mod parts;
mod pending;
mod plan;
mod request;
mod results;
mod runner;
pub mod selector;
mod snapshot;
pub mod suites;
mod summary;
pub mod trial;
mod unformatted;
pub mod weakening;

pub use earlier::Baseline;
pub use plan::{Scope, Selection, Skip};
pub use request::{Aim, Request};
pub use results::{Ahead, PastRuns, Suspect};
pub use runner::Runner;
pub use snapshot::{Base, Snapshot, Source, Start};
pub use summary::{Outcome, Status, Summary};
