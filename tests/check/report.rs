//! What the agent reads when a stop is blocked.

use insta::assert_snapshot;

use super::check;
use crate::support::{Repo, assert_has, assert_lacks};

/// The reason for a block by these checks, held to the size limit.
fn reason(config: &str) -> String {
    let reply = Repo::new(config).write("a.txt", "edited").stop();
    assert!(reply.json["reason"].as_str().unwrap().len() <= 9000);
    reply.block()
}

#[test]
fn a_silent_or_missing_program_is_named_with_its_command_and_status() {
    let reason =
        reason(&(check("quiet", "exit 3", "") + &check("absent", "no-such-tool 2>&-", "")));
    assert_snapshot!(reason, @"
    Check `quiet` failed (exit status 3).
    $ exit 3
    It printed nothing.

    Check `absent` failed (exit status 127, a program was not found).
    $ no-such-tool 2>&-
    It printed nothing.

    Fix this before you finish; `checkrein check` runs the checks again. If your work is not the cause, the user wants this failure, or you are waiting for their answer, say so and stop. Either way, end with your whole answer again.
    ");
}

#[test]
fn colour_redraws_and_bad_bytes_are_cleaned() {
    let repo = Repo::new(&check("a", "cat ~/output; false", ""));
    let output = b"\x1b[31merror\x1b[0m in \x1b]8;;file:///x\x07x.ts\x1b]8;;\x07\r\n\
        10%\r50%\r100%\n\n\n\nbad \xff byte\x00\n";
    repo.home().write("output", output);
    assert_snapshot!(repo.write("a.txt", "edited").stop().block(), @"
    Check `a` failed (exit status 1).
    $ cat ~/output; false
    error in x.ts
    100%

    bad � byte
    Full log: /project/.cache/checkrein/logs/check-a.log

    Fix this before you finish; `checkrein check` runs the checks again. If your work is not the cause, the user wants this failure, or you are waiting for their answer, say so and stop. Either way, end with your whole answer again.
    ");
}

#[test]
fn one_huge_line_keeps_its_start_and_its_end() {
    let run = "printf START; yes \u{e9} | head -n 500000 | tr -d '\\n'; echo END; false";
    assert_has(reason(&check("a", run, "")), &["START\u{e9}", "\u{e9}END"]);
}

#[test]
fn two_loud_failures_are_both_in_the_reason() {
    let loud = |name| {
        let run = format!(
            "printf '%s starts\\n' {name}; yes x | head -c 1000000; printf '%s ends\\n' {name}; false"
        );
        check(name, &run, "")
    };
    let reason = reason(&(loud("one") + &loud("two")));
    assert_has(reason, &["one starts", "one ends", "two starts", "two ends", "check-two.log"]);
}

#[test]
fn failure_lines_from_the_middle_fill_the_room_that_is_left() {
    for chatter in [50_000, 5_000_000] {
        let noise = format!("yes 'ok, passed' | head -c {chatter}; echo");
        let run = format!("{noise}; printf 'FAI%s a.test.ts > adds\\n' L; {noise}; false");
        assert_has(reason(&check("a", &run, "")), &["FAIL a.test.ts > adds"]);
    }
}

#[test]
fn many_failing_checks_are_all_named() {
    let names: Vec<String> = (0..60).map(|number| format!("check-{number}")).collect();
    let config: String =
        names.iter().map(|name| check(name, "yes | head -n 999; false", "")).collect();
    let reason = reason(&config);
    names.iter().for_each(|name| assert_has(&reason, &[&format!("`{name}` failed")]));
}

#[test]
fn a_failing_batch_fails_the_check_whatever_later_batches_do() {
    let repo = Repo::new(crate::support::LINT);
    for number in 0..1000 {
        repo.write(format!("{number:0200}.txt"), if number == 0 { "BROKEN" } else { "" });
    }
    assert_lacks(repo.stop().block(), &["printed nothing"]);
    assert!(repo.records().len() > 1);
}
