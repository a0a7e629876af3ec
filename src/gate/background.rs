//! The background process. It runs the `ahead` checks while the agent works, and all checks when a
//! person should not wait for them. It ends with its work.

use anyhow::Result;
use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};
use std::{env, thread};

use super::{Gate, Moment, Subject, Work};
use crate::check::{Ahead, Aim, Order, Status};
use crate::checkout::Checkout;
use crate::config::Check;
use crate::journal::Journal;
use crate::session::{Change, Memory, terms};
use crate::text::some_of;
use crate::workspace::Workspace;
use crate::{git, process, setup};

pub const SUBCOMMAND: &str = "run-ahead";
const JOB: &str = "ahead";
/// Checks have timeouts of their own. This bounds a wait for a lock.
const LONGEST_LIFE: Duration = Duration::from_secs(55 * 60);
const TICK: Duration = Duration::from_millis(5);

/// Asks for a run, and starts the process unless there is one. If that fails, the stop does the work.
pub fn start(workspace: &Workspace, session: &str, agent: &str, is_for_stop: bool) {
    let ahead = Ahead(&workspace.state);
    let order = Order { session: session.to_owned(), is_for_stop, time: SystemTime::now() };
    if ahead.give(&order).is_ok()
        && let (Some(lock), Ok(binary)) = (ahead.claim(), env::current_exe())
    {
        ahead.set_running(&BTreeMap::new());
        let mut command = Command::new(binary);
        // Handing over the lock leaves no moment in which a second process could be started.
        let input = lock.into_file().filter(|_| cfg!(unix)).map_or_else(Stdio::null, Stdio::from);
        command.args([SUBCOMMAND, agent]).current_dir(workspace.root()).stdin(input);
        let _ = process::detach(command);
    }
}

pub fn serve(checkout: &Checkout, agent: &str) {
    let state = crate::store::State::in_git_dir(&checkout.git_dir);
    let ahead = Ahead(&state);
    #[cfg(unix)]
    let _ = rustix::process::nice(10);
    #[cfg(not(unix))]
    let Some(_lock) = ahead.claim() else { return };
    process::set_deadline(Instant::now() + LONGEST_LIFE);
    let is_done = AtomicBool::new(false);
    let watch = || {
        while !is_done.load(Ordering::Relaxed) && ahead.order().is_some() {
            thread::sleep(TICK);
        }
        process::cancel();
    };
    git::both(watch, || {
        let _done = SetOnDrop(&is_done);
        // A stop may give its order while a run ahead is under way, whose results then serve it.
        let mut served = None;
        while let Some(order) =
            ahead.order().filter(|order| Some(order) != served.as_ref() && !process::interrupted())
        {
            run(checkout, &order, agent);
            served = Some(order);
        }
    });
}

/// Ends the watcher even after a panic.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn run(checkout: &Checkout, order: &Order, agent: &str) {
    let Ok(Some(workspace)) = terms::open(checkout, &order.session) else { return };
    let (journal, started) = (Journal { checkout, agent, session: &order.session }, Instant::now());
    if let Err(error) = check(&workspace, order, &journal) {
        let names = Ahead(&workspace.state).running().into_values();
        let names = names.reduce(|all, next| format!("{all}, {next}"));
        let (outcome, reason) = match process::interrupted() {
            true => ("cancelled", "the files changed, or the agent went on".to_owned()),
            false => ("error", error.to_string()),
        };
        journal.record((JOB, names.as_deref()), outcome, &reason, started.elapsed(), None);
    }
    Ahead(&workspace.state).set_running(&BTreeMap::new());
}

fn check(workspace: &Workspace, order: &Order, journal: &Journal) -> Result<()> {
    workspace.wait_for_setup(&())?;
    let memory = Memory::of(&workspace.checkout, &order.session);
    let session = memory.recall().unwrap_or_default();
    let mut gate = Gate::at(workspace, Moment::Stop);
    gate.request.aim = if order.is_for_stop { Aim::LateVerdict } else { Aim::Ahead };
    let runs_ahead = |check: &Check| check.ahead && !session.not_ahead.contains_key(check.name());
    gate.request
        .checks
        .retain(|check| if order.is_for_stop { !check.fix } else { runs_ahead(check) });
    let snapshot = session.snapshot(workspace)?;
    // The stop would install first, and that is nothing to do behind the agent's back.
    let is_idle = workspace.config.stop.skip_idle && session.is_idle(&snapshot.digest());
    if !order.is_for_stop && (is_idle || setup::is_outdated(workspace)?) {
        return Ok(());
    }
    let summary =
        gate.judge(Subject::WorkTree(Work { snapshot, session: Some((&memory, &session)) }))?;
    let edited = memory.recall().unwrap_or_default().written;
    for outcome in summary
        .outcomes
        .iter()
        .filter(|it| !order.is_for_stop && !matches!(it.status, Status::Skipped(_)))
    {
        let check = outcome.check.name().to_owned();
        outcome.record(journal, JOB, None);
        let written = outcome.written.iter().map(ToString::to_string);
        let files: Vec<_> = written.filter(|file| !edited.contains(file)).collect();
        if let Some(files) = files.first().map(|_| some_of(&files)) {
            let notice = format!(
                "`{check}` no longer runs in the background in this session, because {files} was written while it ran. Review that, and git-ignore what the check writes, or remove its `ahead`."
            );
            let _ = memory.apply([Change::WroteAhead { check, notice }]);
        }
    }
    Ok(())
}
