//! What one checkout says to a stop.

use std::io;

use anyhow::Result;

use super::handler::Handler;
use super::late::{self, Waited};
use super::loop_rules::{self, Decision, Facts};
use super::{Stop, StopForm, rules};
use crate::check::weakening::{self, Weakening};
use crate::check::{self, Outcome, Skip, Snapshot, Status, Summary};
use crate::config::Moment;
use crate::gate::{self, Gate, Subject, Work};
use crate::journal::{Checked, Fact};
use crate::report::{self, Failure};
use crate::session::{Blocked, Change, ExchangeMark, Session, Turn, terms};
use crate::store::{TreeId, Trees};
use crate::text::{quoted, some_of};
use crate::workspace::{CHECK, SETUP};

pub const STOP: &str = "stop";
const UNTRUSTED: &str = "the agent has checked out commits that are on no branch of this project, so no step or check runs there. If you trust them, start a new session on that branch.";
const LOOK: &str = "Run `checkrein check` to see where it stands.";

#[derive(Default)]
pub struct Ruling {
    /// These block the stop.
    pub failures: Vec<Failure>,
    /// The names of their checks.
    pub failing: Vec<String>,
    /// For the user.
    pub notices: Vec<String>,
    /// A sentence that names what fixers rewrote.
    pub rewritten: Option<String>,
    /// The work tree as the stop leaves it, if a later edit of the user's must be told from it.
    pub tree: Option<TreeId>,
}

impl Ruling {
    fn notice(text: String) -> Self {
        Self { notices: vec![text], ..Self::default() }
    }
}

/// `is_here` is false for a checkout that the agent has left.
pub fn rule(hook: &Handler, stop: &Stop, facts: Facts, is_here: bool) -> Ruling {
    let mut ruling = if hook.workspace.is_untrusted {
        let notices = hook.untold([UNTRUSTED.to_owned()]);
        Ruling { notices, ..let_through(hook, "a stranger's commits are checked out") }
    } else if hook.workspace.config.check.is_empty() {
        let session = rules::protects_files(hook).then(|| hook.session());
        let notices = session.and_then(|session| {
            Some(rules::protected_changes(hook, &session, &session.snapshot(&hook.workspace).ok()?))
        });
        Ruling { notices: notices.unwrap_or_default(), ..Ruling::default() }
    } else if hook.workspace.skips(CHECK) {
        let_through(hook, Skip::TurnedOff.reason())
    } else {
        apply_gate(hook, stop, facts, is_here).unwrap_or_else(|error| {
            hook.record(STOP, "error", &error.to_string());
            Ruling::notice(format!("the changes were not checked: {error}"))
        })
    };
    ruling.notices.splice(..0, hook.untold(terms::change_notice(&hook.workspace)));
    ruling.notices.splice(..0, lost_work(hook));
    ruling
}

/// A notice if uncommitted work of the user's is gone, other than by an edit that the agent made to it.
fn lost_work(hook: &Handler) -> Option<String> {
    let session = hook.memory.recall()?;
    let (work, mut gone) = session.users_work.reviewed(&hook.workspace.checkout).ok()?;
    if gone.is_empty() {
        return None;
    }
    hook.remember([Change::UsersWork(work)]);
    gone.retain(|(path, is_reset)| *is_reset || !session.written.contains(&path.to_string()));
    let files = gone.first().map(|_| some_of(gone.iter().map(|(path, _)| path)))?;
    let remedy = "`checkrein restore PATH` brings it back.";
    let notice = format!("your uncommitted work in {files} was rewritten or discarded. {remedy}");
    hook.record(STOP, "lost-work", &notice);
    Some(notice)
}

