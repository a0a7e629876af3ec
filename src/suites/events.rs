//! Reads what a plugin of ours wrote: one JSON object a line.

use std::io::{BufRead, Read};

use serde::Deserialize;

use super::{Framework, Room, State, Suite, Test};
use crate::report::clean;

/// The plugins cut their texts well below this.
const MAX_LINE_BYTES: u64 = 1 << 20;
pub const DIED: &str = "The test runner ended while this test was running.";

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum ReportLine {
    Begin { framework: Framework, folder: String },
    Start(Test),
    Test(Test),
    End { stopped: Option<String> },
}

/// `None` if the runner never came to its tests.
pub fn read(mut input: impl BufRead, room: &mut Room) -> Result<Option<Suite>, String> {
    let (mut suite, mut running, mut line) = (None::<Suite>, None, Vec::new());
    loop {
        line.clear();
        let read = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line);
        if read.map_err(|error| error.to_string())? == 0 {
            break;
        }
        match (serde_json::from_slice(&line).map_err(|error| error.to_string())?, &mut suite) {
            (ReportLine::Begin { framework, folder }, None) => {
                suite = Some(Suite { folder, ..Suite::of(framework) });
            }
            (ReportLine::Start(test), Some(_)) => running = Some(test),
            (ReportLine::Test(mut test), Some(suite)) => {
                for text in [&mut test.cause, &mut test.output] {
                    *text = clean::text(text.as_bytes()).trim_end().to_owned();
                }
                running.take_if(|it| it.name == test.name && it.group == test.group);
                suite.tests.push(test.fit(room)?);
            }
            (ReportLine::End { stopped }, Some(_)) => {
                return Ok(suite.map(|suite| Suite { stopped, ..suite }));
            }
            _ => return Err("its events are out of order".to_owned()),
        }
    }
    Ok(suite.map(|mut suite| {
        let died = |test| Test { state: State::Failed, cause: DIED.into(), ..test };
        suite.tests.extend(running.map(died));
        suite.stopped = Some("the test runner ended before its last test".to_owned());
        suite
    }))
}
