//! The events that start and cancel a run ahead. None of them says anything to the agent.

use bstr::BString;

use super::edit::is_about_any;
use super::{Hook, Reply};
use crate::check::Ahead;
use crate::shell::{Dialect, effects};
use crate::workspace::CHECK;
use crate::{ahead, guard};

impl Hook<'_> {
    pub(super) fn runs_ahead(&self) -> bool {
        !self.workspace.skips(CHECK) && self.workspace.config.check.iter().any(|check| check.ahead)
    }

    /// `edited` is `None` after a command, which may have changed anything.
    pub(super) fn run_ahead(&self, edited: Option<&[BString]>) {
        if !self.runs_ahead() {
            return;
        }
        let mut checks = self.workspace.config.check.iter().filter(|check| check.ahead);
        match edited {
            Some(files) if !checks.any(|check| is_about_any(check, files)) => {
                Ahead(&self.workspace.state).disturb()
            }
            _ => ahead::start(&self.workspace, self.session_id, self.caller.agent),
        }
    }

    /// The agent's command and our run could clash over a port or a build folder.
    pub(super) fn make_way(&self) {
        let ahead = Ahead(&self.workspace.state);
        ahead.cancel();
        ahead.disturb();
    }

    pub(super) fn after_command(&self, text: &str, dialect: Dialect) -> Reply {
        if self.runs_ahead()
            && !effects::of(text, dialect, &[]).is_ok_and(|effects| guard::only_reads(&effects))
        {
            self.run_ahead(None);
        }
        Reply::default()
    }

    pub(super) fn session_end(&self) -> Reply {
        let others = self.elsewhere();
        for hook in [self].into_iter().chain(others.iter().map(|(hook, _)| hook)) {
            if Ahead(&hook.workspace.state)
                .current_order()
                .is_some_and(|(session, _)| session == self.session_id)
            {
                hook.make_way();
            }
        }
        Reply::default()
    }
}
