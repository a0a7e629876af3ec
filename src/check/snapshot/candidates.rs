//! The branches that could be the base, and whether a session has moved one of them.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::{self, Branch, Git};

/// The repository's history as a session first found it.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Start {
    /// `None` before the first commit.
    pub head: Option<String>,
    /// The commit of each candidate, by its full name.
    tips: BTreeMap<String, String>,
    /// We saw the session begin here, so none of its work can be in `head`.
    pub is_witnessed: bool,
}

/// What stands in for a candidate that holds, or may come to hold, the session's own commits.
pub struct Replacement {
    /// The candidate's commit before the session moved it, if it had one.
    pub earlier_tip: Option<String>,
}

impl Start {
    pub fn now(git: Git, configured: Option<&str>, is_witnessed: bool) -> Result<Self> {
        let ((version, head), (usual, named)) = git::both(
            || (git.verify_version(), git.commit("HEAD")),
            || git::both(|| usual(git), || configured.map(|name| named(git, name)).transpose()),
        );
        version?;
        let branches = usual?.into_iter().chain(named?.into_iter().flatten());
        let tips = branches.map(|branch| (branch.name, branch.commit)).collect();
        Ok(Self { head: head?, tips, is_witnessed })
    }

    /// `None` if `branch` holds only other people's work. A fetch or a pull leaves it that way.
    pub(super) fn replace(&self, git: Git, branch: &Branch) -> Result<Option<Replacement>> {
        let at_start = self.tips.get(&branch.name);
        let has_moved = at_start != Some(&branch.commit);
        if branch.is_local() {
            let is_ours = branch.is_current || (has_moved && self.has_committed_to(git, branch)?);
            return Ok(is_ours.then(|| Replacement { earlier_tip: at_start.cloned() }));
        }
        if !has_moved {
            return Ok(None);
        }
        // `origin/HEAD` has no record of pushes; the branch that it stands for does.
        let moves =
            git.moves(&git.line(&["rev-parse", "--symbolic-full-name", &branch.name])?)?;
        let count = moves.iter().take_while(|step| Some(&step.to) != at_start).count();
        let first_push = moves[..count].iter().rposition(|step| step.is_push());
        Ok(first_push.map(|push| Replacement {
            earlier_tip: moves.get(push + 1).map(|step| &step.to).or(at_start).cloned(),
        }))
    }

    /// Whether `branch` has gained a commit that was made in this checkout since the start.
    fn has_committed_to(&self, git: Git, branch: &Branch) -> Result<bool> {
        if git.commit("HEAD")?.is_none() {
            return Ok(false);
        }
        let known = self.head.iter().chain(self.tips.values()).map(String::as_str);
        let gained = git.commits_since(&branch.commit, &known.collect::<Vec<_>>())?;
        let moves = git.moves("HEAD")?;
        let made: HashSet<_> =
            moves.iter().filter(|step| step.made_the_commit()).map(|step| &step.to).collect();
        // With no reflog we cannot tell, and checking too much is the smaller mistake.
        Ok(gained.iter().any(|commit| moves.is_empty() || made.contains(commit)))
    }
}

/// The branch called `name`, here and on every remote. The remotes' come first.
pub fn named(git: Git, name: &str) -> Result<Vec<Branch>> {
    let patterns = ["", "refs/heads/", "refs/remotes/", "refs/remotes/*/"];
    let patterns = patterns.map(|start| format!("{start}{name}"));
    let wanted = if name.starts_with("refs/") { &patterns[..1] } else { &patterns[1..] };
    let mut branches = git.branches(&wanted.iter().map(String::as_str).collect::<Vec<_>>())?;
    branches.sort_by_key(Branch::is_local);
    Ok(branches)
}

/// Each remote's default branch, then a local `main` and `master`.
pub fn usual(git: Git) -> Result<Vec<Branch>> {
    let of_remotes = ["refs/remotes/*/HEAD", "refs/remotes/*/main", "refs/remotes/*/master"];
    let mut branches =
        git.branches(&[&of_remotes[..], &["refs/heads/main", "refs/heads/master"]].concat())?;
    // Git lists them by name, so a remote's `HEAD` comes before its `main`, and that before `master`.
    let mut remotes = HashSet::new();
    branches.retain(|branch| {
        branch.is_local() || remotes.insert(branch.name.split('/').nth(2).map(str::to_owned))
    });
    branches.sort_by_key(|branch| (branch.is_local(), !branch.short_name().starts_with("origin/")));
    Ok(branches)
}
