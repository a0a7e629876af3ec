//! `<git-dir>/checkrein/`: locks, stamps, sessions and the journal, for their owner's eyes only.

use std::cell::Cell;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::disk;
use crate::process::{self, Halt};

pub struct State {
    dir: PathBuf,
}

/// Held until dropped. The system releases it when its process dies, however that happens.
pub struct Lock {
    file: Option<File>,
    pub waited: bool,
}

impl Lock {
    /// On Unix, a child that is given this file holds the lock until it ends.
    pub fn into_file(self) -> Option<File> {
        self.file
    }
}

impl State {
    pub fn in_git_dir(git_dir: &Path) -> Self {
        Self { dir: git_dir.join("checkrein") }
    }

    pub fn at(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// What is missing or cannot be understood counts as never written.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path(name)).ok()?).ok()
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        self.write_bytes(name, &serde_json::to_vec(value)?)
    }

    /// The error names our folder, since whoever reads it has to repair that.
    pub fn write_bytes(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let named =
            |kind| io::Error::new(kind, format!("cannot write in {}: {kind}", self.dir.display()));
        let written = self.prepare(name).and_then(|path| super::replace(&path, bytes));
        written.map_err(|error| named(error.kind()))
    }

    pub fn remove(&self, name: &str) {
        let _ = fs::remove_file(self.path(name));
    }

    pub fn open_to_append(&self, name: &str) -> io::Result<File> {
        super::private().create(true).append(true).read(true).open(self.prepare(name)?)
    }

    /// The path, with its folder made.
    pub fn prepare(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.path(name);
        let mut folders = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(path.parent().unwrap_or(&self.dir))?;
        Ok(path)
    }

    /// Waits until the lock is free. Where no lock can be made, as on a read-only disk, it goes ahead.
    pub fn lock(&self, name: &str, on_wait: impl FnOnce()) -> Result<Lock, Halt> {
        let file = self.open_to_append(&format!("{name}.lock")).ok();
        let waited =
            file.as_ref().map_or(Ok(false), |file| acquire(|| file.try_lock(), on_wait))?;
        Ok(Lock { file, waited })
    }

    /// The same for any one of `count` locks in `dir`.
    pub fn lock_any(&self, dir: &str, count: usize, on_wait: impl FnOnce()) -> Result<Lock, Halt> {
        let open = |number| self.open_to_append(&format!("{dir}/{number}.lock"));
        let mut files: Vec<_> = (0..count.min(256)).flat_map(open).collect();
        let free = Cell::new(None);
        let attempt = || {
            let is_free = |file: &File| !matches!(file.try_lock(), Err(TryLockError::WouldBlock));
            free.set(files.iter().position(is_free));
            if free.get().is_some() || files.is_empty() {
                Ok(())
            } else {
                Err(TryLockError::WouldBlock)
            }
        };
        let waited = acquire(attempt, on_wait)?;
        Ok(Lock { file: free.get().map(|at| files.swap_remove(at)), waited })
    }

    /// `None` if someone else holds the lock.
    pub fn try_lock(&self, name: &str) -> Option<Lock> {
        let file = self.open_to_append(&format!("{name}.lock")).ok()?;
        file.try_lock().ok().map(|()| Lock { file: Some(file), waited: false })
    }

    pub fn is_locked(&self, name: &str) -> bool {
        File::open(self.path(&format!("{name}.lock")))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Waits until nobody holds the lock.
    pub fn wait_for(&self, name: &str, on_wait: impl FnOnce()) -> Result<(), Halt> {
        match File::open(self.path(&format!("{name}.lock"))) {
            Ok(file) => acquire(|| file.try_lock_shared(), on_wait).map(drop),
            Err(_) => Ok(()),
        }
    }

    /// Deletes what is in `folder` and has not been written for `age`.
    pub fn prune(&self, folder: &str, age: Duration) {
        self.prune_among(folder, age, u64::MAX, |_| true);
    }

    /// The same among the files that `may_go` picks, of which the latest `room` bytes stay.
    pub fn prune_among(&self, dir: &str, age: Duration, room: u64, may_go: impl Fn(&str) -> bool) {
        let entries = disk::entries(self.path(dir));
        let entries = entries.filter(|entry| may_go(&entry.file_name().to_string_lossy()));
        let files = entries.filter_map(|entry| {
            let file = entry.metadata().ok()?;
            Some((file.modified().ok()?.elapsed().unwrap_or_default(), file.len(), entry.path()))
        });
        let (mut files, mut used): (Vec<_>, u64) = (files.collect(), 0);
        files.sort();
        for (elapsed, length, path) in files {
            used = used.saturating_add(length);
            if elapsed > age || used > room {
                let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            }
        }
    }

    /// Returns whether there was anything to delete.
    pub fn delete(&self) -> io::Result<bool> {
        if self.dir.is_dir() { fs::remove_dir_all(&self.dir).map(|()| true) } else { Ok(false) }
    }
}

/// Polls rather than blocks, so that a signal or the deadline can end the wait.
fn acquire(lock: impl Fn() -> Result<(), TryLockError>, wait: impl FnOnce()) -> Result<bool, Halt> {
    let is_taken = || matches!(lock(), Err(TryLockError::WouldBlock));
    if !is_taken() {
        return Ok(false);
    }
    wait();
    loop {
        process::halted().map_or(Ok(()), Err)?;
        thread::sleep(Duration::from_millis(10));
        if !is_taken() {
            return Ok(true);
        }
    }
}
