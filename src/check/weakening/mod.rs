//! Notices when work makes the gate see less: tests that were deleted or skipped, tests that pass only
//! because they were changed, and new suppressions. It is told to the user, and never blocks.

mod definitions;

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::SystemTime;

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use super::baseline::{Delta, changed_since};
use super::plan::Scope;
use super::record::Record;
use super::snapshot::Snapshot;
use super::verdict::{Outcome, Summary, Verdict};
use crate::git::{Blob, FileDiff};
use crate::store::Tree;
use crate::suites::{self, TestId};
use crate::text::some_of;
use crate::workspace::Workspace;

/// More changed files than this are not searched for suppressions.
const MOST_FILES: usize = 500;
/// How many of the latest failing runs are looked at.
const MOST_RUNS: usize = 4;

#[derive(serde::Deserialize)]
struct Signs {
    skips: Vec<String>,
    suppressions: Vec<String>,
}

static SIGNS: LazyLock<Signs> = LazyLock::new(|| {
    toml::from_str(include_str!("signs.toml")).expect("the built-in table is valid")
});

#[derive(Default)]
pub struct Weakening<'a> {
    /// One line for the user.
    pub notice: Option<String>,
    /// The checks in which a test passes only because the tests were changed.
    pub checks: Vec<&'a str>,
}

#[derive(Default)]
struct Losses {
    deleted: BTreeSet<String>,
    skipped: BTreeSet<String>,
    others: BTreeSet<String>,
    /// The tests that the work has written, which it may well correct.
    added: BTreeSet<String>,
}

/// `start` is the tree from before the work, which began at `began` if it is a session's.
pub fn find<'a>(
    workspace: &Workspace,
    start: &Tree,
    began: Option<SystemTime>,
    summary: &Summary<'a>,
) -> Weakening<'a> {
    let (losses, mut checks) = (Losses::read(workspace, start, &summary.snapshot), Vec::new());
    let mut changed = BTreeSet::new();
    for (outcome, began) in summary.outcomes.iter().filter_map(|outcome| Some((outcome, began?))) {
        let mut tests = passing_by_change(workspace, outcome, &summary.snapshot, began);
        let is_among = |names: &BTreeSet<String>, test: &TestId| {
            let own = test.name.split(['[', '/']).next().unwrap_or_default();
            names.iter().any(|name| own.ends_with(name))
        };
        tests.retain(|test| !is_among(&losses.added, test));
        checks.extend(tests.first().map(|_| outcome.check.name()));
        tests.retain(|test| !is_among(&losses.deleted, test) && !is_among(&losses.skipped, test));
        changed.extend(tests.iter().map(|test| test.title().to_owned()));
    }
    let loosened = ("that failed until only the tests were changed", changed);
    let lists = [loosened, ("deleted", losses.deleted), ("skipped", losses.skipped)];
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    let lists = lists.map(|(what, names)| format!("tests {what}: {}", some_of(names)));
    let others = (!losses.others.is_empty()).then(|| some_of(losses.others));
    let all = lists.chain(others).reduce(|all, next| format!("{all}; {next}"));
    let notice = |all| format!("the checks now see less ({all}). Review whether that is meant.");
    Weakening { notice: all.map(notice), checks }
}

/// The tests that failed in a run on record and no longer do, though only tests or their settings have changed since.
fn passing_by_change(
    workspace: &Workspace,
    outcome: &Outcome,
    now: &Snapshot,
    began: SystemTime,
) -> Vec<TestId> {
    if !matches!(outcome.verdict(), Some(Verdict::Passed | Verdict::Old | Verdict::Blind)) {
        return Vec::new();
    }
    let still_failing = outcome.judgement().map_or(&[][..], |it| &it.failing_tests);
    let (mut scope, entries) =
        (Scope::of(outcome.check), Record::of(workspace).here(outcome.check));
    let mut tests = Vec::new();
    for entry in
        entries.iter().filter(|entry| !entry.has_passed && entry.time >= began).take(MOST_RUNS)
    {
        let mut changed = changed_since(workspace, &entry.tree, &now.tree()).unwrap_or_default();
        changed.retain(|path| scope.covers_either(path) && !path.ends_with(b".md"));
        if !changed.is_empty()
            && changed
                .iter()
                .all(|path| suites::is_about_tests(path) || suites::is_test_setting(path))
        {
            let failed: Vec<_> =
                entry.run().iter().flat_map(|run| run.evidence.failed_ids()).collect();
            // A file that could not be loaded had no test that failed.
            let is_gone = |id: &TestId| !id.name.is_empty() && !still_failing.contains(id);
            let is_renamed = failed.len() <= still_failing.len();
            tests.extend(failed.into_iter().filter(|id| !is_renamed && is_gone(id)));
        }
    }
    tests
}

