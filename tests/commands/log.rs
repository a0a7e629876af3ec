//! `checkrein log`.

use std::fs;
use std::os::unix::fs::MetadataExt;

use insta::assert_snapshot;

use crate::support::{LINT, Repo};

fn project() -> Repo {
    let setup = "[[setup]]\nname = 'tools'\nrun = 'true'\ninputs = ['b.txt']\n";
    Repo::new(&format!("{setup}{LINT}[[deny]]\ncommands = ['npm']\ninstead = 'pnpm'\n"))
}

#[test]
fn it_tells_a_sessions_story() {
    let repo = project();
    repo.start();
    repo.bash("npm ci");
    repo.write("a.txt", "BROKEN").stop();
    repo.stop_again();
    repo.write("a.txt", "fine").stop();
    repo.stop();
    repo.send("Stop-plan");
    repo.send("SessionStart-compact");
    repo.worktree("w").send("PostToolUse-EnterWorktree");
    assert_snapshot!(repo.checkrein(&["log"]).exits(0), @"
    [time] claude  setup ran [took]  tools: it has not completed here yet
    [time] claude  guard denied [took]  This repository does not allow `npm`. Run `pnpm install --frozen-lockfile` instead of `npm ci`.
    [time] claude  check failed [took]  lint: exit status 1
    [time] claude  stop  blocked [took]  1 check failed
    [time] claude  stop  gave-up [took]  the agent stopped without changing a file after a check failed, and the check was not run again.
    [time] claude  check passed [took]  lint: 1 change
    [time] claude  check cached [took]  lint: already passed on this content
    [time] claude  stop  skipped [took]  plan mode
    [time] claude  setup skipped [took]  tools: up to date
    [time] claude  setup ran [took]  tools: it has not completed here yet (in /project/.claude/worktrees/w)
    ");
}

#[test]
fn json_has_its_documented_shape() {
    let repo = project();
    repo.bash("npm i");
    repo.start();
    assert_snapshot!(repo.checkrein(&["log", "-n", "1", "--json"]).exits(0), @r#"
    {
      "entries": [
        {
          "agent": "claude",
          "checkout": "/project",
          "duration_ms": 0,
          "job": "setup",
          "name": "tools",
          "outcome": "ran",
          "reason": "it has not completed here yet",
          "time": "[time]"
        }
      ]
    }
    "#);
}

#[test]
fn a_command_that_passes_starts_no_process_and_writes_nothing() {
    let repo = project();
    repo.start();
    repo.prompt("go");
    repo.bash("ls");
    repo.program("git", "record git");
    let state = || repo.sh("find .git/checkrein -type f -exec grep -H '' {} +");
    let before = state();
    repo.bash("ls -la | grep npm").assert_silent();
    assert_eq!(state(), before);
    repo.assert_nothing_ran();
}

#[test]
fn the_journal_is_private_and_bounded() {
    let repo = project();
    repo.bash("npm i");
    let journal = repo.path(".git/checkrein/events.jsonl");
    assert_eq!(fs::metadata(&journal).unwrap().mode() & 0o077, 0);

    let line = repo.read(".git/checkrein/events.jsonl");
    let full = line.repeat(10) + &"a line cut sho".repeat(1_200_000) + "\n";
    for _ in 0..3 {
        fs::write(&journal, &full).unwrap();
        repo.bash("npm test");
    }
    let log = repo.checkrein(&["log", "--json", "-n", "9999"]).json();
    assert_eq!(log["entries"].as_array().unwrap().len(), 11);
}
