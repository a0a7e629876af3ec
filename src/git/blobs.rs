//! The contents of files as they were committed, and patches between folders.

use std::path::Path;

use bstr::{BString, ByteSlice};

use super::{Git, GitError, TIME_LIMIT, succeeded};
use crate::process::{self, Ending};

pub enum Blob {
    Missing,
    /// It is there, but too large to be read, or no file.
    Unread,
    Bytes(Vec<u8>),
}

impl Git<'_> {
    /// One answer for each of `paths`.
    pub fn blobs(
        self,
        commit: &str,
        paths: &[&BString],
        max_bytes: u64,
    ) -> Result<Vec<Blob>, GitError> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // A line break would end the request, so such a file counts as missing.
        let request =
            |path: &&BString| [commit.as_bytes(), b":", &path.replace("\n", "?"), b"\n"].concat();
        let sizes = self.output_for(
            &["cat-file", "--batch-check"],
            &paths.iter().flat_map(request).collect::<Vec<_>>(),
        )?;
        let sizes = sizes.to_str_lossy();
        let is_read = |line: &str| {
            line.split_once(" blob ")
                .and_then(|(_, size)| size.parse::<u64>().ok())
                .filter(|size| *size <= max_bytes)
        };
        let wanted = sizes
            .lines()
            .filter(|line| is_read(line).is_some())
            .flat_map(|line| [line.split(' ').next().unwrap_or_default(), "\n"]);
        let contents =
            self.output_for(&["cat-file", "--batch=-"], wanted.collect::<String>().as_bytes())?;
        let mut rest = contents.as_slice();
        let blobs = sizes.lines().map(|line| match is_read(line) {
            Some(size) => {
                let (record, after) =
                    rest.split_at((size as usize + "-\n\n".len()).min(rest.len()));
                rest = after;
                record
                    .get(2..2 + size as usize)
                    .map_or(Blob::Unread, |bytes| Blob::Bytes(bytes.to_vec()))
            }
            None if line.ends_with(" missing") => Blob::Missing,
            None => Blob::Unread,
        });
        Ok(blobs.collect())
    }

    /// The patch from the folder `a` to the folder `b`, which both lie in `parent`.
    pub fn patch_between_folders(self, parent: &Path) -> Result<String, GitError> {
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