fn has(line: &str, sign: &str) -> bool {
    line.contains(sign) || sign.strip_prefix(' ').is_some_and(|word| line.starts_with(word))
}

/// The first of `signs` that the change has made more frequent in the file.
fn added<'a>(file: &FileDiff, signs: &'a [String]) -> Option<&'a str> {
    let count =
        |lines: &mut dyn Iterator<Item = &str>, sign| lines.filter(|it| has(it, sign)).count();
    let mut signs = signs.iter().map(String::as_str);
    signs.find(|sign| count(&mut file.added_lines(), sign) > count(&mut file.removed_lines(), sign))
}

fn text_of(workspace: &Workspace, path: &str) -> String {
    if let Blob::Bytes(bytes) = Blob::at(&workspace.root().join(path)) {
        bytes.to_str_lossy().into_owned()
    } else {
        String::new()
    }
}

impl Losses {
    fn read(workspace: &Workspace, start: &Tree, now: &Snapshot) -> Self {
        let mut scopes: Vec<_> = workspace.config.check.iter().map(Scope::of).collect();
        let (mut losses, mut searched) = (Self::default(), 0);
        let may_matter = |path: &BString| {
            let path = path.to_str_lossy();
            searched += 1;
            let has_sign = || {
                let text = text_of(workspace, &path);
                SIGNS.skips.iter().chain(&SIGNS.suppressions).any(|it| text.contains(it))
            };
            let has_tests = definitions::may_be_in(&path)
                && scopes.iter_mut().any(|it| it.covers(path.as_bytes(), false));
            !path.ends_with(".md") && (has_tests || (searched <= MOST_FILES && has_sign()))
        };
        let Ok(change) = Delta::among(workspace, start, now, may_matter) else { return losses };
        let edits = || change.diff.files.iter().flat_map(|file| &file.edits);
        let written: BTreeSet<_> =
            edits().flat_map(|edit| definitions::among(&edit.added)).collect();
        for edit in edits() {
            let mut gone = definitions::among(&edit.removed);
            gone.retain(|name| !written.contains(name));
            // A test in the place of another has been renamed.
            let has_successor = definitions::among(&edit.added).len() >= gone.len()
                && (edit.added.len() == 1 || edit.removed.len() == 1);
            losses.deleted.extend(gone.into_iter().filter(|_| !has_successor));
        }
        for (file, path) in
            change.diff.files.iter().filter_map(|file| Some((file, file.new_path.as_ref()?)))
        {
            let mut sign = added(file, &SIGNS.suppressions);
            if let Some(skip) = added(file, &SIGNS.skips) {
                let text = text_of(workspace, path);
                let lines: Vec<&str> = text.lines().collect();
                let places =
                    file.edits.iter().flat_map(|edit| edit.added.iter().zip(edit.new_start..));
                let skips = places.filter(|(line, _)| has(line, skip));
                let names =
                    skips.filter_map(|(_, at)| definitions::around(&lines, at)).collect_vec();
                sign = sign.or(names.is_empty().then_some(skip));
                losses.skipped.extend(names);
            }
            losses.others.extend(
                sign.map(|it| format!("{path} has a new `{}`", it.trim_matches([' ', ':', '(']))),
            );
        }
        let removed: BTreeSet<_> =
            edits().flat_map(|edit| definitions::among(&edit.removed)).collect();
        Self { added: &written - &removed, ..losses }
    }
}
