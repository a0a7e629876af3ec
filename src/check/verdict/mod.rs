//! From runs to a verdict. `rule` decides, `inquiry` gathers what it decides on, and `driver` makes
//! the runs that it asks for.

mod driver;
mod inquiry;
mod judgement;
mod notes;
mod outcome;
mod pending;
mod raised;
mod rule;
#[cfg(test)]
mod tests;

pub use driver::Driver;
pub use judgement::Judgement;
pub use notes::Notes;
pub use outcome::{Caveat, Outcome, Status, Summary};
pub use raised::{decline, raise};
pub use rule::Verdict;
