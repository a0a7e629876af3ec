//! Shell commands: from text to a small tree, and from the tree to its [`effects`].
//!
//! The parsers never reject input. They read what can be read, in one pass with no backtracking,
//! and fail only past the nesting limit.

mod ansi_c;
mod commands;
mod compound;
mod cursor;
pub mod effects;
pub mod launchers;
pub mod options;
mod parser;
mod powershell;
pub mod program;
mod redirects;
mod strict;
mod tree;
mod words;

pub use ansi_c::unescape;
pub use strict::strict;
pub use tree::{Assignment, Command, Node, Part, Redirect, Source, Word};

use cursor::Cursor;

/// How deep commands, substitutions and launchers may nest, all counted together.
pub const MAX_DEPTH: usize = 100;

#[derive(Debug)]
pub struct TooDeep;

type Parsed<T> = Result<T, TooDeep>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Dialect {
    /// Bash, and what zsh and sh share with it.
    #[default]
    Posix,
    PowerShell,
}

/// Parses `text`, which is already `depth` levels inside another command.
pub fn parse(text: &str, dialect: Dialect, depth: usize) -> Parsed<Node> {
    let cursor = Cursor::new(text, depth);
    match dialect {
        Dialect::Posix => parser::Parser::new(cursor).script(),
        Dialect::PowerShell => powershell::script(cursor),
    }
}

pub fn outline(text: &str) -> Option<parser::Outline> {
    let mut parser = parser::Parser::new(Cursor::new(text, 0));
    parser.outline = Some(parser::Outline::default());
    parser.script().ok()?;
    parser.outline
}

/// The offsets at which `word` stands in `text`, in order, leaving comments and `${…}` aside.
/// `None` if it also stands anywhere else: in quotes, inside a longer word or after a redirection.
pub fn places_of_word(text: &str, word: &str) -> Option<Vec<usize>> {
    let mut places: Vec<usize> = text.match_indices(word).map(|(start, _)| start).collect();
    if places.is_empty() {
        return Some(places);
    }
    let outline = outline(text)?;
    places.retain(|&start| {
        !text[..start].ends_with('$') && !outline.comments.iter().any(|span| span.contains(&start))
    });
    let is_word = |&start: &usize| outline.words.contains(&(start..start + word.len()));
    places.iter().all(is_word).then_some(places)
}

/// The files that a patch for Codex's `apply_patch` tool adds, changes, moves or deletes.
pub fn files_in_patch(patch: &str) -> impl Iterator<Item = &str> {
    const HEADS: [&str; 4] =
        ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
    patch.lines().filter_map(|line| HEADS.iter().find_map(|head| line.trim().strip_prefix(head)))
}

/// Writes `text` as one word of a POSIX shell.
pub fn quote(text: &str) -> String {
    let quoted = shlex::try_quote(&text.replace('\0', "")).map(String::from);
    quoted.expect("only NUL cannot be quoted")
}
