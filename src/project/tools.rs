//! The linters, formatters, type checkers and test runners that `init` knows, from `tools.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::Repository;
use super::calls::Program;
use super::stack::Evidence;
use crate::config::RelativePath;
use crate::shell::options::listed;

pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Table {
        tool: Vec<Tool>,
    }
    toml::from_str::<Table>(include_str!("tools.toml")).expect("the built-in table is valid").tool
});

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Eq, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Format,
    #[default]
    Lint,
    Types,
    Test,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Tool {
    /// Also the name of its check. Of several entries with one name, the first that fits is taken.
    pub name: String,
    /// The words that start it.
    pub command: String,
    pub family: String,
    pub kind: Kind,
    /// The endings of the files that it is about, with commas between them. Empty for all files.
    pub endings: String,
    /// Its own configuration files.
    pub config: Vec<String>,
    /// This entry is only for a folder that shows one of these.
    pub only_with: Vec<Evidence>,
    /// What to run where the repository has one of `config`, shows one of `when`, and has no command of its own.
    pub default: Option<String>,
    pub when: Vec<Evidence>,
    /// The words that start it on a list of files, if it takes one.
    pub on_files: Option<String>,
    /// The command that only formats `{files}`, for after an edit.
    pub on_edit: Option<String>,
    /// Options that take a value.
    pub values: String,
    /// Options that make it go on after a failure, or end after one run.
    pub adds: String,
    /// What makes its warnings fail, given after `--`. It is added if a workflow has one of `strict_when`,
    /// since workflows often ask for that through the environment.
    pub strict: String,
    pub strict_when: Vec<String>,
    /// The starts of options that serve only CI, or that stop at the first failure.
    pub drops: String,
    /// The starts of options with which it is no check.
    pub never: String,
    /// The file that says what it checks, in each folder that it is given or else in its own.
    pub project_file: Option<String>,
    /// It looks at what the package's build has written.
    pub reads_build: bool,
    /// It keeps a cache, so its first run says little about the next ones.
    pub is_incremental: bool,
    /// Without one of these options it rewrites files.
    pub only_reads_with: String,
    pub fail_on_output: bool,
    /// The folders to keep from it, which it would not leave out by itself.
    pub walks_past: Vec<String>,
}

impl Tool {
    pub fn package(&self) -> &str {
        self.command.split(' ').next().unwrap_or_default()
    }

    pub fn fits(&self, repository: &Repository, folder: &RelativePath) -> bool {
        repository.shows_any(&self.only_with, folder)
    }

    pub fn is_configured(&self, repository: &Repository, folder: &RelativePath) -> bool {
        let files = self.config.iter().map(|file| Evidence::file(file));
        files.into_iter().any(|file| repository.shows(&file, folder))
            || self.when.iter().any(|sign| repository.shows(sign, folder))
    }

    pub fn rewrites_files(&self, program: &Program) -> bool {
        program.rewrites_files()
            || (!self.only_reads_with.is_empty() && !program.has(&self.only_reads_with))
    }

    /// A test tool that can pick its tests by their imports reads the sources.
    pub fn may_read_build(&self) -> bool {
        self.reads_build || (self.kind == Kind::Test && self.on_files.is_none())
    }

    pub fn is_no_check(&self, program: &Program) -> bool {
        program.has("--version --help")
            || program.words.iter().any(|word| starts_with_any(word, &self.never))
    }

    /// The program's arguments, less those to drop.
    pub fn arguments(&self, program: &Program) -> Vec<String> {
        let mut words = program.words.iter().skip(self.command.split(' ').count()).peekable();
        let mut kept = Vec::new();
        while let Some(word) = words.next() {
            // Some take a value only if one follows.
            let value = words.next_if(|next| listed(&self.values, word) && !next.starts_with('-'));
            if !starts_with_any(word, &self.drops) {
                kept.extend([word].into_iter().chain(value).cloned());
            }
        }
        let missing: Vec<_> = self
            .adds
            .split_whitespace()
            .filter(|option| !program.has(option))
            .map(str::to_owned)
            .collect();
        [missing, kept].concat()
    }

    pub fn operands_and_options<'a>(
        &self,
        arguments: &'a [String],
    ) -> (Vec<&'a str>, Vec<&'a str>) {
        let mut is_value = false;
        arguments.iter().map(String::as_str).partition(|word| {
            let follows_option = std::mem::replace(&mut is_value, listed(&self.values, word));
            !follows_option && !word.starts_with('-')
        })
    }
}

fn starts_with_any(word: &str, starts: &str) -> bool {
    starts
        .split_whitespace()
        .any(|start| word == start || (start.len() > 2 && word.starts_with(start)))
}

/// The tool that `program` starts.
pub fn find(
    program: &Program,
    repository: &Repository,
    folder: &RelativePath,
) -> Option<&'static Tool> {
    let starts = |tool: &&Tool| {
        let wanted: Vec<&str> = tool.command.split(' ').collect();
        program.words.get(..wanted.len()).is_some_and(|words| words == wanted)
    };
    TOOLS.iter().filter(starts).find(|tool| tool.fits(repository, folder))
}
