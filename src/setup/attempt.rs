//! Runs one step, or its `path-from`, in one folder.

use std::env;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::links;
use super::stamps::Problem;
use crate::config::{RelativePath, Step};
use crate::process::{Ending, Log, Script, Timer};
use crate::report::{self, Failure};
use crate::workspace::{SETUP, Workspace};

/// Several reports may share one reply.
const REQUIRED_ROOM: usize = 4000;
const WARNING_ROOM: usize = 1200;

pub struct Attempt<'a> {
    pub workspace: &'a Workspace,
    pub step: &'a Step,
    pub folder: &'a RelativePath,
    /// The folders that earlier steps put on `PATH`.
    pub tools: &'a [PathBuf],
}

impl Attempt<'_> {
    pub fn dir(&self) -> PathBuf {
        self.folder.under(self.workspace.root())
    }

    /// The step's name, with the folder when `roots` led it out of its own.
    pub fn label(&self) -> String {
        match *self.folder == self.step.dir {
            true => self.step.name().to_owned(),
            false => format!("{} in {}", self.step.name(), self.folder),
        }
    }

    /// Adds to `notes` what the user should know, whatever the result.
    pub fn run(&self, notes: &mut Vec<String>) -> Result<(), Problem> {
        match links::detach(&self.workspace.checkout, &self.dir(), &self.step.outputs) {
            Ok(removed) => notes.extend(removed),
            Err(obstacle) => {
                notes.push(format!("step `{}` did not run: {obstacle}.", self.label()));
                return Ok(());
            }
        }
        // A refused cache costs setup only its log file. The stop and `doctor` say why.
        let cache = self.workspace.cache().ok().filter(|cache| cache.claim().is_ok());
        let mut log = cache.map(|cache| cache.log(SETUP, &self.label())).unwrap_or_default();
        let text = &self.step.run.0;
        let ending = self.with_script(text, |script, timer| script.run(&[], timer, &mut log));
        if ending.is_success() {
            log.finish();
            return Ok(());
        }
        let (subject, room) = match self.step.optional {
            true => ("Optional setup step", WARNING_ROOM),
            false => ("Setup step", REQUIRED_ROOM),
        };
        Err(self.problem(subject, text, ending, log, room))
    }

    /// The folders that `path-from` prints.
    pub fn find_tools(&self) -> Result<Vec<PathBuf>, Problem> {
        let Some(command) = &self.step.path_from else { return Ok(Vec::new()) };
        let mut log = Log::default();
        let (ending, answer) =
            self.with_script(&command.0, |script, timer| script.ask(timer, &mut log));
        if !ending.is_success() {
            return Err(self.problem(
                "The path-from of step",
                &command.0,
                ending,
                log,
                WARNING_ROOM,
            ));
        }
        let lines = answer.lines().filter(|line| !line.trim_ascii().is_empty());
        let folders: Vec<PathBuf> =
            lines.map(|line| self.dir().join(&*line.to_str_lossy())).collect();
        match env::join_paths(&folders) {
            Ok(_) => Ok(folders),
            Err(error) => {
                let cause = format!("it printed a folder that cannot be on PATH: {error}");
                Err(Problem {
                    report: format!(
                        "The path-from of step `{}` failed: {cause}.",
                        self.step.name()
                    ),
                    cause,
                    gist: String::new(),
                    log: None,
                })
            }
        }
    }

    fn with_script<T>(&self, text: &str, run: impl FnOnce(&Script, Timer) -> T) -> T {
        let nesting = self.workspace.nesting.entering(self.workspace.root(), SETUP);
        let script = Script {
            text,
            dir: &self.dir(),
            env: &self.step.env,
            tools: self.tools,
            nesting,
            overrides: &self.workspace.overrides,
        };
        run(&script, Timer::start(self.step.timeout.0))
    }

    fn problem(
        &self,
        subject: &str,
        command: &str,
        ending: Ending,
        log: Log,
        room: usize,
    ) -> Problem {
        let place =
            if self.folder.is_root() { String::new() } else { format!(" in {}", self.folder) };
        let failure =
            Failure::new(format!("{subject} `{}`{place}", self.step.name()), command, ending, log);
        Problem {
            cause: failure.cause(),
            gist: failure.gist(),
            report: report::render(&[&failure], "", room),
            log: failure.log,
        }
    }
}
