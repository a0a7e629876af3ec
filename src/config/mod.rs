//! `checkrein.toml`: read into values that are known to be valid.

mod error;
mod extends;
mod patterns;
mod run;
#[cfg(test)]
mod schema;
mod tables;
mod values;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;
use toml::Spanned;

use crate::shell::options::listed;
pub use error::ConfigError;
pub use patterns::{Matcher, Patterns};
pub use run::{CheckRun, Placeholder, StepRun, WholeRun};
pub use tables::{Action, Check, Rule, Step, StopRules};
pub use values::{ANY_PROGRAM, ROOT};
pub use values::{CommandForm, Moment, Name, RelativePath, Timeout, Version, is_variable_name};

pub const FILE_NAME: &str = "checkrein.toml";
/// One person's additions, which come after the shared file.
pub const LOCAL_FILE_NAME: &str = "checkrein.local.toml";

/// The folders, each after a dot, in which `init` registers the hooks.
pub const AGENT_FOLDERS: &str = "claude codex cursor factory gemini github opencode pi qwen";

/// `init` writes these after its trial, so they must not keep the trial's results from counting.
pub fn is_written_by_init(path: &str) -> bool {
    let folder = path.strip_prefix('.').and_then(|it| it.split_once('/'));
    let is_ours = |(name, rest): (&str, &str)| {
        listed(AGENT_FOLDERS, name) && (name != "github" || rest.starts_with("hooks/"))
    };
    path == FILE_NAME || path.starts_with(".checkrein/") || folder.is_some_and(is_ours)
}

/// The hooks that keep a coding agent on the rails in this repository.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(title = "checkrein.toml"))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// The oldest checkrein that can read this file.
    #[serde(rename = "min-version")]
    _min_version: Option<Version>,
    /// Local files whose steps, rules and checks come before this file's.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    extends: Vec<Spanned<String>>,
    /// The files of `extends` that are not there.
    #[serde(skip)]
    pub missing: Vec<String>,
    /// The branch that changes are measured from.
    pub base: Option<String>,
    /// Where passes and full logs are kept.
    #[serde(default = "default_cache_dir", deserialize_with = "values::cache_dir")]
    pub cache_dir: RelativePath,
    /// More ignored files that a second checkout needs.
    #[serde(default)]
    pub carry: Patterns,
    /// Steps that make a checkout ready, in order.
    #[serde(default)]
    pub setup: Vec<Step>,
    /// Commands that the agent must not run, and files that it must not change.
    #[serde(default)]
    pub deny: Vec<Rule>,
    /// When a stop goes through unchecked.
    #[serde(default)]
    pub stop: StopRules,
    /// What must pass before the agent stops.
    #[serde(default)]
    pub check: Vec<Check>,
    #[serde(skip)]
    pub sources: Sources,
}

/// The text of each file that a configuration was read from.
pub type Sources = BTreeMap<PathBuf, String>;

fn default_cache_dir() -> RelativePath {
    RelativePath::default().join(".cache/checkrein")
}

impl Config {
    /// Reads the configuration at a checkout's root, if it has one.
    pub fn load(root: &Path) -> Result<Option<Self>, ConfigError> {
        Self::read(root, &|file| fs::read_to_string(root.join(file)))
    }

    /// The same for a linked worktree, which shares the personal file of the checkout at `main`.
    pub fn load_beside(root: &Path, main: &Path) -> Result<Option<Self>, ConfigError> {
        let is_shared =
            |file: &Path| file == Path::new(LOCAL_FILE_NAME) && !root.join(file).exists();
        Self::read(root, &|file| {
            fs::read_to_string(if is_shared(file) { main } else { root }.join(file))
        })
    }

    /// The configuration as it once was.
    pub fn from_sources(root: &Path, sources: &Sources) -> Result<Option<Self>, ConfigError> {
        Self::read(root, &|file| sources.get(file).cloned().ok_or(io::ErrorKind::NotFound.into()))
    }

    fn read(root: &Path, read_file: extends::ReadFile) -> Result<Option<Self>, ConfigError> {
        match extends::resolve(root, read_file) {
            Err(ConfigError::Unreadable(error)) if error.kind() == io::ErrorKind::NotFound => {
                Ok(None)
            }
            resolved => Ok(Some(resolved?.with_defaults())),
        }
    }

