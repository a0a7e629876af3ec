//! The events that start and cancel a run ahead. None of them says anything to the agent.

use bstr::BString;

use super::edit::is_about_any;
use super::{Handler, Reply};
use crate::check::Ahead;
use crate::gate::ahead;
use crate::workspace::CHECK;

impl Handler<'_> {
    pub(super) fn runs_ahead(&self) -> bool {
        !self.caller.abilities.waits_for_children
            && !self.workspace.skips(CHECK)
            && self.workspace.config.check.iter().any(|check| check.ahead)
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

    /// A teardown that puts a file back must not do so over the agent's edit.
    pub(super) fn make_way_for_edit(&self, files: &[BString]) {
        let (ahead, mut checks) =
            (Ahead(&self.workspace.state), self.workspace.config.check.iter());
        if !self.runs_ahead() {
            return;
        }
        if checks.any(|check| check.ahead && is_about_any(check, files))
            && !ahead.running().is_empty()
        {
            ahead.cancel();
        }
        ahead.disturb();
    }

    pub(super) fn session_end(&self) -> Reply {
        let others = self.elsewhere();
        for hook in [self].into_iter().chain(others.iter().map(|(hook, _)| hook)) {
            if Ahead(&hook.workspace.state)
                .current_order()
                .is_some_and(|(session, _)| session == self.session_id)
            {
                // An agent gives this hook less time than a teardown may take.
                Ahead(&hook.workspace.state).dismiss();
                Ahead(&hook.workspace.state).disturb();
            }
        }
        Reply::default()
    }
}
