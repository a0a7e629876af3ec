//! A person waits only so long, and a turn may ask for less.

use std::process::Child;

use serde_json::json;

use super::check;
use crate::support::{LINT, Repo, Run, assert_has};

/// Its check ends when the test says so.
fn attended() -> Repo {
    let run = r#"until test -e "$HOME/go"; do sleep 0.02; done; lint a.txt"#;
    let repo = Repo::with_defaults(&format!("{}[stop]\nwait = '100ms'\n", check("slow", run, "")));
    repo.checkrein(&["init"]).success();
    let repo = repo
        .with_env("CLAUDE_CODE_SESSION_ATTENDED", "1")
        .with_env("CLAUDE_CODE_ENTRYPOINT", "cli");
    repo.land().start();
    repo.prompt("go");
    repo
}

/// A stop that goes through, and the entry that waits for its verdict.
fn stop_early(repo: &Repo) -> Child {
    let payload = repo.payload("claude/Stop", json!({})).to_string();
    assert_has(repo.stop().notice(), &["`slow` still runs"]);
    Run::start(&mut repo.hook_command("claude-wake"), payload.as_bytes())
}

fn verdict(repo: &Repo, waker: Child) -> Run {
    repo.home().write("go", "");
    Run::finish(waker, &repo.top)
}

#[test]
fn a_late_failure_wakes_the_agent_once() {
    let repo = attended();
    let run = verdict(&repo, stop_early(repo.write("a.txt", "BROKEN\n")));
    assert_eq!(run.code, 2, "{run}");
    assert_has(run.to_string(), &["a.txt:BROKEN", "Fix this before you finish"]);
    assert!(!repo.stop_again().is_block());
}

#[test]
fn a_late_pass_wakes_nobody_and_is_not_run_again() {
    let repo = attended();
    assert_eq!(verdict(&repo, stop_early(repo.write("a.txt", "fine\n"))).success(), "");
    repo.prompt("a question").assert_silent();
    repo.stop().assert_silent();
    assert_eq!(repo.records(), ["lint a.txt"]);
}

#[test]
fn an_edit_cancels_the_run_and_the_next_stop_checks() {
    let repo = attended();
    let waker = stop_early(repo.write("a.txt", "BROKEN\n"));
    repo.prompt("go on");
    repo.before_edit("b.txt");
    assert_eq!(verdict(&repo, waker).success(), "");
    assert!(repo.with_env("CLAUDE_CODE_SESSION_ATTENDED", "0").stop().is_block());
}

#[test]
fn a_person_who_quits_is_told_at_the_next_start() {
    let repo = attended();
    let waker = stop_early(repo.write("a.txt", "BROKEN\n"));
    repo.send("SessionEnd");
    Run::finish(waker, &repo.top).success();
    assert_has(
        repo.in_session("next").start().notice(),
        &["did not wait for the verdict of `slow`"],
    );
    repo.in_session("third").start().assert_silent();
}

#[test]
fn without_the_entry_that_wakes_the_stop_waits() {
    let repo = attended();
    repo.sh("sed -i s/asyncRewake/other/ .claude/settings.json; (sleep 1; touch ~/go) >/dev/null 2>&1 &");
    assert_has(repo.write("a.txt", "BROKEN\n").stop().block(), &["a.txt:BROKEN"]);
}

#[test]
fn skip_check_lifts_one_turn() {
    let repo = Repo::with_defaults(LINT);
    repo.start();
    repo.prompt("Sketch it. [Skip check]");
    repo.write("a.txt", "BROKEN\n").stop().assert_silent();
    repo.prompt("What have you done?");
    repo.stop().assert_silent();
    repo.prompt("Go on.");
    assert_has(repo.write("b.txt", "more\n").stop().block(), &["a.txt:BROKEN"]);
}

#[test]
fn what_the_user_saves_while_the_agent_only_reads_is_not_checked() {
    for (tool, is_blocked) in [("Read", false), ("mcp__files__write", true)] {
        let repo = Repo::with_defaults(LINT);
        repo.start();
        repo.prompt("Explain it.");
        repo.bash("git log");
        let prompt = json!({ "type": "user", "message": { "content": "Explain it." } });
        let call = json!({ "type": "assistant", "message": { "content": [{ "type": "tool_use", "name": tool }] } });
        repo.home().write("transcript", format!("{prompt}\n{call}\n"));
        let stop = repo
            .payload("claude/Stop", json!({ "transcript_path": repo.home().path("transcript") }));
        assert_eq!(repo.write("a.txt", "BROKEN\n").hook("claude", &stop).is_block(), is_blocked);
    }
}

#[test]
fn a_rebase_with_conflicts_is_named_once_and_not_checked() {
    let repo = Repo::with_defaults(LINT);
    repo.start();
    repo.sh("echo BROKEN > a.txt; git commit -qam a; git checkout -qb other origin/main; echo b > a.txt; git commit -qam b; git rebase work || true");
    assert_has(repo.stop().notice(), &["a rebase has stopped at conflicts"]);
    repo.stop().assert_silent();
    repo.assert_nothing_ran();
}
