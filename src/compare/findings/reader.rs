//! Goes through an output once, and keeps track of what each line stands under.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use bstr::ByteSlice;

use super::counts::{self, Tally};
use super::places::{Placed, Places, Side};
use super::shapes::{self, Role};
use super::{Clue, Passage, Reading, frames, streams, volatile};
use crate::git::Diff;
use crate::text::indent_of;

/// The kind of the findings that no pattern knows, but that name a line of a file.
const LOCATED: usize = usize::MAX;
const MAX_LITERAL_BYTES: usize = 32 << 10;
/// Keeps a long list of dashes from costing quadratic time.
const MOST_PENDING: usize = 50;

/// What the current line stands under.
#[derive(Clone, Copy)]
struct Section {
    /// `None` where only its words suggest a failure. A blank line ends such a section.
    role: Option<Role>,
    key: u64,
    indent: usize,
}

struct Reader<'a, 'd> {
    found: Reading<'a>,
    places: Places<'d>,
    added_lines: HashSet<&'d str>,
    /// The changed files' names, and the added lines that hold a string.
    literals: String,
    /// The task whose output this is. It is part of every clue.
    stream: u64,
    section: Option<Section>,
    heading: Option<usize>,
    /// The indentation and key of each line that the next one may be nested under.
    parents: Vec<(usize, u64)>,
    /// The indentation of the line above, if that was a clue.
    above: Option<usize>,
}

/// `root` is the folder in which the output was made.
pub fn read<'a>(output: &'a str, root: &str, diff: &Diff, side: Side) -> Reading<'a> {
    let mut literals = String::new();
    for line in
        diff.added_lines().filter(|line| line.contains(['"', '\'', '`'])).chain(diff.new_paths())
    {
        if literals.len() < MAX_LITERAL_BYTES {
            literals.extend([line, "\n"]);
        }
    }
    let (places, added_lines) =
        (Places::new(diff, side, root, output), diff.added_lines().collect());
    let (found, stream, section, heading, parents, above) = Default::default();
    let mut reader =
        Reader { found, places, added_lines, literals, stream, section, heading, parents, above };
    // Without the names of tasks, at the same indexes as `found.lines`.
    let mut lines = Vec::new();
    for stream in streams::separate(output) {
        let start = lines.len();
        lines.extend(stream.bare);
        reader.found.lines.extend(stream.whole);
        reader.begin_stream(stream.name, start);
        reader.read_from(&lines, start);
    }
    reader.found
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// As ESLint, rustc, GCC and pyright write one. With other tools a "warning" may well fail the run.
fn is_warning(line: &str) -> bool {
    let is_eslint = line.split_whitespace().nth(1) == Some("warning")
        && line.trim_start().starts_with(|c: char| c.is_ascii_digit())
        && line.contains("  warning  ");
    let is_gcc = line.contains(": warning: ") && line.contains(" [-W");
    is_eslint || is_gcc || line.starts_with("warning: ") || line.contains(" - warning: ")
}

/// A skipped test, which mocha lists with a dash among those that passed.
fn is_pending(lines: &[&str], at: usize) -> bool {
    let has_dash = |line: &str| line.trim_start().starts_with("- ");
    let is_passed_sibling = |line: &&str| {
        indent_of(line) == indent_of(lines[at]) && line.trim_start().starts_with(['✓', '✔', '√'])
    };
    let above = || lines[..at].iter().rev().take(MOST_PENDING).find(|line| !has_dash(line));
    let below = || lines[at..].iter().take(MOST_PENDING).find(|line| !has_dash(line));
    has_dash(lines[at])
        && (above().is_some_and(is_passed_sibling) || below().is_some_and(is_passed_sibling))
}

fn speaks_of_failure(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    lower.contains("fail") || lower.contains("error")
}

impl Reader<'_, '_> {
    fn role(&self) -> Option<Role> {
        self.section?.role
    }

    fn is_in_failure(&self) -> bool {
        matches!(self.role(), Some(Role::Failure | Role::Listing | Role::Patch))
    }

    fn begin_stream(&mut self, name: &str, at: usize) {
        self.close();
        (self.stream, self.above) = (hash(name), None);
        if !name.is_empty() {
            self.start_passage(at, None);
        }
    }

