//! One line that updates on a terminal, and plain lines elsewhere.
//!
//! indicatif would draw it, but it links libm, whose loading slows every call of the guard.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, thread};

use super::output::{BAD, GOOD, QUIET, status};
use crate::text::duration;
use crate::workspace::Progress;

type Running = Mutex<Vec<(String, Instant)>>;

pub struct Lines {
    /// What to call a success. Without it, nothing is printed that would stay.
    success: Option<&'static str>,
    /// Only on a terminal.
    live: Option<Arc<Running>>,
}

impl Lines {
    pub fn new(success: &'static str) -> Self {
        let can_redraw = io::stdout().is_terminal()
            && env::var_os("TERM").is_none_or(|terminal| terminal != "dumb")
            && anstyle_query::windows::enable_ansi_colors().unwrap_or(true);
        let live = can_redraw.then(Arc::<Running>::default);
        if let Some(live) = live.as_ref().map(Arc::downgrade) {
            thread::spawn(move || {
                while live.upgrade().map(|live| redraw_after(&live, |_| ())).is_some() {
                    thread::sleep(Duration::from_millis(250));
                }
            });
        }
        Self { success: Some(success), live }
    }

    pub fn passing() -> Self {
        Self { success: None, ..Self::new("") }
    }
}

impl Progress for Lines {
    fn waiting(&self, job: &str) {
        status!(QUIET, "waiting", "for another {job} in this checkout");
    }

    fn started(&self, name: &str) {
        match &self.live {
            Some(live) => {
                redraw_after(live, |running| running.push((name.to_owned(), Instant::now())))
            }
            None => self.success.iter().for_each(|_| status!(QUIET, "running", "{name}")),
        }
    }

    fn finished(&self, name: &str, succeeded: bool, took: Duration) {
        let word = self.success.map(|word| if succeeded { (GOOD, word) } else { (BAD, "failed") });
        let print = || {
            word.iter()
                .for_each(|(style, word)| status!(*style, word, "{name} ({})", duration(took)))
        };
        let Some(live) = &self.live else { return print() };
        redraw_after(live, |running| {
            running.retain(|(own, _)| own != name);
            print();
        });
    }
}

/// What `change` prints stays above the live line.
fn redraw_after(live: &Running, change: impl FnOnce(&mut Vec<(String, Instant)>)) {
    let (mut running, mut terminal) = (live.lock().expect("no holder panics"), io::stdout().lock());
    if !running.is_empty() {
        let _ = write!(terminal, "\r\x1b[K");
    }
    change(&mut running);
    let runs =
        running.iter().map(|(name, since)| format!("{name} ({} s)", since.elapsed().as_secs()));
    if let Some(runs) = runs.reduce(|all, next| format!("{all}, {next}")) {
        // Wrapping is off for the line, so that it takes one row however narrow the terminal.
        let _ = write!(terminal, "\x1b[?7lrunning {runs}\x1b[?7h\r");
    }
    let _ = terminal.flush();
}
