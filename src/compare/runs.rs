//! Old against new: whether a failing run shows anything that an earlier failing run did not.
//!
//! Tests are compared by their reports. What a script's other commands print is compared as text.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use itertools::Itertools;

use super::findings::{Finding, Noise, beside_tests};
use super::text::{self, Output};
use super::{Comparison, Noises, Run, accounts, causes};
use crate::git::Diff;
use crate::report::Trouble;
use crate::suites::{self, TestId};

/// One command of the script that failed.
struct Failed<'a> {
    command: &'a str,
    /// In the output.
    range: Range<usize>,
    /// Failing tests account for that.
    is_tested: bool,
}

fn failed_commands(run: &Run) -> Vec<Failed<'_>> {
    let has_failing_test = run.evidence.has_failures();
    let parts = run.evidence.parts.iter().filter(|it| it.has_failed);
    let parts = parts.filter(|it| run.output().get(it.text.clone()).is_some());
    let failed = |command, range, is_tested| Failed { command, range, is_tested };
    let parts =
        parts.map(|it| failed(&it.command, it.text.clone(), it.has_report && has_failing_test));
    let parts = parts.collect_vec();
    if parts.is_empty() {
        vec![Failed { command: "", range: 0..run.output().len(), is_tested: has_failing_test }]
    } else {
        parts
    }
}

fn output<'a>(text: &'a str, run: &'a Run) -> Output<'a> {
    let options = ["--max-warnings", "--warnings", "too many warnings"];
    let fails_on_warnings =
        options.iter().any(|it| run.command().contains(it) || text.contains(it));
    Output { text, root: &run.root, fails_on_warnings, is_beside_tests: false }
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
    let is_other = |id: &TestId| failed.iter().all(|it| !it.name.is_empty() && it.name != id.name);
    let has_passed = |id: &TestId| is_sound && tests.contains(id) && is_other(id);
    let new = now.evidence.failures().filter(|(id, _)| has_passed(id));
    let new = new.map(|(id, test)| Finding::of_test(id, test)).collect();
    let doubt = Some("only some tests ran on the code before".to_owned());
    Comparison { new, doubt, ..Comparison::default() }
}

pub fn runs(before: &Run, now: &Run, diff: &Diff, noises: &Noises) -> Comparison {
    if before.failure.is_none() {
        let mut new = all_failures(now);
        if new.is_empty() {
            let (nothing, all) = (output("", before), output(now.output(), now));
            new = text::compare(nothing, all, diff, &Noise::default()).new;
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
    if [before, now].iter().any(|run| run.failure.as_ref().is_some_and(|it| !it.is_uncut)) {
        let mut comparison = causes::compare(before, now, diff, noises);
        comparison.doubt("it printed too much to compare");
        return comparison;
    }
    let mut comparison = compare_failures(before, now, diff, noises);
    // With no network, chance decides which download fails first. Either way the check is blind.
    let is_offline = |run: &Run| !run.is_of_tests() && Trouble::NoNetwork.is_in(run.output());
    if is_offline(before) && is_offline(now) {
        return Comparison { changed: Vec::new(), doubt: None, ..comparison };
    }
    let mut unread = [now, before].into_iter().filter(|run| !run.evidence.lacks_report);
    let (status, earlier) = (now.exit_code(), before.exit_code());
    if let Some(why) = unread.find_map(|run| run.evidence.unread.as_ref()) {
        comparison.doubt(why);
    } else if let Some(why) = accounts::shortfall(before, now, diff) {
        comparison.doubt(&why);
    } else if status > earlier || (status != earlier && (earlier >= 126 || status < 0)) {
        comparison.doubt("it ended with another exit status than before");
    }
    comparison
}

fn compare_failures(before: &Run, now: &Run, diff: &Diff, noises: &Noises) -> Comparison {
    let no_noise = Noise::default();
    let as_text = |earlier: &str, text: &str, is_beside_tests| {
        let [a, b] = [(earlier, before), (text, now)]
            .map(|(text, run)| Output { is_beside_tests, ..output(text, run) });
        text::compare(a, b, diff, noises.get("").unwrap_or(&no_noise))
    };
    let mut comparison = causes::compare(before, now, diff, noises);
    // A run that we only watched has its runner's report, and no output.
    if before.evidence.is_unheard || now.evidence.is_unheard {
        return comparison;
    }
    let earlier = failed_commands(before);
    for Failed { command, range, is_tested } in failed_commands(now) {
        let text = &now.output()[range.clone()];
        let whole = command.is_empty().then(|| 0..before.output().len());
        let Some(old_range) =
            earlier.iter().find(|it| it.command == command).map(|it| it.range.clone()).or(whole)
        else {
            let text =
                if is_tested { beside_tests(now, text) } else { format!("$ {command}\n{text}") };
            let finding = (!text.is_empty()).then(|| Finding::of_text(command, None, text));
            comparison.new.extend(finding);
            continue;
        };
        let old_text = &before.output()[old_range.clone()];
        if !is_tested {
            comparison.add(as_text(old_text, text, false));
            continue;
        }
        let mut found = as_text(&beside_tests(before, old_text), &beside_tests(now, text), true);
        found.new.append(&mut found.changed);
        if let (true, Some(old_rest), Some(rest)) =
            (found.new.is_empty(), before.outside_runners(old_range), now.outside_runners(range))
        {
            found = as_text(&old_rest, &rest, true);
        }
        comparison.add(found);
    }
    comparison
}

/// Every failure of a run whose report names failing tests. Other output is best shown as it is.
pub fn all_failures(run: &Run) -> Vec<Finding> {
    let tests = run.evidence.failures().map(|(id, test)| Finding::of_test(id, test));
    let mut findings: Vec<_> = tests.collect();
    for Failed { command, range, is_tested } in
        failed_commands(run).into_iter().filter(|_| run.evidence.has_failures())
    {
        let text = &run.output()[range];
        let text = if is_tested { beside_tests(run, text) } else { format!("$ {command}\n{text}") };
        findings.extend((!text.is_empty()).then(|| Finding::of_text(command, None, text)));
    }
    findings
}

/// What differs between two runs of the same tree.
pub fn noises(first: &Run, second: &Run) -> Noises {
    let mut others: HashMap<_, VecDeque<_>> = HashMap::new();
    second.evidence.failures().for_each(|(id, test)| others.entry(id).or_default().push_back(test));
    // The two may have been made in different folders, which is no noise.
    let between = |a: &str, b: &str| Noise::between(a, &b.replace(&second.root, &first.root));
    let of_tests = first.evidence.failures().filter_map(|(id, test)| {
        Some((id.full_name(), between(&test.cause, &others.get_mut(&id)?.pop_front()?.cause)))
    });
    let text = |run: &Run| -> String {
        let texts =
            failed_commands(run).into_iter().map(
                |Failed { range, is_tested, .. }| match is_tested {
                    true => {
                        beside_tests(run, &run.output()[range.clone()])
                            + &run.outside_runners(range).unwrap_or_default()
                    }
                    false => run.output()[range].to_owned(),
                },
            );
        texts.collect()
    };
    let of_text = (String::new(), between(&text(first), &text(second)));
    of_tests.chain([of_text]).filter(|(_, noise)| !noise.is_empty()).collect()
}
