//! The trees that failures are compared with.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::tree;
use crate::check::plan::Skip;
use crate::check::snapshot::Snapshot;
use crate::check::summary::{Status, Summary};
use crate::config::Check;
use crate::git::GitError;
use crate::spare::carry;
use crate::store::{Content, Tree, TreeId, Trees};
use crate::workspace::Workspace;

/// What "before" means. With nothing in it, that is the base.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Baseline {
    /// The commit and the uncommitted work from before the agent's, if we saw them in time.
    pub starting_tree: Option<TreeId>,
    /// The ignored files that go with it.
    pub ignored: Option<TreeId>,
    /// By the check's name. A failure that was fixed at one stop is new if it comes back.
    pub accepted: BTreeMap<String, Accepted>,
    /// Files as other people left them. One is theirs for as long as it stays so.
    pub others: Vec<(BString, Content)>,
    /// Stands in for the base.
    #[serde(skip)]
    pub commit: Option<String>,
}

/// The last tree that a check let through.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Accepted {
    tree: TreeId,
    /// The whole check passed there.
    #[serde(default)]
    has_passed: bool,
}

impl Baseline {
    pub fn trees(&self) -> impl Iterator<Item = &TreeId> {
        let accepted = self.accepted.values().map(|accepted| &accepted.tree);
        self.starting_tree.iter().chain(&self.ignored).chain(accepted)
    }

    /// The entries of `accepted` that `summary` changes. It stores their tree.
    pub fn to_accept(&self, workspace: &Workspace, summary: &Summary) -> Vec<(String, Accepted)> {
        let mut tree = None;
        let outcomes = summary.outcomes.iter().filter(|outcome| outcome.check.is_only_new());
        let news = outcomes.filter_map(|outcome| {
            let run = &outcome.check.run;
            let has_passed = match outcome.status {
                // What a blind check lets through stays due.
                _ if outcome.blindness.is_some() => return None,
                Status::Passed | Status::Skipped(Skip::AlreadyPassed) => {
                    run.placeholder.is_none() && !run.selects_by_base()
                }
                Status::AlreadyFailing(_) => false,
                _ => return None,
            };
            let tree = tree.get_or_insert_with(|| summary.snapshot.tree()).id();
            let (name, accepted) = (outcome.check.name(), Accepted { tree, has_passed });
            (self.accepted.get(name) != Some(&accepted)).then(|| (name.to_owned(), accepted))
        });
        let news: Vec<_> = news.collect();
        let is_saved =
            |tree| !news.is_empty() && Trees::of(&workspace.checkout).save(&tree).is_ok();
        if tree.is_some_and(is_saved) { news } else { Vec::new() }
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
    ) -> Result<Self, GitError> {
        let (trees, theirs) =
            (Trees::of(&workspace.checkout), tree::differing(workspace, from, to)?);
        if theirs.is_empty() {
            return Ok(self);
        }
        let accepted = self.accepted.values_mut().map(|accepted| {
            accepted.has_passed = false;
            &mut accepted.tree
        });
        for id in self.starting_tree.iter_mut().chain(accepted) {
            let Some(ours) = trees.load(id) else { continue };
            let mut own = tree::differing(workspace, &ours, from)?;
            own.retain(|path| !theirs.contains(path));
            let mut merged = to.clone();
            merged.files.extend(tree::contents(workspace, &ours, &own)?);
            *id = trees.save_listing(&merged)?;
        }
        let changed = theirs.into_iter().filter(|path| now.get(path).is_some()).collect();
        let mut others: BTreeMap<_, _> = self.others_in(now).cloned().collect();
        others.extend(tree::contents(workspace, to, &changed)?);
        self.others = others.into_iter().collect();
        Ok(self)
    }

    /// The tree to compare `check` with, and whether the check is known to have passed on it.
    pub(super) fn tree_for(
        &self,
        workspace: &Workspace,
        now: &Snapshot,
        check: &Check,
    ) -> Result<(Tree, bool), GitError> {
        let accepted = self.accepted.get(check.name());
        let mut ids = accepted.map(|it| &it.tree).into_iter().chain(&self.starting_tree);
        let known = ids.find_map(|id| Trees::of(&workspace.checkout).load(id));
        let base = || Tree::of_commit(self.commit.as_ref().unwrap_or(&now.base.commit).clone());
        let mut tree = tree::with_merged_work(workspace, known.unwrap_or_else(base), now)?;
        tree.files.extend(self.others_in(now).cloned());
        let has_passed = accepted.is_some_and(|it| it.has_passed && it.tree == tree.id());
        Ok((tree, has_passed))
    }

    /// The tree that the agent's own work is measured from, if we saw it in time.
    pub fn start(&self, workspace: &Workspace, now: &Snapshot) -> Option<Tree> {
        let known = Trees::of(&workspace.checkout).load(self.starting_tree.as_ref()?)?;
        let mut tree = tree::with_merged_work(workspace, known, now).ok()?;
        tree.files.extend(self.others_in(now).cloned());
        Some(tree)
    }

    /// The files that the agent has changed. Without `start`, all that nobody else is known to have.
    pub fn own_files(
        &self,
        workspace: &Workspace,
        start: Option<&Tree>,
        now: &Snapshot,
    ) -> BTreeSet<BString> {
        if let Some(Ok(files)) = start.map(|start| tree::differing(workspace, start, &now.tree())) {
            return files;
        }
        let others: BTreeSet<_> = self.others_in(now).map(|(path, _)| path).collect();
        now.changes().map(|(path, _)| path).filter(|path| !others.contains(path)).cloned().collect()
    }

    pub(super) fn ignored_files(&self, workspace: &Workspace) -> Result<Tree, GitError> {
        let kept = self.ignored.as_ref().and_then(|id| Trees::of(&workspace.checkout).load(id));
        kept.map_or_else(|| carry::ignored_files(&workspace.checkout, &workspace.config), Ok)
    }
}
