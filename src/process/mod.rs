//! The one place that starts children: each in a group of its own, within a time limit, with the
//! signals that we get passed on, and with nothing left running afterwards.

mod confinement;
mod environment;
mod group;
mod halt;
mod isolation;
mod log;
mod script;
mod secrets;

use std::cell::Cell;
use std::fs::File;
use std::io::{self, PipeReader, Read, Seek, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use bstr::ByteSlice;
use itertools::Itertools;

use crate::trace::trace;
pub use confinement::Confinement;
pub use environment::Variables;
pub use group::TEARDOWN;
use group::{Group, Manner};
pub use halt::{Halt, cancel, halted, interrupted, set_deadline};
pub use isolation::Isolation;
pub use log::Log;
pub use script::{Nesting, Script, Tools};
pub use secrets::Secrets;

/// Git sets these for its hooks. Inherited, they would point every git command at that repository.
pub const REPOSITORY_VARIABLES: &str = "GIT_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE \
    GIT_PREFIX GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH GIT_NAMESPACE GIT_GRAFT_FILE \
    GIT_SHALLOW_FILE GIT_CONFIG";

/// How often a quiet child is looked at.
const TICK: Duration = Duration::from_millis(10);
/// How long output may still arrive after a child's end, when a daemon keeps its pipe open.
const LINGER: Duration = Duration::from_millis(500);

/// The statuses with which a shell says that a program cannot be executed, or is missing.
pub const CANNOT_RUN: i32 = 126;
pub const NOT_FOUND: i32 = 127;

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub enum Ending {
    Exited(i32),
    /// A signal ended it, and not one of ours.
    Killed(String),
    TimedOut(Duration),
    /// It was silent for longer than its `Silence` allows.
    Stalled,
    Halted(Halt),
    NotRun(String),
}

impl Ending {
    pub fn is_success(&self) -> bool {
        *self == Self::Exited(0)
    }

    pub fn code(&self) -> Option<i32> {
        if let Self::Exited(code) = self { Some(*code) } else { None }
    }
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(|| Self::Killed(status.to_string()), Self::Exited)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(NOT_FOUND) => {
                write!(formatter, "exit status {NOT_FOUND}, a program was not found")
            }
            Self::Exited(code) => write!(formatter, "exit status {code}"),
            Self::Killed(signal) => write!(formatter, "ended by {signal}"),
            Self::TimedOut(limit) => {
                write!(formatter, "timed out after {}", humantime::format_duration(*limit))
            }
            Self::Stalled => write!(formatter, "fell silent, and did not exit"),
            Self::Halted(halt) => write!(formatter, "did not finish: {halt}"),
            Self::NotRun(cause) => write!(formatter, "could not start: {cause}"),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
    /// No output, but word that a step left something running, which we have ended.
    Leftover,
}

/// A time limit, which several children in a row may share.
#[derive(Clone, Copy)]
pub struct Timer {
    started: Instant,
    limit: Duration,
    silence: Option<Silence>,
}

/// How long a child may go on without any output, once it has printed one of the words.
/// Half of its whole time is always too long.
#[derive(Clone, Copy)]
pub struct Silence {
    pub limit: Duration,
    pub after: &'static [&'static str],
}

impl Timer {
    pub fn start(limit: Duration) -> Self {
        Self { started: Instant::now(), limit, silence: None }
    }

