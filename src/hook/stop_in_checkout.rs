//! What one checkout says to a stop.

use std::io;

use super::late::Waited;
use super::loop_rules::{self, Decision, Facts};
use super::{Handler, Stop, StopForm};
use crate::check::weakening::{self, Weakening};
use crate::check::{self, Judgement, Outcome, Skip, Snapshot, Status, Summary, Verdict};
use crate::config::Moment;
use crate::gate::{self, Gate, Subject, Work};
use crate::report::{self, Failure};
use crate::session::{Blocked, Change, ExchangeMark, Session, Turn, terms};
use crate::store::{TreeId, Trees};
use crate::text::{quoted, some_of};
use crate::workspace::{CHECK, JobError, SETUP};

pub const STOP: &str = "stop";
const UNTRUSTED: &str = "the agent has checked out commits that are on no branch of this project, so no step or check runs there. If you trust them, start a new session on that branch.";
const LOOK: &str = "Run `checkrein check` to see where it stands.";

#[derive(Default)]
pub struct Ruling {
    /// These block the stop.
    pub failures: Vec<Failure>,
    /// The names of their checks.
    pub failing: Vec<String>,
    /// For the user.
    pub notices: Vec<String>,
    /// A sentence that names what fixers rewrote.
    pub rewritten: Option<String>,
    /// The work tree as the stop leaves it, if a later edit of the user's must be told from it.
    pub tree: Option<TreeId>,
}

impl Ruling {
    fn notice(text: String) -> Self {
        Self { notices: vec![text], ..Self::default() }
    }
}

