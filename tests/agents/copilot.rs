//! Copilot has two payload formats, and runs Claude's entries beside its own.

use serde_json::json;

use super::{project, shape};
use crate::support::{Reply, Repo, assert_has};

/// The entry, and its recordings of a start, a command, a stop, a second stop and a subagent's stop.
type Format = (&'static str, &'static str, [&'static str; 5]);
const OWN: Format = (
    "copilot",
    "copilot",
    ["sessionStart", "preToolUse", "agentStop", "agentStop.active", "agentStop.in-subagent"],
);
const BORROWED: Format = (
    "claude",
    "copilot-claude-format",
    ["SessionStart", "PreToolUse", "Stop", "Stop.active", "Stop.in-subagent"],
);

fn play(repo: &Repo, (entry, folder, events): Format) -> [Reply; 5] {
    let npm = json!({ "command": "npm i" });
    events.map(|event| {
        let fields = json!({ "toolArgs": npm, "tool_input": npm });
        repo.hook(entry, &repo.payload(&format!("{folder}/{event}"), fields))
    })
}

#[test]
fn either_entry_alone_does_the_whole_job() {
    for format in [OWN, BORROWED] {
        let repo = project(&[format.0]);
        repo.home().write("offline", "");
        let [start, command, stop, second_stop, subagent_stop] = play(&repo, format);
        assert_has(start.json["additionalContext"].as_str().unwrap(), &["`install` failed"]);
        assert_eq!(shape(&start.json), ["additionalContext", "systemMessage"]);
        assert_eq!(shape(&command.json), ["permissionDecision", "permissionDecisionReason"]);
        stop.block();
        second_stop.notice();
        subagent_stop.assert_silent();
        assert_eq!(repo.records(), ["install", "lint a.txt"]);
    }
}

#[test]
fn with_both_files_registered_only_its_own_entry_acts() {
    let repo = project(&["claude", "copilot"]);
    play(&repo, BORROWED).iter().for_each(Reply::assert_silent);
    repo.assert_nothing_ran();
    play(&repo, OWN)[2].block();
    assert_eq!(repo.records(), ["install", "lint a.txt"]);
    repo.stop().block();
}
