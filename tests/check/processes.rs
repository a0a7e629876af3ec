//! Nothing that a check starts outlives the hook or makes it wait.

use std::fs;

use super::check;
use crate::support::{Repo, assert_has};

const FINGERPRINT: &str = ".cache/checkrein/fingerprint";
/// Has a child that ignores SIGTERM, and itself exits 0 on it.
const HANG: &str = "(trap '' TERM; exec sleep 600) & trap 'exit 0' TERM; echo $! > ~/pid; wait";

fn changed(config: &str) -> Repo {
    let repo = Repo::new(config);
    repo.write("a.txt", "edited");
    repo
}

#[test]
fn a_hanging_check_is_a_timeout_even_if_it_then_exits_0() {
    let repo = changed(&check("hang", HANG, "timeout = '1s'"));
    assert_has(repo.stop().block(), &["`hang` failed (timed out after 1s)"]);
    repo.wait_for_end_of(&repo.wait_for_pid("pid"));
    assert!(!repo.exists(FINGERPRINT));
}

#[test]
fn a_signal_to_the_hook_ends_its_children_and_stores_nothing() {
    for signal in ["TERM", "INT", "HUP"] {
        let repo = changed(&(check("quick", "true", "") + &check("hang", HANG, "")));
        let hook = repo.begin("Stop");
        let grandchild = repo.wait_for_pid("pid");
        repo.signal(&hook, signal);
        repo.finish(hook).assert_silent();
        repo.wait_for_end_of(&grandchild);
        assert!(!repo.exists(FINGERPRINT));
    }
}

#[test]
fn a_child_in_a_group_of_its_own_is_ended_too() {
    let repo = changed(&check("a", "bash -c 'set -m; sleep 600 & echo $! > ~/pid'", ""));
    repo.stop().assert_silent();
    if cfg!(target_os = "linux") {
        repo.wait_for_end_of(&repo.wait_for_pid("pid"));
    }
}

#[test]
fn reading_stdin_or_leaving_a_daemon_causes_no_wait() {
    let repo = changed(&check("a", "cat; sleep 600 & echo $! > ~/pid", ""));
    repo.stop().assert_silent();
    repo.wait_for_end_of(&repo.wait_for_pid("pid"));
    assert!(repo.exists(FINGERPRINT));
}

#[test]
fn a_hundred_megabytes_of_output_is_a_pass_with_a_bounded_log() {
    let repo =
        changed(&check("loud", "echo first; yes chatter | head -c 100000000; echo last", ""));
    repo.stop().assert_silent();
    let log = fs::read(repo.path(".cache/checkrein/logs/check-loud.log")).unwrap();
    assert!(log.len() < 16 << 20 && log.starts_with(b"first\n") && log.ends_with(b"last\n"));
}

#[test]
#[cfg(debug_assertions)]
fn when_the_hooks_time_runs_out_it_reports_what_did_not_finish() {
    let repo = changed(&check("hang", HANG, "timeout = '2h'"));
    let reason = repo.with_env("CHECKREIN_TEST_TIME_LIMIT", "1s").stop().block();
    assert_has(reason, &["`hang`", "did not finish", "55 minutes"]);
}
