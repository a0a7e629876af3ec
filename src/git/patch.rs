//! A change between two trees, read from git's patch format.

use std::collections::HashMap;

use diffy::patch_set::{FileOperation, FilePatch, ParseOptions, PatchSet};
use diffy::{HunkRange, Line};

#[derive(Default)]
pub struct Diff {
    pub files: Vec<FileDiff>,
}

#[derive(Default)]
pub struct FileDiff {
    /// `None` on the side where the file does not exist.
    pub old_path: Option<String>,
    pub new_path: Option<String>,
    pub edits: Vec<Edit>,
    /// Earlier lines that are now elsewhere, each with the index of its new file and its new line.
    moves: HashMap<usize, (usize, usize)>,
}

/// A run of removed lines and the run that took their place. Lines count from 1.
#[derive(Default)]
pub struct Edit {
    old_start: usize,
    pub new_start: usize,
    /// Without their indentation.
    pub removed: Vec<String>,
    pub added: Vec<String>,
    /// For each removed line, the offset of the added line that it became.
    successors: Vec<Option<usize>>,
}

impl Diff {
    pub fn parse(patch: &str) -> Self {
        let patches = PatchSet::parse(patch, ParseOptions::gitdiff());
        let mut files: Vec<_> = patches.flatten().map(FileDiff::of).collect();
        files.iter_mut().flat_map(|file| &mut file.edits).for_each(Edit::find_successors);
        let mut diff = Self { files };
        diff.find_moves();
        diff
    }

    /// The changed files that are still there.
    pub fn new_paths(&self) -> Vec<&str> {
        self.files.iter().filter_map(|file| file.new_path.as_deref()).collect()
    }

    /// Code has moved if its lines were removed, and added in a row somewhere else, along with the
    /// line that opens their block. Without that line it may be the same mistake made again.
    fn find_moves(&mut self) {
        fn pairs(lines: &[String], start: usize) -> impl Iterator<Item = ([&str; 2], [usize; 2])> {
            let filled = || lines.iter().zip(start..).filter(|(text, _)| !text.is_empty());
            filled().zip(filled().skip(1)).map(|((a, at), (b, next))| ([&**a, &**b], [at, next]))
        }
        let edits = || {
            let files = self.files.iter().enumerate();
            files.flat_map(|(index, file)| file.edits.iter().map(move |edit| (index, edit)))
        };
        let mut added: HashMap<_, Vec<_>> = HashMap::new();
        for (index, edit) in edits() {
            for (texts, lines) in pairs(&edit.added, edit.new_start) {
                added.entry(texts).or_default().push((index, lines));
            }
        }
        added.values_mut().for_each(|places| places.reverse());
        let mut moves = Vec::new();
        for (index, edit) in edits() {
            let mut has_head = false;
            for (texts, lines) in pairs(&edit.removed, edit.old_start) {
                let stayed = |line: &usize| {
                    let successor = edit.successors[line - edit.old_start];
                    successor
                        .is_some_and(|it| edit.added[it] == edit.removed[line - edit.old_start])
                };
                let place = added.get_mut(&texts).and_then(Vec::pop);
                has_head = place.is_some() && (has_head || texts[0].ends_with([':', '{']));
                if let Some((target, now)) = place.filter(|_| has_head && !lines.iter().all(stayed))
                {
                    moves.extend([0, 1].map(|it| (index, lines[it], (target, now[it]))));
                }
            }
        }
        for (index, line, place) in moves {
            self.files[index].moves.entry(line).or_insert(place);
        }
    }

    pub fn added_lines(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flat_map(FileDiff::added_lines)
    }

    pub fn changed_lines(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flat_map(|file| file.added_lines().chain(file.removed_lines()))
    }
}

