//! The events that start and cancel a run ahead. None of them says anything to the agent.

use std::path::Path;

use bstr::BString;

use super::Reply;
use super::handler::Handler;
use crate::check::{Ahead, Scope};
use crate::config::Check;
use crate::gate::background;
use crate::shell::effects::{self, Effects};
use crate::workspace::CHECK;
use crate::{guard, suites};

pub fn is_possible(hook: &Handler) -> bool {
    !hook.caller.abilities.waits_for_children
        && !hook.workspace.skips(CHECK)
        && hook.workspace.config.check.iter().any(|check| check.ahead)
}

/// Between two edits the work may be half made. Once the agent has run tests on it, ours can do no new harm.
pub fn start_after(hook: &Handler, effects: &Effects) {
    if is_possible(hook) && ends_with_tests(hook, effects) {
        background::start(&hook.workspace, hook.session_id, hook.caller.agent, false);
    }
}

/// Whether the command ran tests in this checkout, and changed nothing in it afterwards.
fn ends_with_tests(hook: &Handler, effects: &Effects) -> bool {
    let own = &hook.workspace.checkout;
    let is_here = |path: &Path| own.locate_file(path).is_some_and(|(checkout, _)| checkout == *own);
    let checks = hook.workspace.config.check.iter().filter(|check| check.ahead);
    let own_commands: Vec<_> =
        checks.flat_map(|check| effects::commands_in(&check.run.script).pop()).collect();
    let Some(last) = (0..effects.started.len()).rfind(|&at| !guard::reads(effects, at)) else {
        return false;
    };
    let mut chain = std::iter::successors(Some(last), |&at| effects.started[at].parent)
        .map(|at| effects.started[at].words());
    let folder = hook.guard().place().folder_of(&effects.started[last]);
    let mut later = effects.writes.iter().filter(|write| write.by > last);
    chain.any(|words| suites::runs_tests(&words) || own_commands.contains(&words))
        && folder.is_some_and(|folder| is_here(&folder.join("any")))
        && !later.any(|write| is_here(&guard::resolve(&hook.cwd, &write.path)))
}

/// A teardown that puts a file back must not do so over the agent's edit.
pub fn make_way_for_edit(hook: &Handler, files: &[BString]) {
    let ahead = Ahead(&hook.workspace.state);
    let Some(order) = ahead.order() else { return };
    if hook
        .workspace
        .config
        .check
        .iter()
        .any(|check| (check.ahead || order.is_for_stop) && is_about_any(check, files))
    {
        ahead.cancel();
    }
}

pub fn session_end(hook: &Handler) -> Reply {
    let others = hook.elsewhere();
    for hook in [hook].into_iter().chain(others.iter().map(|(hook, _)| hook)) {
        if Ahead(&hook.workspace.state)
            .order()
            .is_some_and(|order| order.session == hook.session_id)
        {
            // An agent gives this hook less time than a teardown may take.
            Ahead(&hook.workspace.state).dismiss();
        }
    }
    Reply::default()
}

pub fn is_about_any(check: &Check, files: &[BString]) -> bool {
    let mut scope = Scope::of(check);
    files.iter().any(|file| scope.covers(file, false))
}
