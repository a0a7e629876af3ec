//! One thing that `doctor` has looked at.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    /// Worth knowing, but the hooks can work.
    Warning,
    Error,
}

#[derive(Serialize)]
pub struct Diagnosis {
    pub level: Level,
    pub topic: &'static str,
    pub message: String,
    pub remedy: Option<String>,
}

impl Diagnosis {
    pub fn ok(topic: &'static str, message: impl Into<String>) -> Self {
        Self { level: Level::Ok, topic, message: message.into(), remedy: None }
    }

    pub fn warning(
        topic: &'static str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self { level: Level::Warning, topic, message: message.into(), remedy: Some(remedy.into()) }
    }

    pub fn error(
        topic: &'static str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self { level: Level::Error, ..Self::warning(topic, message, remedy) }
    }
}
