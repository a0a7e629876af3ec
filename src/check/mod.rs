//! The check job: a verdict for each check that the changes concern, with no run that is not needed.
//!
//! ```text
//! snapshot -> plan -> (next -> execute -> record)* -> Verdict -> words
//! ```

mod ahead;
pub mod baseline;
mod batches;
mod bytecode;
mod earlier;
pub mod execute;
mod forced;
mod install;
pub mod passes;
pub mod plan;
pub mod record;
mod request;
mod scene;
pub mod selector;
mod snapshot;
pub mod targets;
mod unformatted;
mod variables;
mod verdict;
pub mod weakening;

pub use ahead::{Ahead, Order};
pub use baseline::Baseline;
pub use forced::Forced;
pub use plan::{Scope, Skip};
pub use request::{Aim, Request, Selection};
pub use snapshot::{Base, Change, Settings, Snapshot, Source, Start};
pub use variables::SELECT_VARIABLE;
pub use verdict::{
    Caveat, Driver, Judgement, Notes, Outcome, Status, Summary, Verdict, decline, raise,
};
