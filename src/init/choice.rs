//! Goes through the candidates in their rank, and keeps each one that does something new.
//! With a trial, only one that is seen to work stands for others.

use std::time::Duration;

use anyhow::Result;

use super::account::{Listed, Status};
use super::candidate::{Call, Candidate, Role};
use super::forms::Forms;
use super::proposal::{Proposal, ProposedCheck};
use super::tryout::{Tried, Tryout};
use crate::check::earlier::tried::is_written_by_init;
use crate::check::suites::Framework;
use crate::check::trial::{Row, TrialResult};
use crate::project::command::{Command, Rank};
use crate::project::tools::{self, Kind};
use crate::project::{Part, Repository};
use crate::shell::effects;

const SLOW: Duration = Duration::from_secs(2);
const MINUTES: Duration = Duration::from_secs(120);

pub struct Choice<'a> {
    pub repository: &'a Repository<'a>,
    pub parts: &'a [Part],
    pub proposal: Proposal,
    pub rows: Vec<Row>,
    pub kept: Vec<Kept<'a>>,
}

pub struct Kept<'a> {
    pub candidate: &'a Candidate,
    name: String,
    /// What it runs, with the hooks of pre-commit.
    calls: Vec<Call>,
    is_proven: bool,
    /// A trial has seen that it runs no test, whatever its name says.
    is_testless: bool,
    /// Its line in the account.
    entry: usize,
}

impl Kept<'_> {
    pub fn is_suite(&self) -> bool {
        self.candidate.kind == Kind::Test && (!self.is_testless || self.candidate.has_test_runner())
    }
}

/// Whether one of `calls` does the work of each call of the candidate.
pub fn are_covered(candidate: &Candidate, calls: &[&Call], is_loose: bool) -> bool {
    let has_tools = candidate.tools().next().is_some();
    // Around a known tool, a task's other programs mostly prepare for it.
    let mut own = candidate
        .calls
        .iter()
        .filter(|call| !(is_loose && has_tools && call.tool.is_none()))
        .peekable();
    own.peek().is_some() && own.all(|call| calls.iter().any(|it| it.covers(call, is_loose)))
}

pub fn calls_of(repository: &Repository, candidate: &Candidate) -> Vec<Call> {
    let hooks = repository.pre_commit_hooks().into_iter().filter(|_| candidate.is_pre_commit());
    let dir = &candidate.command.dir;
    let started =
        hooks.flat_map(|hook| repository.started_by(dir, &hook.command)).filter(|it| it.is_last);
    let of_hooks = started.map(|it| Call {
        tool: tools::find(&it.words, repository, dir),
        words: it.words,
        dir: it.dir,
    });
    candidate.calls.iter().cloned().chain(of_hooks).collect()
}

impl<'a> Choice<'a> {
    pub fn choose(
        &mut self,
        candidates: &'a [Candidate],
        mut tryout: Option<&mut Tryout>,
    ) -> Result<()> {
        // A call on everything goes before one on a few files, which it then covers.
        let mut order: Vec<_> = candidates.iter().collect();
        let is_limited = |it: &Candidate| it.calls.iter().any(Call::is_limited);
        order.sort_by_key(|it| {
            (
                it.command.rank as u8,
                it.role != Role::Check,
                it.command.rank == Rank::Workflow && is_limited(it),
            )
        });
        let mut left_out: Vec<(&Candidate, String)> = Vec::new();
        for candidate in order {
            let (status, reason) = match &candidate.role {
                Role::Check
                    if let Some((_, reason)) =
                        left_out.iter().find(|it| it.0.runs_as(candidate)) =>
                {
                    (Status::LeftOut, reason.clone())
                }
                Role::Check => self.consider(candidate, tryout.as_deref_mut())?,
                Role::Install => (Status::Covered, "the setup steps install".to_owned()),
                Role::Chore => (Status::LeftOut, "it checks nothing".to_owned()),
                Role::Refused(reason) => (Status::LeftOut, reason.clone()),
                Role::Build => match self
                    .proposal
                    .checks
                    .iter()
                    .find(|it| it.run.contains(&format!("{} &&", candidate.command.text)))
                {
                    Some(check) => (Status::Used, format!("in the check `{}`", check.name)),
                    None => (Status::LeftOut, "no check needs what it builds".to_owned()),
                },
            };
            if status == Status::LeftOut && candidate.role == Role::Check && !candidate.is_doubtful
            {
                left_out.push((candidate, reason.clone()));
            }
            self.account_for(candidate, status, reason);
        }
        self.place_slow_checks();
        self.proposal
            .checks
            .sort_by_key(|check| (check.on != Some("edit"), check.on.is_some(), check.kind));
        Ok(())
    }

