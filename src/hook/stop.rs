//! The agent is about to stop: every checkout that it worked in has its say.

use itertools::Itertools;

use super::handler::Handler;
use super::loop_rules::Facts;
use super::ruling::{self, Ruling, STOP};
use super::{Reply, Stop, StopForm};
use crate::journal::Fact;
use crate::session::{Change, Turn, terms};
use crate::text::count;
use crate::{report, shell};

const FIX_IT: &str = "Fix this before you finish; `checkrein ";

/// A headless caller gets only the agent's last message.
const WAY_OUT: &str = "If your work is not the cause, the user wants this failure, or you are waiting for their answer, say so and stop. Either way, end with your whole answer again.";

/// Some agents hand a block back to us as a prompt.
pub(super) fn is_block(prompt: &str) -> bool {
    prompt.contains(FIX_IT)
}

pub fn answer(hook: &Handler, stop: &Stop) -> Reply {
    // A subagent that shares its parent's checkout would be blamed for the parent's work.
    if stop.subagent.is_some()
        && hook.memory.recall().and_then(|session| session.owner) != stop.subagent
    {
        return Reply::default();
    }
    let mut others = if stop.subagent.is_none() { hook.elsewhere() } else { Vec::new() };
    others.retain(|(_, session)| session.turn != Turn::Closed || !session.failing.is_empty());
    let handlers = [hook].into_iter().chain(others.iter().map(|it| &it.0)).collect_vec();

    // Blocks count for the whole turn, whichever checkout caused them.
    let blocked: Vec<_> =
        handlers.iter().filter_map(|handler| handler.memory.blocked(&handler.workspace)).collect();
    let is_uncounted = matches!(stop.form, StopForm::Uncounted | StopForm::Tool);
    let is_continuing = stop.is_continuing
        || blocked.iter().any(|block| !block.is_past && (is_uncounted || block.is_denial))
        || stop.exchange.iter().any(|said| blocked.iter().any(|block| block.is_continued_by(said)));
    let times = blocked.iter().map(|block| block.times).max().unwrap_or(0);
    let facts = Facts {
        in_plan_mode: stop.in_plan_mode,
        has_running_subagents: stop.has_running_subagents,
        is_continuing,
        max_blocks: hook.workspace.config.stop.max_blocks.get(),
        blocks: if is_continuing { times } else { 0 },
        can_count: true,
        ..Facts::default()
    };
    let rulings = handlers.iter().enumerate().map(|(index, handler)| {
        let elsewhere =
            (index > 0).then(|| handler.workspace.root().to_string_lossy().into_owned());
        (elsewhere, ruling::rule(handler, stop, facts, index == 0))
    });
    let rulings: Vec<_> = rulings.collect();
    // After a block in one checkout, the agent may go on in any of them.
    if rulings.iter().all(|(_, ruling)| ruling.failures.is_empty()) {
        for (handler, (_, ruling)) in handlers.iter().zip(&rulings) {
            handler.remember(ruling.tree.clone().map(Change::TurnEnded));
            terms::end_turn(&handler.workspace.checkout, hook.session_id);
        }
    }
    reply_to_stop(hook, rulings)
}

/// Each ruling comes with its checkout's root, unless the agent is in that checkout.
fn reply_to_stop(hook: &Handler, rulings: Vec<(Option<String>, Ruling)>) -> Reply {
    let mut reply = Reply::default();
    let blocking = rulings.iter().filter(|(_, ruling)| !ruling.failures.is_empty()).count();
    let mut reports = Vec::new();
    for (elsewhere, Ruling { failures, notices, rewritten, .. }) in &rulings {
        let if_elsewhere =
            |words: fn(&str) -> String| elsewhere.as_deref().map_or(String::new(), words);
        let place = if_elsewhere(|root| format!("in the checkout at {root}: "));
        let rewritten_notice = rewritten.iter().filter(|_| failures.is_empty());
        notices.iter().chain(rewritten_notice).for_each(|it| reply.tell_user(place.clone() + it));
        if failures.is_empty() {
            continue;
        }
        let opening = if_elsewhere(|root| format!("You also worked in the checkout at {root}.\n"));
        let option = if_elsewhere(|root| format!("-C {} ", shell::quote(root)));
        let note = rewritten.as_ref().map(|note| format!("Note that {note}\n")).unwrap_or_default();
        let closing = format!("{note}{FIX_IT}{option}check` runs the checks again. {WAY_OUT}");
        let room = ((report::MAX_BYTES + 2) / blocking).saturating_sub(opening.len() + 2);
        reports
            .push(opening + &report::render(&failures.iter().collect::<Vec<_>>(), &closing, room));
    }
    if !reports.is_empty() {
        let failed = rulings.iter().map(|(_, ruling)| ruling.failures.len()).sum();
        let checks = rulings.iter().flat_map(|(_, ruling)| ruling.failing.clone()).collect();
        let fact = Some(Fact::Block { moment: STOP.to_owned(), checks });
        hook.record_with(STOP, "blocked", &format!("{} failed", count(failed, "check")), fact);
        reply.refusal = Some(reports.join("\n\n"));
    }
    reply
}
