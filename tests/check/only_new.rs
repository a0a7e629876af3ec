//! Only a failure that the agent's work brought blocks.

use insta::assert_snapshot;

use super::check;
use crate::support::{Repo, assert_has, assert_lacks};

pub const STOP: &str = "[stop]\nonly-new = true\nmax-blocks = 3\n";

/// Names each bad line, and records whether it ran in the checkout or in the spare copy.
pub const SUITE: &str = r#"record "${PWD##*/}"; ! grep -Hn BROKEN *.txt"#;

/// A session in a repository whose base has one failure.
pub fn failing_with(config: &str) -> Repo {
    let repo = Repo::new(&format!("{config}{STOP}"));
    repo.write("a.txt", "one\nBROKEN old\n").land().start();
    repo.records();
    repo
}

pub fn failing() -> Repo {
    failing_with(&check("test", SUITE, ""))
}

#[track_caller]
pub fn assert_already_failing(repo: &Repo) {
    assert_has(repo.stop().notice(), &["`test` was already failing"]);
}

#[test]
fn a_comment_above_an_old_failure_goes_through_and_stores_no_pass() {
    let repo = failing();
    assert_snapshot!(repo.write("a.txt", "one\n# note\nBROKEN old\n").stop().notice(), @"checkrein: `test` was already failing before this work, with 1 failure: a.txt:3:BROKEN old. None is new.");
    assert_eq!(repo.records(), ["my project", "copy"]);
    let report = repo.checkrein(&["check", "--json"]).json();
    assert_eq!(
        (&report["ok"], &report["checks"][0]["status"]),
        (&true.into(), &"already-failing".into())
    );
    repo.assert_nothing_ran();
    for args in [&["log"][..], &["check", "--dry-run"]] {
        assert_has(
            repo.checkrein(args).success(),
            &["Every failure was there before", "Output before your work: "],
        );
    }
    for flag in ["--strict", "--all"] {
        repo.checkrein(&["check", flag]).exits(1);
    }
}

#[test]
fn under_mocha_a_failure_counts_once_and_a_pending_test_is_none() {
    let mocha = "  cart\n    ✔ opens\n    1) adds\n\n  1 passing (9ms)\n  1 failing\n\n  1) cart\n       adds:\n     Error: no\n";
    let repo = Repo::new(&format!("{}{STOP}", check("test", "cat output; false", "")));
    repo.write("output", mocha).land().start();
    repo.write("output", mocha.replace("opens\n", "opens\n    - closes\n    - empties\n"));
    assert_has(repo.stop().notice(), &["with 1 failure: 1) adds."]);
    repo.write("output", format!("{mocha}     ✔ expected\n     - actual\n"));
    assert_has(repo.stop().block(), &["- actual"]);
}

#[test]
fn a_new_failure_is_blocked_and_the_old_one_is_only_counted() {
    let repo = failing();
    let reason = repo.write("b.txt", "BROKEN new\n").stop().block();
    assert_has(&reason, &["b.txt:1:BROKEN new", "Left out: 1 failure from before"]);
    assert_lacks(&reason, &["BROKEN old"]);
    let log =
        reason.lines().find_map(|line| line.strip_prefix("Output before your work: /project/"));
    assert_eq!(repo.read(log.unwrap()), "a.txt:2:BROKEN old\n");
}

#[test]
fn the_users_uncommitted_failure_is_old() {
    let repo = failing().in_session("next");
    repo.write("users.txt", "BROKEN by the user\n").write("b.txt", "BROKEN too\n").start();
    assert_already_failing(repo.write("users.txt", "# note\nBROKEN by the user\n"));
}

#[test]
fn without_a_session_the_base_is_before() {
    let repo = Repo::new(&(check("test", SUITE, "only-new = true")));
    repo.write("a.txt", "BROKEN old\n")
        .land()
        .write("b.txt", "fine")
        .checkrein(&["check"])
        .success();
    repo.write("b.txt", "BROKEN new").commit().checkrein(&["check"]).exits(1);
}

#[test]
fn an_old_failure_that_was_fixed_is_new_when_it_comes_back() {
    let repo = failing();
    repo.write("a.txt", "one\n").write("b.txt", "edited").stop().assert_silent();
    assert_has(repo.write("a.txt", "one\nBROKEN old\n").stop().block(), &["did not fail before"]);
    repo.write("b.txt", "edited again").stop_again().block();
    assert_eq!(repo.records(), ["my project"; 3]);

    let repo = failing().in_session("with two failures");
    repo.write("b.txt", "BROKEN too\n").land().start();
    assert_already_failing(repo.write("b.txt", "fixed\n"));
    repo.write("b.txt", "BROKEN too\n").write("c.txt", "").stop().block();
}

