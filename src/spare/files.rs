//! Making and removing files and links, on every system.

use std::path::Path;
use std::{fs, io};

pub fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(file) if file.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

#[cfg(unix)]
pub fn create(path: &Path, is_executable: bool) -> io::Result<fs::File> {
    use std::os::unix::fs::OpenOptionsExt;
    let mode = if is_executable { 0o777 } else { 0o666 };
    fs::File::options().write(true).create_new(true).mode(mode).open(path)
}

#[cfg(not(unix))]
pub fn create(path: &Path, _: bool) -> io::Result<fs::File> {
    fs::File::create_new(path)
}

#[cfg(unix)]
pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// As git does where links need a privilege.
#[cfg(not(unix))]
pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    fs::write(path, target.as_os_str().as_encoded_bytes())
}
