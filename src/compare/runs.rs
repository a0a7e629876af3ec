//! Old against new: whether a failing run shows anything that an earlier failing run did not.
//!
//! Tests are compared by their reports. What a script's other commands print is compared as text.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::findings::{Finding, Noise, beside_tests};
use super::text::{self, Output};
use super::{Run, blindness, causes};
use crate::git::Diff;
use crate::suites::{self, TestId};

/// What varies in each test's message, by the test's full name. The empty name is for all other text.
pub type Noises = BTreeMap<String, Noise>;

#[derive(Debug, Default)]
pub struct Comparison {
    /// These passed before, or did not exist.
    pub new: Vec<Finding>,
    /// These failed before too, but differently.
    pub changed: Vec<Finding>,
    pub old: Vec<Finding>,
    /// What the earlier run said where it differs.
    pub formerly: String,
    /// Why there may be a new failure that does not show.
    pub doubt: Option<String>,
    /// Some failure might be an old one in words that vary, which a second earlier run would show.
    pub may_be_noise: bool,
}

impl Comparison {
    pub fn is_old(&self) -> bool {
        self.new.is_empty() && self.changed.is_empty() && self.doubt.is_none()
    }

    pub fn may_hold_a_clock(&self) -> bool {
        self.new
            .iter()
            .chain(&self.changed)
            .any(|it| it.text.bytes().filter(u8::is_ascii_digit).count() >= 6)
    }

    fn add(&mut self, mut other: Self) {
        self.may_be_noise |= other.may_be_noise;
        self.new.append(&mut other.new);
        self.changed.append(&mut other.changed);
        self.old.append(&mut other.old);
        self.formerly += &other.formerly;
        self.doubt = self.doubt.take().or(other.doubt);
    }

    fn doubt(&mut self, why: &str) {
        self.doubt.get_or_insert_with(|| why.to_owned());
    }
}

/// The text of each command that failed, with whether failing tests account for that.
fn failed_commands(run: &Run) -> Vec<(&str, &str, bool)> {
    let has_failing_test = run.evidence.failures().next().is_some();
    let parts = run.evidence.parts.iter().filter(|part| part.has_failed);
    let parts = parts.filter_map(|part| {
        Some((
            &*part.command,
            run.output().get(part.text.clone())?,
            part.has_report && has_failing_test,
        ))
    });
    let parts: Vec<_> = parts.collect();
    if parts.is_empty() { vec![("", run.output(), has_failing_test)] } else { parts }
}

fn output<'a>(text: &'a str, run: &'a Run) -> Output<'a> {
    let options = ["--max-warnings", "--warnings", "too many warnings"];
    let fails_on_warnings =
        options.iter().any(|it| run.command().contains(it) || text.contains(it));
    Output { text, root: &run.root, fails_on_warnings }
}

fn beside_tests(run: &Run, text: &str) -> String {
    let lines =
        run.evidence.failures().flat_map(|(_, test)| test.output.lines().chain(test.cause.lines()));
    beside_tests::failures(text, &lines.map(str::trim).collect::<HashSet<_>>())
}

/// Whether two runs ended alike, to the letter.
pub fn is_alike(one: &Run, other: &Run) -> bool {
    one.exit_code() == other.exit_code() && one.output() == other.output()
}

/// Those of `tests` that fail now, and did not in an earlier run of them alone.
pub fn new_among(tests: &[TestId], before: &Run, now: &Run) -> Comparison {
    let failed: Vec<_> = before.evidence.failed_ids().collect();
    let suites = &before.evidence.suites;
    let is_sound = before.failure.is_none()
        || (!suites.is_empty() && suites.iter().all(|suite| suite.stopped.is_none()));
    let has_passed = |id: &TestId| {
        is_sound
            && tests.contains(id)
            && failed.iter().all(|old| !old.name.is_empty() && old.name != id.name)
    };
    let new = now
        .evidence
        .failures()
        .filter(|(id, _)| has_passed(id))
        .map(|(id, test)| Finding::of_test(id, test));
    Comparison {
        new: new.collect(),
        doubt: Some("only some tests ran on the code before".to_owned()),
        ..Comparison::default()
    }
}

