//! From the configuration and a snapshot to runs: which checks apply, on which files, under which key.

use std::fs;
use std::time::Duration;

use anyhow::Result;
use bstr::BString;
use itertools::Itertools;

use super::snapshot::{Change, Snapshot, settings};
use super::variables::{self, SELECT_VARIABLE};
use super::{Request, Selection, Settings};
use crate::config::{Check, CheckRun, Matcher, Placeholder};
use crate::process::Silence;
use crate::suites::{Evidence, TestId};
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
            Self::OthersFiles => "it would rewrite other people's files, and cannot run in a copy",
            Self::Nested => "it is the check that started this checkrein",
        }
    }
}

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
    /// It only serves to find something out, so it leaves the check's log alone.
    pub is_aside: bool,
    /// If there are any, no other test runs.
    pub only: Vec<TestId>,
    /// Only the Cargo packages that the changes reach are tested.
    pub picks_packages: bool,
    /// Every change that it is about, also a deletion.
    pub changes: Vec<BString>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Tests {
    All,
    /// What the check's tool, or Cargo's packages, say that the changes reach.
    Related,
    Only(Vec<TestId>),
}

impl Tests {
    pub fn is_partial(&self) -> bool {
        matches!(self, Self::Only(_))
    }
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
    step_inputs: Vec<Matcher<'a>>,
}

impl<'a> Scope<'a> {
    pub fn of(check: &'a Check) -> Self {
        let files = check.files.as_ref().map(|files| files.matcher(&check.dir));
        let step_inputs =
            check.step_inputs.iter().map(|(dir, inputs)| inputs.matcher(dir)).collect();
        Self { check, files, inputs: check.inputs.matcher(&check.dir), step_inputs }
    }

    /// For a path that may be a submodule.
    pub fn covers_either(&mut self, path: &[u8]) -> bool {
        self.covers(path, false) || self.covers(path, true)
    }

    pub fn changed_settings<'s>(
        &self,
        one: &'s Settings,
        other: &'s Settings,
    ) -> impl Iterator<Item = &'s String> {
        settings::differing(one, other).filter(|name| self.check.dir.is_near(name.as_bytes()))
    }

    pub fn sees_change(&self, one: &Settings, other: &Settings) -> bool {
        self.changed_settings(one, other).next().is_some()
    }

    fn is_step_input(&mut self, path: &[u8]) -> bool {
        self.step_inputs.iter_mut().any(|inputs| inputs.matches(path, false))
            && self.check.dir.is_near(path)
    }

    pub fn covers(&mut self, path: &[u8], is_submodule: bool) -> bool {
        self.is_file(path, is_submodule)
            || self.is_input(path, is_submodule)
            || self.is_step_input(path)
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
    request: &Request,
    has_passed: impl FnOnce(&str) -> bool,
) -> Result<Plan<'a>> {
    if workspace.skips(CHECK) || workspace.skips(check.name()) {
        return Ok(Plan::Skip(Skip::TurnedOff));
    }
    if workspace.is_inside(check.name()) {
        return Ok(Plan::Skip(Skip::Nested));
    }
    let (selected, is_edit) = match &request.selection {
        Selection::Changes => (None, false),
        Selection::Edited(files) => (Some(files), true),
        Selection::Shipped(files) => (Some(files), false),
    };
    let mut scope = Scope::of(check);
    let mut changes = snapshot.changes().collect_vec();
    changes.retain(|(path, change)| scope.covers(path, change.is_submodule()));
    let mut key = snapshot.key_of(changes.iter().copied());
    let settings = snapshot.settings.iter().filter(|(name, _)| check.dir.is_near(name.as_bytes()));
    key.add_definition(&settings.collect_vec());
    let own = request.own.as_ref();
    let is_selected = |path: &BString| {
        selected.is_none_or(|selected| selected.contains(path))
            && own.is_none_or(|own| !check.is_only_new() || own.contains(path))
    };
    let before = request.baseline.settings.as_ref().filter(|_| !is_edit);
    let has_new_settings = before.is_some_and(|it| scope.sees_change(it, &snapshot.settings));
    let mut concerns = |path| is_selected(path) && (!is_edit || scope.is_file(path, false));
    let is_due = has_new_settings || changes.iter().any(|(path, _)| concerns(path));
    if !is_due && (check.cache || is_edit) {
        return Ok(Plan::Skip(Skip::NoChanges));
    }
    let mut inputs =
        changes.iter().filter(|(path, change)| scope.is_input(path, change.is_submodule()));
    let has_list = check.run.placeholder.is_some();
    let input = inputs.find(|(path, _)| !has_list || is_selected(path)).map(|(path, _)| *path);
    // A run on fewer files than a stop would give it must not stand for that stop's.
    let takes_all = request.leaves_nothing_out && !check.fix;
    let is_narrowed = has_list
        && !takes_all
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
    if takes_all && (has_list || check.run_all.is_some()) {
        key.add_definition(&"whole");
    }
    let key = key.add(variables::digest(workspace, check)).add_definition(check).finish();
    if has_passed(&key) {
        return Ok(Plan::Skip(Skip::AlreadyPassed));
    }

    let input = input.filter(|_| !(is_edit && is_narrowed));
    // A tool that asks git what has changed may not hear of an untracked file.
    let is_unlistable = |(path, change): &(&BString, &Change)| {
        let is_other = !scope.is_file(path, change.is_submodule()) && !scope.is_input(path, false);
        let is_unseen = change.is_untracked() && check.run.selects_by_base();
        is_other || is_unseen || change.is_deleted() || change.is_submodule()
    };
    let is_about_all = snapshot.all || takes_all || !is_due || has_new_settings || input.is_some();
    let is_beyond_a_list = is_about_all || changes.iter().any(is_unlistable);
    let run = if is_beyond_a_list { check.run_on_all() } else { &check.run };
    let has_placeholder = run.placeholder.is_some();
    let mut files: Vec<BString> = match has_placeholder && (input.is_some() || takes_all) {
        true => workspace.git().files()?.paths().map(BString::from).collect(),
        false => changes.iter().map(|(path, _)| (*path).clone()).collect(),
    };
    files.sort();
    files.dedup();
    files.retain(|path| (!check.fix || is_selected(path)) && scope.is_file(path, false));
    files.retain(|path| is_regular_file(workspace, snapshot, path));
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
        None if changes.is_empty() => "an ignored file changed".to_owned(),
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
        is_aside: false,
        only: Vec::new(),
        picks_packages,
        changes: changes.iter().map(|(path, _)| (*path).clone()).collect(),
    }))
}

