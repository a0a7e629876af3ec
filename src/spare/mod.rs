//! The spare copy: a checkout of our own under the user's cache folder, in which commands can run on
//! another tree. It reads the repository's objects, and changes nothing outside itself.

pub mod carry;
mod copies;
mod environment;
mod files;
mod populate;
mod python;
mod repository;
mod surroundings;
pub mod worktree;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use anyhow::{Context, Result, bail, ensure};
use bstr::{BString, ByteSlice};
use itertools::Itertools;
use tempfile::TempDir;

use crate::checkout::Checkout;
use crate::config::RelativePath;
use crate::git::{Git, GitError};
use crate::process::interrupted;
use crate::setup::{self, Occasion};
use crate::store::{Content, Lock, State, Tree, Trees};
use crate::workspace::{Original, Progress, Workspace};
pub use copies::{delete, prune, size};
pub use populate::pretend_changed;

const COPY: &str = "copy";
/// Lists the ignored files that were put in, so that they go even after a kill.
const CARRIED: &str = "carried.json";

const NO_FOLDER: &str = "there is no cache folder outside the project: set XDG_CACHE_HOME to one";

/// What to put in the copy.
#[derive(Clone, Copy)]
pub struct Contents<'a> {
    pub tree: &'a Tree,
    /// The ignored files that go with it.
    pub ignored: &'a Tree,
}

/// Nobody else uses the copy until this is dropped.
pub struct Spare {
    pub workspace: Workspace,
    /// Holds the copy and its own folders.
    home: PathBuf,
    temporary: Option<TempDir>,
    _lock: Lock,
}

/// Whether a run could begin without waiting for another one, or for a first install.
pub fn is_at_hand(source: &Workspace) -> bool {
    copies::place(&source.checkout).is_some_and(|(copies, name)| {
        let is_installed = copies.path(&name).join(COPY).join(".git/checkrein").is_dir();
        !copies.is_locked(&name)
            && (is_installed || !source.config.setup.iter().any(setup::installs))
    })
}

impl Spare {
    /// Waits for the copy, and fills it.
    pub fn holding(source: &Workspace, content: Contents, progress: &dyn Progress) -> Result<Self> {
        let checkout = source.original().clone();
        let (copies, name) = copies::place(&checkout).context(NO_FOLDER)?;
        // A commit that is judged in the copy has its earlier run beside it.
        let name = if source.copy_of.is_some() { name + copies::SECOND } else { name };
        let project = checkout.main_root().unwrap_or(&checkout.root);
        let is_inside = |root: &Path| copies.path(&name).starts_with(root);
        ensure!(!is_inside(project) && !is_inside(&checkout.root), NO_FOLDER);
        let lock = copies.lock(&name, || progress.waiting("run in a copy"))?;
        copies.write_bytes(&format!("{name}/{}", copies::USED), b"")?;
        // Another user may have made the folder a moment before we did.
        let (now, _) = copies::place(&checkout).context(NO_FOLDER)?;
        ensure!(now.path("") == copies.path(""), NO_FOLDER);
        prune();
        let home = dunce::canonicalize(copies.path(&name))?;
        let (root, git_dir) = (home.join(COPY), home.join(COPY).join(".git"));
        let (isolation, temporary) = environment::isolation(&checkout, &home, &root)?;
        surroundings::link_neighbours(&checkout, &home, &root);
        let copy = Checkout { root, git_dir: git_dir.clone(), common_dir: git_dir };
        let original = Original { checkout, isolation };
        let workspace = Workspace::in_spare(&copy, Arc::clone(&source.config), original);
        let spare = Self { workspace, home, temporary, _lock: lock };
        match spare.fill(content) {
            // A run that was killed may have left git's own files half-written.
            Err(error) if (error.is::<GitError>() || error.is::<io::Error>()) && !interrupted() => {
                files::remove(spare.workspace.root())?;
                spare.fill(content)
            }
            filled => filled,
        }?;
        Ok(spare)
    }

