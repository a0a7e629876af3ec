//! Failures out of a tool's output. Only what is known to be noise is dropped: all else is a fact,
//! kept with the failure that it stands under.

mod counts;
mod frames;
mod pattern;
mod places;
mod reader;
mod shapes;
mod streams;
mod volatile;

use std::collections::BTreeMap;
use std::ops::Range;

pub use places::Side;
pub use reader::read;

use crate::git::Diff;

/// One line that may tell of a failure. Its parts are hashes, which keeps long outputs small.
pub struct Fact {
    pub text: u64,
    /// The failure and the less indented lines that it stands under.
    pub context: u64,
    /// An index into `Findings::list`.
    pub finding: u32,
    /// It may be a closing remark, which stands under whichever failure comes last.
    pub is_loose: bool,
}

/// One failure, as far as the output's layout tells.
pub struct Finding {
    pub lines: Range<usize>,
    /// The line that names its file or hook.
    pub heading: Option<usize>,
    /// Findings of one kind are different failures, while two kinds may list the same ones.
    pub kind: Option<usize>,
}

#[derive(Default)]
pub struct Findings<'a> {
    pub lines: Vec<&'a str>,
    pub list: Vec<Finding>,
    pub facts: Vec<Fact>,
    /// The lines that count tests or problems.
    pub summaries: Vec<usize>,
    /// What those lines add up to.
    pub failures_counted: u64,
    /// How often each test runner had its last word.
    pub endings: BTreeMap<usize, usize>,
    pub passes: usize,
}

/// Whether a known test runner has had its last word in `output`.
pub fn shows_ending(output: &str) -> bool {
    !read(output, "", &Diff::default(), Side::After).endings.is_empty()
}
