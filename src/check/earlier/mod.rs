//! `only-new`: finds out how a failing check did before the agent's work, and compares.

mod run;
mod tree;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use bstr::BString;
use serde::{Deserialize, Serialize};

pub use tree::Delta;

use super::judge::{self, Comparison, Output};
use super::plan::{self, Plan, Task};
use super::results::Record;
use super::{Skip, Snapshot, Status, Summary};
use crate::config::{Check, Placeholder};
use crate::digest::Digest;
use crate::report::Failure;
use crate::store::{Tree, TreeId, Trees};
use crate::text::count;
use crate::workspace::{Progress, Workspace};

/// An earlier run may take this long, plus ten times what the failing run took. Past that it has hung.
const COLD_START: Duration = Duration::from_secs(5 * 60);

/// What "before" means in one session. Without a session, it is the base.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Before {
    /// The commit and the uncommitted work from before the agent's, if we saw them in time.
    pub starting_tree: Option<TreeId>,
    /// By the check's name. A failure that was fixed at one stop is new if it comes back.
    accepted: BTreeMap<String, Accepted>,
}

/// The last tree that a check let through.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
struct Accepted {
    tree: TreeId,
    /// If it passed there: the check's definition, and the files that the run was limited to.
    pass: Option<(String, Option<Vec<BString>>)>,
}

/// How a failure stands against the same check before.
pub struct Standing {
    pub age: Age,
    pub earlier_log: Option<PathBuf>,
}

pub enum Age {
    /// Nothing of it failed before.
    AllNew,
    New {
        report: String,
        old_failures: usize,
    },
    Old,
    Unknown(String),
}

fn definition(check: &Check) -> String {
    Digest::default().add_definition(check).finish()
}

/// The files that a task is limited to, if it is limited.
fn limit(task: &Task) -> Option<Vec<BString>> {
    (task.run.placeholder.is_some() || task.run.selects_by_base()).then(|| task.files.clone())
}

fn key(workspace: &Workspace, task: &Task, tree: &Tree) -> String {
    let mut key = Digest::default();
    key.add_definition(&(
        task.check,
        &task.run.text,
        &workspace.config.setup,
        tree.id(),
        limit(task),
    ))
    .finish()
}

impl Before {
    /// Notes what `summary` has let through.
    pub fn accept(&mut self, workspace: &Workspace, summary: &Summary) {
        let mut saved = None;
        for outcome in summary.outcomes.iter().filter(|outcome| outcome.check.is_only_new()) {
            let (check, has_passed) = match outcome.status {
                Status::Passed | Status::Skipped(Skip::AlreadyPassed) => (outcome.check, true),
                Status::AlreadyFailing(_) => (outcome.check, false),
                _ => continue,
            };
            let tree = summary.snapshot.tree();
            if self
                .accepted
                .get(check.name())
                .is_some_and(|known| known.tree == tree.id() && known.pass.is_some() == has_passed)
            {
                continue;
            }
            let Some(tree) = saved
                .get_or_insert_with(|| Trees::of(&workspace.checkout).save(&tree).ok())
                .clone()
            else {
                return;
            };
            let task = outcome.task.clone().or_else(|| {
                match plan::plan(workspace, check, &summary.snapshot, None, |_| false) {
                    Ok(Plan::Run(task)) => Some(task),
                    _ => None,
                }
            });
            let pass = task.filter(|_| has_passed).map(|task| (definition(check), limit(&task)));
            self.accepted.insert(check.name().to_owned(), Accepted { tree, pass });
        }
    }

    /// The earlier tree, with its entry in `accepted` if nothing has been merged into it.
    fn tree(
        &self,
        workspace: &Workspace,
        now: &Snapshot,
        check: &Check,
    ) -> anyhow::Result<(Tree, Option<&Accepted>)> {
        let accepted = self.accepted.get(check.name());
        let mut ids =
            accepted.map(|accepted| &accepted.tree).into_iter().chain(&self.starting_tree);
        let known = ids.find_map(|id| Trees::of(&workspace.checkout).load(id));
        let base = || Tree { commit: now.base.commit.clone(), files: BTreeMap::new() };
        let tree = tree::with_merged_work(workspace, known.unwrap_or_else(base), now)?;
        let accepted = accepted.filter(|accepted| accepted.tree == tree.id());
        Ok((tree, accepted))
    }
}

