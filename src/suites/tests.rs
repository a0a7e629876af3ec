//! The readers, on random runs and on damaged ones.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use fastrand::Rng;
use serde_json::json;

use super::{Room, Suite, events, in_output, junit};

/// Each test's name, with its message if it fails.
type Tests = Vec<(String, Option<String>)>;
type Writer = fn(&Tests) -> String;
type Reader = fn(&[u8]) -> Option<Vec<Suite>>;

fn random_tests(rng: &mut Rng) -> Tests {
    let words = ["ok", "FAILED", "passed", "<b>", "&", "é", "3 != 4", "error:", "]]", "running"];
    let message =
        |rng: &mut Rng| format!("got {} {}", words[rng.usize(..10)], words[rng.usize(..10)]);
    (0..rng.usize(1..6)).map(|at| (format!("Test{at}"), rng.bool().then(|| message(rng)))).collect()
}

fn failing(tests: &Tests) -> impl Iterator<Item = (&String, &String)> {
    tests.iter().filter_map(|(name, message)| Some((name, message.as_ref()?)))
}

fn as_junit(tests: &Tests) -> String {
    let cases = tests.iter().map(|(name, message)| {
        let failure = message
            .as_ref()
            .map(|it| format!("<failure message=\"{}\"/>", quick_xml::escape::escape(it)));
        let failure = failure.unwrap_or_default();
        format!("<testcase name='{name}'>{failure}<system-out>FAIL</system-out></testcase>")
    });
    let cases = String::from_iter(cases);
    format!("\u{feff}<?xml version='1.0'?>\r\n<!-- note --><testsuite>{cases}</testsuite>")
}

fn as_events(tests: &Tests) -> String {
    let lines = tests.iter().map(|(name, message)| {
        let state = if message.is_some() { "failed" } else { "passed" };
        let cause = message.as_deref().unwrap_or_default();
        format!("{}\n", json!({ "test": { "name": name, "state": state, "cause": cause } }))
    });
    let begin = r#"{"begin":{"framework":"jest","folder":""}}"#;
    format!("{begin}\n{}{{\"end\":{{}}}}", lines.collect::<String>())
}

fn as_go(tests: &Tests) -> String {
    let failures = failing(tests)
        .map(|(name, it)| format!("noise\n--- FAIL: {name} (0.00s)\n    a_test.go:1: {it}\n"));
    let ending =
        if failing(tests).count() == 0 { "ok  \tshop\t0.1s" } else { "FAIL\nFAIL\tshop\t0.1s" };
    failures.collect::<String>() + ending
}

fn as_cargo(tests: &Tests) -> String {
    let sections = failing(tests).map(|(name, it)| {
        format!("---- {name} stdout ----\nrunning 1 test\n\nthread '{name}' panicked at a.rs:1:1:\n{it}\n\n")
    });
    let list: String = failing(tests).map(|(name, _)| format!("    {name}\n")).collect();
    let (sections, failed) = (sections.collect::<String>(), failing(tests).count());
    format!(
        "running 9 tests\n\nfailures:\n\n{sections}failures:\n{list}\ntest result: ok. 1 passed; {failed} failed; 0 ignored"
    )
}

fn as_unittest(tests: &Tests) -> String {
    let [thick, thin] = ["=", "-"].map(|mark| mark.repeat(70));
    let sections = failing(tests).map(|(name, it)| {
        format!("{thick}\nFAIL: {name} (a.B.{name})\n{thin}\nTraceback:\n  File \"a.py\", line 1, in f\n    f()\n{it}\n\n")
    });
    let failed = failing(tests).count();
    let sections = String::from_iter(sections);
    format!("..F\n{sections}{thin}\nRan 9 tests in 0.1s\n\nFAILED (failures={failed})")
}

fn as_tap(tests: &Tests) -> String {
    let lines = tests.iter().zip(1..).map(|((name, message), number)| match message {
        Some(message) => format!(
            "not ok {number} - {name}\n  ---\n  duration_ms: 3\n  message: {message}\n  ...\n"
        ),
        None => format!("ok {number} - {name}\n"),
    });
    format!("TAP version 13\n{}1..{}", lines.collect::<String>(), tests.len())
}

const FORMATS: [(Writer, Reader); 6] = {
    let text: Reader = |bytes| Some(in_output(&String::from_utf8_lossy(bytes), true)?.0);
    [
        (as_junit, |bytes| Some(vec![junit::read([Ok(bytes)].into_iter()).ok()?])),
        (as_events, |bytes| Some(vec![events::read(bytes, &mut Room::default()).ok()??])),
        (as_go, text),
        (as_cargo, text),
        (as_unittest, text),
        (as_tap, text),
    ]
};

fn names(suites: &[Suite]) -> BTreeSet<&String> {
    suites.iter().flat_map(Suite::failures).map(|test| &test.name).collect()
}

#[test]
fn every_failure_is_read_with_its_message_and_no_other_test_is_one() {
    for (seed, (write, read)) in (0..200).flat_map(|seed| FORMATS.map(|format| (seed, format))) {
        let tests = random_tests(&mut Rng::with_seed(seed));
        let text = write(&tests);
        let suites = read(text.as_bytes()).expect(&text);
        assert_eq!(names(&suites), failing(&tests).map(|(name, _)| name).collect(), "{text}");
        for (test, (_, message)) in suites.iter().flat_map(Suite::failures).zip(failing(&tests)) {
            assert!(test.cause.trim().ends_with(message), "{test:?}");
        }
    }
}

#[test]
fn a_report_that_is_cut_short_never_hides_a_failure() {
    for (seed, (write, read)) in (0..400).flat_map(|seed| FORMATS.map(|format| (seed, format))) {
        let mut rng = Rng::with_seed(seed);
        let tests = random_tests(&mut rng);
        let mut bytes = write(&tests).into_bytes();
        bytes.truncate(rng.usize(..bytes.len()));
        let whole =
            read(&bytes).filter(|suites| suites.iter().all(|suite| suite.stopped.is_none()));
        if let Some(suites) = whole {
            assert_eq!(names(&suites).len(), failing(&tests).count(), "{}", bytes.as_bstr());
        }
        // Damage of any other kind must at least be survived.
        let damaged = bytes.iter_mut().filter(|_| rng.u8(..20) == 0);
        damaged.for_each(|byte| *byte = b"\n<\t -"[seed as usize % 5]);
        read(&bytes);
    }
}

#[test]
fn a_report_that_cannot_be_trusted_is_refused_with_its_cause() {
    let long = format!("<testsuite>{}</testsuite>", "x".repeat(5 << 20));
    let many = format!("<testsuite>{}", "<testcase/>".repeat(300_000));
    for (text, cause) in [
        ("<!DOCTYPE a [<!ENTITY b 'c'>]><testsuite/>", "DTD"),
        ("<testsuite><testcase/>", "cut short"),
        ("<html/>", "not JUnit"),
        (&"<testsuite>".repeat(100), "nested"),
        (&long, "4 MiB"),
        (&many, "too many"),
    ] {
        let error = junit::read([Ok(text.as_bytes())].into_iter()).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
