//! The change from an earlier tree to the work tree.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use bstr::{BString, ByteSlice};

use super::tree;
use crate::check::snapshot::Snapshot;
use crate::compare::Run;
use crate::git::{Blob, Diff, Paths};
use crate::store::{Content, Tree, Trees};
use crate::text::words_of;
use crate::workspace::Workspace;

/// Past so many changed files, only those that a failure names are compared line by line.
const MOST_UNNAMED: usize = 1000;

/// What has happened to each file between an earlier tree and the work tree.
#[derive(Default)]
pub struct Delta {
    pub diff: Diff,
    /// The files that the earlier tree did not have under this name.
    created: Paths,
    /// The earlier names of renamed files.
    renamed: HashMap<BString, BString>,
}

impl Delta {
    /// As far as the failure of `run` needs it.
    pub fn since(workspace: &Workspace, earlier: &Tree, now: &Snapshot, run: &Run) -> Result<Self> {
        let (words, mut seen, mut unread) = (OnceCell::new(), 0, Paths::new());
        let is_wanted = |path: &BString| {
            seen += 1;
            let words = || words.get_or_init(|| run.words());
            let name = path.rsplit_str("/").next().unwrap_or_default().to_str_lossy();
            let is_wanted = seen <= MOST_UNNAMED
                || words_of(&name).next().is_none_or(|it| words().contains(it));
            unread.extend((!is_wanted).then(|| path.clone()));
            is_wanted
        };
        let mut delta = Self::among(workspace, earlier, now, is_wanted)?;
        if !unread.is_empty() {
            let committed = workspace.git().committed(&earlier.commit)?;
            let committed: HashSet<_> = committed.paths().collect();
            let is_new = |path: &BString| match earlier.files.get(path) {
                Some(content) => *content == Content::Absent,
                None => !committed.contains(&path[..]),
            };
            delta.created.extend(unread.into_iter().filter(is_new));
        }
        Ok(delta)
    }

    /// Only some of the files.
    pub fn among(
        workspace: &Workspace,
        earlier: &Tree,
        now: &Snapshot,
        is_wanted: impl FnMut(&BString) -> bool,
    ) -> Result<Self> {
        let (git, trees) = (workspace.git(), Trees::of(&workspace.checkout));
        let mut paths = tree::differing(workspace, earlier, &now.tree())?;
        paths.retain(is_wanted);
        if paths.is_empty() {
            return Ok(Self::default());
        }
        let scratch = tempfile::tempdir()?;
        let [before, after] = ["a", "b"].map(|side| scratch.path().join(side));
        [&before, &after].into_iter().try_for_each(fs::create_dir)?;
        let mut created = BTreeSet::new();
        let paths: Vec<_> = paths.iter().collect();
        for batch in paths.chunks(500) {
            for (path, old) in batch.iter().zip(trees.read(earlier, batch)?) {
                created.extend(matches!(old, Blob::Missing).then(|| (*path).clone()));
                let new = Blob::at(&now.checkout().file(path));
                if !matches!((&old, &new), (Blob::Unread, _) | (_, Blob::Unread)) {
                    write(&before, path, old)?;
                    write(&after, path, new)?;
                }
            }
        }
        let diff = Diff::parse(&git.patch_between_folders(scratch.path())?);
        let names = diff.files.iter().filter_map(|it| it.new_path.clone().zip(it.old_path.clone()));
        let renamed = names.map(|(new, old)| (new.into(), old.into())).collect();
        Ok(Self { diff, created, renamed })
    }

    pub fn has_renames(&self) -> bool {
        self.renamed.iter().any(|(new, old)| new != old)
    }

    /// `None` for a new file.
    pub fn earlier_name(&self, path: &BString) -> Option<BString> {
        if self.created.contains(path) { self.renamed.get(path) } else { Some(path) }.cloned()
    }
}

fn write(folder: &Path, path: &BString, blob: Blob) -> std::io::Result<()> {
    let Blob::Bytes(bytes) = blob else { return Ok(()) };
    let file = folder.join(path.to_path_lossy());
    fs::create_dir_all(file.parent().unwrap_or(folder))?;
    fs::write(file, bytes)
}
