//! A linter's findings, each known by its file, its line and its rule. Its wording may change.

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
        let is_quote = |line: &str| {
            line.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '+')
                && is_in_gutter(line)
        };
        below.lines().filter(move |line| {
            !is_quote(line) && !line.contains("--> ") && line.contains(char::is_alphabetic)
        })
    }
}

/// Whether the line belongs to a finding in rustc's layout.
fn is_in_gutter(line: &str) -> bool {
    let first = line.split_whitespace().find(|word| word.parse::<u32>().is_err());
    first.is_some_and(|word| {
        word.starts_with("...")
            || ["|", "=", "-->", ":::", "-", "+", "~", "help:", "note:", "info:"].contains(&word)
    })
}

/// The file, the line, whether a column follows, and the rest of `a.py:1:2: text`, `a.py:1: text`,
/// `a.ts(1,2): text` or `A.java:[1,2] text`.
pub fn place(text: &str) -> Option<(&str, usize, bool, &str)> {
    let is_before_number = |at: &usize| {
        text[at + 1..].trim_start_matches('[').starts_with(|c: char| c.is_ascii_digit())
    };
    let at = text.match_indices([':', '(']).map(|(at, _)| at).find(is_before_number)?;
    let (file, rest) = text.split_at(at);
    let (numbers, rest) = rest.split_at(
        rest.find(|c: char| !c.is_ascii_digit() && !":(),[]".contains(c)).unwrap_or(rest.len()),
    );
    let mut numbers = numbers.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse);
    let ending = file.rsplit_once('.')?.1;
    let is_prose = file.contains(": ")
        || file.split_once(' ').is_some_and(|(first, _)| !first.contains(['/', '\\']));
    let is_file = !is_prose
        && ending.starts_with(char::is_alphabetic)
        && ending.chars().all(char::is_alphanumeric);
    is_file.then_some((
        file,
        numbers.next()?,
        numbers.next().is_some(),
        rest.trim_start_matches([' ', '-']),
    ))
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
        Some((
            Lint {
                file,
                line,
                rule,
                message,
                is_warning,
                title,
                text: shown.flat_map(|line| [line, "\n"]).collect(),
            },
            length,
        ))
    };
    // As rustc and ruff write one.
    if let Some((file, line, ..)) =
        lines.get(1).and_then(|next| place(next.trim_start().strip_prefix("--> ")?))
        && (code(lines[0]).is_some()
            || lines[0].starts_with("error")
            || lines[0].starts_with("warning"))
    {
        let rule = code(title).map_or_else(|| without_names(title), str::to_owned);
        return lint(
            (file, line),
            rule,
            title,
            1 + lines[1..].iter().take_while(|line| is_in_gutter(line)).count(),
        );
    }
    // As ESLint writes one, under the name of its file.
    if let Some((file, (position, message))) = heading.zip(title.split_once("  "))
        && let Some((line, _)) = position.split_once(':')
    {
        let rule = message.rsplit("  ").next().unwrap_or_default();
        return lint((file, line.parse().ok()?), rule.to_owned(), message.trim_start(), 1);
    }
    let (file, line, has_column, message) = place(title)?;
    let is_finding = has_column || message.starts_with("error") || message.starts_with("warning");
    let rule = code(message).or(named_rule(message)).filter(|_| is_finding)?;
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_detail = |at: &usize| {
        let is_quoted_source =
            lines.get(at + 1).is_some_and(|next| next.trim_start().starts_with('^'));
        place(lines[*at].trim()).map_or(
            indent(lines[*at]) > indent(lines[0])
                || is_quoted_source
                || lines[*at].starts_with('^'),
            |(.., text)| text.starts_with("note"),
        )
    };
    lint((file, line), rule.to_owned(), message, 1 + (1..lines.len()).take_while(is_detail).count())
}

/// The findings, and all other lines.
pub fn extract(output: &str) -> (Vec<Lint<'_>>, String) {
    let lines: Vec<&str> = output.lines().collect();
    let (mut lints, mut rest, mut heading, mut at) = (Vec::new(), String::new(), None, 0);
    while at < lines.len() {
        let is_listed = |line: &&str| {
            line.starts_with(' ')
                && line
                    .split_whitespace()
                    .nth(1)
                    .is_some_and(|word| word == "error" || word == "warning")
        };
        if !lines[at].starts_with(' ') {
            heading = lines.get(at + 1).filter(|next| is_listed(next)).map(|_| lines[at]).filter(
                |file| {
                    read_one(&lines[at + 1..], Some(file)).is_some_and(|(it, _)| it.file == *file)
                },
            );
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