fn apply_gate(hook: &Handler, stop: &Stop, mut facts: Facts, is_here: bool) -> Result<Ruling> {
    let workspace = &hook.workspace;
    let session = hook.session();
    if !facts.is_continuing {
        let _ = hook.memory.set_blocked(workspace, None);
    }
    let blocked = hook.memory.blocked(workspace).filter(|_| facts.is_continuing);
    if let Some(commit) = workspace.git().commit_in_conflict()? {
        let notice = "a rebase has stopped at conflicts, so nothing was checked. Resolve them and run `git rebase --continue`, or `git rebase --abort`.";
        let notices = hook.untold([commit]).iter().map(|_| notice.to_owned()).collect();
        return Ok(Ruling { notices, ..let_through(hook, "a rebase has conflicts") });
    }
    let unwritable = facts.is_continuing.then(|| hook.memory.verify_writable().err()).flatten();
    facts.can_count = unwritable.is_none();

    // The facts that cost a look at the work tree are gathered only if they can still matter.
    let _lock = match loop_rules::decide(facts) {
        Decision::Defer(reason) => return Ok(let_through(hook, reason)),
        Decision::GiveUp => None,
        _ => gate::lock(workspace, &())?,
    };
    let snapshot = session.snapshot(workspace)?;
    if session.is_check_waived {
        hook.remember([Change::Settled(Some(snapshot.digest()), Turn::Closed)]);
        let tree = tree_left(hook, &snapshot);
        return Ok(Ruling { tree, ..let_through(hook, "the prompt asked to skip the checks") });
    }
    if workspace.config.stop.skip_idle || blocked.is_some() || !is_here {
        let state = snapshot.digest();
        let is_left_alone = !is_here && session.turn == Turn::Closed;
        facts.is_unchanged_since_block = blocked.as_ref().is_some_and(|block| block.state == state);
        facts.is_idle = (workspace.config.stop.skip_idle || !is_here)
            && (is_left_alone
                || session.is_idle(&state)
                || (session.tree_at_prompt.is_some() && hook.caller.ask.has_only_read()));
    }
    let mut gate = Gate::at(workspace, Moment::Stop);
    if facts.is_idle && is_here && gate.request.checks.iter().any(|check| !check.cache) {
        gate.request.checks.retain(|check| !check.cache);
        facts.is_idle = false;
    }
    let decision = loop_rules::decide(facts);
    if blocked.is_some() && matches!(decision, Decision::GiveUp | Decision::CheckWithoutBlocking) {
        gate.request.checks.iter().for_each(|check| check::decline(workspace, check));
    }
    match decision {
        Decision::Defer(reason) => Ok(let_through(hook, reason)),
        Decision::GiveUp if facts.is_idle && blocked.is_none() => idle(hook, &session, snapshot),
        Decision::Idle => {
            // Taking the work back answers a block too.
            let is_undone = blocked.is_some() && !facts.is_unchanged_since_block;
            for check in gate.request.checks.iter().filter(|_| is_undone) {
                let (name, result, flaky_tests) = (check.name().into(), Checked::Clear, Vec::new());
                let fact = Fact::Check { name, result, is_blind: false, flaky_tests, ms: 0 };
                hook.journal().append(Some(fact), None);
            }
            idle(hook, &session, snapshot)
        }
        Decision::GiveUp => give_up(hook, facts, blocked, unwritable, snapshot),
        Decision::Check | Decision::CheckWithoutBlocking => {
            let work = Work { snapshot, session: Some((&hook.memory, &session)) };
            let is_plain = stop.form == StopForm::Hook && stop.subagent.is_none() && !stop.is_late;
            let may_be_late = is_plain && is_here && decision == Decision::Check;
            let summary = match late::judge_in_time(hook, gate, work, may_be_late)? {
                Waited::Judged(summary) => *summary,
                Waited::TooLong(notice) => {
                    hook.record(STOP, "late", &notice);
                    hook.remember([Change::Settled(None, Turn::Open)]);
                    let tree = tree_left(hook, &session.snapshot(workspace)?);
                    return Ok(Ruling { tree, ..Ruling::notice(notice) });
                }
            };
            if workspace.config.check.iter().any(|check| check.ahead) {
                hook.record(STOP, "waited", "for its checks");
            }
            let may_block = decision == Decision::Check && stop.form != StopForm::Final;
            Ok(conclude(hook, stop, facts, may_block, summary))
        }
    }
}

fn let_through(hook: &Handler, reason: &str) -> Ruling {
    hook.record(STOP, "skipped", reason);
    Ruling::default()
}

fn tree_left(hook: &Handler, snapshot: &Snapshot) -> Option<TreeId> {
    Trees::of(&hook.workspace.checkout).save_listing(&snapshot.tree()).ok()
}

/// Nothing runs, and nothing is said.
fn idle(hook: &Handler, session: &Session, snapshot: Snapshot) -> Result<Ruling> {
    hook.remember([Change::Settled(session.state_settled.clone(), Turn::Closed)]);
    // What has changed while the agent only read is the user's.
    let tree = session.tree_at_prompt.clone().or_else(|| tree_left(hook, &snapshot));
    Ok(Ruling { tree, ..let_through(hook, "nothing changed (skip-idle)") })
}

fn give_up(
    hook: &Handler,
    facts: Facts,
    blocked: Option<Blocked>,
    unwritable: Option<io::Error>,
    snapshot: Snapshot,
) -> Result<Ruling> {
    let session = hook.session();
    let work = Work { snapshot, session: Some((&hook.memory, &session)) };
    let summary = Gate::at(&hook.workspace, Moment::Stop).preview(Subject::WorkTree(work))?;
    let is_due = |it: &Outcome| {
        matches!(it.status, Status::WouldRun | Status::Skipped(Skip::Conflicts))
            || it.failure().is_some()
    };
    let has_passes = summary.outcomes.iter().any(Outcome::is_accepted);
    let is_clear = summary.names(is_due).is_empty() && (has_passes || blocked.is_none());
    // An unchecked repair may be a deleted test all the same.
    let weakening = weakening(hook, &summary).notice;
    hook.remember(is_clear.then(|| Change::Failing(Vec::new())));
    if is_clear || facts.is_unchanged_since_block {
        settle(hook, &summary, Turn::Closed);
    }
    stop_blocking(hook, blocked);
    let tree = tree_left(hook, &summary.snapshot);
    if is_clear {
        let notices = Vec::from_iter(weakening);
        return Ok(Ruling { notices, tree, ..let_through(hook, "the repair has already passed") });
    }
    let what = match unwritable {
        Some(error) => format!("the agent's repair was not checked, because blocks cannot be counted: {error}."),
        None if facts.is_unchanged_since_block => {
            "the agent stopped without changing a file after a check failed, and the check was not run again.".to_owned()
        }
        None => "the agent's repair was not checked.".to_owned(),
    };
    hook.record(STOP, "gave-up", &what);
    let notices = [format!("{what} {LOOK}")].into_iter().chain(weakening).collect();
    Ok(Ruling { notices, tree, ..Ruling::default() })
}

