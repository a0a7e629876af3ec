//! Reads the output of `cargo test`: one suite for each test target.

use std::collections::HashMap;

use super::{Framework, State, Suite, Test, joined};
use crate::report::place;

const RESULT: &str = "test result: ";

pub fn read(lines: &[&str]) -> Vec<Suite> {
    // A failing test may print another run, so only a start after the last one's end counts.
    let (mut starts, mut is_in_failures) = (Vec::new(), false);
    for (at, line) in lines.iter().enumerate() {
        if title(line).is_some() {
            is_in_failures = true;
        } else if *line == "failures:" {
            is_in_failures = false;
        } else if !is_in_failures && is_start(line) {
            starts.push(at);
        }
    }
    let ends = starts.iter().skip(1).copied().chain([lines.len()]);
    let suites = starts.iter().zip(ends).map(|(&start, end)| target(&lines[start + 1..end]));
    let has_more = |suites: &Vec<Suite>| {
        // A harness of the project's own fails in words that we cannot read.
        let failed = lines.iter().filter(|line| rerun_option(line).is_some()).count();
        failed > suites.iter().filter(|suite| suite.failures().next().is_some()).count()
    };
    suites.collect::<Option<Vec<_>>>().filter(|suites| !has_more(suites)).unwrap_or_default()
}

pub fn is_own(line: &str) -> bool {
    let starts = ["Running ", "Doc-tests ", "`--", "`-p ", "process didn't exit successfully"];
    let is_step =
        line.starts_with(' ') && starts.iter().any(|it| line.trim_start().starts_with(it));
    is_step || is_start(line) || line.starts_with(RESULT) || rerun_option(line).is_some()
}

fn is_start(line: &str) -> bool {
    let count = line.strip_prefix("running ").and_then(|rest| rest.split_once(" test"));
    count.is_some_and(|(number, rest)| number.parse::<u32>().is_ok() && rest.len() <= 1)
}

fn title(line: &str) -> Option<&str> {
    line.strip_prefix("---- ")?.strip_suffix(" stdout ----")
}

fn rerun_option(line: &str) -> Option<&str> {
    line.strip_prefix("error: ")?.split_once("test failed, to rerun pass `")?.1.strip_suffix('`')
}

fn counted(result: &str, what: &str) -> Option<usize> {
    result.split_once(&format!(" {what};"))?.0.rsplit(' ').next()?.parse().ok()
}

/// `None` if its lines contradict each other.
fn target(lines: &[&str]) -> Option<Suite> {
    let mut suite = Suite::of(Framework::Cargo);
    let group = lines.iter().rev().find_map(|line| rerun_option(line)).unwrap_or_default();
    let Some(end) = lines.iter().rposition(|line| line.starts_with(RESULT)) else {
        let signal = lines.iter().find_map(|line| Some(line.split_once("` (signal: ")?.1));
        let cause = format!("The tests ended with no result. {}", signal.unwrap_or_default());
        let output = joined(&lines[lines.len().saturating_sub(30)..]);
        suite.tests.push(Test { cause, output, ..Test::new(group, "", State::Broken) });
        suite.stopped = Some("a test target crashed before its last test".to_owned());
        return Some(suite);
    };
    let list = lines[..end].iter().rposition(|line| *line == "failures:").unwrap_or(end);
    let sections = sections(&lines[..list]);
    for name in lines[list..end].iter().filter_map(|line| line.strip_prefix("    ")) {
        let own = sections.get(name).map_or(&[][..], Vec::as_slice);
        let (cause, place) = cause_in(own);
        // A documentation test's lines are those of a program that was made from it.
        let place = place.filter(|_| !name.contains(" (line "));
        let test = Test::new(group, name, State::Failed);
        suite.tests.push(Test { cause, place, output: joined(own), ..test });
    }
    let adds_up = counted(lines[end], "failed")? == suite.tests.len()
        && (group.is_empty() || !suite.tests.is_empty());
    let skipped = lines[..list].iter().filter_map(|line| {
        let (name, verdict) = line.strip_prefix("test ")?.split_once(" ... ")?;
        verdict.starts_with("ignored").then(|| Test::new("", name, State::Skipped))
    });
    suite.tests.extend(skipped);
    suite.unnamed_passes = counted(lines[end], "passed");
    adds_up.then_some(suite)
}

/// A panic in one thread can land in the middle of the line about another thread's test.
fn is_progress(line: &str) -> bool {
    let is_marks = line.split(' ').next().is_some_and(|it| it.chars().all(|c| ".Fi".contains(c)));
    let is_result = line.starts_with("test ") || ["ok", "FAILED", "ignored"].contains(&line);
    is_result || (is_marks && !line.starts_with(' '))
}

/// Each failing test's output. Under `--nocapture` that is only its panic, among all other lines.
fn sections<'a>(lines: &[&'a str]) -> HashMap<&'a str, Vec<&'a str>> {
    let (mut sections, mut current) = (HashMap::<_, Vec<_>>::new(), None);
    let is_captured = lines.iter().any(|line| title(line).is_some());
    for &line in lines {
        if let Some(name) = title(line) {
            current = Some(name);
            continue;
        } else if !is_captured && line.contains(" panicked at ") {
            current = line.split('\'').nth(1);
        } else if !is_captured && is_progress(line) {
            current = None;
        }
        current.into_iter().for_each(|name| sections.entry(name).or_default().push(line));
    }
    sections
}

/// The last panic or error, without what the test printed before it.
fn cause_in(lines: &[&str]) -> (String, Option<(String, usize)>) {
    let is_panic = |line: &&str| line.contains("thread '") && line.contains(" panicked at ");
    let error = || lines.iter().rposition(|line| line.starts_with("Error: "));
    let panic = lines.iter().rposition(is_panic);
    let place = panic.and_then(|at| place::of(lines[at].split_once(" panicked at ")?.1));
    let place = place.map(|it| (it.file.to_owned(), it.line));
    let message = &lines[panic.map(|at| at + 1).or_else(error).unwrap_or(0)..];
    let message = message.iter().take_while(|line| !line.eq_ignore_ascii_case("stack backtrace:"));
    let message: Vec<_> =
        message.filter(|line| !line.contains("RUST_BACKTRACE=")).copied().collect();
    (joined(&message), place)
}
