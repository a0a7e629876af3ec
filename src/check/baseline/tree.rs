//! Comparing and merging trees.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::Result;
use bstr::BString;
use itertools::Itertools;

use crate::check::snapshot::Snapshot;
use crate::git::{Blob, Paths};
use crate::store::{Content, FileMap, Tree, Trees};
use crate::workspace::Workspace;

/// `tree`, with what has been merged in since from the base branch. That is nobody's new failure.
pub fn with_merged_work(workspace: &Workspace, mut tree: Tree, now: &Snapshot) -> Result<Tree> {
    let tips =
        [&now.base.commit].into_iter().chain(now.base.other_sides.iter().map(|side| &side.tip));
    for tip in tips {
        if *tip != tree.commit
            && let Some(fork) =
                workspace.git().merge_bases(tip, &[&tree.commit])?.pop().filter(|fork| fork != tip)
        {
            tree = rebased(workspace, tree, &fork, tip)?;
        }
    }
    Ok(tree)
}

/// What `tree` has changed since `fork`, on top of `tip`. In a conflict, `tree` wins.
fn rebased(workspace: &Workspace, tree: Tree, fork: &str, tip: &str) -> Result<Tree> {
    let (git, trees) = (workspace.git(), Trees::of(&workspace.checkout));
    let mut files = trees.of_git(&git.differences_between(fork, &tree.commit)?, true)?;
    files.extend(tree.files);

    let theirs = git.differences_between(fork, tip)?;
    let both = theirs.iter().map(|it| &it.path).filter(|it| files.contains_key(*it)).collect_vec();
    let versions = git.blobs(fork, &both)?.into_iter().zip(git.blobs(tip, &both)?);
    for (path, versions) in both.into_iter().zip(versions) {
        if let (Blob::Bytes(common), Blob::Bytes(theirs)) = versions
            && let Some(Content::File { digest, .. }) = files.get_mut(path)
            && let Some(ours) = trees.file_with(path, digest)
            && let Ok(merged) = diffy::merge_bytes(&common, &fs::read(ours)?, &theirs)
        {
            *digest = trees.add(&merged)?;
        }
    }
    Ok(Tree { commit: tip.to_owned(), files })
}

/// The paths at which two trees may differ.
pub fn differing(workspace: &Workspace, a: &Tree, b: &Tree) -> Result<Paths> {
    let mut paths: Paths = a.files.keys().chain(b.files.keys()).cloned().collect();
    if a.commit != b.commit {
        let committed = workspace.git().differences_between(&a.commit, &b.commit)?;
        paths.extend(committed.into_iter().map(|difference| difference.path));
    }
    // A file that one tree lists and the other has in its commit may be the same in both.
    let one_sided =
        paths.iter().filter(|it| a.files.contains_key(*it) != b.files.contains_key(*it));
    let doubtful: BTreeSet<_> = one_sided.filter(|_| a.commit != b.commit).cloned().collect();
    let read = |tree| contents(workspace, tree, &doubtful, false);
    let (in_a, in_b) = (read(a)?, read(b)?);
    paths.retain(|path| {
        let content = in_a.get(path).or(a.files.get(path));
        content.is_none() || content != in_b.get(path).or(b.files.get(path))
    });
    Ok(paths)
}

/// What `tree` has at each of `paths`. With `keeps` it is stored, so that another tree can list it.
pub fn contents(workspace: &Workspace, tree: &Tree, paths: &Paths, keeps: bool) -> Result<FileMap> {
    let listed = |path: &BString| tree.files.get(path).cloned().unwrap_or(Content::Absent);
    let mut files: BTreeMap<_, _> = paths.iter().map(|path| (path.clone(), listed(path))).collect();
    let is_committed = |path: &BString| paths.contains(path) && !tree.files.contains_key(path);
    if paths.iter().any(is_committed) {
        let git = workspace.git();
        let mut entries = git.differences_between(&git.empty_tree()?, &tree.commit)?;
        entries.retain(|entry| is_committed(&entry.path));
        files.extend(Trees::of(&workspace.checkout).of_git(&entries, keeps)?);
    }
    Ok(files)
}
