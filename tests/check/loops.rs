//! When a stop goes through unchecked.

use insta::assert_snapshot;
use serde_json::json;

use super::assert_skipped;
use crate::support::{LINT, Repo, assert_has};

fn with_stop_rules(rules: &str) -> Repo {
    Repo::new(&format!("{LINT}[stop]\n{rules}\n"))
}

#[test]
fn three_failing_repairs_are_blocked_three_times_and_then_the_user_is_told() {
    let repo = with_stop_rules("max-blocks = 3");
    for turn in 0..2 {
        repo.write("a.txt", format!("BROKEN {turn}")).stop().block();
        repo.write("a.txt", "BROKEN twice").stop_again().block();
        repo.write("a.txt", "BROKEN thrice").stop_again().block();
        repo.write("a.txt", "BROKEN still").records();
        assert_has(repo.stop_again().notice(), &["repair was not checked"]);
        repo.assert_nothing_ran();
    }
}

#[test]
fn an_answer_in_words_only_is_blocked_once() {
    let repo = with_stop_rules("max-blocks = 3");
    repo.write("a.txt", "BROKEN").stop().block();
    assert_snapshot!(repo.stop_again().notice(), @"checkrein: `lint` still fails, and the agent changed nothing. Run `checkrein check` to see where it stands.");
    assert_eq!(repo.records().len(), 2);
}

#[test]
fn a_repair_is_checked_while_blocks_remain() {
    let repo = with_stop_rules("max-blocks = 2");
    repo.write("a.txt", "BROKEN").stop().block();
    repo.write("a.txt", "fixed").stop_again().assert_silent();
    assert_eq!(repo.records().len(), 2);
}

#[test]
fn an_unchecked_repair_is_told_unless_the_agent_checked_it_itself() {
    let repo = Repo::new(LINT);
    repo.write("a.txt", "BROKEN").stop().block();
    assert_snapshot!(repo.write("a.txt", "fixed").stop_again().notice(), @"checkrein: the agent's repair was not checked. Run `checkrein check` to see where it stands.");
    repo.checkrein(&["check"]).success();
    repo.stop_again().assert_silent();
}

#[test]
fn a_count_that_cannot_be_stored_ends_the_blocking() {
    let repo = with_stop_rules("max-blocks = 3");
    repo.write(".git/checkrein", "a file in the way").write("a.txt", "BROKEN").stop().block();
    assert_has(repo.write("a.txt", "BROKEN again").stop_again().notice(), &["not checked"]);
}

#[test]
fn skip_idle_spares_a_turn_that_changed_nothing() {
    let repo = with_stop_rules("skip-idle = true");
    repo.write("a.txt", "BROKEN before the session").start();
    assert_skipped(&repo);

    repo.write("b.txt", "the agent's work").send("SessionStart-compact");
    repo.stop().block();
    repo.records();
    assert_skipped(&repo);
}

#[test]
fn skip_idle_does_not_blame_the_agent_for_what_setup_wrote() {
    let setup = "[[setup]]\nname = 's'\nrun = 'echo generated > lock.txt'\n";
    let repo = Repo::new(&format!("{setup}{LINT}[stop]\nskip-idle = true\n"));
    repo.write("a.txt", "BROKEN before the session").start();
    assert_skipped(&repo);
}

#[test]
fn skip_idle_checks_a_session_whose_start_it_missed() {
    let repo = with_stop_rules("skip-idle = true");
    repo.write("a.txt", "BROKEN").bash("ls");
    repo.stop().block();
}

#[test]
fn plan_mode_and_running_subagents_defer_the_check_but_a_dev_server_does_not() {
    let repo = Repo::new(LINT);
    repo.write("a.txt", "BROKEN");
    repo.send("Stop-plan").assert_silent();
    repo.send("Stop-background-subagent").assert_silent();
    repo.assert_nothing_ran();
    repo.send("Stop-background-shell").block();
}

#[test]
fn a_subagent_is_checked_in_its_own_worktree() {
    let main = Repo::new(LINT);
    main.start();
    let worktree = main.worktree("agent");
    worktree.send("SubagentStart-worktree");
    worktree.write("a.txt", "BROKEN").send("SubagentStop-worktree").block();
    let again =
        worktree.payload("claude/SubagentStop-worktree", json!({ "stop_hook_active": true }));
    assert_has(worktree.hook("claude", &again).notice(), &["was not run again"]);
    assert_skipped(&main);
}

#[test]
fn a_subagent_that_shares_its_parents_checkout_is_not_checked() {
    let main = Repo::new(LINT);
    main.start();
    let worktree = main.worktree("w");
    worktree.send("PostToolUse-EnterWorktree");
    for shared in [&main, &worktree] {
        shared.write("a.txt", "BROKEN").send("SubagentStart-worktree");
        shared.send("SubagentStop-worktree").assert_silent();
        shared.send("SubagentStop-compaction").assert_silent();
    }
    main.assert_nothing_ran();
    assert_has(main.write("a.txt", "fine").stop().block(), &["You also worked in"]);
}
