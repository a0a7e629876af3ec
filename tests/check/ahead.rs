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

/// Starts a run that goes on until `release`, and returns its process.
fn start_held(repo: &Repo, text: &str) -> String {
    repo.home().write("hold", "");
    repo.edit("a.txt", text).assert_silent();
    repo.wait_for_pid("pid")
}

fn release(repo: &Repo) {
    repo.sh("rm ~/hold");
}

#[test]
fn the_stop_reuses_a_pass_and_a_failure() {
    let repo = project();
    for text in ["fine", "BROKEN"] {
        repo.edit("a.txt", text).assert_silent();
        wait_until_idle(&repo);
        repo.bash("git diff | grep x").assert_silent();
        assert_eq!(repo.stop().is_block(), text == "BROKEN");
        assert_eq!(repo.records(), [text]);
    }
    assert_has(
        repo.checkrein(&["log"]).success(),
        &["ahead passed", "ahead failed", "stop  waited"],
    );
}

#[test]
fn a_stop_in_mid_run_joins_it() {
    let repo = project();
    start_held(&repo, "BROKEN");
    assert_has(repo.checkrein(&["doctor"]).stdout, &["in progress: `test`"]);
    let stop = repo.with_env("CHECKREIN_TRACE", repo.top.join("home/trace")).begin("Stop");
    wait_until("the stop joins", || {
        repo.home().exists("trace") && repo.home().read("trace").contains("joining")
    });
    release(&repo);
    assert_has(repo.finish(stop).block(), &["BROKEN"]);
    assert_eq!(repo.records(), ["BROKEN"]);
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

    repo.edit("a.txt", "fine");
    wait_until_idle(&repo);
    repo.write("a.txt", "BROKEN with no event").stop().block();
}

#[test]
fn a_burst_of_edits_costs_at_most_two_runs() {
    let repo = project();
    // A slow machine may pause between two edits, and each pause rightly costs one more run.
    let mut pauses = 0;
    for number in 0..20 {
        let started = std::time::Instant::now();
        repo.edit("a.txt", &number.to_string()).assert_silent();
        pauses += usize::from(started.elapsed().as_millis() > 100);
    }
    wait_until_idle(&repo);
    let runs = repo.records();
    assert!(runs.last().is_some_and(|last| last == "19") && runs.len() <= 2 + pauses, "{runs:?}");
    repo.stop().assert_silent();
    repo.assert_nothing_ran();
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
fn a_failure_found_ahead_is_not_believed_after_a_command_an_edit_or_a_prompt() {
    let events: [fn(&Repo); 3] = [
        |repo| drop(repo.bash("./repair")),
        |repo| drop(repo.edit("ok.ignored", "")),
        |repo| drop(repo.prompt("go")),
    ];
    for event in events {
        let repo = project();
        repo.edit("a.txt", "BROKEN");
        wait_until_idle(&repo);
        event(repo.write("ok.ignored", ""));
        repo.stop().assert_silent();
    }
}

#[test]
fn the_earlier_run_is_made_ahead_too() {
    let repo = failing_with(&check("test", SUITE, "ahead = true"));
    repo.edit("b.txt", "fine");
    wait_until_idle(&repo);
    assert_eq!(repo.records(), ["my project", "copy"]);
    assert_has(repo.stop().notice(), &["already failing"]);
    repo.assert_nothing_ran();
}

#[test]
fn no_check_outlives_the_session_an_uninstall_or_a_kill() {
    let endings: [fn(&Repo); 3] = [
        |repo| repo.send("SessionEnd").assert_silent(),
        |repo| assert_has(repo.checkrein(&["uninstall"]).success(), &["the run ahead"]),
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
