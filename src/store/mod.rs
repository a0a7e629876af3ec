//! What we keep on disk: private state in the git folder, and the disposable cache.

mod by_path;
mod cache;
mod content;
mod state;
mod trees;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

pub use cache::Cache;
pub use content::{Content, FileMap, Stat, is_executable};
pub use state::{Lock, State};
pub use trees::{Tree, TreeId, Trees};

/// How long a session, and what it refers to, is kept after its last use.
pub const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// For a file that only its owner can read.
pub fn private() -> fs::OpenOptions {
    #[cfg_attr(not(unix), expect(unused_mut, reason = "only Unix has modes"))]
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Puts `bytes` at `path` in one step, so that no reader sees half. A link there is replaced.
fn replace(path: &Path, mut bytes: impl io::Read) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    io::copy(&mut bytes, file.as_file_mut())?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// The new text of a file that belongs to the user. It is on the disk, but not yet in its place, so
/// that a full disk can stop a change to several files before the first of them.
pub struct Draft {
    file: NamedTempFile,
    path: PathBuf,
}

impl Draft {
    /// A link is written through, and a file keeps its mode.
    pub fn new(path: &Path, text: impl AsRef<[u8]>) -> io::Result<Self> {
        let linked = || Some(path.parent()?.join(fs::read_link(path).ok()?));
        let path = dunce::canonicalize(path).ok().or_else(linked).unwrap_or(path.to_owned());
        let folder = path.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(&path);
        // Opened in the ordinary way, a new file gets the mode that the user's umask gives.
        let mut file =
            tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        if let Ok(metadata) = fs::metadata(&path) {
            file.as_file().set_permissions(metadata.permissions())?;
        }
        file.as_file_mut().write_all(text.as_ref())?;
        Ok(Self { file, path })
    }

    pub fn put_in_place(self) -> io::Result<()> {
        fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
        self.file.persist(self.path).map(drop).map_err(|failure| failure.error)
    }
}

/// A file name for any text: the text itself where that is safe, else with a hash for the rest.
pub fn file_name(text: &str) -> String {
    let is_safe = |c: &char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(*c);
    let safe: String = text.chars().filter(is_safe).take(64).collect();
    if safe == text && !text.is_empty() {
        safe
    } else {
        format!("{safe}.{}", &crate::digest::of_text(text)[..12])
    }
}
