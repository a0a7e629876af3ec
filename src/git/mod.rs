//! Everything that we ask of git. Paths stay bytes, nothing is fetched, and no call takes the
//! index lock.

mod blobs;
mod files;
mod history;
mod index;
mod patch;
mod stage;

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{io, thread};

use bstr::ByteSlice;

use crate::checkout::Checkout;
use crate::process::{self, Captured, Ending};
use crate::text::clip;
pub use blobs::{Blob, MAX_FILE_BYTES};
pub use files::{Difference, Files, Paths};
pub use history::{Branch, Move};
pub use patch::{Diff, FileDiff};
pub use stage::Stage;

const TIME_LIMIT: Duration = Duration::from_secs(120);
/// The first whose `rev-parse` takes `--end-of-options`.
const OLDEST_VERSION: [u32; 2] = [2, 30];

const NO_HOOKS: [&str; 2] = ["-c", "core.hooksPath=/dev/null"];

/// Variables that change how git reads our arguments or shapes its output.
const STYLE_VARIABLES: &str = "GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS GIT_ICASE_PATHSPECS GIT_DIFF_OPTS";

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("`git {command}` failed ({ending}): {stderr}")]
    Failed { command: String, ending: Ending, stderr: String },
    #[error("cannot make a temporary file for git: {0}")]
    Scratch(#[from] io::Error),
    #[error(
        "{0} is too old: checkrein needs git {major}.{minor} or newer, so upgrade git",
        major = OLDEST_VERSION[0],
        minor = OLDEST_VERSION[1]
    )]
    TooOld(String),
    #[error(
        "this partial clone lacks the files of commit {0}, and checkrein fetches nothing. Run `git diff --stat {0}` once to fetch them"
    )]
    NotFetched(String),
}

type Result<T> = std::result::Result<T, GitError>;

#[derive(Clone, Copy)]
pub struct Git<'a>(pub &'a Checkout);

impl Git<'_> {
    /// An older git does not fail on all that it lacks: some of its answers would just be wrong.
    pub fn verify_version(self) -> Result<()> {
        let text = self.line(&["version"])?;
        let numbers = text.split([' ', '.']).filter_map(|part| part.parse().ok());
        let version: Vec<u32> = numbers.take(2).collect();
        if version[..] < OLDEST_VERSION[..] { Err(GitError::TooOld(text)) } else { Ok(()) }
    }

    fn command(self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args(args).stdin(Stdio::null()).current_dir(&self.0.root);
        command.env("GIT_OPTIONAL_LOCKS", "0");
        // A git that does not know the first of these is stopped by the second.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");
        for variable in process::REPOSITORY_VARIABLES.split(' ').chain(STYLE_VARIABLES.split(' ')) {
            command.env_remove(variable);
        }
        command
    }

    pub fn output(self, args: &[&str]) -> Result<Vec<u8>> {
        succeeded(args, process::capture(self.command(args), TIME_LIMIT))
    }

    /// For a call that writes many files. It runs no git hook, and ends when we do.
    pub fn write(self, args: &[&str]) -> Result<Vec<u8>> {
        let command = self.command(&[&NO_HOOKS, args].concat());
        succeeded(args, process::capture_writer(command, TIME_LIMIT))
    }

    /// The same for a call that clones from a folder on this machine.
    pub fn clone_locally(self, args: &[&str]) -> Result<Vec<u8>> {
        let mut command = self.command(&[&NO_HOOKS, args].concat());
        command.env("GIT_ALLOW_PROTOCOL", "file");
        succeeded(args, process::capture_writer(command, TIME_LIMIT))
    }

    pub fn output_for(self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        with_input(self.command(args), args, input)
    }

    /// The settings whose names match `pattern`, in order. `scope` is an option such as `--local`.
    pub fn settings(self, scope: &[&str], pattern: &str) -> Result<Vec<(String, String)>> {
        let args = [&["config", "--includes", "-z"], scope, &["--get-regexp", pattern]].concat();
        let text = self.answer(&args)?.unwrap_or_default();
        let pairs =
            text.split_terminator('\0').map(|it| it.split_once('\n').unwrap_or((it, "true")));
        Ok(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    pub fn line(self, args: &[&str]) -> Result<String> {
        Ok(self.output(args)?.trim_ascii().to_str_lossy().into())
    }

    /// `None` where git says "no" with status 1.
    fn answer(self, args: &[&str]) -> Result<Option<String>> {
        let captured = process::capture(self.command(args), TIME_LIMIT);
        if captured.ending == Ending::Exited(1) {
            return Ok(None);
        }
        Ok(Some(succeeded(args, captured)?.trim_ascii().to_str_lossy().into()))
    }
}

fn with_input(command: Command, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    succeeded(args, process::capture(process::with_input(command, input)?, TIME_LIMIT))
}

fn succeeded(args: &[&str], captured: Captured) -> Result<Vec<u8>> {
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
