//! Who hears of a failed step, and how the prompt block lifts.

use insta::assert_snapshot;

use super::{AT_ROOT, INSTALL, project, ran_at, step};
use crate::support::{Repo, assert_has};

fn failed_start() -> Repo {
    let repo = project(&format!("{INSTALL}{}", step("later", "record later", "")));
    repo.home().write("offline", "no network\n");
    repo.start();
    assert_eq!(repo.records(), [AT_ROOT], "later steps do not run");
    repo
}

#[test]
fn the_user_and_the_agent_get_the_cause_and_the_retry_command() {
    let reply = project(&step("dependencies", "echo no network; exit 7", "")).start();
    assert_snapshot!(reply.notice(), @"
    checkrein: Setup step `dependencies` failed (exit status 7).
    $ echo no network; exit 7
    no network
    Full log: /project/.cache/checkrein/logs/setup-dependencies.log
    Retry with `checkrein setup`.
    Prompts are blocked until it succeeds. Put [skip setup] in a prompt to go on without it.
    ");
    assert_has(reply.context(), &["exit status 7", "no network", "`checkrein setup`"]);
}

#[test]
fn each_prompt_retries_until_the_step_succeeds() {
    let repo = failed_start();
    for _ in 0..2 {
        assert_has(repo.prompt("go").block(), &["no network", "[skip setup]"]);
        assert_eq!(repo.records(), [AT_ROOT]);
    }
    repo.sh("rm ~/offline");
    assert_has(repo.prompt("go").context(), &["succeeded"]);
    repo.prompt("go").assert_silent();
    assert_eq!(repo.records(), [AT_ROOT, "later"]);
}

#[test]
fn a_setup_by_hand_lifts_the_block() {
    let repo = failed_start();
    repo.sh("rm ~/offline; checkrein setup");
    repo.records();
    assert!(!repo.prompt("go").is_block());
    repo.assert_nothing_ran();
}

#[test]
fn skip_setup_lifts_the_block_for_that_session_only() {
    let repo = failed_start();
    repo.prompt("[skip setup] fix the install").assert_silent();
    repo.send("SessionStart-compact");
    repo.prompt("go on").assert_silent();

    let other = repo.in_session("other");
    other.start();
    other.prompt("go").block();
}

#[test]
fn nothing_but_a_users_prompt_is_ever_blocked() {
    let repo = failed_start();
    for event in ["UserPromptSubmit-task-notification", "PreToolUse-Bash", "CwdChanged", "Stop"] {
        assert_eq!(ran_at(&repo, event), [""; 0], "{event}");
    }
}

#[test]
fn removing_the_step_lifts_the_block() {
    let repo = failed_start();
    assert!(!repo.write("checkrein.toml", "").prompt("go").is_block());
}

#[test]
fn compaction_neither_repeats_nor_retells_a_failed_optional_step() {
    let repo =
        project(&step("tools", "record tools; false", "optional = true\ninputs = ['lock.json']"));
    repo.start().notice();
    assert_eq!(ran_at(&repo, "SessionStart-compact"), [""; 0]);
    repo.send("SessionStart-resume").notice();
    assert_eq!(repo.records(), ["tools"]);
}

#[test]
fn a_step_past_its_timeout_fails_with_that_cause() {
    assert_has(
        project(&step("a", "sleep 600", "timeout = '100ms'")).start().context(),
        &["timed out"],
    );
}
