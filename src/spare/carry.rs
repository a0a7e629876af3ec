//! The ignored files that a second checkout needs, such as `.env`.

use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use anyhow::Result;
use bstr::{BString, ByteSlice};
use walkdir::WalkDir;

use crate::checkout::Checkout;
use crate::config::{Config, Patterns, ROOT};
use crate::git::{self, Git};
use crate::store::{Content, Tree};
use crate::{digest, disk};

/// Claude Code's list of the files that its worktrees get.
const INCLUDE_FILE: &str = ".worktreeinclude";
/// Limits for the files that no pattern names. Past them it is build output, and the smallest are taken.
const SMALL: u64 = 1 << 20;
const MOST_BYTES: u64 = 16 << 20;
const MOST_FILES: usize = 500;
const MOST_IN_FOLDER: usize = 200;
/// An install or a build, which would bring the work's own code into the copy.
const MADE_BY_TOOLS: &str = "**/{node_modules,vendor,target,build,dist,out,lib,bin,obj,gen,generated,coverage,htmlcov,logs,*cache*,*.egg-info,.*}";

/// The checkout's ignored files that go into the spare copy, as they are now.
pub fn ignored_files(checkout: &Checkout, config: &Config) -> Result<Tree> {
    let (listing, unwatched) = git::both(|| Git(checkout).ignored(), || Git(checkout).unwatched());
    let listing = listing?;
    let mut paths = small_among(checkout, config, &listing);
    paths.extend(unwatched?.into_iter().map(BString::from));
    let folders = listing.iter().filter_map(|path| path.strip_suffix(b"/"));
    let in_folders = folders.filter_map(|it| small_folder(checkout, config, it)).flatten();
    let files = paths.into_iter().chain(in_folders.take(MOST_FILES)).filter_map(|path| {
        let (file, place) = (regular_file(&checkout.root, &path)?, path.to_path_lossy());
        let content = Content::of(&checkout.root.join(place), &file, digest::of_file);
        Some((path, content))
    });
    Ok(Tree { commit: String::new(), files: files.collect() })
}

/// The ignored files that a pattern names, and the small ones outside ignored folders.
pub fn small_files(checkout: &Checkout, config: &Config) -> Result<Vec<BString>> {
    Ok(small_among(checkout, config, &Git(checkout).ignored()?))
}

/// The files of an ignored folder, if it is small and looks like data. Half a folder would be worse than none.
fn small_folder(checkout: &Checkout, config: &Config, folder: &[u8]) -> Option<Vec<BString>> {
    let place = checkout.file(folder);
    let outputs =
        config.setup.iter().flat_map(|step| step.outputs.iter().map(|it| step.dir.join(it)));
    let mut outputs = outputs.map(|it| it.under(&checkout.root));
    let is_made = fast_glob::glob_match(MADE_BY_TOOLS, folder)
        || outputs.any(|output| output.starts_with(&place));
    if is_made
        || config.cache_dir.under(&checkout.root).starts_with(&place)
        || [".git", ".gitignore", "pyvenv.cfg", "CACHEDIR.TAG"]
            .iter()
            .any(|it| place.join(it).exists())
    {
        return None;
    }
    let files = WalkDir::new(&place).into_iter().flatten().filter(|it| it.file_type().is_file());
    let files: Vec<_> = files.take(MOST_IN_FOLDER + 1).collect();
    let bytes: u64 = files.iter().flat_map(|file| file.metadata()).map(|it| it.len()).sum();
    let names = files.iter().flat_map(|file| file.path().strip_prefix(&checkout.root));
    let names = names.map(|name| name.to_string_lossy().replace('\\', "/").into());
    (files.len() <= MOST_IN_FOLDER && bytes <= 4 * SMALL).then(|| names.collect())
}

fn small_among(checkout: &Checkout, config: &Config, listing: &[BString]) -> Vec<BString> {
    let text = fs::read_to_string(checkout.root.join(INCLUDE_FILE)).unwrap_or_default();
    let mut paths = named(&checkout.root, listing, &config.carry);
    paths.extend(named(&checkout.root, listing, &Patterns::of_lines(&text)));

    let size = |path: &BString| regular_file(&checkout.root, path).map(|file| file.len());
    let sized = listing.iter().filter_map(|path| Some((size(path)?, path)));
    let mut small: Vec<_> = sized.filter(|(size, _)| *size <= SMALL).collect();
    small.sort();
    let mut used = 0;
    let fitting = small.into_iter().take(MOST_FILES).take_while(|(size, _)| {
        used += size;
        used <= MOST_BYTES
    });
    paths.extend(fitting.map(|(_, path)| path.clone()));

    paths.retain(|path| config.cache_dir.strip(path).is_none());
    paths
}

/// A link to a file counts as that file.
fn regular_file(root: &Path, path: &BString) -> Option<fs::Metadata> {
    fs::metadata(root.join(path.to_path_lossy())).ok().filter(fs::Metadata::is_file)
}

/// Only a pattern that names an ignored folder leads into it, which spares a walk through `node_modules`.
fn named(root: &Path, listing: &[BString], patterns: &Patterns) -> Vec<BString> {
    let mut matcher = patterns.matcher(&ROOT);
    let mut pending = if patterns.is_empty() { Vec::new() } else { listing.to_vec() };
    let mut found = Vec::new();
    while let Some(path) = pending.pop() {
        let Some(folder) = path.strip_suffix(b"/") else {
            found.extend(matcher.matches(&path, false).then_some(path));
            continue;
        };
        let place = root.join(folder.to_path_lossy());
        if (matcher.matches(folder, true) || patterns.lead_into(folder))
            && !place.join(".git").exists()
        {
            for entry in disk::entries(place) {
                let end = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
                let name = entry.file_name();
                pending.push([&path, name.as_encoded_bytes(), end.as_bytes()].concat().into());
            }
        }
    }
    found.sort();
    found.dedup();
    found
}

/// Writes neither over a file nor through a link. Returns whether it made the file.
pub(super) fn copy_privately(source: &Path, root: &Path, name: &BString) -> io::Result<bool> {
    let name = name.to_path_lossy();
    let target = root.join(&name);
    if fs::symlink_metadata(&target).is_ok()
        || name.ancestors().any(|part| root.join(part).is_symlink())
    {
        return Ok(false);
    }
    let folder = target.parent().unwrap_or(root);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut fs::File::open(source)?, &mut file)?;
    if fs::metadata(source).is_ok_and(|file| crate::store::is_executable(&file)) {
        make_executable(file.as_file())?;
    }
    // An object file among them must look older than any source.
    file.as_file().set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000))?;
    Ok(file.persist_noclobber(target).is_ok())
}

#[cfg(unix)]
pub fn make_executable(file: &fs::File) -> io::Result<()> {
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
}

#[cfg(not(unix))]
pub fn make_executable(_: &fs::File) -> io::Result<()> {
    Ok(())
}
