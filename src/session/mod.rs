//! What we remember of one session in one checkout.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::check::StartingHead;
use crate::checkout::Checkout;
use crate::config::RelativePath;
use crate::digest;
use crate::store::{self, State};

const FOLDER: &str = "sessions";
const FORGOTTEN_AFTER: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Session {
    pub head: Option<StartingHead>,
    /// The digest of `checkrein.toml` as the user last knew it; `None` once it has vanished.
    pub config: Option<String>,
    /// The subagent for which this worktree was made.
    pub owner: Option<String>,
    /// The folders that setup has seen to.
    pub folders: BTreeSet<RelativePath>,
    /// The failed attempts of setup that the agent has heard of.
    pub told: BTreeSet<SystemTime>,
    pub is_setup_failed: bool,
    pub is_setup_waived: bool,
    /// The file through which the session's start could reach the agent's shell.
    pub shell_file: Option<PathBuf>,
    /// Digests of the work tree, for `skip-idle`.
    pub state_at_start: Option<String>,
    pub state_last_checked: Option<String>,
    pub blocked: Option<Blocked>,
}

/// The stops that we have blocked in a row.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Blocked {
    pub times: u32,
    /// The digest of the work tree at the last one.
    pub state: String,
    pub turn: Option<TurnMark>,
}

/// What has been said since the user's last prompt.
pub struct Turn {
    pub prompt: String,
    /// All that the agent has said since the prompt.
    pub response: String,
}

/// Recognises a turn without keeping what was said in it.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct TurnMark {
    prompt: String,
    response: String,
    response_length: usize,
}

impl TurnMark {
    pub fn of(turn: &Turn) -> Self {
        Self {
            prompt: digest::of_text(&turn.prompt),
            response: digest::of_text(&turn.response),
            response_length: turn.response.len(),
        }
    }

    pub fn is_continued_by(&self, turn: &Turn) -> bool {
        let start = turn.response.get(..self.response_length);
        self.prompt == digest::of_text(&turn.prompt)
            && start.is_some_and(|start| digest::of_text(start) == self.response)
    }
}

pub struct Memory {
    state: State,
    file: String,
}

impl Memory {
    pub fn of(checkout: &Checkout, session: &str) -> Self {
        Self {
            state: State::in_git_dir(&checkout.git_dir),
            file: format!("{FOLDER}/{}.json", store::file_name(session)),
        }
    }

    /// `None` if the session has not been in this checkout.
    pub fn recall(&self) -> Option<Session> {
        self.state.read(&self.file)
    }

    /// Stores `session`, unless another hook of the same session was quicker.
    pub fn begin(&self, session: Session) -> io::Result<()> {
        self.state.prune(FOLDER, FORGOTTEN_AFTER);
        self.replace(|known| Some(known.unwrap_or(session)))
    }

    pub fn update(&self, change: impl FnOnce(&mut Session)) -> io::Result<()> {
        self.replace(|known| {
            let mut session = known.clone().unwrap_or_default();
            change(&mut session);
            (known.as_ref() != Some(&session)).then_some(session)
        })
    }

    /// Finds out by writing.
    pub fn is_writable(&self) -> bool {
        self.replace(|known| Some(known.unwrap_or_default())).is_ok()
    }

    fn replace(&self, next: impl FnOnce(Option<Session>) -> Option<Session>) -> io::Result<()> {
        // The lock is held for a moment only, so a wait that is cut short may go ahead.
        let _lock = self.state.lock(FOLDER, || ());
        next(self.recall()).map_or(Ok(()), |session| self.state.write(&self.file, &session))
    }
}
