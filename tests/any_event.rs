//! Whatever arrives, the hook exits 0 and the agent is never stuck.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{LINT, PRESET, Reply, Repo, Run, assert_has};

const EVENTS: [&str; 8] = [
    "SessionStart-startup",
    "UserPromptSubmit",
    "CwdChanged",
    "PreToolUse-Bash",
    "PostToolUse-EnterWorktree",
    "SubagentStart-worktree",
    "SubagentStop-worktree",
    "Stop",
];

fn raw(repo: &Repo, args: &[&str], input: &[u8]) -> Reply {
    Reply::of(Run::of(repo.command("checkrein").args(args), input, &repo.top))
}

fn npm_payload(repo: &Repo) -> Value {
    repo.payload("claude/PreToolUse-Bash", json!({ "tool_input": { "command": "npm i" } }))
}

#[test]
fn bad_input_gives_no_decision_and_one_line() {
    let repo = Repo::new(PRESET);
    let npm = npm_payload(&repo).to_string();
    let unknown_event =
        repo.payload("claude/SessionEnd", json!({ "hook_event_name": "Notification" })).to_string();
    let too_deep = "[".repeat(100_000);
    let calls: [(&[&str], &[u8]); 10] = [
        (&["hook"], b""),
        (&["hook"], b"{\"hook_event_name\": \"Sto"),
        (&["hook"], b"\xff\x00\xfe"),
        (&["hook"], too_deep.as_bytes()),
        (&["hook"], b"[1]"),
        (&["hook"], unknown_event.as_bytes()),
        (&["hook", "--frobnicate"], npm.as_bytes()),
        (&["--frobnicate", "hook"], npm.as_bytes()),
        (&["hook", "--agent", "nobody"], npm.as_bytes()),
        (&["-C", "nowhere", "hook"], npm.as_bytes()),
    ];
    let lines = calls.map(|(args, input)| {
        let reply = raw(&repo, args, input);
        assert_eq!((reply.run.stdout.as_str(), reply.run.stderr.lines().count()), ("", 1));
        reply.run.stderr
    });
    assert_snapshot!(lines.concat(), @r#"
    checkrein hook: expected one JSON payload on standard input: EOF while parsing a value at line 1 column 0
    checkrein hook: expected one JSON payload on standard input: EOF while parsing a string at line 1 column 24
    checkrein hook: expected one JSON payload on standard input: expected value at line 1 column 1
    checkrein hook: expected one JSON payload on standard input: invalid type: sequence, expected a map at line 1 column 0
    checkrein hook: expected one JSON payload on standard input: invalid type: sequence, expected a map at line 1 column 0
    checkrein hook: there is nothing to do for the event "Notification"
    checkrein hook: unexpected argument '--frobnicate' found
    checkrein hook: unexpected argument '--frobnicate' found
    checkrein hook: invalid value 'nobody' for '--agent <NAME>'
    checkrein hook: cannot enter nowhere: No such file or directory (os error 2)
    "#);
}

#[test]
fn fields_that_we_do_not_need_make_no_difference() {
    let repo = Repo::new(PRESET);
    let expected = repo.bash("npm i").json;
    let least = json!({
        "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": { "command": "npm i" },
    });
    let mut odd = npm_payload(&repo);
    for field in ["session_id", "cwd", "transcript_path", "permission_mode", "agent_id"] {
        odd[field] = Value::Null;
    }
    odd["effort"] = json!([{ "new": 1e300 }]);
    let with_bom = format!("\u{feff}{:#}\r\n", npm_payload(&repo));
    for input in [least.to_string(), odd.to_string(), with_bom] {
        assert_eq!(raw(&repo, &["hook"], input.as_bytes()).json, expected, "{input}");
    }
}

#[test]
fn half_an_emoji_in_a_message_does_not_skip_the_check() {
    let repo = Repo::new(LINT);
    repo.write("a.txt", "BROKEN");
    let payload = repo.payload("claude/Stop", json!({ "last_assistant_message": "CUT" }));
    raw(&repo, &["hook"], payload.to_string().replace("CUT", r"\ud83d").as_bytes()).block();
}

#[test]
fn a_mistake_in_the_configuration_is_shown_and_refuses_nothing() {
    let repo = Repo::with_defaults("[[check]]\nname = 'lint'\nrnu = 'false'\n");
    for event in EVENTS {
        assert_has(repo.send(event).notice(), &["checkrein.toml:3", "rnu = 'false'"]);
    }
    assert_snapshot!(repo.stop().notice(), @"
    checkrein: the hooks are off until this is fixed:
    unknown field `rnu`, expected one of `name`, `run`, `dir`, `env`, `timeout`, `inputs`, `files`, `fix`, `fail-on-output`, `run-all`, `only-new`, `report`, `retries`, `on`, `ahead`, `cache`, `lock`
     --> checkrein.toml:3:1
      |
    3 | rnu = 'false'
      | ^^^
    ");
}

#[test]
fn without_a_configuration_hooks_do_nothing() {
    let repo = Repo::unborn();
    EVENTS.iter().for_each(|event| repo.send(event).assert_silent());
    assert!(!repo.exists(".git/checkrein") && !repo.exists(".cache"));
}

#[test]
fn other_tools_are_left_alone() {
    Repo::new(PRESET).send("PreToolUse-Write").assert_silent();
}

#[test]
fn a_deleted_folder_falls_back_to_its_checkout() {
    let repo = Repo::new(LINT);
    let gone = repo.write("a.txt", "BROKEN").at("gone/deeper");
    for event in &EVENTS[..7] {
        gone.send(event).assert_silent();
    }
    gone.stop().block();
}

#[test]
fn a_deleted_project_is_no_crash() {
    let repo = Repo::new(LINT);
    let input = repo.payload("claude/Stop", json!({})).to_string();
    let mut command = repo.command("sh");
    command.args(["-c", r#"rm -rf "$PWD"; checkrein hook"#]);
    assert!(Reply::of(Run::of(&mut command, input.as_bytes(), &repo.top)).json.is_null());
    repo.stop().assert_silent();
}

#[test]
fn outside_a_repository_only_the_start_says_so() {
    let repo = Repo::folder();
    repo.start().assert_silent();
    repo.write("checkrein.toml", LINT);
    assert_has(repo.start().notice(), &["no git repository"]);
    EVENTS[1..].iter().for_each(|event| repo.send(event).assert_silent());
}

#[test]
fn a_closed_stdout_loses_only_the_reply() {
    let repo = Repo::new(PRESET);
    let mut command = repo.command("sh");
    command.args(["-c", "checkrein hook >&- 2>&-"]);
    assert_eq!(Run::of(&mut command, npm_payload(&repo).to_string().as_bytes(), &repo.top).code, 0);
    let log = repo.checkrein(&["log", "--json"]).json();
    assert_eq!(log["entries"].as_array().unwrap().len(), 1);
    assert_eq!(log["entries"][0]["outcome"], "denied");
}
