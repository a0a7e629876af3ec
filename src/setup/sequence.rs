//! Goes through the steps once, under the checkout's lock.

use std::time::{Instant, SystemTime};

use anyhow::Result;

use super::attempt::Attempt;
use super::inputs::Inputs;
use super::stamps::{Problem, Staleness, Stamp, Stamps};
use super::{Occasion, Outcome};
use crate::config::{RelativePath, Step};
use crate::process::{self, Halt, Tools};
use crate::workspace::{Progress, Workspace};

pub struct Sequence<'a, 'p> {
    pub workspace: &'a Workspace,
    pub occasion: Occasion,
    pub progress: &'p dyn Progress,
    /// What another setup finished after this time, while we waited for it, is reused as it is.
    pub waited_since: Option<SystemTime>,
    pub stamps: Stamps,
    pub inputs: Inputs<'a>,
    /// The labels of the steps with `once` that this session has run.
    pub done: &'p [String],
    pub outcomes: Vec<Outcome<'a>>,
}

impl<'a> Sequence<'a, '_> {
    pub fn is_stuck(&self) -> bool {
        self.outcomes.last().is_some_and(Outcome::is_fatal)
    }

    /// Runs the step unless its last attempt stands, and returns what it hands on.
    pub fn settle(&mut self, step: &'a Step, dir: &RelativePath, tools: &Tools) -> Result<Tools> {
        let attempt = Attempt { workspace: self.workspace, step, folder: dir, tools };
        let key = self.inputs.key(step, dir, tools)?;
        let last = self.stamps.get(step, dir).cloned();
        let stale = Staleness::of(last.as_ref(), &key, step, &attempt.dir());
        // Before a check, only an install that was made and has gone out of date is repeated.
        let is_left_alone = self.occasion == Occasion::BeforeCheck
            && (!super::installs(step) || step.once || (last.is_none() && *dir == step.dir));
        if is_left_alone {
            return Ok(last.map(|stamp| stamp.tools).unwrap_or_default());
        }
        let is_done = step.once && self.done.contains(&attempt.label());
        let standing = last.filter(|stamp| {
            let is_shared = self.waited_since.is_some_and(|asked| stamp.finished >= asked);
            is_done
                || (stamp.key == key
                    && (is_shared || stamp.stands(step, &attempt.dir(), self.occasion)))
        });
        let is_start = matches!(self.occasion, Occasion::Start | Occasion::Forced);
        if step.when.is_some() && !is_done && (standing.is_none() || is_start) {
            self.require_own_repository()?;
            let mut notes = Vec::new();
            if !attempt.is_wanted(&mut notes) {
                // Without its stamp, what an earlier run handed on is gone too.
                self.stamps.set(&self.workspace.state, step, dir, None);
                self.outcomes.push(passed_over(step, &attempt, notes));
                return Ok(Tools::default());
            }
        }

        let started = Instant::now();
        let mut notes = Vec::new();
        let (stamp, reason, took) = match standing {
            Some(stamp)
                if stamp.tools_failure.is_some()
                    && matches!(self.occasion, Occasion::Start | Occasion::Retry) =>
            {
                let stamp = self.finish(&attempt, stamp.failure.map_or(Ok(stamp.told), Err))?;
                (stamp, "only its path-from or env-from was tried again", None)
            }
            Some(stamp) if stamp.failure.is_some() => {
                (stamp, "it already failed with these inputs", None)
            }
            Some(stamp) if is_done => (stamp, "it has run in this session", None),
            Some(stamp) => (stamp, "up to date", None),
            None => {
                self.require_own_repository()?;
                // A step that is killed halfway must not look like its last success.
                self.stamps.set(&self.workspace.state, step, dir, None);
                self.progress.started(&attempt.label());
                let is_first =
                    stale == Some(Staleness::NeverCompleted) && self.occasion != Occasion::Forced;
                let result = attempt
                    .run(is_first && self.inputs.are_older_than_outputs(step, dir)?, &mut notes);
                self.progress.finished(&attempt.label(), result.is_ok(), started.elapsed());
                self.inputs.forget();
                let always =
                    if self.occasion == Occasion::Forced { "forced" } else { "it has no inputs" };
                let stamp = self.finish(&attempt, result)?;
                (stamp, stale.map_or(always, Staleness::reason), Some(started.elapsed()))
            }
        };
        let Stamp { failure, told, tools, tools_failure, finished: attempted, .. } = stamp;
        let outcome = passed_over(step, &attempt, notes);
        let outcome = Outcome { reason, took, failure, tools_failure, told, attempted, ..outcome };
        self.outcomes.push(outcome);
        Ok(tools)
    }

    /// Git refuses a repository that belongs to another user, whose commands we must not run either.
    fn require_own_repository(&self) -> Result<()> {
        self.workspace.git().output(&["rev-parse", "--git-dir"])?;
        Ok(())
    }

    /// Asks `path-from` and `env-from`, then stamps the step with its inputs as it left them.
    fn finish(&mut self, attempt: &Attempt, result: Result<String, Problem>) -> Result<Stamp> {
        let (told, failure) =
            result.map_or_else(|problem| (String::new(), Some(problem)), |told| (told, None));
        let Attempt { step, folder, tools, .. } = *attempt;
        let found = if failure.is_none() || step.optional {
            attempt.find_tools()
        } else {
            Ok(Tools::default())
        };
        if process::interrupted() {
            return Err(Halt::Interrupted.into());
        }
        let mut stamp = Stamp {
            key: self.inputs.key(step, folder, tools)?,
            finished: SystemTime::now(),
            failure,
            tools_failure: found.as_ref().err().cloned(),
            tools: found.unwrap_or_default(),
            told,
            left_outputs: false,
        };
        stamp.left_outputs = stamp.outputs_exist(step, &attempt.dir());
        self.stamps.set(&self.workspace.state, step, folder, Some(stamp.clone()));
        Ok(stamp)
    }
}

fn passed_over<'a>(step: &'a Step, attempt: &Attempt, notes: Vec<String>) -> Outcome<'a> {
    let (label, in_subfolder) = (attempt.label(), *attempt.folder != step.dir);
    let (reason, attempted) = (super::NOT_WANTED, SystemTime::now());
    let (took, failure, tools_failure, told) = Default::default();
    Outcome {
        step,
        label,
        in_subfolder,
        reason,
        took,
        failure,
        tools_failure,
        notes,
        told,
        attempted,
    }
}