fn is_regular_file(workspace: &Workspace, snapshot: &Snapshot, path: &BString) -> bool {
    !snapshot.get(path).is_some_and(Change::is_deleted)
        && fs::symlink_metadata(workspace.checkout.file(path)).is_ok_and(|file| file.is_file())
}

impl PlannedRun<'_> {
    pub fn tests(&self) -> Tests {
        let is_related = self.picks_packages
            || (self.check.run_all.is_some() && std::ptr::eq(self.run, &self.check.run));
        if is_related { Tests::Related } else { Tests::All }
    }

    pub fn with(&self, tests: &Tests) -> Self {
        match tests {
            Tests::All => {
                Self { run: self.check.run_on_all(), picks_packages: false, ..self.clone() }
            }
            Tests::Related => self.clone(),
            Tests::Only(only) => Self { only: only.clone(), ..self.clone() },
        }
    }

    /// The files that decide what it runs, if any do.
    pub fn selected_by(&self) -> &[BString] {
        match self.run.placeholder.is_some() || self.run.selects_by_base() {
            true => &self.files,
            false if self.picks_packages => &self.changes,
            false => &[],
        }
    }

    /// Which tests ran, and why, for a check that has a way to pick them.
    pub fn selection(&self, evidence: &Evidence) -> Option<String> {
        Some(match &evidence.selected {
            _ if evidence.is_partial => "Selected: the tests that failed last time".to_owned(),
            Some(selected) if selected.is_narrow => format!("Selected: {}", selected.reason),
            Some(selected) => format!("Nothing is left out: {}", selected.reason),
            None if self.check.run_all.is_none() => return None,
            None if self.tests() == Tests::All => {
                "Nothing is left out: a list of files cannot stand for this change".to_owned()
            }
            None => "Selected: what its tool finds for the changed files".to_owned(),
        })
    }
    /// Whether it is a fixer that is not told which files to touch.
    pub fn may_rewrite_anything(&self) -> bool {
        self.check.fix && self.run.placeholder != Some(Placeholder::Files)
    }

    /// Its files as the command gets them: from the check's `dir`.
    pub fn operands(&self) -> Vec<BString> {
        self.files.iter().map(|path| self.check.dir.reach(path).into()).collect()
    }
}
