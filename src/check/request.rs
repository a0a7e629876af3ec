//! What the driver is asked to do.

use std::time::SystemTime;

use super::baseline::Baseline;
use crate::config::Check;
use crate::git::Paths;
use crate::store::Tree;

#[derive(Clone, Default)]
pub struct Request<'a> {
    pub checks: Vec<&'a Check>,
    pub selection: Selection,
    pub aim: Aim,
    pub baseline: Baseline,
    /// The session whose work tree is judged. Only there can a failure be declined.
    pub session: Option<&'a str>,
    /// The files that the agent has changed, if that is known. A check with `only-new` gets no others.
    pub own: Option<Paths>,
    /// The tree from before the agent's work.
    pub start: Option<Tree>,
    /// Nothing on record is used.
    pub force: bool,
    /// Every failure counts, also one that was there before.
    pub is_strict: bool,
    /// No list of files stands in for the whole.
    pub leaves_nothing_out: bool,
    /// A hook asks, and not a person or the agent.
    pub is_hook: bool,
    /// The verdicts since then were made for this very request.
    pub fresh_since: Option<SystemTime>,
}

/// Which of the changes the checks are about.
#[derive(Clone, Default)]
pub enum Selection {
    #[default]
    Changes,
    /// A check runs only if one of these is among its `files`, and gets only those.
    Edited(Paths),
    /// The files of a commit or a push.
    Shipped(Paths),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Aim {
    /// Someone waits for a verdict.
    #[default]
    Verdict,
    /// The same, from the background process.
    LateVerdict,
    /// The agent waits to hear about an edit.
    Edit,
    /// The agent is still at work.
    Ahead,
}

impl Aim {
    pub fn installs(self) -> bool {
        matches!(self, Self::Verdict | Self::LateVerdict)
    }

    pub fn is_in_background(self) -> bool {
        matches!(self, Self::Ahead | Self::LateVerdict)
    }
}
