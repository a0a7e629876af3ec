//! What is known is not run again, and each failure is raised once. The snapshots show every run.

use insta::assert_snapshot;

use super::check;
use crate::support::{Reply, Repo, assert_has, assert_lacks};

/// Prints what `go test -v` would, for each `NAME` or `NAME=MESSAGE` line of `cases` that `GOFLAGS` picks.
pub const RUNNER: &str = r#"only=$(echo "${GOFLAGS-}" | sed 's/.*-run=//'); status=0
record "$(test "${PWD##*/}" = copy && echo copy || echo here)${only:+ $only}"
for line in $(cat cases); do
    name=${line%%=*}
    echo "$name" | grep -Eq "$only" || continue
    case $line in
    *=*) printf -- '--- FAIL: %s (0.00s)\n    %s\n' "$name" "${line#*=}"; status=1 ;;
    *) echo "--- PASS: $name (0.00s)" ;;
    esac
done
test $status = 0 && printf 'PASS\nok  \tshop\t0.1s\n' || { printf 'FAIL\nFAIL\tshop\t0.1s\n'; exit 1; }"#;

pub fn begun(cases: &str, keys: &str) -> Repo {
    let repo = Repo::with_defaults(&check(
        "test",
        "runner",
        &format!("files = ['*cases', '*.go']\n{keys}"),
    ));
    let repo = repo.with_env("CHECKREIN_TEST_SLOW", "0s");
    repo.program("runner", RUNNER).write("cases", cases).land().start();
    repo.prompt("go");
    repo
}

/// What came of a stop, and the runs that it made.
fn story(repo: &Repo, reply: Reply) -> String {
    let log = repo.checkrein(&["log", "--json", "--job", "check"]).json();
    let outcome = log["entries"].as_array().unwrap().last().unwrap()["outcome"].as_str().unwrap();
    format!(
        "{outcome}{}: {}\n",
        if reply.is_block() { ", blocked" } else { "" },
        repo.records().join(", ")
    )
}

fn turn(repo: &Repo, file: &str, text: &str) -> String {
    repo.prompt("go on");
    story(repo, repo.write(file, text).stop())
}

