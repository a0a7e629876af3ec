//! Which candidates become checks: the first for each job that works, and what the trial shows to do more.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::account::{self, Status};
use super::candidate::{Candidate, Standing};
use super::forms::Forms;
use super::job::Job;
use super::proposal::{Proposal, ProposedCheck};
use super::role::Role;
use super::schedule;
use super::tryout::{self, Tryout};
use crate::config::is_written_by_init;
use crate::project::Repository;
use crate::project::command::{Command, Rank};
use crate::project::tools::{Aspect, Tool};
use crate::suites::Framework;
use crate::trial::{Row, TrialResult};

/// A candidate that has become a check.
pub struct Kept<'a> {
    pub candidate: &'a Candidate,
    name: String,
    jobs: Vec<Job>,
    row: Option<Row>,
    /// Its line in the account.
    line: usize,
}

pub struct Choice<'a> {
    repository: &'a Repository<'a>,
    pub proposal: Proposal,
    pub rows: Vec<Row>,
    pub kept: Vec<Kept<'a>>,
    /// What it has cost to try suites for a folder that has one.
    spent_on_more: Duration,
}

/// What a candidate is to the check that has its job.
enum Relation {
    Adds,
    Replaces,
    Covered,
    Repeats,
}

impl Kept<'_> {
    fn is_proven(&self) -> bool {
        self.row.as_ref().is_none_or(Row::can_see)
    }

    /// Unless a trial has seen that it runs no test, whatever its name says.
    pub fn is_suite(&self) -> bool {
        let has_tests = self.row.as_ref().is_none_or(|row| row.has_run_a_test);
        self.candidate.kind == Aspect::Test
            && (has_tests || self.candidate.has_tool_of(Aspect::Test))
    }

    /// Each part of one entry is kept, and so is a workflow's linter on other files.
    fn is_beside(&self, other: &Candidate) -> bool {
        let own = self.candidate;
        let is_same_source = own.command.source == other.command.source;
        let is_same_entry = own.entry.is_some() && own.entry == other.entry && is_same_source;
        let is_linter = other.command.rank == Rank::Workflow && other.kind != Aspect::Test;
        let is_other_call = other.calls.iter().any(|call| !own.calls.contains(call));
        let has_other_files = is_linter && own.is_limited() && is_other_call;
        let is_only_named_so =
            own.kind == Aspect::Test && !self.is_suite() && other.has_tool_of(Aspect::Test);
        (is_same_entry && !other.command.is_doubtful) || has_other_files || is_only_named_so
    }

    /// What only offers a way to do a job is not needed beside any check of its kind that hides its tool.
    fn may_do_job_of(&self, other: &Candidate) -> bool {
        let (own, rank, is_test) = (self.candidate, other.command.rank, other.kind == Aspect::Test);
        let is_hidden = !own.has_tool_of(own.kind) || !other.has_tool_of(other.kind);
        let is_alike = own.kind == other.kind && own.command.dir == other.command.dir && is_hidden;
        let is_offer = match rank {
            Rank::Workflow => other.installs_itself() && (is_test || own.has_tool_of(own.kind)),
            _ => is_test || (rank == Rank::Task && own.standing <= Standing::OwnEntry),
        };
        let is_last_resort = rank == Rank::Default && other.tools().any(|it| it.is_last_resort);
        (is_alike && is_offer)
            || (is_last_resort && self.is_suite() && own.command.rank != Rank::Default)
    }
}

impl<'a> Choice<'a> {
    pub fn new(repository: &'a Repository, proposal: Proposal) -> Self {
        let (rows, kept, spent_on_more) = Default::default();
        Self { repository, proposal, rows, kept, spent_on_more }
    }

    pub fn choose(
        &mut self,
        candidates: &'a [Candidate],
        mut tryout: Option<&mut Tryout>,
    ) -> Result<()> {
        let mut failed: Vec<(&Candidate, String)> = Vec::new();
        let needless = |why: &str| (Status::Needless, why.to_owned());
        for candidate in candidates {
            let (status, reason) = match &candidate.role {
                Role::Install => needless("it installs, which is for the setup steps"),
                Role::Chore => needless("it checks nothing"),
                Role::Refused(reason) => (Status::LeftOut, reason.clone()),
                Role::Build if self.proposal.builds(&candidate.command.text) => {
                    (Status::Used, "as a setup step".to_owned())
                }
                Role::Build if tryout.is_none() || !self.is_only_type_check(candidate) => {
                    needless("no check needs what it builds")
                }
                _ if let Some((_, reason)) = failed.iter().find(|it| it.0.runs_as(candidate)) => {
                    (Status::LeftOut, reason.clone())
                }
                _ => self.consider(candidate, tryout.as_deref_mut())?,
            };
            if status == Status::LeftOut
                && candidate.role == Role::Check
                && !candidate.command.is_doubtful
            {
                failed.push((candidate, reason.clone()));
            }
            account::add(&mut self.proposal.account, candidate, status, reason);
        }
        let suites = self.kept.iter().filter(|it| it.is_proven() && it.is_suite());
        let tested: Vec<_> = suites.map(|it| &it.candidate.command.dir).collect();
        schedule::place(&mut self.proposal.checks, &self.rows, &tested);
        Ok(())
    }

