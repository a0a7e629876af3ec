//! Picks out the lines that say what failed, the most telling first.

use std::collections::HashSet;

use super::place;
use crate::text::has_any;

/// How test runners start or end the line that names a failed test.
const TEST_PREFIXES: [&str; 8] = ["FAIL", "--- FAIL", "ERROR ", "not ok", "×", "✗", "✕", "●"];
const TEST_SUFFIXES: [&str; 2] = ["FAILED", "(fail)"];
const FAILURE_WORDS: [&str; 7] = ["error", "fail", "panic", "exception", "assert", "fatal", "✖"];

/// Indexes into `lines`: first those that name a failing test or a file not named before, then
/// the other lines that speak of a failure.
pub fn rank(lines: &[&str]) -> [Vec<usize>; 2] {
    let (mut naming, mut others) = (Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    // ESLint puts a file's name on a line of its own, above its problems.
    let mut heading = None;
    for (index, line) in lines.iter().map(|line| line.trim()).enumerate() {
        let speaks_of_failure = speaks_of_failure(line);
        if line.is_empty() || (place::is_path(line) && place::of(line).is_none()) {
            heading = (!line.is_empty()).then_some(index);
        } else if speaks_of_failure && let Some(heading) = heading.take() {
            naming.push(heading);
            others.push(index);
        } else if names_failed_test(line) {
            if seen.insert(line) { &mut naming } else { &mut others }.push(index);
        } else if let Some(file) =
            located_file(line, index.checked_sub(1).map(|above| lines[above]))
        {
            if seen.insert(file) { &mut naming } else { &mut others }.push(index);
        } else if speaks_of_failure && seen.insert(line) {
            others.push(index);
        }
    }
    [naming, others]
}

fn speaks_of_failure(line: &str) -> bool {
    let lower = line.to_lowercase();
    let is_pass = line.ends_with("... ok") || line.contains("PASS") || line.starts_with(['✓', '✔']);
    // Linters show the code around a problem, with a numbered margin.
    let is_code = line.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(" | ");
    !is_pass && !is_code && (line.starts_with("E  ") || has_any(&lower, &FAILURE_WORDS))
}

pub fn names_failed_test(line: &str) -> bool {
    // Mocha, RSpec and PHPUnit number their failures.
    let is_numbered =
        line.split_once(") ").is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    is_numbered
        || TEST_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
        || TEST_SUFFIXES.iter().any(|suffix| line.ends_with(suffix))
        || line.contains(" FAILED ")
}

/// The file in `a.ts(1,2): error …`, `a.go:1:2: …`, or a `--> a.rs:1:2` that is under no warning.
fn located_file<'a>(line: &'a str, above: Option<&str>) -> Option<&'a str> {
    let pointed_at = line.strip_prefix("--> ");
    let is_warning = match pointed_at {
        Some(_) => above.is_some_and(|above| above.starts_with("warning")),
        None => line.contains("warning") || line.contains("note:"),
    };
    place::of(pointed_at.unwrap_or(line)).filter(|_| !is_warning).map(|place| place.file)
}
