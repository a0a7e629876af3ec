//! A push is judged by what it sends.

use super::check;
use super::commits::with_git_hook;
use super::only_new::{STOP, SUITE};
use crate::support::{Repo, assert_has};

/// A clone whose remote has one old failure.
pub fn with_remote(config: &str) -> Repo {
    let repo = Repo::new(&format!("{config}{STOP}"));
    repo.write("old.txt", "BROKEN old\n").commit();
    repo.sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin HEAD:main");
    repo.start();
    repo
}

fn project() -> Repo {
    with_remote(&check("test", SUITE, "on = ['push']"))
}

#[test]
fn a_bad_head_is_refused_though_the_fix_is_in_the_work_tree() {
    let repo = project();
    repo.write("a.txt", "BROKEN new").commit().write("a.txt", "fixed");
    assert_has(repo.bash("git push").denial(), &["a.txt:1:BROKEN new"]);
    repo.bash("git commit -am fix && git push -u origin HEAD").notice();
    repo.commit().write("a.txt", "BROKEN again").bash("git push").assert_silent();
    repo.bash("git commit -am x && git push origin work").denial();
}

#[test]
fn each_refspec_is_followed() {
    let repo = project();
    repo.sh("git checkout -q -b other; echo BROKEN new > a.txt; git commit -qam x; git tag v2; git checkout -q work");
    for args in [
        "origin other",
        "origin work +other:x",
        "--all",
        "origin --tags",
        "origin tag v2",
        "origin 'refs/heads/*:refs/heads/*'",
    ] {
        repo.bash(&format!("git push {args}")).denial();
    }
    repo.bash("git switch other && git push").denial();
    repo.bash("git push origin work").assert_silent();
}

#[test]
fn a_deletion_or_what_the_remote_has_runs_nothing() {
    let repo = project();
    repo.sh("git tag v1");
    repo.write("a.txt", "BROKEN new").commit();
    for args in ["origin :old", "origin --delete old", "origin v1", "--tags"] {
        repo.bash(&format!("git push {args}")).assert_silent();
    }
    repo.assert_nothing_ran();
}

#[test]
fn a_new_session_does_not_open_the_gate() {
    let repo = project();
    repo.write("a.txt", "BROKEN new").commit().bash("git push").denial();
    let next = repo.in_session("after /clear");
    next.send("SessionStart-clear");
    next.bash("git push").denial();
    next.checkrein(&["check", "--on", "push"]).exits(1);
}

#[test]
fn as_a_git_hook_it_reads_what_git_sends() {
    let repo = project();
    with_git_hook(&repo, "pre-push", "push");
    repo.sh("git checkout -q -b other; echo BROKEN new > a.txt; git commit -qam x; git checkout -q work");
    repo.write("b.txt", "fine").commit();
    assert_has(repo.run("git", &["push", "origin", "work", "other"]).exits(1), &["BROKEN new"]);
    repo.sh("git push -q origin work; git checkout -q other; git push -q origin :work");
}