    pub fn with_silence(self, silence: Option<Silence>) -> Self {
        Self { silence, ..self }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Child {
    /// Git. It also runs past the hook's deadline, since the report needs it.
    Helper,
    /// A user's command, with both streams in one pipe so that they keep their order.
    Merged,
    /// The same, for a setup step.
    Step,
    /// A user's command whose standard output is an answer.
    Split,
}

pub struct Captured {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// `command`, with `input` on its standard input.
pub fn with_input(mut command: Command, input: &[u8]) -> io::Result<Command> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    command.stdin(file);
    Ok(command)
}

/// Runs one of our own helpers, whose standard input the caller has set, and keeps all that it prints.
pub fn capture(command: Command, limit: Duration) -> Captured {
    capture_as(Manner::Brief, command, limit)
}

/// The same for a helper that writes files, and so must not outlive us even if we are killed.
pub fn capture_writer(command: Command, limit: Duration) -> Captured {
    capture_as(Manner::Watched, command, limit)
}

fn capture_as(manner: Manner, command: Command, limit: Duration) -> Captured {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let launch = Launch { command, kind: Child::Helper, manner, confinement: None };
    let ending = run(launch, Timer::start(limit), &mut |stream, bytes| match stream {
        Stream::Stdout => stdout.extend_from_slice(bytes),
        Stream::Stderr | Stream::Leftover => stderr.extend_from_slice(bytes),
    });
    Captured { ending, stdout, stderr }
}

struct Launch<'a> {
    command: Command,
    kind: Child,
    manner: Manner,
    confinement: Option<&'a Confinement>,
}

type Chunk = (Stream, Vec<u8>);
type Sink<'a> = &'a mut dyn FnMut(Stream, &[u8]);

fn run(launch: Launch, timer: Timer, sink: Sink) -> Ending {
    let (command, kind) = (&launch.command, launch.kind);
    if let Some(ending) = cut_short(kind, timer) {
        return ending;
    }
    let words = [command.get_program()].into_iter().chain(command.get_args().take(20));
    let shown = words.map(|word| word.to_string_lossy()).join(" ");
    trace!("starting: {shown}");
    let started = Instant::now();
    let ending = spawn(launch).and_then(|(group, it)| supervise(group, &it, kind, timer, sink));
    let ending = ending.unwrap_or_else(|error| Ending::NotRun(error.to_string()));
    trace!("ended after {:.2?}, {ending}: {shown}", started.elapsed());
    ending
}

fn cut_short(kind: Child, timer: Timer) -> Option<Ending> {
    let halt = halted().filter(|halt| kind != Child::Helper || *halt != Halt::OutOfTime);
    halt.map(Ending::Halted)
        .or((timer.elapsed() >= timer.limit).then_some(Ending::TimedOut(timer.limit)))
}

fn spawn(launch: Launch) -> io::Result<(Group, Receiver<Chunk>)> {
    let Launch { mut command, kind, manner, confinement } = launch;
    let (sender, output) = mpsc::sync_channel(8);
    let (stdout, stdout_end) = io::pipe()?;
    let (stderr, stderr_end) = match kind {
        Child::Merged | Child::Step => (None, stdout_end.try_clone()?),
        Child::Helper | Child::Split => {
            io::pipe().map(|(reader, writer)| (Some(reader), writer))?
        }
    };
    // Our plugins mark what their runner prints, but only where that comes straight to us.
    #[cfg(unix)]
    if kind == Child::Merged {
        let pipe = File::from(std::os::fd::OwnedFd::from(stdout.try_clone()?));
        let inode = std::os::unix::fs::MetadataExt::ino(&pipe.metadata()?);
        command.env("CHECKREIN_PIPE", inode.to_string());
    }
    command.stdout(stdout_end).stderr(stderr_end);
    let group = Group::spawn(command, manner, confinement)?;
    if let Some(stderr) = stderr {
        forward(stderr, Stream::Stderr, sender.clone())?;
    }
    forward(stdout, Stream::Stdout, sender)?;
    Ok((group, output))
}

/// Ends with an empty chunk. The thread is never joined: a daemon may hold the pipe for good.
fn forward(mut pipe: PipeReader, stream: Stream, sender: SyncSender<Chunk>) -> io::Result<()> {
    let thread = thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let length = match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read.unwrap_or(0),
            };
            if sender.send((stream, buffer[..length].to_vec())).is_err() || length == 0 {
                return;
            }
        }
    });
    thread.map(drop)
}

fn supervise(
    mut group: Group,
    output: &Receiver<Chunk>,
    kind: Child,
    timer: Timer,
    sink: Sink,
) -> io::Result<Ending> {
    let (stdout_ended, last_output) = (Cell::new(false), Cell::new(None));
    let mut pass_on = |patience| {
        let (stream, bytes) = output.recv_timeout(patience)?;
        let mut words = timer.silence.iter().flat_map(|silence| silence.after);
        if last_output.get().is_some() || words.any(|word| bytes.contains_str(word)) {
            last_output.set(Some(Instant::now()));
        }
        stdout_ended.set(stdout_ended.get() || (stream == Stream::Stdout && bytes.is_empty()));
        sink(stream, &bytes);
        Ok(())
    };
    // A child closes its pipes a moment before it can be reaped.
    let mut pause = Duration::from_micros(10);
    let ending = loop {
        if pass_on(TICK) == Err(RecvTimeoutError::Disconnected) {
            thread::sleep(pause);
            pause = (pause + pause / 2).min(TICK);
        }
        if let Some(status) = group.try_wait()? {
            break Ending::from(status);
        }
        let is_stalled = (timer.silence.zip(last_output.get()))
            .is_some_and(|(silence, last)| last.elapsed() >= silence.limit.min(timer.limit / 2));
        if let Some(ending) = cut_short(kind, timer).or(is_stalled.then_some(Ending::Stalled)) {
            // A teardown that prints must not stall on a full pipe.
            group.ask_to_end(&mut || _ = (0..64).try_for_each(|_| pass_on(Duration::ZERO)));
            break ending;
        }
    };
    let leftover = kind == Child::Step && ending.code().is_some() && group.has_survivors();
    drop(group);

    if kind == Child::Helper && ending.is_success() {
        // Half a list of changes would be a wrong one.
        while !stdout_ended.get() {
            pass_on(timer.limit).map_err(io::Error::other)?;
        }
    } else {
        let ended = Instant::now();
        while LINGER.checked_sub(ended.elapsed()).is_some_and(|left| pass_on(left).is_ok()) {}
    }
    if leftover {
        sink(Stream::Leftover, &[]);
    }
    Ok(ending)
}

/// Runs a step whose children live on. They would die of writing to a pipe of ours, so `output` is a file.
fn run_and_release(mut command: Command, output: &File, timer: Timer) -> io::Result<Ending> {
    command.stdout(output.try_clone()?).stderr(output.try_clone()?);
    trace!("starting a step that leaves something running");
    let mut group = Group::spawn(command, Manner::Watched, None)?;
    loop {
        if let Some(status) = group.try_wait()? {
            if status.success() {
                group.release();
            }
            return Ok(status.into());
        }
        if let Some(ending) = cut_short(Child::Step, timer) {
            group.ask_to_end(&mut || ());
            return Ok(ending);
        }
        thread::sleep(TICK);
    }
}

/// Starts a helper of ours that outlives us, apart from our terminal and our signals.
pub fn detach(mut command: Command) -> io::Result<()> {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    // No console window, and a priority below normal, which children inherit.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut command, 0x0800_0000 | 0x4000);
    command.spawn().map(drop)
}