#[test]
fn an_old_failure_costs_one_earlier_run_and_none_for_other_files() {
    let repo = begun("Db=down Sum", "");
    let turns = [("a.go", "1"), ("README.md", "1"), ("a.go", "2"), ("cases", "Db=down Sum=wrong")];
    assert_snapshot!(turns.map(|(file, text)| turn(&repo, file, text)).concat(), @"
    already-failing: here, copy ^(Db)$, copy
    already-failing: 
    already-failing: here
    failed, blocked: here
    ");
}

#[test]
fn a_first_failure_is_proven_new_by_its_test_alone_which_then_runs_first() {
    let repo = begun("Slow Sum", "");
    let repair = |cases| story(&repo, repo.write("cases", cases).stop_again());
    assert_snapshot!([turn(&repo, "cases", "Slow Sum=1"), repair("Slow Sum=2"), repair("Slow Sum More")].concat(), @"
    failed, blocked: here, copy ^(Sum)$, here ^(Sum)$
    failed, blocked: here ^(Sum)$
    passed: here ^(Sum)$, here
    ");
}

#[test]
fn a_declined_failure_is_told_and_blocks_again_only_when_it_changes() {
    let repo = begun("Sum Mail\n", "on = ['stop', 'push']");
    let stories = [
        turn(&repo, "cases", "Sum Mail\nRed=todo"),
        story(&repo, repo.stop_again()),
        turn(&repo, "a.go", "1"),
        turn(&repo, "cases", "Sum Mail\nRed=other"),
    ];
    assert_snapshot!(stories.concat(), @"
    failed, blocked: here, copy ^(Red)$, here ^(Red)$
    declined: 
    declined: here
    failed, blocked: here, here ^(Red)$
    ");
    assert_snapshot!(repo.stop_again().notice(), @"checkrein: `test` still fails, and the agent has left it so: Red.");
    repo.prompt("go on");
    assert_lacks(repo.write("cases", "Sum=1 Mail Red=other").stop().block(), &["Red"]);
    repo.write("cases", "Sum Mail\nRed=other").stop_again().notice();
    let report = repo.checkrein(&["check", "--json"]).json();
    assert_eq!(
        (&report["ok"], &report["checks"][0]["verdict"]),
        (&false.into(), &"declined".into())
    );
    assert_has(repo.commit().bash("git push origin work").denial(), &["FAILED shop Red"]);
    assert_has(repo.checkrein(&["stats"]).success(), &["left failing by the agent"]);
}

#[test]
fn a_later_session_neither_blocks_on_an_unfixed_break_nor_calls_it_old() {
    let repo = begun("Sum", "");
    repo.write("cases", "Sum=1").stop().block();
    let next = repo.in_session("next");
    next.start();
    assert_has(next.write("a.go", "1").stop().notice(), &["has left it so: Sum"]);
    next.edit("cases", "Sum");
    assert!(!next.stop().is_block());
    next.write("cases", "Sum=1").stop().block();
}

#[test]
fn an_unclear_failure_is_shown_once_with_both_sides() {
    let repo = begun("Db=down Sum", "");
    assert_snapshot!(repo.write("cases", "Db=wrong Sum").stop().block().lines().filter(|it| !it.starts_with("Output before")).collect::<Vec<_>>().join("\n"), @"
    Check `test` failed (exit status 1).
    $ runner
    FAILED shop Db
    wrong
    To run just these tests: go test shop -run '^(Db)$'
    Your work may or may not be the cause: it failed before too, but differently.
    Before your work:
    FAILED shop Db
    down
    Full log: /project/.cache/checkrein/logs/check-test.log

    Fix this before you finish; `checkrein check` runs the checks again. If your work is not the cause, the user wants this failure, or you are waiting for their answer, say so and stop. Either way, end with your whole answer again.
    ");
    assert_eq!(repo.checkrein(&["check", "--json"]).json()["checks"][0]["verdict"], "unclear");
    repo.write("a.go", "1").stop_again().notice();
}

#[test]
fn a_stored_failure_blocks_only_once_its_tests_have_run_again() {
    let repo = begun("Slow Sum", "");
    turn(&repo, "a.go", "1");
    repo.write("cases", "Slow Sum=1").checkrein(&["check"]).exits(1);
    assert_snapshot!(story(&repo, repo.stop()), @"failed, blocked: here, here ^(Sum)$");
}

#[test]
fn a_push_and_a_stop_share_their_runs() {
    let repo = begun("Db=down Sum", "on = ['stop', 'push']");
    repo.write("a.go", "1").commit().bash("git push origin work").notice();
    repo.records();
    assert_snapshot!(story(&repo, repo.stop()), @"already-failing:");
}

#[test]
fn a_pass_under_other_variables_counts_for_nothing() {
    let repo = begun("Sum Mail", "");
    repo.write("cases", "Sum=1 Mail")
        .with_env("GOFLAGS", "-run=Mail")
        .checkrein(&["check"])
        .success();
    repo.stop().block();
    repo.write("cases", "Sum Mail More").with_env("TERM", "dumb").checkrein(&["check"]).success();
    repo.records();
    repo.stop_again().assert_silent();
    repo.assert_nothing_ran();
}

#[test]
fn an_ignored_file_and_a_lock_file_are_content_but_a_checks_own_output_is_not() {
    let step = "[[setup]]\nname = 'deps'\nrun = 'true'\ninputs = ['lock']\n";
    let run = "record ran; echo $$ > out.ignored; ! grep BROKEN env.ignored";
    let repo = Repo::with_defaults(&(step.to_owned() + &check("test", run, "files = ['*.go']")));
    repo.write("env.ignored", "fine").start();
    let runs =
        [("lock", "1"), ("out.ignored", ""), ("env.ignored", "other")].map(|(file, text)| {
            repo.write(file, text).stop().assert_silent();
            repo.records().len()
        });
    assert_eq!(runs, [1, 0, 1]);
    repo.write("env.ignored", "BROKEN").stop().block();
}

#[test]
fn a_push_gets_every_file() {
    let repo =
        Repo::new(&check("lint", "lint {files}", "files = ['*.txt']\non = ['stop', 'push']"));
    repo.write("b.txt", "BROKEN").land().write("a.txt", "fine").commit().stop().assert_silent();
    assert_has(repo.bash("git push origin work").denial(), &["b.txt:BROKEN"]);
}

#[test]
fn a_damaged_record_is_a_miss_and_the_record_stays_bounded() {
    let repo = begun("Db=down Sum", "");
    for round in 0..30 {
        assert!(!turn(&repo, "a.go", &round.to_string()).contains("blocked"));
    }
    assert!(repo.sh("find .git/checkrein/record -name '*.json'").lines().count() <= 25);
    repo.sh("for file in .git/checkrein/record/* .git/checkrein/notes/*; do head -c 300 $file > ~/cut; cp ~/cut $file; done");
    assert_snapshot!(turn(&repo, "a.go", "last"), @"already-failing: here, copy ^(Db)$, copy");
}

#[test]
fn a_test_that_passes_only_because_the_tests_changed_is_told_and_is_no_repair() {
    let repo = begun("Sum", "inputs = ['tests/']");
    repo.sh("mkdir tests; mv cases tests; ln -s tests/cases .");
    repo.write("cases", "Sum=1").stop().block();
    assert_has(
        repo.write("cases", "Sum").stop_again().notice(),
        &["failed until only the tests were changed: Sum"],
    );
    assert_eq!(repo.checkrein(&["stats", "--json"]).json()["fixed"], 0);
}
