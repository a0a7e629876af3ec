//! Before a shell command. This runs all the time, so a command that passes starts no process
//! and, once its turn is under way, writes nothing.

use super::{Hook, Reply};
use crate::guard::{self, Place};
use crate::session::Turn;
use crate::shell::Dialect;
use crate::workspace::GUARD;

impl Hook<'_> {
    pub(super) fn command(&self, text: &str, dialect: Dialect) -> Reply {
        let workspace = &self.workspace;
        if !workspace.config.deny.is_empty() && !workspace.skips(GUARD) {
            let place =
                Place { root: workspace.root(), folder: &self.folder.under(workspace.root()) };
            if let Some(denial) =
                guard::judge(&workspace.config.deny, text, dialect, place).denial()
            {
                self.record(GUARD, "denied", &denial);
                return Reply::refuse(denial);
            }
        }
        let session = self.memory.recall();
        if session.as_ref().is_none_or(|session| session.turn == Turn::Closed) {
            self.open_turn();
        }
        // `checkrein check` follows the latest session, which must be this one.
        if text.contains("checkrein") {
            self.memory.touch();
        }
        if session.is_some_and(|session| session.folders.contains(&self.folder)) {
            return match workspace.wait_for_setup(&()) {
                Ok(()) => Reply::default(),
                Err(halt) => Reply::notice(format!("setup is still running: {halt}.")),
            };
        }
        // With no memory, every command would look like the first from its folder.
        if self.memory.verify_writable().is_ok() { self.set_up_folder() } else { Reply::default() }
    }
}
