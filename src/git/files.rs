//! The files of the work tree, and how they differ from a commit.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use tempfile::TempDir;

use super::{Git, GitError, TIME_LIMIT, both, succeeded};
use crate::process;

/// One record for each path, whatever the user's settings say.
const RAW_DIFF: &str = "diff --raw -z --no-abbrev --no-renames --no-relative --no-ext-diff \
    --no-color --ignore-submodules=none";

/// Paths from the checkout's root, as git printed them.
pub struct Listing(Vec<u8>);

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
    pub fn files(self) -> Result<Files, GitError> {
        let (untracked, tracked) = both(|| self.untracked(), || self.tracked());
        Ok(Files { tracked: tracked?, untracked: untracked? })
    }

    pub fn tracked(self) -> Result<Listing, GitError> {
        self.output(&["ls-files", "-z", "--cached"]).map(Listing)
    }

    pub fn untracked(self) -> Result<Listing, GitError> {
        self.output(&["ls-files", "-z", "--others", "--exclude-standard"]).map(Listing)
    }

    pub fn tracked_in(self, folder: &str) -> Result<Listing, GitError> {
        self.output(&["ls-files", "-z", "--", &format!(":(literal){folder}")]).map(Listing)
    }

    pub fn tracks_any_in(self, folder: &str) -> Result<bool, GitError> {
        Ok(!self.tracked_in(folder)?.0.is_empty())
    }

    /// The files whose staged change is not what the work tree holds.
    pub fn partly_staged(self) -> Result<Vec<String>, GitError> {
        let status =
            self.output(&["status", "--porcelain", "-z", "--no-renames", "--untracked-files=no"])?;
        let files = status.split_str("\0").filter_map(|entry| match entry {
            [b'A' | b'M', b'M' | b'D', b' ', path @ ..] => Some(path.to_str_lossy().into_owned()),
            _ => None,
        });
        Ok(files.collect())
    }

    pub fn has_conflicts(self) -> Result<bool, GitError> {
        Ok(!self.output(&["ls-files", "-z", "--unmerged"])?.is_empty())
    }

    pub fn ignores(self, path: &str) -> Result<bool, GitError> {
        Ok(self.answer(&["check-ignore", "--", path])?.is_some())
    }

    /// The files on disk that are marked `assume-unchanged` or `skip-worktree`.
    pub fn unwatched(self) -> Result<Vec<String>, GitError> {
        let output = self.output(&["ls-files", "-z", "-v"])?;
        let marked = output.split_str("\0").filter_map(|line| match line {
            [b'a'..=b'z' | b'S', _, path @ ..] => Some(path.to_str_lossy().into_owned()),
            _ => None,
        });
        Ok(marked.filter(|path| self.0.root.join(path).is_file()).collect())
    }

    /// Compares the work tree with `commit`. Of two entries for one path, the later one counts.
    pub fn differences(self, commit: &str) -> Result<Vec<Difference>, GitError> {
        let index = PrivateIndex::copy(&self.0.git_dir)?;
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

    pub fn differences_between(self, old: &str, new: &str) -> Result<Vec<Difference>, GitError> {
        self.raw_diff(&[old, new], None)
    }

    fn is_partial_clone(self) -> bool {
        let keys = r"^(extensions\.partialclone|remote\..*\.promisor)$";
        self.answer(&["config", "--get-regexp", keys]).is_ok_and(|found| found.is_some())
    }

    fn raw_diff(
        self,
        sides: &[&str],
        index: Option<&PrivateIndex>,
    ) -> Result<Vec<Difference>, GitError> {
        // Without this setting, a file that was merely touched would be listed.
        let mut command = self.command(&["-c", "diff.autoRefreshIndex=true"]);
        command.args(RAW_DIFF.split(' ')).args(sides).arg("--");
        command.envs(index.map(|index| ("GIT_INDEX_FILE", index.path())));
        let output = succeeded(&["diff"], process::capture(command, TIME_LIMIT))?;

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

/// `git diff` takes the index lock whatever it is told, which can fail the user's own `git add`.
struct PrivateIndex(TempDir);

impl PrivateIndex {
    fn copy(git_dir: &Path) -> io::Result<Self> {
        let index = Self(tempfile::tempdir().or_else(|_| tempfile::tempdir_in(git_dir))?);
        match File::open(git_dir.join("index")) {
            Ok(mut original) => {
                let mut copy = File::create(index.path())?;
                io::copy(&mut original, &mut copy)?;
                // Git tells by this time which entries it cannot trust.
                copy.set_modified(original.metadata()?.modified()?)?;
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        // With the copy's lock taken, git neither rewrites it nor runs `post-index-change`.
        File::create(index.0.path().join("index.lock"))?;
        Ok(index)
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("index")
    }
}