/// One failure on its way to an `Age`.
pub struct Inquiry<'a> {
    pub workspace: &'a Workspace,
    pub before: &'a Before,
    pub now: &'a Snapshot,
    pub task: &'a Task<'a>,
    /// How long the failing run took.
    pub took: Duration,
    /// No stored result is used.
    pub force: bool,
    pub progress: &'a dyn Progress,
}

impl Inquiry<'_> {
    pub fn judge(&self, failure: &Failure) -> Standing {
        self.compare(failure).unwrap_or_else(|error| Standing {
            age: Age::Unknown(error.to_string()),
            earlier_log: None,
        })
    }

    fn compare(&self, failure: &Failure) -> anyhow::Result<Standing> {
        let Self { workspace, now, task, .. } = *self;
        let (tree, accepted) = self.before.tree(workspace, now, task.check)?;
        let pass = accepted
            .and_then(|accepted| accepted.pass.as_ref())
            .filter(|(same, _)| *same == definition(task.check) && !self.force);
        let covers = |files: Option<&[BString]>| {
            pass.is_some_and(|(_, passed)| match (passed, files) {
                (Some(passed), Some(files)) => {
                    files.iter().all(|file| passed.binary_search(file).is_ok())
                }
                (passed, _) => passed.is_none(),
            })
        };
        let all_new = Standing { age: Age::AllNew, earlier_log: None };
        if covers(limit(task).as_deref()) {
            return Ok(all_new);
        }
        let current = Record::of(failure, workspace.root())
            .map_err(|why| anyhow::anyhow!("this run {why}"))?;
        let change = Delta::since(workspace, &tree, now)?;
        let mut earlier = task.clone();
        // A new file's folder may be an old one, and so may the package that a tool selects for it.
        let keeps_new = task.run.placeholder != Some(Placeholder::Files);
        earlier.files = task
            .files
            .iter()
            .filter_map(|file| change.earlier_name(file).or(keeps_new.then(|| file.clone())))
            .collect();
        earlier.files.sort();
        earlier.timeout =
            task.timeout.min(COLD_START + Duration::from_secs(10 * self.took.as_secs()));
        earlier.key = key(workspace, &earlier, &tree);
        if covers(limit(&earlier).as_deref()) || (!keeps_new && earlier.files.is_empty()) {
            return Ok(all_new);
        }

        let state = workspace.shared_state();
        // Whoever comes second finds the result of the first.
        let _lock = state.lock("earlier", || self.progress.waiting("earlier run"))?;
        let record = match Record::read(&state, &earlier.key).filter(|_| !self.force) {
            Some(record) => record,
            None => run::run(workspace, &tree, earlier.clone(), self.progress)
                .inspect(|record| record.write(&state, &earlier.key))?,
        };
        let age = match output_of(&record).zip(output_of(&current)) {
            None => Age::AllNew,
            Some((before, after)) if before.exit_code == 127 && after.exit_code != 127 => Age::Unknown("the earlier run did not find its program in the spare copy. A setup step with `inputs` must install it".into()),
            Some((before, after)) => match judge::compare(before, after, &change.diff) {
                Comparison::Old => Age::Old,
                Comparison::New { report, old_failures } => Age::New { report, old_failures },
                Comparison::Doubt(why) => Age::Unknown(why.to_owned()),
            },
        };
        let earlier_log = Record::log(&state, &earlier.key);
        // This tree is the next stop's "before", and its result is at hand.
        let own_key = key(workspace, task, &now.tree());
        if matches!(age, Age::Old) && own_key != earlier.key {
            current.write(&state, &own_key);
        }
        Ok(Standing { age, earlier_log })
    }
}

fn output_of(record: &Record) -> Option<Output<'_>> {
    let Record::Failed { exit_code, output, root } = record else { return None };
    Some(Output { text: output, exit_code: *exit_code, root })
}

impl Standing {
    /// A sentence for the agent and the journal.
    pub fn explanation(&self) -> String {
        let sentence = match &self.age {
            Age::AllNew => "It did not fail before your work.".to_owned(),
            Age::New { old_failures: 0, .. } => {
                "It failed before your work too, but not like this.".to_owned()
            }
            Age::New { old_failures, .. } => format!(
                "Only the new failures are shown. Left out: {} from before your work.",
                count(*old_failures, "failure")
            ),
            Age::Old => "Every failure was there before.".to_owned(),
            Age::Unknown(why) => format!(
                "checkrein could not compare it with the code before your work, so every failure counts: {why}."
            ),
        };
        match &self.earlier_log {
            Some(log) if !matches!(self.age, Age::AllNew) => {
                format!("{sentence}\nEarlier run: {}", log.display())
            }
            _ => sentence,
        }
    }
}
