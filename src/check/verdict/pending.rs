//! One check in the driver's hands, while fixers and people may still change its files.

use std::time::Duration;

use super::inquiry::Inquiry;
use super::judgement::Judgement;
use super::notes::Notes;
use super::outcome::{Outcome, Status};
use super::rule::Verdict;
use crate::check::plan::{Plan, Scope, Skip};
use crate::check::snapshot::Writes;
use crate::config::Check;
use crate::git::Paths;
use crate::trace::trace;

/// How often a check starts over on new content. A fixer is expected to write, and one fix may make room for the next.
const MOST_STARTS: usize = 4;
const MOST_DISTURBED: usize = 2;

pub struct Pending<'a> {
    pub check: &'a Check,
    /// For the current snapshot.
    pub plan: Plan<'a>,
    pub inquiry: Option<Inquiry<'a>>,
    /// With the key of the content that it is about.
    pub judged: Option<(String, Judgement)>,
    pub notes: Option<Notes>,
    pub starts: usize,
    disturbed: usize,
    /// What was written during its last run, if that makes the run worthless, and whether it passed.
    disturbance: Option<(Writes, bool)>,
    pub took: Duration,
    pub written: Paths,
}

impl<'a> Pending<'a> {
    pub fn new(check: &'a Check) -> Self {
        let plan = Plan::Skip(Skip::NoChanges);
        let (inquiry, judged, notes, starts, disturbed, disturbance, took, written) =
            Default::default();
        Self { check, plan, inquiry, judged, notes, starts, disturbed, disturbance, took, written }
    }

    /// Whether it may not start over again.
    pub fn is_spent(&self) -> bool {
        self.starts >= MOST_STARTS
            || (self.disturbed >= MOST_DISTURBED && !self.check.fix)
            || self.inquiry.as_ref().is_some_and(Inquiry::is_stuck)
    }

    /// Whether it still lacks a verdict on the current content, and may get one.
    pub fn is_open(&self) -> bool {
        let Plan::Run(planned) = &self.plan else { return false };
        match &self.judged {
            Some((key, _)) => *key != planned.key && !self.is_spent(),
            None => !self.is_spent() || self.inquiry.as_ref().is_some_and(Inquiry::has_run),
        }
    }

    /// Returns whether the run has seen one content from its start to its end.
    pub fn note_writes(&mut self, writes: &Writes, has_passed: bool) -> bool {
        let (mut scope, notes) = (Scope::of(self.check), self.notes.get_or_insert_default());
        let mut own = writes.among(|path| scope.covers_either(path));
        own.touched.retain(|path| notes.touches.binary_search(path).is_err());
        // What is written back unaltered in two runs in a row is written by the check itself.
        let previous = self.disturbance.take();
        if let Some((before, _)) = &previous {
            notes
                .touches
                .extend(own.touched.iter().filter(|path| before.touched.contains(path)).cloned());
            notes.touches.sort();
        }
        let is_repeat = previous.is_some();
        let is_undisturbed = own.altered.is_empty()
            && (own.restored.is_empty() || (is_repeat && self.check.fix))
            && (own.touched.is_empty() || is_repeat);
        if !is_undisturbed {
            trace!("{} is inconclusive: {:?} written", self.check.name(), own.names());
            self.disturbed += 1;
            self.disturbance = Some((own, has_passed));
        }
        is_undisturbed
    }

    pub fn outcome(self) -> Outcome<'a> {
        let (planned, current) = match self.plan {
            Plan::Run(planned) => (Some(planned.clone()), Ok(planned.key)),
            Plan::Skip(skip) => (None, Err(skip)),
        };
        let status = match (current, self.judged, self.disturbance) {
            // A fixer has taken the change back, or made content that has passed before.
            (Err(_), _, Some((_, true))) => {
                Status::Judged(Judgement::of(Verdict::Passed, None).into())
            }
            (Err(_), Some((_, judgement)), None)
                if judgement.failure.is_none() && self.starts > 0 =>
            {
                Status::Judged(judgement.into())
            }
            (Err(skip), ..) => Status::Skipped(skip),
            (Ok(key), Some((own, judgement)), _) if key == own || judgement.failure.is_some() => {
                Status::Judged(judgement.into())
            }
            (Ok(_), _, Some((writes, _))) => Status::Outdated(writes.names()),
            (Ok(_), Some(_), None) => Status::Outdated(Vec::new()),
            (Ok(_), None, None) => Status::WouldRun,
        };
        let planned = self.inquiry.map(|inquiry| inquiry.planned).or(planned);
        Outcome { check: self.check, status, planned, took: self.took, written: self.written }
    }
}
