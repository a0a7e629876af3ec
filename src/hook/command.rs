//! Before a shell command. This runs all the time, so a command that passes starts no process
//! and, once its turn is under way, writes nothing.

use super::handler::Handler;
use super::{Reply, ahead, prepare, rules, shipping};
use crate::check::Ahead;
use crate::config::Moment;
use crate::gate;
use crate::guard::{self, GitCall};
use crate::session::{Change, Turn};
use crate::shell::Dialect;
use crate::shell::effects::{self, Effects};
use crate::watch::{self, shell_function};

/// Whether the command only reads, or only stages, commits and pushes.
fn leaves_files_alone(effects: &Effects) -> bool {
    let ships = |at: usize| {
        GitCall::of(&effects.started[at]).is_some_and(|call| gate::command::is_foreseen(&call))
    };
    effects.writes.is_empty()
        && (0..effects.started.len()).all(|at| guard::reads(effects, at) || ships(at))
}

pub fn before(hook: &Handler, text: &str, dialect: Dialect) -> Reply {
    let verdict = hook.guard().judge_command(text, dialect);
    let mut reply = rules::reply_to(hook, &verdict);
    if reply.refusal.is_some() {
        return reply;
    }
    // The agent's command and our run could clash over a port or a build folder.
    let may_write = verdict.effects.started.is_empty() || !leaves_files_alone(&verdict.effects);
    if may_write {
        Ahead(&hook.workspace.state).cancel();
    }
    if hook.caller.abilities.can_be_watched && dialect == Dialect::Posix {
        let _ = shell_function::prepare(&hook.workspace, hook.session_id, text, &verdict.effects);
    }
    if hook.caller.abilities.records_status
        && !shell_function::programs(&hook.workspace, &verdict.effects).is_empty()
    {
        watch::expect(&hook.workspace, hook.session_id, &hook.cwd, text);
    }
    follow_writes(hook, &verdict.effects);
    // `checkrein check` follows the latest session, which must be this one.
    if text.contains("checkrein") {
        hook.memory.touch();
    }
    reply.add(prepare_for_command(hook, may_write));
    reply.add(prepare_other_checkouts(hook, &verdict.effects));
    rules::note_generators(hook, &verdict.effects);
    shipping::gate_git(hook, &verdict.effects, &mut reply);
    reply
}

pub fn after(hook: &Handler, text: &str, dialect: Dialect, has_failed: bool) -> Reply {
    let mut reply = Reply::default();
    if hook.caller.abilities.records_status {
        watch::conclude(&hook.workspace, hook.session_id, text, || hook.caller.ask.has_succeeded());
    }
    if !ahead::is_possible(hook) && !hook.gates(Moment::Commit) && !hook.gates(Moment::Push) {
        return reply;
    }
    if let Ok(effects) = effects::of(text, dialect, &[]) {
        shipping::check_afterwards(hook, &effects, &mut reply);
        if !has_failed {
            ahead::start_after(hook, &effects);
        }
    }
    reply
}

fn prepare_for_command(hook: &Handler, may_write: bool) -> Reply {
    let session = hook.memory.recall();
    if may_write && session.as_ref().is_some_and(|session| session.tree_at_prompt.is_some()) {
        hook.remember([Change::Writing(Vec::new())]);
    }
    if session
        .as_ref()
        .is_none_or(|session| session.turn == Turn::Closed || session.tree_left.is_some())
    {
        hook.open_turn();
    }
    if session.is_some_and(|session| session.folders.contains(&hook.folder)) {
        return match hook.workspace.wait_for_setup(&()) {
            Ok(()) => Reply::default(),
            Err(halt) => Reply::notice(format!("setup is still running: {halt}.")),
        };
    }
    // With no memory, every command would look like the first from its folder.
    if hook.memory.verify_writable().is_ok() {
        prepare::set_up_folder(hook)
    } else {
        Reply::default()
    }
}

/// A command may work in a worktree that the agent never enters.
fn prepare_other_checkouts(hook: &Handler, effects: &Effects) -> Reply {
    let working = (0..effects.started.len().min(50)).filter(|&at| !guard::reads(effects, at));
    let folders = working.filter_map(|at| hook.guard().place().folder_of(&effects.started[at]));
    let folders: Vec<_> =
        folders.filter(|folder| *folder != hook.cwd).map(|folder| folder.join("any")).collect();
    let mut reply = Reply::default();
    hook.in_checkouts_of(&folders, |other, _| {
        let checkout = &other.workspace.checkout;
        if *checkout != hook.workspace.checkout && checkout.is_linked() {
            reply.add(prepare_for_command(other, true));
        }
    });
    reply
}

/// The files become the agent's own, and a write that reaches into another checkout makes that one due at the stop.
fn follow_writes(hook: &Handler, effects: &Effects) {
    let paths = effects.writes.iter().map(|write| &write.path).take(50);
    let paths: Vec<_> = paths.map(|path| guard::resolve(&hook.cwd, path)).collect();
    hook.in_checkouts_of(&paths, |hook, files| hook.note_writing(&files));
}
