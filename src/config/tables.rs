//! The keys of each table.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::{
    CheckRun, CommandForm, Moment, Name, Patterns, RelativePath, StepRun, Timeout, WholeRun, values,
};

#[derive(Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Step {
    /// Names the step in messages and in `CHECKREIN_SKIP`.
    #[cfg_attr(test, schemars(with = "Name"))]
    pub(super) name: Spanned<Name>,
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
    pub env_from: Option<StepRun>,
    /// Its output is context for the agent, at each start and after each compaction.
    #[serde(default)]
    pub tell: bool,
    /// What it starts lives on after it has ended.
    #[serde(default)]
    pub leave_running: bool,
    /// A command. The step, its `path-from` and its `env-from` run only if it exits 0.
    pub when: Option<StepRun>,
    /// It runs at most once in a session and checkout.
    #[serde(default, skip_serializing)]
    pub once: bool,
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
    /// Files that the agent may not read.
    #[serde(default)]
    pub reads: Patterns,
    /// The command to use in their place, or the one that generates the files.
    pub instead: Option<String>,
    /// Why, in words for the agent.
    pub reason: Option<String>,
    /// Forms that pass: the command itself, or a launcher around it.
    #[serde(default)]
    pub except: Vec<CommandForm>,
    /// The rule holds only on these branches, or for a push to them. `*` matches any text.
    #[serde(default, deserialize_with = "values::some_branches")]
    pub branches: Vec<String>,
    /// A command. The rule holds only if it exits 0.
    pub when: Option<StepRun>,
    /// What happens when the rule holds.
    #[serde(default)]
    pub action: Action,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[default]
    Deny,
    /// The user decides. An agent that cannot ask is denied.
    Ask,
    /// It goes ahead, and the agent is told.
    Warn,
}

impl Rule {
    /// Whether what it matches is denied, whatever the circumstances.
    pub fn is_absolute(&self) -> bool {
        self.action == Action::Deny && self.when.is_none() && self.branches.is_empty()
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        format!("{self:?}") == format!("{other:?}")
    }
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
    /// How long a person waits at a stop. Then the checks go on in the background.
    pub wait: Timeout,
}

#[derive(Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Check {
    /// Names the check in messages, on the command line and in `CHECKREIN_SKIP`.
    #[cfg_attr(test, schemars(with = "Name"))]
    pub(super) name: Spanned<Name>,
    /// A shell command. `{files}` stands for the changed files, `{dirs}` for their folders.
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
    pub(super) only_new: Option<bool>,
    /// A pattern for the JUnit XML that the command writes, from `dir`.
    pub report: Option<String>,
    /// More tries after a new failure.
    #[serde(default)]
    pub retries: u8,
    /// When it runs.
    #[serde(default = "default_moments", skip_serializing)]
    pub on: Vec<Moment>,
    /// Start it in the background once the agent has run tests itself.
    #[serde(default, skip_serializing)]
    pub ahead: bool,
    /// With `false` it runs each time its moment comes, changed files or not.
    #[serde(default = "yes")]
    pub cache: bool,
    /// Checks with the same lock take turns, across all checkouts of the repository.
    #[serde(skip_serializing)]
    pub lock: Option<String>,
    /// The `inputs` of the setup steps for its folder, each with that step's folder.
    #[serde(skip)]
    pub step_inputs: Vec<(RelativePath, Patterns)>,
}

impl Step {
    pub fn name(&self) -> &str {
        self.name.get_ref().as_str()
    }
}

impl Check {
    /// Its `run-all`, or else its `run`.
    pub fn run_on_all(&self) -> &CheckRun {
        self.run_all.as_ref().map_or(&self.run, |all| &all.0)
    }

    pub fn commands(&self) -> impl Iterator<Item = &CheckRun> {
        [&self.run].into_iter().chain(self.run_all.as_ref().map(|all| &all.0))
    }

    pub(super) fn contradiction(&self) -> Option<&'static str> {
        let selects = self.run.placeholder.is_some() || self.run.selects_by_base();
        Some(if self.ahead && self.fix {
            "a check with `fix` cannot run `ahead`: it would rewrite files under the agent"
        } else if self.ahead && !self.on.contains(&Moment::Stop) {
            "`ahead` prepares for the stop, so `on` must hold \"stop\""
        } else if self.ahead && !self.cache {
            "a check with `cache = false` cannot run `ahead`: its result would not be kept"
        } else if self.on.is_empty() {
            "with `on = []` this check never runs: name a moment, such as \"stop\""
        } else if self.run_all.is_some() && !selects {
            "`run-all` stands in for a `run` with `{files}`, `{dirs}` or CHECKREIN_BASE, and this `run` has none"
        } else {
            return None;
        })
    }

    pub fn is_only_new(&self) -> bool {
        self.only_new == Some(true)
    }

    pub fn name(&self) -> &str {
        self.name.get_ref().as_str()
    }
}

impl Default for StopRules {
    fn default() -> Self {
        let (max_blocks, wait) = (NonZeroU32::new(3).expect("not zero"), Duration::from_secs(30));
        Self { max_blocks, skip_idle: true, jobs: None, only_new: true, wait: Timeout(wait) }
    }
}

fn default_moments() -> Vec<Moment> {
    vec![Moment::Stop]
}

fn yes() -> bool {
    true
}
