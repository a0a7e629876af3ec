//! Whether a check that is already kept does a candidate's work.

use super::call::Call;
use super::candidate::Candidate;
use crate::project::command::{Command, Rank};
use crate::project::tools::Kind;
use crate::project::words::WORDS;
use crate::suites::Framework;

/// A candidate that has become a check.
pub struct Kept<'a> {
    pub candidate: &'a Candidate,
    pub name: String,
    /// What it runs, with the hooks of pre-commit.
    pub calls: Vec<Call>,
    pub is_proven: bool,
    /// A trial has seen that it runs no test, whatever its name says.
    pub is_testless: bool,
    /// Its line in the account.
    pub entry: usize,
}

impl Kept<'_> {
    pub fn is_suite(&self) -> bool {
        self.candidate.kind == Kind::Test
            && (!self.is_testless || self.candidate.has_tool_of(Kind::Test))
    }

    /// Tox environments that differ only in what they install would run one suite twice.
    fn is_twin_of(&self, other: &Candidate) -> bool {
        let is_same = |a: &Command, b: &Command| {
            a.dir == b.dir && WORDS.for_any_machine(&a.text) == WORDS.for_any_machine(&b.text)
        };
        let inner = |it: &Candidate| it.outside_tox().unwrap_or(it.command.clone());
        let own = self.candidate;
        let is_same_call = is_same(&own.command, &other.command)
            || (self.is_proven && is_same(&inner(own), &inner(other)));
        (is_same_call && own.builds_all_of(other))
            || (own.is_pre_commit() && other.is_pre_commit() && other.calls.len() == 1)
    }

    /// Where one of them hides its tool, only their kinds can be compared.
    fn does_job_of(&self, other: &Candidate) -> bool {
        let own = self.candidate;
        let are_tasks = (own.command.rank, other.command.rank) == (Rank::Task, Rank::Task);
        (own.kind, &own.command.dir) == (other.kind, &other.command.dir)
            && (own.kind == Kind::Test || are_tasks)
            && [own, other].iter().any(|it| !it.has_tool_of(it.kind))
            && !(self.is_testless && other.has_tool_of(Kind::Test))
    }

    /// Whether both would be unproven checks for one job.
    pub fn is_unproven_rival_of(&self, other: &Candidate) -> bool {
        let own = self.candidate;
        let calls: Vec<_> = self.calls.iter().collect();
        !self.is_proven
            && own.command.dir == other.command.dir
            && ((own.kind, other.kind) == (Kind::Test, Kind::Test)
                || other.is_covered_by(&calls, true) && !own.is_pre_commit())
    }

    /// A check that works here takes the place of one that could not be tried, or of a suite that
    /// runs a part of it, since none may run twice. `calls` are those of all that works.
    pub fn gives_way_to(&self, other: &Candidate, calls: &[&Call]) -> bool {
        let own = self.candidate;
        // A script may set up more than its call of the runner shows.
        let is_one_call = Framework::started_by(&own.command.text).is_some();
        (own.kind == Kind::Test) == (other.kind == Kind::Test)
            && other.command.rank > Rank::Workflow
            && (!self.is_proven || is_one_call)
            && other.builds_all_of(own)
            && own.is_covered_by(calls, !self.is_proven)
    }
}

pub fn coverer<'k, 'a>(kept: &'k [Kept<'a>], candidate: &Candidate) -> Option<&'k Kept<'a>> {
    let Command { rank, source, .. } = &candidate.command;
    // A workflow means each of its commands as written. Any other source only offers a way to do a job.
    let is_loose = *rank > Rank::Workflow;
    let proven = || kept.iter().filter(|it| it.is_proven && it.candidate.builds_all_of(candidate));
    let others =
        || proven().filter(|it| it.candidate.command.source != *source || *rank == Rank::Default);
    let by_calls = |kept: &mut dyn Iterator<Item = &Kept>, is_loose| {
        candidate.is_covered_by(&kept.flat_map(|it| &it.calls).collect::<Vec<_>>(), is_loose)
    };
    let is_covered = by_calls(&mut proven(), false) || (is_loose && by_calls(&mut others(), true));
    let shares_work = |it: &&Kept| {
        candidate.calls.iter().any(|call| it.calls.iter().any(|own| own.covers(call, is_loose)))
    };
    let is_last_resort = *rank == Rank::Default && candidate.tools().any(|it| it.is_last_resort);
    let is_workflows_suite =
        |it: &&Kept| (it.candidate.command.rank, it.candidate.kind) == (Rank::Workflow, Kind::Test);
    (kept.iter().find(|it| it.is_twin_of(candidate)))
        .or_else(|| proven().filter(|_| is_covered).find(shares_work))
        .or_else(|| others().find(|it| is_loose && it.does_job_of(candidate)))
        .or_else(|| kept.iter().filter(|_| is_last_resort).find(is_workflows_suite))
}
