//! Whose change it is, when branches move, merge and stop half-way.

use super::{assert_skipped, ran_at_stop};
use crate::support::{LINT, Repo, assert_has};

/// Puts a commit with a bad file on top of `origin/main`, under the name `reference`.
fn land_theirs(repo: &Repo, reference: &str) {
    repo.sh(&format!(
        "git checkout -q --detach origin/main; echo BROKEN > theirs.txt; echo theirs > b.txt
         git add -A; git commit -qm theirs; git update-ref {reference} HEAD; git checkout -q -"
    ));
}

fn cloned(config: &str) -> Repo {
    let origin = Repo::local(config);
    origin.sh("git clone -q --bare . ../origin.git; git clone -q ../origin.git ../clone");
    origin.started_at("../clone")
}

#[test]
fn work_committed_on_the_configured_base_is_blocked() {
    let config = format!("base = 'main'\n{LINT}");
    for repo in [Repo::local(&config), cloned(&config)] {
        repo.start();
        repo.write("a.txt", "BROKEN").commit().stop().block();
    }
}

#[test]
fn a_base_that_exists_only_on_a_remote_is_found() {
    let repo = Repo::new(&format!("base = 'develop'\n{LINT}"));
    repo.write("a.txt", "BROKEN").commit().sh("git update-ref refs/remotes/origin/develop HEAD");
    assert_eq!(ran_at_stop(repo.write("b.txt", "ours")), ["lint b.txt"]);
}

#[test]
fn in_a_fork_the_files_of_upstream_are_no_change() {
    let repo = Repo::new(LINT);
    land_theirs(&repo, "refs/remotes/upstream/main");
    repo.write("a.txt", "ours").commit().sh("git merge -q --no-edit upstream/main");
    assert_eq!(ran_at_stop(&repo), ["lint a.txt"]);
}

#[test]
fn what_an_unfinished_merge_brings_is_no_change_until_it_is_edited() {
    for other in ["refs/remotes/origin/main", "refs/heads/topic"] {
        let repo = Repo::new(LINT);
        land_theirs(&repo, other);
        repo.write("a.txt", "ours").commit().sh(&format!("git merge -q --no-commit {other}"));
        assert_eq!(ran_at_stop(&repo), ["lint a.txt"], "{other}");
        repo.write("theirs.txt", "BROKEN by us").stop().block();
    }
}

#[test]
fn what_a_stopped_rebase_brings_is_no_change() {
    let repo = Repo::new(LINT);
    land_theirs(&repo, "refs/heads/topic");
    repo.write("b.txt", "ours\n").commit().sh("! git rebase topic");
    repo.write("b.txt", "both").sh("git add b.txt");
    assert_eq!(ran_at_stop(&repo), ["lint b.txt"]);
}

#[test]
fn work_committed_on_main_stays_due_on_a_new_branch() {
    let repo = Repo::local(LINT);
    repo.start();
    repo.write("a.txt", "BROKEN").commit().sh("git checkout -q -b later");
    repo.stop().block();
}

#[test]
fn check_by_hand_reaches_the_stops_verdict() {
    let repo = Repo::local(LINT);
    repo.start();
    repo.write("a.txt", "BROKEN").commit().stop().block();
    assert_has(repo.checkrein(&["check"]).exits(1), &["a.txt:BROKEN"]);
}

#[test]
fn work_pushed_to_the_base_stays_due_and_what_is_pulled_does_not() {
    let repo = cloned(LINT);
    repo.start();
    repo.sh("git clone -q ../origin.git ../theirs; cd ../theirs; echo BROKEN > theirs.txt
             git add -A; git commit -qm theirs; git push -q; cd ../clone; git pull -q");
    assert_skipped(&repo);
    repo.write("a.txt", "BROKEN").commit().sh("git push -q");
    assert_has(repo.stop().block(), &["a.txt:BROKEN"]);
}

#[test]
fn an_amended_commit_from_before_the_session_stays_the_users() {
    let repo = Repo::local(LINT);
    repo.write("users.txt", "BROKEN").commit().start();
    repo.write("a.txt", "ours").sh("git commit -qa --amend --no-edit");
    assert_eq!(ran_at_stop(&repo), ["lint a.txt"]);
}
