//! What hooks decided, one event a line, for `log` and `stats`. One journal serves all work trees
//! of a repository, so that it outlives them.

mod event;
pub mod stats;

use std::fs;
use std::io::Write;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;

use crate::checkout::Checkout;
use crate::store::State;
use crate::text::clip;
use crate::trace::trace;
pub use event::{Checked, Event, Fact, Line};

/// When the second is full, it replaces the first.
const FILES: [&str; 2] = ["events.old.jsonl", "events.jsonl"];
const FILES_OF_OLD_LINES: [&str; 2] = ["journal.old.jsonl", "journal.jsonl"];
/// Room for a month of some 300 stops a day.
const MAX_BYTES: u64 = 16 << 20;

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

    /// `name` is that of the step or check, if it is about one.
    pub fn record(
        &self,
        (job, name): (&str, Option<&str>),
        outcome: &str,
        reason: &str,
        took: Duration,
        fact: Option<Fact>,
    ) {
        trace!("{job} {outcome}: {} {reason}", name.unwrap_or_default());
        let line = Line {
            time: now(),
            agent: self.agent.to_owned(),
            checkout: self.checkout.root.display().to_string(),
            job: job.to_owned(),
            name: name.map(str::to_owned),
            outcome: outcome.to_owned(),
            reason: clip(reason, 800).into_owned(),
            duration_ms: took.as_millis() as u64,
            session: None,
        };
        self.append(fact, Some(line));
    }

    /// A journal that cannot be written is no reason to disturb anyone.
    pub fn append(&self, fact: Option<Fact>, line: Option<Line>) {
        let (state, [previous, current]) = (State::in_git_dir(&self.checkout.common_dir), FILES);
        if fs::metadata(state.path(current)).is_ok_and(|file| file.len() >= MAX_BYTES) {
            let _ = fs::rename(state.path(current), state.path(previous));
        }
        let event =
            Event { time: now(), session: clip(self.session, 100).into_owned(), fact, line };
        if let (Ok(mut file), Ok(text)) =
            (state.open_to_append(current), serde_json::to_string(&event))
        {
            // One write, so that lines from hooks running side by side do not mix.
            let _ = file.write_all((text + "\n").as_bytes());
        }
    }
}

fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}

/// Every event still kept, oldest first. Each is read only when it is asked for.
pub fn events(checkout: &Checkout) -> impl DoubleEndedIterator<Item = Event> + use<> {
    let state = State::in_git_dir(&checkout.common_dir);
    let lines = |names: [&str; 2]| {
        let texts = names.map(|name| state.path(name)).into_iter().flat_map(fs::read);
        texts.flat_map(|text| text.lines().map(<[u8]>::to_vec).collect::<Vec<_>>())
    };
    let old = lines(FILES_OF_OLD_LINES).flat_map(|line| serde_json::from_slice(&line));
    let old = old.map(Event::of_old_line);
    old.chain(lines(FILES).flat_map(|line| serde_json::from_slice(&line)))
}
