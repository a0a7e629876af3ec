//! Files that the agent may not change.

use serde_json::json;

use super::assert_verdicts;
use crate::support::{Repo, assert_has};

fn protected() -> Repo {
    let repo = Repo::new("[[deny]]\nedits = ['gen/', '*.lock', '!gen/own']\ninstead = 'make gen'");
    repo.write("lib/gen/a", "")
        .write("gen/a", "")
        .write("x.lock", "")
        .commit()
        .sh("ln -s gen/a link");
    repo
}

#[test]
fn an_edit_tool_is_refused_and_told_the_generator() {
    let repo = protected();
    assert_has(repo.before_edit("gen/new/a").denial(), &["changing `gen/new/a`", "`make gen`"]);
    for file in ["link", "lib/../gen/a", "x.lock"] {
        repo.before_edit(file).denial();
    }
    for file in ["a.txt", "gen/own", "../gen/a"] {
        repo.before_edit(file).assert_silent();
    }
    repo.before_edit(repo.worktree("w").path("gen/a")).denial();
}

#[test]
fn every_agents_edit_is_refused() {
    let repo = protected();
    let patch = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: gen/b\n*** End Patch\n";
    for (agent, recording, fields) in [
        ("codex", "codex/PreToolUse.apply_patch", json!({ "tool_input": { "command": patch } })),
        ("gemini", "gemini/BeforeTool.replace", json!({ "tool_input": { "file_path": "gen/b" } })),
        (
            "copilot",
            "copilot/preToolUse.edit",
            json!({ "toolArgs": { "path": repo.path("gen/b") } }),
        ),
        (
            "copilot",
            "copilot/preToolUse.edit",
            json!({ "toolName": "apply_patch", "toolArgs": patch }),
        ),
        (
            "cursor",
            "claude/PreToolUse-Write",
            json!({ "cursor_version": "3", "tool_input": { "file_path": "gen/b" } }),
        ),
    ] {
        assert_has(
            repo.hook(agent, &repo.payload(recording, fields)).json.to_string(),
            &["\"deny\"", "gen/b"],
        );
    }
}

#[test]
fn a_shell_write_is_refused_and_a_read_is_not() {
    assert_verdicts(
        &protected(),
        &[
            "echo x > gen/a",
            "cat >> gen/a <<E\nx\nE",
            "build 2> gen/log",
            "echo x | tee -a gen/a",
            "sed -i s/a/b/ gen/a",
            "sed -i.bak -e s/a/b/ a.txt x.lock",
            "perl -pi -e 1 gen/a",
            "cp a.txt gen",
            "cp -t gen a.txt",
            "cp /tmp/x.lock .",
            "mv gen/a b",
            "rm -f gen/a",
            "rm -rf lib",
            "rm *.lo*",
            "cd gen && echo x > a",
            "f=gen/a; : > $f",
            "sudo rm x.lock",
            "apply_patch <<E\n*** Delete File: gen/a\nE",
        ],
        &[
            "cat gen/a",
            "cp gen/a /tmp",
            "sed s/a/b/ gen/a",
            "sed -i s/gen/b/ a.txt",
            "grep x gen/a > out 2>&1",
            "echo 'x > gen/a'",
            "make gen",
            "make gen > gen/log",
            "rm link",
            "cd gen && ls >&2 2>&1",
            "cd /tmp && echo x > gen/a",
            "echo x > $OUT/a",
        ],
    );
}

#[test]
fn powershells_writes_are_read_too() {
    let repo = protected();
    for (command, code) in [
        ("Set-Content gen/a -Value x", 1),
        ("Remove-Item -Force x.lock", 1),
        ("echo x > gen/a", 1),
        ("Get-Content gen/a", 0),
    ] {
        repo.checkrein(&["explain", "--powershell", command]).exits(code);
    }
}
