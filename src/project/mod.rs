//! Which stacks a repository uses, and where.

pub mod scripts;
pub mod stack;

use std::collections::BTreeSet;
use std::path::Path;
use std::{fmt, fs};

use bstr::ByteSlice;
use serde_json::Value;

use self::stack::{Evidence, STACKS, Stack};
use crate::config::RelativePath;
use crate::git::Files;

/// Folders whose contents say nothing about how the repository itself is built.
const SAMPLE_FOLDERS: [&str; 14] = [
    "test",
    "tests",
    "testdata",
    "test-data",
    "sample",
    "samples",
    "template",
    "templates",
    "demo",
    "demos",
    "vendor",
    "third_party",
    "third-party",
    "node_modules",
];

pub struct Repository<'a> {
    root: &'a Path,
    files: BTreeSet<String>,
}

/// A folder, with a stack that it uses.
pub struct Part {
    pub stack: &'static Stack,
    pub folder: RelativePath,
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.folder.is_root() {
            true => formatter.write_str(&self.stack.name),
            false => write!(formatter, "{} in {}", self.stack.name, self.folder),
        }
    }
}

fn is_sample(name: &str) -> bool {
    let name = name.trim_matches('_').to_lowercase();
    let is_example = name
        .split(['-', '_', '.'])
        .any(|word| ["example", "examples", "fixture", "fixtures"].contains(&word));
    name.starts_with('.')
        || is_example
        || name.ends_with("fixtures")
        || SAMPLE_FOLDERS.contains(&name.as_str())
}

impl<'a> Repository<'a> {
    pub fn new(root: &'a Path, files: &Files) -> Self {
        Self {
            root,
            files: files.paths().filter_map(|path| path.to_str().ok()).map(str::to_owned).collect(),
        }
    }

    /// Parents before their children.
    pub fn folders(&self) -> BTreeSet<RelativePath> {
        let parents = self.files.iter().filter_map(|path| Some(path.rsplit_once('/')?.0));
        let own = parents.filter(|folder| !folder.split('/').any(is_sample));
        own.map(|folder| RelativePath::default().join(folder))
            .chain([RelativePath::default()])
            .collect()
    }

    /// The parts for which we have something to propose, in the order of the stacks.
    pub fn parts(&self) -> Vec<Part> {
        let folders = self.folders();
        let mut parts: Vec<Part> = Vec::new();
        for folder in &folders {
            for stack in
                STACKS.iter().filter(|stack| !stack.setup.is_empty() && self.uses(stack, folder))
            {
                let mut relatives = parts
                    .iter()
                    .filter(|part| part.stack.family == stack.family && part.folder.holds(folder));
                let is_covered = relatives.any(|part| {
                    part.folder == *folder || !self.shows_any(&stack.standalone, folder)
                });
                if !is_covered {
                    parts.push(Part { stack, folder: folder.clone() });
                }
            }
        }
        parts.sort_by_key(|part| STACKS.iter().position(|stack| std::ptr::eq(stack, part.stack)));
        parts
    }

    /// `packageManager` overrules any lock file beside it.
    pub fn uses(&self, stack: &Stack, folder: &RelativePath) -> bool {
        let declared = stack
            .run_script
            .as_ref()
            .and_then(|_| Some(self.manifest(folder)?["packageManager"].as_str()?.to_owned()));
        let is_marked = match declared {
            Some(declared) => declared.split('@').next() == Some(&stack.name),
            None => stack.markers.iter().any(|marker| self.shows(marker, folder)),
        };
        is_marked && self.shows_any(&stack.when, folder)
    }

    /// True of an empty list too.
    pub fn shows_any(&self, evidence: &[Evidence], folder: &RelativePath) -> bool {
        evidence.is_empty() || evidence.iter().any(|evidence| self.shows(evidence, folder))
    }

    pub fn shows(&self, evidence: &Evidence, folder: &RelativePath) -> bool {
        let pattern = evidence
            .file
            .strip_prefix('/')
            .map_or_else(|| folder.join(&evidence.file).as_str().to_owned(), str::to_owned);
        let (start, end) = pattern
            .split_once('*')
            .map_or((pattern.as_str(), None), |(start, end)| (start, Some(end)));
        let candidates =
            self.files.range(start.to_owned()..).take_while(|path| path.starts_with(start));
        let mut files =
            candidates.filter(|path| end.map_or(*path == start, |end| path.ends_with(end)));
        files.any(|path| {
            self.read(path).is_some_and(|bytes| {
                evidence.has.as_ref().is_none_or(|text| bytes.contains_str(text))
            })
        })
    }

    /// The folder's `package.json`.
    pub fn manifest(&self, folder: &RelativePath) -> Option<Value> {
        let path = folder.join("package.json");
        let bytes = self.files.contains(path.as_str()).then(|| self.read(path.as_str()))??;
        serde_json::from_str(bytes.to_str_lossy().trim_start_matches('\u{feff}')).ok()
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        fs::read(self.root.join(path)).ok()
    }
}
