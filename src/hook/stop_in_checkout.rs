//! What one checkout says to a stop.

use std::io;

use super::loop_rules::{self, Decision, Facts};
use super::{Handler, Stop, StopForm};
use crate::check::{Skip, Snapshot, Status, Summary, weakening};
use crate::config::{Check, Moment};
use crate::gate::{self, Gate, Subject, Work};
use crate::report::{self, Failure};
use crate::session::{Blocked, Change, ExchangeMark, Session, Turn, terms};
use crate::store::{TreeId, Trees};
use crate::text::{quoted, some_of};
use crate::workspace::{CHECK, JobError};

pub const STOP: &str = "stop";
const UNTRUSTED: &str = "the agent has checked out commits that are on no branch of this project, so no step or check runs there. If you trust them, start a new session on that branch.";
const LOOK: &str = "Run `checkrein check` to see where it stands.";

#[derive(Default)]
pub struct Verdict {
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

impl Verdict {
    fn notice(text: String) -> Self {
        Self { notices: vec![text], ..Self::default() }
    }
}

impl Handler<'_> {
    /// `is_here` is false for a checkout that the agent has left.
    pub(super) fn stop_in_checkout(&self, stop: &Stop, facts: Facts, is_here: bool) -> Verdict {
        let mut verdict = if self.workspace.is_untrusted {
            let notices = self.untold([UNTRUSTED.to_owned()]);
            Verdict { notices, ..self.let_through("a stranger's commits are checked out") }
        } else if self.workspace.config.check.is_empty() {
            let session = self.protects_files().then(|| self.session());
            let notices = session.and_then(|session| {
                Some(self.protected_changes(&session, &session.snapshot(&self.workspace).ok()?))
            });
            Verdict { notices: notices.unwrap_or_default(), ..Verdict::default() }
        } else if self.workspace.skips(CHECK) {
            self.let_through(Skip::TurnedOff.reason())
        } else {
            self.apply_gate(stop, facts, is_here).unwrap_or_else(|error| {
                self.record(STOP, "error", &error.to_string());
                Verdict::notice(format!("the changes were not checked: {error}"))
            })
        };
        verdict.notices.splice(..0, self.untold(terms::change_notice(&self.workspace)));
        verdict.notices.splice(..0, self.lost_work());
        verdict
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

    fn apply_gate(
        &self,
        stop: &Stop,
        mut facts: Facts,
        is_here: bool,
    ) -> Result<Verdict, JobError> {
        let workspace = &self.workspace;
        let session = self.session();
        if !facts.is_continuing {
            let _ = self.memory.set_blocked(workspace, None);
        }
        let blocked = self.memory.blocked(workspace).filter(|_| facts.is_continuing);
        let unwritable = facts.is_continuing.then(|| self.memory.verify_writable().err()).flatten();
        facts.can_count = unwritable.is_none();

        // The facts that cost a look at the work tree are gathered only if they can still matter.
        let _lock = match loop_rules::decide(facts) {
            Decision::Defer(reason) => return Ok(self.let_through(reason)),
            Decision::GiveUp => None,
            _ => gate::lock(workspace, &())?,
        };
        let snapshot = session.snapshot(workspace)?;
        if workspace.config.stop.skip_idle || blocked.is_some() || !is_here {
            let state = snapshot.digest();
            let is_left_alone = !is_here && session.turn == Turn::Closed;
            facts.is_unchanged_since_block =
                blocked.as_ref().is_some_and(|block| block.state == state);
            facts.is_idle = (workspace.config.stop.skip_idle || !is_here)
                && (is_left_alone || session.is_idle(&state));
        }
        let mut gate = Gate::at(workspace, Moment::Stop);
        if facts.is_idle && is_here && gate.checks.iter().any(|check| !check.cache) {
            gate.checks.retain(|check| !check.cache);
            facts.is_idle = false;
        }
        match loop_rules::decide(facts) {
            Decision::Defer(reason) => Ok(self.let_through(reason)),
            Decision::GiveUp if facts.is_idle && blocked.is_none() => self.idle(&session, snapshot),
            Decision::Idle => self.idle(&session, snapshot),
            Decision::GiveUp => self.give_up(facts, blocked, unwritable, snapshot),
            decision @ (Decision::Check | Decision::CheckWithoutBlocking) => {
                let work = Work { snapshot, session: Some((&self.memory, &session)) };
                let summary = gate.judge(Subject::WorkTree(work))?;
                if workspace.config.check.iter().any(|check| check.ahead) {
                    self.record(STOP, "waited", "for its checks");
                }
                let may_block = decision == Decision::Check && stop.form != StopForm::Final;
                Ok(self.conclude(stop, facts, may_block, summary))
            }
        }
    }

    fn let_through(&self, reason: &str) -> Verdict {
        self.record(STOP, "skipped", reason);
        Verdict::default()
    }

    fn preview(&self, session: &Session, snapshot: Snapshot) -> Result<Summary<'_>, JobError> {
        let work = Work { snapshot, session: Some((&self.memory, session)) };
        Gate { is_dry: true, ..Gate::at(&self.workspace, Moment::Stop) }
            .judge(Subject::WorkTree(work))
    }

    fn tree_left(&self, summary: &Summary) -> Option<TreeId> {
        Trees::of(&self.workspace.checkout).save_listing(&summary.snapshot.tree()).ok()
    }

