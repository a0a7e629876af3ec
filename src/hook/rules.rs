//! What the guard's verdict comes to for this agent, and protected files that changed past it.

use super::Reply;
use super::handler::Handler;
use crate::check::Snapshot;
use crate::check::baseline::changed_since;
use crate::config::{Action, ROOT, Rule};
use crate::guard::{self, Verdict};
use crate::journal::Fact;
use crate::session::{Change, Session};
use crate::shell::effects::Effects;
use crate::text::some_of;
use crate::workspace::GUARD;

const CANNOT_ASK: &str = "They cannot be asked from here, so this was not run. Tell them what you need, and let them do it.";

pub fn reply_to(hook: &Handler, verdict: &Verdict) -> Reply {
    let (abilities, mut reply) = (hook.caller.abilities, Reply::default());
    for problem in &verdict.problems {
        hook.record(GUARD, "error", problem);
        reply.tell_user(problem);
    }
    let Some((action, mut text)) = verdict.strictest() else { return reply };
    let cannot_ask = action == Action::Ask && !abilities.asks;
    if cannot_ask {
        text = format!("{text} {CANNOT_ASK}");
    }
    let is_denied = action == Action::Deny || cannot_ask;
    let outcome = if is_denied {
        "denied"
    } else if action == Action::Ask {
        "asked"
    } else {
        "warned"
    };
    let decisive = verdict.violations.iter().find(|violation| violation.rule.action == action);
    let fact = decisive.map(|it| Fact::Rule { rule: it.rule_name(), action });
    hook.record_with(GUARD, outcome, &text, fact);
    if is_denied {
        return Reply { refusal: Some(text), ..reply };
    }
    reply.question = (action == Action::Ask).then_some(text);
    match verdict.message(Action::Warn) {
        Some(warning) if abilities.hears_before_tools => reply.tell_agent(warning),
        Some(warning) => {
            hook.session();
            hook.remember([Change::Postponed(Some(warning))]);
        }
        None => {}
    }
    reply
}

/// Adds the warning that the agent could not hear before its tool ran.
pub fn with_postponed(hook: &Handler, mut reply: Reply) -> Reply {
    let may_warn = hook.workspace.rules().iter().any(|rule| rule.action == Action::Warn);
    if may_warn && let Some(warning) = hook.memory.recall().and_then(|it| it.postponed) {
        hook.remember([Change::Postponed(None)]);
        reply.tell_agent(warning);
    }
    reply
}

fn protecting_rules<'h>(hook: &'h Handler) -> impl Iterator<Item = &'h Rule> {
    hook.workspace.rules().iter().filter(|rule| rule.is_absolute() && !rule.edits.is_empty())
}

/// Once a rule's generator has run, a change to its files is no news.
pub fn note_generators(hook: &Handler, effects: &Effects) {
    let is_run =
        |rule: &&Rule| effects.started.iter().take(200).any(|it| guard::runs_generator(rule, it));
    let rules: Vec<_> =
        protecting_rules(hook).filter(is_run).map(|it| it.edits.first_text()).collect();
    if !rules.is_empty() && !rules.iter().all(|rule| hook.session().generated.contains(rule)) {
        hook.remember([Change::Generating(rules)]);
    }
}

pub fn protects_files(hook: &Handler) -> bool {
    protecting_rules(hook).next().is_some()
}

/// A notice if the agent's work has changed protected files in a way that the guard could not read.
pub fn protected_changes(hook: &Handler, session: &Session, now: &Snapshot) -> Vec<String> {
    let rules =
        protecting_rules(hook).filter(|it| !session.generated.contains(&it.edits.first_text()));
    let mut matchers: Vec<_> = rules.map(|it| it.edits.matcher(&ROOT)).collect();
    let mut files: Vec<_> = now.changes().map(|(path, _)| path).collect();
    files.retain(|path| matchers.iter_mut().any(|edits| edits.matches(path, false)));
    let start = files.first().and_then(|_| session.baseline.start(&hook.workspace, now));
    let changed = start.and_then(|start| changed_since(&hook.workspace, &start, &now.tree()).ok());
    let changed = changed.iter().flatten().filter(|path| files.contains(path));
    let names: Vec<_> = changed.map(ToString::to_string).collect();
    let what = "protected files changed in a way that the guard could not see";
    let notice = |names| format!("{what}: {names}. Review them with `git diff`.");
    hook.untold(names.first().map(|_| notice(some_of(&names))))
}
