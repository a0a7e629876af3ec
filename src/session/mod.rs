//! What we remember of an agent's session in one checkout: how it found the checkout, where its
//! turn stands, and how often we have blocked it. The hook and the command line share this.

mod blocks;
mod memory;
mod others;
mod step;
pub mod terms;
mod trust;
mod users_work;

use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::check::{Base, Baseline, Snapshot, Start};
use crate::config::RelativePath;
use crate::git;
use crate::spare::carry;
use crate::store::{Content, TreeId, Trees};
use crate::workspace::Workspace;
pub use blocks::{Blocked, Exchange, ExchangeMark};
pub use memory::Memory;
pub use others::{Reflog, between_turns, current_baseline};
pub use step::Change;
pub use users_work::UsersWork;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Session {
    pub began: Option<SystemTime>,
    pub start: Option<Start>,
    pub baseline: Baseline,
    pub reflog: Option<Reflog>,
    pub users_work: UsersWork,
    /// The subagent for which this worktree was made.
    pub owner: Option<String>,
    /// The folders that setup has seen to.
    pub folders: BTreeSet<RelativePath>,
    /// The failed attempts of setup that the agent has heard of.
    pub told: BTreeSet<SystemTime>,
    /// The labels of the steps with `once` that have run.
    pub steps_done: BTreeSet<String>,
    /// The rules, by their first pattern, whose generator the agent has run.
    pub generated: BTreeSet<String>,
    /// Warnings for an agent that can hear them only after its tool has run.
    pub postponed: Option<String>,
    pub is_setup_failed: bool,
    pub is_setup_waived: bool,
    /// The file through which the session's start could reach the agent's shell.
    pub shell_file: Option<PathBuf>,
    pub turn: Turn,
    /// Digests of the work tree in which none of the agent's work awaits a check.
    pub state_at_start: Option<String>,
    pub state_settled: Option<String>,
    /// The checks that failed when they last ran.
    pub failing: Vec<String>,
    blocked: Option<Blocked>,
    /// The work tree as the last turn left it, until the agent goes on.
    pub tree_left: Option<TreeId>,
    /// The files that it has written since a stop last went through with no failure.
    pub written: BTreeSet<String>,
    /// What its edit tool last left in each file.
    pub edits: BTreeMap<String, Content>,
    /// `HEAD` before a command whose commit could not be foreseen.
    pub head_before_command: Option<String>,
    /// The checks that wrote files while they ran ahead, each with a notice for the user.
    pub not_ahead: BTreeMap<String, String>,
    /// A stop has gone through before these checks had a verdict.
    pub late: Option<Late>,
    /// What came to light when nobody could be told.
    pub unsaid: Option<String>,
    /// The work tree at a prompt that found nothing due, for as long as the agent has only read.
    pub tree_at_prompt: Option<TreeId>,
    pub is_check_waived: bool,
    /// Digests of the notices that the user has had.
    pub notices: BTreeSet<String>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Late {
    pub since: SystemTime,
    pub checks: Vec<String>,
}

/// Where the agent's turn stands in this checkout.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
pub enum Turn {
    /// No prompt has come yet.
    #[default]
    Awaited,
    /// The agent may have made changes that no stop has dealt with.
    Open,
    Closed,
}

/// How early in a session we first hear of a checkout.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    BeforeAnyWork,
    /// The agent may already have worked here, though not before this time, if it is known.
    Late(Option<SystemTime>),
}

impl Session {
    /// If git fails here it fails at the stop too, where the user is told.
    pub fn begin(workspace: &Workspace, arrival: Arrival) -> Self {
        let is_early = arrival == Arrival::BeforeAnyWork;
        let (git, has_only_new) = (workspace.git(), workspace.has_only_new());
        let (reflog, start) = git::both(
            || has_only_new.then(|| Reflog::now(git).ok()).flatten(),
            || Start::now(git, workspace.config.base.as_deref(), is_early).ok(),
        );
        let (began, turn) =
            (Some(SystemTime::now()), if is_early { Turn::Awaited } else { Turn::Open });
        let session = Self { began, start, reflog, turn, ..Self::default() };
        let found = session.starting_tree(workspace, arrival).ok().flatten();
        found.into_iter().fold(session, Self::step)
    }

    /// Takes the work tree as it is now for the user's, unless the agent may have touched it.
    pub fn starting_tree(&self, workspace: &Workspace, arrival: Arrival) -> Result<Option<Change>> {
        if arrival == Arrival::Late(None) {
            return Ok(None);
        }
        let others = || (Base::head(workspace.git()), save_ignored(workspace));
        let ((head, ignored), snapshot) = git::both(others, || self.snapshot(workspace));
        let snapshot = snapshot?;
        if matches!(arrival, Arrival::Late(Some(time)) if !snapshot.is_older_than(time)) {
            return Ok(None);
        }
        let state = snapshot.digest();
        let tree = Trees::of(&workspace.checkout).save(&snapshot.against(head?)?.tree()).ok();
        Ok(Some(Change::Started { state, tree, ignored, settings: snapshot.settings }))
    }

    /// Whether what happens in the checkout now is the agent's doing, as far as we have noted.
    pub fn is_at_work(&self) -> bool {
        self.turn == Turn::Open && self.tree_left.is_none()
    }

    fn trees(&self) -> impl Iterator<Item = &TreeId> {
        let UsersWork { kept, lost, .. } = &self.users_work;
        let own = [&self.tree_left, &self.tree_at_prompt, kept, lost];
        self.baseline.trees().chain(own.into_iter().flatten())
    }

    pub fn snapshot(&self, workspace: &Workspace) -> Result<Snapshot> {
        Snapshot::since(workspace, self.start.as_ref())
    }

    /// Whether a work tree with this digest holds nothing of the agent's that awaits a check.
    pub fn is_idle(&self, state: &str) -> bool {
        [&self.state_at_start, &self.state_settled]
            .iter()
            .any(|known| known.as_deref() == Some(state))
    }
}

/// Only a comparison needs them, so without one no secret is stored.
fn save_ignored(workspace: &Workspace) -> Option<TreeId> {
    workspace.has_only_new().then_some(())?;
    let files = carry::ignored_files(&workspace.checkout, &workspace.config).ok()?;
    Trees::of(&workspace.checkout).save(&files).ok()
}
