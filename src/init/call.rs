//! One program that does a command's work, and whether it does all that another would.

use std::collections::BTreeSet;

use crate::config::RelativePath;
use crate::project::Repository;
use crate::project::tasks::Started;
use crate::project::tools::{self, Kind, Tool};
use crate::project::words::{WORDS, starts_with_any};
use crate::shell::options::listed;

#[derive(Clone)]
pub struct Call {
    pub tool: Option<&'static Tool>,
    pub words: Vec<String>,
    pub dir: RelativePath,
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

    pub fn reformats(&self) -> bool {
        self.tool.is_some_and(|it| it.kind == Kind::Format && it.rewrites_files(&self.words))
    }

    /// Whether it only builds, or is about only some files or tests.
    pub fn is_limited(&self) -> bool {
        self.tool.is_some_and(|tool| {
            tool.only_builds
                || tool.arguments(&self.words).operands.iter().any(|it| !it.starts_with('.'))
                || self.picks(tool).iter().any(|it| starts_with_any(it, &WORDS.narrowing_options))
        })
    }

    /// The options that change what it checks.
    fn picks(&self, tool: &Tool) -> BTreeSet<String> {
        let options = tool.arguments(&self.words).options.into_iter();
        let joined = options.map(|(it, value)| value.map_or(it.into(), |v| format!("{it}={v}")));
        let is_pick = |it: &String| {
            let mut picks = tool.picks.split(' ');
            picks.any(|pick| it == pick || (pick.ends_with('=') && it.starts_with(pick)))
        };
        joined.filter(is_pick).collect()
    }

    fn paths(&self, tool: &Tool) -> Vec<RelativePath> {
        let operands = tool.arguments(&self.words).operands.into_iter();
        let paths =
            operands.map(|it| match it.trim_start_matches("./").trim_end_matches(['/', '.']) {
                "" => self.dir.clone(),
                path => self.dir.join(path),
            });
        let paths: Vec<_> = paths.collect();
        if paths.is_empty() { vec![self.dir.clone()] } else { paths }
    }

    /// With `is_loose`, the same tool in the same project is enough.
    pub fn covers(&self, other: &Self, is_loose: bool) -> bool {
        let (Some(own), Some(theirs)) = (self.tool, other.tool) else {
            return self.words == other.words && self.dir == other.dir;
        };
        let is_suite = own.kind == Kind::Test;
        let is_same_job = (own.name == theirs.name
            && (!is_suite || own.package() == theirs.package()))
            || listed(&theirs.part_of, &own.name)
            || (is_loose && is_suite && theirs.kind == Kind::Test);
        if !is_same_job || own.family != theirs.family {
            return false;
        }
        // Only a linter looks into the projects below its own.
        let is_near = self.dir == other.dir || (own.kind < Kind::Types && !own.compiles());
        let paths = self.paths(own);
        let reaches =
            is_near && other.paths(theirs).iter().all(|it| paths.iter().any(|own| own.holds(it)));
        let (own_picks, picks) = (self.picks(own), other.picks(theirs));
        let narrows = |it: &String| is_suite && starts_with_any(it, &WORDS.narrowing_options);
        let arguments = own.arguments(&self.words);

        // The tests that it leaves out may run in a job that we cannot. Cargo's operands filter by name.
        let is_some_tests = match (own.family.as_str(), &arguments.operands[..]) {
            ("rust", []) => own_picks.difference(&picks).any(|it| narrows(it) && it != "--tests"),
            ("rust", _) => true,
            (_, operands) => !operands.is_empty() && operands.iter().all(|it| it.contains(".py")),
        };
        if is_loose && !(is_suite && is_some_tests) {
            return reaches || other.dir.holds(&self.dir);
        }
        // More features do not stand for fewer, but they do for one test or a mere build.
        let is_minor = (is_suite && other.is_limited()) || own.name != theirs.name;
        let widens = |it: &String| {
            listed(&WORDS.widening_options, it)
                || (is_minor && starts_with_any(it, &WORDS.feature_options))
        };
        let is_as_wide =
            own_picks.difference(&picks).all(widens) && picks.difference(&own_picks).all(narrows);
        let is_as_strict = is_suite
            || own.command != theirs.command
            || arguments.rest.len() >= theirs.arguments(&other.words).rest.len();
        reaches && is_as_wide && is_as_strict
    }
}
