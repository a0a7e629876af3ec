//! The setup job: run each step whose last attempt no longer stands.

mod attempt;
mod inputs;
mod stamps;

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

pub use stamps::Problem;

use crate::config::{RelativePath, Step};
use crate::journal::Journal;
use crate::process::{self, Halt};
use crate::workspace::{JobError, Progress, SETUP, ToolPath, Workspace};

use attempt::Attempt;
use inputs::Inputs;
use stamps::{Stamp, Stamps};

/// One of the reasons that `staleness` gives.
pub const FAILED: &str = "its last run failed";

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// A session starts, or a person asks.
    Start,
    Compaction,
    /// A prompt arrives while a required step stands failed.
    Retry,
    /// The agent enters another folder or checkout.
    Entry,
    Forced,
}

pub struct Outcome<'a> {
    pub step: &'a Step,
    pub label: String,
    /// It ran in a subfolder, through `roots`.
    pub in_subfolder: bool,
    /// Why it ran, or why not.
    pub reason: &'static str,
    /// `None` if an earlier attempt stood.
    pub took: Option<Duration>,
    pub failure: Option<Problem>,
    tools_failure: Option<Problem>,
    /// Tells this attempt from every other one.
    pub attempted: SystemTime,
}

#[derive(Default)]
pub struct Summary<'a> {
    pub outcomes: Vec<Outcome<'a>>,
    /// What belongs first on `PATH` in the agent's folder.
    pub tools: Vec<PathBuf>,
}

impl Outcome<'_> {
    /// When a step fails, its `path-from` mostly fails too, and for the same cause.
    pub fn problem(&self) -> Option<&Problem> {
        self.failure.as_ref().or(self.tools_failure.as_ref())
    }

    pub fn is_fatal(&self) -> bool {
        self.failure.is_some() && !self.step.optional
    }
}

impl Summary<'_> {
    pub fn record(&self, journal: &Journal) {
        for outcome in &self.outcomes {
            let (label, reason) = match (outcome.took, &outcome.failure) {
                (None, _) => ("skipped", outcome.reason),
                (Some(_), None) => ("ran", outcome.reason),
                (Some(_), Some(failure)) => ("failed", failure.cause.as_str()),
            };
            journal.record(
                SETUP,
                Some(&outcome.label),
                label,
                reason,
                outcome.took.unwrap_or_default(),
            );
        }
    }
}

fn steps(workspace: &Workspace) -> impl Iterator<Item = &Step> {
    workspace
        .config
        .setup
        .iter()
        .filter(|step| !workspace.skips(SETUP) && !workspace.skips(step.name()))
}

/// Sets up the checkout, and then the subfolders that `roots` finds at or above `folder`.
pub fn run<'a>(
    workspace: &'a Workspace,
    folder: &RelativePath,
    occasion: Occasion,
    progress: &dyn Progress,
) -> Result<Summary<'a>, JobError> {
    if steps(workspace).next().is_none() || workspace.is_inside(SETUP) {
        return Ok(Summary::default());
    }
    let asked = SystemTime::now();
    let lock = workspace.state.lock(SETUP, || progress.waiting(SETUP))?;
    let mut pass = Pass {
        workspace,
        occasion,
        progress,
        waited_since: (lock.waited && occasion != Occasion::Forced).then_some(asked),
        stamps: Stamps::read(&workspace.state),
        inputs: Inputs::new(workspace),
        outcomes: Vec::new(),
    };

    let mut tools = ToolPath::default();
    let mut reached = Vec::new();
    for step in steps(workspace) {
        let printed = pass.settle(step, &step.dir, &tools.in_dir(&step.dir))?;
        tools.add(RelativePath::default(), printed.clone());
        reached.push((step, printed));
        if pass.is_stuck() {
            break;
        }
    }
    // A step must see only what the steps before it printed, so the list is built up again.
    let mut earlier = ToolPath::default();
    for (step, printed_at_top) in reached {
        if let Some(root) = pass.inputs.root_near(step, folder)? {
            let printed = pass.settle(step, &root, &earlier.in_dir(&root))?;
            earlier.add(root.clone(), printed.clone());
            tools.add(root, printed);
            if pass.is_stuck() {
                break;
            }
        }
        earlier.add(RelativePath::default(), printed_at_top);
    }
    Ok(Summary { outcomes: pass.outcomes, tools: tools.in_dir(folder) })
}

/// The tool folders for checks. Where a step was never set up, as in CI, its `path-from` is asked.
pub fn tool_path(workspace: &Workspace) -> ToolPath {
    collect_tool_path(workspace, |attempt| {
        let is_active = steps(workspace).any(|step| std::ptr::eq(step, attempt.step))
            && !workspace.is_inside(SETUP);
        is_active.then(|| attempt.find_tools().ok()).flatten().unwrap_or_default()
    })
}

/// The tool folders that setup has found so far. Runs nothing.
pub fn stamped_tool_path(workspace: &Workspace) -> ToolPath {
    collect_tool_path(workspace, |_| Vec::new())
}

