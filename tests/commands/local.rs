//! Hooks and settings for one person.

use crate::support::{LINT, Repo, assert_has, assert_lacks};

#[test]
fn init_local_leaves_nothing_to_commit_until_it_is_shared() {
    let repo = Repo::unborn();
    repo.write("go.mod", "")
        .write(".claude/settings.json", "{}")
        .write(".git/info/exclude", "mine")
        .commit();
    repo.sh("checkrein init --local --agent claude --agent codex");
    assert_eq!(repo.sh("git status --porcelain"), "");
    let said = repo.checkrein(&["doctor"]).stdout;
    assert_has(
        &said,
        &["registered in .claude/settings.local.json", "registered in .codex/hooks.json"],
    );
    assert_lacks(said, &["git-ignored"]);
    repo.sh("checkrein uninstall");
    assert!(!repo.exists(".claude/settings.local.json") && !repo.exists(".codex"));
    assert_eq!(repo.sh("git status --porcelain"), "");
    assert_eq!(
        repo.sh("checkrein init >/dev/null; git status --porcelain"),
        " M .claude/settings.json\n?? checkrein.toml"
    );
    assert!(repo.read(".git/info/exclude").starts_with("mine\n"));
}

#[test]
fn init_local_refuses_to_change_a_tracked_file() {
    let repo = Repo::new(LINT);
    repo.write(".codex/hooks.json", "{}").commit();
    assert_has(
        repo.checkrein(&["init", "--local", "--agent", "codex"]).exits(2),
        &[".codex/hooks.json is one"],
    );
    assert_has(repo.checkrein(&["init", "--local", "--force"]).exits(2), &["checkrein.local.toml"]);
    assert_eq!(repo.sh("git status --porcelain --ignored"), "");
}

#[test]
fn the_personal_file_comes_last_also_in_a_worktree_and_keeps_what_it_does_not_name() {
    let repo = Repo::new(LINT);
    repo.write(
        "checkrein.local.toml",
        "[stop]\nmax-blocks = 2\n[[check]]\nname = 'lint'\nrun = 'record mine; false'\n",
    );
    let worktree = repo.worktree("w");
    worktree.write("a.txt", "1").stop().block();
    worktree.write("a.txt", "2").stop_again().block();
    assert_eq!(repo.records(), ["mine", "mine"], "with `only-new` there would be an earlier run");
    assert_has(
        repo.write("checkrein.local.toml", "nonsense = 1").checkrein(&["check"]).exits(2),
        &["checkrein.local.toml:1"],
    );
}
