//! The user's uncommitted work, kept so that its loss can be told and undone.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::{Base, Snapshot, SystemTime};
use crate::checkout::Checkout;
use crate::git::{Blob, Git};
use crate::store::{Content, Stat, Tree, TreeId, Trees};
use crate::workspace::Workspace;

/// More lost files than this are named without asking git whether a commit holds them.
const MOST_SEARCHED: usize = 50;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct UsersWork {
    /// The files as the user left them, on top of the commit that was checked out.
    pub kept: Option<TreeId>,
    /// Those that have since been found without the user's lines.
    pub lost: Option<TreeId>,
    /// A file that has not been written since then is still as it was kept.
    pub kept_at: Option<SystemTime>,
}

impl UsersWork {
    /// Takes in what the user has done between turns. `left` is the tree as the agent left it.
    pub fn renewed(
        &self,
        workspace: &Workspace,
        left: Option<&Tree>,
        now: &Snapshot,
    ) -> Result<Self> {
        let (trees, kept_at) = (Trees::of(&workspace.checkout), Some(SystemTime::now()));
        let before = trees.load_any(&self.kept);
        let mut tree = now.against(Base::head(workspace.git())?)?.tree();
        tree.files.retain(|path, content| {
            if left.is_none_or(|left| left.files.get(path) != Some(content)) {
                return true;
            }
            let own = before.as_ref().and_then(|before| before.files.get(path));
            own.map(|own| content.clone_from(own)).is_some()
        });
        Ok(Self { kept: Some(trees.save(&tree)?), kept_at, lost: self.lost.clone() })
    }

    /// Moves what is gone from the checkout to `lost`. Also returns each such file, with whether
    /// all that was uncommitted in it was discarded.
    pub fn reviewed(&self, checkout: &Checkout) -> Result<(Self, Vec<(BString, bool)>)> {
        let trees = Trees::of(checkout);
        let Some(mut kept) = trees.load_any(&self.kept) else {
            return Ok((self.clone(), Vec::new()));
        };
        let on_disk = |path: &BString| checkout.file(path);
        let is_rewritten = |(path, content): &(&BString, &Content)| {
            let is_untouched = Stat::at(&on_disk(path))
                .is_some_and(|stat| Some(stat.written + Duration::from_secs(2)) < self.kept_at);
            matches!(content, Content::File { .. })
                && !is_untouched
                && Content::at(&on_disk(path)) != **content
        };
        let paths: Vec<_> = kept.files.iter().filter(is_rewritten).map(|(path, _)| path).collect();
        let mut gone = Vec::new();
        for batch in paths.chunks(100) {
            let committed = Git(checkout).blobs(&kept.commit, batch)?;
            let versions = trees.read(&kept, batch)?.into_iter().zip(committed);
            for (path, (theirs, committed)) in batch.iter().zip(versions) {
                let [committed, now] = [committed, Blob::at(&on_disk(path))]
                    .map(|blob| if let Blob::Bytes(bytes) = blob { bytes } else { Vec::new() });
                let is_safe = matches!(&theirs, Blob::Bytes(theirs) if holds_change(&committed, theirs, &now)
                    || (gone.len() < MOST_SEARCHED && is_committed(Git(checkout), &kept.commit, path, theirs)));
                if !is_safe {
                    gone.push(((*path).clone(), now == committed));
                }
            }
        }
        if gone.is_empty() {
            return Ok((self.clone(), gone));
        }
        let mut lost = trees.load_any(&self.lost).unwrap_or(Tree::of_commit(kept.commit.clone()));
        lost.files.extend(gone.iter().filter_map(|(path, _)| kept.files.remove_entry(path)));
        let (kept, lost) = (Some(trees.save_listing(&kept)?), Some(trees.save_listing(&lost)?));
        Ok((Self { kept, lost, kept_at: self.kept_at }, gone))
    }
}

/// Whether `now` still has the lines that the user added, or if they added none, lacks those that they removed.
fn holds_change(committed: &[u8], theirs: &[u8], now: &[u8]) -> bool {
    let [committed, theirs, now] =
        [committed, theirs, now].map(|text| text.lines().collect::<HashSet<_>>());
    if now == committed {
        false
    } else if theirs.is_subset(&committed) {
        committed.difference(&theirs).all(|line| !now.contains(line))
    } else {
        theirs.difference(&committed).all(|line| now.contains(line))
    }
}

/// Whether a branch has gained this version since `commit`.
fn is_committed(git: Git, commit: &str, path: &BString, bytes: &[u8]) -> bool {
    let search = || {
        let id = git.output_for(&["hash-object", "--stdin", &format!("--path={path}")], bytes)?;
        let object = format!("--find-object={}", id.trim_ascii().as_bstr());
        let start = ["log", "-1", "--format=%H", "--no-patch", "--branches"];
        git.line(&[&start[..], &[&object, "--not", commit, "--"]].concat())
    };
    search().is_ok_and(|found| !found.is_empty())
}
