//! Has the kernel keep a command out of some folders. Only Linux can do that, with Landlock.

use std::path::PathBuf;

#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Landlock reads it"))]
pub struct Confinement {
    /// No file in these can be read or written.
    pub hidden: Vec<PathBuf>,
    /// These can be read even where they lie in a hidden folder.
    pub readable: Vec<PathBuf>,
    /// Nothing else can be written.
    pub writable: Vec<PathBuf>,
    /// These cannot be written even where they lie in a writable folder.
    pub protected: Vec<PathBuf>,
}

#[cfg(not(target_os = "linux"))]
impl Confinement {
    pub fn start<T: Send>(&self, spawn: impl FnOnce() -> T + Send) -> T {
        spawn()
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::path::{Path, PathBuf};
    use std::{panic, thread};

    use landlock::{
        ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
        RulesetError, path_beneath_rules,
    };

    use super::Confinement;
    use crate::trace::trace;

    /// The first version that also governs truncation. An older kernel enforces what it knows.
    const VERSION: ABI = ABI::V3;

    impl Confinement {
        /// Landlock binds a thread and all that it starts, so `spawn` gets a thread of its own.
        pub fn start<T: Send>(&self, spawn: impl FnOnce() -> T + Send) -> T {
            let confined = || {
                if let Err(error) = self.bind_this_thread() {
                    trace!("running without Landlock: {error}");
                }
                spawn()
            };
            thread::scope(|scope| scope.spawn(confined).join())
                .unwrap_or_else(|cause| panic::resume_unwind(cause))
        }

        fn bind_this_thread(&self) -> Result<(), RulesetError> {
            let mut readable = self.readable.clone();
            all_but(Path::new("/"), &self.hidden, &mut readable);
            let unwritable = [&self.hidden[..], &self.protected].concat();
            let mut writable = Vec::new();
            for folder in self.writable.iter().filter_map(|folder| folder.canonicalize().ok()) {
                all_but(&folder, &unwritable, &mut writable);
            }
            // Before its second version, Landlock refuses every rename between folders, which compilers need.
            Ruleset::default()
                .set_compatibility(CompatLevel::HardRequirement)
                .handle_access(AccessFs::Refer)?
                .set_compatibility(CompatLevel::BestEffort)
                .handle_access(AccessFs::from_all(VERSION))?
                .create()?
                // Tools list every folder above their own.
                .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
                .add_rules(path_beneath_rules(readable, AccessFs::from_read(VERSION)))?
                .add_rules(path_beneath_rules(writable, AccessFs::from_all(VERSION)))?
                .restrict_self()
                .map(drop)
        }
    }

    /// Landlock can only allow, so a folder with an exception in it is allowed entry by entry.
    fn all_but(path: &Path, exceptions: &[PathBuf], allowed: &mut Vec<PathBuf>) {
        if exceptions.iter().any(|exception| path.starts_with(exception)) {
            return;
        }
        if !exceptions.iter().any(|exception| exception.starts_with(path)) {
            return allowed.push(path.to_owned());
        }
        for entry in crate::disk::entries(path) {
            // A rule for a link would apply to its target.
            if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                all_but(&entry.path(), exceptions, allowed);
            }
        }
    }
}
