//! Before a shell command. This runs all the time, so a command that passes starts no process
//! and, once its turn is under way, writes nothing.

use super::{Handler, Reply};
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

impl Handler<'_> {
    pub(super) fn command(&self, text: &str, dialect: Dialect) -> Reply {
        let verdict = self.guard().judge_command(text, dialect);
        let mut reply = self.reply_to(&verdict);
        if reply.refusal.is_some() {
            return reply;
        }
        // The agent's command and our run could clash over a port or a build folder.
        let may_write = verdict.effects.started.is_empty() || !leaves_files_alone(&verdict.effects);
        if may_write {
            Ahead(&self.workspace.state).cancel();
        }
        if self.caller.abilities.can_be_watched && dialect == Dialect::Posix {
            let _ =
                shell_function::prepare(&self.workspace, self.session_id, text, &verdict.effects);
        }
        if self.caller.abilities.records_status
            && !shell_function::programs(&self.workspace, &verdict.effects).is_empty()
        {
            watch::expect(&self.workspace, self.session_id, &self.cwd, text);
        }
        self.follow_writes(&verdict.effects);
        // `checkrein check` follows the latest session, which must be this one.
        if text.contains("checkrein") {
            self.memory.touch();
        }
        reply.add(self.prepare_for_command(may_write));
        reply.add(self.prepare_other_checkouts(&verdict.effects));
        self.note_generators(&verdict.effects);
        self.gate_git(&verdict.effects, &mut reply);
        reply
    }

    pub(super) fn after_command(&self, text: &str, dialect: Dialect, has_failed: bool) -> Reply {
        let mut reply = Reply::default();
        if self.caller.abilities.records_status {
            watch::conclude(&self.workspace, self.session_id, text, || {
                self.caller.ask.has_succeeded()
            });
        }
        if !self.runs_ahead() && !self.gates(Moment::Commit) && !self.gates(Moment::Push) {
            return reply;
        }
        if let Ok(effects) = effects::of(text, dialect, &[]) {
            self.check_afterwards(&effects, &mut reply);
            if !has_failed {
                self.run_ahead_after(&effects);
            }
        }
        reply
    }

    fn prepare_for_command(&self, may_write: bool) -> Reply {
        let session = self.memory.recall();
        if may_write && session.as_ref().is_some_and(|session| session.tree_at_prompt.is_some()) {
            self.remember([Change::Writing(Vec::new())]);
        }
        if session
            .as_ref()
            .is_none_or(|session| session.turn == Turn::Closed || session.tree_left.is_some())
        {
            self.open_turn();
        }
        if session.is_some_and(|session| session.folders.contains(&self.folder)) {
            return match self.workspace.wait_for_setup(&()) {
                Ok(()) => Reply::default(),
                Err(halt) => Reply::notice(format!("setup is still running: {halt}.")),
            };
        }
        // With no memory, every command would look like the first from its folder.
        if self.memory.verify_writable().is_ok() { self.set_up_folder() } else { Reply::default() }
    }

    /// A command may work in a worktree that the agent never enters.
    fn prepare_other_checkouts(&self, effects: &Effects) -> Reply {
        let working = (0..effects.started.len().min(50)).filter(|&at| !guard::reads(effects, at));
        let folders = working.filter_map(|at| self.guard().place().folder_of(&effects.started[at]));
        let folders: Vec<_> =
            folders.filter(|folder| *folder != self.cwd).map(|folder| folder.join("any")).collect();
        let mut reply = Reply::default();
        self.in_checkouts_of(&folders, |hook, _| {
            if hook.workspace.checkout != self.workspace.checkout
                && hook.workspace.checkout.is_linked()
            {
                reply.add(hook.prepare_for_command(true));
            }
        });
        reply
    }

    /// The files become the agent's own, and a write that reaches into another checkout makes that one due at the stop.
    fn follow_writes(&self, effects: &Effects) {
        let paths = effects.writes.iter().map(|write| &write.path).take(50);
        let paths: Vec<_> = paths.map(|path| guard::resolve(&self.cwd, path)).collect();
        self.in_checkouts_of(&paths, |hook, files| hook.note_writing(&files));
    }
}
