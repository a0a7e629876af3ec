//! Puts a tree into the spare copy. What git ignores stays, so installs and builds are reused.

use std::path::{Component, Path};
use std::{fs, io};

use bstr::{BString, ByteSlice};

use super::SpareError;
use crate::checkout::Checkout;
use crate::content::Content;
use crate::git::{Git, GitError};
use crate::store::{Tree, Trees};

/// No hook of the user's runs here, and no file monitor stays behind.
const SETTINGS: &str = "[core]\nhooksPath = .git/no-hooks\nfsmonitor = false\nsparseCheckout = false\n[gc]\nauto = 0\n\
    [maintenance]\nauto = false\n[submodule]\nrecurse = false\n[commit]\ngpgSign = false\n\
    [user]\nname = checkrein\nemail = checkrein@localhost\n[lfs]\nskipDownloadErrors = true\n";

pub fn fill(source: &Checkout, root: &Path, tree: &Tree) -> Result<Checkout, SpareError> {
    let copy = repository(source, root)?;
    let git = Git(&copy);
    match Git(source).commit(&tree.commit)? {
        Some(commit) => git.output(&["checkout", "--quiet", "--force", "--detach", &commit])?,
        None => git.output(&["read-tree", "--reset", "-u", &tree.commit])?,
    };
    git.output(&["clean", "--quiet", "--force", "--force", "-d"])?;
    overlay(source, root, tree)?;
    if root.join(".gitmodules").is_file() {
        fill_submodules(source, &copy, tree)?;
    }
    Ok(copy)
}

/// A repository that has the source's history, tags and branches without holding any of them.
fn repository(source: &Checkout, root: &Path) -> Result<Checkout, SpareError> {
    let git_dir = root.join(".git");
    let copy =
        Checkout { root: root.to_owned(), git_dir: git_dir.clone(), common_dir: git_dir.clone() };
    if !git_dir.join("objects/info/alternates").is_file() {
        fs::create_dir_all(root)?;
        let format = format!(
            "--object-format={}",
            Git(source).line(&["rev-parse", "--show-object-format"])?
        );
        Git(&copy).output(&[
            "-c",
            "init.defaultRefFormat=files",
            "init",
            "--quiet",
            "--template=",
            &format,
        ])?;
        let config = git_dir.join("config");
        fs::write(&config, fs::read_to_string(&config)? + SETTINGS)?;
        Git(&copy).output(&[
            "config",
            "lfs.storage",
            &source.common_dir.join("lfs").to_string_lossy(),
        ])?;
        fs::create_dir_all(git_dir.join("info"))?;
        let objects = source.common_dir.join("objects");
        fs::write(git_dir.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
    }
    for file in ["shallow", "info/exclude", "info/attributes"] {
        remove(&git_dir.join(file))?;
        if source.common_dir.join(file).is_file() {
            fs::copy(source.common_dir.join(file), git_dir.join(file))?;
        }
    }
    let listing = [
        "for-each-ref",
        "--format=%(objectname) %(refname)",
        "refs/heads",
        "refs/remotes",
        "refs/tags",
    ];
    fs::write(git_dir.join("packed-refs"), Git(source).output(&listing)?)?;
    Ok(copy)
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(file) if file.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn overlay(source: &Checkout, root: &Path, tree: &Tree) -> Result<(), SpareError> {
    let files =
        || tree.files.iter().filter(|(_, content)| !matches!(content, Content::Submodule { .. }));
    // All removals come first, so that nothing is written or removed through a link.
    files().try_for_each(|(path, _)| remove(&root.join(path.to_path_lossy())))?;
    let trees = Trees::of(source);
    for (name, content) in files().filter(|(_, content)| **content != Content::Absent) {
        let path = root.join(name.to_path_lossy());
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        match content {
            Content::File { digest, is_executable } => {
                let kept = trees
                    .file_with(name, digest)
                    .ok_or_else(|| SpareError::Lost(name.to_string()))?;
                io::copy(&mut fs::File::open(kept)?, &mut create(&path, *is_executable)?)?;
            }
            Content::Link(target) if stays_inside(name, &target.to_path_lossy()) => {
                link(&target.to_path_lossy(), &path)?
            }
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

#[cfg(unix)]
fn create(path: &Path, is_executable: bool) -> io::Result<fs::File> {
    use std::os::unix::fs::OpenOptionsExt;
    fs::File::options()
        .write(true)
        .create_new(true)
        .mode(if is_executable { 0o777 } else { 0o666 })
        .open(path)
}

#[cfg(not(unix))]
fn create(path: &Path, _: bool) -> io::Result<fs::File> {
    fs::File::create_new(path)
}

#[cfg(unix)]
fn link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// As git does where links need a privilege.
#[cfg(not(unix))]
fn link(target: &Path, path: &Path) -> io::Result<()> {
    fs::write(path, target.as_os_str().as_encoded_bytes())
}

fn fill_submodules(source: &Checkout, copy: &Checkout, tree: &Tree) -> Result<(), SpareError> {
    let index = Git(copy).output(&["ls-files", "-z", "--stage"])?;
    for entry in index.split_str("\0").filter_map(|entry| entry.strip_prefix(b"160000 ")) {
        let Some((recorded, path)) = entry.split_once_str(" 0\t") else { continue };
        let commit = match tree.files.get(path.as_bstr()) {
            Some(Content::Submodule { commit, .. }) => commit.clone(),
            Some(_) => continue,
            None => recorded.to_str_lossy().into_owned(),
        };
        if let Some(submodule) = Checkout::at(&source.root.join(path.to_path_lossy())) {
            fill(
                &submodule,
                &copy.root.join(path.to_path_lossy()),
                &Tree { commit, files: Default::default() },
            )?;
        }
    }
    Ok(())
}

/// Commits the copy as it stands, on top of a commit in which `paths` differ, and returns that one.
/// A tool that selects by `CHECKREIN_BASE` then picks the same work as it did in the checkout.
pub fn pretend_changed(copy: &Checkout, paths: &[BString]) -> Result<String, GitError> {
    let git = Git(copy);
    git.output(&["add", "--all"])?;
    let whole = git.line(&["write-tree"])?;
    let marker = git.output_for(&["hash-object", "-w", "--stdin"], b"{ }\n")?;
    let entries = paths
        .iter()
        .flat_map(|path| [b"100644 ", marker.trim_ascii(), b"\t", path, b"\0"].concat());
    git.output_for(&["update-index", "-z", "--index-info"], &entries.collect::<Vec<_>>())?;
    let base = git.line(&["commit-tree", "-m", "base", &git.line(&["write-tree"])?])?;
    let head = git.line(&["commit-tree", "-m", "earlier", "-p", &base, &whole])?;
    git.output(&["reset", "--quiet", &head])?;
    Ok(base)
}
