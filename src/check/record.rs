//! The record: every run that has ended, pass or fail, whoever asked for it.
//!
//! Each run is one file, written in one step, so sessions need no lock. What cannot be read is a miss.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bstr::{BString, ByteSlice};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::baseline::changed_since;
use super::plan::{PlannedRun, Scope};
use super::snapshot::{Settings, Snapshot};
use super::variables;
use crate::compare::Run;
use crate::config::{Check, CheckRun, is_written_by_init};
use crate::store::{State, Tree};
use crate::suites::TestId;
use crate::workspace::Workspace;
use crate::{digest, disk};

const FOLDER: &str = "record";
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const KEPT_BYTES: u64 = 64 << 20;
const KEPT_PER_COMMAND: usize = 24;
const IN_COPY: &str = "copy";

/// What a run was made on.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// Identifies the content and the work, so that the same run replaces an earlier one.
    pub key: &'a str,
    pub tree: &'a Tree,
    pub settings: &'a Settings,
}

/// The first line of a run's file. The run itself is on the second.
#[derive(Deserialize, Serialize)]
pub struct Entry {
    pub key: String,
    /// The checkout's root, or `copy`.
    place: String,
    pub time: SystemTime,
    pub has_passed: bool,
    /// Tests were left out, so it vouches for nothing.
    pub is_partial: bool,
    /// The files that decided what ran, if any did.
    selected_by: Vec<BString>,
    /// As far as the check is about it.
    pub tree: Tree,
    settings: Settings,
    #[serde(skip)]
    file: PathBuf,
}

pub struct Record<'a> {
    workspace: &'a Workspace,
    state: State,
}

impl Entry {
    fn read(file: PathBuf) -> Option<Self> {
        let mut line = String::new();
        BufReader::new(File::open(&file).ok()?).read_line(&mut line).ok()?;
        Some(Self { file, ..serde_json::from_str(&line).ok()? })
    }

    pub fn run(&self) -> Option<Run> {
        let bytes = fs::read(&self.file).ok()?;
        serde_json::from_slice(bytes.split_once_str("\n")?.1).ok()
    }

    /// A file with what the run printed.
    pub fn log(&self) -> Option<PathBuf> {
        Some(self.file.with_extension("log")).filter(|log| log.is_file())
    }

    pub fn is_from_copy(&self) -> bool {
        self.place == IN_COPY
    }
}

impl<'a> Record<'a> {
    pub fn of(workspace: &'a Workspace) -> Self {
        Self { workspace, state: workspace.shared_state() }
    }

    fn place(&self) -> String {
        if self.workspace.copy_of.is_some() {
            IN_COPY.to_owned()
        } else {
            self.workspace.root().display().to_string()
        }
    }

    /// Starts the name of each run of this command. A check's name and its other keys change no result.
    fn prefix(&self, check: &Check, command: &CheckRun) -> String {
        let variables = variables::digest(self.workspace, check);
        let (command, steps) = (&command.text, &self.workspace.config.setup);
        let work = (&check.dir, command, &check.report, check.fail_on_output, variables, steps);
        digest::short(&work)
    }

    /// One that cannot be stored only costs another run.
    pub fn add(&self, planned: &PlannedRun, subject: Subject, run: &Run) {
        let mut scope = Scope::of(planned.check);
        let changes = subject.tree.files.iter().filter(|(path, _)| scope.covers_either(path));
        let files = changes.map(|(path, content)| (path.clone(), content.clone())).collect();
        let entry = Entry {
            key: subject.key.to_owned(),
            place: self.place(),
            time: SystemTime::now(),
            has_passed: run.failure.is_none() && !run.is_empty_pass(),
            is_partial: run.evidence.is_partial,
            selected_by: planned.selected_by().to_vec(),
            tree: Tree { commit: subject.tree.commit.clone(), files },
            settings: subject.settings.clone(),
            file: PathBuf::new(),
        };
        let prefix = self.prefix(planned.check, planned.run);
        let slot =
            (&entry.key, &entry.place, entry.is_partial, &planned.only, planned.picks_packages);
        let name = format!("{FOLDER}/{prefix}-{}", digest::short(&slot));
        for old in self.files(&prefix).into_iter().skip(KEPT_PER_COMMAND) {
            let _ = fs::remove_file(old.with_extension("log"));
            let _ = fs::remove_file(old);
        }
        self.state.prune_among(FOLDER, KEPT_FOR, KEPT_BYTES, |_| true);
        let write = || {
            let mut bytes = serde_json::to_vec(&entry)?;
            bytes.push(b'\n');
            serde_json::to_writer(&mut bytes, run)?;
            self.state.write_bytes(&format!("{name}.json"), &bytes)
        };
        self.state.remove(&format!("{name}.log"));
        // On a full disk, the run before this one must not go on speaking for the content.
        if write().is_err() {
            self.state.remove(&format!("{name}.json"));
        } else if let Some(failure) = &run.failure {
            let _ = self.state.write_bytes(&format!("{name}.log"), failure.output.as_bytes());
        }
    }

