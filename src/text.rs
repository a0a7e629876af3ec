//! Small helpers for reading and wording text.

use std::borrow::Cow;
use std::fmt::Display;
use std::time::Duration;

use itertools::Itertools;

/// `text` in at most `room` bytes, with its middle left out if need be.
pub fn clip(text: &str, room: usize) -> Cow<'_, str> {
    const GAP: &str = " […] ";
    if text.len() <= room {
        return text.into();
    }
    let Some(kept) = room.checked_sub(GAP.len()) else { return "".into() };
    let start = &text[..text.floor_char_boundary(kept - kept / 3)];
    let end = &text[text.ceil_char_boundary(text.len() - kept / 3)..];
    [start, GAP, end].concat().into()
}

/// The first few of `names`, and how many more there are.
pub fn some_of(names: impl IntoIterator<Item: Display>) -> String {
    let mut names = names.into_iter();
    let shown =
        names.by_ref().take(10).map(|it| clip(&it.to_string(), 100).into_owned()).join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// `text` on one line, in at most `room` bytes.
pub fn one_line(text: &str, room: usize) -> String {
    clip(&text.split_whitespace().join(" "), room).into_owned()
}

pub fn has_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

pub fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The names in backticks, with commas between them.
pub fn quoted(names: &[String]) -> String {
    some_of(names.iter().map(|name| format!("`{name}`")))
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{} ms", time.as_millis()),
        1..60 => format!("{:.1} s", time.as_secs_f64()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

/// A file's name starts with one of these, and its ending is another.
pub fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).filter(|it| !it.is_empty())
}
