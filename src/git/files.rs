//! The files of the work tree, and how they differ from a commit.

use std::collections::BTreeSet;
use std::process::Command;

use bstr::{BString, ByteSlice};

use super::index::PrivateIndex;
use super::{Git, GitError, Result, TIME_LIMIT, both, succeeded};
use crate::process;

/// One record for each path, whatever the user's settings say.
const RAW_DIFF: &str = "diff --raw -z --no-abbrev --no-renames --no-relative --no-ext-diff \
    --no-color --ignore-submodules=none";

pub type Paths = BTreeSet<BString>;

/// Paths from the checkout's root, as git printed them.
pub struct Listing(pub(super) Vec<u8>);

impl Listing {
    pub fn paths(&self) -> impl Iterator<Item = &[u8]> {
        // An untracked repository is listed as its folder, and none of it is ours.
        self.0.split_str("\0").filter(|path| !path.is_empty() && !path.ends_with(b"/"))
    }
}

/// Every file that git does not ignore.
pub struct Files {
    pub tracked: Listing,
    pub untracked: Listing,
}

impl Files {
    pub fn paths(&self) -> impl Iterator<Item = &[u8]> {
        self.tracked.paths().chain(self.untracked.paths())
    }
}

/// A tracked path that differs from a commit.
pub struct Difference {
    pub path: BString,
    pub is_deleted: bool,
    pub is_submodule: bool,
    pub is_link: bool,
    pub is_executable: bool,
    /// The object in the index, which is all there is of a file outside a sparse checkout.
    pub object: String,
}

impl Git<'_> {
    pub fn files(self) -> Result<Files> {
        let (untracked, tracked) = both(|| self.untracked(), || self.tracked());
        Ok(Files { tracked: tracked?, untracked: untracked? })
    }

    pub fn tracked(self) -> Result<Listing> {
        self.output(&["ls-files", "-z", "--cached"]).map(Listing)
    }

    pub fn committed(self, commit: &str) -> Result<Listing> {
        self.output(&["ls-tree", "-r", "-z", "--name-only", commit]).map(Listing)
    }

    pub fn untracked(self) -> Result<Listing> {
        self.output(&["ls-files", "-z", "--others", "--exclude-standard"]).map(Listing)
    }

    /// The ignored files outside ignored folders, and those folders, each with a `/` at its end.
    pub fn ignored(self) -> Result<Vec<BString>> {
        let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listing = self.output(&args)?;
        let paths: BTreeSet<_> = listing.split_str("\0").filter(|path| !path.is_empty()).collect();
        // Git also lists the inside of a folder that ignores itself, as `.venv` does.
        let closed = paths.iter().filter_map(|path| path.strip_suffix(b".gitignore"));
        let closed: BTreeSet<_> = closed.filter(|folder| paths.contains(folder)).collect();
        let is_inside = |path: &[u8]| {
            path[..path.len() - 1].find_iter("/").any(|end| closed.contains(&path[..=end]))
        };
        Ok(paths.into_iter().filter(|path| !is_inside(path)).map(BString::from).collect())
    }

    pub fn tracked_in(self, folder: &str) -> Result<Listing> {
        self.output(&["ls-files", "-z", "--", &format!(":(literal){folder}")]).map(Listing)
    }

    pub fn tracks_any_in(self, folder: &str) -> Result<bool> {
        Ok(!self.tracked_in(folder)?.0.is_empty())
    }

    pub fn has_conflicts(self) -> Result<bool> {
        Ok(!self.output(&["ls-files", "-z", "--unmerged"])?.is_empty())
    }

    /// The commit that a rebase could not apply.
    pub fn commit_in_conflict(self) -> Result<Option<String>> {
        let commit = std::fs::read_to_string(self.0.git_dir.join("REBASE_HEAD")).ok();
        Ok(if commit.is_some() && self.rebase().is_some() && self.has_conflicts()? {
            commit
        } else {
            None
        })
    }

    pub fn ignores(self, path: &str) -> Result<bool> {
        Ok(self.answer(&["check-ignore", "--", path])?.is_some())
    }

    /// The files on disk that are marked `assume-unchanged` or `skip-worktree`.
    pub fn unwatched(self) -> Result<Vec<String>> {
        let output = self.output(&["ls-files", "-z", "-v"])?;
        let marked = output.split_str("\0").filter_map(|line| match line {
            [b'a'..=b'z' | b'S', _, path @ ..] => Some(path.to_str_lossy().into_owned()),
            _ => None,
        });
        Ok(marked.filter(|path| self.0.root.join(path).is_file()).collect())
    }

    /// Compares the work tree with `commit`. Of two entries for one path, the later one counts.
    pub fn differences(self, commit: &str) -> Result<Vec<Difference>> {
        let index = PrivateIndex::copy(&self.0.git_dir.join("index"))?.locked()?;
        let compare = |sides: &[&str]| self.raw_diff(sides, Some(&index));
        match compare(&[commit]) {
            // Going by way of the index needs none of the commit's file contents.
            Err(_) if self.is_partial_clone() => {
                let staged = compare(&["--cached", commit]);
                let staged = staged.map_err(|_| GitError::NotFetched(commit.to_owned()))?;
                Ok(staged.into_iter().chain(compare(&[])?).collect())
            }
            differences => differences,
        }
    }

    pub fn differences_between(self, old: &str, new: &str) -> Result<Vec<Difference>> {
        self.raw_diff(&[old, new], None)
    }

    fn is_partial_clone(self) -> bool {
        let keys = r"^(extensions\.partialclone|remote\..*\.promisor)$";
        self.answer(&["config", "--get-regexp", keys]).is_ok_and(|found| found.is_some())
    }

    fn raw_diff(self, sides: &[&str], index: Option<&PrivateIndex>) -> Result<Vec<Difference>> {
        let command = index.map_or(self.command(&[]), |index| index.command(self, &[]));
        Difference::list(command, sides)
    }
}

impl Difference {
    /// `git` has no arguments yet.
    pub(super) fn list(mut git: Command, sides: &[&str]) -> Result<Vec<Self>> {
        // Without this setting, a file that was merely touched would be listed.
        git.args(["-c", "diff.autoRefreshIndex=true"]);
        git.args(RAW_DIFF.split(' ')).args(sides).arg("--");
        let output = succeeded(&["diff"], process::capture(git, TIME_LIMIT))?;

        let mut fields = output.split_str("\0");
        let mut differences = Vec::new();
        while let (Some(summary), Some(path)) = (fields.next(), fields.next()) {
            let summary = summary.to_str_lossy();
            let mut columns = summary.split(' ');
            let (mode, object) = (columns.nth(1), columns.nth(1).unwrap_or_default().to_owned());
            differences.push(Difference {
                path: path.into(),
                is_deleted: summary.ends_with('D'),
                is_submodule: mode == Some("160000"),
                is_link: mode == Some("120000"),
                is_executable: mode == Some("100755"),
                object,
            });
        }
        Ok(differences)
    }
}