    fn read_from(&mut self, lines: &[&str], mut at: usize) {
        while at < lines.len() {
            at += match frames::read(&lines[at..]) {
                Ok(parts) => {
                    parts.iter().enumerate().for_each(|(row, part)| self.frame_row(at + row, part));
                    parts.len()
                }
                Err(rows) => {
                    (at..at + rows.max(1)).for_each(|at| self.line(lines, at));
                    rows.max(1)
                }
            };
        }
    }

    fn close(&mut self) {
        (self.section, self.heading) = (None, None);
        self.parents.clear();
        self.places.forget_file();
    }

    fn line(&mut self, lines: &[&str], at: usize) {
        let (raw, above) = (lines[at], self.above.take());
        let (text, indent) = (volatile::shorten_rules(raw.trim()), indent_of(raw));

        if text.is_empty() {
            self.section.take_if(|section| section.role.is_none());
            return;
        }
        self.section.take_if(|section| indent + 2 <= section.indent);
        let is_literal = || self.literals.as_bytes().contains_str(raw.trim().trim_end_matches(':'));
        let shape = shapes::of(&text);
        match shape.as_ref().map(|shape| (shape.role, shape.kind)) {
            Some((Role::Ending | Role::Summary, _)) if is_literal() => {
                self.clue(at, indent, &text, above)
            }
            Some((Role::Ending, kind)) => {
                // An indented one may be quoted inside a failure, so only its presence counts.
                *self.found.endings.entry(shapes::tool_of(kind)).or_default() +=
                    usize::from(indent == 0);
                self.summary(at, &text);
            }
            Some((Role::Summary, _)) => self.summary(at, &text),
            Some((Role::Aside, _)) => {
                self.section = Some(Section { role: Some(Role::Aside), key: 0, indent })
            }
            Some((Role::Noise, _)) => {}
            Some((Role::Start, _)) => {
                self.close();
                self.start_passage(at, None);
                let key = hash(shape.map(|shape| shape.text));
                self.section = Some(Section { role: Some(Role::Failure), key, indent });
            }
            Some((Role::Pass, _)) if !speaks_of_verdict(&text) => {
                self.found.passes += 1;
                self.section.take_if(|section| indent <= section.indent);
            }
            _ if self.is_summary(lines, at, above) && !is_literal() => self.summary(at, &text),
            Some((role @ (Role::Listing | Role::Patch | Role::Failure | Role::Heading), kind)) => {
                self.open(at, indent, role, kind, &shape.expect("it has a role").text);
            }
            _ if self.is_noise(raw, &text) || (!self.is_in_failure() && is_pending(lines, at)) => {}
            Some((Role::Detail, _)) => {
                self.clue(at, indent, &shape.expect("it has a role").text, above);
                self.found.clues.last_mut().into_iter().for_each(|clue| clue.is_loose = false);
            }
            _ if self.is_title(lines, at) && is_literal() => drop(self.nest(indent, hash(&text))),
            _ => self.clue(at, indent, &text, above),
        }
    }

    fn is_noise(&self, raw: &str, text: &str) -> bool {
        match self.role() {
            Some(Role::Aside) => !speaks_of_verdict(text),
            Some(Role::Listing) if raw.starts_with("    ") => {
                self.added_lines.contains(raw.trim()) || volatile::is_rule(text)
            }
            Some(Role::Patch) if raw.starts_with(' ') => !speaks_of_failure(text),
            _ => {
                volatile::is_rule(text)
                    || (counts::is_progress(text)
                        && (!self.is_in_failure() || text.bytes().all(|byte| byte == b'.')))
            }
        }
    }

    /// A failure's own text can look like a summary, so inside one the layout must agree.
    fn is_summary(&self, lines: &[&str], at: usize, above: Option<usize>) -> bool {
        let Some(tally) = counts::tally(lines[at].trim()) else { return false };
        let indent = indent_of(lines[at]);
        let is_last = at + 1 == lines.len() && tally == Tally::Results;
        let stands_apart = above.is_none_or(|above| indent < above) || is_last;
        match self.section {
            Some(section) if self.is_in_failure() => stands_apart && indent <= section.indent + 1,
            Some(Section { role: None, .. }) if tally == Tally::Time => stands_apart,
            _ => above.is_none_or(|above| indent <= above),
        }
    }

    /// Whether this is the name of a group of tests whose first test passed.
    fn is_title(&self, lines: &[&str], at: usize) -> bool {
        let mut title = lines[at];
        for next in lines[at + 1..].iter().take(4).take_while(|next| !next.trim().is_empty()) {
            if speaks_of_failure(title)
                || (indent_of(next) <= indent_of(title) && !title.ends_with(':'))
            {
                return false;
            }
            if next.trim_start().starts_with(['✓', '✔', '√', '(']) {
                return shapes::of(next.trim()).is_some_and(|shape| shape.role == Role::Pass);
            }
            title = next;
        }
        false
    }

