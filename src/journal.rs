//! What recent hooks decided. One journal serves all work trees of a repository, so that it
//! outlives them.

use std::fs;
use std::io::Write;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::checkout::Checkout;
use crate::store::State;
use crate::text::clip;
use crate::trace;

const CURRENT: &str = "journal.jsonl";
const PREVIOUS: &str = "journal.old.jsonl";
/// At this size the current file becomes the previous one.
const MAX_FILE_BYTES: u64 = 128 << 10;

#[derive(Deserialize, Serialize)]
pub struct Entry {
    pub time: String,
    pub agent: String,
    pub checkout: String,
    pub job: String,
    pub name: Option<String>,
    pub outcome: String,
    pub reason: String,
    pub duration_ms: u64,
}

pub struct Journal<'a> {
    pub checkout: &'a Checkout,
    /// The agent whose hook this is, or `manual`.
    pub agent: &'a str,
}

impl Journal<'_> {
    /// A journal that cannot be written is no reason to disturb anyone.
    pub fn record(
        &self,
        job: &str,
        name: Option<&str>,
        outcome: &str,
        reason: &str,
        took: Duration,
    ) {
        trace::line(format_args!("{job} {outcome}: {} {reason}", name.unwrap_or_default()));
        let entry = Entry {
            time: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            agent: self.agent.to_owned(),
            checkout: self.checkout.root.display().to_string(),
            job: job.to_owned(),
            name: name.map(str::to_owned),
            outcome: outcome.to_owned(),
            reason: clip(reason, 800).into_owned(),
            duration_ms: took.as_millis() as u64,
        };
        let state = State::in_git_dir(&self.checkout.common_dir);
        if fs::metadata(state.path(CURRENT)).is_ok_and(|file| file.len() >= MAX_FILE_BYTES) {
            let _ = fs::rename(state.path(CURRENT), state.path(PREVIOUS));
        }
        if let (Ok(mut file), Ok(line)) =
            (state.open_to_append(CURRENT), serde_json::to_string(&entry))
        {
            // One write, so that lines from hooks running side by side do not mix.
            let _ = file.write_all((line + "\n").as_bytes());
        }
    }
}

/// Every entry still kept, oldest first.
pub fn read(checkout: &Checkout) -> Vec<Entry> {
    let state = State::in_git_dir(&checkout.common_dir);
    let text =
        [PREVIOUS, CURRENT].map(|name| fs::read(state.path(name)).unwrap_or_default()).concat();
    text.lines().filter_map(|line| serde_json::from_slice(line).ok()).collect()
}
