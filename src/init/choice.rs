//! Which candidates become checks: the first for each job that works, and what the trial shows to do more.

use crate::project::command::Command;
use std::time::Duration;

use anyhow::Result;

use super::account::{self, Status};
use super::candidate::Candidate;
use super::forms::Forms;
use super::job::{Call, Job};
use super::proposal::{Proposal, ProposedCheck};
use super::role::Role;
use super::schedule;
use super::tryout::{self, Tried, Tryout};
use crate::check::record::is_written_by_init;
use crate::project::command::Rank;
use crate::project::tools::{Kind, Tool};
use crate::project::{Part, Repository};
use crate::suites::Framework;
use crate::trial::{Row, TrialResult};

/// A candidate that has become a check.
pub struct Kept<'a> {
    pub candidate: &'a Candidate,
    name: String,
    jobs: Vec<Job>,
    row: Option<Row>,
    /// Its line in the account.
    entry: usize,
}

pub struct Choice<'a> {
    pub repository: &'a Repository<'a>,
    pub parts: &'a [Part],
    pub proposal: Proposal,
    pub rows: Vec<Row>,
    pub kept: Vec<Kept<'a>>,
    /// What it has cost to try suites for a folder that has one.
    pub spent_on_more: Duration,
}

impl Kept<'_> {
    fn is_proven(&self) -> bool {
        self.row.as_ref().is_none_or(Row::can_see)
    }

    /// Unless a trial has seen that it runs no test, whatever its name says.
    pub fn is_suite(&self) -> bool {
        self.candidate.kind == Kind::Test
            && (self.row.as_ref().is_none_or(|row| row.has_run_a_test)
                || self.candidate.has_tool_of(Kind::Test))
    }

    /// It could not be tried, or is one call of a runner on a part of the suite that `other` runs whole.
    fn gives_way_to(&self, other: &Candidate) -> bool {
        let is_limited = |it: &Candidate| it.calls.iter().any(Call::is_limited);
        let is_part = self.candidate.whole.is_none()
            && Framework::started_by(&self.candidate.command.text).is_some()
            && is_limited(self.candidate);
        !self.is_proven() || (is_part && other.has_tool_of(Kind::Test) && !is_limited(other))
    }

    /// Each part of one entry is kept, and so is a workflow's linter on other files.
    fn is_beside(&self, other: &Candidate) -> bool {
        let own = self.candidate;
        let is_same_entry = own.whole.is_some()
            && (&own.whole, &own.command.source) == (&other.whole, &other.command.source)
            && !other.command.is_doubtful;
        let has_other_files = other.command.rank == Rank::Workflow
            && other.kind != Kind::Test
            && own.calls.iter().any(Call::is_limited);
        is_same_entry
            || has_other_files
            || (own.kind == Kind::Test && !self.is_suite() && other.has_tool_of(Kind::Test))
    }
}

impl<'a> Choice<'a> {
    pub fn choose(
        &mut self,
        candidates: &'a [Candidate],
        mut tryout: Option<&mut Tryout>,
    ) -> Result<()> {
        let mut order: Vec<_> = candidates.iter().collect();
        order.sort_by_key(|Candidate { command, role, calls, .. }| {
            // A call on everything goes before one on a few files.
            let is_limited = command.rank == Rank::Workflow && calls.iter().any(Call::is_limited);
            (*role == Role::Build, command.standing(), *role != Role::Check, is_limited)
        });
        let mut failed: Vec<(&Candidate, String)> = Vec::new();
        for candidate in order {
            let (status, reason) = match &candidate.role {
                Role::Install => {
                    (Status::Needless, "it installs, which is for the setup steps".to_owned())
                }
                Role::Chore => (Status::Needless, "it checks nothing".to_owned()),
                Role::Refused(reason) => (Status::LeftOut, reason.clone()),
                Role::Build if self.proposal.builds(&candidate.command.text) => {
                    (Status::Used, "as a setup step".to_owned())
                }
                Role::Build if tryout.is_none() || !self.is_only_type_check(candidate) => {
                    (Status::Needless, "no check needs what it builds".to_owned())
                }
                _ if let Some((_, reason)) = failed.iter().find(|it| it.0.runs_as(candidate)) => {
                    (Status::LeftOut, reason.clone())
                }
                _ => {
                    let (status, reason) = self.consider(candidate, tryout.as_deref_mut())?;
                    if status == Status::LeftOut && !candidate.command.is_doubtful {
                        failed.push((candidate, reason.clone()));
                    }
                    (status, reason)
                }
            };
            account::add(&mut self.proposal.account, candidate, status, reason);
        }
        let suites = self.kept.iter().filter(|it| it.is_proven() && it.is_suite());
        let tested: Vec<_> = suites.map(|it| &it.candidate.command.dir).collect();
        schedule::place(&mut self.proposal.checks, &self.rows, &tested);
        Ok(())
    }

