//! Old against new for tests: a failure is old only if that test failed before, for the same cause.

use std::collections::HashMap;

use super::findings::{Finding, Noise, Places, Side, volatile};
use super::{Comparison, Noises, Run};
use crate::git::Diff;
use crate::suites::{Framework, Test, TestId};

/// How runners mark the part of a long value that they leave out.
const ELISIONS: [&str; 3] = ["...", "…", " chars]"];

/// Writes one run's names and messages as they would read after the change.
pub struct Translator<'a> {
    places: Places<'a>,
}

impl<'a> Translator<'a> {
    pub fn new(run: &Run, diff: &'a Diff, side: Side) -> Self {
        Self { places: Places::new(diff, side, &run.root, &run.root) }
    }

    pub fn id(&mut self, id: &TestId) -> TestId {
        // Only a documentation test's name holds a place.
        let name = volatile::erase(&self.places.rewrite(&id.name, false).text);
        let group = self.places.rewrite(&id.group, true).text;
        // Cargo names a target only when it fails, and `-p` comes and goes with the selection.
        let group = if id.framework == Framework::Cargo { String::new() } else { group };
        TestId { name, group, ..id.clone() }
    }

    /// A log line that the change has added to a Go test looks like one of its errors.
    fn is_new_log_line(&self, line: &str) -> bool {
        let mut fields = line.split(':');
        let place = fields.next().zip(fields.next().and_then(|number| number.parse().ok()));
        let source = place.and_then(|(file, line)| self.places.written(file, line));
        source.is_some_and(|source| {
            source.contains(".Log") && !source.contains(".Error") && !source.contains(".Fa")
        })
    }

    fn cause(&mut self, test: &Test, noise: Option<&Noise>) -> Vec<String> {
        let text = noise.map_or(test.cause.as_str().into(), |noise| noise.mask(&test.cause));
        // A line that starts with `?` points at the characters that differ in the line above.
        let lines =
            text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with("? "));
        let lines: Vec<_> = lines.filter(|line| !self.is_new_log_line(line)).collect();
        lines.iter().map(|line| volatile::erase(&self.places.rewrite(line, false).text)).collect()
    }
}

/// A long path is cut at another place in the spare copy, whose root has another length.
fn is_same_line(a: &str, b: &str) -> bool {
    fn without_paths(line: &str) -> Vec<&str> {
        line.split(['\'', '"'])
            .filter(|piece| !piece.starts_with('/') && !piece.starts_with("./"))
            .collect()
    }
    let is_cut = |line: &str| ELISIONS.iter().any(|mark| line.contains(mark));
    a == b || ((is_cut(a) || is_cut(b)) && without_paths(a) == without_paths(b))
}

fn is_same_cause(framework: Framework, earlier: &[String], now: &[String]) -> bool {
    match framework {
        // A Go test goes on after an error, so one error fewer is progress.
        Framework::Go => now.iter().all(|line| {
            let is_rewritten = |old: &str| {
                old.split_once(":gone: ").is_some_and(|(_, words)| {
                    line.split_once(": ").is_some_and(|(_, own)| own == words)
                })
            };
            earlier.iter().any(|old| is_same_line(old, line) || is_rewritten(old))
        }),
        _ => earlier.len() == now.len() && earlier.iter().zip(now).all(|(a, b)| is_same_line(a, b)),
    }
}

pub fn compare(before: &Run, now: &Run, diff: &Diff, noises: &Noises) -> Comparison {
    let mut old_side = Translator::new(before, diff, Side::Before);
    let mut new_side = Translator::new(now, diff, Side::After);
    // Each earlier failure excuses one failure of now.
    let mut unused: HashMap<TestId, Vec<&Test>> = HashMap::new();
    for (id, test) in before.evidence.failures() {
        unused.entry(old_side.id(&id)).or_default().push(test);
    }
    let mut comparison = Comparison::default();
    for (id, test) in now.evidence.failures() {
        let noise = noises.get(&id.full_name());
        let cause = new_side.cause(test, noise);
        let namesakes = unused.entry(new_side.id(&id)).or_default();
        let same = namesakes.iter().position(|old| {
            // Two assertions of one test can fail in the same words.
            let places = old.place.as_ref().zip(test.place.as_ref());
            let is_elsewhere = places.is_some_and(|((file, then), (_, now))| {
                old_side.places.unchanged_line(file, *then).is_some_and(|line| line != *now)
            });
            !is_elsewhere && is_same_cause(id.framework, &old_side.cause(old, noise), &cause)
        });
        if let Some(index) = same {
            namesakes.remove(index);
            comparison.old.push(Finding::of_test(id, test));
        } else if let Some(old) = namesakes.first() {
            comparison.may_be_noise = true;
            comparison.formerly += &format!("FAILED {}\n{}\n", id.full_name(), old.cause.trim());
            comparison.changed.push(Finding::of_test(id, test));
        } else {
            comparison.new.push(Finding::of_test(id, test));
        }
    }
    comparison
}
