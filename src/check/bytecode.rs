//! Python takes its bytecode for current if the source has the same size, and a time in the same
//! second. So after two quick edits it may run the first, and broken work would pass.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use bstr::{BString, ByteSlice};

use crate::disk;

/// Removes the bytecode that was made in the second of its changed source's last write.
pub fn remove_doubtful(root: &Path, changes: &[BString]) {
    let sources = changes.iter().filter(|it| it.ends_with(b".py"));
    let sources: HashSet<_> = sources.map(|it| root.join(it.to_path_lossy())).collect();
    for folder in sources.iter().filter_map(|it| it.parent()).collect::<BTreeSet<_>>() {
        for entry in disk::entries(folder.join("__pycache__")) {
            let compiled = entry.path();
            let source =
                folder.join(compiled.file_prefix().unwrap_or_default()).with_extension("py");
            if sources.contains(&source)
                && compiled.extension().is_some_and(|it| it == "pyc")
                && second_of(&compiled) == second_of(&source)
            {
                let _ = fs::remove_file(compiled);
            }
        }
    }
}

fn second_of(file: &Path) -> Option<u64> {
    Some(fs::metadata(file).ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs())
}
