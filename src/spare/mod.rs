//! The spare copy: a checkout of our own under the user's cache folder, in which commands can run on
//! another tree. It reads the repository's objects and borrows nothing else.

mod environment;
mod populate;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use etcetera::BaseStrategy;

pub use environment::borrowed_install;
pub use populate::pretend_changed;

use crate::checkout::Checkout;
use crate::config::{Config, RelativePath};
use crate::digest;
use crate::git::GitError;
use crate::process::Halt;
use crate::setup::{self, Occasion, Problem};
use crate::store::{Lock, State, Tree};
use crate::workspace::{JobError, Progress, Workspace};

/// One for each repository, of those that were used last.
const MOST_COPIES: usize = 6;
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 60 * 60);
const USED: &str = "used";

#[derive(Debug, thiserror::Error)]
pub enum SpareError {
    #[error("there is no cache folder outside the project: set XDG_CACHE_HOME to one")]
    NoFolder,
    #[error("{0} was too large to keep, and has changed since")]
    Lost(String),
    #[error("the spare copy cannot be written: {0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Halted(#[from] Halt),
}

/// Nobody else uses the copy until this is dropped.
pub struct Spare {
    pub workspace: Workspace,
    _lock: Lock,
}

/// What one step did in the copy.
pub struct Installed {
    pub name: String,
    pub took: Option<Duration>,
    pub is_fatal: bool,
    pub failure: Option<Problem>,
}

/// The folder of all copies, and the name of this repository's in it.
fn place(checkout: &Checkout) -> Option<(State, String)> {
    let cache = etcetera::choose_base_strategy().ok()?.cache_dir();
    let name = digest::of_text(checkout.common_dir.as_os_str().as_encoded_bytes())[..16].to_owned();
    Some((State::at(cache.join("checkrein").join("spare")), name))
}

impl Spare {
    /// Waits for the copy, and puts `tree` in it.
    pub fn holding(
        source: &Checkout,
        config: Arc<Config>,
        tree: &Tree,
        progress: &dyn Progress,
    ) -> Result<Self, SpareError> {
        let (copies, name) = place(source).ok_or(SpareError::NoFolder)?;
        let project = source.main_root().unwrap_or(&source.root);
        if [project, &source.root].iter().any(|root| copies.path(&name).starts_with(root)) {
            return Err(SpareError::NoFolder);
        }
        let lock = copies.lock(&name, || progress.waiting("run in the spare copy"))?;
        copies.write_bytes(&format!("{name}/{USED}"), b"")?;
        prune(&copies);

        let root = dunce::canonicalize(copies.path(&name))?.join("copy");
        let checkout = populate::fill(source, &root, tree).or_else(|error| match error {
            // A run that was killed may have left git's own files half-written.
            SpareError::Git(_) | SpareError::Io(_) => {
                fs::remove_dir_all(&root)?;
                populate::fill(source, &root, tree)
            }
            other => Err(other),
        })?;
        let workspace =
            Workspace::in_spare(&checkout, config, environment::overrides(source, &root));
        Ok(Self { workspace, _lock: lock })
    }

    /// Undoes what commands have changed in the tree.
    pub fn restore(&self, source: &Checkout, tree: &Tree) -> Result<(), SpareError> {
        populate::fill(source, self.workspace.root(), tree).map(drop)
    }

    /// Runs the steps that install something, for `folder` and above.
    pub fn set_up(
        &self,
        folder: &RelativePath,
        progress: &dyn Progress,
    ) -> Result<Vec<Installed>, JobError> {
        let Workspace { checkout, config, overrides, .. } = &self.workspace;
        let overrides = environment::without_active_environment(overrides);
        let workspace = Workspace::in_spare(checkout, Arc::clone(config), overrides);
        let summary = setup::run(&workspace, folder, Occasion::Start, progress)?;
        let installed = summary.outcomes.into_iter().map(|outcome| Installed {
            name: outcome.step.name().to_owned(),
            took: outcome.took,
            is_fatal: outcome.is_fatal(),
            failure: outcome.failure,
        });
        Ok(installed.collect())
    }
}

fn prune(copies: &State) {
    let folders = fs::read_dir(copies.path(""))
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.path().is_dir());
    let last_use = |folder: &Path| {
        fs::metadata(folder.join(USED))
            .and_then(|file| file.modified())
            .unwrap_or(SystemTime::UNIX_EPOCH)
    };
    let mut by_age: Vec<_> = folders
        .map(|entry| (last_use(&entry.path()).elapsed().unwrap_or_default(), entry.file_name()))
        .collect();
    by_age.sort();
    for (rank, (age, name)) in by_age.into_iter().enumerate() {
        let name = name.to_string_lossy();
        if (rank >= MOST_COPIES || age > KEPT_FOR)
            && let Some(_lock) = copies.try_lock(&name)
        {
            let _ = fs::remove_dir_all(copies.path(&name));
        }
    }
}

/// Where this repository's copy is, if it has one, and its size in bytes.
pub fn size(checkout: &Checkout) -> Option<(PathBuf, u64)> {
    fn bytes_in(folder: &Path) -> u64 {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| {
                entry
                    .metadata()
                    .ok()
                    .map(|file| if file.is_dir() { bytes_in(&entry.path()) } else { file.len() })
            })
            .sum()
    }
    let (copies, name) = place(checkout)?;
    let folder = Some(copies.path(&name)).filter(|folder| folder.is_dir())?;
    Some((folder.clone(), bytes_in(&folder)))
}

/// Returns whether there was a copy.
pub fn delete(checkout: &Checkout) -> Result<bool, SpareError> {
    let Some((copies, name)) = place(checkout).filter(|(copies, name)| copies.path(name).is_dir())
    else {
        return Ok(false);
    };
    let _lock = copies.lock(&name, || ())?;
    fs::remove_dir_all(copies.path(&name))?;
    copies.remove(&format!("{name}.lock"));
    Ok(true)
}
