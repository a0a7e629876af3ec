//! What one run of a check shows, beyond its exit status.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::BufReader;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::parts::Part;
use super::{Framework, Selected, State, Suite, Test, TestId, junit};
use crate::config::Check;
use crate::process::Secrets;

pub const NOT_WRITTEN: &str = "this run did not write it";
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

    pub fn passed_ids(&self) -> impl Iterator<Item = TestId> {
        self.tests().filter(|(_, test)| test.state == State::Passed).map(|(id, _)| id)
    }

    /// A report file belongs to the last command that failed.
    pub fn add_report(&mut self, suite: Suite) {
        self.suites.push(suite);
        self.parts
            .iter_mut()
            .rfind(|part| part.has_failed)
            .into_iter()
            .for_each(|it| it.has_report = true);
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
        let whole = Part {
            command: String::new(),
            text: 0..output.len(),
            has_failed: true,
            has_report: !self.suites.is_empty(),
        };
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

/// The files that match a check's `report`, each with the time and size of its last write.
pub struct ReportFiles(BTreeMap<PathBuf, Option<(SystemTime, u64)>>);

impl ReportFiles {
    pub fn now(check: &Check, root: &Path) -> Self {
        let mut files = BTreeMap::new();
        if let Some(pattern) = check.report.as_deref().map(|it| it.trim_start_matches("./")) {
            let fixed = &pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len())];
            let (folder, rest) = pattern.split_at(fixed.rfind('/').map_or(0, |slash| slash + 1));
            let depth = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() };
            search(&check.dir.under(root).join(folder), "", (rest, depth), &mut files);
        }
        Self(files)
    }

    /// The suite in the files that were written since `before`.
    pub fn read_since(&self, before: &Self) -> Result<Suite, String> {
        let written = self.0.iter().filter(|(file, stamp)| before.0.get(*file) != Some(stamp));
        let mut written = written.peekable();
        written.peek().ok_or(NOT_WRITTEN)?;
        let open = |file| File::open(file).map(BufReader::new).map_err(|error| error.to_string());
        junit::read(written.map(|(file, _)| open(file)))
    }
}

fn search(
    folder: &Path,
    prefix: &str,
    (pattern, depth): (&str, usize),
    files: &mut BTreeMap<PathBuf, Option<(SystemTime, u64)>>,
) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
        let path = format!("{prefix}{}", name.to_string_lossy());
        if kind.is_dir() && depth > 0 && !UNSEARCHED.iter().any(|other| name == *other) {
            search(&entry.path(), &format!("{path}/"), (pattern, depth - 1), files);
        } else if kind.is_file() && fast_glob::glob_match(pattern, &path) {
            let stamp = entry.metadata().and_then(|it| Ok((it.modified()?, it.len())));
            files.insert(entry.path(), stamp.ok());
        }
    }
}
