//! What a commit would hold, worked out in a private index.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::{BString, ByteSlice};

use super::files::{Difference, Listing};
use super::index::PrivateIndex;
use super::{Git, NO_HOOKS, Result, TIME_LIMIT, succeeded, with_input};
use crate::process;

/// An index with an object folder of its own, so that staging in it leaves nothing in the repository.
pub struct Stage<'a> {
    git: Git<'a>,
    index: PrivateIndex,
}

impl<'a> Stage<'a> {
    /// `index` is the checkout's own unless one is given, as git gives one to its hooks.
    pub fn new(git: Git<'a>, index: Option<&Path>) -> Result<Self> {
        let index = PrivateIndex::copy(index.unwrap_or(&git.0.git_dir.join("index")))?;
        let (info, real) = (index.0.path().join("objects/info"), git.0.common_dir.join("objects"));
        fs::create_dir_all(&info)?;
        fs::write(info.join("alternates"), real.as_os_str().as_encoded_bytes())?;
        Ok(Self { git, index })
    }

    fn command(&self, args: &[&str]) -> Command {
        let args = [&NO_HOOKS, &["-c", "core.splitIndex=false"][..], args].concat();
        let mut command = self.index.command(self.git, &args);
        command.env("GIT_OBJECT_DIRECTORY", self.index.0.path().join("objects"));
        command
    }

    /// `args` must change nothing but the index.
    pub fn run(&self, folder: &Path, args: &[&str]) -> Result<Vec<u8>> {
        let mut command = self.command(args);
        command.current_dir(folder);
        succeeded(args, process::capture(command, TIME_LIMIT))
    }

    /// Leaves in the index only what the work tree holds of `paths`, as `git commit PATHS` does.
    pub fn keep_only(&self, folder: &Path, paths: &[&str], head: &str) -> Result<()> {
        let known = format!("--with-tree={head}");
        let files =
            self.run(folder, &[&["ls-files", "-z", "--full-name", &known, "--"], paths].concat())?;
        self.run(&self.git.0.root, &["read-tree", "--reset", head])?;
        let args = ["update-index", "-z", "--add", "--remove", "--stdin"];
        with_input(self.command(&args), &args, &files).map(drop)
    }

    /// What a commit would change against `commit`.
    pub fn staged(&self, commit: &str) -> Result<Vec<Difference>> {
        Difference::list(self.command(&[]), &["--cached", commit])
    }

    /// The paths at which the work tree holds something else, untracked files included.
    pub fn unstaged(&self) -> Result<Vec<BString>> {
        let untracked = ["ls-files", "-z", "--others", "--exclude-standard"];
        let untracked = Listing(self.run(&self.git.0.root, &untracked)?);
        let changed = Difference::list(self.command(&[]), &[])?.into_iter().map(|it| it.path);
        Ok(changed.chain(untracked.paths().map(BString::from)).collect())
    }

    /// Writes a staged file as a checkout would, into a folder that goes with this stage.
    pub fn check_out(&self, path: &BString) -> Result<PathBuf> {
        let (root, name, folder) = (&self.git.0.root, path.to_str_lossy(), self.index.0.path());
        let prefix = format!("--prefix={}/files/", folder.display());
        self.run(root, &["update-index", "--no-skip-worktree", "--", &name])?;
        self.run(root, &["checkout-index", "--force", &prefix, "--", &name])?;
        Ok(folder.join("files").join(&*name))
    }
}
