//! A prompt from the user, which starts a turn.

use super::handler::Handler;
use super::prepare::{self, WAIVER, blocking_failure};
use super::stop::is_block;
use super::{Reply, wake};
use crate::session::terms::{self, Boundary};
use crate::session::{self, Blocked, Change, Session, Turn};
use crate::setup::{Occasion, Problem};
use crate::store::Trees;
use crate::workspace::SETUP;

const CHECK_WAIVER: &str = "[skip check]";

pub fn submitted(hook: &Handler, text: &str) -> Reply {
    let mut reply = if hook.caller.abilities.blocks_prompts {
        retry_setup(hook, text)
    } else {
        Reply::default()
    };
    let others = hook.elsewhere();
    for (handler, session) in &others {
        settle_users_edits(handler, session);
    }
    if !is_block(text) {
        for (other, _) in &others {
            let _ =
                terms::open_at(&other.workspace.checkout, hook.session_id, Some(Boundary::Prompt));
            end_blocked_turn(other);
        }
        end_blocked_turn(hook);
    }
    if let Some(session) = hook.memory.recall() {
        settle_users_edits(hook, &session);
        // The agent never sees a blocked prompt, and the user may now go and repair the setup.
        if reply.refusal.is_none() {
            let prompted =
                Change::Prompted { is_check_waived: text.to_lowercase().contains(CHECK_WAIVER) };
            hook.remember([if is_block(text) { Change::TurnOpened } else { prompted }]);
            reply.add(wake::unsaid(hook, &session));
        }
    }
    reply
}

fn end_blocked_turn(hook: &Handler) {
    if let Some(block) = hook.memory.blocked(&hook.workspace) {
        let _ = hook.memory.set_blocked(&hook.workspace, Some(Blocked { is_past: true, ..block }));
    }
}

/// What has changed since the last turn ended is the user's. After an interrupted turn we
/// cannot tell, so all of it stays due.
fn settle_users_edits(hook: &Handler, session: &Session) {
    let (workspace, trees) = (&hook.workspace, Trees::of(&hook.workspace.checkout));
    let Ok(snapshot) = session.snapshot(workspace) else { return };
    let mut work = session.users_work.clone();
    if session.is_at_work()
        && let Ok((reviewed, _)) = work.reviewed(&workspace.checkout)
    {
        work = reviewed;
    }
    let left = trees.load_any(&session.tree_left);
    let mut changes =
        Vec::from_iter(work.renewed(workspace, left.as_ref(), &snapshot).map(Change::UsersWork));
    if !session.is_at_work() {
        if workspace.has_only_new() {
            changes.extend(session::between_turns(workspace, session, &snapshot).ok().flatten());
        }
        if session.turn != Turn::Open {
            changes.push(Change::Settled(Some(snapshot.digest()), Turn::Closed));
        }
        changes.extend(trees.save_listing(&snapshot.tree()).map(Change::TurnEnded));
    }
    hook.remember(changes);
}

/// A session's start cannot be blocked, so its prompts are.
fn retry_setup(hook: &Handler, text: &str) -> Reply {
    let session =
        hook.memory.recall().filter(|session| session.is_setup_failed && !session.is_setup_waived);
    let Some(session) = session else { return Reply::default() };
    if text.to_lowercase().contains(WAIVER) {
        hook.remember([Change::SetupWaived]);
        hook.record(SETUP, "waived", "the prompt asked to skip it");
        return Reply::default();
    }
    let summary = match prepare::set_up(hook, Occasion::Retry) {
        Ok(summary) => summary,
        Err(error) => return prepare::could_not_run(hook, &error),
    };
    if let Some(failure) = blocking_failure(&summary) {
        let Problem { cause, report, .. } = failure;
        let reason = format!("a prompt, because a required step failed: {cause}");
        hook.record(SETUP, "blocked", &reason);
        let advice = "Fix it and send the prompt again, or retry with `checkrein setup`.";
        let way_out = format!("To go on without it, put {WAIVER} in your prompt.");
        return Reply::refuse(format!("checkrein: {report}\n{advice} {way_out}"));
    }
    let mut reply = prepare::report(hook, &summary, |outcome| outcome.has_run());
    reply.tell_agent("setup has succeeded after all, and the checkout is ready.");
    prepare::share_tools(hook, session.shell_file.as_deref(), &summary, &mut reply);
    hook.remember([prepare::set_up_by(hook, &summary), Change::SetupRecovered]);
    reply
}
