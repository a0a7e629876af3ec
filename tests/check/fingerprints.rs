//! When a pass is remembered, and when it no longer counts.

use insta::assert_snapshot;

use super::{assert_skipped, check, ran_at_stop};
use crate::support::{LINT, Repo, assert_has};

fn after_a_pass() -> Repo {
    let repo = Repo::new(&check("whole", "record whole", "files = ['*.txt']"));
    assert_eq!(ran_at_stop(repo.write("a.txt", "edited").write("new.txt", "new")), ["whole"]);
    repo
}

#[test]
fn staging_committing_touching_and_undoing_keep_the_pass() {
    let repo = after_a_pass();
    for action in
        ["git add -A", "git commit -qm x", "touch -t 200001010000 *.txt", "git reset -q HEAD~"]
    {
        repo.sh(action);
        assert_skipped(&repo);
    }
    assert_eq!(ran_at_stop(repo.write("a.txt", "other")), ["whole"]);
    assert_skipped(repo.write("a.txt", "edited"));
    assert_skipped(&repo.in_session("another"));
}

#[test]
fn any_real_difference_runs_the_check_again() {
    for action in [
        "cp -p a.txt ../old; printf EDITED > a.txt; touch -r ../old a.txt",
        "chmod +x new.txt",
        "rm new.txt; ln -s new new.txt",
        "rm b.txt",
        "mv new.txt renamed.txt",
        "git commit -q --allow-empty -m base; git update-ref refs/remotes/origin/main HEAD",
        "echo \"env = { A = '1' }\" >> checkrein.toml",
        "sed 's/record whole/record  whole/' checkrein.toml > ../new; cp ../new checkrein.toml",
    ] {
        let repo = after_a_pass();
        repo.sh(action);
        repo.stop();
        assert_eq!(repo.records(), ["whole"], "{action}");
    }
}

#[test]
fn a_fixer_is_fingerprinted_after_its_rewrite() {
    let repo = Repo::new(&check("fmt", "record fmt; echo tidy > a.txt", "fix = true"));
    assert_snapshot!(repo.write("a.txt", "messy").stop().notice(), @"checkrein: a fixing check rewrote a.txt.");
    assert_skipped(&repo);
    repo.write("a.txt", "messy").stop();
    assert_eq!(repo.records(), ["fmt"]);
}

#[test]
fn an_edit_during_a_plain_check_stores_no_pass() {
    let run = "lint {files}; test -e ~/edited || { touch ~/edited; echo BROKEN > a.txt; }";
    let repo = Repo::new(&(check("lint", run, "") + "[stop]\nskip-idle = true"));
    assert_has(repo.write("a.txt", "fine").stop().block(), &["a.txt:BROKEN"]);
    assert_eq!(ran_at_stop(repo.write("a.txt", "fine")), ["lint a.txt"]);
}

#[test]
fn only_the_failed_check_runs_again() {
    let repo = Repo::new(&(check("good", "record good", "") + LINT));
    repo.write("a.txt", "BROKEN").stop().block();
    assert_eq!(repo.records().len(), 2);
    repo.stop().block();
    assert_eq!(repo.records(), ["lint a.txt"]);
}

#[test]
fn a_forced_failure_withdraws_the_pass() {
    let repo = Repo::new(&check("flaky", "test ! -e ~/fails", ""));
    repo.write("a.txt", "edited").stop().assert_silent();
    repo.home().write("fails", "");
    repo.checkrein(&["check", "--force"]).exits(1);
    repo.stop().block();
}

#[test]
fn two_stops_at_once_run_the_check_once() {
    let run = "record slow; echo $$ > ~/pid; until test -e ~/go; do sleep 0.01; done";
    let repo = Repo::new(&check("slow", run, ""));
    let first = repo.write("a.txt", "edited").begin("Stop");
    repo.wait_for_pid("pid");
    let second = repo.in_session("other").begin("Stop");
    let mut manual = repo.spawn_until_line(&["check"], "waiting");
    repo.home().write("go", "");
    [first, second].into_iter().for_each(|hook| repo.finish(hook).assert_silent());
    assert!(manual.wait().unwrap().success());
    assert_eq!(repo.records(), ["slow"]);
}
