//! What was written in the work tree since a snapshot.

use std::time::SystemTime;

use anyhow::Result;
use bstr::BString;

use super::Snapshot;
use crate::git::{self, Git};
use crate::store::Stat;
use crate::workspace::Workspace;

#[derive(Default)]
pub struct Writes {
    /// Their content is not what it was.
    pub altered: Vec<BString>,
    /// Changed files that were written, and hold the same bytes again.
    pub restored: Vec<BString>,
    /// Files that were written, and are as in the base both before and after.
    pub touched: Vec<BString>,
}

impl Writes {
    pub fn among(&self, mut is_wanted: impl FnMut(&BString) -> bool) -> Self {
        let pick =
            |paths: &[BString]| paths.iter().filter(|path| is_wanted(path)).cloned().collect();
        let [altered, restored, touched] = self.lists().map(pick);
        Self { altered, restored, touched }
    }
    fn lists(&self) -> [&[BString]; 3] {
        [&self.altered, &self.restored, &self.touched]
    }

    pub fn names(&self) -> Vec<String> {
        self.lists().into_iter().flatten().map(ToString::to_string).collect()
    }
}

impl Snapshot {
    /// Whether every change was made before `time`.
    pub fn is_older_than(&self, time: SystemTime) -> bool {
        self.by_path
            .keys()
            .all(|path| self.last_written(path).is_some_and(|written| written < time))
    }

    /// The files that were written since `time`, even if that has been undone.
    pub fn written_since(&self, workspace: &Workspace, time: SystemTime) -> Result<Vec<BString>> {
        let is_written = |path: &BString| self.last_written(path).is_none_or(|it| it >= time);
        let changed = self.changes().filter(|(path, it)| !it.is_deleted() && is_written(path));
        let tracked = tracked_written_since(workspace.git(), time)?;
        Ok(changed.map(|(path, _)| path.clone()).chain(tracked).collect())
    }

    /// For a file that is gone, only its folder can tell.
    fn last_written(&self, path: &[u8]) -> Option<SystemTime> {
        self.on_disk(path).ancestors().find_map(Stat::at).map(|stat| stat.written)
    }

    /// Replaces this pinned snapshot with a new one, and returns what was written in between.
    pub fn refresh(&mut self, workspace: &Workspace) -> Result<Writes> {
        let (git, since) = (workspace.git(), self.taken);
        let (touched, now) =
            git::both(|| tracked_written_since(git, since), || self.again(workspace));
        let earlier = std::mem::replace(self, now?);
        let mut writes = Writes { touched: touched?, ..Writes::default() };
        writes.touched.retain(|path| self.get(path).is_none() && earlier.get(path).is_none());

        super::settings::drop_outputs(workspace.original(), &earlier.settings, &mut self.settings);
        let index = Stat::at(&workspace.checkout.git_dir.join("index"));
        let has_git_run = index.is_some_and(|index| index.written >= since);
        for (path, change) in &self.by_path {
            let (content, stat) = self.read(path, change);
            match earlier.get(path).map(|before| earlier.read(path, before)) {
                Some((same, before)) if same == content && before != stat => {
                    writes.restored.push(path.clone())
                }
                // A deleted file that `git stash` brought back for a while shows only in its folder.
                Some((same, _)) if same == content => {
                    if change.is_deleted() && has_git_run {
                        let was_written = self.last_written(path).is_some_and(|time| time >= since);
                        writes.touched.extend(was_written.then(|| path.clone()));
                    }
                }
                _ => writes.altered.push(path.clone()),
            }
        }
        writes
            .altered
            .extend(earlier.by_path.keys().filter(|path| self.get(path).is_none()).cloned());
        Ok(writes)
    }
}

/// Git compares contents, so it cannot tell of a write that was undone.
fn tracked_written_since(git: Git, since: SystemTime) -> Result<Vec<BString>> {
    let was_written = |path: &&[u8]| {
        let metadata = git.0.file(path).symlink_metadata();
        let written =
            metadata.ok().filter(|file| !file.is_dir()).map(|file| Stat::of(&file).written);
        // A time in the future comes from another machine's clock.
        written.is_some_and(|time| time >= since && time <= SystemTime::now())
    };
    Ok(git.tracked()?.paths().filter(was_written).map(BString::from).collect())
}
