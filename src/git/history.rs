//! Commits, branches and how they have moved.

use std::fs;

use bstr::ByteSlice;

use super::{Git, GitError};

pub struct Branch {
    /// In full, such as `refs/remotes/origin/main`.
    pub name: String,
    pub commit: String,
    pub is_current: bool,
}

impl Branch {
    pub fn is_local(&self) -> bool {
        self.name.starts_with("refs/heads/")
    }

    pub fn short_name(&self) -> &str {
        self.name.splitn(3, '/').last().unwrap_or_default()
    }
}

/// One entry of a reflog.
pub struct Move {
    pub to: String,
    /// What git wrote before the colon: `commit (amend)`, `pull`, `update by push`.
    action: String,
    is_fast_forward: bool,
}

impl Move {
    pub fn is_push(&self) -> bool {
        self.action == "update by push"
    }

    /// Whether it made the commit, as opposed to going to one that was already there.
    pub fn made_the_commit(&self) -> bool {
        let only_goes = ["checkout", "reset", "clone"].contains(&self.action.as_str())
            || ["(start)", "(finish)", "(abort)"].iter().any(|end| self.action.ends_with(end));
        !only_goes && !self.is_fast_forward && !self.action.is_empty()
    }
}

impl Git<'_> {
    /// The commit that `revision` names, if any.
    pub fn commit(self, revision: &str) -> Result<Option<String>, GitError> {
        let commit = format!("{revision}^{{commit}}");
        self.answer(&["rev-parse", "--quiet", "--verify", "--end-of-options", &commit])
    }

    /// Its name depends on the repository's hash function.
    pub fn empty_tree(self) -> Result<String, GitError> {
        self.line(&["hash-object", "-t", "tree", "--stdin"])
    }

    /// Where `commit` meets a merge of `heads`. Empty if they do not meet, or if one names nothing.
    pub fn merge_bases(self, commit: &str, heads: &[&str]) -> Result<Vec<String>, GitError> {
        match self.answer(&[&["merge-base", "--all", commit], heads].concat()) {
            Ok(Some(bases)) => Ok(bases.lines().map(str::to_owned).collect()),
            // Some versions of git give this answer for a damaged history too.
            Ok(None) => self
                .output(&[&["rev-list", "--quiet", commit], heads, &["--"]].concat())
                .map(|_| Vec::new()),
            Err(_) if self.commit(commit)?.is_none() || self.commit(heads[0])?.is_none() => {
                Ok(Vec::new())
            }
            Err(error) => Err(error),
        }
    }

    /// Those of `commits` that are no ancestor of another.
    pub fn independent(self, commits: &[&str]) -> Result<Vec<String>, GitError> {
        let kept = self.line(&[&["merge-base", "--independent"], commits].concat())?;
        Ok(kept.lines().map(str::to_owned).collect())
    }

    /// The commits that lead to `tip` and to none of `known`.
    pub fn commits_since(self, tip: &str, known: &[&str]) -> Result<Vec<String>, GitError> {
        let args = [&["rev-list", "--ignore-missing", tip, "--not"], known, &["--"]].concat();
        Ok(self.line(&args)?.lines().map(str::to_owned).collect())
    }

    /// The branches whose full names match `patterns`, in which `*` stands for one name.
    pub fn branches(self, patterns: &[&str]) -> Result<Vec<Branch>, GitError> {
        let format = "--format=%(HEAD)%(objectname) %(refname)";
        let output = self.output(&[&["for-each-ref", format], patterns].concat())?;
        let branches = output.lines().filter_map(|line| {
            let (commit, name) = line[1..].to_str().ok()?.split_once(' ')?;
            Some(Branch { name: name.into(), commit: commit.into(), is_current: line[0] == b'*' })
        });
        // To git, `refs/heads/main` also matches `refs/heads/main/topic`.
        let is_wanted = |branch: &Branch| {
            patterns.iter().any(|pattern| fast_glob::glob_match(pattern, &branch.name))
        };
        Ok(branches.filter(is_wanted).collect())
    }

    /// How `name` has moved, the latest first. Empty where git keeps no reflog.
    pub fn moves(self, name: &str) -> Result<Vec<Move>, GitError> {
        let log = self.line(&[
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--max-count=2000",
            "--format=%H %gs",
            name,
            "--",
        ])?;
        let moves = log.lines().map(|line| {
            let (to, subject) = line.split_once(' ').unwrap_or((line, ""));
            let (action, detail) = subject.split_once(": ").unwrap_or((subject, ""));
            let is_fast_forward =
                !action.starts_with("commit") && detail.starts_with("Fast-forward");
            Move { to: to.into(), action: action.into(), is_fast_forward }
        });
        Ok(moves.collect())
    }

    /// The commits that are being merged into `HEAD`.
    pub fn merge_heads(self) -> Vec<String> {
        self.commits_in("MERGE_HEAD")
    }

    /// Of a rebase that has stopped half-way: the branch as it was, and the commit that it moves onto.
    pub fn rebase(self) -> Option<(String, String)> {
        ["rebase-merge", "rebase-apply"].iter().find_map(|folder| {
            let read = |name| self.commits_in(&format!("{folder}/{name}")).pop();
            read("orig-head").zip(read("onto"))
        })
    }

    fn commits_in(self, file: &str) -> Vec<String> {
        let text = fs::read_to_string(self.0.git_dir.join(file)).unwrap_or_default();
        let is_commit = |word: &&str| word.bytes().all(|byte| byte.is_ascii_hexdigit());
        text.split_whitespace().filter(is_commit).map(str::to_owned).collect()
    }
}
