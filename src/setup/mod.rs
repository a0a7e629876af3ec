//! The setup job: run each step whose last attempt no longer stands.

mod attempt;
mod backup;
mod inputs;
mod links;
mod sequence;
mod stamps;
mod tools;

use std::time::{Duration, SystemTime};

use anyhow::Result;

use crate::config::{ROOT, RelativePath, Step};
use crate::journal::{Fact, Journal};
use crate::process::Tools;
use crate::workspace::{Progress, SETUP, ToolPath, Workspace};
use inputs::Inputs;
use sequence::Sequence;
use stamps::Stamps;
pub use stamps::{Problem, Staleness};
pub use tools::{stamped_tool_path, tool_path};

const NOT_WANTED: &str = "its `when` did not exit 0";

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// A session starts, or a person asks.
    Start,
    Compaction,
    /// A prompt arrives while a required step stands failed.
    Retry,
    /// The agent enters another folder or checkout.
    Entry,
    /// A check is about to run, and a lock file may have changed since the install.
    BeforeCheck,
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
    /// What the user should know of this run, though nothing failed.
    pub notes: Vec<String>,
    /// What its latest run has to tell the agent.
    pub told: String,
    /// Tells this attempt from every other one.
    pub attempted: SystemTime,
}

#[derive(Default)]
pub struct Summary<'a> {
    pub outcomes: Vec<Outcome<'a>>,
    /// What holds in the agent's folder.
    pub tools: Tools,
}

impl Outcome<'_> {
    /// When a step fails, its `path-from` mostly fails too, and for the same cause.
    pub fn problem(&self) -> Option<&Problem> {
        self.failure.as_ref().or(self.tools_failure.as_ref())
    }

    pub fn has_run(&self) -> bool {
        self.took.is_some()
    }

    pub fn is_fatal(&self) -> bool {
        self.failure.is_some() && !self.step.optional
    }
}

impl Summary<'_> {
    pub fn has_run(&self) -> bool {
        self.outcomes.iter().any(Outcome::has_run)
    }

    /// The required step that failed.
    pub fn fatal(&self) -> Option<(&Step, &Problem)> {
        let outcome = self.outcomes.iter().find(|outcome| outcome.is_fatal())?;
        Some((outcome.step, outcome.failure.as_ref()?))
    }

    pub fn notes(&self) -> impl Iterator<Item = &String> {
        self.outcomes.iter().flat_map(|outcome| &outcome.notes)
    }

    pub fn record(&self, journal: &Journal) {
        for outcome in &self.outcomes {
            let (label, reason) = match (outcome.took, &outcome.failure) {
                (None, _) => ("skipped", outcome.reason),
                (Some(_), None) => ("ran", outcome.reason),
                (Some(_), Some(failure)) => ("failed", failure.cause.as_str()),
            };
            let is_install =
                installs(outcome.step) && outcome.failure.is_none() && outcome.reason != NOT_WANTED;
            let (name, ms) =
                (outcome.label.clone(), outcome.took.map(|took| took.as_millis() as u64));
            let fact = is_install.then_some(Fact::Install { name, ms });
            let took = outcome.took.unwrap_or_default();
            journal.record((SETUP, Some(&outcome.label)), label, reason, took, fact);
        }
    }
}

fn steps(workspace: &Workspace) -> impl Iterator<Item = &Step> {
    let belongs_here = |step: &&Step| workspace.copy_of.is_none() || installs(step);
    workspace.config.setup.iter().filter(belongs_here).filter(|step| is_on(workspace, step))
}

fn is_on(workspace: &Workspace, step: &Step) -> bool {
    !workspace.skips(SETUP) && !workspace.skips(step.name())
}

/// Other steps are for the session, such as those that start a service, and the spare copy has none.
pub fn installs(step: &Step) -> bool {
    !step.inputs.is_empty() && !step.leave_running
}

/// Sets up the checkout, and then the subfolders that `roots` finds at or above `folder`.
/// `done` holds the labels of the steps with `once` that this session has run.
pub fn run<'a>(
    workspace: &'a Workspace,
    folder: &RelativePath,
    occasion: Occasion,
    progress: &dyn Progress,
    done: &[String],
) -> Result<Summary<'a>> {
    if steps(workspace).next().is_none() || workspace.is_inside(SETUP) {
        return Ok(Summary::default());
    }
    let asked = SystemTime::now();
    let lock = workspace.state.lock(SETUP, || progress.waiting(SETUP))?;
    let waited_since = (lock.waited && occasion != Occasion::Forced).then_some(asked);
    let (stamps, inputs, outcomes) =
        (Stamps::read(&workspace.state), Inputs::new(workspace), vec![]);
    let mut sequence =
        Sequence { workspace, occasion, progress, waited_since, stamps, inputs, done, outcomes };

    let mut tools = tools::inherited(workspace);
    let mut reached = Vec::new();
    for step in steps(workspace) {
        let printed = sequence.settle(step, &step.dir, &tools.in_dir(&step.dir))?;
        tools.add(ROOT.clone(), printed.clone());
        reached.push((step, printed));
        if sequence.is_stuck() {
            break;
        }
    }
    // A step must see only what the steps before it printed, so the list is built up again.
    let mut earlier = tools::inherited(workspace);
    for (step, printed_at_top) in reached {
        if let Some(root) = sequence.inputs.root_near(step, folder)? {
            let printed = sequence.settle(step, &root, &earlier.in_dir(&root))?;
            earlier.add(root.clone(), printed.clone());
            tools.add(root, printed);
            if sequence.is_stuck() {
                break;
            }
        }
        earlier.add(ROOT.clone(), printed_at_top);
    }
    Ok(Summary { outcomes: sequence.outcomes, tools: tools.in_dir(folder) })
}

/// Whether an install would be repeated before the next check.
pub fn is_outdated(workspace: &Workspace) -> Result<bool> {
    Ok(staleness(workspace)?
        .iter()
        .any(|(step, why)| installs(step) && *why == Some(Staleness::Changed)))
}

/// Why each step is not up to date, if it is not. Runs nothing.
pub fn staleness(workspace: &Workspace) -> Result<Vec<(&Step, Option<Staleness>)>> {
    let stamps = Stamps::read(&workspace.state);
    let mut inputs = Inputs::new(workspace);
    let mut tools = ToolPath::default();
    let is_wanted = |step: &&Step| step.when.is_none() || stamps.get(step, &step.dir).is_some();
    let states = steps(workspace).filter(is_wanted).map(|step| {
        let key = inputs.key(step, &step.dir, &tools.in_dir(&step.dir))?;
        let stamp = stamps.get(step, &step.dir);
        tools.add(ROOT.clone(), stamp.map(|stamp| stamp.tools.clone()).unwrap_or_default());
        Ok((step, Staleness::of(stamp, &key, step, &step.dir.under(workspace.root()))))
    });
    states.collect()
}
