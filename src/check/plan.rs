//! From the configuration and a snapshot to runs: which checks apply, on which files, under which key.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use bstr::{BString, ByteSlice};

use super::results::Suspect;
use super::snapshot::{Change, Snapshot};
use super::suites::TestId;
use crate::config::{Check, CheckRun, Matcher, Placeholder};
use crate::git::GitError;
use crate::process::Silence;
use crate::text::count;
use crate::workspace::{CHECK, Workspace};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Skip {
    NoChanges,
    NoFilesLeft,
    AlreadyPassed,
    TurnedOff,
    Conflicts,
    Nested,
    OthersFiles,
}

impl Skip {
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoChanges => "no change matches its files or inputs",
            Self::NoFilesLeft => "no changed file is left to pass to it",
            Self::AlreadyPassed => "already passed on this content",
            Self::TurnedOff => "turned off by CHECKREIN_SKIP",
            Self::Conflicts => "it rewrites files, and conflicts are still unmerged",
            Self::OthersFiles => {
                "it would rewrite other people's files, and cannot run in the spare copy"
            }
            Self::Nested => "it is the check that started this checkrein",
        }
    }
}

pub const SELECT_VARIABLE: &str = "CHECKREIN_SELECT";

pub fn picks_packages(check: &Check) -> bool {
    check.env.get(SELECT_VARIABLE).is_some_and(|value| value == "cargo")
}

/// One check on one content.
#[derive(Clone)]
pub struct PlannedRun<'a> {
    pub check: &'a Check,
    /// Its `run`, or its `run-all`.
    pub run: &'a CheckRun,
    /// Covers the check's definition, the base, and the changes that it is about.
    pub key: String,
    pub reason: String,
    pub timeout: Duration,
    pub silence: Option<&'static Silence>,
    /// The regular files that it is about, sorted, from the checkout's root.
    pub files: Vec<BString>,
    /// More tries after a failure.
    pub retries: u8,
    /// If there are any, no other test runs.
    pub only: Vec<TestId>,
    /// These are tried alone first.
    pub suspects: Vec<Suspect>,
    /// Only the Cargo packages that the changes reach are tested.
    pub picks_packages: bool,
    /// Every change that it is about, also a deletion.
    pub changes: Vec<BString>,
}

/// Which of the changes the checks are about.
#[derive(Clone)]
pub enum Selection<'a> {
    Changes,
    /// A check runs only if one of these is among its `files`, and gets only those.
    Edited(BTreeSet<BString>),
    /// The files of a commit or a push.
    Shipped(BTreeSet<BString>),
    /// This run, whatever has changed.
    Planned(PlannedRun<'a>),
}

pub enum Plan<'a> {
    Run(PlannedRun<'a>),
    Skip(Skip),
}

/// Tells the paths that one check is about from all others.
pub struct Scope<'a> {
    check: &'a Check,
    files: Option<Matcher<'a>>,
    inputs: Matcher<'a>,
}

impl<'a> Scope<'a> {
    pub fn of(check: &'a Check) -> Self {
        let files = check.files.as_ref().map(|files| files.matcher(&check.dir));
        Self { check, files, inputs: check.inputs.matcher(&check.dir) }
    }

    pub fn covers(&mut self, path: &[u8], is_submodule: bool) -> bool {
        self.is_file(path, is_submodule) || self.is_input(path, is_submodule)
    }

    fn is_file(&mut self, path: &[u8], is_submodule: bool) -> bool {
        match &mut self.files {
            Some(files) => files.matches(path, is_submodule),
            None => self.check.dir.strip(path).is_some(),
        }
    }

    fn is_input(&mut self, path: &[u8], is_submodule: bool) -> bool {
        // A change to the submodule that holds `dir` may be to any file.
        let holds_dir = || self.check.dir.ancestors().any(|dir| dir.as_str().as_bytes() == path);
        self.inputs.matches(path, is_submodule) || (is_submodule && holds_dir())
    }
}

