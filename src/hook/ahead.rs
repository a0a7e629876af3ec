//! The events that start and cancel a run ahead. None of them says anything to the agent.

use std::path::Path;

use bstr::BString;

use super::edit::is_about_any;
use super::{Handler, Reply};
use crate::check::Ahead;
use crate::gate::ahead;
use crate::shell::effects::{self, Effects};
use crate::workspace::CHECK;
use crate::{guard, suites};

impl Handler<'_> {
    pub(super) fn runs_ahead(&self) -> bool {
        !self.caller.abilities.waits_for_children
            && !self.workspace.skips(CHECK)
            && self.workspace.config.check.iter().any(|check| check.ahead)
    }

    /// Between two edits the work may be half made. Once the agent has run tests on it, ours can do no new harm.
    pub(super) fn run_ahead_after(&self, effects: &Effects) {
        if self.runs_ahead() && self.ends_with_tests(effects) {
            ahead::start(&self.workspace, self.session_id, self.caller.agent, false);
        }
    }

    /// Whether the command ran tests in this checkout, and changed nothing in it afterwards.
    fn ends_with_tests(&self, effects: &Effects) -> bool {
        let is_here = |path: &Path| {
            self.workspace
                .checkout
                .locate_file(path)
                .is_some_and(|(checkout, _)| checkout == self.workspace.checkout)
        };
        let checks = self.workspace.config.check.iter().filter(|check| check.ahead);
        let own_commands: Vec<_> =
            checks.flat_map(|check| effects::commands_in(&check.run.script).pop()).collect();
        let Some(last) = (0..effects.started.len()).rfind(|&at| !guard::reads(effects, at)) else {
            return false;
        };
        let mut chain = std::iter::successors(Some(last), |&at| effects.started[at].parent)
            .map(|at| effects.started[at].words());
        let folder = self.guard().place().folder_of(&effects.started[last]);
        chain.any(|words| suites::runs_tests(&words) || own_commands.contains(&words))
            && folder.is_some_and(|folder| is_here(&folder.join("any")))
            && !effects
                .writes
                .iter()
                .any(|write| write.by > last && is_here(&guard::resolve(&self.cwd, &write.path)))
    }

    /// A teardown that puts a file back must not do so over the agent's edit.
    pub(super) fn make_way_for_edit(&self, files: &[BString]) {
        let ahead = Ahead(&self.workspace.state);
        let Some(order) = ahead.order() else { return };
        if self
            .workspace
            .config
            .check
            .iter()
            .any(|check| (check.ahead || order.is_for_stop) && is_about_any(check, files))
        {
            ahead.cancel();
        }
    }

    pub(super) fn session_end(&self) -> Reply {
        let others = self.elsewhere();
        for hook in [self].into_iter().chain(others.iter().map(|(hook, _)| hook)) {
            if Ahead(&hook.workspace.state)
                .order()
                .is_some_and(|order| order.session == self.session_id)
            {
                // An agent gives this hook less time than a teardown may take.
                Ahead(&hook.workspace.state).dismiss();
            }
        }
        Reply::default()
    }
}
