//! The commit that changes are measured from.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::git::{Git, GitError};

const USUAL_BRANCHES: [&str; 5] = [
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
];

#[derive(Clone)]
pub struct Base {
    pub commit: String,
    pub source: Source,
}

#[derive(Clone, PartialEq)]
pub enum Source {
    MergeBase(String),
    SessionStart,
    Head,
    EmptyTree,
}

/// `HEAD` as a session first found it.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub enum StartingHead {
    Commit(String),
    Unborn,
}

impl StartingHead {
    pub fn now(git: Git) -> Result<Self, GitError> {
        Ok(git.commit("HEAD")?.map_or(Self::Unborn, Self::Commit))
    }
}

impl Base {
    /// The merge base of `HEAD` with `revision`, if they have one.
    pub fn with(git: Git, revision: &str) -> Result<Option<Self>, GitError> {
        let name = revision.trim_start_matches("refs/remotes/").trim_start_matches("refs/heads/");
        Ok(git
            .merge_base(revision)?
            .map(|commit| Self { commit, source: Source::MergeBase(name.to_owned()) }))
    }

    /// The best base there is. Nothing is ever fetched.
    pub fn find(
        git: Git,
        configured: Option<&str>,
        start: Option<&StartingHead>,
    ) -> Result<Self, GitError> {
        if let Some(configured) = configured
            && let Some(base) = Self::with(git, configured)?
        {
            return Ok(base);
        }
        let branches = git.branches(&USUAL_BRANCHES)?;
        for name in USUAL_BRANCHES {
            if branches.iter().any(|branch| branch.name == name && !branch.is_current)
                && let Some(base) = Self::with(git, name)?
            {
                return Ok(base);
            }
        }
        if let Some(StartingHead::Commit(start)) = start
            && let Some(commit) = git.commit(start)?
        {
            return Ok(Self { commit, source: Source::SessionStart });
        }
        if start != Some(&StartingHead::Unborn)
            && let Some(commit) = git.commit("HEAD")?
        {
            return Ok(Self { commit, source: Source::Head });
        }
        Ok(Self { commit: git.empty_tree()?, source: Source::EmptyTree })
    }
}

impl fmt::Display for Base {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commit = &self.commit[..self.commit.len().min(12)];
        match &self.source {
            Source::MergeBase(branch) => {
                write!(formatter, "{commit}, the merge base with {branch}")
            }
            Source::SessionStart => write!(formatter, "{commit}, HEAD at the session's start"),
            Source::Head => write!(formatter, "{commit}, HEAD"),
            Source::EmptyTree => write!(formatter, "{commit}, the empty tree"),
        }
    }
}
