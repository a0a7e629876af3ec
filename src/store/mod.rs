//! What we keep on disk: private state in the git folder, and the disposable cache.

mod cache;
mod state;

use std::fs;
use std::io::{self, Write};
use std::path::Path;

pub use cache::{Cache, CacheError};
pub use state::{Lock, State};

/// Puts `bytes` at `path` in one step, so that no reader sees half. A link there is replaced.
fn replace(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    if let Some(permissions) = permissions {
        file.as_file().set_permissions(permissions)?;
    }
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Writes a file that belongs to the user: through a link, and with the mode that it had.
pub fn write_user_file(path: &Path, text: &str) -> io::Result<()> {
    match dunce::canonicalize(path) {
        Ok(real) => replace(&real, text.as_bytes(), Some(fs::metadata(&real)?.permissions())),
        Err(_) => {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            fs::write(path, text)
        }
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
