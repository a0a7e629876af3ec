//! Old against new for a linter's lines, and for any other text as the last resort.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use super::Comparison;
use super::findings::{self, Clue, Finding, Noise, Places, Reading, Side};
use crate::git::Diff;
use crate::text::clip;

/// What a failed command printed.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    pub text: &'a str,
    /// The folder that held the tree.
    pub root: &'a str,
    /// The tool was told to fail for a warning.
    pub fails_on_warnings: bool,
    /// Failing tests are what failed the run, and this is the rest of its output.
    pub is_beside_tests: bool,
}

pub fn compare(before: Output, after: Output, diff: &Diff, noise: &Noise) -> Comparison {
    let plain = compare_as_is(before, after, diff);
    if plain.is_old() || noise.is_empty() {
        return plain;
    }
    let [earlier, now] = [before, after].map(|output| noise.mask(output.text));
    let masked =
        compare_as_is(Output { text: &earlier, ..before }, Output { text: &now, ..after }, diff);
    if masked.is_old() { masked } else { plain }
}

fn compare_as_is(before: Output, after: Output, diff: &Diff) -> Comparison {
    let [(old_lints, old_rest), (lints, rest)] =
        [before, after].map(|output| findings::lints::extract(output.text));
    let earlier = findings::read(&old_rest, before.root, diff, Side::Before);
    let now = findings::read(&rest, after.root, diff, Side::After);
    let mut new = new_passages(&earlier, &now);

    // Where nothing but warnings failed the run, they do count.
    let has_errors = after.is_beside_tests
        || old_lints.iter().any(|it| !it.is_warning)
        || earlier.list.iter().any(|passage| !passage.is_warning && passage.kind.is_some());
    let counts = |is_warning: bool| after.fails_on_warnings || !(has_errors && is_warning);
    let all_new = new.len();
    new.retain(|&index| counts(now.list[index as usize].is_warning));
    let [old_counted, counted] = [&old_lints, &lints]
        .map(|all| all.iter().filter(|it| counts(it.is_warning)).collect::<Vec<_>>());
    let more_warnings = (all_new - new.len())
        + (lints.len() - counted.len()).saturating_sub(old_lints.len() - old_counted.len());

    let places = [(before, Side::Before), (after, Side::After)]
        .map(|(output, side)| Places::new(diff, side, output.root, output.text));
    let mut comparison = super::lints::compare(old_counted, counted, places.each_ref());
    comparison.old.extend(old_findings(&now, &new, lints.is_empty()));
    // Only text in a known layout is certain to be a failure.
    let (known, unknown) = new.iter().partition(|&&index| {
        now.list[index as usize].kind.is_some() || before.text.is_empty() && !after.is_beside_tests
    });
    let is_in_doubt = comparison.new.is_empty() && BTreeSet::is_empty(&known);
    comparison.new.extend(new_findings(&now, if is_in_doubt { &known } else { &new }));
    if comparison.new.is_empty() {
        comparison.changed.extend(new_findings(&now, &unknown));
    }
    let lost = new_passages(&now, &earlier);
    comparison.may_be_noise = !new.is_empty() && !lost.is_empty();
    let formerly = new_findings(&earlier, &lost).into_iter().take(20);
    comparison.formerly.extend(formerly.map(|it| it.text));

    if now.failures_counted > earlier.failures_counted + 2 * more_warnings as u64
        && comparison.new.is_empty()
        && !earlier.summaries.is_empty()
    {
        let text: String = now.summaries.iter().flat_map(|&at| [now.lines[at], "\n"]).collect();
        let text = format!("It counts more failures than before:\n{text}");
        comparison.new.push(Finding::of_text("count", None, text));
    } else if after.is_beside_tests {
        comparison.old.clear();
    } else if now.clues.is_empty() && lints.is_empty() {
        comparison.doubt = Some("it does not say what failed".to_owned());
    } else if has_ended_early(&earlier, &now) {
        let why =
            "this run lacks the ending that the earlier one had, so it may have died half-way";
        comparison.doubt(why);
    }
    comparison
}