pub fn runs(before: &Run, now: &Run, diff: &Diff, noises: &Noises) -> Comparison {
    if before.failure.is_none() {
        let mut new = all_failures(now);
        if new.is_empty() {
            new = text::compare(
                output("", before),
                output(now.output(), now),
                diff,
                &Noise::default(),
            )
            .new;
        }
        new.extend(new.is_empty().then(|| Finding::of_text("", None, now.output().to_owned())));
        return Comparison { new, ..Comparison::default() };
    }
    if before.has_timed_out() && now.has_timed_out() {
        // Where each was cut off is a matter of chance, so only the tests that ended can be compared.
        let mut comparison = causes::compare(before, now, diff, noises);
        comparison.new.retain(|finding| !finding.text.contains(suites::DIED));
        return comparison;
    }
    if [before, now].iter().any(|run| {
        run.failure.as_ref().is_some_and(|it| !it.is_whole)
            && run.evidence.failures().next().is_none()
    }) {
        return Comparison { doubt: Some("checkrein could not compare it with the code before, since it printed too much to compare".to_owned()), ..Comparison::default() };
    }
    let mut comparison = compare_failures(before, now, diff, noises);
    // With no network, chance decides which download fails first.
    if blindness::is_offline(before) && blindness::is_offline(now) {
        let changed = diff.new_paths();
        comparison.new.retain(|finding| blindness::is_about_code(&finding.text, &changed));
        comparison.doubt = None;
    }
    comparison
}

fn compare_failures(before: &Run, now: &Run, diff: &Diff, noises: &Noises) -> Comparison {
    let no_noise = Noise::default();
    let as_text = |earlier: &str, text: &str| {
        let [a, b] = [(earlier, before), (text, now)].map(|(text, run)| output(text, run));
        text::compare(a, b, diff, noises.get("").unwrap_or(&no_noise))
    };
    // The earlier run may lack its report for a reason of ours.
    if before.evidence.suites.is_empty()
        && !before.output().is_empty()
        && !now.evidence.suites.is_empty()
    {
        let plain = as_text(before.output(), now.output());
        if plain.is_old() && before.exit_code() == now.exit_code() {
            return plain;
        }
    }
    let mut comparison = causes::compare(before, now, diff, noises);
    let earlier: HashMap<_, _> =
        failed_commands(before).into_iter().map(|it| (it.0, it.1)).collect();
    for (command, text, is_tested) in failed_commands(now) {
        let Some(earlier) =
            earlier.get(command).copied().or(command.is_empty().then_some(before.output()))
        else {
            let text =
                if is_tested { beside_tests(now, text) } else { format!("$ {command}\n{text}") };
            let new = (!text.is_empty()).then(|| Finding::of_text(command, None, text));
            comparison.add(Comparison { new: new.into_iter().collect(), ..Comparison::default() });
            continue;
        };
        comparison.add(match is_tested {
            true => {
                let found = as_text(&beside_tests(before, earlier), &beside_tests(now, text));
                Comparison { doubt: None, old: Vec::new(), ..found }
            }
            false => as_text(earlier, text),
        });
    }
    let has_stopped = |run: &Run| run.evidence.suites.iter().any(|it| it.stopped.is_some());
    if has_stopped(now) && !has_stopped(before) {
        comparison.doubt("this run ended before its last test, and the earlier one did not");
    } else if now.exit_code() > before.exit_code()
        || (now.exit_code() != before.exit_code()
            && (before.exit_code() >= 126 || now.exit_code() < 0))
    {
        comparison.doubt("it ended with another exit status than before");
    }
    comparison
}

/// Every failure of a run whose report names failing tests. Other output is best shown as it is.
pub fn all_failures(run: &Run) -> Vec<Finding> {
    let tests = run.evidence.failures().map(|(id, test)| Finding::of_test(id, test));
    let mut findings: Vec<_> = tests.collect();
    for (command, text, is_tested) in
        failed_commands(run).into_iter().filter(|_| run.evidence.failures().next().is_some())
    {
        let text = if is_tested { beside_tests(run, text) } else { format!("$ {command}\n{text}") };
        findings.extend((!text.is_empty()).then(|| Finding::of_text(command, None, text)));
    }
    findings
}

/// What differs between two runs of the same tree.
pub fn noises(first: &Run, second: &Run) -> Noises {
    let others: HashMap<_, _> = second.evidence.failures().collect();
    let of_tests = first.evidence.failures().filter_map(|(id, test)| {
        Some((id.full_name(), Noise::between(&test.cause, &others.get(&id)?.cause)))
    });
    let text = |run: &Run| -> String {
        let commands = failed_commands(run).into_iter();
        commands
            .map(
                |(_, text, is_tested)| {
                    if is_tested { beside_tests(run, text) } else { text.into() }
                },
            )
            .collect()
    };
    let of_text = (String::new(), Noise::between(&text(first), &text(second)));
    of_tests.chain([of_text]).filter(|(_, noise)| !noise.is_empty()).collect()
}