    fn summary(&mut self, at: usize, text: &str) {
        self.found.summaries.push(at);
        self.found.failures_counted =
            self.found.failures_counted.saturating_add(counts::failures_in(text));
        self.close();
    }

    fn open(&mut self, at: usize, indent: usize, role: Role, kind: usize, text: &str) {
        // The hunks of a patch belong to the file that was named above them.
        let file = if role == Role::Patch && text.starts_with("@@") {
            self.section.map(|section| section.key)
        } else {
            None
        };
        self.close();
        let text = hash(volatile::erase(&self.places.rewrite(text, true).text));
        self.start_passage(at, (role != Role::Heading).then_some(kind));
        self.push(at, text, 0, false);
        self.section = Some(Section { role: Some(role), key: file.unwrap_or(text), indent });
        self.heading = (role == Role::Heading).then_some(at);
        self.above = Some(indent);
    }

    fn clue(&mut self, at: usize, indent: usize, text: &str, above: Option<usize>) {
        let Placed { text: placed, has_line, starts_with_line, is_file } =
            self.places.rewrite(text, false);
        let stable = volatile::erase(&placed);
        // Linters pad their columns to the longest entry.
        let key = if starts_with_line {
            hash(stable.split_whitespace().collect::<Vec<_>>())
        } else {
            hash(&stable)
        };
        let stands_alone =
            indent == 0 && (has_line || is_file || speaks_of_failure(text) || is_warning(text));
        if !self.is_in_failure()
            && (stands_alone || starts_with_line || (indent == 0 && above.is_none()))
        {
            self.heading.take_if(|_| is_file);
            self.start_passage(at, None);
            self.heading = self.heading.or(is_file.then_some(at));
        }
        if self.role().is_none() && stands_alone {
            self.section = None;
        }
        let context = self.nest(indent, key);
        self.push(at, key, context, indent == 0 && !has_line && !is_file);
        if self.role().is_none()
            && (stands_alone || (has_line && !starts_with_line && self.section.is_none()))
        {
            self.section = Some(Section { role: None, key, indent });
        }
        if has_line && let Some(passage) = self.found.list.last_mut() {
            passage.kind.get_or_insert(LOCATED);
        }
        self.above = Some(indent);
    }

    fn frame_row(&mut self, at: usize, part: &str) {
        if part.is_empty() {
            self.found.list.last_mut().into_iter().for_each(|passage| passage.lines.end = at + 1);
        } else {
            let context =
                hash(self.section.filter(|_| self.is_in_failure()).map(|section| section.key));
            self.push(at, hash(part), context, false);
        }
        self.above = Some(usize::MAX);
    }

    /// Returns the context of a line, and makes it the parent of more indented ones.
    fn nest(&mut self, indent: usize, key: u64) -> u64 {
        self.parents.truncate(self.parents.partition_point(|(outer, _)| *outer < indent));
        let parent = self.parents.last().map(|(_, key)| *key);
        self.parents.push((indent, hash((parent, key))));
        hash((self.section.map(|section| section.key), parent))
    }

    fn start_passage(&mut self, at: usize, kind: Option<usize>) {
        let is_warning = is_warning(self.found.lines[at]);
        let (lines, heading) = (at..at + 1, self.heading);
        self.found.list.push(Passage { lines, heading, kind, is_warning });
    }

    fn push(&mut self, at: usize, text: u64, context: u64, is_loose: bool) {
        let follows_summary = |passage: &Passage| {
            self.found.summaries.last().is_some_and(|last| *last > passage.lines.start)
        };
        if self.found.list.last().is_none_or(follows_summary) {
            self.start_passage(at, None);
        }
        let passage = self.found.list.len() - 1;
        self.found.list[passage].lines.end = at + 1;
        let [text, context] = [text, context].map(|it| hash((self.stream, it)));
        self.found.clues.push(Clue { text, context, passage: passage as u32, is_loose });
    }
}

/// A failure line can end in "ok", such as `FAILED test_ok`.
pub fn speaks_of_verdict(text: &str) -> bool {
    ["FAIL", "ERROR", "E ", "not ok", "error:", "Error:"]
        .iter()
        .any(|start| text.starts_with(start))
}
