//! Where the spare copies of all repositories lie, and how long they stay.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use etcetera::BaseStrategy;

use super::SpareError;
use crate::checkout::Checkout;
use crate::digest;
use crate::store::State;

/// One for each repository, of those that were used last.
const MOST_COPIES: usize = 6;
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 60 * 60);
pub const SECOND: &str = "-2";
pub const USED: &str = "used";

fn folder() -> Option<State> {
    let cache = etcetera::choose_base_strategy().ok()?.cache_dir();
    Some(State::at(cache.join("checkrein").join("spare")))
}

/// The folder of all copies, and the name of this repository's in it.
pub fn place(checkout: &Checkout) -> Option<(State, String)> {
    let name = digest::of_text(checkout.common_dir.as_os_str().as_encoded_bytes())[..16].to_owned();
    Some((folder()?, name))
}

pub fn prune() {
    let Some(copies) = folder() else { return };
    let folders = fs::read_dir(copies.path(""))
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.path().is_dir());
    let last_use = |folder: &Path| {
        fs::metadata(folder.join(USED))
            .and_then(|file| file.modified())
            .unwrap_or(SystemTime::UNIX_EPOCH)
    };
    let mut by_age: Vec<_> = folders
        .map(|entry| (last_use(&entry.path()).elapsed().unwrap_or_default(), entry.file_name()))
        .collect();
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
    fn bytes_in(folder: &Path) -> u64 {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| {
                entry
                    .metadata()
                    .ok()
                    .map(|file| if file.is_dir() { bytes_in(&entry.path()) } else { file.len() })
            })
            .sum()
    }
    let (copies, name) = place(checkout)?;
    let folder = Some(copies.path(&name)).filter(|folder| folder.is_dir())?;
    Some((folder.clone(), bytes_in(&folder)))
}

/// Returns whether there was a copy.
pub fn delete(checkout: &Checkout) -> Result<bool, SpareError> {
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