    /// Nothing runs, but the user is reminded of what the agent left failing.
    fn idle(&self, session: &Session, snapshot: Snapshot) -> Result<Verdict, JobError> {
        let mut summary = self.preview(session, snapshot)?;
        summary.outcomes.retain(|it| session.failing.iter().any(|name| name == it.check.name()));
        let failing = summary.names(Status::is_unchecked);
        self.remember([
            Change::Failing(failing.clone(), session.failing_since.clone()),
            Change::Settled(session.state_settled.clone(), Turn::Closed),
        ]);
        let mut verdict = self.let_through("nothing changed (skip-idle)");
        verdict.tree = self.tree_left(&summary);
        if !failing.is_empty() {
            verdict.notices.push(format!(
                "{} failed at an earlier stop, and has not passed since. {LOOK}",
                quoted(&failing)
            ));
        }
        Ok(verdict)
    }

    fn give_up(
        &self,
        facts: Facts,
        blocked: Option<Blocked>,
        unwritable: Option<io::Error>,
        snapshot: Snapshot,
    ) -> Result<Verdict, JobError> {
        let summary = self.preview(&self.session(), snapshot)?;
        let is_due =
            |status: &Status| matches!(status, Status::WouldRun | Status::Skipped(Skip::Conflicts));
        let has_passes = !summary
            .names(|status| matches!(status, Status::Skipped(Skip::AlreadyPassed)))
            .is_empty();
        let is_clear = summary.names(is_due).is_empty() && (has_passes || blocked.is_none());
        // An unchecked repair may be a deleted test all the same.
        let still_failing = if is_clear { Vec::new() } else { self.session().failing };
        let weakening = self.note_failing(&still_failing, &summary);
        if is_clear || facts.is_unchanged_since_block {
            self.settle(&summary, Turn::Closed);
        }
        self.stop_blocking(blocked);
        if is_clear {
            return Ok(Verdict {
                notices: weakening.into_iter().collect(),
                tree: self.tree_left(&summary),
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
        Ok(Verdict { notices, tree: self.tree_left(&summary), ..Verdict::default() })
    }

    /// Keeps the count, but forgets what was said: Gemini's next turn may repeat it word for word.
    fn stop_blocking(&self, blocked: Option<Blocked>) {
        let _ = self
            .memory
            .set_blocked(&self.workspace, blocked.map(|block| Blocked { exchange: None, ..block }));
    }

    /// Remembers which checks fail now. Returns a notice if the work has made the checks see less.
    fn note_failing(&self, failing: &[String], summary: &Summary) -> Option<String> {
        let (workspace, session) = (&self.workspace, self.session());
        let (trees, now) = (Trees::of(&workspace.checkout), &summary.snapshot);
        let is_among = |names: &[String], check: &Check| names.iter().any(|it| it == check.name());
        let checked = summary.outcomes.iter().filter(|outcome| !outcome.status.is_unchecked());
        let repaired = checked.map(|outcome| outcome.check);
        let repaired =
            repaired.filter(|it| is_among(&session.failing, it) && !is_among(failing, it));
        let block = session.failing_since.as_ref().and_then(|id| trees.load(id)).map(|tree| {
            weakening::Block { tree, repaired: repaired.collect(), tests: &session.failing_tests }
        });
        let is_news = !session.is_idle(&now.digest());
        let start = is_news.then(|| session.baseline.start(workspace, now)).flatten();
        let notice = weakening::notice(workspace, start.as_ref(), block.as_ref(), summary);

        let earlier = session.failing_since.filter(|_| !session.failing.is_empty());
        let since = failing.first().and_then(|_| earlier.or_else(|| trees.save(&now.tree()).ok()));
        let tests = summary.outcomes.iter().flat_map(|outcome| outcome.failing_tests.clone());
        self.remember([
            Change::Failing(failing.to_vec(), since),
            Change::FailingTests(tests.take(100).collect()),
        ]);
        notice.inspect(|notice| self.record(STOP, "weakened", notice))
    }

    /// Notes that the tree which `summary` describes has been dealt with.
    fn settle(&self, summary: &Summary, turn: Turn) {
        self.remember([Change::Settled(Some(summary.snapshot.digest()), turn)]);
    }

    fn conclude(&self, stop: &Stop, facts: Facts, may_block: bool, summary: Summary) -> Verdict {
        summary.record(&self.journal());
        let failing = summary.names(|status| status.failure().is_some());
        let is_blocking = may_block && !failing.is_empty();
        let weakening = self.note_failing(&failing, &summary);
        if summary.names(Status::is_unchecked).is_empty() {
            self.settle(&summary, if is_blocking { Turn::Open } else { Turn::Closed });
        } else {
            self.remember([Change::Settled(None, Turn::Open)]);
        }
        let mut notices = self.caveats(&summary);
        notices.extend(self.untold(self.session().not_ahead.into_values()));
        notices.extend(weakening);
        notices.extend(self.protected_changes(&self.session(), &summary.snapshot));
        let files = summary.rewritten();
        let rewritten =
            files.first().map(|_| format!("a fixing check rewrote {}.", some_of(&files)));
        // What a fixer has done to the user's files must not pass for an edit of the agent's.
        self.note_edited(files.into_iter().filter(|_| self.workspace.has_only_new()));
        let tree = self.tree_left(&summary);
        let mut verdict = Verdict { notices, rewritten, tree, ..Verdict::default() };
        if !may_block && !failing.is_empty() {
            self.stop_blocking(self.memory.blocked(&self.workspace));
            let what = match stop.form {
                StopForm::Final => {
                    format!("{} fails, and this agent cannot be sent back.", quoted(&failing))
                }
                _ => format!("{} still fails, and the agent changed nothing.", quoted(&failing)),
            };
            self.record(STOP, "gave-up", &what);
            verdict.notices.push(format!("{what} {LOOK}"));
            return verdict;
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
                verdict.notices.push(report::render(&summary.failures(), &closing, 4000));
            }
            _ => (verdict.failures, verdict.failing) = (summary.into_failures(), failing),
        }
        verdict
    }
}