    fn account_for(&mut self, candidate: &Candidate, status: Status, reason: String) {
        let command = &candidate.command;
        let text = if command.dir.is_root() {
            command.text.clone()
        } else {
            format!("cd {} && {}", command.dir, command.text)
        };
        let is_gap = status == Status::LeftOut && candidate.role == Role::Check;
        let entry =
            Listed { command: text, source: command.source.clone(), status, reason, is_gap };
        let whole = candidate.whole.clone().map(|command| Listed {
            command,
            status: Status::Covered,
            reason: "its parts are listed one by one".to_owned(),
            is_gap: false,
            ..entry.clone()
        });
        // What we only guessed at is not the repository's, so only its use is news.
        let is_news = command.rank != Rank::Default && command.rank != Rank::Task
            || status != Status::Covered;
        for entry in [Some(entry), whole].into_iter().flatten().filter(|_| is_news) {
            let is_listed =
                |own: &Listed| (&own.command, &own.source) == (&entry.command, &entry.source);
            if entry.status == Status::Used || !self.proposal.account.iter().any(is_listed) {
                self.proposal.account.push(entry);
            }
        }
    }

    /// The check that does the candidate's work.
    fn coverer(&self, candidate: &'a Candidate) -> Option<&str> {
        let command = &candidate.command;
        // Tox environments that differ only in what they install would run one suite twice.
        let inner = |candidate: &Candidate| {
            let forms = Forms { repository: self.repository, parts: self.parts, candidate };
            let Command { text, dir, .. } =
                forms.outside_tox().unwrap_or(candidate.command.clone());
            (text, dir)
        };
        let is_twin = |it: &&Kept| {
            (it.candidate.command.text == command.text && it.candidate.command.dir == command.dir)
                || (it.is_proven && inner(it.candidate) == inner(candidate))
                || (it.candidate.is_pre_commit()
                    && candidate.is_pre_commit()
                    && candidate.calls.len() == 1)
        };
        let proven =
            || self.kept.iter().filter(|it| it.is_proven && it.candidate.builds_all_of(candidate));
        let is_loose = command.rank > Rank::Workflow;
        let others = || {
            proven().filter(|it| {
                it.candidate.command.source != command.source || command.rank == Rank::Default
            })
        };
        let by_calls = |kept: &mut dyn Iterator<Item = &Kept>, is_loose| {
            are_covered(candidate, &kept.flat_map(|it| &it.calls).collect::<Vec<_>>(), is_loose)
        };
        let does_job = |it: &&Kept| {
            let is_opaque = [it.candidate, candidate]
                .iter()
                .any(|own| own.tools().all(|tool| tool.kind != own.kind));
            let is_alternative =
                command.rank == Rank::Task && it.candidate.command.rank == Rank::Task && is_opaque;
            is_loose
                && !(it.is_testless && candidate.has_test_runner())
                && it.candidate.kind == candidate.kind
                && it.candidate.command.dir == command.dir
                && (candidate.kind == Kind::Test && is_opaque || is_alternative)
        };
        let is_last_resort =
            candidate.tools().any(|tool| tool.is_last_resort) && command.rank == Rank::Default;
        let in_workflow = |it: &&Kept| {
            is_last_resort
                && it.candidate.command.rank == Rank::Workflow
                && it.candidate.kind == Kind::Test
        };
        let shares_work = |it: &&Kept| {
            candidate.calls.iter().any(|call| it.calls.iter().any(|own| own.covers(call, is_loose)))
        };
        let is_covered =
            by_calls(&mut proven(), false) || (is_loose && by_calls(&mut others(), true));
        let found = self
            .kept
            .iter()
            .find(is_twin)
            .or_else(|| proven().filter(|_| is_covered).find(shares_work));
        found
            .or_else(|| others().find(does_job))
            .or_else(|| self.kept.iter().find(in_workflow))
            .map(|it| it.name.as_str())
    }

