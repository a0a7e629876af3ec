//! A live line for each running step or check on a terminal, and plain lines elsewhere.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::output::{self, BAD, GOOD, QUIET};
use crate::workspace::Progress;

pub struct Lines {
    /// What to call a success.
    success: &'static str,
    terminal: MultiProgress,
    running: Mutex<HashMap<String, ProgressBar>>,
}

impl Lines {
    pub fn new(success: &'static str) -> Self {
        Self { success, terminal: MultiProgress::new(), running: Mutex::default() }
    }
}

impl Progress for Lines {
    fn waiting(&self, job: &str) {
        output::status(QUIET, "waiting", format_args!("for another {job} in this checkout"));
    }

    fn started(&self, name: &str) {
        if self.terminal.is_hidden() {
            return output::status(QUIET, "running", name);
        }
        let style = ProgressStyle::with_template("{spinner} running {msg} ({elapsed})")
            .expect("the template is valid");
        let line = self
            .terminal
            .add(ProgressBar::new_spinner().with_style(style).with_message(name.to_owned()));
        line.enable_steady_tick(Duration::from_millis(100));
        self.running.lock().expect("no holder panics").insert(name.to_owned(), line);
    }

    fn finished(&self, name: &str, succeeded: bool, took: Duration) {
        if let Some(line) = self.running.lock().expect("no holder panics").remove(name) {
            line.finish_and_clear();
        }
        let (style, word) = if succeeded { (GOOD, self.success) } else { (BAD, "failed") };
        self.terminal.suspend(|| {
            output::status(style, word, format_args!("{name} ({})", output::duration(took)))
        });
    }
}
