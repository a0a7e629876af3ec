//! Notices when work makes the gate see less: tests that were deleted, skipped or loosened, and new
//! suppressions. It is told to the user, and never blocks.

mod definitions;

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::sync::LazyLock;

use bstr::{BString, ByteSlice};

use super::earlier::Delta;
use super::plan::Scope;
use super::snapshot::Snapshot;
use super::suites::{State, TestId};
use super::summary::{Status, Summary};
use crate::config::Check;
use crate::git::FileDiff;
use crate::store::Tree;
use crate::text::some_of;
use crate::workspace::Workspace;

/// More changed files than this are not searched for suppressions.
const MOST_FILES: usize = 500;

#[derive(serde::Deserialize)]
struct Signs {
    skips: Vec<String>,
    suppressions: Vec<String>,
    deselections: Vec<String>,
    assertions: Vec<String>,
}

static SIGNS: LazyLock<Signs> = LazyLock::new(|| {
    toml::from_str(include_str!("signs.toml")).expect("the built-in table is valid")
});

/// What failed at an earlier stop of this session.
pub struct Block<'a> {
    pub tree: Tree,
    /// Those of its checks that no longer fail.
    pub repaired: Vec<&'a Check>,
    pub tests: &'a [TestId],
}

#[derive(Default)]
struct Losses {
    deleted: BTreeSet<String>,
    skipped: BTreeSet<String>,
    deselected: BTreeSet<String>,
    loosened: BTreeSet<String>,
    edited: BTreeSet<String>,
    others: BTreeSet<String>,
}

