//! `only-new`: finds out how a failing check did before the agent's work, and compares.

mod age;
mod baseline;
mod delta;
mod inquiry;
mod run;
mod tree;

pub use baseline::{Accepted, Baseline};
pub use delta::Delta;
pub use inquiry::{Inquiry, Terms};
