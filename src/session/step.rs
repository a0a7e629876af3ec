//! The one way in which a session changes. It touches nothing else, so it is quick under the lock.

use std::path::PathBuf;
use std::time::SystemTime;

use super::{Blocked, Late, Reflog, Session, Turn, UsersWork};
use crate::check::baseline::Accepted;
use crate::check::{Baseline, Settings};
use crate::config::RelativePath;
use crate::store::{Content, TreeId};

/// Past this many files, one more edit is not noted.
const MOST_EDITS: usize = 2000;

/// Something that has happened to a session.
pub enum Change {
    /// The work tree holds none of the agent's work yet.
    Started {
        state: String,
        tree: Option<TreeId>,
        ignored: Option<TreeId>,
        settings: Settings,
    },
    UsersWork(UsersWork),

    /// Setup has seen to the folder, and the agent has heard of these failed attempts.
    SetUp(RelativePath, Vec<SystemTime>),
    /// The agent has not heard how setup went in the folder.
    SetupUnheard(RelativePath),
    SetupAtStart {
        is_failed: bool,
        shell_file: Option<PathBuf>,
    },
    StepsDone(Vec<String>),
    SetupRecovered,
    SetupWaived,

    TurnOpened,
    /// The user has begun a turn.
    Prompted {
        is_check_waived: bool,
    },
    Late(Option<Late>),
    Unsaid(Option<String>),
    Generating(Vec<String>),
    Postponed(Option<String>),
    /// The agent is about to write these files.
    Writing(Vec<String>),
    Edited(Vec<(String, Content)>),
    /// A command begins that may commit, with `HEAD` at this commit; or it has ended.
    Committing(Option<String>),
    WroteAhead {
        check: String,
        notice: String,
    },

    /// The work tree with this digest has been dealt with. `None` if some of it is still unchecked.
    Settled(Option<String>, Turn),
    /// A stop went through and left this tree.
    TurnEnded(TreeId),
    Accepted(Vec<(String, Accepted)>),
    /// Someone else has changed the checkout.
    Rebased(Box<Baseline>, Option<Reflog>),
    Failing(Vec<String>),
    Blocked(Option<Blocked>),
    Told(Vec<String>),
}

impl Session {
    pub fn step(mut self, change: Change) -> Self {
        match change {
            Change::Started { state, tree, ignored, settings } => {
                self.baseline.settings = Some(settings);
                self.state_at_start = Some(state);
                self.users_work.kept.clone_from(&tree);
                self.users_work.kept_at = self.began;
                self.tree_left =
                    tree.clone().filter(|_| self.turn == Turn::Awaited && ignored.is_some());
                (self.baseline.starting_tree, self.baseline.ignored) = (tree, ignored);
            }
            Change::UsersWork(work) => self.users_work = work,

            Change::SetUp(folder, attempts) => {
                self.folders.insert(folder);
                self.told.extend(attempts);
            }
            Change::SetupUnheard(folder) => _ = self.folders.remove(&folder),
            Change::SetupAtStart { is_failed, shell_file } => {
                (self.is_setup_failed, self.shell_file) = (is_failed, shell_file);
            }
            Change::StepsDone(labels) => self.steps_done.extend(labels),
            Change::Generating(rules) => self.generated.extend(rules),
            Change::Postponed(text) => self.postponed = text,
            Change::SetupRecovered => self.is_setup_failed = false,
            Change::SetupWaived => self.is_setup_waived = true,

            Change::TurnOpened => (self.turn, self.tree_left) = (Turn::Open, None),
            Change::Prompted { is_check_waived } => {
                self.tree_at_prompt = self.tree_left.take().filter(|_| self.turn == Turn::Closed);
                (self.turn, self.is_check_waived) = (Turn::Open, is_check_waived);
            }
            Change::Late(late) => self.late = late,
            Change::Unsaid(text) => self.unsaid = text,
            Change::Writing(files) => {
                self.tree_at_prompt = None;
                let room = MOST_EDITS.saturating_sub(self.written.len());
                self.written.extend(files.into_iter().take(room));
            }
            Change::Edited(files) => {
                for (file, content) in files {
                    if self.edits.len() < MOST_EDITS || self.edits.contains_key(&file) {
                        self.written.insert(file.clone());
                        self.edits.insert(file, content);
                    }
                }
            }
            Change::Committing(head) => self.head_before_command = head,
            Change::WroteAhead { check, notice } => _ = self.not_ahead.insert(check, notice),

            Change::Settled(state, turn) => {
                (self.state_settled, self.turn, self.tree_at_prompt) = (state, turn, None)
            }
            Change::TurnEnded(tree) => {
                self.tree_left = Some(tree);
                if self.turn == Turn::Closed && self.failing.is_empty() {
                    self.written.clear();
                }
            }
            Change::Accepted(entries) => self.baseline.accepted.extend(entries),
            Change::Rebased(baseline, reflog) => (self.baseline, self.reflog) = (*baseline, reflog),
            Change::Failing(checks) => self.failing = checks,
            Change::Blocked(blocked) => {
                self.tree_left.take_if(|_| blocked.as_ref().is_some_and(|it| !it.is_past));
                self.blocked = blocked;
            }
            Change::Told(notices) => self.notices.extend(notices),
        }
        self
    }
}
