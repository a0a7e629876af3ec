//! Gemini forgets that a turn was continued, and does not always await its start hook.

use serde_json::json;

use super::{project, shape};
use crate::support::{Reply, Repo, assert_has};

/// `stop_hook_active` is false, as it is after any tool call.
fn stop(repo: &Repo, prompt: &str, response: &str) -> Reply {
    let fields = json!({ "prompt": prompt, "prompt_response": response });
    repo.hook("gemini", &repo.payload("gemini/AfterAgent", fields))
}

fn shell(repo: &Repo, command: &str, folder: &str) -> Reply {
    let fields = json!({ "tool_input": { "command": command, "dir_path": folder } });
    repo.hook("gemini", &repo.payload("gemini/BeforeTool", fields))
}

#[test]
fn a_growing_response_to_the_same_prompt_is_the_same_turn() {
    let repo = project(&["gemini"]);
    stop(&repo, "go", "done").block();
    assert_has(
        stop(repo.write("a.txt", "BROKEN 2"), "go", "done, again").notice(),
        &["not checked"],
    );
    stop(&repo, "go", "done").block();
    stop(&repo, "another prompt", "done, again").block();
}

#[test]
fn max_blocks_holds_across_tool_calls() {
    let repo = project(&["gemini"]);
    repo.write(
        "checkrein.toml",
        repo.read("checkrein.toml").replace("max-blocks = 1", "max-blocks = 3"),
    );
    let is_blocked = |turn: usize| {
        let repo = repo.write("a.txt", format!("BROKEN {turn}"));
        stop(repo, "go", &"done ".repeat(turn)).is_block()
    };
    assert_eq!([0, 1, 2, 3].map(is_blocked), [true, true, true, false]);
}

#[test]
fn with_nowhere_to_count_it_is_told_and_never_blocked() {
    let repo = project(&["gemini"]);
    repo.sh("rm -r .git/checkrein; touch .git/checkrein");
    assert_has(stop(&repo, "go", "done").notice(), &["a.txt:BROKEN", "was not blocked"]);
}

#[test]
fn a_denial_is_at_the_top_level() {
    let reply = shell(&project(&["gemini"]), "npm i", "");
    assert_eq!(shape(&reply.json), ["decision", "reason"]);
    assert_eq!(reply.json["decision"], "deny");
}

#[test]
fn a_command_that_beats_the_start_hook_runs_setup_itself() {
    let repo = project(&["gemini"]);
    shell(&repo, "ls", "").assert_silent();
    assert_eq!(repo.records(), ["install"]);
    repo.worktree("w");
    shell(&repo, "ls", ".claude/worktrees/w").assert_silent();
    assert_eq!(repo.records(), ["install"]);
}

#[test]
fn the_first_command_waits_for_a_start_that_is_under_way() {
    let run = "echo $$ > ~/pid; until test -e ~/go; do sleep 0.01; done; record install";
    let repo = Repo::new(&format!("[[setup]]\nname = 'a'\nrun = '{run}'\n"));
    std::thread::scope(|scope| {
        scope.spawn(|| repo.hook("gemini", &repo.payload("gemini/SessionStart", json!({}))));
        repo.wait_for_pid("pid");
        scope.spawn(|| {
            shell(&repo, "ls", "").assert_silent();
            repo.sh("record command");
        });
        let mut manual = repo.spawn_until_line(&["check"], "waiting");
        repo.home().write("go", "");
        manual.wait().unwrap();
    });
    assert_eq!(repo.records(), ["install", "command"]);
}

#[test]
fn a_path_is_judged_as_gemini_will_correct_it() {
    let repo = Repo::new("[[deny]]\nedits = ['/sub/gen.txt']");
    repo.write("sub/gen.txt", "");
    for (path, is_denied) in [("gen.txt", true), ("@sub/gen.txt", true), ("en.txt", false)] {
        let fields = json!({ "tool_input": { "file_path": path } });
        let reply = repo.hook("gemini", &repo.payload("gemini/BeforeTool.replace", fields));
        assert_eq!(reply.json["decision"] == "deny", is_denied, "{path}");
    }
}
