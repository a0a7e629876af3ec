//! A checkout with its configuration and state: what every job is handed.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use crate::checkout::Checkout;
use crate::config::{Config, ConfigError, FILE_NAME, RelativePath, Rule};
use crate::git::Git;
use crate::process::{Halt, Isolation, Nesting, Script, Tools, Variables};
use crate::store::{Cache, State};

/// The jobs' names, as in `CHECKREIN_SKIP`, the journal and the locks.
pub const SETUP: &str = "setup";
pub const GUARD: &str = "guard";
pub const CHECK: &str = "check";

pub const SLOT: &str = "CHECKREIN_SLOT";

pub struct Workspace {
    pub checkout: Checkout,
    pub config: Arc<Config>,
    pub state: State,
    pub nesting: Nesting,
    /// Set if this is the spare copy, where no agent works.
    pub copy_of: Option<Original>,
    /// The checkout holds a stranger's commits, so nothing of it may run.
    pub is_untrusted: bool,
    skipped: Vec<String>,
}

/// The checkout that the spare copy stands in for.
pub struct Original {
    pub checkout: Checkout,
    pub isolation: Isolation,
}

impl Workspace {
    /// `None` without a configuration. A linked worktree that has none uses the main checkout's.
    pub fn open(checkout: &Checkout) -> Result<Option<Self>, ConfigError> {
        let config = match checkout.main_root() {
            Some(main) if checkout.root.join(FILE_NAME).exists() => {
                Config::load_beside(&checkout.root, main)?
            }
            Some(main) => Config::load(main)?
                .map_or_else(|| Config::load(&checkout.root), |it| Ok(Some(it)))?,
            None => Config::load(&checkout.root)?,
        };
        Ok(config.map(|config| Self::with_config(checkout, config.into())))
    }

    /// The workspace anew, if a file of `extends` was missing and is there now.
    pub fn reopened(&self) -> Option<Self> {
        if self.config.missing.is_empty() || self.is_untrusted {
            return None;
        }
        Self::open(&self.checkout).ok()?.filter(|it| it.config.missing != self.config.missing)
    }

    pub fn with_config(checkout: &Checkout, config: Arc<Config>) -> Self {
        let (state, nesting) = (State::in_git_dir(&checkout.git_dir), Nesting::inherited());
        let (checkout, skipped) = (checkout.clone(), skip_list());
        Self { checkout, config, state, nesting, copy_of: None, is_untrusted: false, skipped }
    }

    pub fn in_spare(copy: &Checkout, config: Arc<Config>, original: Original) -> Self {
        Self { copy_of: Some(original), ..Self::with_config(copy, config) }
    }

    pub fn isolation(&self) -> Option<&Isolation> {
        self.copy_of.as_ref().map(|original| &original.isolation)
    }

    /// The checkout that people work in: this one, or the one that this is a copy of.
    pub fn original(&self) -> &Checkout {
        self.copy_of.as_ref().map_or(&self.checkout, |original| &original.checkout)
    }

    /// None while the guard is turned off.
    pub fn rules(&self) -> &[Rule] {
        if self.skips(GUARD) { &[] } else { &self.config.deny }
    }

    pub fn original_state(&self) -> State {
        State::in_git_dir(&self.original().git_dir)
    }

    /// What all work trees of the repository share.
    pub fn shared_state(&self) -> State {
        State::in_git_dir(&self.original().common_dir)
    }

    pub fn root(&self) -> &Path {
        &self.checkout.root
    }

