//! Before a shell command. This runs all the time, so a command that passes starts no process
//! and writes nothing.

use super::{Hook, Reply};
use crate::guard::{self, Place};
use crate::shell::Dialect;
use crate::workspace::GUARD;

impl Hook<'_> {
    pub(super) fn command(&self, text: &str, dialect: Dialect) -> Reply {
        let workspace = self.workspace;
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
        if self.memory.recall().is_some_and(|session| session.folders.contains(&self.folder)) {
            return match workspace.wait_for_setup(&()) {
                Ok(()) => Reply::default(),
                Err(halt) => Reply::notice(format!("setup is still running: {halt}.")),
            };
        }
        // The change of folder may not have reached us yet, as the agent does not wait for it.
        self.session();
        // With no memory, every command would look like the first.
        if self.memory.is_writable() { self.enter() } else { Reply::default() }
    }
}
