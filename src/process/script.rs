//! Runs a command from the configuration through a POSIX shell.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use super::group::Manner;
use super::{
    Child, Ending, Isolation, Launch, Log, Secrets, Sink, Stream, Timer, Variables, environment,
};

const NESTING_VARIABLE: &str = "CHECKREIN_RUNNING";

/// What setup steps hand on to later commands.
#[derive(Clone, Default, serde::Deserialize, serde::Serialize)]
pub struct Tools {
    /// To put first on `PATH`.
    pub folders: Vec<PathBuf>,
    pub variables: Variables,
}

impl Tools {
    /// The values of the variables, which no output may show.
    pub fn secrets(&self) -> Secrets {
        Secrets::among(&self.variables)
    }
}

pub struct Script<'a> {
    pub text: &'a str,
    pub dir: &'a Path,
    pub env: &'a Variables,
    pub tools: &'a Tools,
    pub nesting: Nesting,
    /// In the spare copy.
    pub isolation: Option<&'a Isolation>,
    /// For a run that nobody asked for. It is ended as a person would end it, and if that takes
    /// force, this file is created.
    pub mark_if_forced: Option<&'a Path>,
}

impl Script<'_> {
    /// `args` become `"$@"`, so the shell never reads them as syntax.
    pub fn run(&self, args: &[OsString], timer: Timer, log: &mut Log) -> Ending {
        self.launch(self.command(args), Child::Merged, timer, &mut |_, bytes| log.write(bytes))
    }

    /// The same for a check, where any command that fails must fail the whole.
    pub fn run_strictly(&self, args: &[OsString], timer: Timer, log: &mut Log) -> Ending {
        let bash = if cfg!(unix) { which::which("bash").ok() } else { Some(shell_program()) };
        let text = crate::shell::strict(self.text, bash.is_some());
        let mut shell = Command::new(bash.clone().unwrap_or_else(shell_program));
        shell.args(bash.map(|_| "--posix"));
        let command =
            Script { text: &text, nesting: self.nesting.clone(), ..*self }.command_in(shell, args);
        self.launch(command, Child::Merged, timer, &mut |_, bytes| log.write(bytes))
    }

    /// The same, with `input` on its standard input.
    pub fn run_on(&self, input: &[u8], timer: Timer, log: &mut Log) -> Ending {
        let command = self.command(&[]).and_then(|command| super::with_input(command, input));
        self.launch(command, Child::Merged, timer, &mut |_, bytes| log.write(bytes))
    }

    /// Also returns whether it left something running, which has been ended.
    pub fn run_step(&self, timer: Timer, log: &mut Log) -> (Ending, bool) {
        let mut has_left_something = false;
        let ending = self.launch(self.command(&[]), Child::Step, timer, &mut |stream, bytes| {
            has_left_something |= stream == Stream::Leftover;
            log.write(bytes);
        });
        (ending, has_left_something)
    }

    /// If it succeeds, what it has started lives on, and goes on writing to `output`.
    pub fn run_and_release(&self, output: &File, timer: Timer) -> Ending {
        let ending =
            self.command(&[]).and_then(|command| super::run_and_release(command, output, timer));
        ending.unwrap_or_else(|error| Ending::NotRun(error.to_string()))
    }

    /// Returns standard output, and logs only standard error.
    pub fn ask(&self, timer: Timer, log: &mut Log, room: usize) -> (Ending, Vec<u8>) {
        let mut answer = Vec::new();
        let ending =
            self.launch(
                self.command(&[]),
                Child::Split,
                timer,
                &mut |stream, bytes| match stream {
                    Stream::Stdout if answer.len() < room => answer.extend_from_slice(bytes),
                    Stream::Stdout => {}
                    Stream::Stderr | Stream::Leftover => log.write(bytes),
                },
            );
        (ending, answer)
    }

    fn launch(
        &self,
        command: io::Result<Command>,
        kind: Child,
        timer: Timer,
        sink: Sink,
    ) -> Ending {
        let command = match command {
            Ok(command) => command,
            Err(error) => return Ending::NotRun(error.to_string()),
        };
        let confinement = self.isolation.and_then(|it| it.confinement.as_ref());
        let manner =
            self.mark_if_forced.map_or(Manner::Watched, |it| Manner::Gentle(it.to_owned()));
        let (launch, secrets) =
            (Launch { command, kind, manner, confinement }, self.tools.secrets());
        let mut masker = secrets.masker();
        let ending = super::run(launch, timer, &mut |stream, bytes| match (kind, stream) {
            (Child::Split, Stream::Stdout) | (_, Stream::Leftover) => sink(stream, bytes),
            _ => sink(stream, &masker.push(bytes)),
        });
        sink(Stream::Stderr, &masker.finish());
        ending
    }

    fn command(&self, args: &[OsString]) -> io::Result<Command> {
        self.command_in(Command::new(shell_program()), args)
    }

    fn command_in(&self, mut command: Command, args: &[OsString]) -> io::Result<Command> {
        if !self.dir.is_dir() {
            return Err(io::Error::other(format!("there is no folder {}", self.dir.display())));
        }
        for variable in super::REPOSITORY_VARIABLES.split(' ') {
            command.env_remove(variable);
        }
        command.stdin(Stdio::null());
        command.args(["-ec", self.text, "sh"]).args(args).current_dir(self.dir);
        command.envs(&self.tools.variables).envs(self.env).env(NESTING_VARIABLE, &self.nesting.0);
        if let Some(isolation) = self.isolation {
            environment::isolate(&mut command, isolation);
        }
        let in_copy = |folder: &PathBuf| self.isolation.and_then(|it| it.in_copy(folder));
        let folders = self.tools.folders.iter().map(|own| in_copy(own).unwrap_or(own.clone()));
        environment::put_first(&mut command, "PATH", &folders.collect::<Vec<_>>());
        Ok(command)
    }
}

fn shell_program() -> PathBuf {
    if cfg!(unix) {
        return "/bin/sh".into();
    }
    // Git for Windows puts only its `cmd` folder on PATH.
    let git = which::which("git").unwrap_or_default();
    let beside_git = git.ancestors().map(|folder| folder.join("bin").join("sh.exe"));
    beside_git.into_iter().find(|shell| shell.is_file()).unwrap_or_else(|| "sh".into())
}

/// The steps and checks that this process runs inside of. A checkrein that one of them starts
/// must neither wait for its own parent's lock nor start that parent again.
#[derive(Clone)]
pub struct Nesting(String);

impl Nesting {
    pub fn inherited() -> Self {
        Self(env::var(NESTING_VARIABLE).unwrap_or_default())
    }

    pub fn entering(&self, root: &Path, name: &str) -> Self {
        Self(format!("{}{},", self.0, token(root, name)))
    }

    pub fn is_outermost(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_inside(&self, root: &Path, name: &str) -> bool {
        !self.0.is_empty() && self.0.contains(&token(root, name))
    }
}

fn token(root: &Path, name: &str) -> String {
    let text = [root.as_os_str().as_encoded_bytes(), b"\0", name.as_bytes()].concat();
    crate::digest::of_text(text)[..16].to_owned()
}
