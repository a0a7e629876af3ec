//! A script may run other tools beside its tests. Their failures are picked out of its output
//! here, and what the tests themselves printed is left behind.

use std::collections::HashSet;

use super::streams;
use crate::report::place;

/// A line that starts with one of these is a tool's verdict.
const VERDICTS: [&str; 4] = ["Would reformat: ", "would reformat ", "[warn] ", "Diff in "];
/// The same anywhere in a line. Only these words count, since the line's figures follow the code.
const LIMITS: [&str; 5] = [
    "FAIL Required test coverage",
    "threshold for",
    "does not meet",
    "ESLint found too many warnings",
    "OpenHandles",
];
/// How task runners end the output of a task that failed.
const FAILED_TASKS: [&str; 3] = ["ELIFECYCLE", "command finished with error", "npm error"];
/// How the runners that report through a plugin end theirs.
const REPORTED_ENDINGS: [&str; 5] =
    ["Test Files ", "Test Suites: ", "ℹ tests ", "# tests ", "short test summary"];

/// `reported` holds the lines that the failing tests account for.
pub fn failures(output: &str, reported: &HashSet<&str>) -> String {
    let mut kept: Vec<&str> = Vec::new();
    for stream in streams::separate(output) {
        let has = |signs: &[&str]| {
            stream.bare.iter().any(|it| signs.iter().any(|sign| it.contains(sign)))
        };
        let has_failed = has(&FAILED_TASKS) || stream.bare.contains(&"Failed");
        if !stream.name.is_empty() && has_failed && !has(&REPORTED_ENDINGS) {
            kept.extend(&stream.whole);
            continue;
        }
        let mut heading = None;
        for (at, &line) in stream.bare.iter().enumerate() {
            let above = stream.bare[at.saturating_sub(1)];
            if reported.contains(line.trim()) {
                continue;
            } else if let Some(limit) = LIMITS.iter().find(|limit| line.contains(*limit)) {
                kept.push(limit);
            } else if line.trim_start().starts_with("--> ") && !above.starts_with("warning") {
                kept.extend([above, line]);
            } else if is_under_file(line) {
                kept.extend(heading.take().into_iter().chain([line]));
            } else if is_located(line) || is_verdict(line) {
                kept.push(line);
            } else if !line.is_empty() && !line.starts_with(' ') {
                heading = Some(line);
            }
        }
    }
    kept.into_iter().flat_map(|line| [line, "\n"]).collect()
}

fn is_number(text: &str) -> bool {
    text.parse::<u32>().is_ok()
}

/// ESLint's `  3:1  error  message`.
fn is_under_file(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let place = words.next().and_then(|word| word.split_once(':'));
    place.is_some_and(|(row, column)| is_number(row) && is_number(column))
        && words.next() == Some("error")
}

/// `a.py:1:2: message`, `a.py:1: error: message` or `a.ts(1,2): error`.
fn is_located(line: &str) -> bool {
    let place = place::of(line.trim_start_matches("[ERROR] ")).filter(|_| !line.starts_with(' '));
    place.is_some_and(|it| {
        (it.has_column && !it.message.is_empty()) || it.message.starts_with("error")
    })
}

fn is_verdict(line: &str) -> bool {
    VERDICTS.iter().any(|start| line.starts_with(start))
        || line.ends_with("...Failed")
        || (line.starts_with("make") && line.contains(": *** ["))
}
