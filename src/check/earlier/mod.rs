//! The code before the work, for one check: what has changed since, and how the check did there.

mod run;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use bstr::BString;

use super::Request;
use super::baseline::{Delta, changed_since};
use super::plan::{PlannedRun, Scope};
use super::record::{Record, Subject};
use super::snapshot::Settings;
use crate::check::scene::Scene;
use crate::compare::Run;
use crate::config::Placeholder;
use crate::digest::Digest;
use crate::process::NOT_FOUND;
use crate::spare::Contents;
use crate::store::Tree;
use crate::suites::{self, TestId};
use crate::workspace::Workspace;
pub use run::install_failure;

/// An earlier run may take this long, plus ten times what the failing run took. Past that it has hung.
const COLD_START: Duration = Duration::from_secs(5 * 60);

pub struct Before<'a> {
    pub change: Delta,
    /// The same work on the earlier tree.
    planned: PlannedRun<'a>,
    tree: Tree,
    ignored: Tree,
    settings: Settings,
    /// Why the earlier code must not be run.
    hazard: Option<String>,
}

/// One run on the earlier code.
pub struct EarlierRun {
    pub run: Run,
    pub is_from_copy: bool,
    pub log: Option<PathBuf>,
}

impl<'a> Before<'a> {
    /// `failed` is the run of `planned` that is in question. `took` is the time of a whole run.
    pub fn open(
        scene: &Scene,
        planned: &PlannedRun<'a>,
        failed: &Run,
        took: Duration,
    ) -> Result<Self> {
        let Scene { workspace, request: Request { baseline, .. }, snapshot: now, .. } = scene;
        let tree = baseline.tree_for(workspace, now, planned.check)?;
        let change = Delta::since(workspace, &tree, now, failed)?;
        // A new file's folder may be an old one, and so may the package that a tool selects for it.
        // A program that is missing is so for any file.
        let is_missing =
            failed.failure.as_ref().is_some_and(|it| it.ending.code() == Some(NOT_FOUND));
        let keeps_new = planned.run.placeholder != Some(Placeholder::Files) || is_missing;
        let name_before = |it: &BString| change.earlier_name(it).or(keeps_new.then(|| it.clone()));
        let names = planned.files.iter().filter_map(name_before);
        let timeout = planned.timeout.min(COLD_START + 10 * took);
        let mut planned = PlannedRun { files: names.collect(), timeout, ..planned.clone() };
        planned.files.sort();

        let settings = baseline.settings.clone().unwrap_or_else(|| now.settings.clone());
        let mut changed = changed_since(workspace, &tree, &now.tree())?;
        let scope = Scope::of(planned.check);
        changed
            .extend(scope.changed_settings(&settings, &now.settings).map(|it| it.as_str().into()));
        let fixture =
            changed.iter().find(|path| suites::is_loaded_by_every_test(path, &planned.check.dir));
        let hazard = fixture.filter(|_| failed.is_of_tests()).map(|file| {
            format!("the work changed {file}, which every test loads, so the earlier tests were not run: they may do what it has put an end to")
        });
        let ignored = baseline.ignored_files(workspace)?;
        Ok(Self { change, planned, tree, ignored, settings, hazard })
    }

    fn key(&self, only: &[TestId]) -> String {
        Digest::default()
            .add_definition(&(self.tree.id(), self.ignored.id(), self.planned.selected_by(), only))
            .finish()
    }

    /// How the whole run did, if that is known without making it.
    pub fn known(&self, workspace: &Workspace, may_use_record: bool) -> Option<EarlierRun> {
        if self.planned.run.placeholder == Some(Placeholder::Files) && self.planned.files.is_empty()
        {
            return Some(EarlierRun { run: Run::default(), is_from_copy: false, log: None });
        }
        let subject = Subject { key: "", tree: &self.tree, settings: &self.settings };
        let entry =
            may_use_record.then(|| Record::of(workspace).earlier(&self.planned, subject))??;
        let run = entry.run().filter(|run| !run.was_cut_off_before(self.planned.timeout))?;
        Some(EarlierRun { run, is_from_copy: entry.is_from_copy(), log: entry.log() })
    }

    /// The error says why there is no result.
    pub fn run(&self, scene: &Scene, only: &[TestId], now: &Run) -> Result<EarlierRun> {
        let (planned, key) =
            (PlannedRun { only: only.to_vec(), ..self.planned.clone() }, self.key(only));
        let record = Record::of(scene.workspace);
        if let Some(run) = record.partial_in_copy(&planned, &key).and_then(|entry| entry.run()) {
            return Ok(EarlierRun { run, is_from_copy: true, log: None });
        }
        if let Some(hazard) = &self.hazard {
            bail!("{hazard}");
        }
        let subject = Subject { key: &key, tree: &self.tree, settings: &self.settings };
        let contents = Contents { tree: &self.tree, ignored: &self.ignored };
        let (run, log) = run::in_copy(scene, contents, subject, planned, now)?;
        Ok(EarlierRun { run, is_from_copy: true, log })
    }
}
