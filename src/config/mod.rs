//! `checkrein.toml`: its keys, and reading it into values that are known to be valid.

mod error;
mod patterns;
mod run;
#[cfg(test)]
mod schema;
mod values;

use std::collections::{BTreeMap, HashSet};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use toml::Spanned;

pub use error::ConfigError;
pub use patterns::{Matcher, Patterns};
pub use run::{CheckRun, Placeholder, StepRun, WholeRun};
pub use values::{CommandForm, Moment, Name, RelativePath, Timeout, Version, is_variable_name};

pub const FILE_NAME: &str = "checkrein.toml";

/// The hooks that keep a coding agent on the rails in this repository.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(title = "checkrein.toml"))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// The oldest checkrein that can read this file.
    #[serde(rename = "min-version")]
    _min_version: Option<Version>,
    /// The branch that changes are measured from.
    pub base: Option<String>,
    /// Where passes and full logs are kept.
    #[serde(default = "default_cache_dir", deserialize_with = "values::cache_dir")]
    pub cache_dir: RelativePath,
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
    /// Identifies the file's text, so that a session can notice an edit.
    #[serde(skip)]
    pub digest: String,
}

#[derive(Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Step {
    /// Names the step in messages and in `CHECKREIN_SKIP`.
    #[cfg_attr(test, schemars(with = "Name"))]
    name: Spanned<Name>,
    /// The command, for `sh -ec`.
    pub run: StepRun,
    /// The folder to run in.
    #[serde(default)]
    pub dir: RelativePath,
    /// More environment variables, taken literally.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// How long it may take.
    #[serde(default)]
    pub timeout: Timeout,
    /// Files whose change makes the last success stale.
    #[serde(default)]
    pub inputs: Patterns,
    /// A failure is a warning.
    #[serde(default)]
    pub optional: bool,
    /// Paths that must exist for the last success to count.
    #[serde(default)]
    pub outputs: Vec<String>,
    /// Also run in the nearest subfolder, at or above the agent's, that has one of these tracked.
    #[serde(default)]
    pub roots: Patterns,
    /// A command that prints folders, one a line, to put first on `PATH`.
    pub path_from: Option<StepRun>,
    /// A command that prints `NAME=value` lines, for later steps, checks and the agent's shell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env_from: Option<StepRun>,
    /// Its output is context for the agent, at each start and after each compaction.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tell: bool,
    /// What it starts lives on after it has ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leave_running: bool,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Each a program with optional leading words, such as "pip install".
    #[serde(default, deserialize_with = "values::some_commands")]
    pub commands: Vec<CommandForm>,
    /// Files that the agent may not change.
    #[serde(default)]
    pub edits: Patterns,
    /// The command to use in their place, or the one that generates the files.
    pub instead: Option<String>,
    /// Why, in words for the agent.
    pub reason: Option<String>,
    /// Forms that pass: the command itself, or a launcher around it.
    #[serde(default)]
    pub except: Vec<CommandForm>,
}

#[derive(Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct StopRules {
    /// Blocks in a row before the stop goes through.
    pub max_blocks: NonZeroU32,
    /// Run nothing when the checkout is as at the session's start or its last checked stop.
    pub skip_idle: bool,
    /// How many checks run at once. By default, as many as there are cores, and at least 2.
    pub jobs: Option<NonZeroUsize>,
    /// A failure that was there before the agent's work does not block.
    pub only_new: bool,
}

#[derive(Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Check {
    /// Names the check in messages, on the command line and in `CHECKREIN_SKIP`.
    #[cfg_attr(test, schemars(with = "Name"))]
    name: Spanned<Name>,
    /// The command, for `sh -ec`. `{files}` stands for the changed files, `{dirs}` for their folders.
    pub run: CheckRun,
    /// The folder to run in.
    #[serde(default)]
    pub dir: RelativePath,
    /// More environment variables, taken literally.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// How long it may take, all batches together.
    #[serde(default)]
    pub timeout: Timeout,
    /// Files whose change makes the check run on every file.
    #[serde(default)]
    pub inputs: Patterns,
    /// The changes that this check is about; by default, all in `dir`.
    pub files: Option<Patterns>,
    /// It may rewrite files.
    #[serde(default)]
    pub fix: bool,
    /// Any output is a failure.
    #[serde(default)]
    pub fail_on_output: bool,
    /// Runs in place of `run` when a list of files cannot stand for the change.
    pub run_all: Option<WholeRun>,
    /// A failure that was there before the agent's work does not block. By default, as in `[stop]`.
    #[serde(skip_serializing)]
    only_new: Option<bool>,
    /// More tries after a failure.
    #[serde(default)]
    pub retries: u8,
    /// When it runs.
    #[serde(default = "default_moments", skip_serializing)]
    pub on: Vec<Moment>,
    /// Run it in the background while the agent works.
    #[serde(default, skip_serializing)]
    pub ahead: bool,
    /// Checks with the same lock take turns, across all checkouts of the repository.
    #[serde(skip_serializing)]
    pub lock: Option<String>,
}

