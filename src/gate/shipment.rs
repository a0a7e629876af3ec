//! What a commit or a push takes out of the work tree's hands.

use anyhow::Result;
use bstr::BString;

use crate::check::{Base, Snapshot};
use crate::git::{Difference, Paths, Stage};
use crate::store::{Content, Tree, Trees};
use crate::workspace::Workspace;

pub struct Shipment {
    pub(super) tree: Tree,
    /// The files that it changes.
    pub(super) paths: Paths,
    /// The paths at which the work tree holds something else.
    pub(super) differing: Vec<BString>,
    /// The work tree against the branch's base, so that a pass serves every moment.
    pub snapshot: Snapshot,
    /// The commit in which a failure is old.
    pub(super) before: String,
    pub(super) confines_fixers: bool,
}

fn paths_of(differences: Vec<Difference>) -> Paths {
    differences.into_iter().map(|difference| difference.path).collect()
}

impl Shipment {
    /// The commit that would be made from `stage`. `base` is that of the branch.
    pub fn commit(workspace: &Workspace, stage: &Stage, base: Base) -> Result<Self> {
        let git = workspace.git();
        let head = Base::head(git)?.commit;
        // What a merge takes over from the other side is not ours to check.
        let paths = paths_of(stage.staged(git.merge_heads().first().unwrap_or(&head))?);
        Self::staged(workspace, stage, base, paths, head)
    }

    /// A push of that commit, before it is made.
    pub fn commit_and_push(workspace: &Workspace, stage: &Stage, base: Base) -> Result<Self> {
        let (paths, before) = (paths_of(stage.staged(&base.commit)?), base.commit.clone());
        Self::staged(workspace, stage, base, paths, before)
    }

    fn staged(
        workspace: &Workspace,
        stage: &Stage,
        base: Base,
        paths: Paths,
        before: String,
    ) -> Result<Self> {
        let snapshot = Snapshot::take(workspace, false, || Ok(base))?;
        let mut tree = Tree::of_commit(Base::head(workspace.git())?.commit);
        let (mut differing, trees) = (stage.unstaged()?, Trees::of(&workspace.checkout));
        differing.sort();
        for entry in stage.staged(&tree.commit)? {
            let file = workspace.checkout.file(&entry.path);
            let is_on_disk = differing.binary_search(&entry.path).is_err();
            let content = if entry.is_deleted {
                Content::Absent
            } else if entry.is_submodule {
                Content::Submodule { commit: entry.object.clone(), digest: entry.object }
            } else if is_on_disk && file.symlink_metadata().is_ok() {
                Content::at(&file)
            } else {
                trees.keep(&stage.check_out(&entry.path)?)?
            };
            tree.files.insert(entry.path, content);
        }
        Ok(Self { tree, paths, differing, snapshot, before, confines_fixers: true })
    }

    /// All that `tip` has changed since `base`.
    pub fn commits(workspace: &Workspace, tip: &str, base: Base) -> Result<Self> {
        let (git, before) = (workspace.git(), base.commit.clone());
        let paths = paths_of(git.differences_between(&before, tip)?);
        let snapshot = Snapshot::take(workspace, false, || Ok(base))?;
        let untracked = snapshot.changes().filter(|(_, change)| change.is_untracked());
        let mut differing: Vec<_> = untracked.map(|(path, _)| path.clone()).collect();
        differing.extend(paths_of(git.differences(tip)?));
        let tree = Tree::of_commit(tip.to_owned());
        Ok(Self { tree, paths, differing, snapshot, before, confines_fixers: true })
    }

    /// In CI the checkout is nobody's, and what a workflow has generated in it is meant to be there.
    pub(super) fn for_ci(mut self) -> Self {
        let is_generated =
            |path: &BString| self.snapshot.get(path).is_some_and(|it| it.is_untracked());
        self.differing.retain(|path| !is_generated(path));
        Self { confines_fixers: false, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub fn differing(&self) -> &[BString] {
        &self.differing
    }
}
