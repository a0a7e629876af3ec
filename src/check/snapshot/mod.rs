//! How the work tree differs from the base.

mod base;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};

pub use base::{Base, Source, StartingHead};

use crate::checkout::Checkout;
use crate::digest::{self, Digest};
use crate::git::{self, Difference, Git, GitError};
use crate::workspace::{JobError, Workspace};

enum Kind {
    /// With its object in the index, if it is tracked.
    Present(String),
    Deleted,
    /// With a digest of its commit and of its own changes.
    Submodule(String),
}

pub struct Change {
    kind: Kind,
    /// Read at the first need, since no check may be about this file.
    content: OnceCell<String>,
}

pub struct Snapshot {
    pub base: Base,
    /// Every file counts as changed.
    pub all: bool,
    root: PathBuf,
    by_path: BTreeMap<BString, Change>,
}

impl Change {
    fn new(kind: Kind) -> Self {
        Self { kind, content: OnceCell::new() }
    }

    pub fn is_deleted(&self) -> bool {
        matches!(self.kind, Kind::Deleted)
    }

    pub fn is_submodule(&self) -> bool {
        matches!(self.kind, Kind::Submodule(_))
    }
}

impl Snapshot {
    /// `base` is found while git is already looking for untracked files.
    pub fn list(
        workspace: &Workspace,
        all: bool,
        base: impl FnOnce() -> Result<Base, GitError>,
    ) -> Result<Self, JobError> {
        Self::in_checkout(&workspace.checkout, all, base)?.without_cache(workspace)
    }

    fn without_cache(mut self, workspace: &Workspace) -> Result<Self, JobError> {
        let in_cache = |path: &BString| workspace.config.cache_dir.strip(path).is_some();
        if self.by_path.keys().any(in_cache) {
            workspace.cache()?.verify()?;
            self.by_path.retain(|path, _| !in_cache(path));
        }
        Ok(self)
    }

    /// The same question, asked now.
    pub fn list_again(&self, workspace: &Workspace) -> Result<Self, JobError> {
        Self::list(workspace, self.all, || Ok(self.base.clone()))
    }

    fn in_checkout(
        checkout: &Checkout,
        all: bool,
        base: impl FnOnce() -> Result<Base, GitError>,
    ) -> Result<Self, GitError> {
        let git = Git(checkout);
        let (untracked, compared) = git::both(
            || git.untracked(),
            || base().and_then(|base| Ok((git.differences(&base.commit)?, base))),
        );
        let (mut differences, base) = compared?;
        if all {
            differences.splice(..0, git.differences(&git.empty_tree()?)?);
        }
        let mut by_path = BTreeMap::new();
        for difference in differences {
            by_path.insert(difference.path.clone(), Change::new(kind_of(checkout, difference)?));
        }
        // This also overrules a deletion: after `git rm --cached` the file is still there.
        for path in untracked?.paths() {
            by_path.insert(path.into(), Change::new(Kind::Present(String::new())));
        }
        Ok(Self { base, all, root: checkout.root.clone(), by_path })
    }

    /// Sorted by path.
    pub fn iter(&self) -> impl Iterator<Item = (&BString, &Change)> {
        self.by_path.iter()
    }

    pub fn get(&self, path: &BString) -> Option<&Change> {
        self.by_path.get(path)
    }

    /// The same whether the change is untracked, staged or committed.
    pub fn content<'a>(&self, path: &BString, change: &'a Change) -> &'a str {
        change.content.get_or_init(|| match &change.kind {
            Kind::Deleted => "deleted".to_owned(),
            Kind::Submodule(state) => format!("submodule {state}"),
            Kind::Present(object) => digest::of_file(&self.root.join(path.to_path_lossy()))
                .unwrap_or_else(|| format!("absent {object}")),
        })
    }

    /// Identifies the whole state of the work tree. Reading every change also pins what
    /// `differing_from` later compares.
    pub fn digest(&self) -> String {
        let mut digest = Digest::default();
        digest.add(&self.base.commit);
        for (path, change) in self.iter() {
            digest.add(path).add(self.content(path, change));
        }
        digest.finish()
    }

    pub fn differing_from(&self, earlier: &Self) -> Vec<String> {
        let content = |changes: &Self, path| {
            changes.by_path.get(path).map(|change| changes.content(path, change).to_owned())
        };
        let undone = earlier.by_path.keys().filter(|path| !self.by_path.contains_key(*path));
        let paths = self.by_path.keys().chain(undone);
        paths
            .filter(|&path| content(self, path) != content(earlier, path))
            .map(ToString::to_string)
            .collect()
    }
}

fn kind_of(checkout: &Checkout, difference: Difference) -> Result<Kind, GitError> {
    if difference.is_deleted {
        return Ok(Kind::Deleted);
    }
    if !difference.is_submodule {
        return Ok(Kind::Present(difference.object));
    }
    let root = checkout.root.join(difference.path.to_path_lossy());
    let Some(submodule) = Checkout::at(&root) else {
        return Ok(Kind::Submodule(difference.object));
    };
    let git = Git(&submodule);
    let commit = git.commit("HEAD")?.map_or_else(|| git.empty_tree(), Ok)?;
    let head = || Ok(Base { commit, source: Source::Head });
    Ok(Kind::Submodule(Snapshot::in_checkout(&submodule, false, head)?.digest()))
}
