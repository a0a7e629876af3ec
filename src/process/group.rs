//! A child with all that it starts. Dropping it kills whatever is left.

use std::io;
use std::process::{Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap};

pub struct Group {
    child: Box<dyn ChildWrapper>,
    /// Its descendants may have moved to groups of their own, as `timeout` does.
    #[cfg_attr(not(unix), expect(dead_code, reason = "a job object holds every descendant"))]
    may_scatter: bool,
    /// What it has started may live on.
    is_released: bool,
    #[cfg(unix)]
    _watchdog: Option<unix::Watchdog>,
}

impl Group {
    pub fn spawn(command: Command, may_scatter: bool) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        // A session of its own has no terminal, so a prompt on /dev/tty fails and cannot hang.
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        let child = command.spawn()?;
        Ok(Self {
            #[cfg(unix)]
            _watchdog: may_scatter.then(|| unix::Watchdog::over(child.id())).flatten(),
            child,
            may_scatter,
            is_released: false,
        })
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
    pub fn ask_to_end(&mut self) {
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
            self.ask_to_end();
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

    use super::Group;
    use crate::process::{TICK, halt};

    /// Short enough that children are gone within a second of our own SIGTERM.
    const GRACE: Duration = Duration::from_millis(500);

    /// Kills a group if we are killed first: its input then ends without a line.
    pub struct Watchdog(Child);

    impl Watchdog {
        pub fn over(group: u32) -> Option<Self> {
            let mut command = Command::new("/bin/sh");
            command
                .args(["-c", r#"read -r line || kill -s KILL -- "-$0""#, &group.to_string()])
                .env_clear()
                .current_dir("/");
            command
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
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
            let is_alive = |entry: fs::DirEntry| {
                let stat = fs::read_to_string(entry.path().join("stat")).unwrap_or_default();
                let fields: Vec<&str> =
                    stat.rsplit(") ").next().unwrap_or_default().split(' ').take(4).collect();
                matches!(fields[..], [state, _, _, session] if state != "Z" && session == self.child.id().to_string())
            };
            // A signal also reaches one that has ended and that nobody has reaped yet.
            let survives = || {
                self.send(None)
                    && fs::read_dir("/proc").map_or(true, |entries| entries.flatten().any(is_alive))
            };
            (0..10).all(|_| {
                survives() && {
                    thread::sleep(TICK);
                    true
                }
            })
        }

        /// Passes on the signal that we got, or else sends SIGTERM, and gives it a moment to work.
        pub fn ask_to_end(&mut self) {
            let received = halt::signal().and_then(|signal| Signal::try_from(signal).ok());
            self.send(Some(received.unwrap_or(Signal::SIGTERM)));
            let asked = Instant::now();
            while asked.elapsed() < GRACE
                && (matches!(self.try_wait(), Ok(None)) || self.send(None))
            {
                thread::sleep(TICK);
            }
        }

        /// Returns whether anyone was there to get the signal.
        fn send(&self, signal: Option<Signal>) -> bool {
            let leader = Pid::from_raw(self.child.id().cast_signed());
            let mut reached = killpg(leader, signal).is_ok();
            if self.may_scatter {
                // Only Linux lists processes here. Elsewhere the group is all that we can reach.
                for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
                    let pid = entry
                        .file_name()
                        .to_str()
                        .and_then(|name| name.parse().ok())
                        .map(Pid::from_raw);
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
