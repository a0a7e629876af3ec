//! What work a command does. A folder gets one check for each job.

use crate::config::RelativePath;
use crate::project::Repository;
use crate::project::tasks::Started;
use crate::project::tools::{self, Aspect, Tool};
use crate::project::words::{WORDS, starts_with_any};
use crate::shell::options::listed;

/// One program that does a command's work.
#[derive(Clone, PartialEq)]
pub struct Call {
    pub tool: Option<&'static Tool>,
    pub words: Vec<String>,
    pub dir: RelativePath,
}

#[derive(PartialEq)]
pub struct Job {
    dir: RelativePath,
    work: Work,
}

#[derive(PartialEq)]
enum Work {
    /// A language has one suite, whatever runs it.
    Tests(String),
    Tool(&'static Tool),
    Unknown(Vec<String>),
}

impl PartialEq for Tool {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.family) == (&other.name, &other.family)
    }
}

impl Job {
    /// `suite_of` is the language whose tests an unknown program is said to run, if any.
    pub fn of(call: &Call, suite_of: Option<&str>) -> Self {
        let telling = call.words.iter().filter(|it| !listed(&WORDS.idle_options, it));
        let work = match (call.tool, suite_of) {
            (Some(tool), _) if tool.kind == Aspect::Test => Work::Tests(tool.family.clone()),
            (Some(tool), _) => Work::Tool(tool),
            (None, Some(family)) => Work::Tests(family.to_owned()),
            (None, None) => Work::Unknown(telling.cloned().collect()),
        };
        Self { dir: call.dir.clone(), work }
    }

    pub fn is_suite(&self) -> bool {
        matches!(self.work, Work::Tests(_))
    }

    pub fn includes(&self, other: &Self) -> bool {
        let (own, theirs) = match (&self.work, &other.work) {
            (Work::Tests(family), Work::Tool(theirs)) => {
                return self.dir == other.dir && theirs.only_builds && theirs.family == *family;
            }
            (Work::Tool(own), Work::Tool(theirs)) => (own, theirs),
            _ => return self == other,
        };
        // Only a linter looks into the projects below its own.
        let reaches = self.dir == other.dir
            || (own.kind < Aspect::Types && !own.compiles() && self.dir.holds(&other.dir));
        reaches && (own == theirs || listed(&theirs.part_of, &own.name))
    }
}

impl Call {
    pub fn of(repository: &Repository, Started { words, dir, .. }: &Started) -> Self {
        Self { tool: tools::find(words, repository, dir), words: words.clone(), dir: dir.clone() }
    }

    /// It only prints, moves files about, or asks a program for its version.
    pub fn is_chore(&self) -> bool {
        listed(&WORDS.chores, &self.words[0])
            || self.words.iter().any(|it| listed(&WORDS.questions, it))
            || (self.tool.is_none() && self.words[1..] == ["-v"])
    }

    pub fn rewrites(&self) -> bool {
        let is_told_to =
            self.words.iter().any(|it| listed("--fix --write --apply --autocorrect", it));
        is_told_to || self.tool.is_some_and(|it| it.rewrites_files(&self.words))
    }

    /// Whether it is about only some files or tests.
    pub fn is_limited(&self) -> bool {
        self.tool.is_some_and(|tool| {
            let arguments = tool.arguments(&self.words);
            let narrows =
                |(option, _): &(&str, _)| starts_with_any(option, &WORDS.narrowing_options);
            arguments.operands.iter().any(|it| !it.starts_with('.'))
                || arguments.options.iter().any(narrows)
        })
    }
}
