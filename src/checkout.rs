//! Which checkout an agent is in, found from the file system alone.
//!
//! This is the trust boundary: only work trees of the repository in which the agent was started
//! have their configuration read and run.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::config::{ROOT, RelativePath};
use crate::disk;

#[derive(Clone, Debug, PartialEq)]
pub struct Checkout {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// The git folder that all work trees of the repository share.
    pub common_dir: PathBuf,
}

impl Checkout {
    /// The nearest work tree at or above `folder`, of any repository.
    pub fn containing(folder: &Path) -> Option<Self> {
        nearest_existing(folder)?.ancestors().find_map(Self::at)
    }

    /// The work tree of this repository that `cwd` is in, else this one, with the folder in it.
    pub fn locate(&self, cwd: &Path) -> (Self, RelativePath) {
        let cwd = nearest_existing(cwd).unwrap_or_default();
        let mut names: Vec<&str> = Vec::new();
        for folder in cwd.ancestors() {
            let found =
                if folder == self.root { Some(self.clone()) } else { self.own_work_tree(folder) };
            if let Some(checkout) = found {
                return (checkout, names.iter().rfold(ROOT.clone(), |path, name| path.join(name)));
            }
            match folder.file_name().and_then(|name| name.to_str()) {
                Some(name) if fs::symlink_metadata(folder.join(".git")).is_err() => {
                    names.push(name)
                }
                // Another repository starts here, and no folder of it is ours to set up.
                _ => names.clear(),
            }
        }
        (self.clone(), ROOT.clone())
    }

    /// The work tree of this repository that holds the file, which need not exist, and its name there.
    pub fn locate_file(&self, path: &Path) -> Option<(Self, String)> {
        let (folder, existing) = path
            .ancestors()
            .skip(usize::from(path.file_name().is_some()))
            .find_map(|folder| Some((folder, dunce::canonicalize(folder).ok()?)))?;
        let root = existing.ancestors().find(|folder| {
            *folder == self.root || fs::symlink_metadata(folder.join(".git")).is_ok()
        })?;
        let checkout = if root == self.root { self.clone() } else { self.own_work_tree(root)? };
        let name = existing.strip_prefix(root).ok()?.join(path.strip_prefix(folder).ok()?);
        let name = RelativePath::try_from(name.to_string_lossy().into_owned()).ok()?;
        Some((checkout, name.as_str().to_owned()))
    }

    /// The other work trees of this repository.
    pub fn siblings(&self) -> Vec<Self> {
        let records = disk::entries(self.common_dir.join("worktrees"));
        let linked = records.filter_map(|record| {
            let dot_git = record.path().join(pointer(&record.path().join("gitdir"), "")?);
            dunce::canonicalize(dot_git.parent()?).ok()
        });
        let mut roots: Vec<PathBuf> = linked.chain(self.main_root().map(Path::to_owned)).collect();
        roots.sort();
        roots.retain(|root| *root != self.root);
        roots.iter().filter_map(|root| self.own_work_tree(root)).collect()
    }

    /// Where a path that git names lies on the disk.
    pub fn file(&self, path: &[u8]) -> PathBuf {
        self.root.join(path.to_path_lossy())
    }

    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// The main checkout's root, as seen from a linked worktree. A bare repository has none.
    pub fn main_root(&self) -> Option<&Path> {
        self.common_dir.parent().filter(|_| self.is_linked() && self.common_dir.ends_with(".git"))
    }

    /// The work tree whose root is `root`, if there is one.
    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let git_dir = match dot_git.is_dir() {
            true => dunce::canonicalize(dot_git).ok()?,
            false => dunce::canonicalize(root.join(pointer(&dot_git, "gitdir: ")?)).ok()?,
        };
        let common_dir = match pointer(&git_dir.join("commondir"), "") {
            Some(common) => dunce::canonicalize(git_dir.join(common)).ok()?,
            None => git_dir.clone(),
        };
        git_dir.join("HEAD").exists().then(|| Self { root: root.to_owned(), git_dir, common_dir })
    }

    /// Any folder can hold a `.git` that points at us, so our own records must point back at it.
    fn own_work_tree(&self, root: &Path) -> Option<Self> {
        let candidate =
            Self::at(root).filter(|candidate| candidate.common_dir == self.common_dir)?;
        if !candidate.is_linked() {
            return (root.join(".git") == self.common_dir).then_some(candidate);
        }
        if candidate.git_dir.parent()?
            != dunce::canonicalize(self.common_dir.join("worktrees")).ok()?
        {
            return None;
        }
        let recorded = candidate.git_dir.join(pointer(&candidate.git_dir.join("gitdir"), "")?);
        (dunce::canonicalize(recorded.parent()?).ok()? == root).then_some(candidate)
    }
}

/// The path in one of git's one-line files. A pipe or a huge file of that name is not opened.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    fs::metadata(file).ok().filter(|metadata| metadata.is_file() && metadata.len() < 8192)?;
    let bytes = fs::read(file).ok()?;
    Some(bytes.lines().next()?.strip_prefix(prefix.as_bytes())?.to_path().ok()?.to_owned())
}

/// The agent's folder may have been deleted under it.
fn nearest_existing(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().find_map(|folder| dunce::canonicalize(folder).ok())
}
