//! What a verdict rests on: reports, a second earlier run, and the commands of a script.

use super::check;
use crate::support::{Repo, assert_has, assert_lacks};

/// Writes one test case for each `NAME` or `NAME=MESSAGE` line of `cases`, and prints only noise.
const RUNNER: &str = r#"record "${PWD##*/}"; echo "error $$"; mkdir -p out
{ echo '<testsuite name="shop">'
  sed -e 's|^\([a-z]*\)=\(.*\)|<testcase name="\1"><failure message="\2"/></testcase>|' \
      -e 's|^[a-z]*$|<testcase name="&"/>|' -e "s/PID/$$/" cases
  echo '</testsuite>'; } > out/report.xml
! grep -q = cases"#;

fn started(run: &str, keys: &str, cases: &str) -> Repo {
    let repo = Repo::new(&check("test", run, &format!("only-new = true\n{keys}")));
    repo.program("runner", RUNNER).write(".gitignore", "out/\n").write("cases", cases);
    repo.land().start();
    repo
}

fn with_report(cases: &str) -> Repo {
    started("runner", "report = 'out/**/*.xml'", cases)
}

#[test]
fn old_tests_are_named_once_and_again_when_they_change() {
    let repo = with_report("db=down\nmail=down\nsum\n");
    assert_has(
        repo.write("a.txt", "1").stop().notice(),
        &["2 tests already failed before this work: db, mail. The other one passes."],
    );
    repo.write("cases", "db=down\nmail=down\nsum\nmore\n").stop().assert_silent();
    assert_has(
        repo.write("cases", "db=down\nmail\nsum\n").stop().notice(),
        &["1 test already failed"],
    );
}

#[test]
fn a_failure_is_old_only_for_the_same_test_and_cause() {
    for cases in ["db=down\nsum=down\n", "db=wrong\nsum\n", "db\nsum=down\n"] {
        let reason = with_report("db=down\nsum\n").write("cases", cases).stop().block();
        assert_has(&reason, &["FAILED shop."]);
        assert_lacks(&reason, &["error "]);
    }
}

#[test]
fn a_second_earlier_run_is_made_only_if_it_could_change_the_verdict() {
    let repo = with_report("db=job PID failed\nsum\n");
    assert_has(repo.write("a.txt", "1").stop().notice(), &["already failed"]);
    assert_eq!(repo.records(), ["my project", "copy", "copy"]);
    repo.write("a.txt", "2").stop().assert_silent();
    assert_eq!(repo.records(), ["my project"]);
    repo.write("cases", "db=job PID failed\nsum=wrong\n").stop().block();
    assert_eq!(repo.records(), ["my project"]);
}

#[test]
fn a_report_from_an_earlier_run_is_not_read() {
    let repo = started("sh ./test", "report = 'out/report.xml'", "db=down\n");
    repo.write("test", "runner").land().in_session("next").start();
    repo.run("runner", &[]);
    let reply = repo.in_session("next").write("test", "echo crash; false").stop();
    assert_has(reply.block(), &["crash"]);
    assert_has(reply.run.stdout, &["this run did not write it"]);
}

#[test]
fn a_report_that_cannot_be_read_leaves_the_verdict_to_the_text() {
    let repo = started(
        "mkdir -p out; cp cases out/a.xml; ! grep BROKEN a.txt",
        "report = 'out/a.xml'",
        "<testsuite><testcase/>",
    );
    let reply = repo.write("a.txt", "BROKEN").stop();
    assert_has(reply.block(), &["BROKEN"]);
    assert_has(reply.run.stdout, &["it is cut short"]);
}

#[test]
fn a_blind_check_is_named_everywhere_and_fails_in_ci() {
    let repo = started("runner && lint a.txt", "", "db=down\n");
    repo.program("runner", "echo FAIL db; false").write("a.txt", "BROKEN");
    for _ in 0..2 {
        assert_has(repo.stop().notice(), &["`test` is blind", "`lint a.txt` never runs"]);
    }
    let report = repo.checkrein(&["check", "--json"]).json();
    assert_eq!((&report["ok"], &report["checks"][0]["blind"]), (&true.into(), &true.into()));
    assert_has(repo.checkrein(&["doctor"]).exits(1), &["check `test` was blind"]);
    assert_has(repo.commit().with_env("CI", "true").checkrein(&["check"]).exits(1), &["is blind"]);
}

#[test]
fn what_a_passing_command_of_the_script_prints_is_no_failure() {
    let repo = started("cat b.txt && grep -c . b.txt # counts\nlint a.txt", "", "");
    repo.write("a.txt", "BROKEN").land().in_session("next").start();
    let notice = repo.in_session("next").write("b.txt", "error\nbuilt 2").stop().notice();
    assert_has(notice, &["already failing"]);
}

#[test]
fn a_script_ends_as_it_would_without_our_lines() {
    for script in [
        "grep -q x a.txt && lint a.txt\nlint b.txt",
        "grep -q x a.txt || s=$?; lint a.txt; exit $s",
        "! grep x a.txt; lint a.txt | cat; (cd .; grep -q x a.txt; lint a.txt)",
        "lint a.txt & wait $!; if lint a.txt; then grep -q x a.txt; fi; lint b.txt",
        "f() { grep -q x a.txt; lint a.txt; }; f; lint b.txt",
        "lint a.txt \\\n  b.txt >/dev/null # one\ngrep -q x a.txt ||\n  lint b.txt",
    ] {
        let repo = Repo::new(&check("test", script, ""));
        let plain = repo.write("a.txt", "changed").run("sh", &["-ec", script]).code;
        let calls = repo.records();
        let report = repo.checkrein(&["check", "--json"]).json();
        let code = report["checks"][0]["failure"]["exit_code"].as_i64().unwrap_or(0);
        assert_eq!((code, repo.records()), (plain.into(), calls), "{script}");
    }
}

#[test]
fn retries_are_spent_only_on_new_failures() {
    let repo = started("runner", "report = 'out/report.xml'\nretries = 2", "db=down\nsum\n");
    repo.write("a.txt", "1").stop().notice();
    assert_eq!(repo.records(), ["my project", "copy"]);
    repo.write("cases", "db=down\nsum=wrong\n").stop().block();
    assert_eq!(repo.records(), ["my project"; 3]);
}
