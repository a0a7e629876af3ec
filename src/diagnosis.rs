//! One thing that `doctor` has looked at.

use std::fmt::Display;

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

    pub fn warning(topic: &'static str, problem: impl Display, remedy: impl Display) -> Self {
        let (message, remedy) = (problem.to_string(), Some(remedy.to_string()));
        Self { level: Level::Warning, topic, message, remedy }
    }

    pub fn error(topic: &'static str, problem: impl Display, remedy: impl Display) -> Self {
        Self::warning(topic, problem, remedy).error_if(true)
    }

    pub fn error_if(self, is_error: bool) -> Self {
        Self { level: if is_error { Level::Error } else { self.level }, ..self }
    }
}