    /// The same for a run on the work tree as `snapshot` shows it.
    pub fn add_now(&self, planned: &PlannedRun, snapshot: &Snapshot, run: &Run) {
        let (tree, settings) = (&snapshot.tree(), &snapshot.settings);
        self.add(planned, Subject { key: &planned.key, tree, settings }, run);
    }

    /// The latest first.
    fn files(&self, prefix: &str) -> Vec<PathBuf> {
        let is_wanted = |name: &str| name.starts_with(prefix) && name.ends_with(".json");
        let files = disk::entries(self.state.path(FOLDER));
        let files =
            files.filter(|it| is_wanted(&it.file_name().to_string_lossy())).map(|it| it.path());
        files.sorted_by_cached_key(|file| Reverse(disk::modified(file))).collect()
    }

    fn entries(&self, check: &Check, command: &CheckRun) -> Vec<Entry> {
        let files = self.files(&self.prefix(check, command)).into_iter();
        files.filter_map(Entry::read).sorted_by_key(|entry| Reverse(entry.time)).collect()
    }

    /// The runs of this check that were made in this place, the latest first.
    pub fn here(&self, check: &Check) -> Vec<Entry> {
        let (all, place) = (check.commands().flat_map(|it| self.entries(check, it)), self.place());
        all.filter(|it| it.place == place).sorted_by_key(|it| Reverse(it.time)).collect()
    }

    /// The latest whole run of `planned` itself in this place.
    pub fn now(&self, planned: &PlannedRun) -> Option<Entry> {
        let place = self.place();
        let is_it = |it: &Entry| {
            let is_same_work = !it.is_partial && it.selected_by == planned.selected_by();
            is_same_work && it.key == planned.key && it.place == place
        };
        self.entries(planned.check, planned.run).into_iter().find(is_it)
    }

    /// A whole run of the same work on the same content, under any base. One from this checkout
    /// comes before one from the spare copy. Another worktree's says nothing, as its install may differ.
    pub fn earlier(&self, planned: &PlannedRun, subject: Subject) -> Option<Entry> {
        let (check, here) = (planned.check, self.workspace.original().root.display().to_string());
        let mut entries = self.entries(check, planned.run);
        entries.retain(|entry| entry.selected_by == planned.selected_by());
        // A pass of everything holds for any part.
        if let Some(all) = check.run_all.as_ref().filter(|all| all.0.text != planned.run.text) {
            entries
                .extend(self.entries(check, &all.0).into_iter().filter(|entry| entry.has_passed));
        }
        let mut scope = Scope::of(check);
        entries.retain(|it| !it.is_partial && (it.place == here || it.is_from_copy()));
        entries.retain(|it| !scope.sees_change(&it.settings, subject.settings));
        entries.sort_by_key(|entry| (entry.is_from_copy(), Reverse(entry.time)));
        let mut matters =
            |it: &BString| scope.covers_either(it) && !is_written_by_init(&it.to_str_lossy());
        entries.into_iter().find(|entry| {
            let differing = changed_since(self.workspace, &entry.tree, subject.tree);
            differing.is_ok_and(|paths| !paths.iter().any(&mut matters))
        })
    }

    /// Whether each of these tests has failed in one of the spare copy's last whole runs, of any command.
    pub fn have_failed_in_copy(&self, tests: &[TestId]) -> bool {
        let entries = self.files("").into_iter().filter_map(Entry::read);
        let failed =
            entries.filter(|it| it.is_from_copy() && !it.has_passed && !it.is_partial).take(3);
        failed.filter_map(|entry| entry.run()).any(|run| {
            let failed: HashSet<_> = run.evidence.failed_ids().collect();
            tests.iter().all(|test| failed.contains(test))
        })
    }

    /// A partial run in the spare copy, by its exact key.
    pub fn partial_in_copy(&self, planned: &PlannedRun, key: &str) -> Option<Entry> {
        self.entries(planned.check, planned.run)
            .into_iter()
            .find(|entry| entry.key == key && entry.is_partial && entry.is_from_copy())
    }
}
