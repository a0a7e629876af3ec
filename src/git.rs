//! Everything that we ask of git. Paths stay bytes, and no call takes the index lock.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{io, thread};

use bstr::{BString, ByteSlice};
use tempfile::TempDir;

use crate::checkout::Checkout;
use crate::process::{self, Captured, Ending};
use crate::text::clip;

const TIME_LIMIT: Duration = Duration::from_secs(120);

/// A git hook that runs checkrein sets these, and they would point us away from the checkout.
const MISLEADING_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("`git {command}` failed ({ending}): {stderr}")]
    Failed { command: String, ending: Ending, stderr: String },
    #[error("cannot make a private copy of git's index: {0}")]
    Index(io::Error),
}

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

/// A tracked path that differs from the base.
pub struct Difference {
    pub path: BString,
    pub is_deleted: bool,
    pub is_submodule: bool,
    /// The object in the index, which is all there is of a file outside a sparse checkout.
    pub object: String,
}

pub struct Branch {
    pub name: String,
    pub is_current: bool,
}

#[derive(Clone, Copy)]
pub struct Git<'a>(pub &'a Checkout);

impl Git<'_> {
    pub fn files(self) -> Result<Files, GitError> {
        let (untracked, tracked) =
            both(|| self.untracked(), || self.output(&["ls-files", "-z", "--cached"]));
        Ok(Files { tracked: Listing(tracked?), untracked: untracked? })
    }

    pub fn untracked(self) -> Result<Listing, GitError> {
        self.output(&["ls-files", "-z", "--others", "--exclude-standard"]).map(Listing)
    }

    pub fn tracks_any_in(self, folder: &str) -> Result<bool, GitError> {
        Ok(!self.output(&["ls-files", "-z", "--", &format!(":(literal){folder}")])?.is_empty())
    }

    pub fn has_conflicts(self) -> Result<bool, GitError> {
        Ok(!self.output(&["ls-files", "-z", "--unmerged"])?.is_empty())
    }

    pub fn ignores(self, path: &str) -> Result<bool, GitError> {
        Ok(self.answer(&["check-ignore", "--", path])?.is_some())
    }

    /// The commit that `revision` names, if any.
    pub fn commit(self, revision: &str) -> Result<Option<String>, GitError> {
        self.answer(&[
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
    }

    /// `None` if the histories do not meet, or if either side names nothing.
    pub fn merge_base(self, revision: &str) -> Result<Option<String>, GitError> {
        let exists =
            |name| self.answer(&["rev-parse", "--quiet", "--verify", "--end-of-options", name]);
        match self.answer(&["merge-base", "--end-of-options", "HEAD", revision]) {
            Err(_) if exists(revision)?.is_none() || exists("HEAD")?.is_none() => Ok(None),
            answer => answer,
        }
    }

    /// Those of the full `names` that exist.
    pub fn branches(self, names: &[&str]) -> Result<Vec<Branch>, GitError> {
        let output =
            self.output(&[&["for-each-ref", "--format=%(HEAD)%(refname)"], names].concat())?;
        let branch = |line: &[u8]| Branch {
            name: line[1..].to_str_lossy().into(),
            is_current: line[0] == b'*',
        };
        Ok(output.lines().map(branch).collect())
    }

    /// Its name depends on the repository's hash function.
    pub fn empty_tree(self) -> Result<String, GitError> {
        Ok(self
            .output(&["hash-object", "-t", "tree", "--stdin"])?
            .trim_ascii()
            .to_str_lossy()
            .into())
    }

    /// Compares the work tree with `base`.
    pub fn differences(self, base: &str) -> Result<Vec<Difference>, GitError> {
        let index = PrivateIndex::copy(&self.0.git_dir).map_err(GitError::Index)?;
        let args = [
            "diff",
            "--raw",
            "-z",
            "--no-abbrev",
            "--no-renames",
            "--no-relative",
            "--no-ext-diff",
            "--no-color",
            "--ignore-submodules=none",
            base,
            "--",
        ];
        // Without this setting, a file that was merely touched would be listed.
        let mut command =
            self.command(&[&["-c", "diff.autoRefreshIndex=true"], args.as_slice()].concat());
        command.env("GIT_INDEX_FILE", index.path());
        let output = succeeded(&args[..1], process::capture(command, TIME_LIMIT))?;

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
                object,
            });
        }
        Ok(differences)
    }

    fn command(self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args(args).current_dir(&self.0.root);
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
        for variable in MISLEADING_VARIABLES {
            command.env_remove(variable);
        }
        command
    }

    fn output(self, args: &[&str]) -> Result<Vec<u8>, GitError> {
        succeeded(args, process::capture(self.command(args), TIME_LIMIT))
    }

    /// One line, or `None` where git says "no" with status 1.
    fn answer(self, args: &[&str]) -> Result<Option<String>, GitError> {
        let captured = process::capture(self.command(args), TIME_LIMIT);
        if captured.ending == Ending::Exited(1) && !captured.stderr.starts_with(b"error") {
            return Ok(None);
        }
        Ok(Some(succeeded(args, captured)?.trim_ascii().to_str_lossy().into()))
    }
}

fn succeeded(args: &[&str], captured: Captured) -> Result<Vec<u8>, GitError> {
    if captured.ending.is_success() {
        return Ok(captured.stdout);
    }
    let stderr = clip(captured.stderr.to_str_lossy().trim(), 1000).into_owned();
    Err(GitError::Failed { command: args.join(" "), ending: captured.ending, stderr })
}

/// Runs two things side by side.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second)
    })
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