impl Handler<'_> {
    /// `is_here` is false for a checkout that the agent has left.
    pub(super) fn stop_in_checkout(&self, stop: &Stop, facts: Facts, is_here: bool) -> Ruling {
        let mut ruling = if self.workspace.is_untrusted {
            let notices = self.untold([UNTRUSTED.to_owned()]);
            Ruling { notices, ..self.let_through("a stranger's commits are checked out") }
        } else if self.workspace.config.check.is_empty() {
            let session = self.protects_files().then(|| self.session());
            let notices = session.and_then(|session| {
                Some(self.protected_changes(&session, &session.snapshot(&self.workspace).ok()?))
            });
            Ruling { notices: notices.unwrap_or_default(), ..Ruling::default() }
        } else if self.workspace.skips(CHECK) {
            self.let_through(Skip::TurnedOff.reason())
        } else {
            self.apply_gate(stop, facts, is_here).unwrap_or_else(|error| {
                self.record(STOP, "error", &error.to_string());
                Ruling::notice(format!("the changes were not checked: {error}"))
            })
        };
        ruling.notices.splice(..0, self.untold(terms::change_notice(&self.workspace)));
        ruling.notices.splice(..0, self.lost_work());
        ruling
    }

    /// A notice if uncommitted work of the user's is gone, other than by an edit that the agent made to it.
    fn lost_work(&self) -> Option<String> {
        let session = self.memory.recall()?;
        let (work, mut gone) = session.users_work.reviewed(&self.workspace.checkout).ok()?;
        if gone.is_empty() {
            return None;
        }
        self.remember([Change::UsersWork(work)]);
        gone.retain(|(path, is_discarded)| {
            *is_discarded || !session.written.contains(&path.to_string())
        });
        let names: Vec<_> = gone.iter().map(|(path, _)| path.to_string()).collect();
        let notice = format!(
            "your uncommitted work in {} was rewritten or discarded. `checkrein restore PATH` brings it back.",
            some_of(&names)
        );
        (!names.is_empty())
            .then_some(notice)
            .inspect(|notice| self.record(STOP, "lost-work", notice))
    }

    fn apply_gate(&self, stop: &Stop, mut facts: Facts, is_here: bool) -> Result<Ruling, JobError> {
        let workspace = &self.workspace;
        let session = self.session();
        if !facts.is_continuing {
            let _ = self.memory.set_blocked(workspace, None);
        }
        let blocked = self.memory.blocked(workspace).filter(|_| facts.is_continuing);
        if let Some(commit) = workspace.git().commit_in_conflict()? {
            let notice = "a rebase has stopped at conflicts, so nothing was checked. Resolve them and run `git rebase --continue`, or `git rebase --abort`.";
            return Ok(Ruling {
                notices: self.untold([commit]).iter().map(|_| notice.to_owned()).collect(),
                ..self.let_through("a rebase has conflicts")
            });
        }
        let unwritable = facts.is_continuing.then(|| self.memory.verify_writable().err()).flatten();
        facts.can_count = unwritable.is_none();

        // The facts that cost a look at the work tree are gathered only if they can still matter.
        let _lock = match loop_rules::decide(facts) {
            Decision::Defer(reason) => return Ok(self.let_through(reason)),
            Decision::GiveUp => None,
            _ => gate::lock(workspace, &())?,
        };
        let snapshot = session.snapshot(workspace)?;
        if session.is_check_waived {
            self.remember([Change::Settled(Some(snapshot.digest()), Turn::Closed)]);
            return Ok(Ruling {
                tree: self.tree_left(&snapshot),
                ..self.let_through("the prompt asked to skip the checks")
            });
        }
        if workspace.config.stop.skip_idle || blocked.is_some() || !is_here {
            let state = snapshot.digest();
            let is_left_alone = !is_here && session.turn == Turn::Closed;
            facts.is_unchanged_since_block =
                blocked.as_ref().is_some_and(|block| block.state == state);
            facts.is_idle = (workspace.config.stop.skip_idle || !is_here)
                && (is_left_alone
                    || session.is_idle(&state)
                    || (session.tree_at_prompt.is_some() && self.caller.ask.has_only_read()));
        }
        let mut gate = Gate::at(workspace, Moment::Stop);
        if facts.is_idle && is_here && gate.checks.iter().any(|check| !check.cache) {
            gate.checks.retain(|check| !check.cache);
            facts.is_idle = false;
        }
        let decision = loop_rules::decide(facts);
        if blocked.is_some()
            && matches!(decision, Decision::GiveUp | Decision::CheckWithoutBlocking)
        {
            gate.checks.iter().for_each(|check| check::decline(workspace, check));
        }
        match decision {
            Decision::Defer(reason) => Ok(self.let_through(reason)),
            Decision::GiveUp if facts.is_idle && blocked.is_none() => self.idle(&session, snapshot),
            Decision::Idle => self.idle(&session, snapshot),
            Decision::GiveUp => self.give_up(facts, blocked, unwritable, snapshot),
            Decision::Check | Decision::CheckWithoutBlocking => {
                let work = Work { snapshot, session: Some((&self.memory, &session)) };
                let may_be_late = is_here
                    && decision == Decision::Check
                    && stop.form == StopForm::Hook
                    && stop.subagent.is_none()
                    && !stop.is_late;
                let summary = match self.judge_in_time(gate, work, may_be_late)? {
                    Waited::Judged(summary) => *summary,
                    Waited::TooLong(notice) => {
                        self.record(STOP, "late", &notice);
                        self.remember([Change::Settled(None, Turn::Open)]);
                        let tree = self.tree_left(&session.snapshot(workspace)?);
                        return Ok(Ruling { tree, ..Ruling::notice(notice) });
                    }
                };
                if workspace.config.check.iter().any(|check| check.ahead) {
                    self.record(STOP, "waited", "for its checks");
                }
                let may_block = decision == Decision::Check && stop.form != StopForm::Final;
                Ok(self.conclude(stop, facts, may_block, summary))
            }
        }
    }

    fn let_through(&self, reason: &str) -> Ruling {
        self.record(STOP, "skipped", reason);
        Ruling::default()
    }

    fn preview<'s>(
        &'s self,
        session: &'s Session,
        snapshot: Snapshot,
    ) -> Result<Summary<'s>, JobError> {
        let work = Work { snapshot, session: Some((&self.memory, session)) };
        Gate { is_dry: true, ..Gate::at(&self.workspace, Moment::Stop) }
            .judge(Subject::WorkTree(work))
    }

    fn tree_left(&self, snapshot: &Snapshot) -> Option<TreeId> {
        Trees::of(&self.workspace.checkout).save_listing(&snapshot.tree()).ok()
    }

    /// Nothing runs, and nothing is said.
    fn idle(&self, session: &Session, snapshot: Snapshot) -> Result<Ruling, JobError> {
        self.remember([Change::Settled(session.state_settled.clone(), Turn::Closed)]);
        // What has changed while the agent only read is the user's.
        let tree = session.tree_at_prompt.clone().or_else(|| self.tree_left(&snapshot));
        Ok(Ruling { tree, ..self.let_through("nothing changed (skip-idle)") })
    }

    fn give_up(
        &self,
        facts: Facts,
        blocked: Option<Blocked>,
        unwritable: Option<io::Error>,
        snapshot: Snapshot,
    ) -> Result<Ruling, JobError> {
        let session = self.session();
        let summary = self.preview(&session, snapshot)?;
        let is_due = |it: &Outcome| {
            matches!(it.status, Status::WouldRun | Status::Skipped(Skip::Conflicts))
                || it.failure().is_some()
        };
        let has_passes = !summary
            .names(|it| matches!(it.verdict(), Some(Verdict::Passed | Verdict::Old)))
            .is_empty();
        let is_clear = summary.names(is_due).is_empty() && (has_passes || blocked.is_none());
        // An unchecked repair may be a deleted test all the same.
        let weakening = self.weakening(&summary).notice;
        self.remember(is_clear.then(|| Change::Failing(Vec::new())));
        if is_clear || facts.is_unchanged_since_block {
            self.settle(&summary, Turn::Closed);
        }
        self.stop_blocking(blocked);
        if is_clear {
            return Ok(Ruling {
                notices: weakening.into_iter().collect(),
                tree: self.tree_left(&summary.snapshot),
                ..self.let_through("the repair has already passed")
            });
        }
        let what = match unwritable {
            Some(error) => format!("the agent's repair was not checked, because blocks cannot be counted: {error}."),
            None if facts.is_unchanged_since_block => {
                "the agent stopped without changing a file after a check failed, and the check was not run again.".to_owned()
            }
            None => "the agent's repair was not checked.".to_owned(),
        };
        self.record(STOP, "gave-up", &what);
        let notices = [format!("{what} {LOOK}")].into_iter().chain(weakening).collect();
        Ok(Ruling { notices, tree: self.tree_left(&summary.snapshot), ..Ruling::default() })
    }

    /// Keeps the count, but forgets what was said: Gemini's next turn may repeat it word for word.
    fn stop_blocking(&self, blocked: Option<Blocked>) {
        let _ = self
            .memory
            .set_blocked(&self.workspace, blocked.map(|block| Blocked { exchange: None, ..block }));
    }

    /// How the work has made the checks see less. The user hears of each way once.
    fn weakening<'s>(&self, summary: &Summary<'s>) -> Weakening<'s> {
        let (workspace, session, now) = (&self.workspace, self.session(), &summary.snapshot);
        if session.is_idle(&now.digest()) {
            return Weakening::default();
        }
        let start = session
            .baseline
            .start(workspace, now)
            .unwrap_or_else(|| session.baseline.base_tree(now));
        let mut found = weakening::find(workspace, &start, session.began, summary);
        found.notice =
            self.untold(found.notice).pop().inspect(|notice| self.record(STOP, "weakened", notice));
        found
    }

    /// Notes that the tree which `summary` describes has been dealt with.
    fn settle(&self, summary: &Summary, turn: Turn) {
        self.remember([Change::Settled(Some(summary.snapshot.digest()), turn)]);
    }

    fn conclude(&self, stop: &Stop, facts: Facts, may_block: bool, summary: Summary) -> Ruling {
        let weakening = self.weakening(&summary);
        summary.record(&self.journal(), &weakening.checks);
        let sends_back = |outcome: &Outcome| outcome.judgement().is_some_and(Judgement::sends_back);
        let mut failing = summary.names(sends_back);
        failing.extend(summary.broken_setup.as_ref().map(|_| SETUP.to_owned()));
        let is_blocking = may_block && !failing.is_empty();
        self.remember([Change::Failing(summary.names(|it| it.failure().is_some()))]);
        // The agent hears of it, so the user's prompts need not wait for it.
        self.remember(summary.broken_setup.as_ref().map(|_| Change::SetupWaived));
        for outcome in summary
            .outcomes
            .iter()
            .filter(|it| is_blocking && it.check.is_only_new() && sends_back(it))
        {
            if let Some((planned, judgement)) = outcome.planned.as_ref().zip(outcome.judgement()) {
                check::raise(
                    &self.workspace,
                    self.memory.id(),
                    &summary.snapshot,
                    planned,
                    judgement,
                );
            }
        }
        if summary.names(|it| it.is_unchecked()).is_empty() {
            self.settle(&summary, if is_blocking { Turn::Open } else { Turn::Closed });
        } else {
            self.remember([Change::Settled(None, Turn::Open)]);
        }
        let mut notices = self.caveats(&summary);
        notices.extend(self.untold(self.session().not_ahead.into_values()));
        notices.extend(weakening.notice);
        notices.extend(self.protected_changes(&self.session(), &summary.snapshot));
        let files = summary.rewritten();
        let rewritten =
            files.first().map(|_| format!("a fixing check rewrote {}.", some_of(&files)));
        // What a fixer has done to the user's files must not pass for an edit of the agent's.
        self.note_edited(files.into_iter().filter(|_| self.workspace.has_only_new()));
        let tree = self.tree_left(&summary.snapshot);
        let mut ruling = Ruling { notices, rewritten, tree, ..Ruling::default() };
        if !may_block && !failing.is_empty() {
            self.stop_blocking(self.memory.blocked(&self.workspace));
            let what = match stop.form {
                StopForm::Final => {
                    format!("{} fails, and this agent cannot be sent back.", quoted(&failing))
                }
                _ => format!("{} still fails, and the agent changed nothing.", quoted(&failing)),
            };
            self.record(STOP, "gave-up", &what);
            ruling.notices.push(format!("{what} {LOOK}"));
            return ruling;
        }
        let blocked = is_blocking.then(|| Blocked {
            times: facts.blocks + 1,
            state: summary.snapshot.digest(),
            exchange: stop.exchange.as_ref().map(ExchangeMark::of),
            is_past: false,
            is_denial: stop.form == StopForm::Tool,
        });
        match self.memory.set_blocked(&self.workspace, blocked) {
            // With no count and no reliable word from the agent, a block could repeat for ever.
            Err(error)
                if is_blocking
                    && (facts.is_continuing
                        || stop.exchange.is_some()
                        || stop.form != StopForm::Hook) =>
            {
                let closing =
                    format!("The stop was not blocked, because blocks cannot be counted: {error}.");
                ruling.notices.push(report::render(&summary.failures(), &closing, 4000));
            }
            _ => {
                let failures = summary
                    .outcomes
                    .iter()
                    .filter(|it| sends_back(it))
                    .filter_map(Outcome::failure);
                (ruling.failures, ruling.failing) =
                    (summary.broken_setup.iter().chain(failures).cloned().collect(), failing);
            }
        }
        ruling
    }
}
