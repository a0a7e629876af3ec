//! A child with all that it starts. Dropping it kills whatever is left.

use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use process_wrap::std::{ChildWrapper, CommandWrap};

use super::Confinement;

/// How long tests get to clean up when a run is ended gently.
pub const TEARDOWN: Duration = Duration::from_secs(10);

/// How a group is ended before its time.
#[derive(PartialEq)]
pub enum Manner {
    /// It starts no others, and ends by itself in a moment.
    Brief,
    /// It gets half a second, and is also killed if we are.
    Watched,
    /// It gets SIGINT and time for its teardown. If that is not enough, this file is created.
    Gentle(PathBuf),
}

pub struct Group {
    child: Box<dyn ChildWrapper>,
    manner: Manner,
    /// What it has started may live on.
    is_released: bool,
    #[cfg(unix)]
    _watchdog: Option<unix::Watchdog>,
}

impl Group {
    pub fn spawn(
        command: Command,
        manner: Manner,
        confinement: Option<&Confinement>,
    ) -> io::Result<Self> {
        let spawn = || {
            let mut command = CommandWrap::from(command);
            // A session of its own has no terminal, so a prompt on /dev/tty fails and cannot hang.
            #[cfg(unix)]
            command.wrap(process_wrap::std::ProcessSession);
            #[cfg(windows)]
            command.wrap(process_wrap::std::JobObject);
            command.spawn()
        };
        let child = match confinement {
            Some(confinement) => confinement.start(spawn),
            None => spawn(),
        }?;
        Ok(Self {
            #[cfg(unix)]
            _watchdog: unix::Watchdog::over(child.id(), &manner),
            child,
            manner,
            is_released: false,
        })
    }

    fn note_force(&self) {
        if let Manner::Gentle(mark) = &self.manner {
            let _ = std::fs::write(mark, "");
        }
    }

    pub fn release(&mut self) {
        self.is_released = true;
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.inner_mut().try_wait()
    }
}

#[cfg(windows)]
impl Group {
    /// Windows has no gentle way.
    pub fn ask_to_end(&mut self, _meanwhile: &mut dyn FnMut()) {
        self.note_force();
        let _ = self.child.start_kill();
    }

    /// A job object does not tell.
    pub fn has_survivors(&self) -> bool {
        false
    }
}

#[cfg(windows)]
impl Drop for Group {
    fn drop(&mut self) {
        if !self.is_released {
            let _ = self.child.start_kill();
        }
    }
}

#[cfg(unix)]
mod unix {
    use std::io::Write;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};
    use std::time::{Duration, Instant};
    use std::{fs, thread};

    use nix::sys::signal::{Signal, kill, killpg};
    use nix::unistd::{Pid, getpgid, getsid};

    use super::{Group, Manner, TEARDOWN};
    use crate::process::{TICK, halt};

    /// Short enough that children are gone within a second of our own SIGTERM.
    const GRACE: Duration = Duration::from_millis(500);

    const KILL: &str = r#"read -r line || kill -s KILL -- "-$0""#;
    const INTERRUPT_THEN_KILL: &str = r#"read -r line && exit; kill -s INT -- "-$0"; left=$2
        while kill -s 0 -- "-$0"; do
            test $((left -= 1)) -ge 0 || { kill -s KILL -- "-$0"; : >"$1"; exit; }
            sleep 1
        done"#;

    /// Ends a group if we are killed first: its input then ends without a line.
    pub struct Watchdog(Child);

    impl Watchdog {
        pub fn over(group: u32, manner: &Manner) -> Option<Self> {
            let mut command = Command::new("/bin/sh");
            match manner {
                Manner::Brief => return None,
                Manner::Watched => command.args(["-c", KILL, &group.to_string()]),
                Manner::Gentle(mark) => command
                    .args(["-c", INTERRUPT_THEN_KILL, &group.to_string()])
                    .arg(mark)
                    .arg(TEARDOWN.as_secs().to_string()),
            };
            command.env_clear().current_dir("/");
            command.process_group(0).stdin(Stdio::piped());
            command.stdout(Stdio::null()).stderr(Stdio::null());
            command.spawn().ok().map(Self)
        }
    }

    impl Drop for Watchdog {
        fn drop(&mut self) {
            let _ = self.0.stdin.take().map(|mut input| input.write_all(b"\n"));
            let _ = self.0.wait();
        }
    }

    impl Group {
        /// Whether something that the child started is still running a moment after its end.
        pub fn has_survivors(&self) -> bool {
            (0..10).inspect(|&at| thread::sleep(TICK * at.min(1))).all(|_| self.is_running())
        }

        fn is_running(&self) -> bool {
            let is_alive = |entry: fs::DirEntry| {
                let stat = fs::read_to_string(entry.path().join("stat")).unwrap_or_default();
                let fields: Vec<&str> =
                    stat.rsplit(") ").next().unwrap_or_default().split(' ').take(4).collect();
                matches!(fields[..], [state, _, _, session] if state != "Z" && session == self.child.id().to_string())
            };
            // A signal also reaches one that has ended and that nobody has reaped yet.
            self.send(None)
                && fs::read_dir("/proc").map_or(true, |entries| entries.flatten().any(is_alive))
        }

        /// Sends a signal, and gives it time to work.
        pub fn ask_to_end(&mut self, meanwhile: &mut dyn FnMut()) {
            let received = halt::signal().and_then(|signal| Signal::try_from(signal).ok());
            let (signal, patience) = match self.manner {
                Manner::Gentle(_) => (Signal::SIGINT, TEARDOWN),
                _ => (received.unwrap_or(Signal::SIGTERM), GRACE),
            };
            self.send(Some(signal));
            let asked = Instant::now();
            while matches!(self.try_wait(), Ok(None)) || self.is_running() {
                if asked.elapsed() >= patience {
                    return self.note_force();
                }
                meanwhile();
                thread::sleep(TICK);
            }
        }

        /// Returns whether anyone was there to get the signal.
        fn send(&self, signal: Option<Signal>) -> bool {
            let leader = Pid::from_raw(self.child.id().cast_signed());
            let mut reached = killpg(leader, signal).is_ok();
            // Descendants may have moved to groups of their own, as `timeout` does.
            if self.manner != Manner::Brief {
                // Only Linux lists processes here. Elsewhere the group is all that we can reach.
                for entry in crate::disk::entries("/proc") {
                    let pid = entry.file_name().to_string_lossy().parse().ok().map(Pid::from_raw);
                    if let Some(pid) = pid
                        && getsid(Some(pid)) == Ok(leader)
                        && getpgid(Some(pid)) != Ok(leader)
                    {
                        reached |= kill(pid, signal).is_ok();
                    }
                }
            }
            reached
        }
    }

    impl Drop for Group {
        fn drop(&mut self) {
            if !self.is_released {
                self.send(Some(Signal::SIGKILL));
            }
        }
    }
}