    fn consider(
        &mut self,
        candidate: &'a Candidate,
        tryout: Option<&mut Tryout>,
    ) -> Result<(Status, String)> {
        if let Some(name) = self.coverer(candidate).map(str::to_owned) {
            self.widen(&name, candidate);
            return Ok((Status::Covered, format!("by the check `{name}`")));
        }
        if candidate.is_doubtful && tryout.is_none() {
            return Ok((
                Status::LeftOut,
                "only `init --try` can tell whether it is a check".to_owned(),
            ));
        }
        let forms = Forms { repository: self.repository, parts: self.parts, candidate };
        let whole = forms.whole();
        let mut name = self.proposal.free_name(&whole);
        let Tried { mut checks, row, step } = match tryout {
            Some(tryout) => tryout.try_forms(&forms, &name, &self.proposal.steps)?,
            None => Tried { checks: untried(&forms), row: None, step: None },
        };
        self.rows.extend(row.clone());
        let result = row.as_ref().map_or(&TrialResult::Works, |row| &row.result);
        let is_guess = candidate.command.rank == Rank::Default && candidate.kind != Kind::Test;
        let is_proven = match result {
            TrialResult::AlreadyFails(cause)
                if is_guess
                    && !candidate.tools().any(|tool| {
                        tool.is_configured(self.repository, &candidate.command.dir)
                            && !tool.is_last_resort
                    }) =>
            {
                return Ok((
                    Status::LeftOut,
                    format!("nothing of yours runs it, and it fails: {cause}"),
                ));
            }
            TrialResult::Unavailable(cause) if candidate.is_doubtful => {
                return Ok((Status::LeftOut, cause.clone()));
            }
            TrialResult::Blind(cause) => return Ok((Status::LeftOut, cause.clone())),
            TrialResult::Idle => {
                return Ok((Status::LeftOut, "no file is one that it is about".to_owned()));
            }
            TrialResult::Unavailable(_) => false,
            // At a stop it would bury the agent's change.
            _ if candidate.kind != Kind::Test
                && !checks[0].run.contains("{files}")
                && let Some(file) =
                    row.iter().flat_map(|it| &it.rewritten).find(|it| !is_written_by_init(it)) =>
            {
                return Ok((Status::LeftOut, format!("it rewrites {file}, which nobody changed")));
            }
            _ => true,
        };
        let calls = calls_of(self.repository, candidate);
        if is_proven {
            name = self.replace_lesser(candidate, &calls, &whole);
            if let Some(last) = self.rows.last_mut().filter(|_| row.is_some()) {
                last.name.clone_from(&name);
            }
        }
        let mut reason = format!("as the check `{name}`");
        if let (TrialResult::Unavailable(cause), [check, ..]) = (result, &mut checks[..]) {
            let is_rival = |it: &Kept| {
                !it.is_proven
                    && it.candidate.command.dir == candidate.command.dir
                    && ((it.candidate.kind, candidate.kind) == (Kind::Test, Kind::Test)
                        || are_covered(candidate, &it.calls.iter().collect::<Vec<_>>(), true)
                            && !it.candidate.is_pre_commit())
            };
            if candidate.command.rank > Rank::GitHook && self.kept.iter().any(is_rival) {
                return Ok((Status::LeftOut, cause.clone()));
            }
            check.comment = Some(format!("Not proven where it was tried: {cause}"));
            reason += &format!(", not proven: {cause}");
        }
        let dropped = effects::commands_in(&candidate.command.text)
            .concat()
            .into_iter()
            .filter(|it| it.starts_with("--cov"));
        reason.extend(
            dropped
                .take(1)
                .filter(|it| !checks[0].run.contains(it))
                .map(|_| ", without its coverage report"),
        );
        let has_formatter = self.proposal.checks.iter().any(|it| {
            it.on == Some("edit")
                && it.dir == checks[0].dir
                && checks.iter().any(|own| own.on == it.on && own.files == it.files)
        });
        checks.retain(|check| check.on != Some("edit") || !has_formatter);
        for (index, mut check) in checks.into_iter().enumerate() {
            if let Some(row) = row.as_ref().filter(|_| is_proven && index == 0) {
                check.fix |= !row.rewritten.is_empty();
                check.ahead = row.took >= SLOW
                    && (check.kind == Kind::Test || !check.run.contains("{files}"));
            }
            check.name = match check.on {
                None => name.clone(),
                Some("push") => self.proposal.free_name(&ProposedCheck {
                    name: format!("{name}-all"),
                    ..ProposedCheck::default()
                }),
                Some(_) => self.proposal.free_name(&check),
            };
            self.proposal.checks.push(check);
        }
        self.proposal.steps.extend(step.filter(|step| !self.proposal.steps.contains(step)));
        self.kept.push(Kept {
            candidate,
            name,
            calls,
            is_proven,
            is_testless: row.is_some_and(|row| !row.has_run_a_test),
            entry: self.proposal.account.len(),
        });
        Ok((Status::Used, reason))
    }

