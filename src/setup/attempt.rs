//! Runs one step, or its `path-from`, in one folder.

use std::collections::BTreeMap;
use std::env;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use bstr::ByteSlice;

use super::backup::Backup;
use super::links;
use super::stamps::Problem;
use crate::config::{RelativePath, Step, is_variable_name};
use crate::process::{Ending, Log, Script, Timer, Tools, Variables};
use crate::report::{self, Failure};
use crate::store;
use crate::text::clip;
use crate::workspace::{SETUP, Workspace};

/// Several reports may share one reply.
const REQUIRED_ROOM: usize = 4000;
const TOLD_ROOM: usize = report::MAX_BYTES - 100;
const WARNING_ROOM: usize = 1200;

pub struct Attempt<'a> {
    pub workspace: &'a Workspace,
    pub step: &'a Step,
    pub folder: &'a RelativePath,
    /// What earlier steps handed on.
    pub tools: &'a Tools,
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

    /// Adds to `notes` what the user should know, whatever the result. Returns what the step tells the agent.
    /// With `may_adopt`, the outputs are an install of someone else's, which serves if ours fails.
    pub fn run(&self, may_adopt: bool, notes: &mut Vec<String>) -> Result<String, Problem> {
        match links::detach(&self.workspace.checkout, &self.dir(), &self.step.outputs) {
            Ok(removed) => notes.extend(removed),
            Err(obstacle) => {
                notes.push(format!("step `{}` did not run: {obstacle}.", self.label()));
                return Ok(String::new());
            }
        }
        if self.workspace.copy_of.is_some() || !super::installs(self.step) {
            return self.run_command(notes);
        }
        let may_adopt =
            may_adopt && self.step.outputs.iter().all(|output| self.dir().join(output).exists());
        let backup =
            Backup::make(&self.workspace.state, &self.label(), &self.dir(), &self.step.outputs);
        let may_adopt = may_adopt && !backup.was_interrupted;
        let result = self.run_command(notes);
        match &result {
            Ok(_) => notes.extend(backup.put_back_links(self.workspace.root())),
            Err(_) => backup.put_back(),
        }
        match result {
            Err(problem) if may_adopt => {
                notes.push(format!("step `{}` failed ({}), so the install that was already there is used. To try again, run `checkrein setup --force`.", self.label(), problem.gist));
                Ok(String::new())
            }
            result => result,
        }
    }

    fn run_command(&self, notes: &mut Vec<String>) -> Result<String, Problem> {
        // A refused cache costs setup only its log file. The stop and `doctor` say why.
        let cache = self.workspace.cache().ok().filter(|cache| cache.claim().is_ok());
        let mut log = cache.map(|cache| cache.log(SETUP, &self.label())).unwrap_or_default();
        let text = &self.step.run.0;
        let (ending, has_left_something) =
            self.with_script(text, |script, timer| match self.step.leave_running {
                true => (self.run_and_release(script, timer, &mut log), false),
                false => script.run_step(timer, &mut log),
            });
        if has_left_something {
            notes.push(format!("step `{}` left something running, which was ended. Set `leave-running = true` to keep it.", self.label()));
        }
        if ending.is_success() {
            let (output, _) = log.finish();
            return Ok(if self.step.tell {
                clip(report::clean::text(&output).trim(), TOLD_ROOM).into_owned()
            } else {
                String::new()
            });
        }
        let (subject, room) = match self.step.optional {
            true => ("Optional setup step", WARNING_ROOM),
            false => ("Setup step", REQUIRED_ROOM),
        };
        Err(self.problem(subject, text, ending, log, room))
    }

    /// Asks the step's `when`. If that cannot answer, `notes` says so.
    pub fn is_wanted(&self, notes: &mut Vec<String>) -> bool {
        let Some(when) = &self.step.when else { return true };
        let ending = self.with_script(&when.0, |it, timer| it.run(&[], timer, &mut Log::default()));
        if !matches!(ending, Ending::Exited(0 | 1)) {
            let (step, rule) = (self.label(), "It must exit 0 or 1.");
            let cause = format!("its `when` failed ({ending})");
            notes.push(format!("step `{step}` did not run, because {cause}. {rule}"));
        }
        ending.is_success()
    }

    fn run_and_release(&self, script: &Script, timer: Timer, log: &mut Log) -> Ending {
        let (state, name) =
            (&self.workspace.state, format!("services/{}.log", store::file_name(&self.label())));
        state.remove(&name);
        let ending = state.open_to_append(&name).map(|file| script.run_and_release(&file, timer));
        let _ = File::open(state.path(&name))
            .and_then(|file| io::copy(&mut file.take(1 << 20), &mut *log));
        ending.unwrap_or_else(|error| Ending::NotRun(error.to_string()))
    }

    pub fn find_tools(&self) -> Result<Tools, Problem> {
        Ok(Tools { folders: self.find_folders()?, variables: self.find_variables()? })
    }

    /// What `env-from` prints. No message holds any of it, since it may be secret.
    fn find_variables(&self) -> Result<Variables, Problem> {
        let Some(command) = &self.step.env_from else { return Ok(BTreeMap::new()) };
        let answer = self.ask("env-from", &command.0)?;
        let text = answer.to_str_lossy();
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
        let lines = lines.filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'));
        let variables = lines.map(|(number, line)| {
            let pair = line.trim_start_matches("export ").split_once('=');
            let pair = pair.filter(|(name, value)| is_variable_name(name) && !value.contains('\0'));
            let cause = format!("line {number} of its output is not NAME=value");
            let (name, value) = pair.ok_or_else(|| self.bad_answer("env-from", cause))?;
            Ok((name.to_owned(), value.to_owned()))
        });
        variables.collect()
    }

    /// The standard output of the command under `key`.
    fn ask(&self, key: &str, command: &str) -> Result<Vec<u8>, Problem> {
        let mut log = Log::default();
        let (ending, answer) =
            self.with_script(command, |script, timer| script.ask(timer, &mut log, 64 << 10));
        if ending.is_success() {
            return Ok(answer);
        }
        Err(self.problem(&format!("The {key} of step"), command, ending, log, WARNING_ROOM))
    }

    fn bad_answer(&self, key: &str, cause: String) -> Problem {
        let report = format!("The {key} of step `{}` failed: {cause}.", self.step.name());
        Problem { cause, gist: String::new(), report, log: None, failure: None }
    }

    /// What `path-from` prints.
    fn find_folders(&self) -> Result<Vec<PathBuf>, Problem> {
        let Some(command) = &self.step.path_from else { return Ok(Vec::new()) };
        let answer = self.ask("path-from", &command.0)?;
        let lines = answer.lines().filter(|line| !line.trim_ascii().is_empty());
        let folders: Vec<PathBuf> =
            lines.map(|line| self.dir().join(&*line.to_str_lossy())).collect();
        match env::join_paths(&folders) {
            Ok(_) => Ok(folders),
            Err(error) => Err(self.bad_answer(
                "path-from",
                format!("it printed a folder that cannot be on PATH: {error}"),
            )),
        }
    }

    fn with_script<T>(&self, text: &str, run: impl FnOnce(&Script, Timer) -> T) -> T {
        let nesting = self.workspace.nesting.entering(self.workspace.root(), SETUP);
        let (dir, env) = (self.dir(), self.workspace.with_slot(&self.step.env));
        let script = Script { nesting, ..self.workspace.script(text, &dir, &env, self.tools) };
        run(&script, Timer::start(self.step.timeout.0))
    }

    fn problem(&self, what: &str, command: &str, ending: Ending, log: Log, room: usize) -> Problem {
        let place =
            if self.folder.is_root() { String::new() } else { format!(" in {}", self.folder) };
        let failure =
            Failure::new(format!("{what} `{}`{place}", self.step.name()), command, ending, log);
        let (cause, gist, log) = (failure.cause(), failure.gist(), failure.log.clone());
        let report = report::render(&[&failure], "", room);
        Problem { cause, gist, report, log, failure: Some(failure.shortened(room).into()) }
    }
}
