//! What one run of a check shows, beyond its exit status.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::parts::Part;
use super::{Framework, Selected, State, Suite, Test, TestId, junit};
use crate::config::Check;
use crate::process::Secrets;
use crate::store::Stat;

/// Folders that hold no report, and many files.
const UNSEARCHED: [&str; 3] = [".git", "node_modules", ".venv"];

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Evidence {
    pub suites: Vec<Suite>,
    /// Empty unless the script has several commands.
    pub parts: Vec<Part>,
    /// Where the output is a test runner's own, in order.
    pub runners: Vec<Range<usize>>,
    /// The agent made the run, and its output went to the agent alone.
    pub is_unheard: bool,
    /// The first command of the script that never ran.
    pub unreached: Option<String>,
    /// Why a report was not used.
    pub unread: Option<String>,
    /// The cause of that is that the run has written none.
    pub lacks_report: bool,
    /// Only enough tests ran to look for a failure, so it vouches for nothing.
    pub is_partial: bool,
    pub selected: Option<Selected>,
}

impl Evidence {
    /// Whether a selector has left tests out.
    pub fn is_selection(&self) -> bool {
        self.selected.as_ref().is_some_and(|selected| selected.is_narrow)
    }

    pub fn has_left_out_tests(&self) -> bool {
        self.is_partial || self.is_selection()
    }

    pub fn tests(&self) -> impl Iterator<Item = (TestId, &Test)> {
        self.suites.iter().flat_map(|suite| suite.tests.iter().map(|test| (suite.id(test), test)))
    }

    pub fn failures(&self) -> impl Iterator<Item = (TestId, &Test)> {
        self.suites.iter().flat_map(|suite| suite.failures().map(|test| (suite.id(test), test)))
    }

    pub fn failed_ids(&self) -> impl Iterator<Item = TestId> {
        self.failures().map(|(id, _)| id)
    }

    pub fn has_failures(&self) -> bool {
        self.failures().next().is_some()
    }

    pub fn ids_in(&self, state: State) -> impl Iterator<Item = TestId> {
        self.tests().filter(move |(_, test)| test.state == state).map(|(id, _)| id)
    }

    /// Takes in the files of a check's `report`, which belong to the last command that failed.
    pub fn add_report(&mut self, pattern: &str, report: Option<Result<Suite, String>>) {
        self.lacks_report = report.is_none();
        match report.unwrap_or(Err("this run did not write it".to_owned())) {
            Ok(suite) if self.suites.is_empty() => {
                self.suites.push(suite);
                let failed = self.parts.iter_mut().rfind(|part| part.has_failed);
                failed.into_iter().for_each(|it| it.has_report = true);
            }
            Ok(_) => {}
            Err(why) => self.unread = Some(format!("its report {pattern} was not read: {why}")),
        }
    }

    /// The stretches of `range` that are no runner's own.
    pub fn gaps_in(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let (mut gaps, mut start) = (Vec::new(), range.start);
        for own in self.runners.iter().filter(|own| own.start < range.end && own.end > range.start)
        {
            gaps.push(start..own.start.max(start));
            start = own.end.min(range.end);
        }
        gaps.push(start..range.end);
        gaps
    }

    /// Adds the suites of the runners whose own output is their report.
    pub fn read_output(&mut self, output: &str) {
        let (text, has_report) = (0..output.len(), !self.suites.is_empty());
        let whole = Part { command: String::new(), text, has_failed: true, has_report };
        let has_node = self.suites.iter().any(|suite| suite.framework == Framework::Node);
        for at in 0..self.parts.len().max(1) {
            let Part { text, has_report, .. } = self.parts.get(at).unwrap_or(&whole).clone();
            let mut gaps = self.gaps_in(text.clone());
            // Without knowing which lines are a runner's, what a test prints could pass for another runner.
            if has_report && gaps == [text] {
                continue;
            }
            while let Some(gap) = gaps.pop() {
                let Some((mut suites, own)) = super::in_output(&output[gap.clone()], !has_node)
                else {
                    continue;
                };
                let own = gap.start + own.start..gap.start + own.end;
                gaps.extend([gap.start..own.start, own.end..gap.end]);
                self.runners.push(own);
                self.suites.append(&mut suites);
                self.parts.get_mut(at).into_iter().for_each(|part| part.has_report = true);
            }
            self.runners.sort_by_key(|own| own.start);
        }
    }

    pub fn mask(&mut self, secrets: &Secrets) {
        for test in self.suites.iter_mut().flat_map(|suite| &mut suite.tests) {
            [&mut test.name, &mut test.cause, &mut test.output]
                .into_iter()
                .for_each(|text| secrets.mask(text));
        }
    }

    pub fn has_run_a_test(&self) -> bool {
        self.suites.iter().any(Suite::has_run_a_test)
    }

    /// `None` if a runner does not count them.
    pub fn passes(&self) -> Option<usize> {
        self.suites.iter().map(Suite::passes).sum::<Option<_>>().filter(|_| !self.is_selection())
    }
}

/// The files that match a check's `report`.
pub struct ReportFiles(BTreeMap<PathBuf, Option<Stat>>);

impl ReportFiles {
    pub fn now(check: &Check, root: &Path) -> Self {
        let Some(pattern) = &check.report else { return Self(BTreeMap::new()) };
        let pattern = pattern.trim_start_matches("./");
        let fixed = &pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len())];
        let (folder, rest) = pattern.split_at(fixed.rfind('/').map_or(0, |slash| slash + 1));
        let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
        let folder = check.dir.under(root).join(folder);
        let is_searched = |it: &DirEntry| {
            it.depth() == 0 || !UNSEARCHED.iter().any(|name| it.file_name() == *name)
        };
        let entries = WalkDir::new(&folder).max_depth(depth).into_iter().filter_entry(is_searched);
        let files =
            entries.flatten().filter(|it| it.file_type().is_file()).map(DirEntry::into_path);
        let is_report = |file: &PathBuf| {
            let name = file.strip_prefix(&folder).unwrap_or(file).to_string_lossy();
            fast_glob::glob_match(rest, name.replace('\\', "/"))
        };
        Self(files.filter(is_report).map(|file| (file.clone(), Stat::at(&file))).collect())
    }

    /// The suite in the files that were written since `before`, if any were.
    pub fn read_since(&self, before: &Self) -> Option<Result<Suite, String>> {
        let mut written =
            self.0.iter().filter(|(file, stat)| before.0.get(*file) != Some(stat)).peekable();
        written.peek()?;
        let open = |file| File::open(file).map(BufReader::new).map_err(|error| error.to_string());
        Some(junit::read(written.map(|(file, _)| open(file))))
    }
}
