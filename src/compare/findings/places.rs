//! Writes the file names and line numbers of an output as they are after the change.

use std::collections::HashMap;
use std::fmt::Write;

use itertools::Itertools;

use crate::git::{Diff, FileDiff};

/// What stands between a file and its line, and between that and the column.
const LINE_MARKS: [(&str, &str); 9] = [
    (":[", ","),
    (":", ":"),
    ("(", ","),
    ("\", line ", ", column "),
    (", line ", ", column "),
    (": line ", ", col "),
    (" line ", ", column "),
    (" on line ", ":"),
    (" at line ", ":"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Before,
    After,
}

/// A changed file, with its path on one side.
type Named<'a> = (&'a str, &'a FileDiff);

pub struct Places<'a> {
    side: Side,
    root: Option<String>,
    diff: &'a Diff,
    /// The changed files, by their path on this side and by each end of it. `None` where an end
    /// belongs to several.
    by_path: HashMap<&'a str, Option<Named<'a>>>,
    /// The old and the new name of each renamed file, without folder and ending.
    stems: HashMap<&'a str, &'a str>,
    /// The file that a line of its own has named, for the bare line numbers below it.
    current: Option<&'a FileDiff>,
}

pub struct Location {
    pub file: String,
    /// `None` if it is gone.
    pub line: Option<usize>,
    /// Which of the file's edits has changed the line, if any has.
    pub edit: Option<usize>,
}

#[derive(Default)]
pub struct Placed {
    pub text: String,
    pub has_line: bool,
    pub starts_with_line: bool,
    /// The line is a file's name and nothing else.
    pub is_file: bool,
}

fn is_path_character(c: char) -> bool {
    c.is_alphanumeric() || "/\\._-@+~".contains(c)
}

fn last_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn has_ending(path: &str) -> bool {
    let ending = last_name(path).rsplit_once('.');
    ending.is_some_and(|(_, ending)| ending.starts_with(char::is_alphabetic))
}

