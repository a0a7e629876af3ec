//! The place in a file with which tools start a line: `a.py:1:2: text`, `a.ts(1,2): text` or `A.java:[1,2] text`.

pub struct Place<'a> {
    pub file: &'a str,
    pub line: usize,
    pub has_column: bool,
    /// The rest of the line.
    pub message: &'a str,
}

/// A path may hold `(group)` or `[id]`, and a space if a folder comes before that.
pub fn is_path(text: &str) -> bool {
    let is_prose = text.split_once(' ').is_some_and(|(first, _)| !first.contains(['/', '\\']));
    let is_ending =
        |it: &str| it.starts_with(char::is_alphabetic) && it.chars().all(char::is_alphanumeric);
    !is_prose && !text.contains(": ") && text.rsplit_once('.').is_some_and(|(_, it)| is_ending(it))
}

pub fn of(text: &str) -> Option<Place<'_>> {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut marks = text.match_indices([':', '(']).map(|(at, _)| at);
    let at = marks.find(|at| text[at + 1..].trim_start_matches('[').starts_with(is_digit))?;
    let (file, rest) = text.split_at(at);
    let message = rest.trim_start_matches(|c| is_digit(c) || ":(),[]".contains(c));
    let mut numbers =
        rest[..rest.len() - message.len()].split(|c| !is_digit(c)).flat_map(str::parse);
    let (line, has_column) = (numbers.next()?, numbers.next().is_some());
    let message = message.trim_start_matches([' ', '-']);
    is_path(file).then_some(Place { file, line, has_column, message })
}