    /// Some workflows check the types only as they build.
    fn is_only_type_check(&self, build: &Candidate) -> bool {
        let checks_types = |it: &Candidate| it.kind == Kind::Types || it.has_tool_of(Kind::Types);
        build.command.rank == Rank::Workflow
            && build.has_tool_of(Kind::Types)
            && !self.kept.iter().any(|it| it.is_proven() && checks_types(it.candidate))
    }

    /// The place in `kept` of a check that has the candidate's job, if each of its jobs is taken.
    fn holder(&self, candidate: &Candidate) -> Option<usize> {
        let (rank, dir) = (&candidate.command.standing(), &candidate.command.dir);
        // A task only offers a way to do a job, so one of its kind is enough where a tool is hidden.
        let is_of_its_kind = |own: &Candidate| {
            let is_hidden = [own, candidate].iter().any(|it| !it.has_tool_of(it.kind));
            (own.kind, &own.command.dir) == (candidate.kind, dir)
                && *rank > Rank::Workflow
                && is_hidden
                && (own.kind == Kind::Test || (own.command.rank, *rank) == (Rank::Task, Rank::Task))
        };
        let is_last_resort =
            *rank == Rank::Default && candidate.tools().any(|it| it.is_last_resort);
        let mut places: Vec<_> =
            (0..self.kept.len()).filter(|&at| !self.kept[at].is_beside(candidate)).collect();
        places.sort_by_key(|&at| !self.kept[at].is_proven());
        let find = |holds: &dyn Fn(&Kept) -> bool| {
            places.iter().copied().find(|&at| holds(&self.kept[at]))
        };
        let holders = candidate
            .jobs(self.parts, &candidate.calls)
            .into_iter()
            .map(|job| find(&|it| it.jobs.iter().any(|own| own.includes(&job))));
        let holder = holders
            .collect::<Option<Vec<_>>>()
            .and_then(|all| all.into_iter().min_by_key(|&at| self.kept[at].is_proven()));
        holder.or_else(|| {
            find(&|it| {
                is_of_its_kind(it.candidate)
                    || (is_last_resort
                        && it.is_suite()
                        && it.candidate.command.rank == Rank::Workflow)
            })
        })
    }

