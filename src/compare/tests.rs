//! The comparison, on recorded outputs and on small ones that each show one trait.

use itertools::Itertools;
use serde_json::Value;

use super::{Comparison, Noises, Run, runs};
use crate::git::Diff;
use crate::process::{Ending, Log};
use crate::report::Failure;

#[derive(Debug, PartialEq)]
enum Verdict {
    Old,
    Blocked(String),
}

impl From<Comparison> for Verdict {
    fn from(found: Comparison) -> Self {
        if found.is_old() {
            Self::Old
        } else {
            Self::Blocked(format!("{:?} {:?}", found.doubt, found.new))
        }
    }
}

fn observed(text: &str, exit_code: i32) -> Run {
    let failure = Failure::new(String::new(), "", Ending::Exited(exit_code), Log::default());
    let failure = Failure { output: text.into(), ..failure };
    let mut run = Run { failure: Some(failure), root: "/project".into(), ..Run::default() };
    run.evidence.read_output(text);
    run
}

fn pairs() -> Vec<Value> {
    let first = include_str!("../../tests/data/pairs.jsonl").lines();
    let lines = first.chain(include_str!("../../tests/data/more-pairs.jsonl").lines());
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn judge(pair: &Value, after: &str) -> Verdict {
    let output = |side: &str, text| observed(text, pair[side]["status"].as_i64().unwrap() as i32);
    let before = output("before", pair["before"]["output"].as_str().unwrap());
    let diff = Diff::parse(pair["diff"].as_str().unwrap());
    runs(&before, &output("after", after), &diff, &Noises::new()).into()
}

/// The old failures among the recorded pairs that still block.
const NEEDLESS_BLOCKS: [&str; 2] =
    ["old biome comment-beside-failure", "old prove one-of-two-fixed"];

#[test]
fn no_new_failure_passes_and_nearly_all_old_ones_do() {
    let (mut wrong, mut details) = (Vec::new(), String::new());
    for pair in pairs().iter().filter(|pair| pair["verdict"] != "hidden") {
        let found = judge(pair, pair["after"]["output"].as_str().unwrap());
        if (found == Verdict::Old) != (pair["verdict"] == "old") {
            let name = format!("{} {} {}", pair["verdict"], pair["tool"], pair["scenario"]);
            wrong.push(name.replace('"', ""));
            details += &format!("{:.300}\n", format!("{}: {found:?}", wrong[wrong.len() - 1]));
        }
    }
    assert_eq!(wrong, NEEDLESS_BLOCKS, "{details}");
}

fn plain(before: &str, after: &str) -> Verdict {
    runs(&observed(before, 1), &observed(after, 1), &Diff::default(), &Noises::new()).into()
}

#[test]
fn a_value_that_looks_like_noise_is_none() {
    for (old, new) in [
        ("right: Failed", "right: Skipped"),
        ("3 retries in 1s", "4 retries in 1s"),
        ("2 tests passed", "3 tests passed"),
        ("1 | a", "1 | b"),
        ("port=40000", "port=40001"),
        ("localhost:8000", "localhost:8001"),
        ("0xdeadbeef", "0xdeadbeee"),
        ("at 2020-01-01T00:00:00.000Z", "at 2020-01-02T00:00:00.000Z"),
    ] {
        let output = |value| format!("--- FAIL: TestA (0.00s)\n    got:\n    {value}\nFAIL\n");
        assert_ne!(plain(&output(old), &output(new)), Verdict::Old, "{new}");
    }
}

#[test]
fn a_free_local_port_is_noise_however_it_is_written() {
    for form in
        ["localhost:#", "host='localhost', port=#", "host=localhost port=#", "('127.0.0.1', #)"]
    {
        let run = |port| format!("FAIL: a\n  no answer from {}\n", form.replace('#', port));
        assert_eq!(plain(&run("40337"), &run("51000")), Verdict::Old, "{form}");
    }
}

#[test]
fn a_long_pytest_ending_is_known_by_its_short_rule() {
    for (left, right) in [("=", "="), ("=", "=="), ("==", "==")] {
        let run = |seconds, failed| {
            let counts = format!("{failed} failed, 9 passed, 1 xfailed in {seconds}s (0:01:14)");
            format!("FAILED test_a.py::test_a\n{left} {counts} {right}\nmake: *** Error 1\n")
        };
        assert_eq!(plain(&run(74.1, 1), &run(74.9, 1)), Verdict::Old);
        assert_ne!(plain(&run(74.1, 1), &run(74.1, 2)), Verdict::Old);
    }
}

#[test]
fn mixed_tasks_are_told_apart() {
    let task = |name: &str, first: &str, time: u8| {
        let lines = [
            format!("{first} one ({time}ms)"),
            "ℹ tests 1".into(),
            format!("ℹ duration_ms {time}"),
        ];
        lines.map(|line| format!("{name}: {line}"))
    };
    let mixed = |[a, b]: [[String; 3]; 2]| {
        a.into_iter().zip(b).map(|(a, b)| format!("{a}\n{b}\n")).collect::<String>()
    };
    let before = mixed([task("a:test", "✖", 1), task("b:test", "✔", 2)]);
    let verdict = |tasks| plain(&before, &mixed(tasks));
    assert_eq!(verdict([task("b:test", "✔", 3), task("a:test", "✖", 4)]), Verdict::Old);
    assert_ne!(verdict([task("a:test", "✔", 1), task("b:test", "✖", 2)]), Verdict::Old);
}

/// Only pairs that pass as old can show that one more line is what blocks.
#[test]
fn one_more_failure_anywhere_in_a_text_is_always_new() {
    let failures = [
        "FAILED test_x.py::test_y - assert 1 == 2",
        "src/x.ts(3,1): error TS2304: Cannot find name 'passed'.",
        "--- FAIL: TestOther (0.00s)",
        "test other ... FAILED",
        "  7:1  error  'x' is not defined  no-undef",
        "   × other 3ms",
        "not ok 9 - everything passed",
        "the widget is upside down",
    ];
    let after = |pair: &Value| pair["after"]["output"].as_str().unwrap().to_owned();
    let mut pairs = pairs();
    pairs.retain(|it| {
        judge(it, &after(it)) == Verdict::Old && observed(&after(it), 1).evidence.suites.is_empty()
    });
    assert!(pairs.len() > 100);
    let seeds = std::env::var("SEEDS").map_or(8, |count| count.parse().unwrap());
    for (pair, seed) in pairs.iter().flat_map(|pair| (0..seeds).map(move |seed| (pair, seed))) {
        let text = after(pair);
        let mut lines: Vec<&str> = text.lines().collect();
        let mut rng = fastrand::Rng::with_seed(seed + 1000 * lines.len() as u64);
        let (at, failure) = (rng.usize(..=lines.len()), failures[rng.usize(..failures.len())]);
        lines.insert(at, failure);
        let after = lines.join("\n");
        assert_ne!(judge(pair, &after), Verdict::Old, "{failure} at {at} in:\n{after}");
    }
}

#[test]
fn fifteen_thousand_old_findings_compare() {
    let finding = |name, line| format!("F401 `m{name}` is unused\n --> a.py:{line}:8\n  |\n\n");
    let output = |shift: usize| (1..=15_000).map(|line| finding(line, line + shift)).join("");
    let diff =
        Diff::parse("diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -0,0 +1 @@\n+# note\n");
    let found = runs(&observed(&output(0), 1), &observed(&output(1), 1), &diff, &Noises::new());
    assert_eq!((found.is_old(), found.old.len()), (true, 15_000));
    let moved = runs(&observed(&output(0), 1), &observed(&output(2), 1), &diff, &Noises::new());
    assert_eq!(moved.new.len(), 1);
}