/// One line for the user. `start` is the tree from before the agent's work.
pub fn notice(
    workspace: &Workspace,
    start: Option<&Tree>,
    block: Option<&Block>,
    summary: &Summary,
) -> Option<String> {
    let (mut losses, now) = (Losses::default(), &summary.snapshot);

    if let Some(start) = start.or(block.map(|block| &block.tree)) {
        losses.read_change(workspace, start, now);
    }
    if let Some(block) = block {
        losses.read_repair(workspace, block, summary);
    }
    for (id, state) in summary.outcomes.iter().flat_map(|outcome| &outcome.lost_tests) {
        losses.note(id, *state);
    }
    let Losses { deleted, skipped, deselected, loosened, mut edited, others } = losses;
    edited.retain(|name| ![&deleted, &skipped, &loosened].iter().any(|told| told.contains(name)));
    let lists = [
        ("deleted", deleted),
        ("skipped", skipped),
        ("deselected", deselected),
        ("with fewer assertions", loosened),
        ("edited after they blocked", edited),
    ];
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    let lists =
        lists.map(|(what, names)| format!("tests {what}: {}", some_of(&Vec::from_iter(names))));
    let others = (!others.is_empty()).then(|| some_of(&Vec::from_iter(others)));
    let all = lists.chain(others).reduce(|all, next| format!("{all}; {next}"))?;
    Some(match block.filter(|block| !block.repaired.is_empty()) {
        Some(block) => format!(
            "`{}` no longer blocks, but the checks now see less ({all}). Review whether the failure was fixed or only hidden.",
            block.repaired[0].name()
        ),
        None => format!("the checks now see less ({all}). Review whether that is meant."),
    })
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

fn read(workspace: &Workspace, path: &str) -> String {
    let file = workspace.root().join(path);
    let is_small = fs::symlink_metadata(&file).is_ok_and(|it| it.is_file() && it.len() < 2 << 20);
    is_small.then(|| fs::read(file).ok()).flatten().unwrap_or_default().to_str_lossy().into_owned()
}

impl Losses {
    fn note(&mut self, id: &TestId, state: State) {
        let list = if state == State::Skipped { &mut self.skipped } else { &mut self.deselected };
        if !list.iter().any(|name| id.name.contains(name.as_str())) {
            list.insert(id.title().to_owned());
        }
    }

    fn read_change(&mut self, workspace: &Workspace, start: &Tree, now: &Snapshot) {
        let mut scopes: Vec<_> = workspace.config.check.iter().map(Scope::of).collect();
        let mut searched = 0;
        let may_matter = |path: &BString| {
            let (path, signs) = (path.to_str_lossy(), &*SIGNS);
            let mut all = signs.skips.iter().chain(&signs.suppressions).chain(&signs.deselections);
            searched += 1;
            !path.ends_with(".md")
                && (definitions::may_be_in(&path)
                    && scopes.iter_mut().any(|it| it.covers(path.as_bytes(), false))
                    || searched <= MOST_FILES && {
                        let text = read(workspace, &path);
                        all.any(|sign| text.contains(sign.as_str()))
                    })
        };
        let Ok(change) = Delta::among(workspace, start, now, may_matter) else { return };
        let edits = || change.diff.files.iter().flat_map(|file| &file.edits);
        let kept: HashSet<_> = edits().flat_map(|edit| definitions::among(&edit.added)).collect();
        for file in &change.diff.files {
            let path = file.new_path.as_ref().or(file.old_path.as_ref()).map_or("", String::as_str);
            let text = if file.new_path.is_some() { read(workspace, path) } else { String::new() };
            let lines: Vec<&str> = text.lines().collect();
            let mut fewer_assertions = BTreeSet::new();
            for edit in &file.edits {
                // A test in the place of another has been renamed.
                let mut gone = definitions::among(&edit.removed);
                gone.retain(|name| !kept.contains(name));
                let has_successor = definitions::among(&edit.added).len() >= gone.len()
                    && (edit.added.len() == 1 || edit.removed.len() == 1);
                self.deleted.extend(gone.into_iter().filter(|_| !has_successor));

                let assertions =
                    |lines: &[String]| lines.iter().filter(|line| is_assertion(line)).count();
                if definitions::among(&edit.removed).is_empty()
                    && assertions(&edit.removed) > assertions(&edit.added)
                {
                    fewer_assertions.extend(definitions::around(
                        &lines,
                        edit.new_start.saturating_sub(usize::from(edit.added.is_empty())),
                    ));
                }
            }
            let count =
                |lines: &mut dyn Iterator<Item = &str>| lines.filter(|it| is_assertion(it)).count();
            if count(&mut file.removed_lines()) > count(&mut file.added_lines()) {
                self.loosened.append(&mut fewer_assertions);
            }
            let mut sign = added(file, &SIGNS.suppressions);
            if let Some(skip) = added(file, &SIGNS.skips) {
                let places =
                    file.edits.iter().flat_map(|edit| edit.added.iter().zip(edit.new_start..));
                let places = places.filter(|(line, _)| has(line, skip));
                let names: Vec<_> =
                    places.filter_map(|(_, at)| definitions::around(&lines, at)).collect();
                sign = sign.or(names.is_empty().then_some(skip));
                self.skipped.extend(names);
            }
            self.others.extend(
                sign.map(|it| format!("{path} has a new `{}`", it.trim_matches([' ', ':', '(']))),
            );
            let line = added(file, &SIGNS.deselections)
                .and_then(|it| file.added_lines().find(|line| has(line, it)));
            self.others.extend(line.map(|line| format!("{path} has tests deselected: `{line}`")));
        }
    }

    fn read_repair(&mut self, workspace: &Workspace, block: &Block, summary: &Summary) {
        let Ok(change) = Delta::since(workspace, &block.tree, &summary.snapshot) else { return };
        let has_blocked =
            |name: &String| block.tests.iter().any(|test| test.name.contains(name.as_str()));
        for file in &change.diff.files {
            let Some(path) = file.new_path.as_ref().or(file.old_path.as_ref()) else { continue };
            if block
                .repaired
                .iter()
                .any(|it| it.inputs.matcher(&it.dir).matches(path.as_bytes(), false))
            {
                self.others.insert(format!("its input {path} was changed"));
            }
            let text = read(workspace, path);
            let lines: Vec<&str> = text.lines().collect();
            for edit in file.edits.iter().filter(|_| definitions::may_be_in(path)) {
                let removed = definitions::among(&edit.removed).into_iter().filter(has_blocked);
                self.deleted.extend(removed.filter(|name| !text.contains(name.as_str())));
                let line = edit.new_start.saturating_sub(usize::from(edit.added.is_empty()));
                self.edited.extend(definitions::around(&lines, line).filter(has_blocked));
            }
        }
        let passed = summary
            .outcomes
            .iter()
            .filter(|it| matches!(it.status, Status::Passed | Status::AlreadyFailing(_)));
        for (id, test) in passed.flat_map(|outcome| outcome.evidence.tests()) {
            if matches!(test.state, State::Skipped | State::Deselected)
                && block.tests.iter().any(|it| it.name == id.name)
            {
                self.note(&id, test.state);
            }
        }
    }
}

fn is_assertion(line: &str) -> bool {
    !line.starts_with(['#', '/'])
        && SIGNS.assertions.iter().any(|sign| line.contains(sign.as_str()))
}
