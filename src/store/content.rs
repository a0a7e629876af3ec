//! What is at a path, in a form that can be compared and stored.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::digest::{self, Digest};

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub enum Content {
    Absent,
    File {
        digest: String,
        is_executable: bool,
    },
    Link(BString),
    /// With its commit, and a digest that also covers its own uncommitted work.
    Submodule {
        commit: String,
        digest: String,
    },
    /// Something that cannot be read, with what can be told of it.
    Unknown(String),
}

pub type FileMap = std::collections::BTreeMap<BString, Content>;

impl Content {
    /// A link is not followed.
    pub fn at(path: &Path) -> Self {
        fs::symlink_metadata(path)
            .map_or(Self::Absent, |metadata| Self::of(path, &metadata, digest::of_file))
    }

    pub fn of(
        path: &Path,
        metadata: &Metadata,
        digest: impl FnOnce(&Path) -> io::Result<String>,
    ) -> Self {
        let content = if metadata.is_symlink() {
            fs::read_link(path)
                .map(|target| Self::Link(target.as_os_str().as_encoded_bytes().into()))
        } else if metadata.is_file() {
            digest(path).map(|digest| Self::File { digest, is_executable: is_executable(metadata) })
        } else {
            Ok(Self::Unknown("no regular metadata".into()))
        };
        content.unwrap_or_else(|_| {
            Self::Unknown(format!("{} {:?}", metadata.len(), metadata.modified().ok()))
        })
    }

    pub fn add_to(&self, key: &mut Digest) {
        match self {
            Self::Absent => key.add("absent"),
            Self::File { digest, is_executable } => key.add([u8::from(*is_executable)]).add(digest),
            Self::Link(target) => key.add("link").add(target),
            Self::Submodule { digest, .. } => key.add("submodule").add(digest),
            Self::Unknown(traits) => key.add("unknown").add(traits),
        };
    }
}

/// Differs after any write to a file, even one that restores its bytes and its modification time.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub struct Stat {
    pub length: u64,
    inode: u64,
    pub written: SystemTime,
}

impl Stat {
    pub fn at(path: &Path) -> Option<Self> {
        fs::symlink_metadata(path).ok().as_ref().map(Self::of)
    }

    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let changed = Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32);
        let written = SystemTime::UNIX_EPOCH + changed;
        Self { length: metadata.len(), inode: metadata.ino(), written }
    }

    #[cfg(not(unix))]
    pub fn of(metadata: &Metadata) -> Self {
        let written = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Self { length: metadata.len(), inode: 0, written }
    }

    /// How much longer another write could still get the same time, since clocks tick in steps.
    pub fn ambiguous_for(&self) -> Duration {
        let since_epoch = self.written.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let step = Duration::from_millis(if since_epoch.subsec_nanos() == 0 { 2000 } else { 20 });
        step.saturating_sub(self.written.elapsed().unwrap_or_default())
    }
}

#[cfg(unix)]
pub fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
pub fn is_executable(_: &Metadata) -> bool {
    false
}
