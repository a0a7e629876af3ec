//! When a step runs again.

use super::{AT_ROOT, INSTALL, project, ran_at, ran_at_start, step};
use crate::support::Repo;

#[test]
fn a_fresh_clone_is_installed_once() {
    let origin = project(INSTALL);
    origin.start();
    origin.sh("git clone -q . ../clone");
    let clone = origin.started_at("../clone");
    assert_eq!(ran_at_start(&clone), ["install clone"]);
    for event in ["SessionStart-compact", "SessionStart-resume", "SessionStart-clear", "CwdChanged"]
    {
        assert_eq!(ran_at(&clone, event), [""; 0]);
    }
    clone.write("a.txt", "other work").commit().sh("touch lock.json");
    assert_eq!(ran_at_start(&clone.in_session("next")), [""; 0]);
}

#[test]
fn a_change_in_inputs_outputs_or_definition_installs_again() {
    for change in [
        "echo 2 > lock.json",
        "rm lock.json",
        "mkdir web; touch web/lock.json",
        "rm -r node_modules",
        "echo \"env = { A = '1' }\" >> checkrein.toml",
        "echo garbage > .git/checkrein/stamps.json",
    ] {
        let repo = project(INSTALL);
        repo.start();
        repo.sh(change);
        assert_eq!(ran_at(&repo, "SessionStart-startup"), [AT_ROOT], "{change}");
    }
}

#[test]
fn ignored_files_are_no_inputs() {
    let repo = project(INSTALL);
    repo.start();
    assert_eq!(ran_at_start(repo.write("node_modules/zod/lock.json", "")), [""; 0]);
}

#[test]
fn a_killed_install_leaves_neither_stamp_nor_lock() {
    let run = "record install; test ! -e ~/hang || { echo $$ > ~/pid; until test -e ~/go; do sleep 0.01; done; }";
    let repo = project(&step("a", run, "inputs = ['lock.json']"));
    repo.start();
    repo.home().write("hang", "");
    let mut hook = repo.write("lock.json", "2").begin("SessionStart-startup");
    let install = repo.wait_for_pid("pid");
    hook.kill().unwrap();
    hook.wait().unwrap();

    // The inputs are those of the last success again, but the install was left half done.
    repo.sh("rm ~/hang; printf 1 > lock.json");
    assert_eq!(ran_at_start(&repo), ["install"]);
    repo.home().write("go", "");
    repo.wait_for_end_of(&install);
}

#[test]
fn the_stamp_is_of_the_inputs_as_the_step_left_them() {
    let run = "record install; echo more >> lock.json; touch new.json";
    let repo = project(&step("a", run, "inputs = ['*.json']"));
    assert_eq!(ran_at_start(&repo), ["install"]);
    assert_eq!(ran_at_start(&repo), [""; 0]);
}

#[test]
fn a_step_without_inputs_runs_at_every_start_and_no_other_event() {
    let repo = project(&step("a", "record run", ""));
    assert_eq!(ran_at_start(&repo), ["run"]);
    assert_eq!(ran_at(&repo, "SessionStart-compact"), ["run"]);
    assert_eq!(ran_at(&repo, "CwdChanged"), [""; 0]);
    assert_eq!(ran_at(&repo, "SubagentStart-worktree"), [""; 0]);
}

#[test]
fn a_loud_success_says_nothing() {
    Repo::new(&step("a", "yes | head -c 1000000; yes | head -c 9999 >&2", ""))
        .start()
        .assert_silent();
}

#[test]
fn a_question_gets_end_of_input() {
    let repo = Repo::new(&step("a", r#"read -r answer || record "no answer""#, ""));
    assert_eq!(ran_at_start(&repo), ["no answer"]);
}

#[test]
fn steps_run_in_order_with_their_dir_and_env() {
    let second = step("b", r#"record "${PWD##*/}" "$MODE""#, "dir = 'web'\nenv = { MODE = 'dev' }");
    let repo = Repo::new(&(step("a", "mkdir web; record first", "") + &second));
    assert_eq!(ran_at_start(&repo), ["first", "web dev"]);
}

#[test]
fn checkrein_skip_turns_off_one_step_or_all() {
    let repo = Repo::new(&(step("a", "record a", "") + &step("b", "record b", "")));
    assert_eq!(ran_at_start(&repo.with_env("CHECKREIN_SKIP", "setup")), [""; 0]);
    assert_eq!(ran_at_start(&repo.with_env("CHECKREIN_SKIP", "a")), ["b"]);
}
