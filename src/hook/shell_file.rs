//! Puts tool folders on the `PATH` of the agent's own shell.

use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;

use crate::shell::quote;

const MARK: &str = " # checkrein\n";

/// The file is kept across compactions and may be shared, so our one line replaces the last.
pub fn put_on_path(file: &Path, folders: &[PathBuf]) -> io::Result<()> {
    let before = match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        read => read?,
    };
    let others = before.lines_with_terminator().filter(|line| !line.ends_with_str(MARK));
    let mut text = others.collect::<Vec<_>>().concat();
    if !folders.is_empty() {
        if !text.is_empty() && !text.ends_with(b"\n") {
            text.push(b'\n');
        }
        let words: String = folders.iter().map(|folder| word(folder) + ":").collect();
        text.extend_from_slice(format!("export PATH={words}\"$PATH\"{MARK}").as_bytes());
    }
    if text == before { Ok(()) } else { fs::write(file, text) }
}

fn word(folder: &Path) -> String {
    let quoted = quote(&folder.to_string_lossy());
    // In Git's bash, the colon of `C:\` would split the folder in two.
    if cfg!(windows) { format!("\"$(cygpath -u {quoted})\"") } else { quoted }
}
