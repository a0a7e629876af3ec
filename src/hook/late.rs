//! A person waits only so long. Then the checks go on in the background, and a failure wakes the agent.

use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::handler::Handler;
use crate::check::{Ahead, Notes, Outcome, Status, Summary};
use crate::gate::{Gate, Subject, Work, background};
use crate::session::{Change, Late};
use crate::text::quoted;

pub enum Waited<'a> {
    Judged(Box<Summary<'a>>),
    /// With a notice for the user.
    TooLong(String),
}

pub fn judge_in_time<'a>(
    hook: &'a Handler,
    mut gate: Gate<'a, '_>,
    work: Work<'a>,
    may_be_late: bool,
) -> Result<Waited<'a>> {
    let (workspace, Work { mut snapshot, session }) = (&hook.workspace, work);
    let late = session.and_then(|(_, session)| session.late.as_ref());
    gate.request.fresh_since = late.map(|late| late.since);
    hook.remember(late.map(|_| Change::Late(None)));
    let subject = |snapshot| Subject::WorkTree(Work { snapshot, session });
    if may_be_late && hook.caller.ask.can_be_woken(&workspace.checkout) {
        let since = *gate.request.fresh_since.get_or_insert_with(SystemTime::now);
        let is_due = |it: &Outcome| matches!(it.status, Status::WouldRun) && !it.check.fix;
        let mut summary = gate.preview(subject(snapshot))?;
        if summary.outcomes.iter().any(is_due) {
            // No file may be rewritten once the person has the turn.
            let mut fixers = gate.clone();
            fixers.request.checks.retain(|check| check.fix);
            let fixed = fixers.judge(subject(summary.snapshot))?.snapshot;
            background::start(workspace, hook.session_id, hook.caller.agent, true);
            let has_ended =
                Ahead(&workspace.state).join(Some(hook.started + workspace.config.stop.wait.0))?;
            summary = gate.preview(subject(fixed.again(workspace)?))?;
            let checks = if has_ended { Vec::new() } else { summary.names(is_due) };
            let has_failed = summary.outcomes.iter().any(Outcome::sends_back);
            if !checks.is_empty() && !has_failed {
                let due = summary.outcomes.iter().filter(|it| is_due(it));
                let took = due.filter_map(|it| Notes::read(workspace, it.check).took).max();
                let notice = still_running(&checks, took);
                hook.remember([Change::Late(Some(Late { since, checks }))]);
                return Ok(Waited::TooLong(notice));
            }
            gate.request.checks.retain(|check| checks.iter().all(|it| it != check.name()));
        }
        snapshot = summary.snapshot;
    }
    Ok(Waited::Judged(gate.judge(subject(snapshot))?.into()))
}

fn still_running(checks: &[String], took: Option<Duration>) -> String {
    let took =
        took.map(|took| humantime::format_duration(Duration::from_secs(took.as_secs().max(1))));
    let took = took.map(|took| format!(", and takes about {took}")).unwrap_or_default();
    let checks = quoted(checks);
    format!("{checks} still runs{took}. If it finds a new failure, the agent is sent back.")
}