impl Step {
    pub fn name(&self) -> &str {
        self.name.get_ref().as_str()
    }
}

impl Check {
    pub fn is_only_new(&self) -> bool {
        self.only_new == Some(true)
    }

    pub fn name(&self) -> &str {
        self.name.get_ref().as_str()
    }
}

impl Default for StopRules {
    fn default() -> Self {
        Self { max_blocks: NonZeroU32::MIN, skip_idle: false, jobs: None, only_new: false }
    }
}

fn default_moments() -> Vec<Moment> {
    vec![Moment::Stop]
}

fn default_cache_dir() -> RelativePath {
    RelativePath::default().join(".cache/checkrein")
}

impl Config {
    /// Reads the configuration at a checkout's root, if it has one.
    pub fn load(root: &Path) -> Result<Option<Self>, ConfigError> {
        match fs::read_to_string(root.join(FILE_NAME)) {
            Ok(text) => Self::parse(&text).map(Some),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(ConfigError::Unreadable(error)),
        }
    }

    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        // A carriage return inside a multi-line `run` would reach the shell.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let invalid =
            |error: toml::de::Error| ConfigError::at(&text, error.span(), error.message());
        let table = toml::de::DeTable::parse(&text).map_err(invalid)?;

        let needed = table.get_ref().get("min-version").and_then(|value| value.get_ref().as_str());
        if let Some(needed) = needed.and_then(|needed| Version::try_from(needed.to_owned()).ok())
            && needed > Version::current()
        {
            return Err(ConfigError::TooOld(needed));
        }

        let mut config = Self::deserialize(toml::Deserializer::from(table)).map_err(invalid)?;
        refuse_duplicates(&text, config.setup.iter().map(|step| &step.name))?;
        refuse_duplicates(&text, config.check.iter().map(|check| &check.name))?;
        config.refuse_contradictions(&text)?;
        for check in &mut config.check {
            check.only_new.get_or_insert(config.stop.only_new);
        }
        config.digest = crate::digest::of_text(&text);
        Ok(config)
    }

    /// Mistakes that only show between the keys of one table.
    fn refuse_contradictions(&self, text: &str) -> Result<(), ConfigError> {
        let refuse = |name: &Spanned<Name>, why| Err(ConfigError::at(text, Some(name.span()), why));
        let of_steps = self
            .setup
            .iter()
            .map(|step| (&step.name, &step.dir, [Some(&step.inputs), Some(&step.roots)]));
        let of_checks = self
            .check
            .iter()
            .map(|check| (&check.name, &check.dir, [Some(&check.inputs), check.files.as_ref()]));
        for (name, dir, lists) in of_steps.chain(of_checks) {
            if lists.into_iter().flatten().any(|patterns| patterns.climb_out_of(dir)) {
                return refuse(
                    name,
                    "a `../` pattern of this one leaves the checkout, so it matches nothing",
                );
            }
        }
        if let Some(index) =
            self.deny.iter().position(|rule| rule.commands.is_empty() && rule.edits.is_empty())
        {
            let span =
                text.match_indices("[[deny]]").nth(index).map(|(at, header)| at..at + header.len());
            return Err(ConfigError::at(text, span, "a rule needs `commands` or `edits`"));
        }
        for check in &self.check {
            if check.ahead && check.fix {
                return refuse(
                    &check.name,
                    "a check with `fix` cannot run `ahead`: it would rewrite files under the agent",
                );
            }
            if check.ahead && !check.on.contains(&Moment::Stop) {
                return refuse(
                    &check.name,
                    "`ahead` prepares for the stop, so `on` must hold \"stop\"",
                );
            }
            if check.on.is_empty() {
                return refuse(
                    &check.name,
                    "with `on = []` this check never runs: name a moment, such as \"stop\"",
                );
            }
            if check.run_all.is_some()
                && check.run.placeholder.is_none()
                && !check.run.selects_by_base()
            {
                return refuse(
                    &check.name,
                    "`run-all` stands in for a `run` with `{files}`, `{dirs}` or CHECKREIN_BASE, and this `run` has none",
                );
            }
        }
        Ok(())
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

fn refuse_duplicates<'a>(
    text: &str,
    mut names: impl Iterator<Item = &'a Spanned<Name>>,
) -> Result<(), ConfigError> {
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(name.get_ref().as_str())) {
        Some(name) => Err(ConfigError::at(text, Some(name.span()), "this name is used twice")),
        None => Ok(()),
    }
}
