//! One failure, from whichever reader found it: a test report, a linter's lines, or plain text.

use crate::digest;
use crate::suites::{State, Test, TestId};

#[derive(Clone, Debug)]
pub struct Finding {
    /// `None` unless it comes from a test report.
    pub test: Option<TestId>,
    /// A few words that name it. `None` where the text has no known layout.
    pub name: Option<String>,
    /// The tool's own words about it.
    pub text: String,
    key: String,
}

impl Finding {
    /// `line` says what it is about.
    pub fn of_text(line: &str, name: Option<String>, text: String) -> Self {
        let words: String =
            line.chars().filter(|c| !c.is_ascii_digit() && !c.is_whitespace()).collect();
        let key = if words.is_empty() { words } else { digest::of_text(words)[..12].to_owned() };
        Self { test: None, name, text, key }
    }

    /// The same for the same failure in another run, wherever its line has moved.
    pub fn key(&self) -> String {
        self.key.clone()
    }
    pub fn of_test(id: TestId, test: &Test) -> Self {
        let own = if test.output.is_empty() { &test.cause } else { &test.output };
        let remark = if test.state == State::Broken { " (its tests could not run)" } else { "" };
        let text = format!("FAILED {}{remark}\n{}\n", id.full_name(), own.trim_end());
        Self {
            text,
            name: Some(format!("{}{remark}", id.title())),
            key: id.full_name(),
            test: Some(id),
        }
    }
}
