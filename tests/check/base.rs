//! Which commit changes are measured from.

use super::{assert_skipped, check, ran_at_stop};
use crate::support::{LINT, Repo, assert_has};

/// A clone of depth 1 whose branch and `origin/main` share no commit that it has.
fn shallow_clone(origin: &Repo) -> Repo {
    origin.write("theirs.txt", "BROKEN").commit().sh("git checkout -q main");
    origin
        .commit()
        .sh(r#"git clone -q --depth 1 --no-single-branch -b work "file://$PWD" ../clone"#);
    origin.started_at("../clone")
}

#[test]
fn broken_work_committed_on_a_branch_is_blocked() {
    let remote = |name| format!("git update-ref refs/remotes/origin/{name} HEAD");
    let trunk = "git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk";
    for preparation in [
        remote("main"),
        format!("git branch -m master; {}", remote("master")),
        format!("git branch -m trunk; {}; {trunk}", remote("trunk")),
        "git branch -m main".to_owned(),
        "git branch -m master".to_owned(),
    ] {
        let repo = Repo::local(LINT);
        repo.sh(&format!("{preparation}; git checkout -q -b work"));
        assert!(repo.write("a.txt", "BROKEN").commit().stop().is_block(), "{preparation}");
    }
}

#[test]
fn the_configured_base_comes_first_and_falls_back_when_it_is_missing() {
    let repo = Repo::new(&format!("base = 'develop'\n{LINT}"));
    repo.write("a.txt", "on develop").commit();
    assert_eq!(ran_at_stop(&repo), ["lint a.txt"]);
    repo.sh("git branch develop");
    assert_eq!(ran_at_stop(repo.write("b.txt", "ours")), ["lint b.txt"]);
}

#[test]
fn with_no_base_branch_the_sessions_start_is_the_base() {
    for branch in ["main", "trunk"] {
        let repo = Repo::local(LINT);
        repo.sh(&format!("git branch -m {branch}"));
        repo.start();
        repo.write("a.txt", "BROKEN").commit();
        repo.send("SessionStart-compact");
        repo.send("SessionStart-resume");
        repo.stop().block();

        let next = repo.in_session("next");
        next.start();
        assert_skipped(&next);
    }
}

#[test]
fn in_a_shallow_clone_only_the_sessions_changes_count() {
    let clone = shallow_clone(&Repo::new(&format!("base = 'origin/main'\n{LINT}")));
    let objects = clone.sh("git count-objects -v");
    clone.start();
    assert_skipped(&clone);
    assert_eq!(clone.sh("git count-objects -v"), objects, "nothing is fetched");
    assert_eq!(ran_at_stop(clone.write("ours.txt", "").commit()), ["lint ours.txt"]);
}

#[test]
fn in_ci_a_missing_base_is_an_error_and_not_a_pass() {
    let clone = shallow_clone(&Repo::new(LINT)).with_env("CI", "true");
    assert_has(clone.checkrein(&["check"]).exits(2), &["only HEAD is left", "--base"]);
    assert_has(clone.checkrein(&["check", "--base", "origin/main"]).exits(2), &["fetch it"]);
    assert_has(clone.checkrein(&["check", "--all"]).exits(1), &["theirs.txt:BROKEN"]);
}

#[test]
fn with_no_commit_every_file_counts_even_after_the_first_commit() {
    let repo = Repo::unborn();
    repo.start();
    repo.write("checkrein.toml", LINT).write("staged.txt", "").sh("git add staged.txt");
    assert_eq!(ran_at_stop(&repo), ["lint checkrein.toml staged.txt"]);
    repo.write("staged.txt", "BROKEN").commit().stop().block();
}

#[test]
fn a_base_branch_that_moves_ahead_is_no_change() {
    let repo = Repo::new(LINT);
    repo.sh("git checkout -q main");
    repo.write("theirs.txt", "BROKEN").land().sh("git checkout -q work");
    assert_skipped(&repo);
}

#[test]
fn a_detached_head_has_a_base() {
    let repo = Repo::new(LINT);
    repo.write("a.txt", "BROKEN").commit().sh("git checkout -q --detach; git branch -qD work");
    repo.stop().block();
}

#[test]
fn checks_are_told_the_base() {
    let repo = Repo::new(&check("a", r#"record "$CHECKREIN_BASE""#, ""));
    repo.write("a.txt", "edited").commit();
    assert_eq!(ran_at_stop(&repo), [repo.sh("git rev-parse origin/main")]);
}

#[test]
fn a_git_failure_is_told_and_never_taken_for_no_changes() {
    for (damage, cause) in [
        ("echo 'garbage that is long enough to be read as a header' > .git/index", "index"),
        ("echo '[broken' >> .git/config", "bad config"),
        ("rm ../bin/git", "could not start"),
    ] {
        let repo = Repo::new(LINT);
        repo.write("a.txt", "BROKEN").sh(damage);
        assert_has(repo.stop().notice(), &["the changes were not checked", cause]);
        assert_has(repo.checkrein(&["check"]).exits(1), &[cause]);
    }
}
