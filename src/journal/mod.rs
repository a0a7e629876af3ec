//! What hooks decided: entries in words for `log`, and typed events for `stats`. One journal serves
//! all work trees of a repository, so that it outlives them.

mod event;
pub mod stats;

use std::fs;
use std::io::Write;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use event::{Checked, Fact};

use crate::checkout::Checkout;
use crate::store::State;
use crate::text::clip;
use crate::trace;

use event::Event;

const ENTRIES: Ledger = Ledger { name: "journal", max_bytes: 128 << 10 };
/// Room for a month of some 300 stops a day.
const EVENTS: Ledger = Ledger { name: "events", max_bytes: 8 << 20 };

/// A file of JSON lines. When it is full, it replaces the one before it.
struct Ledger {
    name: &'static str,
    max_bytes: u64,
}

/// One line of `checkrein log`.
#[derive(Deserialize, Serialize)]
pub struct Line {
    pub time: String,
    pub agent: String,
    pub checkout: String,
    pub job: String,
    pub name: Option<String>,
    pub outcome: String,
    pub reason: String,
    pub duration_ms: u64,
    /// Releases before 0.3 wrote none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
}

pub struct Journal<'a> {
    pub checkout: &'a Checkout,
    /// The agent whose hook this is, or `manual`.
    pub agent: &'a str,
    /// Empty outside a session.
    pub session: &'a str,
}

impl<'a> Journal<'a> {
    pub fn outside_sessions(checkout: &'a Checkout, agent: &'a str) -> Self {
        Self { checkout, agent, session: "" }
    }

    pub fn record(
        &self,
        job: &str,
        name: Option<&str>,
        outcome: &str,
        reason: &str,
        took: Duration,
    ) {
        trace::line(format_args!("{job} {outcome}: {} {reason}", name.unwrap_or_default()));
        let line = Line {
            time: now(),
            agent: self.agent.to_owned(),
            checkout: self.checkout.root.display().to_string(),
            job: job.to_owned(),
            name: name.map(str::to_owned),
            outcome: outcome.to_owned(),
            reason: clip(reason, 800).into_owned(),
            duration_ms: took.as_millis() as u64,
            session: Some(clip(self.session, 100).into_owned()),
        };
        ENTRIES.append(self.checkout, &line);
    }

    pub fn note(&self, fact: Fact) {
        let session = clip(self.session, 100).into_owned();
        EVENTS.append(self.checkout, &Event { time: now(), session, fact });
    }
}

fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}

impl Ledger {
    fn files(&self) -> [String; 2] {
        ["old.", ""].map(|age| format!("{}.{age}jsonl", self.name))
    }

    /// A journal that cannot be written is no reason to disturb anyone.
    fn append(&self, checkout: &Checkout, value: &impl Serialize) {
        let (state, [previous, current]) = (State::in_git_dir(&checkout.common_dir), self.files());
        if fs::metadata(state.path(&current)).is_ok_and(|file| file.len() >= self.max_bytes) {
            let _ = fs::rename(state.path(&current), state.path(&previous));
        }
        if let (Ok(mut file), Ok(line)) =
            (state.open_to_append(&current), serde_json::to_string(value))
        {
            // One write, so that lines from hooks running side by side do not mix.
            let _ = file.write_all((line + "\n").as_bytes());
        }
    }

    fn read<T: DeserializeOwned>(&self, checkout: &Checkout) -> Vec<T> {
        let state = State::in_git_dir(&checkout.common_dir);
        let text =
            self.files().map(|name| fs::read(state.path(&name)).unwrap_or_default()).concat();
        text.lines().filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
}

/// Every line still kept, oldest first.
pub fn lines(checkout: &Checkout) -> Vec<Line> {
    ENTRIES.read(checkout)
}

/// Every event still kept, oldest first.
pub fn events(checkout: &Checkout) -> Vec<Event> {
    let mut events: Vec<_> = lines(checkout).into_iter().filter_map(Event::of_old_line).collect();
    events.extend(EVENTS.read(checkout));
    events
}