    pub fn git(&self) -> Git<'_> {
        Git(&self.checkout)
    }

    pub fn cache(&self) -> Result<Cache<'_>> {
        Cache::open(&self.checkout, &self.config.cache_dir)
    }

    /// 0 in the main checkout. Each other one, and the spare copy, keeps the lowest number that was free.
    pub fn slot(&self) -> usize {
        if !self.checkout.is_linked() && self.copy_of.is_none() {
            return 0;
        }
        let (state, own) = (self.shared_state(), Some(self.root().to_owned()));
        let _lock = state.lock("slots", || ());
        let mut holders: Vec<Option<PathBuf>> = state.read("slots.json").unwrap_or_default();
        if !holders.contains(&own) {
            match holders.iter_mut().find(|it| it.as_ref().is_none_or(|root| !root.exists())) {
                Some(free) => free.clone_from(&own),
                None => holders.push(own.clone()),
            }
            let _ = state.write("slots.json", &holders);
        }
        holders.iter().position(|it| *it == own).map_or(0, |at| at + 1)
    }

    /// A command of the configuration's, to run in this checkout.
    pub fn script<'a>(
        &'a self,
        text: &'a str,
        dir: &'a Path,
        env: &'a Variables,
        tools: &'a Tools,
    ) -> Script<'a> {
        let (nesting, isolation) = (self.nesting.clone(), self.isolation());
        Script { text, dir, env, tools, nesting, isolation, mark_if_forced: None }
    }

    /// `env` as a step or a check gets it.
    pub fn with_slot(&self, env: &Variables) -> Variables {
        env.clone().into_iter().chain([(SLOT.to_owned(), self.slot().to_string())]).collect()
    }

    /// The roots of the other work trees that lie inside this one.
    pub fn nested_worktrees(&self) -> Vec<PathBuf> {
        let roots = self.checkout.siblings().into_iter().map(|other| other.root);
        roots.filter(|root| root.starts_with(self.root())).collect()
    }

    pub fn has_only_new(&self) -> bool {
        self.config.check.iter().any(|check| check.is_only_new())
    }

    /// Whether this job, step or check is turned off.
    pub fn skips(&self, name: &str) -> bool {
        (self.is_untrusted && name != GUARD) || self.skipped.iter().any(|skipped| skipped == name)
    }

    /// Whether this job, step or check is what started us.
    pub fn is_inside(&self, name: &str) -> bool {
        self.nesting.is_inside(self.root(), name)
    }

    /// Waits out a setup that is under way, unless it is what started us.
    pub fn wait_for_setup(&self, progress: &dyn Progress) -> Result<(), Halt> {
        if self.is_inside(SETUP) {
            Ok(())
        } else {
            self.state.wait_for(SETUP, || progress.waiting(SETUP))
        }
    }
}

pub fn skip_list() -> Vec<String> {
    let list = env::var("CHECKREIN_SKIP").unwrap_or_default();
    list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// What `path-from` and `env-from` commands printed, each with the folder that it serves.
#[derive(Default)]
pub struct ToolPath(Vec<(RelativePath, Tools)>);

impl ToolPath {
    pub fn add(&mut self, scope: RelativePath, tools: Tools) {
        self.0.push((scope, tools));
    }

    /// What holds in `dir`: the nearest scope comes first, and there the latest step.
    pub fn in_dir(&self, dir: &RelativePath) -> Tools {
        let mut all = Tools::default();
        for scope in dir.ancestors() {
            for (_, tools) in self.0.iter().rev().filter(|(own, _)| *own == scope) {
                for folder in &tools.folders {
                    if !all.folders.contains(folder) {
                        all.folders.push(folder.clone());
                    }
                }
                for (name, value) in &tools.variables {
                    all.variables.entry(name.clone()).or_insert_with(|| value.clone());
                }
            }
        }
        all
    }
}

/// Hears how a job is going. Hooks use the silent `()`.
pub trait Progress: Sync {
    fn waiting(&self, _for_job: &str) {}
    fn started(&self, _name: &str) {}
    fn finished(&self, _name: &str, _succeeded: bool, _took: Duration) {}
}

impl Progress for () {}

/// Tells the lines of one kind of run from those of another.
pub struct Suffixed<'a>(pub &'a dyn Progress, pub &'static str);

impl Progress for Suffixed<'_> {
    fn waiting(&self, job: &str) {
        self.0.waiting(job);
    }

    fn started(&self, name: &str) {
        self.0.started(&format!("{name}{}", self.1));
    }

    fn finished(&self, name: &str, succeeded: bool, took: Duration) {
        self.0.finished(&format!("{name}{}", self.1), succeeded, took);
    }
}
