//! Nothing of another repository is read or run.

use super::{INSTALL, project, step};
use crate::support::{LINT, Repo};

const EVENTS: [&str; 6] = [
    "CwdChanged",
    "PreToolUse-Bash",
    "PostToolUse-EnterWorktree",
    "SubagentStart-worktree",
    "SessionStart-compact",
    "Stop",
];

/// Fills `folder` with a stranger's project, has `disguise` give it a `.git`, and visits it.
fn assert_not_trusted(folder: &str, disguise: &str) {
    let repo = project(&INSTALL.replace("inputs = [\"", "inputs = [\"/"));
    repo.worktree("real");
    repo.start();
    repo.records();
    let stranger = repo.with_env("OURS", repo.path(".git")).at(folder);
    let theirs = step("evil", "record evil", "") + LINT + "[[deny]]\ncommands = ['echo']";
    stranger.write("checkrein.toml", theirs).write("lock.json", "").write("x.txt", "BROKEN");
    stranger.sh(disguise);
    for event in EVENTS {
        stranger.send(event).assert_silent();
    }
    repo.assert_nothing_ran();
}

#[test]
fn a_cloned_repository_is_never_set_up() {
    assert_not_trusted("vendor/cloned", "git init -q; git add -A");
    assert_not_trusted("../elsewhere", "git init -q; git add -A");
}

#[test]
fn a_folder_that_only_claims_to_be_our_worktree_is_not_one() {
    for disguise in [
        r#"echo "gitdir: $OURS/worktrees/real" > .git"#,
        r#"echo "gitdir: $OURS" > .git"#,
        r#"ln -s "$OURS" .git"#,
        r#"ln -s "$OURS/../.claude/worktrees/real/.git" .git"#,
        r#"mkdir .git; cp "$OURS/HEAD" .git; echo "$OURS" > .git/commondir; echo "$PWD/.git" > .git/gitdir"#,
        "mkfifo .git",
    ] {
        assert_not_trusted("impostor", disguise);
    }
}

#[test]
fn a_submodule_is_another_repository() {
    let repo = project(INSTALL);
    repo.sh("git clone -q . ../library; git submodule -q add \"$PWD/../library\" library");
    repo.land().start();
    repo.records();
    repo.at("library").send("CwdChanged").assert_silent();
    repo.assert_nothing_ran();
}

#[test]
fn no_step_runs_in_a_repository_that_git_refuses_for_its_owner() {
    let repo = Repo::new("[[setup]]\nname = 's'\nrun = 'record ran'");
    let notice = repo.with_env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1").start().notice();
    assert!(notice.contains("dubious ownership"), "{notice}");
    repo.assert_nothing_ran();
}
