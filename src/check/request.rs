//! What the runner is asked to do.

use std::collections::BTreeSet;

use bstr::BString;

use super::plan::Selection;
use crate::config::Check;
use crate::store::Tree;

#[derive(Clone)]
pub struct Request<'a> {
    pub checks: Vec<&'a Check>,
    pub selection: Selection<'a>,
    /// The files that the agent has changed, if that is known. A check with `only-new` gets no others.
    pub own: Option<BTreeSet<BString>>,
    /// The tree from before the agent's work.
    pub start: Option<Tree>,
    /// Run even what has passed before.
    pub force: bool,
    pub aim: Aim,
    /// The caller retries a check with `only-new` itself, once it knows that the failure is new.
    pub defers_retries: bool,
    /// No selector picks tests, and none are tried alone first.
    pub is_whole: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    /// Someone waits for a verdict.
    Verdict,
    /// The agent waits to hear about an edit, so nothing is installed.
    Edit,
    /// The agent is still at work.
    Ahead,
    /// We want to see what a check does in the spare copy. It vouches for nothing.
    Probe,
}

impl<'a> Request<'a> {
    pub fn probe(check: &'a Check, selection: Selection<'a>) -> Self {
        Self {
            checks: vec![check],
            selection,
            own: None,
            start: None,
            force: true,
            aim: Aim::Probe,
            defers_retries: true,
            is_whole: false,
        }
    }
}