    fn consider(
        &mut self,
        candidate: &'a Candidate,
        mut tryout: Option<&mut Tryout>,
    ) -> Result<(Status, String)> {
        if let Some(kept) = self.kept.iter().find(|it| it.candidate.runs_as(candidate)) {
            widen(&mut self.proposal.checks, kept, &candidate.command);
            return Ok((
                Status::Covered,
                format!("by the check `{}`, which is this command", kept.name),
            ));
        }
        let forms = Forms { repository: self.repository, parts: self.parts, candidate };
        let (whole, holder) = (forms.whole(), self.holder(candidate));
        let mut name = self.proposal.free_name(&whole);
        let jobs = candidate.jobs(self.parts, &candidate.all_calls(self.repository));
        let mut replaced = holder.filter(|&at| self.kept[at].gives_way_to(candidate));
        let taken =
            |kept: &Kept| (Status::Needless, format!("the check `{}` has this job", kept.name));
        let is_other_runner = |kept: &Kept| {
            let shares_program = candidate
                .calls
                .iter()
                .any(|call| kept.candidate.calls.iter().any(|own| own.words[0] == call.words[0]));
            candidate.command.rank == Rank::Workflow
                && !shares_program
                && kept.row.as_ref().is_some_and(|row| row.tests.is_none())
        };
        let rival = holder
            .map(|at| (at, &self.kept[at]))
            .filter(|(_, kept)| replaced.is_none() && !is_other_runner(kept));
        if let Some((at, kept)) = rival {
            // A further suite must show that it runs other tests, for as long as that costs little.
            let first = kept
                .row
                .as_ref()
                .filter(|row| self.spent_on_more <= row.took && row.tests.is_some());
            let is_suite = candidate.kind == Kind::Test && candidate.command.rank == Rank::Workflow;
            let (Some(first), Some(tryout), true) = (first, &mut tryout, is_suite) else {
                return Ok(taken(kept));
            };
            let further = tryout.observe(&whole, &self.proposal.steps)?;
            self.spent_on_more += further.took;
            match (first.runs_all_of(&further), further.runs_all_of(first)) {
                (Some(true), _) => {
                    return Ok((
                        Status::Covered,
                        format!("by the check `{}`, which ran all of its tests", kept.name),
                    ));
                }
                (Some(false), Some(false)) => {}
                _ if further.tests > first.tests && further.failures <= first.failures => {
                    replaced = Some(at)
                }
                _ => return Ok(taken(kept)),
            }
        }
        let Tried { mut checks, mut row } = match tryout {
            Some(tryout) => tryout.try_forms(&forms, &name, &self.proposal.steps)?,
            None if candidate.command.is_doubtful => {
                return Ok((
                    Status::LeftOut,
                    "only `init --try` can tell whether it is a check".to_owned(),
                ));
            }
            None => tryout::untried(&forms),
        };
        let lack = row.as_ref().and_then(Row::lack_of_machine).map(str::to_owned);
        if let Some((_, at)) = lack.as_ref().zip(holder) {
            return Ok(taken(&self.kept[at]));
        }
        if let Some(why) = row.as_ref().and_then(|it| self.objection(candidate, &checks[0], it)) {
            self.rows.extend(row);
            return Ok((Status::LeftOut, why));
        }
        if let Some(at) = replaced.filter(|&at| {
            self.kept[at].jobs.iter().all(|theirs| jobs.iter().any(|own| own.includes(theirs)))
        }) {
            let lesser = self.kept.remove(at);
            self.proposal.checks.retain(|check| check.name != lesser.name);
            name = self.proposal.free_name(&whole);
            let cause = lesser
                .row
                .as_ref()
                .and_then(Row::lack_of_machine)
                .map(|it| format!(", because {it}"));
            let entry = &mut self.proposal.account[lesser.entry];
            (entry.status, entry.reason) = (
                Status::Needless,
                format!("the check `{name}` has this job{}", cause.unwrap_or_default()),
            );
        }
        let mut reason = format!("as the check `{name}`");
        reason.extend(lack.iter().map(|cause| format!(", not proven: {cause}")));
        if let Some(cause) = &lack {
            checks[0].comment = Some(format!("Not proven where it was tried: {cause}"));
        } else if let Some(row) = &mut row {
            row.name.clone_from(&name);
            checks[0].fix |= !row.rewritten.is_empty();
            checks[0].ahead = schedule::is_worth_running_ahead(&checks[0], row.took);
        }
        self.proposal.add_checks(&name, checks);
        self.kept.push(Kept {
            candidate,
            name,
            jobs,
            row: row.clone(),
            entry: self.proposal.account.len(),
        });
        self.rows.extend(row);
        Ok((Status::Used, reason))
    }

    /// Why the check is left out, after the trial that `row` tells of.
    fn objection(&self, candidate: &Candidate, check: &ProposedCheck, row: &Row) -> Option<String> {
        let Command { rank, dir, is_doubtful, .. } = &candidate.command;
        let is_wanted = |it: &Tool| it.is_configured(self.repository, dir) && !it.is_last_resort;
        let is_guess = *rank == Rank::Default
            && candidate.kind != Kind::Test
            && !candidate.tools().any(is_wanted);
        match &row.result {
            TrialResult::Blind(cause) => Some(cause.clone()),
            TrialResult::Idle => Some("no file is one that it is about".to_owned()),
            TrialResult::AlreadyFails(cause) if is_guess => {
                Some(format!("nothing of yours runs it, and it fails: {cause}"))
            }
            TrialResult::Unavailable(cause) => is_doubtful.then(|| cause.clone()),
            _ if candidate.kind == Kind::Test || check.run.contains("{files}") => None,
            // At a stop it would bury the agent's change.
            _ => (row.rewritten.iter().find(|it| !is_written_by_init(it)))
                .map(|file| format!("it rewrites {file}, which nobody changed")),
        }
    }
}

/// A git hook may name one command for several lists of files.
fn widen(checks: &mut [ProposedCheck], kept: &Kept, again: &Command) {
    let files = &kept.candidate.command.files;
    for check in checks.iter_mut().filter(|it| {
        !files.is_empty() && it.name.starts_with(&kept.name) && it.files.starts_with(files)
    }) {
        let more = again.files.iter().filter(|it| !check.files.contains(it)).cloned();
        check.files.extend(more.collect::<Vec<_>>());
    }
}