fn collect_tool_path(
    workspace: &Workspace,
    unstamped: impl Fn(&Attempt) -> Vec<PathBuf>,
) -> ToolPath {
    let stamps = Stamps::read(&workspace.state);
    let mut tools = ToolPath::default();
    for step in workspace.config.setup.iter().filter(|step| step.path_from.is_some()) {
        if stamps.get(step, &step.dir).is_none() {
            let printed = unstamped(&Attempt {
                workspace,
                step,
                folder: &step.dir,
                tools: &tools.in_dir(&step.dir),
            });
            tools.add(RelativePath::default(), printed);
        }
        for (folder, stamp) in stamps.of_step(step) {
            let scope = if *folder == step.dir { RelativePath::default() } else { folder.clone() };
            tools.add(scope, stamp.tools.clone());
        }
    }
    tools
}

/// Why each step is not up to date, if it is not. Runs nothing.
pub fn staleness(workspace: &Workspace) -> Result<Vec<(&Step, Option<&'static str>)>, JobError> {
    let stamps = Stamps::read(&workspace.state);
    let mut inputs = Inputs::new(workspace);
    let mut tools = ToolPath::default();
    let states = steps(workspace).map(|step| {
        let key = inputs.key(step, &step.dir, &tools.in_dir(&step.dir))?;
        let stamp = stamps.get(step, &step.dir);
        tools.add(
            RelativePath::default(),
            stamp.map(|stamp| stamp.tools.clone()).unwrap_or_default(),
        );
        Ok((step, why_stale(stamp, &key, step, &step.dir.under(workspace.root()))))
    });
    states.collect()
}

fn why_stale(
    stamp: Option<&Stamp>,
    key: &str,
    step: &Step,
    dir: &std::path::Path,
) -> Option<&'static str> {
    match stamp {
        None => Some("it has not completed here yet"),
        Some(stamp) if stamp.failure.is_some() => Some(FAILED),
        Some(stamp) if stamp.key != key => Some("its inputs, definition or PATH changed"),
        Some(stamp) if !stamp.outputs_exist(step, dir) => Some("an output is missing"),
        Some(_) => None,
    }
}

struct Pass<'a, 'p> {
    workspace: &'a Workspace,
    occasion: Occasion,
    progress: &'p dyn Progress,
    /// What another setup finished after this time, while we waited for it, is reused as it is.
    waited_since: Option<SystemTime>,
    stamps: Stamps,
    inputs: Inputs<'a>,
    outcomes: Vec<Outcome<'a>>,
}

impl<'a> Pass<'a, '_> {
    fn is_stuck(&self) -> bool {
        self.outcomes.last().is_some_and(Outcome::is_fatal)
    }

    /// Runs the step unless its last attempt stands, and returns its tool folders.
    fn settle(
        &mut self,
        step: &'a Step,
        folder: &RelativePath,
        tools: &[PathBuf],
    ) -> Result<Vec<PathBuf>, JobError> {
        let attempt = Attempt { workspace: self.workspace, step, folder, tools };
        let key = self.inputs.key(step, folder, tools)?;
        let last = self.stamps.get(step, folder).cloned();
        let stale = why_stale(last.as_ref(), &key, step, &attempt.dir());
        let standing = last.filter(|stamp| {
            let is_shared = self.waited_since.is_some_and(|asked| stamp.finished >= asked);
            stamp.key == key && (is_shared || stamp.stands(step, &attempt.dir(), self.occasion))
        });

        let started = Instant::now();
        let (stamp, reason, took) = match standing {
            Some(stamp)
                if stamp.tools_failure.is_some()
                    && matches!(self.occasion, Occasion::Start | Occasion::Retry) =>
            {
                (self.finish(&attempt, stamp.failure)?, "only its path-from was tried again", None)
            }
            Some(stamp) if stamp.failure.is_some() => {
                (stamp, "it already failed with these inputs", None)
            }
            Some(stamp) => (stamp, "up to date", None),
            None => {
                // A step that is killed halfway must not look like its last success.
                self.stamps.set(&self.workspace.state, step, folder, None);
                self.progress.started(&attempt.label());
                let failure = attempt.run().err();
                self.progress.finished(&attempt.label(), failure.is_none(), started.elapsed());
                self.inputs.forget();
                let always =
                    if self.occasion == Occasion::Forced { "forced" } else { "it has no inputs" };
                (self.finish(&attempt, failure)?, stale.unwrap_or(always), Some(started.elapsed()))
            }
        };
        let Stamp { failure, tools, tools_failure, finished: attempted, .. } = stamp;
        let (label, in_subfolder) = (attempt.label(), *folder != step.dir);
        self.outcomes.push(Outcome {
            step,
            label,
            in_subfolder,
            reason,
            took,
            failure,
            tools_failure,
            attempted,
        });
        Ok(tools)
    }

    /// Asks `path-from`, then stamps the step with its inputs as it left them.
    fn finish(&mut self, attempt: &Attempt, failure: Option<Problem>) -> Result<Stamp, JobError> {
        let Attempt { step, folder, tools, .. } = *attempt;
        let found =
            if failure.is_none() || step.optional { attempt.find_tools() } else { Ok(Vec::new()) };
        if process::interrupted() {
            return Err(Halt::Interrupted.into());
        }
        let mut stamp = Stamp {
            key: self.inputs.key(step, folder, tools)?,
            finished: SystemTime::now(),
            failure,
            tools_failure: found.as_ref().err().cloned(),
            tools: found.unwrap_or_default(),
            left_outputs: false,
        };
        stamp.left_outputs = stamp.outputs_exist(step, &attempt.dir());
        self.stamps.set(&self.workspace.state, step, folder, Some(stamp.clone()));
        Ok(stamp)
    }
}
