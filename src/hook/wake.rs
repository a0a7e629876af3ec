//! Verdicts that come after the stop, and who hears of them.

use std::thread;
use std::time::{Duration, Instant};

use super::handler::Handler;
use super::{Reply, Stop, stop};
use crate::check::{Ahead, Judgement, Notes};
use crate::session::{Change, Late, Memory, Session};
use crate::workspace::CHECK;

/// The entry that wakes starts together with the plain one, which has its lock by then.
const HEAD_START: Duration = Duration::from_secs(2);

/// Waits for a late verdict, and returns the block if there is one.
pub fn await_verdict(hook: &Handler, stop: &Stop) -> Option<String> {
    let (state, started) = (&hook.workspace.state, Instant::now());
    if !hook.caller.ask.can_be_woken(&hook.workspace.checkout) {
        return None;
    }
    let is_late = || hook.memory.recall().is_some_and(|session| session.late.is_some());
    while !is_late() && started.elapsed() < HEAD_START {
        thread::sleep(HEAD_START / 20);
    }
    hook.workspace.wait_for_setup(&()).and_then(|()| state.wait_for(CHECK, || ())).ok()?;
    if !is_late() {
        return None;
    }
    Ahead(state).join(None).ok()?;
    let _only_one = state.lock("wake", || ()).ok()?;
    // If the run was cancelled or the files have changed, the next stop sees to it.
    let session = hook.memory.recall();
    let session = session.filter(|it| !it.is_at_work() && Ahead(state).order().is_some())?;
    let snapshot = session.snapshot(&hook.workspace).ok()?;
    if session.late.is_none() || session.tree_left != Some(snapshot.tree().id()) {
        return None;
    }
    let late = Stop { is_continuing: stop.is_continuing, is_late: true, ..Stop::default() };
    let reply = stop::answer(hook, &late);
    hook.remember([Change::Unsaid(reply.for_user)]);
    reply.refusal
}

/// What the user has missed since their last turn.
pub fn unsaid(hook: &Handler, session: &Session) -> Reply {
    hook.remember(session.unsaid.as_ref().map(|_| Change::Unsaid(None)));
    Reply { for_user: session.unsaid.clone(), ..Reply::default() }
}

/// Tells of the checks that earlier sessions have not waited for.
pub fn tell_of_late_checks(hook: &Handler, reply: &mut Reply) {
    let workspace = &hook.workspace;
    for (memory, Late { since, checks }) in Memory::with_late_checks(&workspace.checkout) {
        for check in
            workspace.config.check.iter().filter(|it| checks.contains(&it.name().to_owned()))
        {
            let what =
                match Notes::read(workspace, check).last_since(since).map(|last| last.judgement) {
                    Some(it) if !it.counts() => continue,
                    Some(Judgement { failure: Some(it), .. }) => format!("It fails: {}", it.gist()),
                    _ => "Run `checkrein check` to see where it stands.".to_owned(),
                };
            let name = check.name();
            let cause = "an earlier session did not wait for the verdict of";
            reply.tell_user(format!("{cause} `{name}`. {what}"));
        }
        if !Ahead(&workspace.state).is_alive() {
            let _ = memory.apply([Change::Late(None)]);
        }
    }
}
