//! Whether a run has done all that an earlier one did. If not, an old failure may be hiding a new one.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::Run;
use super::causes::{Translator, base_name};
use super::findings::Side;
use crate::git::Diff;
use crate::suites::{State, Suite, Test, TestId};
use crate::text::{has_any, some_of};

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
    let size = |suite: &Suite| suite.unnamed_passes.map_or(0, |it| it + suite.tests.len());
    let [earlier, later]: [usize; 2] =
        [before, now].map(|it| it.evidence.suites.iter().map(size).sum());
    let has_counts = before.evidence.suites.iter().any(|it| it.unnamed_passes > Some(0));
    if has_counts && later < earlier && !diff.changed_lines().any(|line| has_any(line, &TEST_WORDS))
    {
        return Some(format!("{earlier} tests ran before, and only {later} now"));
    }
    None
}

/// The tests that ran before and not now, though the work has neither deleted, renamed nor skipped them.
fn missing_tests(before: &Run, now: &Run, diff: &Diff) -> Vec<String> {
    fn ran(run: &Run) -> impl Iterator<Item = (&Suite, &Test)> {
        let all = run.evidence.suites.iter().flat_map(|it| std::iter::repeat(it).zip(&it.tests));
        all.filter(|(_, test)| matches!(test.state, State::Passed | State::Failed))
    }
    fn key<'a>(suite: &'a Suite, test: &'a Test) -> [&'a str; 3] {
        [&suite.folder, &test.group, &test.name]
    }
    fn counts(run: &Run) -> HashMap<[&str; 3], usize> {
        ran(run).map(|(suite, test)| key(suite, test)).counts()
    }
    let only_in = |one, other: &HashMap<_, _>| -> Vec<TestId> {
        let own = ran(one).filter(|(suite, test)| !other.contains_key(&key(suite, test)));
        own.map(|(suite, test)| suite.id(test)).collect()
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
    let arrived = only_in(now, &counts(before)).into_iter().map(|id| later.id(&id));
    let arrived: HashSet<_> = arrived.map(|id| base_name(&id).to_owned()).collect();
    let variants = ran(now).filter(|(_, it)| it.name.contains('[')).map(|(suite, it)| suite.id(it));
    let families: HashSet<_> = variants.map(|id| base_name(&id).to_owned()).collect();
    let groups: HashSet<_> = now.evidence.tests().map(|(id, _)| id.group).collect();
    let skipped: HashSet<_> = now.evidence.ids_in(State::Skipped).collect();
    // The name stands less often in some file than it did.
    let is_removed = |name: &str| {
        let is_word = |line: &str, at: usize| {
            let (before, after) = (&line[..at], &line[at + name.len()..]);
            !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
        };
        let has = |line: &&str| line.match_indices(name).any(|(at, _)| is_word(line, at));
        let count = |lines: &mut dyn Iterator<Item = &str>| lines.filter(has).count();
        diff.files
            .iter()
            .any(|file| count(&mut file.removed_lines()) > count(&mut file.added_lines()))
    };
    let moved = diff.files.iter().filter(|file| file.new_path != file.old_path);
    let deleted = moved.flat_map(|file| &file.old_path).collect_vec();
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
