//! `only-new`: finds out how a failing check did before the agent's work, and compares.

mod age;
mod baseline;
mod delta;
mod inquiry;
mod run;
pub mod targets;
mod tree;
pub mod tried;

pub use baseline::{Accepted, Baseline};
pub use delta::Delta;
pub use inquiry::{Inquiry, Terms};
pub use tree::differing as changed_since;
