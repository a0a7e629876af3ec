//! The journal's typed events.

use serde::{Deserialize, Serialize};

use super::Line;
use crate::config::Action;

#[derive(Deserialize, Serialize)]
pub struct Event {
    /// RFC 3339 in UTC, so that times compare as text.
    pub time: String,
    pub session: String,
    #[serde(flatten)]
    pub fact: Fact,
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Fact {
    /// The agent waited for a hook.
    Wait {
        ms: u64,
    },
    Rule {
        rule: String,
        action: Action,
    },
    /// These checks refused a stop, a commit or a push.
    Block {
        moment: String,
        checks: Vec<String>,
    },
    Check {
        name: String,
        result: Checked,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_blind: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        flaky_tests: Vec<String>,
        ms: u64,
    },
    /// A step with `inputs`. It has no time if it was up to date.
    Install {
        name: String,
        ms: Option<u64>,
    },
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Checked {
    /// It passed, or no change concerns it.
    Clear,
    Remembered,
    Flaky,
    Failed,
    Old,
    Unclear,
    Declined,
    /// It passed, but only because its tests were changed.
    Weakened,
}

impl Event {
    /// Before 0.3 the journal held only words.
    pub(super) fn of_old_line(line: Line) -> Option<Self> {
        let Line { time, job, name, outcome, reason, duration_ms: ms, session: None, .. } = line
        else {
            return None;
        };
        let check = |result| {
            Some(Fact::Check {
                name: name.clone()?,
                result,
                is_blind: false,
                flaky_tests: Vec::new(),
                ms,
            })
        };
        let fact = match (job.as_str(), outcome.as_str()) {
            ("guard", "denied") => {
                Fact::Rule { rule: reason.split('`').nth(1)?.to_owned(), action: Action::Deny }
            }
            ("stop", "blocked") | ("commit" | "push", "denied") => {
                Fact::Block { moment: job, checks: Vec::new() }
            }
            ("check", "passed") => check(Checked::Clear)?,
            ("check", "cached") => check(Checked::Remembered)?,
            ("check", "already-failing") => check(Checked::Old)?,
            _ => return None,
        };
        Some(Self { time, session: String::new(), fact })
    }
}
