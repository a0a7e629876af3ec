//! Failures out of a tool's text. Only what is known to be noise is dropped: all else is a clue,
//! kept with the passage that it stands in.

pub mod beside_tests;
mod counts;
mod finding;
mod frames;
pub mod lints;
mod noise;
mod pattern;
mod places;
mod reader;
mod shapes;
mod streams;
pub mod volatile;

use std::collections::BTreeMap;
use std::ops::Range;

use crate::git::Diff;
use crate::text::has_any;
pub use finding::Finding;
pub use noise::Noise;
pub use places::{Places, Side};
pub use reader::read;

/// One line that may tell of a failure. Its parts are hashes, which keeps long outputs small.
pub struct Clue {
    pub text: u64,
    /// The failure and the less indented lines that it stands under.
    pub context: u64,
    /// An index into `Reading::list`.
    pub passage: u32,
    /// It may be a closing remark, which stands under whichever failure comes last.
    pub is_loose: bool,
}

/// One failure, as far as the output's layout tells.
pub struct Passage {
    pub lines: Range<usize>,
    /// The line that names its file or hook.
    pub heading: Option<usize>,
    /// Passages of one kind are different failures, while two kinds may list the same ones.
    pub kind: Option<usize>,
    /// It does not make its tool fail.
    pub is_warning: bool,
}

#[derive(Default)]
pub struct Reading<'a> {
    pub lines: Vec<&'a str>,
    pub list: Vec<Passage>,
    pub clues: Vec<Clue>,
    /// The lines that count tests or problems.
    pub summaries: Vec<usize>,
    /// What those lines add up to.
    pub failures_counted: u64,
    /// How often each test runner had its last word.
    pub endings: BTreeMap<usize, usize>,
    pub passes: usize,
}

/// `output` without the lines that only say that a test has passed.
pub fn without_passes(output: &str) -> String {
    let is_pass = |line: &str| {
        let role = || shapes::of(line).map(|shape| shape.role);
        !line.is_empty() && role() == Some(shapes::Role::Pass) && !reader::speaks_of_verdict(line)
    };
    let kept: String =
        output.lines().filter(|line| !is_pass(line.trim())).flat_map(|line| [line, "\n"]).collect();
    if kept.trim().is_empty() { output.to_owned() } else { kept }
}

/// Whether `output` shows that a known test runner ran tests.
pub fn shows_tests(output: &str) -> bool {
    let found = read(output, "", &Diff::default(), Side::After);
    let is_empty = has_any(output, &["no tests", "Tests:       0 total", "Ran 0 tests"]);
    (!found.endings.is_empty() && !is_empty) || output.contains("--- FAIL: ")
}
