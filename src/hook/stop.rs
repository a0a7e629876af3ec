//! The agent is about to stop.

use super::gate::{self, Decision, Facts};
use super::{Hook, Reply, Stop};
use crate::check::{self, Request, Skip, Snapshot, Status, Summary};
use crate::config::FILE_NAME;
use crate::report;
use crate::session::{Blocked, Memory, Session, TurnMark};
use crate::setup;
use crate::text::some_of;
use crate::workspace::{CHECK, JobError};

const STOP: &str = "stop";

/// The configuration decides what is checked, and the agent can edit it.
pub fn notice_config_change(memory: &Memory, now: Option<&String>) -> Reply {
    if memory
        .recall()
        .is_none_or(|session| session.config.is_none() || session.config.as_ref() == now)
    {
        return Reply::default();
    }
    let _ = memory.update(|session| session.config = now.cloned());
    Reply::notice(match now {
        Some(_) => format!("{FILE_NAME} changed during this session. Review it with `git diff`."),
        None => format!("{FILE_NAME} vanished during this session, so nothing was checked."),
    })
}

impl Hook<'_> {
    pub(super) fn stop(&self, stop: &Stop) -> Reply {
        // A subagent that shares its parent's checkout would be blamed for the parent's work.
        if stop.subagent.is_some()
            && self.memory.recall().and_then(|session| session.owner) != stop.subagent
        {
            return Reply::default();
        }
        let mut reply = notice_config_change(&self.memory, Some(&self.workspace.config.digest));
        if self.workspace.config.check.is_empty() {
            return reply;
        }
        if self.workspace.skips(CHECK) {
            self.record(STOP, "skipped", Skip::TurnedOff.reason());
        } else if let Err(error) = self.gate(stop, &mut reply) {
            self.record(STOP, "error", &error.to_string());
            reply.tell_user(format!("the changes were not checked: {error}"));
        }
        reply
    }

    fn gate(&self, stop: &Stop, reply: &mut Reply) -> Result<(), JobError> {
        let rules = &self.workspace.config.stop;
        let session = self.session();
        let marks = session
            .blocked
            .as_ref()
            .and_then(|blocked| blocked.turn.as_ref())
            .zip(stop.turn.as_ref());
        let is_continuing =
            stop.is_continuing || marks.is_some_and(|(mark, turn)| mark.is_continued_by(turn));
        if !is_continuing && session.blocked.is_some() {
            self.remember(|session| session.blocked = None);
        }
        let blocked = session.blocked.as_ref().filter(|_| is_continuing);
        let mut facts = Facts {
            in_plan_mode: stop.in_plan_mode,
            has_running_subagents: stop.has_running_subagents,
            is_continuing,
            max_blocks: rules.max_blocks.get(),
            blocks: blocked.map_or(0, |blocked| blocked.times),
            can_count: !is_continuing || self.memory.is_writable(),
            is_unchanged_since_block: false,
            is_idle: false,
        };

        // The facts that cost a look at the work tree are gathered only if they can still matter.
        let _lock = match gate::decide(facts) {
            Decision::LetThrough(reason) => return self.let_through(reason),
            Decision::Check => check::lock(self.workspace, &())?,
            Decision::StillFailing | Decision::RepairUnchecked => None,
        };
        let changes = self.changes(session.head.as_ref())?;
        if rules.skip_idle || blocked.is_some() {
            let state = Some(changes.digest());
            facts.is_unchanged_since_block =
                blocked.map(|blocked| &blocked.state) == state.as_ref();
            facts.is_idle = rules.skip_idle
                && (state == session.state_at_start || state == session.state_last_checked);
        }
        match gate::decide(facts) {
            Decision::LetThrough(reason) => self.let_through(reason),
            Decision::Check => self.run_checks(stop, facts, changes, reply),
            Decision::StillFailing => self.give_up(
                "the check still fails, and the agent changed nothing.",
                &changes,
                reply,
            ),
            Decision::RepairUnchecked => {
                self.give_up("the agent's repair was not checked.", &changes, reply)
            }
        }
    }

    fn let_through(&self, reason: &str) -> Result<(), JobError> {
        self.record(STOP, "skipped", reason);
        Ok(())
    }

    fn give_up(&self, what: &str, changes: &Snapshot, reply: &mut Reply) -> Result<(), JobError> {
        // Gemini's next turn may repeat this one word for word.
        self.remember(|session| session.blocked.iter_mut().for_each(|blocked| blocked.turn = None));
        let plans = check::dry_run(self.workspace, &Request::everything(self.workspace), changes)?;
        let has = |wanted: fn(&Status) -> bool| plans.iter().any(|plan| wanted(&plan.status));
        if has(|status| matches!(status, Status::Skipped(Skip::AlreadyPassed)))
            && !has(|status| matches!(status, Status::WouldRun | Status::Skipped(Skip::Conflicts)))
        {
            return self.let_through("the repair has already passed");
        }
        self.record(STOP, "gave-up", what);
        reply.tell_user(format!("{what} Run `checkrein check` to see where it stands."));
        Ok(())
    }

    fn run_checks(
        &self,
        stop: &Stop,
        facts: Facts,
        changes: Snapshot,
        reply: &mut Reply,
    ) -> Result<(), JobError> {
        let workspace = self.workspace;
        let summary = check::run(
            workspace,
            &Request::everything(workspace),
            changes,
            || setup::tool_path(workspace),
            &(),
        )?;
        summary.record(&self.journal);
        let failures = summary.failures();
        let caveats = summary.caveats();
        caveats.iter().for_each(|caveat| reply.tell_user(caveat));

        let skips_any = summary.outcomes.iter().any(|outcome| {
            matches!(outcome.status, Status::Skipped(Skip::TurnedOff | Skip::Conflicts))
        });
        let is_checked =
            workspace.config.stop.skip_idle && !skips_any && summary.edited_meanwhile.is_empty();
        let stored = self.memory.update(|session: &mut Session| {
            session.state_last_checked = is_checked.then(|| summary.changes.digest());
            session.blocked = (!failures.is_empty()).then(|| Blocked {
                times: facts.blocks + 1,
                state: summary.changes.digest(),
                turn: stop.turn.as_ref().map(TurnMark::of),
            });
        });

        if failures.is_empty() {
            rewritten(&summary).iter().for_each(|note| reply.tell_user(note));
        } else if stored.is_err() && (facts.is_continuing || stop.turn.is_some()) {
            // With no count and no reliable word from the agent, a block could repeat for ever.
            reply.tell_user(report::render(
                &failures,
                "The stop was not blocked, because the git folder cannot be written.",
                4000,
            ));
        } else {
            self.record(
                STOP,
                "blocked",
                &format!("{} failed", crate::text::count(failures.len(), "check")),
            );
            let advice = "Fix this before you finish; `checkrein check` runs the checks again. If your work is not the cause, say so.";
            let closing = rewritten(&summary)
                .map_or(advice.to_owned(), |note| format!("Note that {note}\n{advice}"));
            reply.refusal = Some(report::render(&failures, &closing, report::MAX_BYTES));
        }
        Ok(())
    }
}

fn rewritten(summary: &Summary) -> Option<String> {
    (!summary.rewritten.is_empty())
        .then(|| format!("a fixing check rewrote {}.", some_of(&summary.rewritten)))
}
