//! Puts a tree into the spare copy. What git ignores stays, so installs and builds are reused.

use anyhow::Result;
use std::path::{Component, Path};
use std::{fs, io};

use bstr::{BString, ByteSlice};

use super::files::{create, link, remove};
use super::repository;
use crate::checkout::Checkout;
use crate::git::{Git, GitError};
use crate::process::Isolation;
use crate::store::{Content, Tree, Trees};

pub fn fill(from: &Checkout, root: &Path, tree: &Tree, isolation: &Isolation) -> Result<Checkout> {
    let copy = repository::prepare(from, root)?;
    let git = Git(&copy);
    match Git(from).commit(&tree.commit)? {
        Some(commit) => git.write(&["checkout", "--quiet", "--force", "--detach", &commit])?,
        None => git.write(&["read-tree", "--reset", "-u", &tree.commit])?,
    };
    git.write(&["clean", "--quiet", "--force", "--force", "-d"])?;

    let index = git.output(&["ls-files", "-z", "--stage", "-t"])?;
    // Each is a status, a mode, an object and a path. `S` marks what a sparse checkout leaves out.
    let entries = index.split_str("\0").filter_map(|entry| {
        let (fields, path) = entry.strip_prefix(b"H ")?.split_once_str(" 0\t")?;
        Some((fields.split_once_str(" ")?, path))
    });
    let mut submodules = Vec::new();
    for ((mode, object), name) in entries {
        let path = root.join(name.to_path_lossy());
        match mode {
            b"160000" => submodules.push((name, object)),
            // Some versions of git report success for a checkout that lacked a file's content.
            _ if fs::symlink_metadata(&path).is_err() => {
                return Err(GitError::NotFetched(tree.commit.clone()).into());
            }
            b"120000"
                if let Some(target) =
                    fs::read_link(&path).ok().and_then(|it| isolation.in_copy(&it)) =>
            {
                remove(&path)?;
                link(&target, &path)?;
            }
            _ => {}
        }
    }
    overlay(from, root, tree, isolation)?;
    for (name, recorded) in submodules {
        let commit = match tree.files.get(name.as_bstr()) {
            Some(Content::Submodule { commit, .. }) => commit.clone(),
            Some(_) => continue,
            None => recorded.to_str_lossy().into_owned(),
        };
        if let Some(submodule) = Checkout::at(&from.file(name)) {
            let tree = Tree::of_commit(commit);
            fill(&submodule, &root.join(name.to_path_lossy()), &tree, isolation)?;
        }
    }
    Ok(copy)
}

fn overlay(source: &Checkout, root: &Path, tree: &Tree, isolation: &Isolation) -> Result<()> {
    let files =
        || tree.files.iter().filter(|(_, content)| !matches!(content, Content::Submodule { .. }));
    // All removals come first, so that nothing is written through a link.
    for (name, _) in files() {
        let name = name.to_path_lossy();
        if !name.ancestors().skip(1).any(|folder| root.join(folder).is_symlink()) {
            remove(&root.join(name))?;
        }
    }
    let trees = Trees::of(source);
    for (name, content) in files().filter(|(_, content)| **content != Content::Absent) {
        let path = root.join(name.to_path_lossy());
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        match content {
            Content::File { digest, is_executable } => {
                let kept = trees.kept_file(name, digest)?;
                io::copy(&mut fs::File::open(kept)?, &mut create(&path, *is_executable)?)?;
            }
            Content::Link(target) => match (target.to_path_lossy(), name) {
                (target, name) if stays_inside(name, &target) => link(&target, &path)?,
                (target, _) => isolation.in_copy(&target).map_or(Ok(()), |it| link(&it, &path))?,
            },
            _ => {}
        }
    }
    Ok(())
}

/// A link that leaves the tree, such as a shared `node_modules`, could lead to the agent's code.
fn stays_inside(link: &BString, target: &Path) -> bool {
    let climbs = target.components().filter(|part| *part == Component::ParentDir).count();
    !target.has_root() && climbs <= link.find_iter("/").count()
}

/// Commits the copy as it stands, on top of a commit in which `paths` differ, and returns that one.
/// A tool that selects by `CHECKREIN_BASE` then picks the same work as it did in the checkout.
pub fn pretend_changed(copy: &Checkout, paths: &[BString]) -> Result<String> {
    let git = Git(copy);
    git.write(&["add", "--all"])?;
    let whole = git.line(&["write-tree"])?;
    let marker = git.output_for(&["hash-object", "-w", "--stdin"], b"{ }\n")?;
    let entry = |path: &BString| [b"100644 ", marker.trim_ascii(), b"\t", path, b"\0"].concat();
    let entries = paths.iter().flat_map(entry);
    git.output_for(&["update-index", "-z", "--index-info"], &entries.collect::<Vec<_>>())?;
    let base = git.line(&["commit-tree", "-m", "base", &git.line(&["write-tree"])?])?;
    let head = git.line(&["commit-tree", "-m", "earlier", "-p", &base, &whole])?;
    git.write(&["reset", "--quiet", &head])?;
    Ok(base)
}