    /// Some workflows check the types only as they build.
    fn is_only_type_check(&self, build: &Candidate) -> bool {
        let checks_types =
            |it: &Candidate| it.kind == Aspect::Types || it.has_tool_of(Aspect::Types);
        let has_other = self.kept.iter().any(|it| it.is_proven() && checks_types(it.candidate));
        build.command.rank == Rank::Workflow && build.has_tool_of(Aspect::Types) && !has_other
    }

    /// The place in `kept` of a check that has the candidate's job: its suite, or else each of its jobs.
    fn holder(&self, candidate: &Candidate) -> Option<usize> {
        let mut places: Vec<_> =
            (0..self.kept.len()).filter(|&at| !self.kept[at].is_beside(candidate)).collect();
        places.sort_by_key(|&at| !self.kept[at].is_proven());
        let find = |holds: &dyn Fn(&Kept) -> bool| {
            places.iter().copied().find(|&at| holds(&self.kept[at]))
        };
        let mut jobs = candidate.jobs(self.repository, &candidate.calls);
        if jobs.iter().any(Job::is_suite) {
            jobs.retain(Job::is_suite);
        }
        let holder_of = |job| find(&|it| it.jobs.iter().any(|own| own.includes(job)));
        let holders: Option<Vec<_>> = jobs.iter().map(holder_of).collect();
        let holder =
            holders.and_then(|all| all.into_iter().min_by_key(|&at| self.kept[at].is_proven()));
        holder.or_else(|| find(&|it| it.may_do_job_of(candidate)))
    }

    /// A further suite must show that it runs other tests, for as long as that costs little.
    fn relation(
        &mut self,
        at: usize,
        forms: &Forms,
        tryout: Option<&mut Tryout>,
    ) -> Result<Relation> {
        let (kept, other) = (&self.kept[at], forms.candidate);
        let own = kept.candidate;
        let is_direct = own.entry.is_none() && Framework::started_by(&own.command.text).is_some();
        let is_part = is_direct && own.is_limited();
        let runs_all = other.has_tool_of(Aspect::Test) && !other.is_limited();
        let has_more = own.standing != Standing::Confirmed && runs_all;
        if !kept.is_proven() || (is_part && has_more) {
            return Ok(Relation::Replaces);
        }
        let is_in_workflow = other.command.rank == Rank::Workflow;
        let is_suite = other.kind == Aspect::Test && is_in_workflow && !other.installs_itself();
        let first = kept.row.as_ref().filter(|row| is_suite && self.spent_on_more <= row.took);
        let Some((first, tryout)) = first.zip(tryout) else { return Ok(Relation::Repeats) };
        let shares_program = other.calls.iter().any(|call| own.programs.contains(&call.words[0]));
        if shares_program && first.tests.is_none() {
            return Ok(Relation::Repeats);
        }
        let further = tryout.observe(&forms.as_written())?;
        self.spent_on_more += further.took;
        Ok(match (first.runs_all_of(&further), further.runs_all_of(first)) {
            (Some(true), _) => Relation::Covered,
            (Some(false), Some(false)) => Relation::Adds,
            _ if !shares_program
                && (first.tests.is_none() || further.framework != first.framework) =>
            {
                Relation::Adds
            }
            _ if further.tests > first.tests && further.failures <= first.failures => {
                Relation::Replaces
            }
            _ => Relation::Repeats,
        })
    }