impl FileDiff {
    fn of(patch: FilePatch<str>) -> Self {
        use FileOperation::{Copy, Create, Delete, Modify, Rename};
        let (old, new) = match patch.operation() {
            Rename { from, to } | Copy { from, to } => (Some(&**from), Some(&**to)),
            Modify { original: a, modified: b } => (a.strip_prefix("a/"), b.strip_prefix("b/")),
            Delete(path) => (path.strip_prefix("a/"), None),
            Create(path) => (None, path.strip_prefix("b/")),
        };
        let [old_path, new_path] = [old, new].map(|path| path.map(str::to_owned));
        let mut file = Self { old_path, new_path, ..Self::default() };
        for hunk in patch.patch().as_text().into_iter().flat_map(|text| text.hunks()) {
            // An empty range is named after the line before it.
            let start = |range: HunkRange| range.start() + usize::from(range.is_empty());
            let (mut old, mut new) = (start(hunk.old_range()), start(hunk.new_range()));
            for line in hunk.lines() {
                match line {
                    Line::Delete(text) => file.edit_at(old, new).removed.push(text.trim().into()),
                    Line::Insert(text) => file.edit_at(old, new).added.push(text.trim().into()),
                    Line::Context(_) => {}
                }
                old += usize::from(!matches!(line, Line::Insert(_)));
                new += usize::from(!matches!(line, Line::Delete(_)));
            }
        }
        file
    }

    /// The edit that ends at these lines, or else a new one.
    fn edit_at(&mut self, old: usize, new: usize) -> &mut Edit {
        if self.edits.last().is_none_or(|edit| edit.ends() != (old, new)) {
            self.edits.push(Edit { old_start: old, new_start: new, ..Edit::default() });
        }
        self.edits.last_mut().expect("one was just made")
    }

    /// Where an earlier line is now. `None` if it is gone.
    pub fn line_now(&self, line: usize) -> Option<usize> {
        let before = self.edits.partition_point(|edit| edit.old_start <= line);
        let Some(edit) = self.edits[..before].last() else { return Some(line) };
        let (old_end, new_end) = edit.ends();
        match edit.successors.get(line - edit.old_start) {
            Some(successor) => successor.map(|offset| edit.new_start + offset),
            None => (line - old_end).checked_add(new_end),
        }
    }

    pub fn moved(&self, line: usize) -> Option<(usize, usize)> {
        self.moves.get(&line).copied()
    }

    /// What is now at `line`, if the change wrote it.
    pub fn written(&self, line: usize) -> Option<&str> {
        let edit = &self.edits[self.edit_that_writes(line)?];
        Some(&edit.added[line - edit.new_start])
    }

    pub fn edit_that_writes(&self, line: usize) -> Option<usize> {
        let index = self.edits.partition_point(|edit| edit.new_start <= line).checked_sub(1)?;
        (line < self.edits[index].ends().1).then_some(index)
    }

    pub fn edit_that_removes(&self, line: usize) -> Option<usize> {
        let index = self.edits.partition_point(|edit| edit.old_start <= line).checked_sub(1)?;
        (line < self.edits[index].ends().0).then_some(index)
    }

    pub fn added_lines(&self) -> impl Iterator<Item = &str> {
        self.edits.iter().flat_map(|edit| &edit.added).map(String::as_str)
    }

    pub fn removed_lines(&self) -> impl Iterator<Item = &str> {
        self.edits.iter().flat_map(|edit| &edit.removed).map(String::as_str)
    }
}

impl Edit {
    fn ends(&self) -> (usize, usize) {
        (self.old_start + self.removed.len(), self.new_start + self.added.len())
    }

    /// A line lives on if it was only indented anew, or if it was rewritten in its place.
    fn find_successors(&mut self) {
        let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
        for (offset, text) in self.added.iter().enumerate().rev() {
            places.entry(text).or_default().push(offset);
        }
        let is_one_for_one = self.removed.len() == self.added.len();
        let successors = self.removed.iter().enumerate().map(|(offset, text)| {
            places.get_mut(text.as_str()).and_then(Vec::pop).or(is_one_for_one.then_some(offset))
        });
        self.successors = successors.collect();
    }
}
