//! Old against new: whether a failing run shows anything that an earlier failing run did not.
//!
//! Tests are compared by their reports. What a script's other commands print is compared as text.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::blindness;
use super::causes;
use super::text::{self, Output};
use crate::check::findings::{Finding, Noise, beside_tests};
use crate::check::results::Observed;
use crate::digest::Digest;
use crate::git::Diff;

/// What varies in each test's message, by the test's full name. The empty name is for all other text.
pub type Noises = BTreeMap<String, Noise>;

#[derive(Debug, Default)]
pub struct Comparison {
    pub new: Vec<Finding>,
    pub old: Vec<Finding>,
    /// Why there may be a new failure that does not show.
    pub doubt: Option<&'static str>,
    /// Some new failure might be an old one in words that vary, which a second earlier run would show.
    pub may_be_noise: bool,
}

impl Comparison {
    pub fn is_old(&self) -> bool {
        self.new.is_empty() && self.doubt.is_none()
    }

    fn add(&mut self, mut other: Self) {
        self.may_be_noise |= other.may_be_noise;
        self.new.append(&mut other.new);
        self.old.append(&mut other.old);
        self.doubt = self.doubt.or(other.doubt);
    }
}

/// The text of each command that failed, with whether failing tests account for that.
fn failed_commands(run: &Observed) -> Vec<(&str, &str, bool)> {
    let has_failing_test = run.evidence.failures().next().is_some();
    let parts = run.evidence.parts.iter().filter(|part| part.has_failed);
    let parts = parts.filter_map(|part| {
        Some((
            &*part.command,
            run.output.get(part.text.clone())?,
            part.has_report && has_failing_test,
        ))
    });
    let parts: Vec<_> = parts.collect();
    if parts.is_empty() { vec![("", &run.output, has_failing_test)] } else { parts }
}

fn output<'a>(text: &'a str, run: &'a Observed) -> Output<'a> {
    let options = ["--max-warnings", "--warnings", "too many warnings"];
    let fails_on_warnings = options.iter().any(|it| run.command.contains(it) || text.contains(it));
    Output { text, root: &run.root, fails_on_warnings }
}

fn beside_tests(run: &Observed, text: &str) -> String {
    let lines =
        run.evidence.failures().flat_map(|(_, test)| test.output.lines().chain(test.cause.lines()));
    beside_tests::failures(text, &lines.map(str::trim).collect::<HashSet<_>>())
}

pub fn compare(before: &Observed, now: &Observed, diff: &Diff, noises: &Noises) -> Comparison {
    let mut comparison = compare_failures(before, now, diff, noises);
    // With no network, chance decides which download fails first.
    if blindness::is_offline(before) && blindness::is_offline(now) {
        let changed = diff.new_paths();
        comparison.new.retain(|finding| blindness::is_about_code(&finding.text, &changed));
        comparison.doubt = None;
    }
    comparison
}

fn compare_failures(before: &Observed, now: &Observed, diff: &Diff, noises: &Noises) -> Comparison {
    let no_noise = Noise::default();
    let as_text = |earlier: &str, text: &str| {
        let [a, b] = [(earlier, before), (text, now)].map(|(text, run)| output(text, run));
        text::compare(a, b, diff, noises.get("").unwrap_or(&no_noise))
    };
    // The earlier run may lack its report for a reason of ours.
    if before.evidence.suites.is_empty()
        && !before.output.is_empty()
        && !now.evidence.suites.is_empty()
    {
        let plain = as_text(&before.output, &now.output);
        if plain.is_old() && before.exit_code == now.exit_code {
            return plain;
        }
    }
    let mut comparison = causes::compare(before, now, diff, noises);
    let earlier: HashMap<_, _> =
        failed_commands(before).into_iter().map(|it| (it.0, it.1)).collect();
    for (command, text, is_tested) in failed_commands(now) {
        let Some(earlier) =
            earlier.get(command).copied().or(command.is_empty().then_some(&before.output))
        else {
            let text =
                if is_tested { beside_tests(now, text) } else { format!("$ {command}\n{text}") };
            let new = (!text.is_empty()).then_some(Finding { test: None, name: None, text });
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
    let has_stopped = |run: &Observed| run.evidence.suites.iter().any(|it| it.stopped.is_some());
    if has_stopped(now) && !has_stopped(before) {
        comparison
            .doubt
            .get_or_insert("this run ended before its last test, and the earlier one did not");
    } else if now.exit_code > before.exit_code
        || (now.exit_code != before.exit_code && before.exit_code >= 126)
    {
        comparison.doubt.get_or_insert("it ended with another exit status than before");
    }
    comparison
}

/// Every failure of a run whose report names failing tests. Other output is best shown as it is.
pub fn all_failures(run: &Observed) -> Vec<Finding> {
    let tests = run.evidence.failures().map(|(id, test)| Finding::of_test(id, test));
    let mut findings: Vec<_> = tests.collect();
    for (command, text, is_tested) in
        failed_commands(run).into_iter().filter(|_| run.evidence.failures().next().is_some())
    {
        let text = if is_tested { beside_tests(run, text) } else { format!("$ {command}\n{text}") };
        findings.extend((!text.is_empty()).then_some(Finding { test: None, name: None, text }));
    }
    findings
}

/// What differs between two runs of the same tree.
pub fn noises(first: &Observed, second: &Observed) -> Noises {
    let others: HashMap<_, _> = second.evidence.failures().collect();
    let of_tests = first.evidence.failures().filter_map(|(id, test)| {
        Some((id.full_name(), Noise::between(&test.cause, &others.get(&id)?.cause)))
    });
    let text = |run: &Observed| -> String {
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

/// The same for two runs that show the same failures.
pub fn signature(run: &Observed) -> String {
    let texts = failed_commands(run).into_iter().filter(|(.., is_tested)| !is_tested);
    let clues: Vec<_> = texts.map(|(_, text, _)| text::signature(output(text, run))).collect();
    Digest::default().add_definition(&(run.exit_code, clues, causes::signature(run))).finish()
}
