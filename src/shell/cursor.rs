//! A position in a command's text, shared by both parsers.

use std::rc::Rc;

use super::{MAX_DEPTH, Parsed, Part, Source, TooDeep, Word};

pub struct Cursor {
    text: Rc<str>,
    pub at: usize,
    depth: usize,
}

impl Cursor {
    pub fn new(text: &str, depth: usize) -> Self {
        Self { text: text.into(), at: 0, depth }
    }

    /// A cursor over other text, at the same depth.
    pub fn over(&self, text: &str) -> Self {
        Self::new(text, self.depth)
    }

    pub fn is_at_top(&self) -> bool {
        self.depth == 0
    }

    pub fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn sees(&self, prefix: &str) -> bool {
        // Prefixes are a few bytes long and mostly differ at once, so a loop beats `memcmp`.
        let mut rest = self.text.as_bytes()[self.at..].iter();
        prefix.bytes().all(|byte| rest.next() == Some(&byte))
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        let found = self.sees(prefix);
        if found {
            self.at += prefix.len();
        }
        found
    }

    /// Takes the first of `prefixes` that is next.
    pub fn eat_any(&mut self, prefixes: &[&'static str]) -> Option<&'static str> {
        prefixes.iter().copied().find(|prefix| self.eat(prefix))
    }

    pub fn take(&mut self, bytes: usize) -> &str {
        self.at += bytes;
        &self.text[self.at - bytes..self.at]
    }

    /// Takes one character, or nothing at the end.
    pub fn take_char(&mut self) -> &str {
        self.take(self.peek().map_or(0, char::len_utf8))
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &str {
        self.take(self.rest().find(|c| !wanted(c)).unwrap_or(self.rest().len()))
    }

    /// Takes the text before `end`, and steps over `end`. Unclosed text runs to the very end.
    pub fn take_until(&mut self, end: &str) -> &str {
        let start = self.at;
        self.at += self.rest().find(end).unwrap_or(self.rest().len());
        let span = start..self.at;
        self.eat(end);
        &self.text[span]
    }

    /// The word made of `parts`, which was typed from `start` to here.
    pub fn word(&self, start: usize, parts: Vec<Part>) -> Word {
        Word { parts, source: Source { text: Rc::clone(&self.text), span: start..self.at } }
    }

    pub fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(TooDeep) } else { Ok(()) }
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