    /// Also undoes what commands have changed in the tree.
    pub fn fill(&self, Contents { tree, ignored }: Contents) -> Result<()> {
        let (source, root) = (self.workspace.original(), self.workspace.root());
        self.remove_carried();
        let isolation = self.workspace.isolation().expect("this is the spare copy");
        populate::fill(source, root, tree, isolation)?;
        if ignored.files.is_empty() {
            return Ok(());
        }
        let tracked = Git(&self.workspace.checkout).tracked()?;
        let mut tracked: std::collections::HashSet<_> = tracked.paths().collect();
        Git(source).unwatched()?.iter().for_each(|name| _ = tracked.remove(name.as_bytes()));
        let is_free =
            |name: &BString| !tracked.contains(&name[..]) && !tree.files.contains_key(name);
        let carried: Vec<_> = ignored.files.iter().filter(|(name, _)| is_free(name)).collect();
        let names: Vec<_> = carried.iter().map(|(name, _)| name).collect();
        State::at(self.home.clone()).write(CARRIED, &names)?;
        self.remove_files(names.into_iter().copied());
        for (name, content) in carried {
            let Content::File { digest, is_executable } = content else { continue };
            let kept = Trees::of(source).kept_file(name, digest)?;
            if carry::copy_privately(&kept, root, name)? && *is_executable {
                carry::make_executable(&fs::File::open(root.join(name.to_path_lossy()))?)?;
            }
        }
        Ok(())
    }

    /// Stages all that `tree` adds to its commit, for the tools that ask git.
    pub fn stage(&self, tree: &Tree) -> Result<()> {
        let names = tree.files.keys().flat_map(|name| [&name[..], b"\0"].concat());
        let args = "-c core.hooksPath=/dev/null update-index -z --add --remove --replace --stdin";
        self.workspace.git().output_for(&args.split(' ').collect_vec(), &names.collect_vec())?;
        Ok(())
    }

    fn remove_carried(&self) {
        let state = State::at(self.home.clone());
        self.remove_files(state.read::<Vec<BString>>(CARRIED).iter().flatten());
        state.remove(CARRIED);
    }

    fn remove_files<'a>(&self, names: impl Iterator<Item = &'a BString>) {
        let root = self.workspace.root();
        for name in names.map(|name| name.to_path_lossy()) {
            if !name.ancestors().skip(1).any(|folder| root.join(folder).is_symlink()) {
                let _ = fs::remove_file(root.join(name));
            }
        }
    }

    /// Runs the steps that install something, for `folder` and above.
    pub fn set_up(
        &self,
        folder: &RelativePath,
        occasion: Occasion,
        progress: &dyn Progress,
    ) -> Result<setup::Summary<'_>> {
        python::provide(&self.workspace, &self.home.join("own/python"));
        let summary = setup::run(&self.workspace, folder, occasion, progress, &[])?;
        if summary.has_run() {
            repository::configure(self.workspace.original(), &self.workspace.checkout)?;
        }
        Ok(summary)
    }

    /// The same, where the failure of a required step is an error.
    pub fn install(
        &self,
        folder: &RelativePath,
        occasion: Occasion,
        progress: &dyn Progress,
    ) -> Result<()> {
        let summary = self.set_up(folder, occasion, progress)?;
        let Some((step, problem)) = summary.fatal() else { return Ok(()) };
        let log = problem.log.as_ref().map(|log| format!("; see {}", log.display()));
        let cause = format!("{}: {}{}", problem.cause, problem.gist, log.unwrap_or_default());
        bail!("setup step `{}` failed in a copy of the project ({cause})", step.name())
    }

    /// Gives commands a home in which what `said` names starts out empty, and is theirs to write.
    /// Returns whether it names anything in the user's.
    pub fn shadow_home(&mut self, said: &str) -> bool {
        let shadow = self.home.join("own/home");
        let is_needed = surroundings::shadow_home(&shadow, said).is_some();
        if let Some(original) = self.workspace.copy_of.as_mut().filter(|_| is_needed) {
            original.isolation.variables.insert("HOME".to_owned(), Some(shadow.into()));
        }
        is_needed
    }

    /// `output`, as it would read if the copy had no temporary folder and no home of its own.
    pub fn as_in_checkout(&self, output: &str) -> String {
        let temporary = self.temporary.as_ref().map(|own| (own.path().to_owned(), env::temp_dir()));
        let home = env::home_dir().map(|home| (self.home.join("own/home"), home));
        let folders = temporary.into_iter().chain(home);
        folders.fold(output.to_owned(), |text, (own, real)| {
            text.replace(&*own.to_string_lossy(), &real.to_string_lossy())
        })
    }
}

impl Drop for Spare {
    fn drop(&mut self) {
        self.remove_carried();
    }
}
