//! A copy of the index. `git diff` takes the index lock whatever it is told, which can fail the
//! user's own `git add`. In a copy, staging can also be tried out.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::Git;

pub(super) struct PrivateIndex(pub(super) TempDir);

impl PrivateIndex {
    pub fn copy(file: &Path) -> io::Result<Self> {
        let beside = || tempfile::tempdir_in(file.parent().unwrap_or(file));
        let index = Self(tempfile::tempdir().or_else(|_| beside())?);
        match File::open(file) {
            Ok(mut original) => {
                let mut copy = File::create(index.path())?;
                io::copy(&mut original, &mut copy)?;
                // Git tells by this time which entries it cannot trust.
                copy.set_modified(original.metadata()?.modified()?)?;
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        Ok(index)
    }

    /// With the copy's lock taken, git neither rewrites it nor runs `post-index-change`.
    pub fn locked(self) -> io::Result<Self> {
        File::create(self.0.path().join("index.lock")).map(|_| self)
    }

    pub fn command(&self, git: Git, args: &[&str]) -> Command {
        let mut command = git.command(args);
        command.env("GIT_INDEX_FILE", self.path());
        command
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("index")
    }
}
