//! The checks that stand before `git commit` and `git push`.

use super::{Hook, Reply};
use crate::check::{self, Snapshot, Source};
use crate::config::Moment;
use crate::shell::effects::Effects;
use crate::text::some_of;
use crate::workspace::JobError;
use crate::{guard, report};

impl Hook<'_> {
    pub(super) fn gate_git(&self, effects: &Effects, reply: &mut Reply) {
        let mut seen = Vec::new();
        for (invocation, moment) in effects
            .started
            .iter()
            .filter_map(|invocation| Some((invocation, guard::moment_of(invocation)?)))
        {
            // Where the text does not tell the folder, the agent's own is the best guess.
            let folder = self.place().folder_of(invocation).unwrap_or(self.cwd.clone());
            if reply.refusal.is_some() || seen.contains(&(moment, folder.clone())) {
                continue;
            }
            self.in_checkouts_of(&[folder.join("any file")], |hook, _| {
                if let Err(error) = hook.check_before(moment, effects, reply) {
                    reply.tell_user(format!("the {} was not checked: {error}", moment.name()));
                }
            });
            seen.push((moment, folder));
        }
    }

    fn check_before(
        &self,
        moment: Moment,
        effects: &Effects,
        reply: &mut Reply,
    ) -> Result<(), JobError> {
        let workspace = &self.workspace;
        if !workspace.config.check.iter().any(|check| check.on.contains(&moment)) {
            return Ok(());
        }
        let (_lock, session) = (check::lock(workspace, &())?, self.session());
        // A push publishes all that the base branch lacks, whichever session committed it.
        let unpushed =
            (moment == Moment::Push).then(|| Snapshot::since(workspace, None)).transpose()?;
        let unpushed = unpushed.filter(|snapshot| matches!(&snapshot.base.source, Source::MergeBase(branch) if branch.contains('/')));
        let snapshot = unpushed.map_or_else(|| session.snapshot(workspace), Ok)?;
        let summary = check::run(workspace, &session.request(workspace, moment), snapshot, &())?;
        summary.record(&self.journal());
        summary.caveats().iter().for_each(|caveat| reply.tell_user(caveat));

        let name = moment.name();
        let keep = if moment == Moment::Push { "Commit" } else { "Stage" };
        let rewritten = (!summary.rewritten.is_empty()).then(|| {
            format!(
                "A fixing check rewrote {}. {keep} that, then {name} again.\n",
                some_of(&summary.rewritten)
            )
        });
        let failures = summary.failures();
        let advice = failures.first().map(|_| format!("Fix this, then {name} again; `checkrein check --on {name}` runs the checks. If your work is not the cause, tell the user."));
        if rewritten.is_some() || advice.is_some() {
            let closing = format!(
                "The {name} was refused, and no part of this command was run. {}{}",
                rewritten.unwrap_or_default(),
                advice.unwrap_or_default()
            );
            self.record(name, "denied", &closing);
            reply.refusal = Some(report::render(&failures, &closing, report::MAX_BYTES));
        } else if moment == Moment::Commit && !effects.started.iter().any(guard::stages) {
            let files = workspace.git().partly_staged()?;
            if !files.is_empty() {
                reply.tell_user(format!("what is staged of {} differs from the work tree, and only the work tree was checked.", some_of(&files)));
            }
        }
        Ok(())
    }
}
