//! The state of the POSIX parser. Its rules are in `commands`, `compound`, `redirects` and `words`.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use super::Word;
use super::cursor::Cursor;

/// Where the pieces of a script stand.
#[derive(Default)]
pub struct Outline {
    pub words: Vec<Range<usize>>,
    pub comments: Vec<Range<usize>>,
    /// The plain commands, pipelines and subshells at its top, each with whether `||` precedes it.
    pub commands: Vec<(Range<usize>, bool)>,
    /// The pipelines that start with `!`, but for those in a condition.
    pub negations: Vec<Range<usize>>,
    /// Each variable that it sets, with the start of the value.
    pub values: Vec<(String, usize)>,
}

pub struct Parser {
    pub(super) cursor: Cursor,
    pub(super) heredocs: Vec<PendingHeredoc>,
    pub(super) in_substitution: bool,
    pub outline: Option<Outline>,
}

/// A heredoc whose text starts on the next line.
pub struct PendingHeredoc {
    pub(super) delimiter: String,
    pub(super) expands: bool,
    pub(super) strips_tabs: bool,
    pub(super) body: Rc<OnceCell<Word>>,
}
