//! What the background process and the checkout's other processes know of each other. It all goes
//! through files in the git folder, so any of them may be killed at any time.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};
use std::{io, thread};

use serde::{Deserialize, Serialize};

use crate::process::{self, Halt};
use crate::store::{Lock, State};
use crate::trace::trace;

/// The background process holds this lock for its whole life.
const LOCK: &str = "ahead";
/// It works for as long as this file is there.
const ORDER: &str = "ahead/order.json";
const RUNNING: &str = "ahead/running.json";
/// It has ended its checks by then, unless it has itself been suspended.
const PATIENCE: Duration = process::TEARDOWN.saturating_add(Duration::from_secs(3));

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Order {
    pub session: String,
    /// The agent has stopped, so every check is due, and not only those with `ahead`.
    pub is_for_stop: bool,
    pub time: SystemTime,
}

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

    pub fn give(self, order: &Order) -> io::Result<()> {
        self.0.write(ORDER, order)
    }

    pub fn order(self) -> Option<Order> {
        self.0.read(ORDER)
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

    /// Waits for the background process, and returns whether it has ended in time.
    pub fn join(self, deadline: Option<Instant>) -> Result<bool, Halt> {
        trace!("joining the run ahead");
        while self.is_alive() {
            process::halted().map_or(Ok(()), Err)?;
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(false);
            }
            thread::sleep(Duration::from_millis(5));
        }
        Ok(true)
    }
}
