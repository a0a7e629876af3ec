//! `init --try`: runs a proposal, and changes it by what happened.

use std::time::Duration;

use anyhow::Result;

use super::proposal::{Check, Proposal, Use};
use crate::agent;
use crate::check::trial::{Fate, Row, Trial};
use crate::checkout::Checkout;
use crate::config::{Config, FILE_NAME};
use crate::project::tools::Kind;
use crate::workspace::Progress;

const SLOW: Duration = Duration::from_secs(2);
const MINUTES: Duration = Duration::from_secs(120);
/// By then it is known to take minutes, and the user has waited enough.
const TRIAL_TIMEOUT: &str = "150s";

pub fn refine(
    checkout: &Checkout,
    proposal: &mut Proposal,
    progress: &dyn Progress,
) -> Result<Vec<Row>> {
    proposal.checks.iter_mut().for_each(|check| check.timeout = Some(TRIAL_TIMEOUT));
    let mut trial = Trial::begin(checkout, Config::parse(&proposal.text())?.into(), progress)?;
    let mut rows = steps(&mut trial, proposal)?;
    let (first, reserve): (Vec<_>, Vec<_>) =
        (0..proposal.checks.len()).partition(|&index| proposal.checks[index].usage == Use::Written);
    for index in first.into_iter().chain(reserve) {
        let wanted =
            proposal.checks[index].stands_in_for.as_ref().unwrap_or(&proposal.checks[0].run);
        let is_needed = proposal
            .checks
            .iter()
            .any(|other| other.run == *wanted && matches!(other.usage, Use::LeftOut(_)));
        let check = &mut proposal.checks[index];
        if check.usage == Use::Reserve && is_needed {
            check.usage = Use::Written;
        }
        if check.usage == Use::Written {
            let row = try_check(&mut trial, proposal, index, &mut rows)?;
            rows.push(apply(proposal, index, row));
        } else {
            replace_failing_task(&mut trial, proposal, index, &mut rows)?;
        }
    }
    place_slow_checks(&mut proposal.checks, |name| {
        rows.iter().find(|row| !row.is_step && row.name == name).map(|row| row.took)
    });
    Ok(rows)
}

/// A task may fail before it reaches its only tool, and would then never check anything. If that tool, the
/// reserve at `index`, passes by itself, it takes the task's place.
fn replace_failing_task(
    trial: &mut Trial,
    proposal: &mut Proposal,
    index: usize,
    rows: &mut Vec<Row>,
) -> Result<()> {
    let (checks, own) = (&proposal.checks, &proposal.checks[index]);
    let reserves = checks.iter().filter(|other| other.stands_in_for == own.stands_in_for);
    let task = checks.iter().position(|task| Some(&task.run) == own.stands_in_for.as_ref());
    let Some(task) = task.filter(|_| own.kind == Kind::Test && reserves.count() == 1) else {
        return Ok(());
    };
    let Some(failed) = rows.iter_mut().find(|row| {
        !row.is_step && row.name == checks[task].name && matches!(row.fate, Fate::AlreadyFails(_))
    }) else {
        return Ok(());
    };
    proposal.checks[index].usage = Use::Written;
    let alone = run(trial, proposal, index)?;
    if matches!(alone.fate, Fate::Works) {
        let cause = format!("its tests pass without it, but it {}", failed.remark());
        proposal.checks[task].usage = Use::LeftOut(cause.clone());
        failed.fate = Fate::CannotRun(cause);
        rows.push(apply(proposal, index, alone));
    } else {
        proposal.checks[index].usage = Use::Reserve;
    }
    Ok(())
}

/// A check that takes minutes at every stop moves to the push, if a quicker one of its kind remains.
fn place_slow_checks(checks: &mut [Check], took: impl Fn(&str) -> Option<Duration>) {
    for index in 0..checks.len() {
        // A linter is no stand-in for the tests.
        let is_test = checks[index].kind == Kind::Test;
        let has_quicker = checks.iter().any(|other| {
            other.usage == Use::Written
                && other.on.is_none()
                && (other.kind == Kind::Test) == is_test
                && took(&other.name).is_some_and(|took| took < MINUTES)
        });
        let check = &mut checks[index];
        let takes_minutes = took(&check.name).is_some_and(|took| took >= MINUTES);
        check.timeout = takes_minutes.then_some("45m");
        let picks_work =
            check.is_incremental || check.run.contains("{files}") || check.run_all.is_some();
        if takes_minutes && has_quicker && !picks_work {
            check.on = Some("push");
        }
    }
}

