//! A work tree against its base at one moment: the changes, and what each one holds.

mod base;
mod candidates;
mod digests;
pub mod settings;
mod writes;

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use bstr::BString;

use crate::checkout::Checkout;
use crate::digest::Digest;
use crate::git::{self, Difference, Git};
use crate::store::{Content, Stat, Tree};
use crate::trace::trace;
use crate::workspace::Workspace;
pub use base::{Base, Source};
pub use candidates::Start;
use digests::Digests;
pub use settings::Settings;
pub use writes::Writes;

const LAST_BASE: &str = "last-base.json";

#[derive(Clone)]
enum Presence {
    Untracked,
    /// With its object in the index.
    Tracked(String),
    Deleted,
    Submodule(Content),
}

#[derive(Clone)]
pub struct Change {
    kind: Presence,
    /// It comes only from the other side of a merge, so no check is about it.
    is_foreign: bool,
    /// Read at the first need, since no check may be about this file.
    read: OnceCell<(Content, Option<Stat>)>,
}

pub struct Snapshot {
    pub base: Base,
    /// Every file counts as changed.
    pub all: bool,
    pub settings: Settings,
    checkout: Checkout,
    taken: SystemTime,
    by_path: BTreeMap<BString, Change>,
    /// These count as changed even where they are as in the base.
    included: Vec<BString>,
    digests: Digests,
}

impl Change {
    fn new(kind: Presence) -> Self {
        Self { kind, is_foreign: false, read: OnceCell::new() }
    }

    pub fn is_deleted(&self) -> bool {
        matches!(self.kind, Presence::Deleted)
    }

    pub fn is_untracked(&self) -> bool {
        matches!(self.kind, Presence::Untracked)
    }

    pub fn is_submodule(&self) -> bool {
        matches!(self.kind, Presence::Submodule(_))
    }
}

impl Snapshot {
    /// The changes of a session that began at `start`, or with none, of the branch.
    pub fn since(workspace: &Workspace, start: Option<&Start>) -> Result<Self> {
        let git = workspace.git();
        let base = || Base::find(git, workspace.config.base.as_deref(), start);
        // A session has a start only where git was found to be recent enough.
        if start.is_none() {
            git.verify_version()?;
        }
        Self::take(workspace, false, base)
    }

    /// The uncommitted changes, or with `all`, every file.
    pub fn since_head(workspace: &Workspace, all: bool) -> Result<Self> {
        Self::take(workspace, all, || Base::head(workspace.git()))
    }

    /// `base` is found while git is already looking for untracked files.
    pub fn take(
        workspace: &Workspace,
        all: bool,
        base: impl FnOnce() -> Result<Base>,
    ) -> Result<Self> {
        let likely: Option<String> = workspace.state.read(LAST_BASE);
        let (original, config) = (workspace.original(), &*workspace.config);
        let look = || Self::of_checkout(&workspace.checkout, all, likely.as_deref(), base);
        let (settings, snapshot) = git::both(|| settings::read(original, config), look);
        let mut snapshot = snapshot?;
        snapshot.settings = settings?;
        if likely.as_ref() != Some(&snapshot.base.commit) && workspace.state.path("").is_dir() {
            let _ = workspace.state.write(LAST_BASE, &snapshot.base.commit);
        }
        let in_cache = |path: &BString| workspace.config.cache_dir.strip(path).is_some();
        if snapshot.by_path.keys().any(in_cache) {
            workspace.cache()?.verify()?;
            snapshot.by_path.retain(|path, _| !in_cache(path));
        }
        trace!("snapshot: {} changed since {}", snapshot.by_path.len(), snapshot.base);
        Ok(snapshot)
    }

    /// The same tree against the same base, as it is now.
    pub fn again(&self, workspace: &Workspace) -> Result<Self> {
        self.digests.store();
        Ok(Self::take(workspace, self.all, || Ok(self.base.clone()))?.including(&self.included))
    }

