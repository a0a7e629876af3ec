//! Runs a configuration in the spare copy, on the work tree as it stands.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::plan::{self, Plan, Selection};
use super::request::Request;
use super::runner::Runner;
use super::snapshot::Snapshot;
use crate::checkout::Checkout;
use crate::config::{Check, Config, RelativePath, Step};
use crate::process::Ending;
use crate::report::Failure;
use crate::setup::Occasion;
use crate::spare::{Contents, Spare, carry};
use crate::store::Tree;
use crate::text::{clip, some_of};
use crate::workspace::{Progress, Workspace};

/// What launchers and tools print when the check never got to look at the code.
const CANNOT_START: &[&str] = &[
    "Failed to spawn",
    "command not found",
    "Command not found",
    "\" not found",
    "No module named pytest",
    "no such command",
    "could not determine executable",
    "Couldn't find a script named",
    "An unexpected error has occurred",
    "Failed to init hooks",
    "Failed to clone",
    "Error 127",
    ": .: cannot open",
    "no tests ran",
    "dial tcp",
    "getaddrinfo E",
    "dns error",
    "failure in name resolution",
    "is not supported by the following packages",
    "Could not resolve dependencies",
    "Could not find gem",
    "is not installed for the toolchain",
];

/// A test run that is silent for so long after its summary is not slow: something keeps it from exiting.
const STUCK_AFTER: Duration = Duration::from_secs(100);

pub enum Fate {
    Works,
    /// No file of the repository is one that it is about.
    Idle,
    AlreadyFails(String),
    CannotRun(String),
    TimedOut,
}

pub struct Row {
    pub name: String,
    pub is_step: bool,
    pub fate: Fate,
    pub took: Duration,
    /// The tracked files that it changed.
    pub rewritten: Vec<String>,
}

impl Row {
    pub fn check<'a>(&self, config: &'a Config) -> Option<&'a Check> {
        config.check.iter().find(|check| !self.is_step && check.name() == self.name)
    }

    pub fn step<'a>(&self, config: &'a Config) -> Option<&'a Step> {
        config.setup.iter().find(|step| self.is_step && step.name() == self.name)
    }

    pub fn remark(&self) -> String {
        let rewrites = (!self.rewritten.is_empty())
            .then(|| format!("it rewrites {}", clip(&some_of(&self.rewritten), 100)));
        let fate = match &self.fate {
            Fate::Works => None,
            Fate::Idle => Some("no file matches it yet".to_owned()),
            Fate::AlreadyFails(cause) => Some(format!("already fails: {cause}")),
            Fate::CannotRun(cause) => Some(cause.clone()),
            Fate::TimedOut => Some("it did not finish".to_owned()),
        };
        fate.into_iter().chain(rewrites).collect::<Vec<_>>().join("; ")
    }
}

pub struct Trial<'a> {
    tree: Tree,
    ignored: Tree,
    spare: Spare,
    progress: &'a dyn Progress,
}

impl<'a> Trial<'a> {
    pub fn begin(
        source: &Checkout,
        config: Arc<Config>,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let workspace = Workspace::with_config(source, Arc::clone(&config));
        let tree = Snapshot::since_head(&workspace, false)?.tree();
        let ignored = carry::ignored_files(source, &config)?;
        let spare =
            Spare::holding(&workspace, Contents { tree: &tree, ignored: &ignored }, progress)?;
        Ok(Self { tree, ignored, spare, progress })
    }

    pub fn configure(&mut self, config: Config) {
        self.spare.workspace.config = config.into();
    }

    /// Every step, and then every check, as the configuration stands.
    pub fn run_all(&self) -> Result<Vec<Row>> {
        let mut rows = self.set_up()?;
        for check in &self.config().check {
            rows.push(self.check(check)?);
        }
        Ok(rows)
    }

    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&self.spare.workspace.config)
    }

    /// A row for each step up to the first required one that fails.
    pub fn set_up(&self) -> Result<Vec<Row>> {
        let steps = self.spare.set_up(&RelativePath::default(), Occasion::Start, self.progress)?;
        let rows = steps.outcomes.into_iter().map(|step| Row {
            fate: step.failure.map_or(Fate::Works, |problem| {
                Fate::CannotRun(format!("{}: {}", problem.cause, problem.gist))
            }),
            name: step.step.name().to_owned(),
            is_step: true,
            took: step.took.unwrap_or_default(),
            rewritten: Vec::new(),
        });
        Ok(rows.collect())
    }

    /// Runs the check on every file, and then puts back what it has rewritten.
    pub fn check(&self, check: &Check) -> Result<Row> {
        let (copy, name) = (&self.spare.workspace, check.name().to_owned());
        let mut row = Row {
            name,
            is_step: false,
            fate: Fate::Idle,
            took: Duration::ZERO,
            rewritten: Vec::new(),
        };
        let snapshot = Snapshot::since_head(copy, true)?;
        let everything = (&Selection::Changes, &Default::default());
        let Plan::Run(task) = plan::plan(copy, check, &snapshot, everything, |_| false)? else {
            return Ok(row);
        };
        let present: Vec<_> = snapshot.changes().map(|(path, _)| path.clone()).collect();
        let request = Request::probe(check, Selection::Task(task));
        let outcome = Runner::new(copy, &request, snapshot)?.run(self.progress)?.outcomes.remove(0);
        let rewritten = outcome.written.iter().filter(|path| present.binary_search(path).is_ok());
        row.rewritten = rewritten.map(ToString::to_string).collect();
        if !row.rewritten.is_empty() {
            self.spare.fill(Contents { tree: &self.tree, ignored: &self.ignored })?;
        }
        Ok(Row {
            fate: outcome.status.failure().map_or(Fate::Works, fate_of),
            took: outcome.took,
            ..row
        })
    }
}

fn fate_of(failure: &Failure) -> Fate {
    // Deep in a long output, such words belong to some test.
    let looked_at = if failure.output.lines().count() < 40 { 40 } else { 6 };
    let mut lines = failure.output.lines().take(looked_at);
    let cannot_start = lines.find(|line| CANNOT_START.iter().any(|words| line.contains(words)));
    let cause = |line: &str| format!("{}: {}", failure.cause(), clip(line.trim(), 160));
    match (&failure.ending, cannot_start) {
        (Ending::TimedOut(_), _) if is_stuck(failure) => {
            Fate::CannotRun("it prints its results, and then never exits".to_owned())
        }
        (Ending::TimedOut(_), _) => Fate::TimedOut,
        (_, Some(line)) => Fate::CannotRun(cause(line)),
        (Ending::Exited(126 | 127) | Ending::NotRun(_), _) => {
            Fate::CannotRun(cause(&failure.gist()))
        }
        _ => Fate::AlreadyFails(failure.gist()),
    }
}

fn is_stuck(failure: &Failure) -> bool {
    let last_write = failure.log.as_ref().and_then(|log| log.metadata().ok()?.modified().ok());
    let silence = last_write.and_then(|time| time.elapsed().ok()).unwrap_or_default();
    silence >= STUCK_AFTER && super::findings::shows_ending(&failure.output)
}
