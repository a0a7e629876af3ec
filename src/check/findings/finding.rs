//! One failure, from whichever reader found it: a test report, a linter's lines, or plain text.

use crate::check::suites::{State, Test, TestId};

#[derive(Clone, Debug)]
pub struct Finding {
    /// `None` unless it comes from a test report.
    pub test: Option<TestId>,
    /// A few words that name it. `None` where the text has no known layout.
    pub name: Option<String>,
    /// The tool's own words about it.
    pub text: String,
}

impl Finding {
    pub fn of_test(id: TestId, test: &Test) -> Self {
        let own = if test.output.is_empty() { &test.cause } else { &test.output };
        let remark = if test.state == State::Broken { " (its tests could not run)" } else { "" };
        Self {
            text: format!("FAILED {}{remark}\n{}\n", id.full_name(), own.trim_end()),
            name: Some(format!("{}{remark}", id.title())),
            test: Some(id),
        }
    }
}
