//! What we remember of an agent's session in one checkout: how it found the checkout, where its
//! turn stands, and how often we have blocked it. The hook and the command line share this.

mod blocks;
mod memory;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use blocks::{Blocked, Exchange, ExchangeMark};
pub use memory::Memory;

use crate::check::{Base, Before, Request, Snapshot, Start};
use crate::config::{Moment, RelativePath};
use crate::git;
use crate::store::{TreeId, Trees};
use crate::workspace::{JobError, Workspace};

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Session {
    pub began: Option<SystemTime>,
    pub start: Option<Start>,
    pub before: Before,
    /// The digest of `checkrein.toml` as the user last knew it; `None` once it has vanished.
    pub config: Option<String>,
    /// The subagent for which this worktree was made.
    pub owner: Option<String>,
    /// The folders that setup has seen to.
    pub folders: BTreeSet<RelativePath>,
    /// The failed attempts of setup that the agent has heard of.
    pub told: BTreeSet<SystemTime>,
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
    /// The tree on which the first of them failed.
    pub failing_since: Option<TreeId>,
    blocked: Option<Blocked>,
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
        let mut session = Self {
            began: Some(SystemTime::now()),
            start: Start::now(workspace.git(), workspace.config.base.as_deref(), is_early).ok(),
            config: Some(workspace.config.digest.clone()),
            turn: if is_early { Turn::Awaited } else { Turn::Open },
            ..Self::default()
        };
        let _ = session.record_starting_tree(workspace, arrival);
        session
    }

    /// Takes the work tree as it is now for the user's, unless the agent may have touched it.
    pub fn record_starting_tree(
        &mut self,
        workspace: &Workspace,
        arrival: Arrival,
    ) -> Result<(), JobError> {
        if workspace.config.check.is_empty() || arrival == Arrival::Late(None) {
            return Ok(());
        }
        let (head, snapshot) =
            git::both(|| Base::head(workspace.git()), || self.snapshot(workspace));
        let snapshot = snapshot?;
        if matches!(arrival, Arrival::Late(Some(time)) if !snapshot.is_older_than(time)) {
            return Ok(());
        }
        self.state_at_start = Some(snapshot.digest());
        let trees = Trees::of(&workspace.checkout);
        trees.prune();
        self.before.starting_tree = trees.save(&snapshot.against(head?)?.tree()).ok();
        Ok(())
    }

    pub fn request<'a>(&self, workspace: &'a Workspace, moment: Moment) -> Request<'a> {
        Request::at(workspace, moment, self.before.clone())
    }

    pub fn snapshot(&self, workspace: &Workspace) -> Result<Snapshot, JobError> {
        Snapshot::since(workspace, self.start.as_ref())
    }

    /// Whether a work tree with this digest holds nothing of the agent's that awaits a check.
    pub fn is_idle(&self, state: &str) -> bool {
        [&self.state_at_start, &self.state_settled]
            .iter()
            .any(|known| known.as_deref() == Some(state))
    }
}
