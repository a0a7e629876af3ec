//! The contents of files as they were committed, and patches between folders.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::{Git, Result, TIME_LIMIT, succeeded};
use crate::process::{self, Ending};

/// So many fit on a command line under Windows too.
const PATHS_PER_CALL: usize = 100;
/// A name that no object has, to which git answers "missing".
const NO_OBJECT: &str = "..";

pub enum Blob {
    Missing,
    /// It is there, but too large to be read, or no file.
    Unread,
    Bytes(Vec<u8>),
}

/// A larger file is neither copied nor compared line by line.
pub const MAX_FILE_BYTES: u64 = 8 << 20;

impl Blob {
    pub fn bytes(self) -> Option<Vec<u8>> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }
    /// A file on the disk. A link is not followed.
    pub fn at(file: &Path) -> Self {
        match fs::symlink_metadata(file) {
            Ok(found) if found.is_file() && found.len() <= MAX_FILE_BYTES => {
                fs::read(file).map_or(Self::Unread, Self::Bytes)
            }
            Ok(_) => Self::Unread,
            Err(_) => Self::Missing,
        }
    }
}

impl Git<'_> {
    /// One answer for each of `paths`.
    pub fn blobs(self, commit: &str, paths: &[&BString]) -> Result<Vec<Blob>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let ids = self.object_ids(commit, paths)?;
        self.objects(paths.iter().map(|path| ids.get(*path).map_or(NO_OBJECT, |id| id)))
    }

    pub fn objects<'i>(self, ids: impl Iterator<Item = &'i str>) -> Result<Vec<Blob>> {
        let request = ids.flat_map(|id| [id, "\n"]);
        let sizes = self
            .output_for(&["cat-file", "--batch-check"], request.collect::<String>().as_bytes())?;
        let sizes = sizes.to_str_lossy();
        let is_read = |line: &str| {
            line.split_once(" blob ")?.1.parse::<u64>().ok().filter(|size| *size <= MAX_FILE_BYTES)
        };
        let wanted = sizes.lines().filter(|line| is_read(line).is_some());
        let wanted = wanted.flat_map(|line| [line.split(' ').next().unwrap_or_default(), "\n"]);
        let contents =
            self.output_for(&["cat-file", "--batch=-"], wanted.collect::<String>().as_bytes())?;
        let mut rest = contents.as_slice();
        let blobs = sizes.lines().map(|line| match is_read(line) {
            Some(size) => {
                let (record, after) =
                    rest.split_at((size as usize + "-\n\n".len()).min(rest.len()));
                rest = after;
                let bytes = record.get(2..2 + size as usize);
                bytes.map_or(Blob::Unread, |bytes| Blob::Bytes(bytes.to_vec()))
            }
            None if line.ends_with(" missing") => Blob::Missing,
            None => Blob::Unread,
        });
        Ok(blobs.collect())
    }

    /// Asked for `commit:path`, git would unpack a folder's whole list again for each of its files.
    fn object_ids(self, commit: &str, paths: &[&BString]) -> Result<HashMap<BString, String>> {
        let mut ids = HashMap::new();
        for batch in paths.chunks(PATHS_PER_CALL) {
            let mut command = self.command(&["--literal-pathspecs", "ls-tree", "-t", "-z", commit]);
            command.arg("--").args(batch.iter().map(|path| path.to_os_str_lossy()));
            let listing = succeeded(&["ls-tree"], process::capture(command, TIME_LIMIT))?;
            ids.extend(listing.split_str("\0").filter_map(|entry| {
                let (fields, path) = entry.split_once_str("\t")?;
                Some((path.into(), fields.rsplit_once_str(" ")?.1.to_str_lossy().into()))
            }));
        }
        Ok(ids)
    }

    /// The patch from the folder `a` to the folder `b`, which both lie in `parent`.
    pub fn patch_between_folders(self, parent: &Path) -> Result<String> {
        let args = "-c core.quotePath=false diff --no-index --no-prefix --no-color --no-ext-diff --no-textconv \
                    --find-renames --unified=0 --ignore-cr-at-eol --histogram a b";
        let mut command = self.command(&args.split(' ').collect::<Vec<_>>());
        command.current_dir(parent);
        let mut captured = process::capture(command, TIME_LIMIT);
        if captured.ending == Ending::Exited(1) {
            captured.ending = Ending::Exited(0);
        }
        let patch = succeeded(&["diff"], captured)?;
        let folders = [("\nrename from a/", "\nrename from "), ("\nrename to b/", "\nrename to ")];
        Ok(folders.iter().fold(patch.to_str_lossy().into_owned(), |patch, (with, without)| {
            patch.replace(with, without)
        }))
    }
}
