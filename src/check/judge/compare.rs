//! Old against new: whether a failing run shows anything that an earlier failing run did not.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::check::findings::{self, Fact, Findings, Side};
use crate::digest::Digest;
use crate::git::Diff;

/// A failed run of a check.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    pub text: &'a str,
    pub exit_code: i32,
    /// The folder that held the tree.
    pub root: &'a str,
}

#[derive(Debug, PartialEq)]
pub enum Comparison {
    /// Every failure was there before.
    Old,
    New {
        /// The part of the output that tells of the new failures.
        report: String,
        old_failures: usize,
    },
    Doubt(&'static str),
}

pub fn compare(before: Output, after: Output, diff: &Diff) -> Comparison {
    let earlier = findings::read(before.text, before.root, diff, Side::Before);
    let now = findings::read(after.text, after.root, diff, Side::After);
    let new = new_findings(&earlier, &now);
    if !new.is_empty() {
        return Comparison::New { report: report(&now, &new), old_failures: count_old(&now, &new) };
    }
    let doubt = if now.facts.is_empty() {
        "it does not say what failed"
    } else if has_ended_early(&earlier, &now) {
        "this run lacks the ending that the earlier one had, so it may have died half-way"
    } else if now.failures_counted > earlier.failures_counted {
        "it counts more failures than before, but does not show them"
    } else if after.exit_code > before.exit_code
        || (after.exit_code != before.exit_code && before.exit_code >= 126)
    {
        "it ended with another exit status than before"
    } else {
        return Comparison::Old;
    };
    Comparison::Doubt(doubt)
}

/// The same for two runs that show the same failures.
pub fn signature(run: Output) -> String {
    let found = findings::read(run.text, run.root, &Diff::default(), Side::After);
    let facts: BTreeSet<_> = found.facts.iter().map(|fact| (fact.context, fact.text)).collect();
    Digest::default().add_definition(&(run.exit_code, facts)).finish()
}

/// Each earlier fact excuses one fact of now, under the same failure.
fn new_findings(earlier: &Findings, now: &Findings) -> BTreeSet<u32> {
    let mut unused: HashMap<(u64, u64), (u32, bool)> = HashMap::new();
    for fact in &earlier.facts {
        unused.entry((fact.context, fact.text)).or_insert((0, fact.is_loose)).0 += 1;
    }
    let take = |count: Option<&mut u32>| {
        count.filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    };
    let unmatched: Vec<&Fact> = now
        .facts
        .iter()
        .filter(|fact| !take(unused.get_mut(&(fact.context, fact.text)).map(|(count, _)| count)))
        .collect();

    // A closing remark moves to another failure when the last one is fixed. But a failure that has
    // lost one line and gained another has changed.
    let (mut loose, mut has_lost) = (HashMap::new(), HashSet::new());
    for ((context, text), (count, is_loose)) in
        unused.into_iter().filter(|(_, (count, _))| *count > 0)
    {
        has_lost.insert(context);
        *loose.entry(text).or_default() += if is_loose { count } else { 0 };
    }
    let mut has_moved = |fact: &Fact| {
        fact.is_loose && !has_lost.contains(&fact.context) && take(loose.get_mut(&fact.text))
    };
    unmatched.into_iter().filter(|fact| !has_moved(fact)).map(|fact| fact.finding).collect()
}

fn has_ended_early(earlier: &Findings, now: &Findings) -> bool {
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
    let closing = earlier.facts.last().filter(|fact| {
        let finding = &earlier.list[fact.finding as usize];
        let names_file = earlier.lines[finding.lines.end - 1]
            .split_whitespace()
            .any(|word| word.trim_matches('.').contains(['.', '/']));
        fact.is_loose && finding.kind.is_none() && !names_file
    });
    now.passes < earlier.passes
        || closing.is_some_and(|closing| now.facts.iter().all(|fact| fact.text != closing.text))
}

fn report(now: &Findings, new: &BTreeSet<u32>) -> String {
    let mut lines = BTreeSet::new();
    for finding in new.iter().map(|&index| &now.list[index as usize]) {
        lines.extend(finding.heading.into_iter().chain(finding.lines.clone()));
    }
    lines.into_iter().flat_map(|at| [now.lines[at], "\n"]).collect()
}

fn count_old(now: &Findings, new: &BTreeSet<u32>) -> usize {
    let mut by_kind: BTreeMap<Option<usize>, usize> = BTreeMap::new();
    for (_, finding) in (0..).zip(&now.list).filter(|(index, _)| !new.contains(index)) {
        *by_kind.entry(finding.kind).or_default() += 1;
    }
    let unknown =
        by_kind.remove(&None).filter(|_| now.list.iter().all(|finding| finding.kind.is_none()));
    by_kind.into_values().max().or(unknown).unwrap_or(0)
}

#[cfg(test)]
mod tests;