/// Each step that fails is left out, until the rest have run.
fn steps(trial: &mut Trial, proposal: &mut Proposal) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    loop {
        trial.configure(Config::parse(&proposal.text())?);
        let mut has_failed = false;
        for row in trial.set_up()? {
            if let Fate::CannotRun(cause) = &row.fate
                && let Some(step) = proposal.steps.iter_mut().find(|step| step.name == row.name)
            {
                (step.usage, has_failed) = (Use::LeftOut(cause.clone()), true);
            }
            if rows.iter().all(|known| known.name != row.name) {
                rows.push(row);
            }
        }
        if !has_failed {
            return Ok(rows);
        }
    }
}

fn run(trial: &mut Trial, proposal: &Proposal, index: usize) -> Result<Row> {
    trial.configure(Config::parse(&proposal.text())?);
    let config = trial.config();
    let own = config.check.iter().find(|check| check.name() == proposal.checks[index].name);
    trial.check(own.expect("a written check is in the text"))
}

/// A failing test or type check gets a second try after the build that the repository's workflows run first.
fn try_check(
    trial: &mut Trial,
    proposal: &mut Proposal,
    index: usize,
    rows: &mut Vec<Row>,
) -> Result<Row> {
    let row = run(trial, proposal, index)?;
    let check = &proposal.checks[index];
    let build = proposal.steps.iter().position(|step| {
        step.usage == Use::Reserve && step.dir == check.dir && step.family == check.family
    });
    let is_installed = proposal
        .steps
        .iter()
        .all(|step| step.family != check.family || !matches!(step.usage, Use::LeftOut(_)));
    let Some(build) = build.filter(|_| {
        is_installed && matches!(row.fate, Fate::AlreadyFails(_)) && check.kind >= Kind::Types
    }) else {
        return Ok(row);
    };
    proposal.steps[build].usage = Use::Written;
    let built =
        steps(trial, proposal)?.into_iter().find(|row| row.name == proposal.steps[build].name);
    let again = run(trial, proposal, index)?;
    // The step stays: the copy now holds the build, so later checks cannot show whether they need it.
    rows.extend(built);
    Ok(again)
}

/// Whether `init` itself writes this file.
fn is_ours(path: &str) -> bool {
    path == FILE_NAME || agent::ALL.iter().any(|agent| agent.registration().file == path)
}

fn apply(proposal: &mut Proposal, index: usize, mut row: Row) -> Row {
    let Proposal { steps, checks, .. } = proposal;
    let check = &mut checks[index];
    let missing = steps.iter().find(|step| {
        matches!(step.usage, Use::LeftOut(_))
            && step.family == check.family
            && step.dir.holds(&check.dir)
            && step.name != "build"
    });
    if let (Some(step), Fate::AlreadyFails(_) | Fate::TimedOut) = (missing, &row.fate) {
        row.fate = Fate::CannotRun(format!("it fails without the step `{}`", step.name));
    } else if check.on == Some("edit") && !row.rewritten.iter().all(|path| is_ours(path)) {
        row.fate = Fate::CannotRun(
            "the code is not formatted this way yet, so it would bury each edit".to_owned(),
        );
    }
    if let Fate::CannotRun(cause) = &row.fate {
        check.usage = Use::LeftOut(cause.clone());
    }
    check.fix |= !row.rewritten.is_empty();
    check.ahead = row.took >= SLOW && (check.kind >= Kind::Types || !check.run.contains("{files}"));
    row
}

// Through the binary, each case would take minutes.
#[cfg(test)]
mod tests {
    use super::{Check, Duration, Kind, MINUTES, place_slow_checks};

    #[test]
    fn only_a_check_that_stays_slow_and_has_a_stand_in_moves_to_the_push() {
        let moment = |slow: Check| {
            let mut checks = [slow, Check { name: "quick".into(), ..Check::default() }];
            let took = |name: &str| Some(if name == "quick" { Duration::ZERO } else { MINUTES });
            place_slow_checks(&mut checks, took);
            assert_eq!((checks[0].timeout, checks[1].timeout), (Some("45m"), None));
            checks[0].on
        };
        assert_eq!(moment(Check::default()), Some("push"));
        assert_eq!(moment(Check { kind: Kind::Test, ..Check::default() }), None);
        assert_eq!(moment(Check { is_incremental: true, ..Check::default() }), None);
        assert_eq!(moment(Check { run: "lint {files}".into(), ..Check::default() }), None);
    }
}
