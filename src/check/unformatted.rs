//! Takes back what a fixer did to lines that it would have changed before the agent's work too.
//! Otherwise one new line in an unformatted file would be buried among hundreds.

use std::fs;

use bstr::BString;

use super::execute::Context;
use super::plan::PlannedRun;
use crate::git::Blob;
use crate::store::{Tree, Trees};
use crate::workspace::Workspace;

/// A fixer's files as it found them.
pub struct Originals<'a> {
    files: Vec<(BString, Vec<u8>)>,
    start: &'a Tree,
}

impl<'a> Originals<'a> {
    pub fn read(workspace: &Workspace, files: &[BString], start: &'a Tree) -> Self {
        let read = |path: &BString| {
            Some((path.clone(), Blob::at(&workspace.checkout.file(path)).bytes()?))
        };
        Self { files: files.iter().filter_map(read).collect(), start }
    }

    /// Runs `fixer` on the files' earlier versions too. Returns the files that are now as they were found.
    pub fn keep_old_layout(self, context: Context, fixer: &PlannedRun) -> Vec<BString> {
        let (Self { mut files, start }, workspace) = (self, context.workspace);
        let on_disk = |path: &BString| workspace.checkout.file(path);
        files.retain(|(path, found)| fs::read(on_disk(path)).is_ok_and(|now| now != *found));
        let paths: Vec<_> = files.iter().map(|(path, _)| path).collect();
        let versions = Trees::of(&workspace.checkout).read(start, &paths).unwrap_or_default();
        // Beside the real file, the earlier version gets the same settings from the fixer.
        let twins = files.iter().zip(versions).filter_map(|((path, found), version)| {
            let (earlier, file) = (version.bytes()?, on_disk(path));
            let ending = format!("_{}", file.file_name()?.display());
            let mut builder = tempfile::Builder::new();
            let twin =
                builder.prefix("checkrein").suffix(&ending).tempfile_in(file.parent()?).ok()?;
            fs::write(&twin, &earlier).ok()?;
            Some((path, found, earlier, twin.into_temp_path()))
        });
        let twins: Vec<_> = twins.collect();
        if twins.is_empty() {
            return Vec::new();
        }
        let names = twins.iter().filter_map(|(.., twin)| twin.strip_prefix(workspace.root()).ok());
        let names = names.map(|name| name.as_os_str().as_encoded_bytes().into()).collect();
        let planned = PlannedRun { files: names, is_aside: true, ..fixer.clone() };
        super::execute::execute(Context { progress: &(), ..context }, &planned);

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
            let merge = || diffy::merge_bytes(&earlier_fixed, &fixed, &earlier).ok();
            let merged = if is_layout { None } else { merge() };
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
