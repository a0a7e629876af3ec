//! Old against new: what a failing run shows, and whether an earlier one showed the same. Nothing
//! here touches the system.

mod accounts;
pub mod blindness;
mod causes;
mod comparison;
pub mod findings;
mod lints;
mod run;
mod runs;
#[cfg(test)]
mod tests;
mod text;

pub use blindness::of_failure as blindness;
pub use causes::may_be_renamed;
pub use comparison::{Comparison, Noises};
pub use findings::Finding;
pub use run::Run;
pub use runs::{all_failures, is_alike, new_among, noises, runs};
