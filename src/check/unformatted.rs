//! Takes back what a fixer did to lines that it would have changed before the agent's work too.
//! Otherwise one new line in an unformatted file would be buried among hundreds.

use std::fs;
use std::path::Path;

use bstr::{BString, ByteSlice};

use crate::git::{Blob, MAX_FILE_BYTES};
use crate::store::{Tree, Trees};
use crate::workspace::Workspace;

/// A fixer's files as it found them.
pub struct Originals(Vec<(BString, Vec<u8>)>);

impl Originals {
    pub fn read(root: &Path, files: &[BString]) -> Self {
        let is_small = |file: &Path| fs::metadata(file).is_ok_and(|it| it.len() <= MAX_FILE_BYTES);
        let read = |path: &BString| {
            let file = Some(root.join(path.to_path_lossy())).filter(|file| is_small(file))?;
            Some((path.clone(), fs::read(file).ok()?))
        };
        Self(files.iter().filter_map(read).collect())
    }

    /// `fix` runs the fixer on other files. Returns those that are now as they were found.
    pub fn keep_old_layout(
        mut self,
        workspace: &Workspace,
        start: &Tree,
        fix: impl FnOnce(Vec<BString>),
    ) -> Vec<BString> {
        let on_disk = |path: &BString| workspace.root().join(path.to_path_lossy());
        self.0.retain(|(path, found)| fs::read(on_disk(path)).is_ok_and(|now| now != *found));
        let paths: Vec<_> = self.0.iter().map(|(path, _)| path).collect();
        let versions = Trees::of(&workspace.checkout).read(start, &paths).unwrap_or_default();
        // Beside the real file, the earlier version gets the same settings from the fixer.
        let twins = self.0.iter().zip(versions).filter_map(|((path, found), version)| {
            let (Blob::Bytes(earlier), file) = (version, on_disk(path)) else { return None };
            let ending = format!("_{}", file.file_name()?.display());
            let twin = tempfile::Builder::new()
                .prefix("checkrein")
                .suffix(&ending)
                .tempfile_in(file.parent()?)
                .ok()?;
            fs::write(&twin, &earlier).ok()?;
            Some((path, found, earlier, twin.into_temp_path()))
        });
        let twins: Vec<_> = twins.collect();
        if twins.is_empty() {
            return Vec::new();
        }
        let names = twins.iter().filter_map(|(.., twin)| twin.strip_prefix(workspace.root()).ok());
        fix(names.map(|name| name.as_os_str().as_encoded_bytes().into()).collect());

        let mut restored = Vec::new();
        for (path, found, earlier, twin) in twins {
            let (Ok(earlier_fixed), Ok(fixed)) = (fs::read(&twin), fs::read(on_disk(path))) else {
                continue;
            };
            if earlier_fixed == earlier {
                continue;
            }
            // A fix that is more than layout may be needed in the agent's lines, so it stays there.
            let is_layout = words(&earlier).eq(words(&earlier_fixed));
            let merged = if is_layout {
                None
            } else {
                diffy::merge_bytes(&earlier_fixed, &fixed, &earlier).ok()
            };
            let wanted = merged.as_ref().unwrap_or(found);
            if fs::write(on_disk(path), wanted).is_ok() && wanted == found {
                restored.push(path.clone());
            }
        }
        restored
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &u8> {
    text.iter().filter(|byte| byte.is_ascii_alphanumeric())
}
