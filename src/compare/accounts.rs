//! Whether a run has done all that an earlier one did. If not, an old failure may be hiding a new one.

use std::collections::{HashMap, HashSet};

use super::Run;
use super::causes::{Translator, base_name};
use super::findings::Side;
use crate::git::Diff;
use crate::suites::{State, TestId};
use crate::text::some_of;

/// Words of the lines that define a test or turn one off, for runners that only count their passes.
const TEST_WORDS: [&str; 5] = ["test", "ignore", "skip", "```", ">>>"];

/// What is missing from `now`, in words.
pub fn shortfall(before: &Run, now: &Run, diff: &Diff) -> Option<String> {
    let has_stopped = |run: &Run| run.evidence.suites.iter().any(|it| it.stopped.is_some());
    if has_stopped(now) && !has_stopped(before) {
        return Some("this run ended before its last test, and the earlier one did not".to_owned());
    }
    let missing = missing_tests(before, now, diff);
    if !missing.is_empty() {
        return Some(format!("tests that ran before have not run now: {}", some_of(&missing)));
    }
    let counted = |run: &Run| {
        run.evidence
            .suites
            .iter()
            .map(|it| it.unnamed_passes.map_or(0, |passes| passes + it.tests.len()))
            .sum::<usize>()
    };
    let mut lines =
        diff.files.iter().flat_map(|file| file.removed_lines().chain(file.added_lines()));
    let has_counts = before.evidence.suites.iter().any(|it| it.unnamed_passes > Some(0));
    if has_counts
        && counted(now) < counted(before)
        && !lines.any(|line| TEST_WORDS.iter().any(|word| line.contains(word)))
    {
        return Some(format!(
            "{} tests ran before, and only {} now",
            counted(before),
            counted(now)
        ));
    }
    None
}

/// The tests that ran before and not now, though the work has neither deleted, renamed nor skipped them.
fn missing_tests(before: &Run, now: &Run, diff: &Diff) -> Vec<String> {
    fn ran(run: &Run) -> impl Iterator<Item = (&crate::suites::Suite, &crate::suites::Test)> {
        let all = run
            .evidence
            .suites
            .iter()
            .flat_map(|suite| suite.tests.iter().map(move |test| (suite, test)));
        all.filter(|(_, test)| matches!(test.state, State::Passed | State::Failed))
    }
    fn counts(run: &Run) -> HashMap<(&str, &str, &str), usize> {
        let mut counts = HashMap::new();
        ran(run).for_each(|(suite, test)| {
            *counts.entry((&*suite.folder, &*test.group, &*test.name)).or_default() += 1
        });
        counts
    }
    let only_in = |one, other: &HashMap<_, _>| -> Vec<TestId> {
        ran(one)
            .filter(|(suite, test)| {
                !other.contains_key(&(&*suite.folder, &*test.group, &*test.name))
            })
            .map(|(suite, test)| suite.id(test))
            .collect()
    };
    let gone = only_in(before, &counts(now));
    // A runner that names only its failures says nothing of a test that now passes.
    let names_passes =
        ran(before).any(|(_, test)| test.state == State::Passed && !test.name.is_empty());
    if gone.is_empty() {
        return Vec::new();
    }
    let (mut earlier, mut later) =
        (Translator::new(before, diff, Side::Before), Translator::new(now, diff, Side::After));
    let arrived: HashSet<_> = only_in(now, &counts(before))
        .iter()
        .map(|id| base_name(&later.id(id)).to_owned())
        .collect();
    let families: HashSet<_> = ran(now)
        .filter(|(_, test)| test.name.contains('['))
        .map(|(suite, test)| base_name(&suite.id(test)).to_owned())
        .collect();
    let groups: HashSet<_> = now.evidence.tests().map(|(id, _)| id.group).collect();
    let skipped: HashSet<_> = now
        .evidence
        .tests()
        .filter(|(_, test)| test.state == State::Skipped)
        .map(|(id, _)| id)
        .collect();
    // The name stands less often in some file than it did.
    let is_removed = |name: &str| {
        let has = |line: &&str| {
            line.match_indices(name).any(|(at, _)| {
                !line[..at].ends_with(char::is_alphanumeric)
                    && !line[at + name.len()..].starts_with(char::is_alphanumeric)
            })
        };
        diff.files.iter().any(|file| {
            file.removed_lines().filter(has).count() > file.added_lines().filter(has).count()
        })
    };
    let deleted: Vec<_> = diff
        .files
        .iter()
        .filter(|file| file.new_path != file.old_path)
        .flat_map(|file| &file.old_path)
        .collect();
    let failed: HashSet<_> = before.evidence.failures().map(|(id, _)| id).collect();
    let mut is_explained = |id: &TestId| {
        let name = base_name(&earlier.id(id)).to_owned();
        let last_of_group = id.group.rsplit('/').next().unwrap_or_default();
        match name.as_str() {
            // A group that passed as a whole may now name its tests.
            "" => {
                groups.contains(&id.group)
                    || deleted.iter().any(|file| file.contains(last_of_group))
            }
            name => {
                arrived.contains(name)
                    || (!names_passes && failed.contains(id))
                    || families.contains(name)
                    || is_removed(name)
                    || (skipped.contains(id) && earlier.is_in_changed_file(id, None))
            }
        }
    };
    gone.iter().take(1000).filter(|id| !is_explained(id)).map(|id| id.title().to_owned()).collect()
}
