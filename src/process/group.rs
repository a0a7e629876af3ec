//! A child with all that it starts. Dropping it kills whatever is left.

use std::io;
use std::process::{Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap};

pub struct Group {
    child: Box<dyn ChildWrapper>,
    /// Its descendants may have moved to groups of their own, as `timeout` does.
    #[cfg_attr(not(unix), expect(dead_code, reason = "a job object holds every descendant"))]
    may_scatter: bool,
}

impl Group {
    pub fn spawn(command: Command, may_scatter: bool) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        // A session of its own has no terminal, so a prompt on /dev/tty fails and cannot hang.
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        Ok(Self { child: command.spawn()?, may_scatter })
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
}

#[cfg(windows)]
impl Drop for Group {
    fn drop(&mut self) {
        self.ask_to_end();
    }
}

#[cfg(unix)]
mod unix {
    use std::time::{Duration, Instant};
    use std::{fs, thread};

    use nix::sys::signal::{Signal, kill, killpg};
    use nix::unistd::{Pid, getpgid, getsid};

    use super::Group;
    use crate::process::{TICK, halt};

    /// Short enough that children are gone within a second of our own SIGTERM.
    const GRACE: Duration = Duration::from_millis(500);

    impl Group {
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
            self.send(Some(Signal::SIGKILL));
        }
    }
}