#[test]
fn what_a_merge_of_the_base_brings_is_old() {
    for merge in ["merge --no-edit", "merge --no-commit --no-ff", "rebase"] {
        let repo = failing();
        repo.write("b.txt", "ours\n").write("a.txt", "zero\none\nBROKEN old\n").commit();
        assert_already_failing(&repo);
        repo.sh(&format!(
            "git checkout -q origin/main; echo BROKEN theirs >> a.txt; echo BROKEN > c.txt; git add -A
             git commit -qm theirs; git update-ref refs/remotes/origin/main HEAD
             git checkout -q work; git {merge} -q origin/main"
        ));
        assert_already_failing(&repo);
        repo.write("b.txt", "BROKEN by us\n").stop().block();
    }
}

#[test]
fn a_renamed_file_keeps_its_old_failure() {
    for run in [SUITE, "! grep -Hn BROKEN {files}"] {
        let repo = failing_with(&check("test", run, ""));
        repo.sh("mv a.txt 'new name.txt'");
        assert_already_failing(&repo);
    }
}

#[test]
fn new_files_alone_need_no_earlier_run() {
    let repo = failing_with(&check("test", "lint {files}", ""));
    repo.write("new.txt", "BROKEN").stop().block();
    assert_eq!(repo.records(), ["lint new.txt"]);
}

#[test]
fn one_earlier_run_serves_every_stop_and_session() {
    let repo = failing();
    let second = repo.in_session("second");
    second.start();
    for (session, text) in [(&repo, "1"), (&repo, "2"), (&repo, "3"), (&second, "4")] {
        assert!(!session.write("b.txt", text).stop().is_block());
    }
    assert_eq!(repo.records().iter().filter(|place| *place == "copy").count(), 1);
}

#[test]
fn a_missing_tool_is_already_failing_and_is_named() {
    let repo = failing_with(&check("test", "no-such-tool", ""));
    assert_has(repo.write("b.txt", "edited").stop().notice(), &["already failing", "no-such-tool"]);
}

#[test]
fn what_cannot_be_compared_blocks_and_says_so() {
    let in_spare = "test \"${PWD##*/}\" = copy";
    let setup = format!("[[setup]]\nname = 's'\ninputs = ['*.txt']\nrun = '! {in_spare}'\n");
    for (config, cause) in [
        (setup + &check("test", SUITE, ""), "setup step `s` failed"),
        (
            check("test", &format!("if {in_spare}; then sleep 60; fi; {SUITE}"), "timeout = '2s'"),
            "timed out",
        ),
        (check("test", "false", ""), "does not say what failed"),
        (
            check("test", "yes failed $(printf %09000d 0) | head -c 20000000; false", ""),
            "too much to compare",
        ),
    ] {
        assert_has(
            failing_with(&config).write("b.txt", "edited").stop().block(),
            &["may or may not be the cause", cause],
        );
    }
}

#[test]
fn a_tool_that_selects_by_the_base_picks_the_same_work_before() {
    let run = r#"! git diff --name-only "$CHECKREIN_BASE" | xargs grep -Hn BROKEN"#;
    let repo = failing_with(&check("test", run, ""));
    assert_already_failing(repo.write("a.txt", "# note\none\nBROKEN old\n"));
}

#[test]
fn a_pass_on_a_retry_is_told_as_flaky() {
    let run = "test -e ~/tried || { touch ~/tried; false; }";
    let repo = Repo::new(&check("test", run, "retries = 1"));
    assert_has(repo.write("a.txt", "edited").stop().notice(), &["`test` is flaky"]);
    let repo = Repo::new(&check("test", "record try; false", "retries = 2"));
    repo.write("a.txt", "edited").stop().block();
    assert_eq!(repo.records().len(), 3);
}

#[test]
fn in_a_huge_change_the_files_that_a_failure_names_are_still_compared() {
    let repo = Repo::with_defaults(&check("lint", "! grep -Hn TODO {files}", "files = ['*.js']"));
    let write_all = |text| (0..1100).for_each(|it| _ = repo.write(format!("a{it}.js"), text));
    write_all("old\n");
    repo.write("z.js", "TODO one\n").land().start();
    write_all("new\n");
    repo.write("y.js", "").write("z.js", "// moved\nTODO one\n");
    assert_has(repo.stop().notice(), &["already failing"]);
    write_all("newer\n");
    let reply = repo.write("z.js", "TODO two\n// moved\nTODO one\n").stop();
    assert_has(reply.block(), &["TODO two"]);
    assert_lacks(reply.block(), &["TODO one"]);
}
