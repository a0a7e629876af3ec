//! A commit is judged by what it commits.

use super::check;
use super::moments::linting_on;
use super::only_new::{SUITE, failing_with};
use crate::support::{Repo, assert_has};

pub fn with_git_hook(repo: &Repo, hook: &str, moment: &str) {
    repo.script(format!(".git/hooks/{hook}"), &format!("exec checkrein check --on {moment}"));
}

#[test]
fn a_bad_staged_file_is_refused_though_the_work_tree_is_fixed() {
    let repo = linting_on("'commit'");
    repo.write("a.txt", "BROKEN").sh("git add a.txt");
    repo.write("a.txt", "fine").write("b.txt", "fine");
    let state = || repo.sh("git ls-files --stage; git count-objects; cat a.txt");
    let before = state();
    let denial = repo.bash("git add b.txt && git commit -m x").denial();
    assert_has(denial, &["a.txt:BROKEN", "The work tree differs from that in a.txt"]);
    for command in [
        "git commit -am x",
        "git add '*.txt' && git commit -m x",
        "git commit -m x b.txt",
        "git commit -m x -- a.txt",
        "git reset && git add b.txt && git commit -m x",
        "git restore --staged a.txt; git commit -i b.txt",
        "git rm a.txt && git commit -m x",
    ] {
        repo.bash(command).assert_silent();
    }
    assert_eq!(state(), before);
}

#[test]
fn a_bad_file_that_is_not_committed_refuses_nothing() {
    let repo = Repo::new(&check("test", SUITE, "on = ['commit']"));
    repo.write("a.txt", "fine").write("new.txt", "BROKEN").sh("git add a.txt");
    repo.bash("git commit -m x").assert_silent();
    for command in
        ["git add . && git commit", "git add $(ls) && git commit", "git add no new.txt; git commit"]
    {
        repo.bash(command).denial();
    }
    repo.write("sub/c.md", "").at("sub").bash("git add . && git commit").assert_silent();
}

#[test]
fn a_commit_that_needs_a_file_which_is_not_added_is_refused() {
    for (run, use_it) in [("cat $(cat a.txt)", "needed.sh"), (". ./a.txt", "./needed.sh")] {
        let repo = Repo::new(&check("test", run, "on = ['commit']"));
        repo.script("needed.sh", "").write("a.txt", use_it);
        assert_has(repo.bash("git commit -am x").denial(), &["needed.sh"]);
        repo.bash("git add -A && git commit -m x").assert_silent();
    }
}

#[test]
fn a_check_that_cannot_run_in_the_copy_sees_the_work_tree_and_says_so() {
    let repo = Repo::new(&check("test", "node_modules/tool a.txt", "on = ['commit']"));
    repo.script("node_modules/tool", "! grep BROKEN $1").write("notes.md", "");
    assert_has(repo.write("a.txt", "fine").bash("git commit -a").notice(), &["only the work tree"]);
    repo.write("a.txt", "BROKEN").bash("git commit -a").denial();
}

#[test]
fn a_commits_fixer_touches_only_files_in_the_commit() {
    for files in ["{files}", "*.txt"] {
        let run = format!("sed -i s/ugly/tidy/ {files}");
        let repo = Repo::new(&check("format", &run, "fix = true\non = ['commit']"));
        repo.write("old.txt", "ugly").commit().write("a.txt", "ugly").write("b.txt", "ugly");
        assert_has(repo.bash("git add a.txt && git commit").denial(), &["rewrote a.txt. Stage"]);
        assert_eq!(repo.sh("cat a.txt b.txt old.txt"), "tidyuglyugly");
        repo.bash("git add a.txt && git commit").assert_silent();

        repo.sh("git add b.txt; echo ugly and more > b.txt");
        repo.bash("git commit").denial();
        assert_eq!(repo.read("b.txt"), "ugly and more\n");
    }
}

#[test]
fn a_commit_that_takes_a_change_back_is_checked() {
    let repo = Repo::new(&check("test", "cmp a.txt b.txt", "on = ['commit']"));
    repo.program("cmp", r#"test "$(cat $1)" = "$(cat $2)""#);
    repo.write("a.txt", "b\n").commit().write("a.txt", "a\n").bash("git commit -a").denial();
}

#[test]
fn continuing_a_merge_or_a_pick_and_an_alias_are_commits() {
    let repo = linting_on("'commit'");
    repo.write("a.txt", "BROKEN").sh("git add a.txt; git config alias.ci 'commit -v'");
    repo.sh("git config alias.save '!git add -A && git ci'; git config alias.st status");
    for command in
        ["git cherry-pick --continue", "git ci -m x", "git save", "git rebase --continue"]
    {
        repo.bash(command).denial();
    }
    repo.bash("git st").assert_silent();

    repo.sh("git reset -q --hard; git checkout -q -b other");
    repo.write("a.txt", "theirs")
        .write("b.txt", "BROKEN by them")
        .commit()
        .sh("git checkout -q work");
    repo.write("a.txt", "ours").commit().sh("git merge other || true");
    repo.write("a.txt", "BROKEN").bash("git add a.txt && git merge --continue").denial();
    repo.write("a.txt", "both").bash("git add a.txt && git merge --continue").assert_silent();
}

#[test]
fn old_means_failing_in_head_whichever_session_asks() {
    let repo = failing_with(&check("test", SUITE, "on = ['commit', 'stop']"));
    repo.write("b.txt", "BROKEN new").bash("git commit -a").denial();
    let next = repo.in_session("after /clear");
    next.start();
    next.bash("git commit -a").denial();
    next.commit().write("c.txt", "fine");
    assert_has(next.bash("git add c.txt; git commit").notice(), &["already fail"]);
}

#[test]
fn what_a_command_writes_before_its_commit_is_checked_after_it() {
    let repo = linting_on("'commit'");
    let command = "echo BROKEN > a.txt && git commit -qam x";
    repo.bash(command).assert_silent();
    repo.sh(command);
    assert_has(repo.after_bash(command).context(), &["a.txt:BROKEN", "commit was made"]);
    repo.after_bash(command).assert_silent();
}

#[test]
fn as_a_git_hook_it_judges_the_index_against_head() {
    let repo = failing_with(&check("test", SUITE, "on = ['commit']"));
    with_git_hook(&repo, "pre-commit", "commit");
    let commit = |args: &str| repo.run("sh", &["-c", &format!("git commit -m x {args}")]);
    repo.write("b.txt", "BROKEN new").in_session("next").start();
    assert_has(commit("-a").exits(1), &["b.txt:1:BROKEN new"]);
    commit("b.txt").exits(1);
    repo.write("c.txt", "fine").sh("git add c.txt");
    commit("").success();
    repo.sh("git add b.txt; echo fixed > b.txt");
    commit("").exits(1);
}

#[test]
fn in_a_git_hook_a_fixers_rewrite_fails_the_commit() {
    let repo =
        Repo::new(&check("format", "sed -i s/ugly/tidy/ {files}", "fix = true\non = ['commit']"));
    with_git_hook(&repo, "pre-commit", "commit");
    assert_has(
        repo.write("a.txt", "ugly").run("git", &["commit", "-am", "x"]).exits(1),
        &["rewrite"],
    );
    assert_eq!(repo.sh("git commit -qam x; git show HEAD:a.txt"), "tidy");
}
