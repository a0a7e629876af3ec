//! Tells the project's commits from a stranger's, such as those of a fork's pull request.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::BTreeSet;
use crate::git::{self, Git};

/// What the user vouched for by starting the session.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Trust {
    head: Option<String>,
    remotes: BTreeSet<String>,
}

impl Trust {
    pub fn now(git: Git) -> Result<Self> {
        let (head, remotes) = git::both(|| git.commit("HEAD"), || git.line(&["remote"]));
        let remotes = remotes?.lines().chain(["origin"]).map(str::to_owned).collect();
        Ok(Self { head: head?, remotes })
    }

    /// Whether all that is checked out was there at the start, is on a branch of the project's
    /// remotes, or was made in this clone.
    pub fn covers_checkout(&self, git: Git) -> Result<bool> {
        let mut args: Vec<String> =
            ["rev-list", "--ignore-missing", "HEAD"].map(String::from).into();
        args.extend(git.merge_heads());
        args.push("--not".to_owned());
        args.extend(self.head.clone());
        for remote in &self.remotes {
            // People fetch pull requests to such names, but they are no branches of the project.
            let names = ["pr", "pull", "mr", "merge-requests"];
            args.extend(names.map(|name| format!("--exclude={remote}/{name}/[0-9]*")));
            args.push(format!("--remotes={remote}"));
        }
        args.push("--".to_owned());
        let unknown = git.line(&args.iter().map(String::as_str).collect::<Vec<_>>())?;
        if unknown.is_empty() {
            return Ok(true);
        }
        let moves = git.all_moves()?;
        let made: HashSet<_> =
            moves.iter().filter(|it| it.made_the_commit()).map(|it| it.to.as_str()).collect();
        // With no reflog nothing can be told, and the agent's own commits must still be checked.
        Ok(moves.is_empty() || unknown.lines().all(|commit| made.contains(commit)))
    }
}
