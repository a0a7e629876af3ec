//! Old against new for tests: a failure is old only if that test failed before, for the same cause.

use std::collections::{BTreeMap, HashSet};

use super::findings::{Finding, Noise, Places, Side, volatile};
use super::{Comparison, Noises, Run};
use crate::git::Diff;
use crate::report::place;
use crate::suites::{Framework, Test, TestId};
use crate::text::has_any;

/// How runners mark the part of a long value that they leave out.
const ELISIONS: [&str; 3] = ["...", "…", " chars]"];

/// Each unmatched failure is tried against so many earlier ones.
const MOST_RENAMED: usize = 200;

/// Writes one run's names and messages as they would read after the change.
pub struct Translator<'a> {
    places: Places<'a>,
    diff: &'a Diff,
}

/// A test's own name, without its groups and its parameters.
pub fn base_name(id: &TestId) -> &str {
    let name = id.name.split('[').next().unwrap_or_default();
    let own = match id.framework {
        Framework::Go => name.split('/').next(),
        Framework::Cargo | Framework::Pytest => name.rsplit("::").next(),
        _ => name.rsplit(" > ").next(),
    };
    own.unwrap_or_default()
}

impl<'a> Translator<'a> {
    pub fn new(run: &Run, diff: &'a Diff, side: Side) -> Self {
        Self { places: Places::new(diff, side, &run.root, &run.root), diff }
    }

    /// Whether the work has changed the file that holds the test.
    pub fn is_in_changed_file(&self, id: &TestId, test: Option<&Test>) -> bool {
        let (place, name) = (test.and_then(|test| test.place.as_ref()), base_name(id));
        let is_named = || self.diff.changed_lines().any(|line| line.contains(name));
        self.places.is_changed(&id.group)
            || place.is_some_and(|(file, _)| self.places.is_changed(file))
            || (!name.is_empty() && is_named())
    }

    pub fn id(&mut self, id: &TestId) -> TestId {
        // A documentation test's name holds its file and its line.
        let name = id.name.rsplit_once(" (line ").map_or(id.name.as_str(), |(name, _)| name);
        let name = volatile::erase(&self.places.rewrite(name, false).text);
        let group = self.places.rewrite(&id.group, true).text;
        // Cargo names a target only when it fails, and `-p` comes and goes with the selection.
        let group = if id.framework == Framework::Cargo { String::new() } else { group };
        TestId { name, group, ..id.clone() }
    }

    /// A log line that the change has added to a Go test looks like one of its errors.
    fn is_new_log_line(&self, line: &str) -> bool {
        let source = place::of(line).and_then(|it| self.places.written(it.file, it.line));
        source.is_some_and(|it| it.contains(".Log") && !has_any(it, &[".Error", ".Fa"]))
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
        let pieces = line.split(['\'', '"']);
        pieces.filter(|piece| !piece.starts_with('/') && !piece.starts_with("./")).collect()
    }
    let is_cut = |line: &str| has_any(line, &ELISIONS);
    a == b || ((is_cut(a) || is_cut(b)) && without_paths(a) == without_paths(b))
}

fn is_same_cause(framework: Framework, earlier: &[String], now: &[String]) -> bool {
    match framework {
        // A Go test goes on after an error, so one error fewer is progress.
        Framework::Go => now.iter().all(|line| {
            let words = line.split_once(": ").map(|(_, words)| words);
            let is_rewritten =
                |old: &str| old.split_once(":gone: ").is_some_and(|it| Some(it.1) == words);
            earlier.iter().any(|old| is_same_line(old, line) || is_rewritten(old))
        }),
        // The copy's path has another length, so a long value may be wrapped elsewhere.
        _ => {
            let unwrapped = |lines: &[String]| lines.concat().replace(' ', "");
            (earlier.len() == now.len() && earlier.iter().zip(now).all(|(a, b)| is_same_line(a, b)))
                || unwrapped(earlier) == unwrapped(now)
        }
    }
}