    fn consider(
        &mut self,
        candidate: &'a Candidate,
        mut tryout: Option<&mut Tryout>,
    ) -> Result<(Status, String)> {
        let covered = |kept: &Kept, how| {
            (Status::Covered, format!("by the check `{}`, which {how}", kept.name))
        };
        let why = "one check for each job is enough";
        let taken = |name: &str| (Status::Needless, format!("{why}, and `{name}` comes first"));
        if let Some(kept) = self.kept.iter().find(|it| it.candidate.runs_as(candidate)) {
            return Ok(covered(kept, "is this command"));
        }
        let forms = Forms { repository: self.repository, candidate };
        let (holder, mut replaced) = (self.holder(candidate), None);
        if let Some(at) = holder {
            match self.relation(at, &forms, tryout.as_deref_mut())? {
                Relation::Adds => {}
                Relation::Replaces => replaced = Some(at),
                Relation::Covered => return Ok(covered(&self.kept[at], "ran all of its tests")),
                Relation::Repeats => return Ok(taken(&self.kept[at].name)),
            }
        }
        let (mut checks, mut row) = match tryout {
            Some(tryout) => tryout.try_forms(&forms)?,
            None if candidate.command.is_doubtful => {
                let reason = "only `init --try` can tell whether it is a check";
                return Ok((Status::LeftOut, reason.to_owned()));
            }
            None => (tryout::untried(&forms), None),
        };
        let lack = row.as_ref().and_then(Row::lack_of_machine).map(str::to_owned);
        if let Some(at) = holder.filter(|_| lack.is_some()) {
            return Ok(taken(&self.kept[at].name));
        }
        let is_proven_rival = |it: &Kept| {
            let own = it.candidate;
            let is_alike = own.kind == candidate.kind && own.command.dir == candidate.command.dir;
            it.is_proven() && is_alike && (own.kind != Aspect::Test || it.is_suite())
        };
        // A further check needs evidence.
        if let Some(cause) = lack.as_ref().filter(|_| self.kept.iter().any(is_proven_rival)) {
            return Ok((Status::LeftOut, cause.clone()));
        }
        if let Some(why) = row.as_ref().and_then(|it| self.objection(candidate, &checks[0], it)) {
            return Ok((Status::LeftOut, why));
        }

        let jobs = candidate.jobs(self.repository, &candidate.all_calls(self.repository));
        let includes = |all: &[Job], part: &[Job]| {
            part.iter().all(|it| all.iter().any(|own| own.includes(it)))
        };
        let replaced = replaced.map(|at| self.kept[at].line);
        let is_lesser = |it: &mut Kept| {
            let is_part = jobs.len() == 1 && !it.is_beside(candidate) && !includes(&it.jobs, &jobs);
            let is_worse = replaced == Some(it.line) || !it.is_proven() || is_part;
            is_worse && lack.is_none() && includes(&jobs, &it.jobs)
        };
        let lessers = self.kept.extract_if(.., is_lesser).collect_vec();
        self.proposal.checks.retain(|check| lessers.iter().all(|it| it.name != check.name));
        let name = self.proposal.free_name(&checks[0]);
        for lesser in lessers {
            self.rows.retain(|row| row.is_step || row.name != lesser.name);
            let line = &mut self.proposal.account[lesser.line];
            (line.status, line.reason) = taken(&name);
        }
        let mut reason = format!("as the check `{name}`");
        if let Some(cause) = &lack {
            reason += &format!(", not proven: {cause}");
            checks[0].comment = Some(format!("Not proven where it was tried: {cause}"));
        } else if let Some(row) = &row {
            checks[0].fix |= !row.rewritten.is_empty();
            checks[0].ahead = schedule::is_worth_running_ahead(&checks[0], row.took);
        }
        row.iter_mut().for_each(|row| row.name.clone_from(&name));
        self.proposal.add_checks(checks);
        self.rows.extend(row.clone());
        self.kept.push(Kept { candidate, name, jobs, row, line: self.proposal.account.len() });
        Ok((Status::Used, reason))
    }

    /// Why the check is left out, after the trial that `row` tells of.
    fn objection(&self, candidate: &Candidate, check: &ProposedCheck, row: &Row) -> Option<String> {
        let Command { rank, dir, is_doubtful, .. } = &candidate.command;
        let is_wanted = |it: &Tool| it.is_configured(self.repository, dir) && !it.is_last_resort;
        let is_usual_linter = *rank == Rank::Default && candidate.kind != Aspect::Test;
        let is_guess = is_usual_linter && !candidate.tools().any(is_wanted);
        let rewritten = row.rewritten.iter().find(|it| !is_written_by_init(it));
        match &row.result {
            TrialResult::Blind(cause) => Some(cause.clone()),
            TrialResult::Idle => Some("no file is one that it is about".to_owned()),
            TrialResult::AlreadyFails(cause) if is_guess => {
                Some(format!("nothing of yours runs it, and it fails: {cause}"))
            }
            TrialResult::Unavailable(cause) => is_doubtful.then(|| cause.clone()),
            _ if candidate.kind == Aspect::Test || check.run.contains("{files}") => None,
            // At a stop it would bury the agent's change.
            _ => rewritten.map(|file| format!("it rewrites {file}, which nobody changed")),
        }
    }
}
