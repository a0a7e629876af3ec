//! From runs to results, and from results to a verdict. Nothing here touches the system.

pub mod blindness;
mod causes;
mod compare;
#[cfg(test)]
mod tests;
mod text;

pub use causes::Translator;
pub use compare::{Comparison, Noises, all_failures, compare, noises, signature};

use super::results::CheckResult;
use super::snapshot::Writes;
use crate::config::Check;
use crate::report::Failure;

/// `writes` holds only files of the check. `previous` is its last result in this call.
pub fn result_of(
    check: &Check,
    failure: Option<Failure>,
    writes: Writes,
    previous: Option<&CheckResult>,
) -> CheckResult {
    // What is written back unaltered in two runs in a row is written by the check itself.
    let is_repeat = matches!(previous, Some(CheckResult::Inconclusive { .. }));
    let is_undisturbed = writes.altered.is_empty()
        && (writes.restored.is_empty() || (is_repeat && check.fix))
        && (writes.touched.is_empty() || is_repeat);
    match failure {
        // A run that hung or never started would only do so again.
        Some(failure) if is_undisturbed || failure.ending.code().is_none() => {
            CheckResult::Failed(failure)
        }
        None if is_undisturbed => CheckResult::Passed,
        failure => CheckResult::Inconclusive { failure, writes },
    }
}

/// The same where nobody else writes. Only a fixer that failed for what it has just fixed runs again.
pub fn result_of_probe(
    check: &Check,
    failure: Option<Failure>,
    writes: Writes,
    previous: Option<&CheckResult>,
) -> CheckResult {
    match failure {
        Some(_) if check.fix && !writes.altered.is_empty() && previous.is_none() => {
            CheckResult::Inconclusive { failure, writes }
        }
        failure => failure.map_or(CheckResult::Passed, CheckResult::Failed),
    }
}

/// Whether a check that has had these results, each under its key, must run on `key`.
pub fn must_run(check: &Check, key: &str, results: &[(String, CheckResult)]) -> bool {
    const MOST_RUNS: usize = 4;
    let is_inconclusive = |result: &CheckResult| matches!(result, CheckResult::Inconclusive { .. });
    let inconclusive = results.iter().filter(|(_, result)| is_inconclusive(result)).count();
    // A fixer is expected to write, and one fix may make room for the next.
    let may_run = results.len() < MOST_RUNS && (check.fix || inconclusive < 2);
    match results.last() {
        Some((_, CheckResult::Failed(failure))) if failure.ending.code().is_none() => false,
        Some((last, result)) if last == key => may_run && is_inconclusive(result),
        _ => may_run,
    }
}
