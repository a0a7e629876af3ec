//! The syntax tree. It keeps only what decides which programs start, and with which words.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

#[derive(Debug)]
pub enum Node {
    Command(Command),
    Sequence(Vec<Node>),
    Pipeline(Vec<Node>),
    /// After a `!`.
    /// Its variables end with it.
    Subshell(Box<Node>),
    /// Exactly one of these runs.
    Choice(Vec<Node>),
    /// The body runs with the variable set to each of the words.
    Loop {
        variable: String,
        words: Vec<Word>,
        body: Box<Node>,
    },
    Function {
        name: String,
        body: Rc<Node>,
    },
    /// Words that are expanded but name no program, as in `[[ … ]]`.
    Words(Vec<Word>),
    Redirected(Box<Node>, Vec<Redirect>),
}

impl Node {
    pub const NOTHING: Self = Self::Sequence(Vec::new());

    /// This node on a branch that may not be taken.
    pub fn perhaps(self) -> Self {
        Self::Choice(vec![self, Self::NOTHING])
    }

    /// Joins `nodes`, unless there is just one.
    pub fn join(mut nodes: Vec<Self>, join: fn(Vec<Self>) -> Self) -> Self {
        if nodes.len() == 1 { nodes.remove(0) } else { join(nodes) }
    }
}

#[derive(Debug, Default)]
pub struct Command {
    pub assignments: Vec<Assignment>,
    pub words: Vec<Word>,
    /// The assignments after `export`, `local` and their like.
    pub declarations: Vec<Assignment>,
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    pub append: bool,
    pub is_array: bool,
    /// One word, unless this is an array.
    pub words: Vec<Word>,
}

#[derive(Debug)]
pub enum Redirect {
    /// A heredoc or here-string. A heredoc's text comes after the rest of its line.
    InputText(Rc<OnceCell<Word>>),
    InputFile(Word),
    Output(Word),
    /// Of another stream than standard output.
    OtherOutput(Word),
    /// Leaves standard input and output alone.
    Other(Rc<OnceCell<Word>>),
}

#[derive(Debug)]
pub struct Word {
    pub parts: Vec<Part>,
    pub source: Source,
}

impl Word {
    /// The word's text, if it has neither quotes nor expansions.
    pub fn plain(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [Part::Text { text, quoted: false }] => Some(text),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub enum Part {
    Text {
        text: String,
        quoted: bool,
    },
    /// `$name`, or `${name[index]}`. No index means every element, as with `[@]`.
    Variable {
        name: String,
        index: Option<usize>,
        quoted: bool,
    },
    /// `${name:-fallback}`, or with `assigns`, `${name:=fallback}`.
    Defaulted {
        name: String,
        fallback: Vec<Part>,
        assigns: bool,
        quoted: bool,
    },
    /// `$(…)` or backticks.
    Output {
        body: Box<Node>,
        quoted: bool,
    },
    /// `<(…)` or `>(…)`.
    Process(Box<Node>),
    /// An expansion whose value we do not work out. Its parts may still run commands.
    Opaque(Vec<Part>),
}

/// Appends text to a word, keeping runs of the same quoting in one part.
pub fn push_text(parts: &mut Vec<Part>, more: &str, quoted: bool) {
    match parts.last_mut() {
        Some(Part::Text { text, quoted: same }) if *same == quoted => text.push_str(more),
        _ => parts.push(Part::Text { text: more.to_owned(), quoted }),
    }
}

/// A word as its author typed it.
#[derive(Clone, Debug)]
pub struct Source {
    pub(super) text: Rc<str>,
    pub(super) span: Range<usize>,
}

impl Source {
    pub fn as_str(&self) -> &str {
        &self.text[self.span.clone()]
    }
}
