//! Looks at the disk where a failure only means that there is nothing to see.

use std::fs::{self, DirEntry};
use std::path::Path;
use std::time::SystemTime;

pub fn entries<P: AsRef<Path>>(folder: P) -> impl Iterator<Item = DirEntry> + use<P> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

pub fn modified(file: impl AsRef<Path>) -> Option<SystemTime> {
    fs::metadata(file).ok()?.modified().ok()
}
