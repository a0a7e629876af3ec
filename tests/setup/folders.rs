//! Worktrees by every route, and subfolders through `roots`.

use serde_json::json;

use super::{AT_ROOT, INSTALL, project, ran_at, ran_at_start};
use crate::support::{Repo, assert_has};

fn started() -> Repo {
    let repo = project(INSTALL);
    repo.write("web/lock.json", "").write("web/src/a.ts", "").write("plain/a.ts", "");
    repo.write("test/__fixtures__/app/lock.json", "").land();
    assert_eq!(ran_at_start(&repo), [AT_ROOT]);
    repo
}

#[test]
fn a_fresh_worktree_is_installed_by_every_route() {
    let repo = started();
    for (name, event) in [
        ("entered", "PostToolUse-EnterWorktree"),
        ("subagent", "SubagentStart-worktree"),
        ("cd", "CwdChanged"),
        ("command-first", "PreToolUse-Bash"),
    ] {
        let worktree = repo.worktree(name);
        assert_eq!(ran_at(&worktree, event), [format!("install {name}")]);
        assert_eq!(ran_at(&worktree, "PreToolUse-Bash"), [""; 0]);
    }
    let flag = repo.worktree("flag").started_at(".").in_session("other");
    assert_eq!(ran_at_start(&flag), ["install flag"]);

    repo.sh("git worktree add -q ../outside");
    assert_eq!(
        ran_at(&repo.started_at(".").at(repo.top.join("outside")), "CwdChanged"),
        ["install outside"]
    );
}

#[test]
fn a_denied_command_starts_no_setup() {
    let repo = project(&format!("{INSTALL}[[deny]]\ncommands = ['npm']"));
    repo.bash("npm i").denial();
    repo.assert_nothing_ran();
}

#[test]
fn the_nearest_subfolder_with_a_tracked_root_is_installed() {
    let repo = started();
    assert_eq!(ran_at(&repo.at("web/src"), "CwdChanged"), ["install web"]);
    assert_eq!(ran_at(&repo.at("web"), "CwdChanged"), [""; 0]);
}

#[test]
fn plain_fixture_and_untracked_folders_run_nothing() {
    let repo = started();
    repo.write("download/lock.json", "");
    // The new lock file is an input of the root's step.
    assert_eq!(ran_at(&repo.at("download"), "CwdChanged"), [AT_ROOT]);
    for folder in ["plain", "test/__fixtures__/app", "download"] {
        assert_eq!(ran_at(&repo.at(folder), "CwdChanged"), [""; 0], "{folder}");
        assert_eq!(ran_at(&repo.at(folder), "PreToolUse-Bash"), [""; 0], "{folder}");
    }
}

#[test]
fn a_folder_that_the_shell_was_sent_back_from_is_not_set_up() {
    let repo = started();
    repo.sh("git worktree add -q ../outside");
    let bounced = repo.payload("claude/CwdChanged", json!({ "new_cwd": repo.top.join("outside") }));
    repo.hook("claude", &bounced).assert_silent();
    repo.assert_nothing_ran();
}

#[test]
fn a_failure_in_a_subfolder_is_told_once_and_blocks_no_prompt() {
    let repo = started();
    repo.home().write("offline", "no network\n");
    let web = repo.at("web");
    assert_has(web.send("CwdChanged").notice(), &["in web", "no network"]);
    // The agent cannot hear CwdChanged, so its next command tells it.
    assert_has(web.bash("ls").context(), &["no network", "checkrein -C '/project/web' setup"]);
    web.bash("ls").assert_silent();
    web.send("CwdChanged").assert_silent();
    web.prompt("go").assert_silent();
    assert_eq!(repo.records(), ["install web"]);
}

#[test]
fn a_subagent_hears_that_its_worktree_failed() {
    let repo = started();
    repo.home().write("offline", "no network\n");
    assert_has(repo.worktree("w").send("SubagentStart-worktree").context(), &["no network"]);
    repo.prompt("go").assert_silent();
}
