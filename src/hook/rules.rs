//! What the guard's verdict comes to for this agent, and protected files that changed past it.

use super::{Handler, Reply};
use crate::check::Snapshot;
use crate::check::baseline::changed_since;
use crate::config::{Action, RelativePath, Rule};
use crate::guard::{self, Verdict};
use crate::journal::Fact;
use crate::session::{Change, Session};
use crate::shell::effects::Effects;
use crate::text::some_of;
use crate::workspace::GUARD;

const CANNOT_ASK: &str = "They cannot be asked from here, so this was not run. Tell them what you need, and let them do it.";

impl Handler<'_> {
    pub(super) fn reply_to(&self, verdict: &Verdict) -> Reply {
        let (abilities, mut reply) = (self.caller.abilities, Reply::default());
        let (denial, question) = (verdict.message(Action::Deny), verdict.message(Action::Ask));
        let (action, outcome, text) = match (denial, question, verdict.message(Action::Warn)) {
            (Some(text), ..) => (Action::Deny, "denied", text),
            (_, Some(text), _) if abilities.asks => (Action::Ask, "asked", text),
            (_, Some(text), _) => (Action::Ask, "denied", format!("{text} {CANNOT_ASK}")),
            (_, _, Some(text)) => (Action::Warn, "warned", text),
            _ => (Action::Warn, "", String::new()),
        };
        for problem in &verdict.problems {
            self.record(GUARD, "error", problem);
            reply.tell_user(problem);
        }
        if text.is_empty() {
            return reply;
        }
        self.record(GUARD, outcome, &text);
        let decisive = verdict.violations.iter().find(|violation| violation.rule.action == action);
        decisive
            .into_iter()
            .for_each(|it| self.journal().note(Fact::Rule { rule: it.rule_name(), action }));
        if outcome == "denied" {
            return Reply { refusal: Some(text), ..reply };
        }
        reply.question = (action == Action::Ask).then_some(text);
        match verdict.message(Action::Warn) {
            Some(warning) if abilities.hears_before_tools => reply.tell_agent(warning),
            Some(warning) => {
                self.session();
                self.remember([Change::Postponed(Some(warning))]);
            }
            None => {}
        }
        reply
    }

    /// Adds the warning that the agent could not hear before its tool ran.
    pub(super) fn with_postponed(&self, mut reply: Reply) -> Reply {
        let may_warn = self.workspace.rules().iter().any(|rule| rule.action == Action::Warn);
        if may_warn && let Some(warning) = self.memory.recall().and_then(|it| it.postponed) {
            self.remember([Change::Postponed(None)]);
            reply.tell_agent(warning);
        }
        reply
    }

    fn protecting_rules(&self) -> impl Iterator<Item = &Rule> {
        self.workspace.rules().iter().filter(|rule| rule.is_absolute() && !rule.edits.is_empty())
    }

    /// Once a rule's generator has run, a change to its files is no news.
    pub(super) fn note_generators(&self, effects: &Effects) {
        let is_run = |rule: &&Rule| {
            effects.started.iter().take(200).any(|it| guard::runs_generator(rule, it))
        };
        let rules: Vec<_> =
            self.protecting_rules().filter(is_run).map(|it| it.edits.first_text()).collect();
        if !rules.is_empty() && !rules.iter().all(|rule| self.session().generated.contains(rule)) {
            self.remember([Change::Generating(rules)]);
        }
    }

    pub(super) fn protects_files(&self) -> bool {
        self.protecting_rules().next().is_some()
    }

    /// A notice if the agent's work has changed protected files in a way that the guard could not read.
    pub(super) fn protected_changes(&self, session: &Session, now: &Snapshot) -> Vec<String> {
        let rules = self
            .protecting_rules()
            .filter(|it| !session.generated.contains(&it.edits.first_text()));
        let mut matchers: Vec<_> =
            rules.map(|it| it.edits.matcher(&RelativePath::default())).collect();
        let mut files: Vec<_> = now.changes().map(|(path, _)| path).collect();
        files.retain(|path| matchers.iter_mut().any(|edits| edits.matches(path, false)));
        let start = files.first().and_then(|_| session.baseline.start(&self.workspace, now));
        let changed =
            start.and_then(|start| changed_since(&self.workspace, &start, &now.tree()).ok());
        let changed = changed.iter().flatten().filter(|path| files.contains(path));
        let names: Vec<_> = changed.map(ToString::to_string).collect();
        self.untold((!names.is_empty()).then(|| {
            format!(
                "protected files changed in a way that the guard could not see: {}. Review them with `git diff`.",
                some_of(&names)
            )
        }))
    }
}
