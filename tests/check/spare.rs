//! The spare copy touches nothing of the user's, and borrows nothing.

use super::check;
use super::only_new::{SUITE, assert_already_failing, failing, failing_with};
use crate::support::{Repo, assert_has, assert_lacks};

fn users_state(repo: &Repo) -> String {
    repo.sh("git status --porcelain; git for-each-ref; git stash list; git worktree list
             git ls-files --stage; git count-objects; cat .git/config *.txt")
}

#[test]
fn a_passing_stop_makes_no_copy() {
    let repo = failing();
    repo.write("a.txt", "fixed").stop().assert_silent();
    assert_eq!(repo.sh("find $TMPDIR -name copy"), "");
}

#[test]
fn doctor_shows_the_copy_uninstall_removes_it_and_deleting_it_is_safe() {
    let repo = failing();
    assert_already_failing(repo.write("b.txt", "edited"));
    repo.sh("rm -r $TMPDIR/checkrein-*/*/copy/.git/HEAD");
    repo.checkrein(&["check", "--force"]).success();
    assert_has(repo.checkrein(&["doctor"]).stdout, &["a copy of the project takes"]);
    assert_has(repo.checkrein(&["uninstall"]).success(), &["the copy of the project"]);
    assert_lacks(repo.sh("find $TMPDIR"), &["copy"]);
}

#[test]
fn a_kill_during_the_earlier_run_leaves_the_checkout_as_it_was() {
    let hang = r#"case $PWD in */copy) test -e ~/pid || { echo $$ > ~/pid; exec sleep 60; } esac"#;
    let repo = failing_with(&check("test", &format!("{hang}; {SUITE}"), ""));
    let before = users_state(repo.write("b.txt", "edited"));
    let mut hook = repo.begin("Stop");
    let child = repo.wait_for_pid("pid");
    hook.kill().unwrap();
    hook.wait().unwrap();
    repo.run("sh", &["-c", r#"kill "$0""#, &child]).success();
    assert_eq!(users_state(&repo), before);
    assert_already_failing(&repo);
    assert_eq!(users_state(&repo), before);
}

#[test]
fn only_steps_with_inputs_prepare_it() {
    let step = |name, keys| format!("[[setup]]\nname = '{name}'\nrun = 'record {name}'\n{keys}\n");
    let repo = failing_with(
        &(step("install", "inputs = ['*.lock']") + &step("greet", "") + &check("test", SUITE, "")),
    );
    assert_already_failing(repo.write("b.txt", "edited"));
    assert_eq!(repo.records(), ["my project", "install", "copy"]);
}

#[test]
fn variables_that_point_into_the_checkout_point_into_the_copy() {
    let repo = failing_with(&check("test", r#"cd "$SOURCE"; ! grep -Hn BROKEN *.txt"#, ""));
    let repo = repo.with_env("SOURCE", &repo.root);
    assert_has(repo.write("b.txt", "BROKEN new").stop().block(), &["Left out: 1 failure"]);
}

#[test]
fn a_link_into_the_checkout_is_not_copied() {
    let repo =
        failing_with(&check("test", "! grep -Hn BROKEN linked/b.txt a.txt", "")).in_session("next");
    repo.sh(r#"ln -s "$PWD" linked"#);
    repo.start();
    repo.write("b.txt", "BROKEN new").stop().block();
}

#[test]
fn submodules_are_there_as_they_were() {
    let repo = failing_with(&check("test", "cat lib/b.txt; ! grep -Hn BROKEN a.txt", ""))
        .in_session("next");
    repo.sh("git clone -q . ../lib; git submodule -q add ../lib lib");
    repo.land().start();
    assert_already_failing(repo.write("b.txt", "edited"));
}