    /// The names of the checks that `other` lacks or defines otherwise.
    pub fn checks_altered_in(&self, other: &Self) -> Vec<String> {
        let definition =
            |check: &Check| (serde_json::to_string(check).ok(), check.on.clone(), check.only_new);
        let is_altered =
            |own: &&Check| other.check.iter().all(|it| definition(it) != definition(own));
        let altered = self.check.iter().filter(is_altered);
        altered.map(|check| check.name().to_owned()).collect()
    }

    /// For a text that extends no file.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        Ok(Self::parse_file(FILE_NAME, &normalised(text))?.with_defaults())
    }

    /// What to tell the user if a file of `extends` is not there.
    pub fn missing_notice(&self) -> Option<String> {
        let files = self.missing.first().map(|_| crate::text::some_of(&self.missing))?;
        Some(format!(
            "{FILE_NAME} extends {files}, which is missing, so its steps, rules and checks are off. Install it, or fix `extends`."
        ))
    }

    fn with_defaults(mut self) -> Self {
        for check in &mut self.check {
            check.only_new.get_or_insert(self.stop.only_new);
            let steps = self.setup.iter().filter(|step| step.dir.holds(&check.dir));
            check.step_inputs = steps.map(|step| (step.dir.clone(), step.inputs.clone())).collect();
        }
        self
    }

    fn parse_file(file: &str, text: &str) -> Result<Self, ConfigError> {
        let invalid =
            |error: toml::de::Error| ConfigError::at(file, text, error.span(), error.message());
        let table = toml::de::DeTable::parse(text).map_err(invalid)?;

        let needed = table.get_ref().get("min-version").and_then(|value| value.get_ref().as_str());
        if let Some(needed) = needed.and_then(|needed| Version::try_from(needed.to_owned()).ok())
            && needed > Version::current()
        {
            return Err(ConfigError::TooOld(file.to_owned(), needed));
        }

        let config = Self::deserialize(toml::Deserializer::from(table)).map_err(invalid)?;
        refuse_duplicates(file, text, config.setup.iter().map(|step| &step.name))?;
        refuse_duplicates(file, text, config.check.iter().map(|check| &check.name))?;
        config.refuse_contradictions(file, text)?;
        Ok(config)
    }

    /// Mistakes that only show between the keys of one table.
    fn refuse_contradictions(&self, file: &str, text: &str) -> Result<(), ConfigError> {
        let refuse =
            |name: &Spanned<Name>, why| Err(ConfigError::at(file, text, Some(name.span()), why));
        let of_steps = self.setup.iter().map(|it| (&it.name, &it.dir, &it.inputs, Some(&it.roots)));
        let of_checks =
            self.check.iter().map(|it| (&it.name, &it.dir, &it.inputs, it.files.as_ref()));
        for (name, dir, inputs, more) in of_steps.chain(of_checks) {
            if more.into_iter().chain([inputs]).any(|patterns| patterns.climb_out_of(dir)) {
                return refuse(name, "a `../` pattern leaves the checkout, so it matches nothing");
            }
        }
        let is_empty =
            |it: &Rule| it.commands.is_empty() && it.edits.is_empty() && it.reads.is_empty();
        if let Some(index) = self.deny.iter().position(is_empty) {
            let span = text.match_indices("[[deny]]").nth(index).map(|(at, it)| at..at + it.len());
            let problem = "a rule needs `commands`, `edits` or `reads`";
            return Err(ConfigError::at(file, text, span, problem));
        }
        let mut contradictions =
            self.check.iter().filter_map(|it| Some((&it.name, it.contradiction()?)));
        contradictions.next().map_or(Ok(()), |(name, why)| refuse(name, why))
    }
}

/// What to tell the user if the root has no configuration, but `folder` or one above it has.
pub fn misplaced(root: &Path, folder: &RelativePath) -> Option<String> {
    let has_one =
        |folder: &RelativePath| !folder.is_root() && folder.under(root).join(FILE_NAME).is_file();
    folder.ancestors().find(has_one).map(|folder| {
        format!("{folder}/{FILE_NAME} is not used, so the hooks do nothing. Move it to the repository's root, and give its steps and checks `dir = \"{folder}\"`.")
    })
}

/// A carriage return inside a multi-line `run` would reach the shell.
fn normalised(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

fn refuse_duplicates<'a>(
    file: &str,
    text: &str,
    mut names: impl Iterator<Item = &'a Spanned<Name>>,
) -> Result<(), ConfigError> {
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(name.get_ref().as_str())) {
        Some(name) => {
            Err(ConfigError::at(file, text, Some(name.span()), "this name is used twice"))
        }
        None => Ok(()),
    }
}
