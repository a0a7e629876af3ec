//! A prompt from the user, which starts a turn.

use super::prepare::{WAIVER, blocking_failure};
use super::stop::is_block;
use super::{Handler, Reply};
use crate::session::terms::{self, Boundary};
use crate::session::{self, Blocked, Change, Session, Turn};
use crate::setup::Occasion;
use crate::store::Trees;
use crate::workspace::SETUP;

const CHECK_WAIVER: &str = "[skip check]";

impl Handler<'_> {
    pub(super) fn prompt(&self, text: &str) -> Reply {
        let mut reply = if self.caller.abilities.blocks_prompts {
            self.retry_setup(text)
        } else {
            Reply::default()
        };
        let others = self.elsewhere();
        for (handler, session) in &others {
            handler.settle_users_edits(session);
        }
        if !is_block(text) {
            for (handler, _) in &others {
                let _ = terms::open_at(
                    &handler.workspace.checkout,
                    self.session_id,
                    Some(Boundary::Prompt),
                );
            }
            [self]
                .into_iter()
                .chain(others.iter().map(|it| &it.0))
                .for_each(Self::end_blocked_turn);
        }
        if let Some(session) = self.memory.recall() {
            self.settle_users_edits(&session);
            // The agent never sees a blocked prompt, and the user may now go and repair the setup.
            if reply.refusal.is_none() {
                let is_check_waived = text.to_lowercase().contains(CHECK_WAIVER);
                self.remember([if is_block(text) {
                    Change::TurnOpened
                } else {
                    Change::Prompted { is_check_waived }
                }]);
                reply.add(self.unsaid(&session));
            }
        }
        reply
    }

    fn end_blocked_turn(&self) {
        if let Some(block) = self.memory.blocked(&self.workspace) {
            let _ =
                self.memory.set_blocked(&self.workspace, Some(Blocked { is_past: true, ..block }));
        }
    }

    /// What has changed since the last turn ended is the user's. After an interrupted turn we
    /// cannot tell, so all of it stays due.
    fn settle_users_edits(&self, session: &Session) {
        let (workspace, trees) = (&self.workspace, Trees::of(&self.workspace.checkout));
        let Ok(snapshot) = session.snapshot(workspace) else { return };
        let mut work = session.users_work.clone();
        if session.is_at_work()
            && let Ok((reviewed, _)) = work.reviewed(&workspace.checkout)
        {
            work = reviewed;
        }
        let left = session.tree_left.as_ref().and_then(|id| trees.load(id));
        let mut changes = Vec::from_iter(
            work.renewed(workspace, left.as_ref(), &snapshot).map(Change::UsersWork),
        );
        if !session.is_at_work() {
            if workspace.has_only_new() {
                changes
                    .extend(session::between_turns(workspace, session, &snapshot).ok().flatten());
            }
            if session.turn != Turn::Open {
                changes.push(Change::Settled(Some(snapshot.digest()), Turn::Closed));
            }
            changes.extend(trees.save_listing(&snapshot.tree()).map(Change::TurnEnded));
        }
        self.remember(changes);
    }

    /// A session's start cannot be blocked, so its prompts are.
    fn retry_setup(&self, text: &str) -> Reply {
        let session = self
            .memory
            .recall()
            .filter(|session| session.is_setup_failed && !session.is_setup_waived);
        let Some(session) = session else { return Reply::default() };
        if text.to_lowercase().contains(WAIVER) {
            self.remember([Change::SetupWaived]);
            self.record(SETUP, "waived", "the prompt asked to skip it");
            return Reply::default();
        }
        let summary = match self.set_up(Occasion::Retry) {
            Ok(summary) => summary,
            Err(error) => return self.could_not_run(&error),
        };
        if let Some(failure) = blocking_failure(&summary) {
            self.record(
                SETUP,
                "blocked",
                &format!("a prompt, because a required step failed: {}", failure.cause),
            );
            return Reply::refuse(format!(
                "checkrein: {}\nFix it and send the prompt again, or retry with `checkrein setup`. To go on without it, put {WAIVER} in your prompt.",
                failure.report
            ));
        }
        let mut reply = self.report(&summary, |outcome| outcome.has_run());
        reply.tell_agent("setup has succeeded after all, and the checkout is ready.");
        self.share_tools(session.shell_file.as_deref(), &summary, &mut reply);
        self.remember([self.set_up_by(&summary), Change::SetupRecovered]);
        reply
    }
}
