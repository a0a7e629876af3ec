//! A test run as a set of tests, read from what the test runner itself reports.
//!
//! pytest and the Node runners write events through a plugin of ours. Go, Cargo and unittest print
//! stable lines. Any other runner can write JUnit XML.

mod cargo;
mod events;
mod evidence;
mod framework;
mod go;
pub mod junit;
mod parts;
mod plugins;
mod tap;
#[cfg(test)]
mod tests;
mod unittest;

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::text::clip;
pub use events::DIED;
pub use evidence::{Evidence, ReportFiles};
pub use framework::{
    Framework, can_run_alone, is_about_tests, is_loaded_by_every_test, is_test_setting,
    rerun_command, runs_tests,
};
pub use parts::Parts;
pub use plugins::Plugins;

const MAX_TEXT_BYTES: usize = 16 << 10;
/// All that one run's reports may hold in memory.
const MAX_KEPT_BYTES: usize = 24 << 20;

/// One run of one test runner.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Suite {
    pub framework: Framework,
    /// Where it ran, from the check's folder.
    pub folder: String,
    pub tests: Vec<Test>,
    /// Passes that the runner counts and does not name. `None` if it does not even count them.
    pub unnamed_passes: Option<usize>,
    /// Why it ended before it had run all of its tests.
    pub stopped: Option<String>,
}

/// What a selector made of the change.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Selected {
    /// It left tests out.
    pub is_narrow: bool,
    pub reason: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Test {
    /// Its file, package or class.
    pub group: String,
    /// Empty where the group as a whole has failed or passed.
    pub name: String,
    pub state: State,
    /// The error's kind and message.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cause: String,
    /// The file and line at which the test failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<(String, usize)>,
    /// What a person would read about the failure.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Passed,
    Failed,
    /// The group did not compile or load, or it crashed, so its other tests did not run.
    Broken,
    Skipped,
    Deselected,
}

/// Names a test across runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct TestId {
    pub framework: Framework,
    pub folder: String,
    pub group: String,
    pub name: String,
}

impl Test {
    fn new(group: &str, name: &str, state: State) -> Self {
        Self { group: group.to_owned(), name: name.to_owned(), state, ..Self::default() }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state, State::Failed | State::Broken)
    }

    /// Cuts its texts to size, and takes its share of `room`.
    fn fit(mut self, room: &mut Room) -> Result<Self, String> {
        for text in [&mut self.group, &mut self.name, &mut self.cause, &mut self.output] {
            if text.len() > MAX_TEXT_BYTES {
                *text = clip(text, MAX_TEXT_BYTES).into_owned();
            }
        }
        let texts = [&self.group, &self.name, &self.cause, &self.output];
        let size = size_of::<Self>() + texts.iter().map(|text| text.len()).sum::<usize>();
        room.0 = room.0.checked_sub(size).ok_or("it holds too many tests or failures")?;
        Ok(self)
    }
}

/// How much more the reports of one run may hold.
struct Room(usize);

impl Default for Room {
    fn default() -> Self {
        Self(MAX_KEPT_BYTES)
    }
}

impl Suite {
    fn of(framework: Framework) -> Self {
        Self { framework, unnamed_passes: Some(0), ..Self::default() }
    }

    pub fn id(&self, test: &Test) -> TestId {
        let (group, name) = (test.group.clone(), test.name.clone());
        TestId { framework: self.framework, folder: self.folder.clone(), group, name }
    }

    pub fn failures(&self) -> impl Iterator<Item = &Test> {
        self.tests.iter().filter(|test| test.has_failed())
    }

    /// `None` if the runner does not count them.
    pub fn passes(&self) -> Option<usize> {
        let named = self.tests.iter().filter(|test| test.state == State::Passed);
        Some(self.unnamed_passes? + named.count())
    }

    pub fn has_run_a_test(&self) -> bool {
        self.unnamed_passes > Some(0)
            || self.tests.iter().any(|test| matches!(test.state, State::Passed | State::Failed))
    }
}

impl TestId {
    /// As short as people say it.
    pub fn title(&self) -> &str {
        if self.name.is_empty() { &self.group } else { &self.name }
    }

    pub fn full_name(&self) -> String {
        let mut parts =
            [self.group.as_str(), &self.name].into_iter().filter(|part| !part.is_empty());
        parts.join(self.framework.separator())
    }
}

/// The suites of the first runner that is found in `output`, and the stretch that is its own.
fn in_output(output: &str, may_be_tap: bool) -> Option<(Vec<Suite>, Range<usize>)> {
    type Reader = (fn(&[&str]) -> Vec<Suite>, fn(&str) -> bool);
    let readers: [Reader; 4] = [
        (cargo::read, cargo::is_own),
        (go::read, go::is_own),
        (unittest::read, unittest::is_own),
        (tap::read, tap::is_own),
    ];
    let lines: Vec<&str> = output.lines().collect();
    // A test may print what another runner would, so the first reader that finds anything counts.
    readers[..3 + usize::from(may_be_tap)].iter().find_map(|(read, is_own)| {
        let (first, last) =
            (lines.iter().find(|line| is_own(line))?, lines.iter().rfind(|line| is_own(line))?);
        let offset = |line: &str| line.as_ptr().addr() - output.as_ptr().addr();
        Some((read(&lines), offset(first)..(offset(last) + last.len() + 1).min(output.len())))
            .filter(|(suites, _)| !suites.is_empty())
    })
}

fn joined(lines: &[&str]) -> String {
    clip(lines.join("\n").trim_matches('\n'), MAX_TEXT_BYTES).into_owned()
}