/// Each earlier clue excuses one clue of now, under the same failure.
fn new_passages(earlier: &Reading, now: &Reading) -> BTreeSet<u32> {
    let mut unused: HashMap<(u64, u64), (u32, bool)> = HashMap::new();
    for clue in &earlier.clues {
        unused.entry((clue.context, clue.text)).or_insert((0, clue.is_loose)).0 += 1;
    }
    let take = |count: Option<&mut u32>| {
        count.filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    };
    let mut is_old = |it: &Clue| take(unused.get_mut(&(it.context, it.text)).map(|it| &mut it.0));
    let unmatched = now.clues.iter().filter(|clue| !is_old(clue)).collect_vec();

    // A closing remark moves to another failure when the last one is fixed. But a failure that has
    // lost one line and gained another has changed.
    let (mut loose, mut has_lost) = (HashMap::new(), HashSet::new());
    for ((context, text), (count, is_loose)) in
        unused.into_iter().filter(|(_, (count, _))| *count > 0)
    {
        has_lost.insert(context);
        *loose.entry(text).or_default() += if is_loose { count } else { 0 };
    }
    let mut has_moved = |clue: &Clue| {
        clue.is_loose && !has_lost.contains(&clue.context) && take(loose.get_mut(&clue.text))
    };
    unmatched.into_iter().filter(|clue| !has_moved(clue)).map(|clue| clue.passage).collect()
}

fn has_ended_early(earlier: &Reading, now: &Reading) -> bool {
    if earlier
        .endings
        .iter()
        .any(|(tool, count)| now.endings.get(tool).is_none_or(|now| now < count))
    {
        return true;
    }
    if !earlier.summaries.is_empty() {
        return now.summaries.is_empty();
    }
    let closing = earlier.clues.last().filter(|clue| {
        let passage = &earlier.list[clue.passage as usize];
        let mut words = earlier.lines[passage.lines.end - 1].split_whitespace();
        let names_file = words.any(|word| word.trim_matches('.').contains(['.', '/']));
        clue.is_loose && passage.kind.is_none() && !names_file
    });
    now.passes < earlier.passes
        || closing.is_some_and(|closing| now.clues.iter().all(|clue| clue.text != closing.text))
}

fn name_of(now: &Reading, index: usize) -> Option<String> {
    let passage = &now.list[index];
    let words: Vec<_> = now.lines[passage.lines.start].split_whitespace().collect();
    passage.kind.map(|_| clip(&words.join(" "), 80).into_owned())
}

fn new_findings(now: &Reading, new: &BTreeSet<u32>) -> Vec<Finding> {
    let mut shown = HashSet::new();
    let findings = new.iter().map(|&index| {
        let passage = &now.list[index as usize];
        let lines = passage.heading.into_iter().chain(passage.lines.clone());
        let text = lines.filter(|at| shown.insert(*at)).flat_map(|at| [now.lines[at], "\n"]);
        let name = name_of(now, index as usize);
        Finding::of_text(now.lines[passage.lines.start], name, text.collect())
    });
    findings.collect()
}

/// Two kinds of passage may list the same failures, so only the largest kind counts.
fn old_findings(now: &Reading, new: &BTreeSet<u32>, are_named: bool) -> Vec<Finding> {
    let mut by_kind: BTreeMap<Option<usize>, Vec<usize>> = BTreeMap::new();
    for (index, passage) in now.list.iter().enumerate() {
        if !new.contains(&(index as u32)) && !passage.is_warning {
            by_kind.entry(passage.kind).or_default().push(index);
        }
    }
    let unknown =
        by_kind.remove(&None).filter(|_| now.list.iter().all(|passage| passage.kind.is_none()));
    let largest = by_kind.into_values().max_by_key(Vec::len).or(unknown);
    let indexes = largest.filter(|_| are_named).unwrap_or_default();
    let finding = |index: usize, name| {
        Finding::of_text(now.lines[now.list[index].lines.start], name, String::new())
    };
    let others = (0..now.list.len())
        .filter(|index| !new.contains(&(*index as u32)) && indexes.binary_search(index).is_err());
    let others: Vec<_> = others.map(|index| finding(index, None)).collect();
    // Some runners list a numbered failure where it happens, and again at the end.
    let mut numbers = HashSet::new();
    let is_first = |finding: &Finding| {
        let number =
            finding.name.as_ref().and_then(|it| it.split_once(") ")?.0.parse::<u32>().ok());
        number.is_none_or(|number| numbers.insert(number))
    };
    let named = indexes.into_iter().map(|index| finding(index, name_of(now, index)));
    named.filter(is_first).chain(others).collect()
}
