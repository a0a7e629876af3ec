//! Commits, branches and how they have moved.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;

use super::{Git, Result};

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
    /// The whole entry, by which it is known again.
    pub entry: String,
    /// Since 1970.
    seconds: u64,
}

impl Move {
    fn parse(entry: &str) -> Self {
        let mut fields = entry.splitn(3, ' ');
        let [to, selector, subject] = [(); 3].map(|()| fields.next().unwrap_or_default());
        let (action, detail) = subject.split_once(": ").unwrap_or((subject, ""));
        let time = selector.trim_end_matches('}').rsplit('{').next();
        Self {
            to: to.into(),
            action: action.into(),
            is_fast_forward: !action.starts_with("commit")
                && detail.to_lowercase().starts_with("fast-forward"),
            entry: entry.into(),
            seconds: time.and_then(|time| time.parse().ok()).unwrap_or_default(),
        }
    }

    /// Whether it went to commits that were already there: a checkout, or a pull that made none.
    pub fn brings_a_branch(&self) -> bool {
        self.action == "checkout" || (self.is_fast_forward && self.action.starts_with("pull"))
    }

    pub fn is_after(&self, time: SystemTime) -> bool {
        SystemTime::UNIX_EPOCH + Duration::from_secs(self.seconds) > time
    }

    pub fn is_push(&self) -> bool {
        self.action == "update by push"
    }

    /// Whether it made the commit, as opposed to going to one that was already there.
    pub fn made_the_commit(&self) -> bool {
        let command = self.action.split(' ').next().unwrap_or_default();
        let only_goes =
            ["(start)", "(finish)", "(abort)"].iter().any(|end| self.action.ends_with(end));
        let is_making =
            ["commit", "merge", "pull", "rebase", "cherry-pick", "revert", "am"].contains(&command);
        is_making && !only_goes && !self.is_fast_forward
    }
}

impl Git<'_> {
    /// The commit that `revision` names, if any.
    pub fn commit(self, revision: &str) -> Result<Option<String>> {
        let commit = format!("{revision}^{{commit}}");
        self.answer(&["rev-parse", "--quiet", "--verify", "--end-of-options", &commit])
    }

    /// Its name depends on the repository's hash function.
    pub fn empty_tree(self) -> Result<String> {
        self.line(&["hash-object", "-t", "tree", "--stdin"])
    }

    /// Where `commit` meets a merge of `heads`. Empty if they do not meet, or if one names nothing.
    pub fn merge_bases(self, commit: &str, heads: &[&str]) -> Result<Vec<String>> {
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
    pub fn independent(self, commits: &[&str]) -> Result<Vec<String>> {
        let kept = self.line(&[&["merge-base", "--independent"], commits].concat())?;
        Ok(kept.lines().map(str::to_owned).collect())
    }

    /// The commits that lead to `tip` and to none of `known`.
    pub fn commits_since(self, tip: &str, known: &[&str]) -> Result<Vec<String>> {
        let args = [&["rev-list", "--ignore-missing", tip, "--not"], known, &["--"]].concat();
        Ok(self.line(&args)?.lines().map(str::to_owned).collect())
    }

    /// The branches whose full names match `patterns`, in which `*` stands for one name.
    pub fn branches(self, patterns: &[&str]) -> Result<Vec<Branch>> {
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
    pub fn moves(self, name: &str) -> Result<Vec<Move>> {
        Ok(self.reflog(name, "--max-count=2000")?.lines().map(Move::parse).collect())
    }

    /// Those of every branch, and of `HEAD` in every work tree.
    pub fn all_moves(self) -> Result<Vec<Move>> {
        Ok(self.reflog("--all", "--max-count=100000")?.lines().map(Move::parse).collect())
    }

    /// The same for `HEAD`, which may have no commit yet.
    pub fn head_moves(self, most: usize) -> Result<Vec<Move>> {
        match self.reflog("HEAD", &format!("--max-count={most}")) {
            Err(_) if self.commit("HEAD")?.is_none() => Ok(Vec::new()),
            log => Ok(log?.lines().map(Move::parse).collect()),
        }
    }

    fn reflog(self, name: &str, limit: &str) -> Result<String> {
        let format = "--format=%H %gd %gs";
        let start = ["log", "--walk-reflogs", "--no-show-signature", "--date=unix"];
        self.line(&[start, [limit, format, name, "--"]].concat())
    }

    /// A file that is written whenever `HEAD` moves.
    pub fn reflog_file(self) -> PathBuf {
        let tables = self.0.git_dir.join("reftable/tables.list");
        if tables.exists() { tables } else { self.0.git_dir.join("logs/HEAD") }
    }

    /// `tip`, its first parent, and so on.
    pub fn first_parents(self, tip: &str) -> Result<Vec<String>> {
        let listing = self.line(&["rev-list", "--first-parent", "--max-count=2000", tip, "--"])?;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    /// Whether `remote`, as far as we know of it, lacks `tip`. With `None`, whether all remotes do.
    pub fn is_unpushed(self, tip: &str, remote: Option<&str>) -> Result<bool> {
        let known = remote.map_or("--remotes".to_owned(), |remote| format!("--remotes={remote}"));
        Ok(!self.line(&["rev-list", "--max-count=1", tip, "--not", &known, "--"])?.is_empty())
    }

    /// The short name of the branch that `HEAD` is on.
    pub fn current_branch(self) -> Result<Option<String>> {
        self.answer(&["symbolic-ref", "--quiet", "--short", "HEAD"])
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
