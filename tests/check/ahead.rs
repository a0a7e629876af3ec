//! Checks that run while the agent works.

use super::check;
use super::only_new::{SUITE, failing_with};
use crate::support::{Repo, assert_has, wait_until};

/// It reads the file, then waits for as long as `~/hold` exists.
fn project() -> Repo {
    let run = r#"seen=$(cat a.txt); record "$seen"; echo $PPID > ~/parent; echo $$ > ~/pid
        while test -e ~/hold; do sleep 0.01; done; test -e ok.ignored || ! echo "$seen" | grep BROKEN"#;
    let repo = Repo::new(&check("test", run, "ahead = true\nfiles = ['a.txt']"));
    repo.start();
    repo
}

pub fn wait_until_idle(repo: &Repo) {
    let lock = || std::fs::File::open(repo.root.join(".git/checkrein/ahead.lock"));
    wait_until("the background process ends", || {
        lock().map_or(true, |file| file.try_lock_shared().is_ok())
    });
}

/// The agent edits the file, and runs some tests.
pub fn edit_and_test(repo: &Repo, text: &str) {
    repo.edit("a.txt", text).assert_silent();
    repo.after_bash("make test 2>&1 | tail").assert_silent();
}

/// Starts a run that goes on until `release`, and returns its process.
fn start_held(repo: &Repo, text: &str) -> String {
    repo.home().write("hold", "");
    edit_and_test(repo, text);
    repo.wait_for_pid("pid")
}

fn release(repo: &Repo) {
    repo.sh("rm ~/hold");
}

#[test]
fn the_stop_reuses_a_pass_and_confirms_a_failure() {
    let repo = project();
    for (text, runs) in [("fine", 1), ("BROKEN", 2)] {
        edit_and_test(&repo, text);
        wait_until_idle(&repo);
        repo.bash("git diff | grep x").assert_silent();
        assert_eq!(repo.stop().is_block(), text == "BROKEN");
        assert_eq!(repo.records(), vec![text; runs]);
    }
    assert_has(
        repo.checkrein(&["log"]).success(),
        &["ahead passed", "ahead failed", "stop  waited"],
    );
}

#[test]
fn a_stop_in_mid_run_joins_it() {
    let repo = project();
    start_held(&repo, "fine");
    assert_has(repo.checkrein(&["doctor"]).stdout, &["in the background: `test`"]);
    let stop = repo.with_env("CHECKREIN_TRACE", repo.top.join("home/trace")).begin("Stop");
    wait_until("the stop joins", || {
        repo.home().exists("trace") && repo.home().read("trace").contains("joining")
    });
    release(&repo);
    repo.finish(stop).assert_silent();
    assert_eq!(repo.records(), ["fine"]);
}

#[test]
fn a_bad_edit_after_a_good_one_is_blocked() {
    let repo = project();
    let pid = start_held(&repo, "fine");
    repo.edit("a.txt", "BROKEN");
    repo.wait_for_end_of(&pid);
    release(&repo);
    repo.stop().block();
    assert_has(repo.checkrein(&["log"]).success(), &["cancelled"]);

    edit_and_test(&repo, "fine");
    wait_until_idle(&repo);
    repo.write("a.txt", "BROKEN with no event").stop().block();
}

#[test]
fn nothing_starts_until_the_agent_has_run_tests_on_this_very_content() {
    let repo = project();
    repo.edit("a.txt", "half made").assert_silent();
    for command in [
        "./change",
        "mkdir test",
        "make test && ./change",
        "pytest; echo x > a.txt",
        "cd .. && pytest",
        "pytest --collect-only",
    ] {
        repo.after_bash(command).assert_silent();
    }
    let failed = serde_json::json!({ "hook_event_name": "PostToolUseFailure", "tool_input": { "command": "pytest" } });
    repo.hook("claude", &repo.payload("claude/PostToolUse-Bash", failed)).assert_silent();
    wait_until_idle(&repo);
    repo.assert_nothing_ran();
    repo.after_bash("uv run pytest -k one > /tmp/out; tail /tmp/out").assert_silent();
    wait_until_idle(&repo);
    assert_eq!(repo.records(), ["half made"]);
}

#[test]
fn our_run_has_ended_before_the_agents_command_starts() {
    let repo = project();
    let pid = start_held(&repo, "fine");
    repo.bash("make test").assert_silent();
    let status = std::fs::read_to_string(format!("/proc/{pid}/stat"));
    assert!(status.is_err() || status.unwrap().contains(") Z "));
    release(&repo);
    repo.after_bash("make test").assert_silent();
    wait_until_idle(&repo);
    assert_eq!(repo.records(), ["fine", "fine"]);
}

#[test]
fn the_earlier_run_is_made_ahead_too() {
    let repo = failing_with(&check("test", SUITE, "ahead = true"));
    repo.edit("b.txt", "fine");
    repo.after_bash("pytest");
    wait_until_idle(&repo);
    assert_eq!(repo.records(), ["my project", "copy"]);
    assert_has(repo.stop().notice(), &["already failing"]);
    repo.assert_nothing_ran();
}

#[test]
fn no_check_outlives_the_session_an_uninstall_or_a_kill() {
    let endings: [fn(&Repo); 3] = [
        |repo| repo.send("SessionEnd").assert_silent(),
        |repo| assert_has(repo.checkrein(&["uninstall"]).success(), &["the background run"]),
        |repo| drop(repo.sh("kill -s KILL $(cat ~/parent)")),
    ];
    for end in endings {
        let repo = project();
        let pid = start_held(&repo, "fine");
        end(&repo);
        repo.wait_for_end_of(&pid);
        wait_until_idle(&repo);
    }
}

#[test]
fn nothing_starts_beside_a_command_that_went_to_the_background() {
    let repo = project();
    let input =
        serde_json::json!({ "tool_input": { "command": "make test", "run_in_background": true } });
    repo.write("a.txt", "fine")
        .hook("claude", &repo.payload("claude/PostToolUse-Bash", input))
        .assert_silent();
    wait_until_idle(&repo);
    repo.assert_nothing_ran();
}
