//! Reads the Test Anything Protocol, as tape, tap, bats and others print it.

use super::{Framework, State, Suite, Test, joined};

/// The keys of a failure's details that say where or how fast it was, and not what.
const ASIDES: [&str; 6] = ["duration_ms:", "stack:", "at:", "location:", "source:", "time:"];

/// Whether it passed, and its description.
fn result(line: &str) -> Option<(bool, &str)> {
    let rest = line.strip_prefix("not ").unwrap_or(line).strip_prefix("ok ")?;
    let description = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    (description.len() < rest.len())
        .then(|| (line.starts_with("ok"), description.trim_start_matches([' ', '-'])))
}

fn plan(line: &str) -> Option<usize> {
    line.strip_prefix("1..")?.split(' ').next()?.parse().ok()
}

fn is_count(line: &str) -> bool {
    let value = line.strip_prefix("# ").and_then(|rest| rest.split_whitespace().nth(1));
    value.is_some_and(|it| it.parse::<f64>().is_ok())
}

pub fn is_own(line: &str) -> bool {
    let is_remark = line.starts_with("TAP version ") || line.starts_with("# ") || line == "  ...";
    is_remark || plan(line).is_some() || result(line).is_some()
}

pub fn read(lines: &[&str]) -> Vec<Suite> {
    let (mut suite, mut title, mut at) = (Suite::of(Framework::Tap), "", 0);
    while let Some(line) = lines.get(at).map(|line| line.trim_start()) {
        at += 1;
        let Some((has_passed, description)) = result(line) else {
            title =
                line.strip_prefix("# ").filter(|it| !it.starts_with("Subtest")).unwrap_or(title);
            continue;
        };
        let (name, directive) = description.split_once(" # ").unwrap_or((description, ""));
        let is_off = ["skip", "todo"].iter().any(|word| directive.to_lowercase().starts_with(word));
        let rest = &lines[at..];
        let length = match rest.first().map(|next| next.trim()) {
            Some("---") => {
                rest.iter().position(|it| it.trim() == "...").map_or(rest.len(), |end| end + 1)
            }
            _ if has_passed => 0,
            _ => rest.iter().take_while(|it| it.starts_with('#') && !is_count(it)).count(),
        };
        let details = &lines[at..at + length];
        at += length;
        let state = if is_off {
            State::Skipped
        } else if has_passed {
            State::Passed
        } else {
            State::Failed
        };
        let test = Test::new(title, name, state);
        suite.tests.push(if test.has_failed() {
            Test { cause: cause(details), output: joined(details), ..test }
        } else {
            test
        });
    }
    let planned: Option<usize> =
        lines.iter().filter_map(|line| plan(line)).reduce(usize::saturating_add);
    if planned != Some(lines.iter().filter(|line| result(line).is_some()).count()) {
        suite.stopped = Some("the tests ended before their plan did".to_owned());
    }
    let is_tap = !suite.tests.is_empty()
        && (planned.is_some() || lines.iter().any(|line| line.starts_with("TAP version ")));
    is_tap.then_some(suite).into_iter().collect()
}

fn cause(details: &[&str]) -> String {
    let mut aside = None;
    let telling = details.iter().filter(|line| {
        let indent = line.len() - line.trim_start().len();
        aside.take_if(|own| indent <= *own);
        aside =
            aside.or(ASIDES.iter().any(|key| line.trim_start().starts_with(key)).then_some(indent));
        aside.is_none() && !["---", "..."].contains(&line.trim())
    });
    joined(&telling.copied().collect::<Vec<_>>())
}
