//! The journal's typed events.

use serde::{Deserialize, Serialize};

use crate::config::Action;

#[derive(Deserialize, Serialize)]
pub struct Event {
    /// RFC 3339 in UTC, so that times compare as text.
    pub time: String,
    pub session: String,
    /// For `stats`.
    #[serde(flatten)]
    pub fact: Option<Fact>,
    /// For `log`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<Line>,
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
    /// Only 0.3 wrote it here.
    #[serde(default, skip_serializing)]
    pub(super) session: Option<String>,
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
    /// Up to 0.3 the words had a file of their own, and before that there was nothing else.
    pub(super) fn of_old_line(mut line: Line) -> Self {
        let Line { job, name, duration_ms: ms, .. } = &line;
        let check = |result| {
            let (name, flaky_tests) = (name.clone()?, Vec::new());
            Some(Fact::Check { name, result, is_blind: false, flaky_tests, ms: *ms })
        };
        let rule = line.reason.split('`').nth(1).map(str::to_owned);
        let fact = match (job.as_str(), line.outcome.as_str()) {
            _ if line.session.is_some() => None,
            ("guard", "denied") => rule.map(|rule| Fact::Rule { rule, action: Action::Deny }),
            ("stop", "blocked") | ("commit" | "push", "denied") => {
                Some(Fact::Block { moment: job.clone(), checks: Vec::new() })
            }
            ("check", "passed") => check(Checked::Clear),
            ("check", "cached") => check(Checked::Remembered),
            ("check", "already-failing") => check(Checked::Old),
            _ => None,
        };
        let session = line.session.take().unwrap_or_default();
        Self { time: line.time.clone(), session, fact, line: Some(line) }
    }
}
