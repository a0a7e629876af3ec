//! Before a shell command. This runs all the time, so a command that passes starts no process
//! and, once its turn is under way, writes nothing.

use std::path::Component;

use super::{Hook, Reply};
use crate::guard;
use crate::session::Turn;
use crate::shell::Dialect;
use crate::shell::effects::Effects;
use crate::workspace::GUARD;

impl Hook<'_> {
    pub(super) fn command(&self, text: &str, dialect: Dialect) -> Reply {
        let verdict = guard::judge(self.workspace.rules(), text, dialect, self.place());
        if let Some(denial) = verdict.denial() {
            self.record(GUARD, "denied", &denial);
            return Reply::refuse(denial);
        }
        if self.runs_ahead()
            && (verdict.effects.started.is_empty() || !guard::only_reads(&verdict.effects))
        {
            self.make_way();
        }
        self.follow_writes(&verdict.effects);
        // `checkrein check` follows the latest session, which must be this one.
        if text.contains("checkrein") {
            self.memory.touch();
        }
        let mut reply = self.prepare_for_command();
        self.gate_git(&verdict.effects, &mut reply);
        reply
    }

    fn prepare_for_command(&self) -> Reply {
        let session = self.memory.recall();
        if session.as_ref().is_none_or(|session| session.turn == Turn::Closed) {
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

    /// A write that reaches into another checkout makes that one due at the stop.
    fn follow_writes(&self, effects: &Effects) {
        let may_leave = |path: &std::path::Path| {
            path.components().any(|part| !matches!(part, Component::Normal(_) | Component::CurDir))
        };
        let paths =
            effects.writes.iter().map(|write| &write.path).filter(|path| may_leave(path)).take(50);
        let paths: Vec<_> = paths.map(|path| guard::resolve(&self.cwd, path)).collect();
        self.in_checkouts_of(&paths, |hook, _| hook.open_turn());
    }
}