fn number(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

impl<'a> Places<'a> {
    /// `root` is the folder in which `output` was made.
    pub fn new(diff: &'a Diff, side: Side, root: &str, output: &str) -> Self {
        let (by_path, stems) = Default::default();
        let mut places = Self { side, root: None, diff, by_path, stems, current: None };
        let files = diff.files.iter().filter_map(|file| {
            let path = if side == Side::Before { &file.old_path } else { &file.new_path };
            Some((path.as_deref()?, file))
        });
        for (path, file) in files.clone() {
            for (slash, _) in path.match_indices('/') {
                let end = places.by_path.entry(path[slash + 1..].trim_start_matches('.'));
                end.and_modify(|other| *other = None).or_insert(Some((path, file)));
            }
            let stem = |path: &'a str| last_name(path).split('.').next().unwrap_or_default();
            if let Some(new) = file.new_path.as_deref().filter(|new| stem(new) != stem(path)) {
                places.stems.insert(stem(path), stem(new));
            }
        }
        places.by_path.extend(files.map(|it| (it.0.trim_start_matches('.'), Some(it))));
        let root = if output.contains(root) { Some(root) } else { places.root_shown_in(output) };
        places.root = root.map(str::to_owned);
        places
    }

    /// A tool in a container prints another root than ours. A changed file's full path gives it away.
    fn root_shown_in<'o>(&self, output: &'o str) -> Option<&'o str> {
        output.split(|c| !is_path_character(c)).filter(|word| word.starts_with('/')).find_map(
            |word| {
                let root = word.match_indices('/').find_map(|(slash, _)| {
                    let (path, _) = self.file(&word[slash..])?;
                    word.strip_suffix(path)?.strip_suffix('/')
                })?;
                Some(root.strip_prefix("//").unwrap_or(root)).filter(|root| !root.is_empty())
            },
        )
    }

    /// Tools name a file from the root, from a package, or by its last name alone.
    fn file(&self, word: &str) -> Option<Named<'a>> {
        *self.by_path.get(word.replace('\\', "/").trim_start_matches(['.', '/']))?
    }

    /// The line that an earlier line has become, unless the change has rewritten or moved it.
    pub fn unchanged_line(&self, file: &str, line: usize) -> Option<usize> {
        let Some((_, file)) = self.file(self.without_root(file)) else { return Some(line) };
        file.line_now(line).filter(|now| file.written(*now).is_none())
    }

    /// Whether the change has touched this file.
    pub fn is_changed(&self, file: &str) -> bool {
        self.file(self.without_root(file)).is_some()
    }

    fn without_root<'f>(&self, file: &'f str) -> &'f str {
        let inside = self.root.as_ref().and_then(|root| file.strip_prefix(root));
        inside.unwrap_or(file).trim_start_matches(['.', '/'])
    }

    /// Where a line of this side is after the change.
    pub fn locate(&self, file: &str, line: usize) -> Location {
        let name = self.without_root(file);
        let Some((_, own)) = self.file(name) else {
            return Location { file: name.to_owned(), line: Some(line), edit: None };
        };
        let (home, now, edit) = match (self.side, own.moved(line)) {
            (Side::Before, Some((index, line))) => (&self.diff.files[index], Some(line), None),
            (Side::Before, None) => (own, own.line_now(line), own.edit_that_removes(line)),
            (Side::After, _) => (own, Some(line), own.edit_that_writes(line)),
        };
        Location { file: home.new_path.clone().unwrap_or_default(), line: now, edit }
    }

    /// What the change has written at this line.
    pub fn written(&self, file: &str, line: usize) -> Option<&'a str> {
        self.file(file)?.1.written(line)
    }

    /// Where the line that `text` starts with is now, if the change moved it to another place.
    fn moved(&self, file: &FileDiff, text: &str) -> Option<&'a FileDiff> {
        let line = LINE_MARKS.iter().find_map(|(mark, _)| number(text.strip_prefix(mark)?))?.0;
        let (index, _) = file.moved(line).filter(|_| self.side == Side::Before)?;
        self.diff.files.get(index)
    }

    pub fn rewrite(&mut self, line: &str, names_test: bool) -> Placed {
        let line = self.root.as_ref().map_or(line.to_owned(), |root| {
            line.replace(root, ".").replace(&root.replace(' ', "%20"), ".")
        });
        let mut placed = Placed::default();
        let mut rest = self.bare_line_number(&line, &mut placed).unwrap_or(&line);
        let mut last_file = None;
        while let Some(start) = rest.find(is_path_character) {
            placed.text.push_str(&rest[..start]);
            let is_first = placed.text.is_empty();
            let (word, after) =
                rest[start..].split_at(self.length_of_path(&rest[start..], is_first));
            rest = after;
            let file = self.file(word);
            let home = file.map(|(path, own)| (path, self.moved(own, rest).unwrap_or(own)));
            self.write_name(word, home, names_test, &mut placed.text);
            if file.is_none() && !has_ending(word) && !word.ends_with("akefile") {
                // As in "already defined on line 3".
                if word == "line"
                    && let Some(after) =
                        self.position(last_file, rest, (" ", ":"), &mut placed.text)
                {
                    rest = after;
                }
                continue;
            }
            last_file = file.map(|(_, file)| file);
            if is_first && rest.trim_end_matches(':').is_empty() {
                (self.current, placed.is_file) = (last_file, true);
            }
            if let Some(after) = LINE_MARKS
                .iter()
                .find_map(|marks| self.position(last_file, rest, *marks, &mut placed.text))
            {
                rest = after;
                placed.has_line = true;
                placed.starts_with_line |= is_first;
            }
        }
        placed.text.push_str(rest);
        placed
    }

    /// A path ends at the first character that paths seldom hold, unless a changed file's goes on.
    fn length_of_path(&self, text: &str, is_first: bool) -> usize {
        let plain = text.find(|c| !is_path_character(c)).unwrap_or(text.len());
        if !text[plain..].starts_with([' ', '(', '[', '$'])
            || !(is_first || text[..plain].contains('/'))
            || has_ending(&text[..plain])
        {
            return plain;
        }
        let reach = &text[..text.floor_char_boundary(plain + 200)];
        let mut ends = reach.match_indices([':', '"']).map(|(at, _)| at).chain([reach.len()]);
        ends.next().filter(|&end| end > plain && self.file(&text[..end]).is_some()).unwrap_or(plain)
    }

    fn write_name(&self, word: &str, file: Option<Named>, names_test: bool, text: &mut String) {
        match file.and_then(|(path, file)| {
            Some((path, file.new_path.as_deref().filter(|new| *new != path)?))
        }) {
            Some((old, new)) => {
                let named = word.trim_start_matches(['.', '/']);
                let unnamed = old.len().saturating_sub(named.len());
                let new = if named == last_name(old) && unnamed > 0 {
                    last_name(new)
                } else {
                    new.strip_prefix(old.get(..unnamed).unwrap_or_default()).unwrap_or(new)
                };
                text.push_str(&word[..word.len() - named.len()]);
                text.push_str(new);
            }
            // A test's dotted name holds its module's.
            None if names_test && file.is_none() && !self.stems.is_empty() => {
                let mut parts =
                    word.split('.').map(|part| self.stems.get(part).copied().unwrap_or(part));
                text.push_str(&parts.join("."));
            }
            None => text.push_str(word),
        }
    }

    /// Reads the `12:3` with which linters start a line under a file's name.
    fn bare_line_number<'l>(&self, line: &'l str, placed: &mut Placed) -> Option<&'l str> {
        let (_, after) = number(line)?;
        let column = after.strip_prefix(':').and_then(number);
        let is_bare =
            self.current.is_some() && after.starts_with([':', ' ']) && !after.starts_with(" !");
        let is_position = is_bare || column.is_some_and(|(_, rest)| rest.starts_with([' ', '\t']));
        let rest = is_position
            .then(|| self.position(self.current, line, ("", ":"), &mut placed.text))??;
        (placed.has_line, placed.starts_with_line) = (true, true);
        Some(rest)
    }

    /// Writes the line and column that `text` starts with, and returns what follows them.
    fn position<'l>(
        &self,
        file: Option<&FileDiff>,
        text: &'l str,
        (line_mark, column_mark): (&str, &str),
        out: &mut String,
    ) -> Option<&'l str> {
        let (line, rest) = number(text.strip_prefix(line_mark)?)?;
        let moved = file.and_then(|file| file.moved(line)).filter(|_| self.side == Side::Before);
        let now = match (file, moved) {
            (_, Some((_, line))) => Some(line),
            (Some(file), _) if self.side == Side::Before => {
                file.line_now(line).filter(|_| file.new_path.is_some())
            }
            _ => Some(line),
        };
        let _ =
            write!(out, "{line_mark}{}", now.map_or("gone".to_owned(), |line| line.to_string()));
        // On a line that was edited, the same failure may have moved along.
        let is_edited =
            moved.is_some() || file.zip(now).is_some_and(|(file, it)| file.written(it).is_some());
        let past_column = rest.strip_prefix(column_mark).and_then(number).filter(|_| is_edited);
        Some(past_column.map_or(rest, |(_, rest)| rest))
    }

    pub fn forget_file(&mut self) {
        self.current = None;
    }
}
