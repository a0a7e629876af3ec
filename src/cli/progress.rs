//! A live line for each running step or check on a terminal, and plain lines elsewhere.
//!
//! indicatif would draw these, but it links libm, whose loading slows every call of the guard.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{env, thread};

use super::output::{BAD, GOOD, QUIET, status};
use crate::text::duration;
use crate::workspace::Progress;

const FRAME: Duration = Duration::from_millis(100);
const SPINNER: [char; 4] = ['|', '/', '-', '\\'];

pub struct Lines {
    /// What to call a success. Without it, nothing is printed that would stay.
    success: Option<&'static str>,
    live: Option<Arc<Mutex<Live>>>,
}

impl Lines {
    pub fn new(success: &'static str) -> Self {
        let can_redraw = io::stdout().is_terminal()
            && env::var_os("TERM").is_none_or(|terminal| terminal != "dumb")
            && anstyle_query::windows::enable_ansi_colors().unwrap_or(true);
        let live = can_redraw.then(Arc::<Mutex<Live>>::default);
        if let Some(live) = live.as_ref().map(Arc::downgrade) {
            thread::spawn(move || {
                while live.upgrade().map(|live| lock(&live).redraw_after(|| ())).is_some() {
                    thread::sleep(FRAME);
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
        let Some(mut live) = self.live.as_deref().map(lock) else {
            return self.success.iter().for_each(|_| status!(QUIET, "running", "{name}"));
        };
        live.running.push((name.to_owned(), Instant::now()));
        live.redraw_after(|| ());
    }

    fn finished(&self, name: &str, succeeded: bool, took: Duration) {
        let print = || {
            if let Some(success) = self.success {
                let (style, word) = if succeeded { (GOOD, success) } else { (BAD, "failed") };
                status!(style, word, "{name} ({})", duration(took));
            }
        };
        let Some(mut live) = self.live.as_deref().map(lock) else { return print() };
        live.running.retain(|(running, _)| running != name);
        live.redraw_after(print);
    }
}

fn lock(live: &Mutex<Live>) -> MutexGuard<'_, Live> {
    live.lock().expect("no holder panics")
}

/// The lines at the bottom of the terminal.
#[derive(Default)]
struct Live {
    running: Vec<(String, Instant)>,
    drawn: usize,
}

impl Live {
    /// What `print` prints stays above the live lines.
    fn redraw_after(&mut self, print: impl FnOnce()) {
        let mut terminal = io::stdout().lock();
        let _ = write!(terminal, "{}", "\x1b[F\x1b[K".repeat(self.drawn));
        print();
        for (name, started) in &self.running {
            let elapsed = started.elapsed();
            let spinner = SPINNER[elapsed.div_duration_f32(FRAME) as usize % SPINNER.len()];
            // Wrapping is off for the line, so that it takes one row however narrow the terminal.
            let line = format!("{spinner} running {name} ({} s)", elapsed.as_secs());
            let _ = writeln!(terminal, "\x1b[?7l{line}\x1b[?7h");
        }
        self.drawn = self.running.len();
        let _ = terminal.flush();
    }
}
