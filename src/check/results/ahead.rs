//! What the background process and the checkout's other processes know of each other. It all goes
//! through files in the git folder, so any of them may be killed at any time.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use super::run::Run;
use crate::store::{Lock, State};
use crate::{process, trace};

/// The background process holds this lock for its whole life.
const LOCK: &str = "ahead";
/// It works on for as long as this file stays the same, starts over when it changes, and ends without it.
const ORDER: &str = "ahead/order";
const RUNNING: &str = "ahead/running.json";
const FOUND: &str = "ahead/found.json";
/// Something has happened since the run began that its keys do not show.
const DISTURBED: &str = "ahead/disturbed";
/// It has ended its checks by then, unless it has itself been suspended.
const PATIENCE: Duration = process::TEARDOWN.saturating_add(Duration::from_secs(3));

#[derive(Clone, Copy)]
pub struct Ahead<'a>(pub &'a State);

impl Ahead<'_> {
    pub fn is_alive(self) -> bool {
        self.0.is_locked(LOCK)
    }

    /// `None` if there is a background process already.
    pub fn claim(self) -> Option<Lock> {
        self.0.try_lock(LOCK)
    }

    /// Asks for a run of the tree as it is now, for this session.
    pub fn order(self, session: &str) -> std::io::Result<()> {
        self.disturb();
        self.0.write(ORDER, &(session, std::time::SystemTime::now()))
    }

    /// The session, and what tells this order from its next one.
    pub fn current_order(self) -> Option<(String, std::time::SystemTime)> {
        self.0.read(ORDER)
    }

    /// From now on, no failure that was found ahead is believed.
    pub fn disturb(self) {
        let is_news = self.0.path(FOUND).exists() && !self.0.path(DISTURBED).exists();
        if is_news && self.0.write_bytes(DISTURBED, b"").is_err() {
            self.0.remove(FOUND);
        }
    }

    pub fn is_disturbed(self) -> bool {
        self.0.path(DISTURBED).exists()
    }

    /// Tells the background process to end.
    pub fn dismiss(self) {
        self.0.remove(ORDER);
    }

    /// The same, and waits until its checks are gone.
    pub fn cancel(self) {
        self.dismiss();
        let asked = Instant::now();
        while self.is_alive() && asked.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(2));
        }
    }

    /// The background process is about to look at the tree afresh.
    pub fn begin(self) {
        let _ = self.0.write(FOUND, &BTreeMap::<String, Run>::new());
        self.0.remove(DISTURBED);
    }

    /// The names of the checks that it is running, by their keys.
    pub fn running(self) -> BTreeMap<String, String> {
        self.is_alive().then(|| self.0.read(RUNNING)).flatten().unwrap_or_default()
    }

    pub fn set_running(self, running: &BTreeMap<String, String>) {
        if running.is_empty() {
            self.0.remove(RUNNING);
        } else {
            let _ = self.0.write(RUNNING, running);
        }
    }

    /// For a run that the user must hear of: a failure, or a pass on a retry.
    pub fn keep(self, key: &str, run: Run) {
        let mut found: BTreeMap<String, Run> = self.0.read(FOUND).unwrap_or_default();
        found.insert(key.to_owned(), run);
        let _ = self.0.write(FOUND, &found);
    }

    pub fn found(self, key: &str) -> Option<Run> {
        let mut found: BTreeMap<String, Run> = self.0.read(FOUND)?;
        found.remove(key).filter(|_| !self.is_disturbed())
    }

    /// Waits until the background process has no more to say about `key`.
    pub fn join(self, key: &str) {
        trace::line(format_args!("joining any run ahead of {key}"));
        while self.running().contains_key(key) && process::halted().is_none() {
            thread::sleep(Duration::from_millis(5));
        }
    }
}
