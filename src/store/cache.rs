//! `cache-dir`: recent passes and full logs. Failing to write it costs time, never a verdict.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use crate::checkout::Checkout;
use crate::config::RelativePath;
use crate::disk;
use crate::git::Git;
use crate::process::Log;

const PASSES: &str = "fingerprint";
const BLOCKS: &str = "blocks";
const LOGS: &str = "logs";
const IGNORE_FILE: &str = ".gitignore";
const IGNORE_TEXT: &str = "# Written by checkrein. This folder is safe to delete.\n*\n";

const ADVICE: &str = "give it a folder of its own in checkrein.toml";

pub struct Cache<'a> {
    checkout: &'a Checkout,
    relative: &'a RelativePath,
    dir: PathBuf,
}

impl<'a> Cache<'a> {
    /// Opens the cache for reading. Git is asked only about a folder that we have not yet claimed.
    pub fn open(checkout: &'a Checkout, relative: &'a RelativePath) -> Result<Self> {
        let cache = Self { checkout, relative, dir: relative.under(&checkout.root) };
        if relative.ancestors().any(|folder| folder.under(&checkout.root).is_symlink()) {
            bail!("cache-dir `{relative}` is refused because it passes through a link: {ADVICE}");
        }
        if cache.dir.exists() && !cache.is_claimed() {
            cache.verify()?;
        }
        Ok(cache)
    }

    /// Makes sure that hiding this folder from git would hide nothing of the user's.
    pub fn verify(&self) -> Result<()> {
        let (folder, git) = (self.relative, Git(self.checkout));
        let is_free = !git.tracks_any_in(folder.as_str())?;
        ensure!(
            is_free,
            "cache-dir `{folder}` is refused because it holds tracked files: {ADVICE}"
        );
        Ok(())
    }

    /// Makes the folder, ignored by git, before anything is written to it.
    pub fn claim(&self) -> Result<()> {
        self.verify()?;
        let ignore_file = self.dir.join(IGNORE_FILE);
        if !ignore_file.exists() && fs::create_dir_all(&self.dir).is_ok() {
            let _ = super::replace(&ignore_file, IGNORE_TEXT.as_bytes());
        }
        Ok(())
    }

    fn is_claimed(&self) -> bool {
        self.read(IGNORE_FILE) == IGNORE_TEXT
    }

    fn read(&self, name: &str) -> String {
        let path = self.dir.join(name);
        let is_plausible =
            fs::symlink_metadata(&path).is_ok_and(|file| file.is_file() && file.len() < 1 << 20);
        is_plausible.then(|| fs::read_to_string(path).ok()).flatten().unwrap_or_default()
    }

    pub fn read_passes(&self) -> String {
        self.read(PASSES)
    }

    pub fn write_passes(&self, text: &str) {
        let _ = super::replace(&self.dir.join(PASSES), text.as_bytes());
    }

    /// A second copy of a session's count of blocks, in case its own file is lost.
    pub fn read_blocks(&self) -> String {
        self.read(BLOCKS)
    }

    pub fn write_blocks(&self, text: Option<&str>) {
        let path = self.dir.join(BLOCKS);
        let _ = text
            .map_or_else(|| fs::remove_file(&path), |text| super::replace(&path, text.as_bytes()));
    }

    /// Starts the log of one step or check afresh.
    pub fn log(&self, job: &str, name: &str) -> Log {
        let folder = self.dir.join(LOGS);
        if folder.is_symlink() || fs::create_dir_all(&folder).is_err() {
            return Log::default();
        }
        let path = folder.join(format!("{job}-{}.log", super::file_name(name)));
        let _ = fs::remove_file(&path);
        let file = super::private().write(true).create_new(true).open(&path);
        Log::new(file.ok().map(|file| (file, path)))
    }

    /// Deletes what we wrote and leaves what checks put there. Returns whether there was any.
    pub fn delete(&self) -> bool {
        if self.verify().is_err() || !self.dir.is_dir() {
            return false;
        }
        let _ = fs::remove_file(self.dir.join(PASSES));
        self.write_blocks(None);
        let logs = self.dir.join(LOGS);
        for entry in disk::entries(&logs).filter(|_| !logs.is_symlink()) {
            let name = entry.file_name().to_string_lossy().into_owned();
            if (name.starts_with("check-") || name.starts_with("setup-")) && name.ends_with(".log")
            {
                let _ = fs::remove_file(entry.path());
            }
        }
        let _ = fs::remove_dir(logs);
        // What remains must stay hidden from git.
        if self.is_claimed() && fs::read_dir(&self.dir).is_ok_and(|entries| entries.count() == 1) {
            let _ = fs::remove_file(self.dir.join(IGNORE_FILE));
            for folder in self.relative.ancestors().filter(|folder| !folder.is_root()) {
                let _ = fs::remove_dir(folder.under(&self.checkout.root));
            }
        }
        true
    }
}
