//! Has pytest, vitest, jest and `node --test` load a plugin of ours, which writes down their results.
//!
//! Each plugin is asked for through one variable, and takes itself out of it before any test runs.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::{Room, Suite, events};
use crate::store::State;

const FOLDER: &str = "reports";
const EVENTS: &str = "events";
/// Coverage tools would count it as the project's untested code in a folder of any other name.
const NODE_PLUGIN: (&str, &str) = ("node_modules/report.cjs", include_str!("plugins/report.cjs"));
const PYTEST_PLUGIN: [(&str, &str); 2] = [
    ("sitecustomize.py", include_str!("plugins/checkrein_loader.py")),
    ("checkrein_report.py", include_str!("plugins/checkrein_report.py")),
];
/// A folder as old as this was left by a run that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// The folders of one run. They are new each time, so no report can be an earlier run's.
pub struct Plugins {
    reports: PathBuf,
    /// It lies outside the project, since a Python linter may look even into the git folder.
    python: PathBuf,
}

impl Plugins {
    /// If `only` names any tests, the plugins run no others.
    pub fn provide(state: &State, only: &[super::TestId]) -> io::Result<Self> {
        let (name, source) = NODE_PLUGIN;
        if fs::read_to_string(state.path(name)).ok().as_deref() != Some(source) {
            state.write_bytes(name, source.as_bytes())?;
        }
        fs::create_dir_all(state.path(FOLDER))?;
        state.prune(FOLDER, ABANDONED_AFTER);
        let reports = tempfile::Builder::new().prefix("run-").tempdir_in(state.path(FOLDER))?;
        fs::create_dir(reports.path().join(EVENTS))?;
        fs::write(reports.path().join("only.json"), serde_json::to_vec(only)?)?;

        let python = tempfile::Builder::new().prefix("checkrein-").tempdir()?;
        let folder = reports.path().to_string_lossy();
        for (name, text) in PYTEST_PLUGIN.into_iter().chain([("reports.txt", &*folder)]) {
            fs::write(python.path().join(name), text)?;
        }
        Ok(Self { reports: reports.keep(), python: python.keep() })
    }

    /// Leaves the folders to another process.
    pub fn keep(self) -> [PathBuf; 2] {
        let own = ManuallyDrop::new(self);
        [own.reports.clone(), own.python.clone()]
    }

    pub fn kept([reports, python]: [PathBuf; 2]) -> Self {
        Self { reports, python }
    }

    /// Each variable, what to put at its start, and what stands between that and the rest.
    pub fn variables(&self) -> [(&'static str, String, &'static str); 2] {
        let [folder, python] = [&self.reports, &self.python].map(|it| it.to_string_lossy());
        // Node settles the `..` without a look at the disk. So a daemon that keeps this option
        // still finds the plugin when the run's folder is gone.
        let plugin = Value::from(format!("{folder}/../../{}", NODE_PLUGIN.0));
        [
            ("PYTHONPATH", python.into_owned(), if cfg!(windows) { ";" } else { ":" }),
            ("NODE_OPTIONS", format!("--require {plugin}"), " "),
        ]
    }

    /// Holds one file for each runner that has started.
    pub fn events_folder(&self) -> PathBuf {
        self.reports.join(EVENTS)
    }

    /// The suites that ran inside `root`, with their folders counted from `dir`.
    pub fn read(&self, root: &Path, dir: &Path) -> Result<Vec<Suite>, String> {
        let files = fs::read_dir(self.events_folder()).map_err(|error| error.to_string())?;
        let (mut suites, mut room) = (Vec::new(), Room::default());
        for file in files.flatten() {
            let file = File::open(file.path()).map_err(|error| error.to_string())?;
            let Some(mut suite) = events::read(BufReader::new(file), &mut room)? else { continue };
            let folder = dunce::canonicalize(&suite.folder).unwrap_or_default();
            // One that ran elsewhere was started by a test.
            if let Ok(inside) = folder.strip_prefix(root) {
                let climb = dir.ancestors().position(|above| folder.starts_with(above));
                let above = dir.ancestors().nth(climb.unwrap_or(0)).unwrap_or(root);
                let rest = folder.strip_prefix(above).unwrap_or(inside).to_string_lossy();
                let path = "../".repeat(climb.unwrap_or(0)) + &rest.replace('\\', "/");
                suite.folder = path.trim_end_matches('/').to_owned();
                suites.push(suite);
            }
        }
        let order = |it: &Suite| (it.folder.clone(), it.tests.first().map(|it| it.group.clone()));
        suites.sort_by_cached_key(order);
        Ok(suites)
    }
}

impl Drop for Plugins {
    fn drop(&mut self) {
        let _ = (fs::remove_dir_all(&self.reports), fs::remove_dir_all(&self.python));
    }
}
