//! Which turn, and which checkout, a change belongs to.

use serde_json::json;

use super::{assert_skipped, check};
use crate::support::{LINT, Repo, assert_has};

fn skipping_idle() -> Repo {
    let repo = Repo::new(&format!("{LINT}[stop]\nskip-idle = true\nmax-blocks = 3"));
    repo.start();
    repo.prompt("go");
    repo
}

#[test]
fn the_users_edit_between_turns_makes_no_idle_turn_busy() {
    let repo = skipping_idle();
    repo.stop().assert_silent();
    repo.write("a.txt", "BROKEN half-way").prompt("what does this do?");
    assert_skipped(&repo);
}

#[test]
fn every_agents_prompt_starts_a_turn() {
    for (agent, stop, prompt) in [
        ("codex", "codex/Stop", json!({ "hook_event_name": "UserPromptSubmit" })),
        ("gemini", "gemini/AfterAgent", json!({ "hook_event_name": "BeforeAgent" })),
        ("copilot", "copilot/agentStop", json!({ "stopReason": null, "prompt": "why?" })),
    ] {
        let repo = skipping_idle();
        let send = |fields| repo.hook(agent, &repo.payload(stop, fields));
        send(json!({})).assert_silent();
        repo.write("a.txt", "BROKEN half-way");
        send(prompt).assert_silent();
        send(json!({})).assert_silent();
    }
}

#[test]
fn the_work_of_an_interrupted_turn_is_still_due() {
    let repo = skipping_idle();
    repo.write("a.txt", "BROKEN").prompt("never mind, what does this do?");
    repo.stop().block();
}

#[test]
fn a_question_gets_no_reminder_of_a_failure() {
    let repo = skipping_idle();
    repo.write("a.txt", "BROKEN").stop().block();
    repo.stop_again().notice();
    repo.prompt("a question");
    assert_skipped(&repo);
}

#[test]
fn a_worktree_that_the_agent_has_left_is_checked() {
    let main = skipping_idle();
    let worktree = main.worktree("w");
    worktree.send("PostToolUse-EnterWorktree");
    worktree.write("a.txt", "BROKEN");
    assert_has(main.stop().block(), &["worktrees/w", "a.txt:BROKEN"]);
}

#[test]
fn the_repair_of_an_ignored_file_is_seen() {
    let repo = Repo::new(&(check("state", "test -e ok.ignored", "") + "[stop]\nmax-blocks = 3"));
    repo.write("a.txt", "edited").stop().block();
    repo.write("ok.ignored", "").stop_again().assert_silent();
}

#[test]
fn losing_the_sessions_file_does_not_block_for_ever() {
    let repo = skipping_idle();
    repo.write("a.txt", "BROKEN").stop().block();
    let blocks = (0..5).map(|attempt| {
        repo.sh("rm -r .git/checkrein");
        repo.write("a.txt", format!("BROKEN {attempt}")).stop_again().is_block()
    });
    assert_eq!(blocks.collect::<Vec<_>>(), [true, true, false, false, false]);
}
