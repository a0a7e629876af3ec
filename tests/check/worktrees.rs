//! A worktree works as the main checkout does, and neither sees the other.

use super::check;
use crate::support::{Repo, assert_has};

#[test]
fn each_checkout_keeps_a_slot_of_its_own_and_a_removed_one_frees_it() {
    let repo = Repo::new("[[setup]]\nname = 's'\nrun = 'record $CHECKREIN_SLOT'\n");
    let [one, two] = ["one", "two"].map(|name| repo.worktree(name));
    for checkout in [&repo, &one, &two, &one] {
        checkout.sh("checkrein setup");
    }
    repo.sh("git worktree remove --force .claude/worktrees/one");
    repo.worktree("three").sh("checkrein setup");
    assert_eq!(repo.records(), ["0", "1", "2", "1", "1"]);
}

#[test]
fn a_worktree_is_set_up_before_a_command_from_outside_works_in_it() {
    let repo = Repo::new("[[setup]]\nname = 's'\nrun = 'record \"${PWD##*/}\"'\n");
    repo.start();
    repo.worktree("w");
    repo.bash("ls .claude/worktrees/w");
    assert_eq!(repo.records(), ["my project"]);
    repo.bash("git -C .claude/worktrees/w commit -m x");
    repo.bash("cd .claude/worktrees/w && make");
    assert_eq!(repo.records(), ["w"]);
}

#[test]
fn a_worktree_gets_its_submodules_with_nothing_fetched() {
    let repo = Repo::new("");
    repo.sh("git init -q ../lib; echo 1 > ../lib/n; git -C ../lib add n; git -C ../lib commit -qm n
        git -c protocol.file.allow=always submodule -q add ../lib vendor; git commit -qm lib; rm -rf ../lib");
    repo.start();
    let worktree = repo.worktree("w");
    worktree.send("PostToolUse-EnterWorktree");
    assert_eq!(worktree.sh("cat vendor/n; git status --porcelain"), "1");
    let origin = "git -C vendor remote get-url origin";
    assert_eq!(worktree.sh(origin), repo.sh(origin));
}

#[test]
fn a_failure_inside_a_nested_worktree_is_not_this_checkouts() {
    let repo = Repo::with_defaults(&check("lint", "! grep -r --include=*.txt BROKEN .", ""));
    repo.start();
    repo.worktree("w").write("a.txt", "BROKEN");
    repo.write("a.txt", "fine").stop().assert_silent();
    assert_has(repo.write("b.txt", "BROKEN").stop().block(), &["./b.txt:BROKEN"]);
}

#[test]
fn a_push_is_judged_by_what_the_command_makes_and_by_what_git_tells_its_hook() {
    let repo = Repo::with_defaults(&check("lint", "lint {files}", "on = ['push']"));
    repo.sh("for to in origin prod; do git init -q --bare ../$to.git; git remote add $to ../$to.git; git push -q $to main; done");
    repo.write("a.txt", "BROKEN").commit().sh("git checkout -q main");
    for push in [
        "git tag v1 work && git push origin v1",
        "git switch - && git push",
        "git checkout -b new work; git push origin new",
    ] {
        assert_has(repo.bash(push).denial(), &["a.txt:BROKEN"]);
    }
    repo.bash("git tag v1 && git push origin v1").assert_silent();
    repo.script(".git/hooks/pre-push", "exec checkrein check --on push")
        .sh("git push -q --no-verify origin work");
    repo.sh("! git push -q prod work:main && ! git push -q prod work");
}
