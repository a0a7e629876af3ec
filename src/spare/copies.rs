//! Where the spare copies of all repositories lie, and how long they stay.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use anyhow::Result;
use etcetera::BaseStrategy;
use itertools::Itertools;

use crate::checkout::Checkout;
use crate::store::State;
use crate::{digest, disk};

/// One for each repository, of those that were used last.
const MOST_COPIES: usize = 6;
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 60 * 60);
pub const SECOND: &str = "-2";
pub const USED: &str = "used";

fn folder() -> Option<State> {
    let cache = etcetera::base_strategy::choose_native_strategy().ok()?.cache_dir();
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = chosen.filter(|it| it.is_absolute()).unwrap_or(cache);
    Some(State::at(
        without_dot_folder(&cache).unwrap_or_else(|| cache.join("checkrein").join("spare")),
    ))
}

/// Tools hide or refuse what lies under a folder such as `.cache`, so tests would fail there that
/// pass in the checkout. In a temporary folder, only one that is ours alone will do.
#[cfg(unix)]
fn without_dot_folder(cache: &Path) -> Option<PathBuf> {
    use std::os::unix::fs::MetadataExt;
    if !cache.iter().any(|name| name.as_encoded_bytes().starts_with(b".")) {
        return None;
    }
    let temporary = env::var_os("TMPDIR").map_or("/var/tmp".into(), PathBuf::from);
    let user = digest::of_text(cache.as_os_str().as_encoded_bytes());
    let folder = temporary.join(format!("checkrein-{}", &user[..12]));
    let us = rustix::process::geteuid().as_raw();
    let is_ours = |it: fs::Metadata| it.is_dir() && it.uid() == us && it.mode() & 0o077 == 0;
    (temporary.is_dir() && fs::symlink_metadata(&folder).map_or(true, is_ours)).then_some(folder)
}

#[cfg(not(unix))]
fn without_dot_folder(_: &Path) -> Option<PathBuf> {
    None
}

/// The folder of all copies, and the name of this repository's in it.
pub fn place(checkout: &Checkout) -> Option<(State, String)> {
    let name = digest::of_text(checkout.common_dir.as_os_str().as_encoded_bytes())[..16].to_owned();
    Some((folder()?, name))
}

pub fn prune() {
    let Some(copies) = folder() else { return };
    let folders = disk::entries(copies.path("")).filter(|entry| entry.path().is_dir());
    let last_use = |it: &Path| disk::modified(it.join(USED)).unwrap_or(SystemTime::UNIX_EPOCH);
    let age = |path: PathBuf| last_use(&path).elapsed().unwrap_or_default();
    let mut by_age = folders.map(|entry| (age(entry.path()), entry.file_name())).collect_vec();
    by_age.sort();
    for (rank, (age, name)) in by_age.into_iter().enumerate() {
        let name = name.to_string_lossy();
        if (rank >= MOST_COPIES || age > KEPT_FOR)
            && let Some(_lock) = copies.try_lock(&name)
        {
            let _ = fs::remove_dir_all(copies.path(&name));
        }
    }
}

/// Where this repository's copy is, if it has one, and its size in bytes.
pub fn size(checkout: &Checkout) -> Option<(PathBuf, u64)> {
    let (copies, name) = place(checkout)?;
    let folder = Some(copies.path(&name)).filter(|folder| folder.is_dir())?;
    let files = walkdir::WalkDir::new(&folder).into_iter().flatten().flat_map(|it| it.metadata());
    Some((folder, files.map(|file| file.len()).sum()))
}

/// Returns whether there was a copy.
pub fn delete(checkout: &Checkout) -> Result<bool> {
    let Some((copies, name)) = place(checkout).filter(|(copies, name)| copies.path(name).is_dir())
    else {
        return Ok(false);
    };
    let _lock = copies.lock(&name, || ())?;
    fs::remove_dir_all(copies.path(&name))?;
    let _ = fs::remove_dir_all(copies.path(&format!("{name}{SECOND}")));
    copies.remove(&format!("{name}{SECOND}.lock"));
    copies.remove(&format!("{name}.lock"));
    Ok(true)
}
