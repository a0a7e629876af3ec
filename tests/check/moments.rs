//! Checks after an edit, and before a commit or a push.

use super::only_new::{SUITE, failing_with};
use super::{assert_skipped, check, ran_at_stop};
use crate::support::{LINT, Repo, assert_has};

pub fn linting_on(moments: &str) -> Repo {
    let repo =
        Repo::new(&check("lint", "lint {files}", &format!("files = ['*.txt']\non = [{moments}]")));
    repo.start();
    repo
}

#[test]
fn a_finding_after_an_edit_is_context_about_that_file_alone() {
    let repo = linting_on("'edit'");
    let reply = repo.write("b.txt", "BROKEN").edit("a.txt", "BROKEN");
    assert_has(reply.context(), &["a.txt:BROKEN"]);
    assert!(!reply.is_block());
    repo.edit("c.md", "BROKEN").assert_silent();
    assert_eq!(repo.records(), ["lint a.txt"]);
    assert_skipped(&repo);
}

#[test]
fn a_pass_after_an_edit_serves_the_stop_only_if_it_covered_all() {
    let repo = linting_on("'edit', 'stop'");
    repo.edit("a.txt", "fine").assert_silent();
    assert_skipped(&repo);
    repo.write("b.txt", "BROKEN").edit("a.txt", "fine again").assert_silent();
    repo.stop().block();
}

#[test]
fn a_rewrite_after_an_edit_is_named() {
    let repo =
        Repo::new(&check("format", "sed -i s/ugly/tidy/ {files}", "fix = true\non = ['edit']"));
    assert_has(repo.edit("a.txt", "ugly").context(), &["rewrote a.txt"]);
    assert_eq!(repo.read("a.txt"), "tidy");
}

#[test]
fn an_event_with_nothing_to_do_starts_no_process() {
    // The trace would name any child on standard error.
    let repo = linting_on("'edit', 'commit'").with_env("CHECKREIN_TRACE", "1");
    for reply in [
        repo.before_edit("c.md"),
        repo.edit("c.md", ""),
        repo.after_bash("make"),
        repo.bash("git status"),
    ] {
        reply.assert_silent();
    }
}

#[test]
fn an_edit_that_reaches_into_another_checkout_is_checked() {
    let main = Repo::new(LINT);
    main.worktree("w");
    let worktree = main.started_at(".claude/worktrees/w");
    for session in ["by tool", "by shell"] {
        let agent = worktree.in_session(session);
        agent.start();
        match session {
            "by tool" => agent.before_edit(main.path("a.txt")),
            _ => agent.bash(&format!("echo x > '{}'", main.path("a.txt").display())),
        };
        main.write("a.txt", format!("BROKEN {session}"));
        assert_has(agent.stop().block(), &["You also worked in", "a.txt:BROKEN"]);
    }
}

#[test]
fn a_commit_is_refused_until_its_checks_pass() {
    let repo = linting_on("'commit', 'stop'");
    repo.write("a.txt", "BROKEN");
    for command in
        ["git commit -am x", "git add -A && git -c a=b commit -m push", "bash -c 'git commit -a'"]
    {
        assert_has(repo.bash(command).denial(), &["a.txt:BROKEN", "commit was refused"]);
    }
    for command in ["git commit --dry-run", "git log --grep commit", "echo git commit", "git push"]
    {
        repo.bash(command).assert_silent();
    }
    repo.checkrein(&["check", "--on", "commit"]).exits(1);
    repo.write("a.txt", "fine").bash("git commit -am x").assert_silent();
    assert_skipped(&repo);
}

#[test]
fn a_fixers_rewrite_must_be_staged_first() {
    let repo =
        Repo::new(&check("format", "sed -i s/ugly/tidy/ {files}", "fix = true\non = ['commit']"));
    assert_has(
        repo.write("a.txt", "ugly").bash("git commit -a").denial(),
        &["rewrote a.txt", "Stage that"],
    );
    repo.bash("git commit -a").assert_silent();
}

#[test]
fn the_gate_looks_at_the_checkout_that_git_acts_on() {
    let repo = linting_on("'commit'");
    repo.worktree("w").write("a.txt", "BROKEN");
    repo.bash("git commit -a").assert_silent();
    repo.bash("git -C .claude/worktrees/w commit -a").denial();
    repo.bash("cd .claude/worktrees && git -C w commit -a").denial();
    repo.write("a.txt", "BROKEN").sh("git init -q other");
    repo.bash("git -C other commit -a").assert_silent();
}

#[test]
fn a_push_to_the_base_branch_is_checked_whichever_session_committed() {
    let repo = linting_on("'push'").in_session("next");
    repo.sh("git checkout -q main");
    repo.write("a.txt", "BROKEN").commit().start();
    assert_has(repo.bash("git push origin main").denial(), &["a.txt:BROKEN"]);
    assert_skipped(&repo);
}

#[test]
fn an_old_failure_refuses_no_commit() {
    let repo = failing_with(&check("test", SUITE, "on = ['commit', 'edit']"));
    repo.edit("b.txt", "fine").assert_silent();
    assert_has(repo.bash("git commit -a").notice(), &["already failing"]);
    repo.write("b.txt", "BROKEN").bash("git commit -a").denial();
}

#[test]
fn run_all_stands_in_when_a_list_cannot() {
    let repo = Repo::new(&check(
        "test",
        "record some {files}",
        "run-all = 'record all'\nfiles = ['*.txt']\ninputs = ['*.conf']",
    ));
    assert_eq!(ran_at_stop(repo.write("a.txt", "edited")), ["some a.txt"]);
    repo.checkrein(&["check", "--all"]).success();
    assert_eq!(repo.records(), ["all"]);
    assert_eq!(ran_at_stop(repo.write("x.conf", "")), ["all"]);
    repo.sh("rm x.conf b.txt");
    assert_eq!(ran_at_stop(&repo), ["all"]);
}
