//! VS Code, with payloads written from its documentation.

use serde_json::{Value, json};

use super::project;
use crate::support::{Repo, assert_has};

/// Sends the event through each entry that VS Code would run, and returns the replies that say something.
fn send(repo: &Repo, entries: &[&str], event: &str, mut payload: Value) -> Vec<Value> {
    payload["hook_event_name"] = event.into();
    payload["timestamp"] = "2026-01-01T00:00:00.000Z".into();
    payload["session_id"] = "s".into();
    payload["transcript_path"] = "/transcript.json".into();
    payload["cwd"] = repo.root.to_str().into();
    // It ignores matchers, so each file has three entries for a tool.
    let calls = entries.repeat(if event.ends_with("ToolUse") { 3 } else { 1 });
    calls.iter().map(|entry| repo.hook(entry, &payload).json).filter(|it| !it.is_null()).collect()
}

#[test]
fn each_job_runs_once_whichever_files_are_there() {
    for entries in [&["claude"][..], &["copilot"], &["claude", "copilot"]] {
        let repo = project(entries);
        repo.write("checkrein.toml", repo.read("checkrein.toml") + "on = ['edit', 'stop']\n")
            .land();
        assert_eq!(send(&repo, entries, "SessionStart", json!({ "source": "new" })), [""; 0]);
        assert_eq!(repo.records(), ["install"]);

        let tool = |name: &str, input| json!({ "tool_name": name, "tool_input": input, "tool_use_id": name });
        let denials = send(
            &repo,
            entries,
            "PreToolUse",
            tool("run_in_terminal", json!({ "command": "npm i" })),
        );
        assert!(
            matches!(&denials[..], [it] if it["hookSpecificOutput"]["permissionDecision"] == "deny")
        );

        let edit = json!({ "replacements": [{ "filePath": repo.write("b.txt", "BROKEN").path("b.txt") }] });
        let findings =
            send(&repo, entries, "PostToolUse", tool("multi_replace_string_in_file", edit));
        assert_has(findings[0].to_string(), &["b.txt:BROKEN"]);

        let blocks = send(&repo, entries, "Stop", json!({ "stop_hook_active": false }));
        assert!(matches!(&blocks[..], [it] if it["hookSpecificOutput"]["decision"] == "block"));
        assert_eq!(repo.records(), ["lint b.txt", "lint b.txt"]);
    }
}
