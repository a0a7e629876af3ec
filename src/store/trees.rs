//! Work trees as they once were: a commit, and copies of the files that differed from it.
//!
//! They are kept in our own folder, so git's index, stash, refs and objects stay as they are.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{Content, FileMap, KEPT_FOR, State};
use crate::checkout::Checkout;
use crate::digest::{self, Digest};
use crate::git::{Blob, Difference, Git, MAX_FILE_BYTES};

const FOLDER: &str = "trees";
/// A file past these limits is not copied. It can be had for as long as the checkout has it.
const MAX_TREE_BYTES: u64 = 128 << 20;
const MAX_FILES: usize = 5000;
const ALL_BYTES: u64 = 512 << 20;
const UNUSED_BYTES: u64 = 16 << 20;
const UNUSED_FOR: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Deserialize, Serialize)]
pub struct Tree {
    pub commit: String,
    #[serde(with = "super::by_path")]
    pub files: FileMap,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct TreeId(String);

impl Tree {
    pub fn of_commit(commit: String) -> Self {
        Self { commit, files: BTreeMap::new() }
    }

    pub fn id(&self) -> TreeId {
        let mut key = Digest::default();
        key.add(&self.commit);
        self.files.iter().for_each(|(path, content)| content.add_to(key.add(path)));
        TreeId(key.finish())
    }
}

/// One store serves all work trees of a repository.
pub struct Trees<'a> {
    checkout: &'a Checkout,
    state: State,
}

impl<'a> Trees<'a> {
    pub fn of(checkout: &'a Checkout) -> Self {
        Self { checkout, state: State::in_git_dir(&checkout.common_dir) }
    }

    /// `tree` must be what the checkout holds now.
    pub fn save(&self, tree: &Tree) -> io::Result<TreeId> {
        let mut room = MAX_TREE_BYTES;
        for (path, content) in tree.files.iter().take(MAX_FILES) {
            let Content::File { digest, .. } = content else { continue };
            let source = self.checkout.file(path);
            let length = fs::metadata(&source).map_or(u64::MAX, |file| file.len());
            if length > MAX_FILE_BYTES.min(room) {
                continue;
            }
            room -= length;
            if !self.renew(digest) {
                self.add(&fs::read(source)?)?;
            }
        }
        self.save_listing(tree)
    }

    /// Stores which content each file has, but no content.
    pub fn save_listing(&self, tree: &Tree) -> io::Result<TreeId> {
        let id = tree.id();
        if !self.renew(&format!("{}.json", id.0)) {
            self.state.write(&format!("{FOLDER}/{}.json", id.0), tree)?;
        }
        Ok(id)
    }

    /// Keeps a file that is used again from being pruned. Returns whether it is there.
    fn renew(&self, name: &str) -> bool {
        let file = File::options().append(true).open(self.copy_of(name));
        file.and_then(|file| file.set_modified(SystemTime::now())).is_ok()
    }

    pub fn load_any(&self, id: &Option<TreeId>) -> Option<Tree> {
        self.load(id.as_ref()?)
    }

    pub fn load(&self, id: &TreeId) -> Option<Tree> {
        self.state.read(&format!("{FOLDER}/{}.json", id.0))
    }

    /// A file that holds the content with this digest: our copy, or the checkout's if it is unchanged.
    pub fn file_with(&self, path: &BString, digest: &str) -> Option<PathBuf> {
        let is_unchanged = |file: &PathBuf| digest::of_file(file).is_ok_and(|now| now == digest);
        let copy = Some(self.copy_of(digest)).filter(|copy| copy.is_file());
        copy.or_else(|| Some(self.checkout.file(path)).filter(is_unchanged))
    }

    pub fn kept_file(&self, path: &BString, digest: &str) -> Result<PathBuf> {
        let lost = || anyhow!("{path} was too large to keep, and has changed since");
        self.file_with(path, digest).ok_or_else(lost)
    }

    /// What `tree` has at each of `paths`.
    pub fn read(&self, tree: &Tree, paths: &[&BString]) -> Result<Vec<Blob>> {
        let committed = Git(self.checkout).blobs(&tree.commit, paths)?;
        let blobs =
            paths.iter().zip(committed).map(|(path, committed)| match tree.files.get(*path) {
                None => committed,
                Some(Content::Absent) => Blob::Missing,
                Some(Content::File { digest, .. }) => {
                    self.file_with(path, digest).map_or(Blob::Unread, |file| Blob::at(&file))
                }
                Some(_) => Blob::Unread,
            });
        Ok(blobs.collect())
    }

    /// Stores a file's content, and returns its digest.
    pub fn add(&self, bytes: &[u8]) -> io::Result<String> {
        let digest = digest::of_text(bytes);
        self.state.write_bytes(&format!("{FOLDER}/{digest}"), bytes)?;
        Ok(digest)
    }

    /// Stores a file of any size.
    pub fn keep(&self, file: &Path) -> io::Result<Content> {
        let content = Content::at(file);
        if let Content::File { digest, .. } = &content {
            super::replace(&self.state.prepare(&format!("{FOLDER}/{digest}"))?, File::open(file)?)?;
        }
        Ok(content)
    }

    /// What git has for each of `entries`. With `keeps`, their contents are stored too.
    pub fn of_git(&self, entries: &[Difference], keeps: bool) -> Result<FileMap> {
        let mut files = FileMap::new();
        for batch in entries.chunks(1000) {
            let blobs = Git(self.checkout).objects(batch.iter().map(|it| &*it.object))?;
            for (entry, blob) in batch.iter().zip(blobs) {
                let object = || entry.object.clone();
                let content = match blob {
                    _ if entry.is_deleted => Content::Absent,
                    _ if entry.is_submodule => {
                        Content::Submodule { commit: object(), digest: object() }
                    }
                    Blob::Bytes(target) if entry.is_link => Content::Link(target.into()),
                    Blob::Bytes(bytes) => {
                        let digest = if keeps { self.add(&bytes)? } else { digest::of_text(bytes) };
                        Content::File { digest, is_executable: entry.is_executable }
                    }
                    Blob::Missing | Blob::Unread => Content::Unknown(object()),
                };
                files.insert(entry.path.clone(), content);
            }
        }
        Ok(files)
    }

    /// Keeps what the trees in `live` need. Of the rest a little stays, since another process may
    /// just have saved it.
    pub fn prune(&self, live: &[TreeId]) {
        let mut needed = HashSet::new();
        for id in live {
            let files = self.load(id).into_iter().flat_map(|tree| tree.files.into_values());
            needed.extend(files.filter_map(|content| match content {
                Content::File { digest, .. } => Some(digest),
                _ => None,
            }));
            needed.insert(format!("{}.json", id.0));
        }
        self.state.prune_among(FOLDER, UNUSED_FOR, UNUSED_BYTES, |name| !needed.contains(name));
        self.state.prune_among(FOLDER, KEPT_FOR, ALL_BYTES, |_| true);
    }

    fn copy_of(&self, digest: &str) -> PathBuf {
        self.state.path(FOLDER).join(digest)
    }
}
