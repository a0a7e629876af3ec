//! The background process, which runs the `ahead` checks while the agent works. It ends with its work.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, thread};

use super::{Gate, Subject, Work};
use crate::check::{Ahead, Status};
use crate::checkout::Checkout;
use crate::config::Moment;
use crate::journal::Journal;
use crate::session::{Change, Memory, terms};
use crate::setup::{self, Staleness};
use crate::text::some_of;
use crate::workspace::{JobError, Workspace};
use crate::{git, process};

pub const SUBCOMMAND: &str = "run-ahead";
const JOB: &str = "ahead";
/// How long the agent must leave the files alone, at first and once a run has been started in vain.
const QUIET: [Duration; 2] = [Duration::from_millis(250), Duration::from_millis(750)];
/// Checks have timeouts of their own. This bounds a wait for a lock.
const LONGEST_LIFE: Duration = Duration::from_secs(55 * 60);
const TICK: Duration = Duration::from_millis(5);

/// Asks for a run, and starts the process unless there is one. If that fails, the stop does the work.
pub fn start(workspace: &Workspace, session: &str, agent: &str) {
    let ahead = Ahead(&workspace.state);
    if ahead.order(session).is_ok()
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
    let (mut order, mut since, mut quiet) = (ahead.current_order(), Instant::now(), QUIET[0]);
    while let Some((session, _)) = &order {
        if since.elapsed() >= quiet {
            let is_done = AtomicBool::new(false);
            let watch = || {
                while !is_done.load(Ordering::Relaxed) {
                    process::set_cancelled(
                        process::interrupted() || ahead.current_order() != order,
                    );
                    thread::sleep(TICK);
                }
            };
            git::both(watch, || {
                let _done = SetOnDrop(&is_done);
                run(checkout, session, agent);
            });
            ahead.set_running(&BTreeMap::new());
            process::set_cancelled(false);
            if ahead.current_order() == order || process::interrupted() {
                return;
            }
            quiet = QUIET[1];
        } else {
            thread::sleep(TICK);
        }
        let latest = ahead.current_order();
        if latest != order {
            (order, since) = (latest, Instant::now());
        }
    }
}

/// Ends the watcher even after a panic.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn run(checkout: &Checkout, session: &str, agent: &str) {
    let Ok(Some(workspace)) = terms::open(checkout, session) else { return };
    let (journal, started) = (Journal { checkout, agent, session }, Instant::now());
    if let Err(error) = check_ahead(&workspace, session, &journal) {
        let names: Vec<_> = Ahead(&workspace.state).running().into_values().collect();
        let (outcome, reason) = match process::interrupted() {
            true => ("cancelled", "the files changed, or the agent went on".to_owned()),
            false => ("error", error.to_string()),
        };
        journal.record(
            JOB,
            Some(names.join(", ")).filter(|names| !names.is_empty()).as_deref(),
            outcome,
            &reason,
            started.elapsed(),
        );
    }
}

fn check_ahead(workspace: &Workspace, session: &str, journal: &Journal) -> Result<(), JobError> {
    Ahead(&workspace.state).begin();
    workspace.wait_for_setup(&())?;
    // The stop would install first, and that is nothing to do behind the agent's back.
    if setup::staleness(workspace)?
        .iter()
        .any(|(step, why)| !step.inputs.is_empty() && *why == Some(Staleness::Changed))
    {
        return Ok(());
    }
    let memory = Memory::of(&workspace.checkout, session);
    let session = memory.recall().unwrap_or_default();
    let mut gate = Gate::at(workspace, Moment::Stop);
    gate.checks.retain(|check| check.ahead && !session.not_ahead.contains_key(check.name()));
    let snapshot = session.snapshot(workspace)?;
    if workspace.config.stop.skip_idle && session.is_idle(&snapshot.digest()) {
        return Ok(());
    }
    let summary =
        gate.judge(Subject::Ahead(Work { snapshot, session: Some((&memory, &session)) }))?;
    let writers = summary.outcomes.iter().filter(|outcome| !outcome.written.is_empty());
    let _ = memory.apply(writers.map(|outcome| {
        let files: Vec<_> = outcome.written.iter().map(ToString::to_string).collect();
        let check = outcome.check.name().to_owned();
        let notice = format!(
            "`{check}` no longer runs ahead in this session, because {} was written while it ran. Review that, and git-ignore what the check writes, or remove its `ahead`.",
            some_of(&files)
        );
        Change::WroteAhead { check, notice }
    }));
    for outcome in
        summary.outcomes.iter().filter(|outcome| !matches!(outcome.status, Status::Skipped(_)))
    {
        journal.record(
            JOB,
            Some(outcome.check.name()),
            outcome.status.label(),
            &outcome.account(),
            outcome.took,
        );
    }
    Ok(())
}