/// Whether the work has taken lines from a failing test's file, or has changed its parameters.
pub fn may_be_renamed(now: &Run, diff: &Diff) -> bool {
    let side = Translator::new(now, diff, Side::After);
    now.evidence.failures().any(|(id, test)| {
        let name = base_name(&id);
        let own_file = test.place.as_ref().map_or(&id.group, |(file, _)| file);
        let has_lost_lines = diff.files.iter().any(|file| {
            let is_own =
                file.new_path.as_ref().is_some_and(|path| path.ends_with(own_file.as_str()))
                    || file.added_lines().any(|line| line.contains(name));
            is_own
                && file.removed_lines().next().is_some()
                && (id.name != name || !file.removed_lines().any(|line| line.contains(name)))
        });
        has_lost_lines || (!id.name.ends_with(name) && side.is_in_changed_file(&id, Some(test)))
    })
}

pub fn compare(before: &Run, now: &Run, diff: &Diff, noises: &Noises) -> Comparison {
    let mut old_side = Translator::new(before, diff, Side::Before);
    let mut new_side = Translator::new(now, diff, Side::After);
    // Each earlier failure excuses one failure of now.
    let mut unused: BTreeMap<TestId, Vec<(TestId, &Test)>> = BTreeMap::new();
    for (id, test) in before.evidence.failures() {
        unused.entry(old_side.id(&id)).or_default().push((id, test));
    }
    let is_same = |[old_side, new_side]: [&mut Translator; 2],
                   (old_id, old): &(TestId, &Test),
                   (id, test): &(TestId, &Test)| {
        // Two assertions of one test can fail in the same words.
        let places = old.place.as_ref().zip(test.place.as_ref());
        let is_elsewhere = places.is_some_and(|((file, then), (_, now))| {
            old_side.places.unchanged_line(file, *then).is_some_and(|line| line != *now)
        });
        let noise = noises.get(&id.full_name()).or(noises.get(&old_id.full_name()));
        let mut earlier = old_side.cause(old, noise);
        if old_id.name != id.name && !base_name(old_id).is_empty() {
            let (from, to) = (base_name(old_id), base_name(id));
            earlier.iter_mut().for_each(|line| *line = line.replace(from, to));
        }
        !is_elsewhere && is_same_cause(id.framework, &earlier, &new_side.cause(test, noise))
    };

    let (mut comparison, mut unmatched) = (Comparison::default(), Vec::new());
    for failure in now.evidence.failures() {
        let namesakes = unused.entry(new_side.id(&failure.0)).or_default();
        match namesakes
            .iter()
            .position(|old| is_same([&mut old_side, &mut new_side], old, &failure))
        {
            Some(index) => {
                namesakes.remove(index);
                comparison.old.push(Finding::of_test(failure.0, failure.1));
            }
            None => unmatched.push(failure),
        }
    }
    // A test that the work has renamed, regrouped or renumbered fails at the same place for the same cause.
    let present: HashSet<_> =
        now.evidence.tests().take_while(|_| !unmatched.is_empty()).map(|(id, _)| id).collect();
    let movable =
        unused.values().flatten().filter(|(id, test)| old_side.is_in_changed_file(id, Some(test)));
    let mut movable: Vec<_> = movable.take(MOST_RENAMED).cloned().collect();
    for failure in unmatched {
        let name = base_name(&failure.0);
        let is_written = || diff.added_lines().any(|line| line.contains(name));
        let may_be_it = |old: &TestId| {
            new_side.is_in_changed_file(&failure.0, Some(failure.1))
                && (base_name(old) == name || (!present.contains(old) && is_written()))
        };
        let candidates: Vec<_> =
            (0..movable.len()).filter(|&at| may_be_it(&movable[at].0)).collect();
        let is_it = |&at: &usize| is_same([&mut old_side, &mut new_side], &movable[at], &failure);
        let renamed = candidates.into_iter().find(is_it);
        let (id, test) = failure;
        if let Some(at) = renamed {
            movable.remove(at);
            comparison.old.push(Finding::of_test(id, test));
        } else if let Some((_, old)) = unused.get_mut(&new_side.id(&id)).and_then(Vec::pop) {
            comparison.may_be_noise = true;
            comparison.formerly += &format!("FAILED {}\n{}\n", id.full_name(), old.cause.trim());
            comparison.changed.push(Finding::of_test(id, test));
        } else {
            comparison.new.push(Finding::of_test(id, test));
        }
    }
    comparison
}
