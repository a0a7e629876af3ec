//! One setup at a time in a checkout.

use super::{project, step};
use crate::check::check;
use crate::support::{Repo, assert_has};

fn slow_install(ending: &str) -> Repo {
    let run = format!(
        "echo $$ > ~/pid; until test -e ~/go; do sleep 0.01; done; record install; {ending}"
    );
    project(&(step("a", &run, "inputs = ['lock.json']") + &check("c", "record check", "")))
}

#[test]
fn eight_agents_at_once_make_one_install() {
    let repo = slow_install("true");
    let sessions = (0..8).map(|number| repo.in_session(&number.to_string()));
    let hooks: Vec<_> = sessions.map(|session| session.begin("SessionStart-startup")).collect();
    repo.wait_for_pid("pid");
    repo.home().write("go", "");
    hooks.into_iter().for_each(|hook| repo.finish(hook).assert_silent());
    assert_eq!(repo.records(), ["install"]);
}

#[test]
fn a_waiting_setup_reuses_a_failure_too() {
    let repo = slow_install("false");
    let first = repo.begin("SessionStart-startup");
    repo.wait_for_pid("pid");
    let mut second = repo.spawn_until_line(&["setup"], "waiting");
    repo.home().write("go", "");
    assert_has(repo.finish(first).notice(), &["`a` failed"]);
    assert_eq!(second.wait().unwrap().code(), Some(1));
    assert_eq!(repo.records(), ["install"]);
}

#[test]
fn a_command_and_a_stop_wait_for_setup() {
    let repo = slow_install("true");
    repo.sh("touch ~/go");
    repo.start();
    repo.sh("rm ~/go ~/pid; echo 2 > lock.json");
    repo.records();

    let setup = repo.begin("CwdChanged");
    repo.wait_for_pid("pid");
    let (mut command, stop) = (repo.begin("PreToolUse-Bash"), repo.begin("Stop"));
    let mut manual = repo.spawn_until_line(&["check"], "waiting");
    assert!(command.try_wait().unwrap().is_none(), "the command did not wait");
    repo.home().write("go", "");
    [setup, command, stop].into_iter().for_each(|hook| repo.finish(hook).assert_silent());
    assert!(manual.wait().unwrap().success());
    assert_eq!(repo.records(), ["install", "check"]);
}

#[test]
fn worktrees_do_not_wait_for_each_other() {
    let repo = project(&step(
        "a",
        "test -f .git || { echo $$ > ~/pid; until test -e ~/go; do sleep 0.01; done; }",
        "",
    ));
    let main = repo.begin("SessionStart-startup");
    repo.wait_for_pid("pid");
    repo.worktree("w").send("PostToolUse-EnterWorktree").assert_silent();
    repo.home().write("go", "");
    repo.finish(main).assert_silent();
}