/// `has_passed` is asked about the run's key before git is asked about its files.
pub fn plan<'a>(
    workspace: &Workspace,
    check: &'a Check,
    snapshot: &Snapshot,
    (selection, own): (&Selection<'a>, Option<&BTreeSet<BString>>),
    has_passed: impl FnOnce(&str) -> bool,
) -> Result<Plan<'a>, GitError> {
    if workspace.skips(CHECK) || workspace.skips(check.name()) {
        return Ok(Plan::Skip(Skip::TurnedOff));
    }
    if workspace.is_inside(check.name()) {
        return Ok(Plan::Skip(Skip::Nested));
    }
    let (selected, is_edit) = match selection {
        Selection::Planned(planned) => return Ok(Plan::Run(planned.clone())),
        Selection::Changes => (None, false),
        Selection::Edited(files) => (Some(files), true),
        Selection::Shipped(files) => (Some(files), false),
    };
    let mut scope = Scope::of(check);
    let mut changes: Vec<_> = snapshot
        .changes()
        .filter(|(path, change)| scope.covers(path, change.is_submodule()))
        .collect();
    let mut key = snapshot.key_of(changes.iter().copied());
    let is_selected = |path: &BString| {
        selected.is_none_or(|selected| selected.contains(path))
            && own.is_none_or(|own| !check.is_only_new() || own.contains(path))
    };
    let is_due = changes
        .iter()
        .any(|(path, _)| is_selected(path) && (!is_edit || scope.is_file(path, false)));
    if !is_due && (check.cache || is_edit) {
        return Ok(Plan::Skip(Skip::NoChanges));
    }
    let mut inputs =
        changes.iter().filter(|(path, change)| scope.is_input(path, change.is_submodule()));
    let has_list = check.run.placeholder.is_some();
    let input = inputs.find(|(path, _)| !has_list || is_selected(path)).map(|(path, _)| *path);
    // A run on fewer files than a stop would give it must not stand for that stop's.
    let is_narrowed = has_list
        && (changes.iter().any(|(path, _)| !is_selected(path))
            || (input.is_some() && selected.is_some() && (is_edit || check.fix)));
    if is_narrowed {
        changes.retain(|(path, _)| is_selected(path));
        key.add_definition(&(is_edit, changes.iter().map(|(path, _)| path).collect::<Vec<_>>()));
    }
    // A selection's pass must not stand for the whole suite's.
    let picks_packages = picks_packages(check) && selected.is_none() && !snapshot.all;
    if picks_packages {
        key.add_definition(&"selected");
    }
    let key = key.add_definition(check).finish();
    if has_passed(&key) {
        return Ok(Plan::Skip(Skip::AlreadyPassed));
    }

    let input = input.filter(|_| !(is_edit && is_narrowed));
    // A tool that asks git what has changed may not hear of an untracked file.
    let is_beyond_a_list = snapshot.all
        || !is_due
        || input.is_some()
        || changes.iter().any(|(_, change)| {
            change.is_deleted()
                || change.is_submodule()
                || (change.is_untracked() && check.run.selects_by_base())
        });
    let run =
        check.run_all.as_ref().filter(|_| is_beyond_a_list).map_or(&check.run, |whole| &whole.0);
    let has_placeholder = run.placeholder.is_some();
    let mut files: Vec<BString> = match input {
        Some(_) if has_placeholder => workspace.git().files()?.paths().map(BString::from).collect(),
        _ => changes.iter().map(|(path, _)| (*path).clone()).collect(),
    };
    files.sort();
    files.dedup();
    files.retain(|path| {
        (!check.fix || is_selected(path))
            && scope.is_file(path, false)
            && is_regular_file(workspace, snapshot, path)
    });
    if files.is_empty() && has_placeholder {
        return Ok(Plan::Skip(Skip::NoFilesLeft));
    }
    if check.fix && workspace.git().has_conflicts()? {
        return Ok(Plan::Skip(Skip::Conflicts));
    }
    let reason = match input {
        _ if snapshot.all => "every file counts as changed".to_owned(),
        Some(input) => format!("its input {input} changed"),
        None if !is_due => "it has `cache = false`".to_owned(),
        None => count(changes.len(), "change"),
    };
    Ok(Plan::Run(PlannedRun {
        check,
        run,
        key,
        reason,
        timeout: check.timeout.0,
        silence: None,
        files,
        retries: 0,
        only: Vec::new(),
        suspects: Vec::new(),
        picks_packages,
        changes: changes.iter().map(|(path, _)| (*path).clone()).collect(),
    }))
}

fn is_regular_file(workspace: &Workspace, snapshot: &Snapshot, path: &BString) -> bool {
    !snapshot.get(path).is_some_and(Change::is_deleted)
        && fs::symlink_metadata(workspace.root().join(path.to_path_lossy()))
            .is_ok_and(|file| file.is_file())
}

impl PlannedRun<'_> {
    /// Whether it is a fixer that is not told which files to touch.
    pub fn may_rewrite_anything(&self) -> bool {
        self.check.fix && self.run.placeholder != Some(Placeholder::Files)
    }

    /// Its files as the command gets them: from the check's `dir`.
    pub fn operands(&self) -> Vec<BString> {
        self.files.iter().map(|path| self.check.dir.reach(path).into()).collect()
    }
}
