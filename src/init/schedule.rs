//! When each check runs, from the time that it took in the trial.

use std::collections::BTreeMap;
use std::time::Duration;

use super::proposal::ProposedCheck;
use crate::config::RelativePath;
use crate::project::tools::Aspect;
use crate::trial::Row;

const SLOW: Duration = Duration::from_secs(2);
const MINUTES: Duration = Duration::from_secs(120);

pub fn is_worth_running_ahead(check: &ProposedCheck, took: Duration) -> bool {
    took >= SLOW && (check.kind == Aspect::Test || !check.run.contains("{files}"))
}

/// Once one suite of a folder runs at every stop, those that are slow or unproven wait for the push.
/// `tested` are the folders that have a proven suite.
pub fn place(checks: &mut [ProposedCheck], rows: &[Row], tested: &[&RelativePath]) {
    let mut spent: BTreeMap<_, Duration> = BTreeMap::new();
    for check in checks.iter_mut() {
        let row = rows.iter().rfind(|it| !it.is_step && it.name == check.name && it.can_see());
        let took = row.map(|row| row.took);
        check.timeout = took.filter(|took| *took >= MINUTES).map(|_| "45m");
        let is_suite = check.kind == Aspect::Test && check.on.is_none();
        let before = spent.entry((check.dir.clone(), is_suite)).or_default();
        let is_narrow = check.run_all.is_some() || check.run.contains("{files}");
        let can_wait = match took {
            Some(_) if before.is_zero() || is_narrow => false,
            Some(took) => took >= MINUTES || (is_suite && *before + took >= MINUTES),
            None => is_suite && check.comment.is_some() && tested.contains(&&check.dir),
        };
        if can_wait { check.on = Some("push") } else { *before += took.unwrap_or_default() }
    }
    checks.sort_by_key(|check| (check.on != Some("edit"), check.on.is_some(), check.kind));
    take_turns(checks);
}

/// Neither a workflow nor the trial runs two suites in one folder at once. They may share a build or a port.
fn take_turns(checks: &mut [ProposedCheck]) {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for check in checks.iter_mut().filter(|it| it.kind == Aspect::Test) {
        groups.entry((check.dir.clone(), check.on)).or_default().push(check);
    }
    for suites in groups.into_values().filter(|it| it.len() > 1) {
        let lock = suites.iter().find_map(|it| it.lock).unwrap_or("tests");
        suites.into_iter().for_each(|it| it.lock = it.lock.or(Some(lock)));
    }
}
