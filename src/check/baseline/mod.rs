//! The trees that failures are compared with.

mod delta;
mod tree;

pub use delta::Delta;
pub use tree::differing as changed_since;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use bstr::BString;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::check::Settings;
use crate::check::snapshot::Snapshot;
use crate::config::Check;
use crate::git::Paths;
use crate::spare::carry;
use crate::store::{Content, Tree, TreeId, Trees};
use crate::workspace::Workspace;

/// What "before" means. With nothing in it, that is the base.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Baseline {
    /// The commit and the uncommitted work from before the agent's, if we saw them in time.
    pub starting_tree: Option<TreeId>,
    /// The ignored files that go with it.
    pub ignored: Option<TreeId>,
    pub settings: Option<Settings>,
    /// By the check's name. A failure that was fixed at one stop is new if it comes back.
    pub accepted: BTreeMap<String, Accepted>,
    /// Files as other people left them. One is theirs for as long as it stays so.
    pub others: Vec<(BString, Content)>,
    /// Stands in for the base.
    #[serde(skip)]
    pub commit: Option<String>,
}

/// The last tree that a check let through.
pub type Accepted = TreeId;

impl Baseline {
    pub fn trees(&self) -> impl Iterator<Item = &TreeId> {
        self.starting_tree.iter().chain(&self.ignored).chain(self.accepted.values())
    }

    /// The entries of `accepted` that change if these checks let `now` through. It stores their tree.
    pub fn to_accept(
        &self,
        workspace: &Workspace,
        now: &Snapshot,
        checks: Vec<String>,
    ) -> Vec<(String, Accepted)> {
        let Some(tree) = checks.first().map(|_| now.tree()) else { return Vec::new() };
        let id = tree.id();
        let moved = checks.into_iter().filter(|name| self.accepted.get(name) != Some(&id));
        let news = moved.map(|name| (name, id.clone())).collect_vec();
        if !news.is_empty() && Trees::of(&workspace.checkout).save(&tree).is_ok() {
            news
        } else {
            Vec::new()
        }
    }

    /// The changed files that are still as someone else left them.
    pub fn others_in<'a>(
        &'a self,
        now: &'a Snapshot,
    ) -> impl Iterator<Item = &'a (BString, Content)> {
        let is_as_left = |(path, content): &&(BString, Content)| {
            now.get(path).is_some_and(|change| now.content(path, change) == content)
        };
        self.others.iter().filter(is_as_left)
    }

    /// The same, after someone else has changed the checkout from one tree to the other.
    pub fn after(
        mut self,
        workspace: &Workspace,
        [from, to]: [&Tree; 2],
        now: &Snapshot,
    ) -> Result<Self> {
        let (trees, theirs) =
            (Trees::of(&workspace.checkout), tree::differing(workspace, from, to)?);
        if theirs.is_empty() {
            return Ok(self);
        }
        for id in self.starting_tree.iter_mut().chain(self.accepted.values_mut()) {
            let Some(ours) = trees.load(id) else { continue };
            let mut own = tree::differing(workspace, &ours, from)?;
            own.retain(|path| !theirs.contains(path));
            let mut merged = to.clone();
            merged.files.extend(tree::contents(workspace, &ours, &own, true)?);
            *id = trees.save_listing(&merged)?;
        }
        let changed = theirs.into_iter().filter(|path| now.get(path).is_some()).collect();
        let mut others: BTreeMap<_, _> = self.others_in(now).cloned().collect();
        others.extend(tree::contents(workspace, to, &changed, true)?);
        self.others = others.into_iter().collect();
        Ok(self)
    }

    pub fn base_tree(&self, now: &Snapshot) -> Tree {
        Tree::of_commit(self.commit.as_ref().unwrap_or(&now.base.commit).clone())
    }

    /// The tree to compare `check` with.
    pub fn tree_for(&self, workspace: &Workspace, now: &Snapshot, check: &Check) -> Result<Tree> {
        let mut ids = self.accepted.get(check.name()).into_iter().chain(&self.starting_tree);
        let known = ids.find_map(|id| Trees::of(&workspace.checkout).load(id));
        let mut tree =
            tree::with_merged_work(workspace, known.unwrap_or_else(|| self.base_tree(now)), now)?;
        tree.files.extend(self.others_in(now).cloned());
        Ok(tree)
    }

    /// The tree that the agent's own work is measured from, if we saw it in time.
    pub fn start(&self, workspace: &Workspace, now: &Snapshot) -> Option<Tree> {
        let known = Trees::of(&workspace.checkout).load(self.starting_tree.as_ref()?)?;
        let mut tree = tree::with_merged_work(workspace, known, now).ok()?;
        tree.files.extend(self.others_in(now).cloned());
        Some(tree)
    }

    /// The files that the agent has changed. Without `start`, all that nobody else is known to have.
    pub fn own_files(&self, workspace: &Workspace, start: Option<&Tree>, now: &Snapshot) -> Paths {
        if let Some(Ok(files)) = start.map(|start| tree::differing(workspace, start, &now.tree())) {
            return files;
        }
        let others: BTreeSet<_> = self.others_in(now).map(|(path, _)| path).collect();
        now.changes().map(|(path, _)| path).filter(|path| !others.contains(path)).cloned().collect()
    }

    pub fn ignored_files(&self, workspace: &Workspace) -> Result<Tree> {
        let kept = Trees::of(&workspace.checkout).load_any(&self.ignored);
        kept.map_or_else(|| carry::ignored_files(workspace.original(), &workspace.config), Ok)
    }
}
