//! Before and after an edit tool. With nothing to do, neither starts a process.

use std::path::PathBuf;

use bstr::BString;

use super::{Handler, Reply};
use crate::check::{Judgement, Outcome, Scope};
use crate::config::{Check, Moment};
use crate::gate::{self, Gate, Subject, Work};
use crate::report;
use crate::session::{Change, terms};
use crate::store::Content;
use crate::text::some_of;
use crate::workspace::JobError;

pub(super) fn is_about_any(check: &Check, files: &[BString]) -> bool {
    let mut scope = Scope::of(check);
    files.iter().any(|file| scope.covers(file, false))
}

impl Handler<'_> {
    pub(super) fn before_edit(&self, files: &[PathBuf]) -> Reply {
        let reply = self.reply_to(&self.guard().judge_edit(files));
        if reply.refusal.is_some() {
            return reply;
        }
        self.in_checkouts_of(files, |hook, files| {
            hook.note_writing(&files);
            hook.make_way_for_edit(&files);
        });
        reply
    }

    pub(super) fn note_writing(&self, files: &[BString]) {
        self.open_turn();
        self.remember([Change::Writing(files.iter().map(ToString::to_string).collect())]);
    }

    /// Another session in this checkout learns from this that the files are not its own work.
    pub(super) fn note_edited(&self, files: impl Iterator<Item = String>) {
        let files = files.map(|file| (Content::at(&self.workspace.root().join(&file)), file));
        self.remember([Change::Edited(files.map(|(content, file)| (file, content)).collect())]);
    }

    pub(super) fn after_edit(&self, files: &[PathBuf]) -> Reply {
        let mut reply = Reply::default();
        self.in_checkouts_of(files, |hook, files| {
            hook.open_turn();
            hook.note_edited(files.iter().map(ToString::to_string));
            if let Err(error) = hook.check_edit(&files, &mut reply) {
                reply.tell_user(format!("the edit was not checked: {error}"));
            }
            hook.make_way_for_edit(&files);
        });
        reply
    }

    /// Calls `act` in each work tree of this repository that holds some of `paths`, with their names there.
    pub(super) fn in_checkouts_of(
        &self,
        paths: &[PathBuf],
        mut act: impl FnMut(&Self, Vec<BString>),
    ) {
        let mut located: Vec<_> = paths
            .iter()
            .filter_map(|path| self.workspace.checkout.locate_file(&self.cwd.join(path)))
            .collect();
        located.sort_by(|(one, _), (other, _)| one.root.cmp(&other.root));
        for group in located.chunk_by(|(one, _), (other, _)| one == other) {
            let (checkout, names) =
                (&group[0].0, group.iter().map(|(_, name)| name.as_str().into()).collect());
            if *checkout == self.workspace.checkout {
                act(self, names);
            } else if let Ok(Some(workspace)) = terms::open(checkout, self.session_id) {
                act(&Self::new(workspace, self.caller, self.session_id), names);
            }
        }
    }

    fn check_edit(&self, files: &[BString], reply: &mut Reply) -> Result<(), JobError> {
        let workspace = &self.workspace;
        if !workspace
            .config
            .check
            .iter()
            .any(|check| check.on.contains(&Moment::Edit) && is_about_any(check, files))
        {
            return Ok(());
        }
        let (_lock, session) = (gate::lock(workspace, &())?, self.session());
        if session.is_check_waived {
            return Ok(());
        }
        let work = Work {
            snapshot: session.snapshot(workspace)?,
            session: Some((&self.memory, &session)),
        };
        let subject = Subject::Edit(work, files.iter().cloned().collect());
        let summary = Gate::at(workspace, Moment::Edit).judge(subject)?;
        summary.record(&self.journal(), &[]);
        self.note_wait();
        let rewritten = summary.rewritten();
        if !rewritten.is_empty() {
            self.note_edited(rewritten.iter().cloned());
            reply.tell_agent(format!(
                "a fixing check rewrote {}. Read it again before your next edit there.",
                some_of(&rewritten)
            ));
        }
        let failures: Vec<_> = summary
            .outcomes
            .iter()
            .filter(|it| it.judgement().is_some_and(Judgement::sends_back))
            .filter_map(Outcome::failure)
            .collect();
        if !failures.is_empty() {
            let closing = "Your edit was made. Fix this when your change is complete.";
            reply.tell_agent(report::render(&failures, closing, report::MAX_BYTES / 2));
        }
        Ok(())
    }
}
