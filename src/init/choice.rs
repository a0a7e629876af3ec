//! Goes through the candidates in their rank, and keeps each one that does something new.
//! With a trial, only one that is seen to work stands for others.

use anyhow::Result;

use super::account::{self, Status};
use super::call::Call;
use super::candidate::Candidate;
use super::cover::{self, Kept};
use super::forms::Forms;
use super::proposal::{Proposal, ProposedCheck};
use super::role::Role;
use super::schedule;
use super::tryout::{self, Tried, Tryout};
use crate::check::record::is_written_by_init;
use crate::project::command::{Command, Rank};
use crate::project::tools::{Kind, Tool};
use crate::project::{Part, Repository};
use crate::trial::{Row, TrialResult};

pub struct Choice<'a> {
    pub repository: &'a Repository<'a>,
    pub parts: &'a [Part],
    pub proposal: Proposal,
    pub rows: Vec<Row>,
    pub kept: Vec<Kept<'a>>,
}

impl<'a> Choice<'a> {
    pub fn choose(
        &mut self,
        candidates: &'a [Candidate],
        mut tryout: Option<&mut Tryout>,
    ) -> Result<()> {
        let mut order: Vec<_> = candidates.iter().collect();
        order.sort_by_key(|Candidate { command, role, calls, .. }| {
            // A call on everything goes before one on a few files, which it then covers.
            let is_limited = command.rank == Rank::Workflow && calls.iter().any(Call::is_limited);
            (*role == Role::Build, command.rank, *role != Role::Check, is_limited)
        });
        let mut failed: Vec<(&Candidate, String)> = Vec::new();
        for candidate in order {
            let (status, reason) = match &candidate.role {
                Role::Install => (Status::Covered, "the setup steps install".to_owned()),
                Role::Chore => (Status::LeftOut, "it checks nothing".to_owned()),
                Role::Refused(reason) => (Status::LeftOut, reason.clone()),
                Role::Build if let Some(name) = self.proposal.user_of(&candidate.command.text) => {
                    (Status::Used, format!("in the check `{name}`"))
                }
                Role::Build if tryout.is_none() || !self.is_only_type_check(candidate) => {
                    (Status::LeftOut, "no check needs what it builds".to_owned())
                }
                _ if let Some((_, reason)) = failed.iter().find(|it| it.0.runs_as(candidate)) => {
                    (Status::LeftOut, reason.clone())
                }
                _ => {
                    let (status, reason) = self.consider(candidate, tryout.as_deref_mut())?;
                    let has_failed = status == Status::LeftOut && !candidate.command.is_doubtful;
                    failed.extend(has_failed.then(|| (candidate, reason.clone())));
                    (status, reason)
                }
            };
            account::add(&mut self.proposal.account, candidate, status, reason);
        }
        let suites = self.kept.iter().filter(|it| it.is_proven && it.is_suite());
        let tested: Vec<_> = suites.map(|it| &it.candidate.command.dir).collect();
        schedule::place(&mut self.proposal.checks, &self.rows, &tested);
        Ok(())
    }

    /// Some workflows check the types only as they build.
    fn is_only_type_check(&self, build: &Candidate) -> bool {
        let checks_types = |it: &Candidate| it.kind == Kind::Types || it.has_tool_of(Kind::Types);
        build.command.rank == Rank::Workflow
            && build.has_tool_of(Kind::Types)
            && !self.kept.iter().any(|it| it.is_proven && checks_types(it.candidate))
    }

    fn consider(
        &mut self,
        candidate: &'a Candidate,
        tryout: Option<&mut Tryout>,
    ) -> Result<(Status, String)> {
        if let Some(kept) = cover::coverer(&self.kept, candidate) {
            widen(&mut self.proposal.checks, kept, &candidate.command);
            return Ok((Status::Covered, format!("by the check `{}`", kept.name)));
        }
        let forms = Forms { repository: self.repository, parts: self.parts, candidate };
        let whole = forms.whole();
        let mut name = self.proposal.free_name(&whole);
        let Tried { mut checks, mut row } = match tryout {
            Some(tryout) => tryout.try_forms(&forms, &name, &self.proposal.steps)?,
            None if candidate.command.is_doubtful => {
                let reason = "only `init --try` can tell whether it is a check";
                return Ok((Status::LeftOut, reason.to_owned()));
            }
            None => tryout::untried(&forms),
        };
        if let Some(why) = row.as_ref().and_then(|it| self.objection(candidate, &checks[0], it)) {
            self.rows.extend(row);
            return Ok((Status::LeftOut, why));
        }

        let calls = candidate.all_calls(self.repository);
        let lack = row.as_ref().and_then(Row::lack_of_machine).map(str::to_owned);
        if lack.is_none() {
            name = self.replace_lesser(candidate, &calls, &whole);
        }
        let mut reason = format!("as the check `{name}`");
        reason.extend(lack.iter().map(|cause| format!(", not proven: {cause}")));
        let measures_coverage = |text: &str| text.contains(" --cov");
        if measures_coverage(&candidate.command.text) && !measures_coverage(&checks[0].run) {
            reason += ", without its coverage report";
        }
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
            calls,
            is_proven: lack.is_none(),
            is_testless: row.as_ref().is_some_and(|row| !row.has_run_a_test),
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
            TrialResult::Unavailable(cause) => {
                let has_rival = || self.kept.iter().any(|it| it.is_unproven_rival_of(candidate));
                (*is_doubtful || (*rank > Rank::GitHook && has_rival())).then(|| cause.clone())
            }
            _ if candidate.kind == Kind::Test || check.run.contains("{files}") => None,
            // At a stop it would bury the agent's change.
            _ => (row.rewritten.iter().find(|it| !is_written_by_init(it)))
                .map(|file| format!("it rewrites {file}, which nobody changed")),
        }
    }

    /// Returns the name for `check`, which may be that of one which it has replaced.
    fn replace_lesser(
        &mut self,
        candidate: &Candidate,
        calls: &[Call],
        check: &ProposedCheck,
    ) -> String {
        let linters = self.kept.iter().filter(|it| it.is_proven && it.candidate.kind != Kind::Test);
        let calls: Vec<_> = linters.flat_map(|it| &it.calls).chain(calls).cloned().collect();
        let calls: Vec<_> = calls.iter().collect();
        let replaced: Vec<_> =
            self.kept.extract_if(.., |it| it.gives_way_to(candidate, &calls)).collect();
        let is_of = |it: &Kept, name: &str| name == it.name || name == format!("{}-all", it.name);
        self.proposal.checks.retain(|check| !replaced.iter().any(|it| is_of(it, &check.name)));
        let name = self.proposal.free_name(check);
        for replaced in replaced {
            let entry = &mut self.proposal.account[replaced.entry];
            let cause =
                entry.reason.split_once("not proven: ").map(|it| format!(", because {}", it.1));
            (entry.status, entry.reason) =
                (Status::Covered, format!("by the check `{name}`{}", cause.unwrap_or_default()));
        }
        name
    }
}

/// A git hook may name one command for several lists of files.
fn widen(checks: &mut [ProposedCheck], kept: &Kept, again: &Command) {
    let Command { text, files, .. } = &kept.candidate.command;
    let own = checks.iter_mut().filter(|_| *text == again.text && !files.is_empty());
    for check in own.filter(|it| it.name.starts_with(&kept.name) && it.files.starts_with(files)) {
        let more = again.files.iter().filter(|it| !check.files.contains(it)).cloned();
        check.files.extend(more.collect::<Vec<_>>());
    }
}