    /// A git hook may name one command for several lists of files.
    fn widen(&mut self, name: &str, candidate: &Candidate) {
        let is_twin =
            |it: &Kept| it.name == name && it.candidate.command.text == candidate.command.text;
        let Some(kept) =
            self.kept.iter().find(|it| is_twin(it) && !it.candidate.command.files.is_empty())
        else {
            return;
        };
        let own = &kept.candidate.command.files;
        for check in self
            .proposal
            .checks
            .iter_mut()
            .filter(|it| it.name.starts_with(name) && it.files.starts_with(own))
        {
            let more =
                candidate.command.files.iter().filter(|it| !check.files.contains(it)).cloned();
            check.files.extend(more.collect::<Vec<_>>());
        }
    }

    /// A check that works here takes the place of one that could not be tried, or of a suite that runs
    /// a part of it, since none may run twice. Returns its name, which may be the other's.
    fn replace_lesser(
        &mut self,
        candidate: &Candidate,
        calls: &[Call],
        check: &ProposedCheck,
    ) -> String {
        // A script may set up more than its call of the runner shows.
        let is_one_call = |own: &Candidate| Framework::started_by(&own.command.text).is_some();
        let linters = self.kept.iter().filter(|it| it.is_proven && it.candidate.kind != Kind::Test);
        let calls: Vec<_> = linters.flat_map(|it| &it.calls).chain(calls).cloned().collect();
        let calls: Vec<_> = calls.iter().collect();
        let is_lesser = |it: &Kept| {
            (it.candidate.kind == Kind::Test) == (candidate.kind == Kind::Test)
                && candidate.command.rank > Rank::Workflow
                && (!it.is_proven || is_one_call(it.candidate))
                && candidate.builds_all_of(it.candidate)
                && are_covered(it.candidate, &calls, !it.is_proven)
        };
        let replaced: Vec<_> = self.kept.extract_if(.., |it| is_lesser(it)).collect();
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

    /// Once one suite of a folder runs at every stop, those that are slow or unproven wait for the push.
    fn place_slow_checks(&mut self) {
        let took = |check: &ProposedCheck| {
            self.rows
                .iter()
                .rfind(|row| !row.is_step && row.name == check.name && row.can_see())
                .map(|row| row.took)
        };
        let mut spent = std::collections::BTreeMap::new();
        let suites = self.kept.iter().filter(|it| it.is_proven && it.is_suite());
        let has_suite: Vec<_> = suites.map(|it| &it.candidate.command.dir).collect();
        for check in &mut self.proposal.checks {
            check.timeout = took(check).filter(|took| *took >= MINUTES).map(|_| "45m");
            let is_suite = check.kind == Kind::Test && check.on.is_none();
            let before: &mut Duration = spent.entry((check.dir.clone(), is_suite)).or_default();
            let is_extra = match took(check) {
                Some(took) => {
                    !before.is_zero()
                        && (took >= MINUTES || (is_suite && *before + took >= MINUTES))
                        && check.run_all.is_none()
                        && !check.run.contains("{files}")
                }
                None => is_suite && check.comment.is_some() && has_suite.contains(&&check.dir),
            };
            if is_extra {
                check.on = Some("push")
            } else {
                *before += took(check).unwrap_or_default()
            }
        }
    }
}

/// What is written without a trial.
fn untried(forms: &Forms) -> Vec<ProposedCheck> {
    let whole = forms.whole();
    let whole = forms.with_builds(&whole).filter(|_| forms.may_need_builds()).unwrap_or(whole);
    let selecting = forms.selecting(&whole, false).filter(|check| check.run_all.is_some());
    let on_push = selecting.as_ref().filter(|_| whole.kind == Kind::Test).map(|_| whole.on_push());
    let check = selecting.or_else(|| forms.on_files()).unwrap_or(whole);
    let after_edit = forms.after_edit(&check);
    [Some(check), on_push, after_edit].into_iter().flatten().collect()
}
