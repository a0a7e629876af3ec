//! Hands tool folders and variables to the agent's own shell.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use bstr::ByteSlice;

use crate::process::Tools;
use crate::shell::quote;

const MARK: &str = " # checkrein\n";

/// The file is kept across compactions and may be shared, so our lines replace those that we wrote before.
pub fn share(file: &Path, tools: &Tools, functions: Option<&Path>) -> io::Result<()> {
    let Tools { folders, variables } = tools;
    let before = match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        read => read?,
    };
    let others = before.lines_with_terminator().filter(|line| !line.ends_with_str(MARK));
    let mut text = others.collect::<Vec<_>>().concat();
    if !(text.is_empty()
        || text.ends_with(b"\n")
        || (folders.is_empty() && variables.is_empty() && functions.is_none()))
    {
        text.push(b'\n');
    }
    for (name, value) in variables {
        text.extend_from_slice(format!("export {name}={}{MARK}", quote(value)).as_bytes());
    }
    if !folders.is_empty() {
        let words: String = folders.iter().map(|folder| word(folder) + ":").collect();
        text.extend_from_slice(format!("export PATH={words}\"$PATH\"{MARK}").as_bytes());
    }
    if let Some(file) = functions.map(word) {
        text.extend_from_slice(format!("[ ! -r {file} ] || . {file}{MARK}").as_bytes());
    }
    if text == before {
        return Ok(());
    }
    crate::store::private().write(true).create(true).truncate(true).open(file)?.write_all(&text)
}

fn word(folder: &Path) -> String {
    let quoted = quote(&folder.to_string_lossy());
    // In Git's bash, the colon of `C:\` would split the folder in two.
    if cfg!(windows) { format!("\"$(cygpath -u {quoted})\"") } else { quoted }
}
