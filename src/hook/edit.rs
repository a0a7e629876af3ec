//! Before and after an edit tool. With nothing to do, neither starts a process.

use std::path::PathBuf;

use anyhow::Result;
use bstr::BString;
use itertools::Itertools;

use super::ahead::{self, is_about_any};
use super::handler::Handler;
use super::{Reply, rules};
use crate::check::Outcome;
use crate::config::Moment;
use crate::gate::{self, Gate, Subject, Work};
use crate::report;
use crate::text::some_of;

pub fn before(hook: &Handler, files: &[PathBuf]) -> Reply {
    let reply = rules::reply_to(hook, &hook.guard().judge_edit(files));
    if reply.refusal.is_some() {
        return reply;
    }
    hook.in_checkouts_of(files, |hook, files| {
        hook.note_writing(&files);
        ahead::make_way_for_edit(hook, &files);
    });
    reply
}

pub fn after(hook: &Handler, files: &[PathBuf]) -> Reply {
    let mut reply = Reply::default();
    hook.in_checkouts_of(files, |hook, files| {
        hook.open_turn();
        hook.note_edited(files.iter().map(ToString::to_string));
        if let Err(error) = check_edit(hook, &files, &mut reply) {
            reply.tell_user(format!("the edit was not checked: {error}"));
        }
        ahead::make_way_for_edit(hook, &files);
    });
    reply
}

fn check_edit(hook: &Handler, files: &[BString], reply: &mut Reply) -> Result<()> {
    let workspace = &hook.workspace;
    if !workspace
        .config
        .check
        .iter()
        .any(|check| check.on.contains(&Moment::Edit) && is_about_any(check, files))
    {
        return Ok(());
    }
    let (_lock, session) = (gate::lock(workspace, &())?, hook.session());
    if session.is_check_waived {
        return Ok(());
    }
    let work =
        Work { snapshot: session.snapshot(workspace)?, session: Some((&hook.memory, &session)) };
    let subject = Subject::Edit(work, files.iter().cloned().collect());
    let summary = Gate::at(workspace, Moment::Edit).judge(subject)?;
    summary.record(&hook.journal(), &[]);
    hook.note_wait();
    let rewritten = summary.rewritten();
    if !rewritten.is_empty() {
        hook.note_edited(rewritten.iter().cloned());
        let (files, advice) = (some_of(&rewritten), "Read it again before your next edit there.");
        reply.tell_agent(format!("a fixing check rewrote {files}. {advice}"));
    }
    let failing = summary.outcomes.iter().filter(|it| it.sends_back());
    let failures = failing.filter_map(Outcome::failure).collect_vec();
    if !failures.is_empty() {
        let closing = "Your edit was made. Fix this when your change is complete.";
        reply.tell_agent(report::render(&failures, closing, report::MAX_BYTES / 2));
    }
    Ok(())
}
