//! The tree that a failure is compared with, and the change from it to now.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use bstr::{BString, ByteSlice};

use crate::check::Snapshot;
use crate::content::Content;
use crate::diff::Diff;
use crate::git::{Blob, GitError};
use crate::store::{MAX_FILE_BYTES, Tree, Trees};
use crate::workspace::Workspace;

/// A larger file's lines are not followed through the change.
const MAX_DIFFED_BYTES: u64 = 2 << 20;

/// `tree`, with what has been merged in since from the base branch. That is nobody's new failure.
pub fn with_merged_work(
    workspace: &Workspace,
    mut tree: Tree,
    now: &Snapshot,
) -> Result<Tree, GitError> {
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
fn rebased(workspace: &Workspace, tree: Tree, fork: &str, tip: &str) -> Result<Tree, GitError> {
    let (git, trees) = (workspace.git(), Trees::of(&workspace.checkout));
    let committed = git.differences_between(fork, &tree.commit)?;
    let paths: Vec<_> = committed.iter().map(|difference| &difference.path).collect();
    let mut files = BTreeMap::new();
    for (difference, blob) in
        committed.iter().zip(git.blobs(&tree.commit, &paths, MAX_FILE_BYTES)?)
    {
        let content = match blob {
            _ if difference.is_deleted => Content::Absent,
            _ if difference.is_submodule => Content::Submodule {
                commit: difference.object.clone(),
                digest: difference.object.clone(),
            },
            Blob::Bytes(target) if difference.is_link => Content::Link(target.into()),
            Blob::Bytes(bytes) => Content::File {
                digest: trees.add(&bytes)?,
                is_executable: difference.is_executable,
            },
            Blob::Missing | Blob::Unread => Content::Unknown(difference.object.clone()),
        };
        files.insert(difference.path.clone(), content);
    }
    files.extend(tree.files);

    let theirs = git.differences_between(fork, tip)?;
    let both: Vec<_> = theirs
        .iter()
        .map(|difference| &difference.path)
        .filter(|path| files.contains_key(*path))
        .collect();
    let versions = git.blobs(fork, &both, MAX_FILE_BYTES)?.into_iter().zip(git.blobs(
        tip,
        &both,
        MAX_FILE_BYTES,
    )?);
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

/// What has happened to each file between an earlier tree and the work tree.
pub struct Delta {
    pub diff: Diff,
    /// The files that the earlier tree did not have under this name.
    created: BTreeSet<BString>,
}

impl Delta {
    pub fn since(workspace: &Workspace, earlier: &Tree, now: &Snapshot) -> Result<Self, GitError> {
        let (git, trees, current) = (workspace.git(), Trees::of(&workspace.checkout), now.tree());
        let mut paths: BTreeSet<BString> =
            earlier.files.keys().chain(current.files.keys()).cloned().collect();
        if earlier.commit != current.commit {
            paths.extend(
                git.differences_between(&earlier.commit, &current.commit)?
                    .into_iter()
                    .map(|difference| difference.path),
            );
        }
        paths.retain(|path| {
            earlier.files.get(path).is_none_or(|content| current.files.get(path) != Some(content))
        });

        let scratch = tempfile::tempdir()?;
        let [before, after] = ["a", "b"].map(|side| scratch.path().join(side));
        [&before, &after].into_iter().try_for_each(fs::create_dir)?;
        let mut created = BTreeSet::new();
        let paths: Vec<_> = paths.iter().collect();
        for batch in paths.chunks(100) {
            for (path, committed) in
                batch.iter().zip(git.blobs(&earlier.commit, batch, MAX_DIFFED_BYTES)?)
            {
                let old = match earlier.files.get(*path) {
                    None => committed,
                    Some(Content::Absent) => Blob::Missing,
                    Some(Content::File { digest, .. }) => {
                        trees.file_with(path, digest).map_or(Blob::Unread, |file| read(&file))
                    }
                    Some(_) => Blob::Unread,
                };
                created.extend(matches!(old, Blob::Missing).then(|| (*path).clone()));
                let new = read(&workspace.root().join(path.to_path_lossy()));
                if !matches!((&old, &new), (Blob::Unread, _) | (_, Blob::Unread)) {
                    write(&before, path, old)?;
                    write(&after, path, new)?;
                }
            }
        }
        Ok(Self { diff: Diff::parse(&git.patch_between_folders(scratch.path())?), created })
    }

    /// `None` for a new file.
    pub fn earlier_name(&self, path: &BString) -> Option<BString> {
        if !self.created.contains(path) {
            return Some(path.clone());
        }
        let file = self
            .diff
            .files
            .iter()
            .find(|file| file.new_path.as_deref().is_some_and(|new| path == new))?;
        file.old_path.as_deref().map(BString::from)
    }
}

fn read(file: &Path) -> Blob {
    match fs::symlink_metadata(file) {
        Ok(found) if found.is_file() && found.len() <= MAX_DIFFED_BYTES => {
            fs::read(file).map_or(Blob::Unread, Blob::Bytes)
        }
        Ok(_) => Blob::Unread,
        Err(_) => Blob::Missing,
    }
}

fn write(folder: &Path, path: &BString, blob: Blob) -> std::io::Result<()> {
    let Blob::Bytes(bytes) = blob else { return Ok(()) };
    let file = folder.join(path.to_path_lossy());
    fs::create_dir_all(file.parent().unwrap_or(folder))?;
    fs::write(file, bytes)
}
