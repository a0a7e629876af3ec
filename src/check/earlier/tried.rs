//! What a trial has just seen, kept as the earlier result for the tree that it ran on.

use std::time::{Duration, SystemTime};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::tree;
use crate::check::plan::PlannedRun;
use crate::check::results::{Observed, Record};
use crate::config::{Check, FILE_NAME};
use crate::digest::Digest;
use crate::store::{Content, Tree};
use crate::workspace::Workspace;

/// After this, a pass says too little about the world outside the code.
const PASS_HOLDS_FOR: Duration = Duration::from_secs(60 * 60);
/// Where `init` registers the hooks. It writes there after its trial.
const AGENT_FOLDERS: [&str; 10] = [
    ".checkrein/",
    ".claude/",
    ".codex/",
    ".cursor/",
    ".factory/",
    ".gemini/",
    ".github/hooks/",
    ".opencode/",
    ".pi/",
    ".qwen/",
];

#[derive(Deserialize, Serialize)]
pub struct TrialRecord {
    commit: String,
    files: Vec<(BString, Content)>,
    time: SystemTime,
    failure: Option<Observed>,
}

/// `init` goes on changing a check's name and other keys, but not what it runs.
fn name(check: &Check, command: &str) -> String {
    let mut env = check.env.clone();
    env.remove(crate::check::selector::VARIABLE);
    format!(
        "records/{}.trial.json",
        Digest::default().add_definition(&(&check.dir, env, command)).finish()
    )
}

pub fn is_written_by_init(path: &str) -> bool {
    path == FILE_NAME || AGENT_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

impl TrialRecord {
    pub fn keep(
        workspace: &Workspace,
        planned: &PlannedRun,
        tree: &Tree,
        failure: Option<Observed>,
    ) {
        let (commit, files) = (tree.commit.clone(), tree.files.clone().into_iter().collect());
        let record = Self { commit, files, time: SystemTime::now(), failure };
        let _ = workspace.shared_state().write(&name(planned.check, &planned.run.text), &record);
    }

    pub fn find(
        workspace: &Workspace,
        planned: &PlannedRun,
        tree: &Tree,
        signature: &str,
    ) -> Option<Record> {
        let found: Self = workspace.shared_state().read(&name(planned.check, &planned.run.text))?;
        let tried = Tree { commit: found.commit, files: found.files.into_iter().collect() };
        let differing = tree::differing(workspace, &tried, tree).ok()?;
        let is_same = planned.run.placeholder.is_none()
            && !planned.run.selects_by_base()
            && differing.iter().all(|path| is_written_by_init(&path.to_str_lossy()));
        let is_fresh =
            found.failure.is_none() && found.time.elapsed().is_ok_and(|age| age < PASS_HOLDS_FOR);
        let made_for = is_fresh.then(|| signature.to_owned());
        is_same.then(|| Record { failure: found.failure, made_for, ..Record::default() })
    }
}
