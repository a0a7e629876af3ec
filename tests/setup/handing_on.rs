//! What a step leaves for the agent and the checks: context, variables, services and a fresh install.

use serde_json::json;

use crate::check::check;
use crate::support::{Repo, assert_has, assert_lacks};

fn step(run: &str, keys: &str) -> String {
    format!("[[setup]]\nname = 's'\nrun = '''{run}'''\n{keys}\n")
}

#[test]
fn a_step_tells_the_agent_at_each_start_and_compaction() {
    for inputs in ["", "inputs = ['a.txt']"] {
        let repo = Repo::new(&step("echo Use small commits.", &format!("tell = true\n{inputs}")));
        for reply in
            [repo.start(), repo.send("SessionStart-compact"), repo.in_session("next").start()]
        {
            assert_has(reply.context(), &["Use small commits."]);
            assert!(reply.json["systemMessage"].is_null());
        }
    }
    assert!(Repo::new(&step("yes | head -c 99999", "tell = true")).start().context().len() <= 9000);
}

#[test]
fn variables_arrive_as_text_in_every_session_and_in_no_log() {
    const VALUE: &str = "it's a \"$(touch ran)\" b";
    let later = "[[setup]]\nname = 'later'\nrun = 'record \"$TOKEN\"'\n";
    let config = step("true", "inputs = ['b.txt']\nenv-from = 'cat ~/variables'")
        + later
        + &check("c", "record \"$TOKEN\"", "");
    let repo = Repo::new(&config);
    repo.home().write("variables", format!("# note\r\nexport TOKEN={VALUE}\r\n"));
    for session in ["one", "two"] {
        let file = repo.top.join(session);
        let repo = repo.in_session(session).with_env("CLAUDE_ENV_FILE", file);
        repo.start().assert_silent();
        repo.write(format!("{session}.txt"), "").stop().assert_silent();
        repo.sh(r#". "$CLAUDE_ENV_FILE"; record "$TOKEN""#);
        assert_eq!(repo.records(), [VALUE; 3]);
    }
    assert_lacks(
        repo.sh("cat .git/checkrein/events.jsonl .cache/checkrein/logs/*"),
        &["touch ran"],
    );
    assert!(!repo.exists("ran"));
}

#[test]
fn a_line_that_is_no_variable_is_named_by_its_number_alone() {
    let repo = Repo::new(&step("true", "env-from = 'cat ~/variables'"));
    repo.home().write("variables", "A=1\nsecret\n");
    let notice = repo.start().notice();
    assert_has(&notice, &["line 2"]);
    assert_lacks(notice, &["secret"]);
}

#[test]
fn a_service_lives_only_with_leave_running() {
    let run = "nohup sh -c 'echo $$ > ~/pid; until test -e ~/go; do sleep 0.05; done; echo late; echo $$ > ~/alive' &
               until test -s ~/pid; do sleep 0.01; done";
    let repo = Repo::new(&step(run, "leave-running = true"));
    repo.start().assert_silent();
    repo.home().write("go", "").wait_for_pid("alive");

    let repo = Repo::new(&step(run, ""));
    assert_has(repo.start().notice(), &["left something running", "leave-running"]);
    repo.wait_for_end_of(&repo.wait_for_pid("pid"));
}

#[test]
fn a_lock_file_that_changes_in_mid_session_is_installed_before_the_next_check() {
    let repo = Repo::new(
        &(step("record install; ! grep BROKEN b.txt", "inputs = ['b.txt']")
            + &check("c", "record check", "")),
    );
    repo.start();
    repo.write("a.txt", "edited").stop().assert_silent();
    repo.write("b.txt", "merged").stop().assert_silent();
    assert_eq!(repo.records(), ["install", "check", "install", "check"]);
    assert_has(repo.write("b.txt", "BROKEN").stop().notice(), &["old install", "BROKEN"]);
}

#[test]
fn gemini_and_cursor_hear_of_a_subfolders_failure() {
    let config = step("test ! -e own.lock || { echo no network; exit 1; }", "roots = ['own.lock']");
    let input = json!({ "command": "ls", "dir_path": "sub" });
    for (agent, recording, folder, fields) in [
        ("gemini", "gemini/BeforeTool", "", json!({ "tool_input": input })),
        (
            "cursor",
            "claude/PreToolUse-Bash",
            "sub",
            json!({ "cursor_version": "3", "tool_name": "Shell" }),
        ),
    ] {
        let repo = Repo::new(&config);
        let payload = repo.write("sub/own.lock", "").land().at(folder).payload(recording, fields);
        assert_has(repo.hook(agent, &payload).json.to_string(), &["no network", "run it again"]);
        repo.hook(agent, &payload).assert_silent();
    }
}
