//! Lines that only count tests, problems and time, from any tool.

use std::collections::HashSet;
use std::sync::LazyLock;

const FAILURES: &str = "error errors fail failed failing fails failure failures issue issues offense offenses \
    problem problems violation violations broken warning warnings diagnostic diagnostics";
const RESULTS: &str = "assertion assertions cancelled case cases check checks example examples ignored ok pass passed \
    passes passing pending run runs skip skipped skips spec specs subtests succeeded success successful suite suites \
    test tests todo total snapshots";
const TIMING: &str = "completed done duration elapsed finished ran time took";
const FILLERS: &str = "across all and checked detected estimated file files found in info information informations \
    ms no note notes of out result results s sec second seconds secs summary was were with wallclock usr sys cusr csys cpu";

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn is_number(word: &str) -> bool {
    let digits = word.trim_end_matches(['m', 's', 'µ']);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

#[derive(PartialEq)]
pub enum Tally {
    /// It counts tests or problems.
    Results,
    Time,
}

/// What the line counts, if it holds nothing but numbers and the words that summaries use.
pub fn tally(line: &str) -> Option<Tally> {
    static KNOWN: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        [FAILURES, RESULTS, TIMING, FILLERS].iter().flat_map(|list| list.split(' ')).collect()
    });
    let is_known =
        |word: &str| is_number(word) || KNOWN.contains(word.to_ascii_lowercase().as_str());
    let has = |list| words(line).any(|word| is_in(list, word));
    let is_message = || {
        let start = line.to_ascii_lowercase();
        ["error:", "warning:", "note:", "+", "- ", "\"", "'"]
            .iter()
            .any(|mark| start.starts_with(mark))
    };
    // "test 3 failed" names a test, where "3 tests failed" counts them.
    let names_one = || {
        let mut pairs = words(line).zip(words(line).skip(1));
        let nouns = "test case check spec example error file run";
        !line.contains('(') && pairs.any(|(noun, next)| is_in(nouns, noun) && is_number(next))
    };
    if !words(line).all(is_known) || !words(line).any(is_number) || is_message() || names_one() {
        return None;
    }
    if has(FAILURES) || has(RESULTS) {
        Some(Tally::Results)
    } else {
        has(TIMING).then_some(Tally::Time)
    }
}

/// The sum of the numbers that a summary gives for failures of any kind.
pub fn failures_in(line: &str) -> u64 {
    let words: Vec<&str> = line
        .split([' ', '\t', ',', ';', '(', ')', '|', '=', '/'])
        .filter(|word| !word.is_empty())
        .collect();
    let number = |at: usize| words.get(at)?.trim_end_matches('.').parse::<u64>().ok();
    let count = |(at, word): (usize, &&str)| {
        if !is_in(FAILURES, word.trim_end_matches([':', '.', '!'])) {
            return None;
        }
        let is_label = line.contains(&format!("{word}=")) || word.ends_with(':');
        let before = || (1..=at.min(2)).find_map(|back| number(at - back));
        let is_own = |at: &usize| words.get(at + 1).is_none_or(|next| !is_in(RESULTS, next));
        let after = || (at + 1..=at + 3).filter(is_own).find_map(number);
        if is_label { number(at + 1).or_else(before) } else { before().or_else(after) }
    };
    words.iter().enumerate().filter_map(count).fold(0, u64::saturating_add)
}

/// A row of dots and letters, one for each test, perhaps with a percentage.
pub fn is_progress(line: &str) -> bool {
    let percentage = line.strip_suffix("%]").and_then(|line| line.rsplit_once('['));
    let marks = percentage.map_or(line, |(marks, _)| marks.trim_end());
    marks.bytes().all(|byte| b".FESWCRIsxXi*".contains(&byte))
}
