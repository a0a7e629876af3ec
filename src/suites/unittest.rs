//! Reads the output of Python's unittest, which Django's runner shares.

use super::{Framework, State, Suite, Test, joined};

fn is_rule(line: &str, mark: &str) -> bool {
    line.ends_with(&mark.repeat(70))
}

pub fn is_own(line: &str) -> bool {
    let is_verdict = line.starts_with("FAILED (") || line.starts_with("OK");
    is_verdict || is_rule(line, "=") || is_rule(line, "-") || line.contains(") ... ")
}

pub fn read(lines: &[&str]) -> Vec<Suite> {
    let (mut suites, mut start) = (Vec::new(), 0);
    for at in 1..lines.len() {
        let ran = lines[at].strip_prefix("Ran ").and_then(|rest| rest.split_once(" test"));
        let ran = ran.and_then(|(number, _)| number.parse().ok());
        let verdict = lines[at + 1..].iter().take(2).find(|line| !line.is_empty());
        if let (Some(ran), Some(verdict), true) = (ran, verdict, is_rule(lines[at - 1], "-")) {
            let Some(suite) = run(&lines[start.min(at - 1)..at - 1], ran, verdict) else {
                return Vec::new();
            };
            suites.push(suite);
            start = at + 1;
        }
    }
    suites
}

/// `None` if its lines contradict each other.
fn run(lines: &[&str], ran: usize, verdict: &str) -> Option<Suite> {
    let counted = |what: &str| {
        let mut counts = verdict.split(['(', ',', ')']).filter_map(|it| it.trim().split_once('='));
        counts.find(|(name, _)| *name == what).and_then(|it| it.1.parse().ok()).unwrap_or(0)
    };
    let mut suite = Suite::of(Framework::Unittest);
    let sections = lines.split(|line| is_rule(line, "=")).skip(1);
    suite.tests.extend(sections.filter_map(failure));
    let failed: usize = counted("failures") + counted("errors");
    suite.unnamed_passes = Some(ran.saturating_sub(failed + counted("skipped")));
    (failed == suite.tests.len() && counted("unexpected successes") == 0).then_some(suite)
}

fn failure(lines: &[&str]) -> Option<Test> {
    let title = lines.first()?.strip_prefix("FAIL: ").or(lines[0].strip_prefix("ERROR: "))?;
    let (method, rest) = title.split_once(" (")?;
    let (owner, parameters) = rest.split_once(')')?;
    // Python 3.11 and later repeat the method after its class.
    let class = owner.strip_suffix(method).and_then(|it| it.strip_suffix('.')).unwrap_or(owner);
    let body = &lines[lines.iter().position(|line| is_rule(line, "-"))? + 1..];
    let trace = body.split(|line| ["Stdout:", "Stderr:"].contains(line)).next()?;
    let last = trace.iter().rposition(|line| line.starts_with("  File \""));
    let message = trace[last.unwrap_or(0)..].iter().skip_while(|line| line.starts_with(' '));
    let place = trace.iter().find_map(|line| {
        let line = line.strip_prefix("  File \"")?.strip_suffix(&format!(", in {method}"))?;
        let (file, number) = line.rsplit_once("\", line ")?;
        Some((file.to_owned(), number.parse().ok()?))
    });
    let test = match class.ends_with("loader._FailedTest") {
        true => Test::new(method, "", State::Broken),
        false if ["setUpClass", "setUpModule"].contains(&method) => {
            Test::new(class, "", State::Broken)
        }
        false => Test::new(class, method, State::Failed),
    };
    let message: Vec<_> = message.copied().chain([parameters.trim()]).collect();
    let output = format!("{}\n{}", parameters.trim(), joined(body)).trim_start().to_owned();
    Some(Test { cause: joined(&message), place, output, ..test })
}
