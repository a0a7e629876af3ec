//! Old against new: what a failing run shows, and whether an earlier one showed the same. Nothing
//! here touches the system.

pub mod blindness;
mod causes;
pub mod findings;
mod run;
mod runs;
#[cfg(test)]
mod tests;
mod text;

pub use blindness::of_failure as blindness;
pub use findings::Finding;
pub use run::Run;
pub use runs::{Comparison, Noises, all_failures, is_alike, new_among, noises, runs};
