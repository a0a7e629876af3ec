//! The linters, formatters, type checkers and test runners that `init` knows, from `tools.toml`.
//! An unknown tool is a check all the same. A known one can also be narrowed, and kept going.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use serde::Deserialize;
use toml::Table;

use super::Repository;
use super::stack::Sign;
pub use super::words::Aspect;
use super::words::WORDS;
use crate::config::RelativePath;
use crate::shell::options::listed;

pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let families: BTreeMap<String, Table> =
        toml::from_str(include_str!("tools.toml")).expect("the built-in table is valid");
    let mut tools = Vec::new();
    for (family, mut shared) in families {
        let jobs = ["format", "lint", "types", "test"].map(|kind| (kind, shared.remove(kind)));
        let entries = |list: &'_ Option<toml::Value>| {
            list.clone().map_or(Vec::new(), |it| it.try_into::<Vec<Table>>().expect("a list"))
        };
        let all = jobs
            .iter()
            .flat_map(|(kind, it)| std::iter::repeat(kind).zip(entries(it)))
            .collect_vec();
        for (kind, entry) in &all {
            let like = all.iter().rfind(|(_, it)| it.get("command") == entry.get("like"));
            let model = like.map_or(entry, |it| &it.1);
            let name = model["command"].as_str().unwrap_or_default().replace(' ', "-");
            let mut keys = shared.clone();
            let own = [("name", &*name), ("family", &family), ("kind", kind)];
            keys.extend(own.map(|(key, it)| (key.to_owned(), it.into())));
            keys.extend(
                model.clone().into_iter().chain(entry.clone()).filter(|(key, _)| key != "like"),
            );
            tools.push(keys.try_into().expect("a built-in tool is valid"));
        }
    }
    tools
});

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Tool {
    /// Entries with one name do the same job. By default it is the command, with dashes.
    pub name: String,
    /// The words that start it.
    pub command: String,
    pub family: String,
    pub kind: Aspect,
    /// The endings of the files that it is about, with commas between them. Empty for all files.
    pub endings: String,
    /// Its own configuration files.
    pub config: Vec<String>,
    /// This entry is only for a folder that shows one of these.
    pub only_with: Vec<Sign>,
    /// What to run where the repository has one of `config`, or shows one of `when`.
    pub default: Option<String>,
    pub when: Vec<Sign>,
    /// The default is only for a repository whose workflows check nothing in its language.
    pub is_last_resort: bool,
    /// The words that start it on a list of files. Only for a tool that then still honours its excludes.
    pub on_files: Option<String>,
    /// The option that takes those files, and every word after it.
    pub files_option: String,
    /// The command that only formats `{files}`, for after an edit.
    pub on_edit: Option<String>,
    /// The value for `CHECKREIN_SELECT`.
    pub selector: Option<String>,
    /// The JUnit XML that it writes.
    pub report: Option<String>,
    /// Options that take a value.
    pub values: String,
    /// Options that make it go on after a failure, or end after one run.
    pub adds: String,
    /// The starts of options that serve only CI, or that stop at the first failure.
    pub drops: String,
    /// The names of the tools that do all that it does.
    pub part_of: String,
    /// Without one of these options it rewrites files.
    pub only_reads_with: String,
    /// It only shows that the code compiles.
    pub only_builds: bool,
    /// It runs the hooks of pre-commit's configuration, which its operands name.
    pub runs_hooks: bool,
    pub fail_on_output: bool,
    /// The folders to keep from it, which it would not leave out by itself.
    pub walks_past: Vec<String>,
}

/// What a call of a tool is about.
#[derive(Clone, Default, PartialEq)]
pub struct Arguments<'a> {
    pub operands: Vec<&'a str>,
    /// Each with its value, if that is a word of its own.
    pub options: Vec<(&'a str, Option<&'a str>)>,
    /// A `--` and all after it.
    pub rest: Vec<&'a str>,
}

impl Tool {
    pub fn package(&self) -> &str {
        self.command.split(' ').next().unwrap_or_default()
    }

    /// The pattern for the files that it is about.
    pub fn any_ending(&self) -> String {
        match self.endings.as_str() {
            "" => "*".to_owned(),
            endings if endings.contains(',') => format!("*.{{{endings}}}"),
            ending => format!("*.{ending}"),
        }
    }

    pub fn files_operand(&self) -> String {
        format!("{} {{files}}", self.files_option).trim().to_owned()
    }

    pub fn compiles(&self) -> bool {
        listed(&WORDS.compiled_families, &self.family)
    }

    pub fn is_configured(&self, repository: &Repository, folder: &RelativePath) -> bool {
        let mut files = self.config.iter().map(|file| Sign::file(file));
        repository.shows_any(&self.only_with, folder)
            && (files.any(|file| repository.shows(&file, folder))
                || self.when.iter().any(|it| repository.shows(it, folder)))
    }

    /// `words` start with the tool's own command.
    pub fn arguments<'a>(&self, words: &'a [String]) -> Arguments<'a> {
        let own: Vec<_> = self.command.split(' ').collect();
        let words = words[1..].iter().map(String::as_str);
        let words = words.filter(|it| !own[1..].contains(it) && !it.starts_with('+'));
        let (mut words, mut found) = (words.peekable(), Arguments::default());
        while let Some(word) = words.next() {
            if word == "--" {
                found.rest = [word].into_iter().chain(words.by_ref()).collect();
            } else if word.starts_with('-') {
                let takes_value = listed(&self.values, word);
                found
                    .options
                    .push((word, words.next_if(|next| takes_value && !next.starts_with('-'))));
            } else if !self.is_dropped(word) {
                found.operands.push(word);
            }
        }
        found
    }

    pub fn is_dropped(&self, word: &str) -> bool {
        let is_start = |start: &str| {
            word == start || (start.len() > 2 && start.starts_with('-') && word.starts_with(start))
        };
        self.drops.split_whitespace().any(is_start)
    }

    pub fn rewrites_files(&self, words: &[String]) -> bool {
        !self.only_reads_with.is_empty()
            && !words.iter().any(|word| listed(&self.only_reads_with, word))
    }
}

/// The tool that `call` start.
pub fn find(call: &[String], repository: &Repository, dir: &RelativePath) -> Option<&'static Tool> {
    let starts = |tool: &&Tool| {
        let mut wanted = tool.command.split(' ');
        let mut operands = call.iter().skip(1).filter(|word| !word.starts_with('+'));
        let is_given = |it: &str| match it.starts_with('-') {
            true => call.iter().any(|word| word == it),
            false => operands.next().is_some_and(|word| word == it),
        };
        wanted.next() == call.first().map(String::as_str) && wanted.all(is_given)
    };
    TOOLS.iter().filter(starts).find(|tool| repository.shows_any(&tool.only_with, dir))
}
