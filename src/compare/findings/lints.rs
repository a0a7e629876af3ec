//! A linter's findings, each known by its file, its line and its rule. Its wording may change.

use crate::report::place::{self, Place};
use crate::shell::options::listed;
use crate::text::indent_of;

pub struct Lint<'a> {
    pub file: &'a str,
    pub line: usize,
    pub rule: String,
    pub message: &'a str,
    pub is_warning: bool,
    /// As people would name it.
    pub title: &'a str,
    /// All that the tool says of it.
    pub text: String,
}

impl Lint<'_> {
    /// What the tool says below the title, without the places and the source that it quotes.
    pub fn details(&self) -> impl Iterator<Item = &str> {
        let below = self.text.split_once(self.title).map_or("", |(_, below)| below);
        let is_margin = |c: char| c.is_ascii_digit() || c == '-' || c == '+';
        let is_quote =
            move |line: &str| line.trim_start().starts_with(is_margin) && is_in_gutter(line);
        let is_prose = |line: &str| !line.contains("--> ") && line.contains(char::is_alphabetic);
        below.lines().filter(move |line| !is_quote(line) && is_prose(line))
    }
}

/// Whether the line belongs to a finding in rustc's layout.
fn is_in_gutter(line: &str) -> bool {
    let first = line.split_whitespace().find(|word| word.parse::<u32>().is_err());
    let marks = "| = --> ::: - + ~ help: note: info:";
    first.is_some_and(|it| it.starts_with("...") || listed(marks, it))
}

/// Such as `F401`, `TS2339` or `E0308`, among the first words.
fn code(message: &str) -> Option<&str> {
    message.split([' ', ':', '[', ']']).filter(|word| !word.is_empty()).take(2).find(|word| {
        let digits = word.trim_start_matches(|c: char| c.is_ascii_uppercase());
        digits.len() < word.len()
            && digits.len() >= 3
            && digits.bytes().all(|byte| byte.is_ascii_digit())
    })
}

/// Such as `[attr-defined]` or `(errcheck)`, at the end.
fn named_rule(message: &str) -> Option<&str> {
    let last = message.rsplit_once(' ')?.1;
    let name = last.strip_prefix(['[', '('])?.strip_suffix([']', ')'])?;
    (name.len() > 2 && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '-'))
        .then_some(name)
}

fn without_names(message: &str) -> String {
    message.split('`').step_by(2).collect()
}

/// A finding that starts at the first line, with the number of its lines. `heading` is the file named above.
fn read_one<'a>(lines: &[&'a str], heading: Option<&'a str>) -> Option<(Lint<'a>, usize)> {
    let title = lines[0].trim();
    let lint = |(file, line), rule: String, message: &'a str, length: usize| {
        let is_warning = message.starts_with("warning");
        let shown =
            heading.filter(|it| *it == file).into_iter().chain(lines[..length].iter().copied());
        let text = shown.flat_map(|line| [line, "\n"]).collect();
        Some((Lint { file, line, rule, message, is_warning, title, text }, length))
    };
    // As rustc and ruff write one.
    let pointed_at = lines.get(1).and_then(|next| next.trim_start().strip_prefix("--> "));
    if let Some(Place { file, line, .. }) = pointed_at.and_then(place::of)
        && (code(lines[0]).is_some()
            || lines[0].starts_with("error")
            || lines[0].starts_with("warning"))
    {
        let rule = code(title).map_or_else(|| without_names(title), str::to_owned);
        let details = lines[1..].iter().take_while(|line| is_in_gutter(line)).count();
        return lint((file, line), rule, title, 1 + details);
    }
    // As ESLint writes one, under the name of its file.
    if let Some((file, (position, message))) = heading.zip(title.split_once("  "))
        && let Some((line, _)) = position.split_once(':')
    {
        let rule = message.rsplit("  ").next().unwrap_or_default();
        return lint((file, line.parse().ok()?), rule.to_owned(), message.trim_start(), 1);
    }
    let Place { file, line, has_column, message } = place::of(title)?;
    let is_finding = has_column || message.starts_with("error") || message.starts_with("warning");
    let rule = code(message).or(named_rule(message)).filter(|_| is_finding)?;
    let is_detail = |at: &usize| {
        let is_quoted_source =
            lines.get(at + 1).is_some_and(|next| next.trim_start().starts_with('^'));
        let is_deeper = indent_of(lines[*at]) > indent_of(lines[0]);
        let is_under = is_deeper || is_quoted_source || lines[*at].starts_with('^');
        place::of(lines[*at].trim()).map_or(is_under, |it| it.message.starts_with("note"))
    };
    lint((file, line), rule.to_owned(), message, 1 + (1..lines.len()).take_while(is_detail).count())
}

/// The findings, and all other lines.
pub fn extract(output: &str) -> (Vec<Lint<'_>>, String) {
    let lines: Vec<&str> = output.lines().collect();
    let (mut lints, mut rest, mut heading, mut at) = (Vec::new(), String::new(), None, 0);
    while at < lines.len() {
        let has_level =
            |it: &str| matches!(it.split_whitespace().nth(1), Some("error" | "warning"));
        let is_listed = |line: &&str| line.starts_with(' ') && has_level(line);
        if !lines[at].starts_with(' ') {
            let has_lint = |file| {
                read_one(&lines[at + 1..], Some(file)).is_some_and(|(it, _)| it.file == file)
            };
            heading = (lines.get(at + 1).is_some_and(is_listed) && has_lint(lines[at]))
                .then(|| lines[at]);
            at += usize::from(heading.is_some());
        }
        if let Some((lint, length)) = read_one(&lines[at..], heading) {
            lints.push(lint);
            at += length;
        } else {
            rest.extend([lines[at], "\n"]);
            at += 1;
        }
    }
    (lints, rest)
}
