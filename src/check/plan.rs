//! Whether a check must run, and on which files.

use std::fs;

use bstr::{BString, ByteSlice};

use super::results::Results;
use super::snapshot::{Change, Snapshot};
use crate::config::Check;
use crate::digest::Digest;
use crate::git::GitError;
use crate::text::count;
use crate::workspace::{CHECK, Workspace};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Skip {
    NoChanges,
    NothingToPass,
    AlreadyPassed,
    TurnedOff,
    Conflicts,
    Nested,
}

impl Skip {
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoChanges => "no change matches its files or inputs",
            Self::NothingToPass => "no changed file is left to pass to it",
            Self::AlreadyPassed => "already passed on this content",
            Self::TurnedOff => "turned off by CHECKREIN_SKIP",
            Self::Conflicts => "it rewrites files, and conflicts are still unmerged",
            Self::Nested => "it is the check that started this checkrein",
        }
    }
}

pub struct Work {
    pub reason: String,
    /// The regular files that it is about, sorted, from its `dir`.
    pub files: Vec<BString>,
    pub fingerprint: String,
}

/// The changes that one check is about.
pub struct Scope<'a> {
    check: &'a Check,
    changes: &'a Snapshot,
    relevant: Vec<(&'a BString, &'a Change)>,
    changed_input: Option<&'a BString>,
}

impl<'a> Scope<'a> {
    pub fn of(check: &'a Check, changes: &'a Snapshot) -> Self {
        let mut is_file = file_matcher(check);
        let mut inputs = check.inputs.matcher();
        let mut scope = Self { check, changes, relevant: Vec::new(), changed_input: None };
        for (path, change) in changes.iter() {
            let Some(inside) = inside(check, path, change) else { continue };
            // A change to the submodule that holds `dir` may be to any file.
            let is_input = inside.is_empty() || inputs.matches(inside, change.is_submodule());
            if is_input || is_file(inside, change.is_submodule()) {
                scope.relevant.push((path, change));
            }
            scope.changed_input = scope.changed_input.or(is_input.then_some(path));
        }
        scope
    }

    pub fn fingerprint(&self) -> String {
        let mut digest = Digest::default();
        digest.add(&self.changes.base.commit).add_definition(self.check);
        for (path, change) in &self.relevant {
            digest.add(path).add(self.changes.content(path, change));
        }
        digest.finish()
    }

    fn files(&self, workspace: &Workspace) -> Result<Vec<BString>, GitError> {
        let mut paths: Vec<BString> =
            if self.changed_input.is_some() && self.check.run.placeholder.is_some() {
                workspace.git().files()?.paths().map(BString::from).collect()
            } else {
                let present = self.relevant.iter().filter(|(_, change)| !change.is_deleted());
                present.map(|(path, _)| (*path).clone()).collect()
            };
        paths.sort();
        paths.dedup();
        let mut is_file = file_matcher(self.check);
        let is_regular = |path: &BString| {
            let is_deleted = self.changes.get(path).is_some_and(Change::is_deleted);
            !is_deleted
                && fs::symlink_metadata(workspace.root().join(path.to_path_lossy()))
                    .is_ok_and(|file| file.is_file())
        };
        let files = paths.iter().filter_map(|path| {
            self.check.dir.strip(path).filter(|inside| is_file(inside, false) && is_regular(path))
        });
        Ok(files.map(BString::from).collect())
    }
}

/// The path as seen from the check's `dir`; empty for a submodule at or above that folder.
fn inside<'a>(check: &Check, path: &'a BString, change: &Change) -> Option<&'a [u8]> {
    let holds_dir =
        || check.dir.ancestors().any(|folder| folder.as_str().as_bytes() == path.as_slice());
    check.dir.strip(path).or_else(|| (change.is_submodule() && holds_dir()).then_some(b""))
}

fn file_matcher(check: &Check) -> impl FnMut(&[u8], bool) -> bool {
    let mut files = check.files.as_ref().map(|patterns| patterns.matcher());
    move |path, is_folder| files.as_mut().is_none_or(|files| files.matches(path, is_folder))
}

/// With no `passes`, an earlier pass is no reason to skip.
pub fn plan(
    workspace: &Workspace,
    check: &Check,
    changes: &Snapshot,
    passes: Option<&Results>,
) -> Result<Result<Work, Skip>, GitError> {
    if workspace.skips(CHECK) || workspace.skips(check.name()) {
        return Ok(Err(Skip::TurnedOff));
    }
    if workspace.is_inside(check.name()) {
        return Ok(Err(Skip::Nested));
    }
    let scope = Scope::of(check, changes);
    if scope.relevant.is_empty() {
        return Ok(Err(Skip::NoChanges));
    }
    let fingerprint = scope.fingerprint();
    if passes.is_some_and(|passes| passes.contains(&fingerprint)) {
        return Ok(Err(Skip::AlreadyPassed));
    }
    let files = scope.files(workspace)?;
    if files.is_empty() && check.run.placeholder.is_some() {
        return Ok(Err(Skip::NothingToPass));
    }
    if check.fix && workspace.git().has_conflicts()? {
        return Ok(Err(Skip::Conflicts));
    }
    let reason = match scope.changed_input {
        _ if changes.all => "every file counts as changed".to_owned(),
        Some(input) => format!("its input {input} changed"),
        None => count(scope.relevant.len(), "change"),
    };
    Ok(Ok(Work { reason, files, fingerprint }))
}