/// Keeps the count, but forgets what was said: Gemini's next turn may repeat it word for word.
fn stop_blocking(hook: &Handler, blocked: Option<Blocked>) {
    let blocked = blocked.map(|block| Blocked { exchange: None, ..block });
    let _ = hook.memory.set_blocked(&hook.workspace, blocked);
}

/// How the work has made the checks see less. The user hears of each way once.
fn weakening<'s>(hook: &Handler, summary: &Summary<'s>) -> Weakening<'s> {
    let (workspace, session, now) = (&hook.workspace, hook.session(), &summary.snapshot);
    if session.is_idle(&now.digest()) {
        return Weakening::default();
    }
    let start =
        session.baseline.start(workspace, now).unwrap_or_else(|| session.baseline.base_tree(now));
    let mut found = weakening::find(workspace, &start, session.began, summary);
    found.notice =
        hook.untold(found.notice).pop().inspect(|notice| hook.record(STOP, "weakened", notice));
    found
}

/// Notes that the tree which `summary` describes has been dealt with.
fn settle(hook: &Handler, summary: &Summary, turn: Turn) {
    hook.remember([Change::Settled(Some(summary.snapshot.digest()), turn)]);
}

fn conclude(hook: &Handler, stop: &Stop, facts: Facts, blocks: bool, summary: Summary) -> Ruling {
    let weakening = weakening(hook, &summary);
    summary.record(&hook.journal(), &weakening.checks);
    let mut failing = summary.names(|it| it.sends_back());
    failing.extend(summary.broken_setup.as_ref().map(|_| SETUP.to_owned()));
    let is_blocking = blocks && !failing.is_empty();
    hook.remember([Change::Failing(summary.names(|it| it.failure().is_some()))]);
    // The agent hears of it, so the user's prompts need not wait for it.
    hook.remember(summary.broken_setup.as_ref().map(|_| Change::SetupWaived));
    for outcome in summary.outcomes.iter().filter(|it| is_blocking && it.sends_back()) {
        check::raise(&hook.workspace, hook.memory.id(), &summary.snapshot, outcome);
    }
    if summary.names(|it| it.is_unchecked()).is_empty() {
        settle(hook, &summary, if is_blocking { Turn::Open } else { Turn::Closed });
    } else {
        hook.remember([Change::Settled(None, Turn::Open)]);
    }
    let mut notices = hook.caveats(&summary);
    notices.extend(hook.untold(hook.session().not_ahead.into_values()));
    notices.extend(weakening.notice);
    notices.extend(rules::protected_changes(hook, &hook.session(), &summary.snapshot));
    let files = summary.rewritten();
    let rewritten = files.first().map(|_| format!("a fixing check rewrote {}.", some_of(&files)));
    // What a fixer has done to the user's files must not pass for an edit of the agent's.
    hook.note_edited(files.into_iter().filter(|_| hook.workspace.has_only_new()));
    let tree = tree_left(hook, &summary.snapshot);
    let mut ruling = Ruling { notices, rewritten, tree, ..Ruling::default() };
    if !blocks && !failing.is_empty() {
        stop_blocking(hook, hook.memory.blocked(&hook.workspace));
        let is_final = stop.form == StopForm::Final;
        let how = if is_final {
            "fails, and this agent cannot be sent back"
        } else {
            "still fails, and the agent changed nothing"
        };
        let what = format!("{} {how}.", quoted(&failing));
        hook.record(STOP, "gave-up", &what);
        ruling.notices.push(format!("{what} {LOOK}"));
        return ruling;
    }
    let blocked = is_blocking.then(|| Blocked {
        times: facts.blocks + 1,
        state: summary.snapshot.digest(),
        exchange: stop.exchange.as_ref().map(ExchangeMark::of),
        is_past: false,
        is_denial: stop.form == StopForm::Tool,
    });
    // With no count and no reliable word from the agent, a block could repeat for ever.
    let needs_count = facts.is_continuing || stop.exchange.is_some() || stop.form != StopForm::Hook;
    match hook.memory.set_blocked(&hook.workspace, blocked) {
        Err(error) if is_blocking && needs_count => {
            let closing =
                format!("The stop was not blocked, because blocks cannot be counted: {error}.");
            ruling.notices.push(report::render(&summary.failures(), &closing, 4000));
        }
        _ => {
            let failures =
                summary.outcomes.iter().filter(|it| it.sends_back()).filter_map(Outcome::failure);
            (ruling.failures, ruling.failing) =
                (summary.broken_setup.iter().chain(failures).cloned().collect(), failing);
        }
    }
    ruling
}
