//! A person waits only so long. Then the checks go on in the background, and a failure wakes the agent.

use std::thread;
use std::time::{Duration, Instant, SystemTime};

use super::{Handler, Reply, Stop};
use crate::check::{Ahead, Judgement, Notes, Outcome, Status, Summary};
use crate::gate::{Gate, Subject, Work, ahead};
use crate::session::{Change, Late, Memory, Session};
use crate::text::quoted;
use crate::workspace::{CHECK, JobError};

/// The entry that wakes starts together with the plain one, which has its lock by then.
const HEAD_START: Duration = Duration::from_secs(2);

pub(super) enum Waited<'a> {
    Judged(Box<Summary<'a>>),
    /// With a notice for the user.
    TooLong(String),
}

impl Handler<'_> {
    pub(super) fn judge_in_time<'a>(
        &'a self,
        mut gate: Gate<'a, '_>,
        work: Work<'a>,
        may_be_late: bool,
    ) -> Result<Waited<'a>, JobError> {
        let (workspace, session) = (&self.workspace, work.session);
        let late = session.and_then(|(_, session)| session.late.as_ref());
        gate.fresh_since = late.map(|late| late.since);
        self.remember(late.map(|_| Change::Late(None)));
        let in_work_tree = |snapshot| Subject::WorkTree(Work { snapshot, session });
        if !may_be_late || !self.caller.ask.can_be_woken(&workspace.checkout) {
            return gate
                .judge(in_work_tree(work.snapshot))
                .map(|summary| Waited::Judged(summary.into()));
        }
        let since = *gate.fresh_since.get_or_insert_with(SystemTime::now);
        let preview = |snapshot| {
            Gate { is_dry: true, checks: gate.checks.clone(), ..gate }.judge(in_work_tree(snapshot))
        };
        let is_due = |it: &Outcome| matches!(it.status, Status::WouldRun) && !it.check.fix;
        let mut summary = preview(work.snapshot)?;
        if summary.outcomes.iter().any(is_due) {
            // No file may be rewritten once the person has the turn.
            let fixers = gate.checks.iter().copied().filter(|check| check.fix).collect();
            let snapshot =
                Gate { checks: fixers, ..gate }.judge(in_work_tree(summary.snapshot))?.snapshot;
            ahead::start(workspace, self.session_id, self.caller.agent, true);
            let has_ended =
                Ahead(&workspace.state).join(Some(self.started + workspace.config.stop.wait.0))?;
            summary = preview(snapshot.again(workspace)?)?;
            let has_failed =
                summary.outcomes.iter().any(|it| it.judgement().is_some_and(Judgement::sends_back));
            if !has_ended && !has_failed && summary.outcomes.iter().any(is_due) {
                let due = summary.outcomes.iter().filter(|it| is_due(it));
                let took = due.filter_map(|it| Notes::read(workspace, it.check).took).max();
                let took = took.map(|took| {
                    format!(
                        ", and takes about {}",
                        humantime::format_duration(Duration::from_secs(took.as_secs().max(1)))
                    )
                });
                let checks = summary.names(is_due);
                let notice = format!(
                    "{} still runs{}. If it finds a new failure, the agent is sent back.",
                    quoted(&checks),
                    took.unwrap_or_default()
                );
                self.memory.apply([Change::Late(Some(Late { since, checks }))]).ok();
                return Ok(Waited::TooLong(notice));
            }
            gate.checks.retain(|check| {
                has_ended || !summary.names(is_due).contains(&check.name().to_owned())
            });
        }
        gate.judge(in_work_tree(summary.snapshot)).map(|summary| Waited::Judged(summary.into()))
    }

    /// Waits for a late verdict, and returns the block if there is one.
    pub(super) fn wake(&self, stop: &Stop) -> Option<String> {
        let (state, started) = (&self.workspace.state, Instant::now());
        self.caller.ask.can_be_woken(&self.workspace.checkout).then_some(())?;
        let is_late = || self.memory.recall().is_some_and(|session| session.late.is_some());
        while !is_late() && started.elapsed() < HEAD_START {
            thread::sleep(HEAD_START / 20);
        }
        self.workspace.wait_for_setup(&()).and_then(|()| state.wait_for(CHECK, || ())).ok()?;
        is_late().then_some(())?;
        Ahead(state).join(None).ok()?;
        let _only_one = state.lock("wake", || ()).ok()?;
        // If the run was cancelled or the files have changed, the next stop sees to it.
        let session = self
            .memory
            .recall()
            .filter(|session| !session.is_at_work() && Ahead(state).order().is_some())?;
        let snapshot = session.snapshot(&self.workspace).ok()?;
        (session.late.is_some() && session.tree_left == Some(snapshot.tree().id())).then_some(())?;
        let reply = self.stop(&Stop {
            is_continuing: stop.is_continuing,
            is_late: true,
            ..Stop::default()
        });
        self.remember([Change::Unsaid(reply.for_user)]);
        reply.refusal
    }

    /// What the user has missed since their last turn.
    pub(super) fn unsaid(&self, session: &Session) -> Reply {
        self.remember(session.unsaid.as_ref().map(|_| Change::Unsaid(None)));
        Reply { for_user: session.unsaid.clone(), ..Reply::default() }
    }

    /// Tells of the checks that earlier sessions have not waited for.
    pub(super) fn tell_of_late_checks(&self, reply: &mut Reply) {
        let workspace = &self.workspace;
        for (memory, Late { since, checks }) in Memory::with_late_checks(&workspace.checkout) {
            for check in workspace
                .config
                .check
                .iter()
                .filter(|check| checks.iter().any(|it| it == check.name()))
            {
                let last = Notes::read(workspace, check)
                    .last
                    .filter(|last| last.time >= since)
                    .map(|last| last.judgement);
                let what = match &last {
                    Some(it) if !it.counts() => continue,
                    Some(Judgement { failure: Some(failure), .. }) => {
                        format!("It fails: {}", failure.gist())
                    }
                    _ => "Run `checkrein check` to see where it stands.".to_owned(),
                };
                reply.tell_user(format!(
                    "an earlier session did not wait for the verdict of `{}`. {what}",
                    check.name()
                ));
            }
            if !Ahead(&workspace.state).is_alive() {
                let _ = memory.apply([Change::Late(None)]);
            }
        }
    }
}