    /// A commit that takes a change back is a change too, though it leaves none against the base.
    pub fn including<'a>(mut self, paths: impl IntoIterator<Item = &'a BString>) -> Self {
        for path in paths {
            if !self.by_path.contains_key(path) {
                let is_there = fs::symlink_metadata(self.on_disk(path)).is_ok();
                let kind =
                    if is_there { Presence::Tracked(String::new()) } else { Presence::Deleted };
                self.by_path.insert(path.clone(), Change::new(kind));
            }
            self.included.push(path.clone());
        }
        self
    }

    pub fn checkout(&self) -> &Checkout {
        &self.checkout
    }

    /// Whether the file has been left alone since this snapshot was taken.
    pub fn is_unwritten(&self, path: &[u8]) -> bool {
        Stat::at(&self.on_disk(path)).is_none_or(|stat| stat.written < self.taken)
    }

    /// The comparison with the `likely` base starts before the real one is known.
    fn of_checkout(
        checkout: &Checkout,
        all: bool,
        likely: Option<&str>,
        base: impl FnOnce() -> Result<Base>,
    ) -> Result<Self> {
        let (git, taken) = (Git(checkout), SystemTime::now());
        let likely = likely.filter(|commit| commit.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let compare = || git::both(|| likely.map(|commit| git.differences(commit)), base);
        let (untracked, (guessed, base)) = git::both(|| git.untracked(), compare);
        let base = base?;
        let guessed = guessed.filter(|_| likely == Some(&base.commit));
        let mut differences = guessed.unwrap_or_else(|| git.differences(&base.commit))?;
        if all {
            differences.splice(..0, git.differences(&git.empty_tree()?)?);
        }
        let mut by_path = changes_of(checkout, differences)?;
        for side in base.other_sides.iter().filter(|_| !all) {
            let edited: HashSet<_> =
                git.differences(&side.tip)?.into_iter().map(|edit| edit.path).collect();
            for theirs in git.differences_between(&side.fork, &side.tip)? {
                if let Some(change) = by_path.get_mut(&theirs.path) {
                    change.is_foreign |= !edited.contains(&theirs.path);
                }
            }
        }
        // This also overrules a deletion: after `git rm --cached` the file is still there.
        by_path
            .extend(untracked?.paths().map(|path| (path.into(), Change::new(Presence::Untracked))));
        let (digests, (settings, included)) = (Digests::of(checkout), Default::default());
        let checkout = checkout.clone();
        Ok(Self { base, all, settings, checkout, taken, by_path, included, digests })
    }

    /// Sorted by path.
    pub fn changes(&self) -> impl Iterator<Item = (&BString, &Change)> {
        self.by_path.iter().filter(|(_, change)| !change.is_foreign)
    }

    pub fn get(&self, path: &BString) -> Option<&Change> {
        self.by_path.get(path)
    }

    /// The same whether the change is untracked, staged or committed.
    pub fn content<'a>(&self, path: &BString, change: &'a Change) -> &'a Content {
        &self.read(path, change).0
    }

    fn on_disk(&self, path: &[u8]) -> PathBuf {
        self.checkout.file(path)
    }

    fn read<'a>(&self, path: &BString, change: &'a Change) -> &'a (Content, Option<Stat>) {
        change.read.get_or_init(|| {
            let path = self.on_disk(path);
            match (&change.kind, fs::symlink_metadata(&path)) {
                (Presence::Submodule(content), _) => (content.clone(), None),
                (Presence::Deleted, _) | (Presence::Untracked, Err(_)) => (Content::Absent, None),
                (Presence::Tracked(object), Err(_)) => (Content::Unknown(object.clone()), None),
                (_, Ok(metadata)) => {
                    let stat = Stat::of(&metadata);
                    let digest = |path: &_| self.digests.of_file(path, stat);
                    (Content::of(&path, &metadata, digest), Some(stat))
                }
            }
        })
    }

    /// Reads every change now, so that a later snapshot can be compared with this one.
    pub fn pin(&self) {
        for (path, change) in &self.by_path {
            self.read(path, change);
        }
    }

    /// Identifies the whole state of the work tree.
    pub fn digest(&self) -> String {
        self.key_of(self.changes()).add_definition(&self.settings).finish()
    }

    /// Covers the base and `changes`.
    pub fn key_of<'a>(&self, changes: impl Iterator<Item = (&'a BString, &'a Change)>) -> Digest {
        let mut key = Digest::default();
        key.add(&self.base.commit);
        self.base.other_sides.iter().for_each(|side| _ = key.add(&side.tip));
        for (path, change) in changes {
            self.content(path, change).add_to(key.add(path));
        }
        key
    }

    /// The whole work tree, as the base and what differs from it.
    pub fn tree(&self) -> Tree {
        let files = self.by_path.iter();
        let files = files.map(|(path, change)| (path.clone(), self.content(path, change).clone()));
        Tree { commit: self.base.commit.clone(), files: files.collect() }
    }

    /// The same moment against another commit, without walking the folders again.
    pub fn against(&self, base: Base) -> Result<Self> {
        let mut by_path = self.by_path.clone();
        if base.commit != self.base.commit || self.all {
            by_path.retain(|_, change| matches!(change.kind, Presence::Untracked));
            let differences = Git(&self.checkout).differences(&base.commit)?;
            for (path, change) in changes_of(&self.checkout, differences)? {
                by_path.entry(path).or_insert(change);
            }
        }
        self.digests.store();
        let (checkout, digests) = (self.checkout.clone(), Digests::of(&self.checkout));
        let (settings, taken, included) = (self.settings.clone(), self.taken, Vec::new());
        Ok(Self { base, all: false, settings, checkout, taken, by_path, included, digests })
    }
}

fn changes_of(checkout: &Checkout, all: Vec<Difference>) -> Result<BTreeMap<BString, Change>> {
    let change = |difference: Difference| {
        let Difference { path, is_deleted, is_submodule, object, .. } = difference;
        let kind = match (is_deleted, is_submodule) {
            (true, _) => Presence::Deleted,
            (_, false) => Presence::Tracked(object),
            (_, true) => Presence::Submodule(match Checkout::at(&checkout.file(&path)) {
                None => Content::Submodule { commit: object.clone(), digest: object },
                Some(submodule) => {
                    let head = || Base::head(Git(&submodule));
                    let own = Snapshot::of_checkout(&submodule, false, None, head)?;
                    Content::Submodule { digest: own.digest(), commit: own.base.commit }
                }
            }),
        };
        Ok((path, Change::new(kind)))
    };
    all.into_iter().map(change).collect()
}
