//! Every hook event and every command, once each, in a small repository and in a large one.

use std::time::Instant;

use serde_json::json;

use crate::measure::Call;
use crate::project::Project;
use crate::waiting::with_config;

const CONFIG: &str = "[[check]]\nname = 'lint'\nrun = '! grep -Hn broken lib/area0/module0/*'
only-new = true\non = ['stop', 'commit', 'push']\n";

/// Prints the time and the peak memory of one call, whose output must hold `expected`.
fn row(case: &str, files: usize, call: Call, expected: &str) {
    let started = Instant::now();
    let (output, memory) = call.output_and_peak_memory();
    let time = started.elapsed().as_secs_f64() * 1000.0;
    assert!(output.contains(expected), "{case}: {output}");
    println!("| {case}, {files} files | {time:.0} ms | | | | {memory} |");
}

pub fn every_event_and_command() {
    for files in [100, 100_000] {
        let project = with_config(files, CONFIG);
        row("`git status`", files, project.call("git", &["status", "--porcelain"]), "");
        events(&project, files);
        all_changed(&project, files);
        commands(&project, files);
    }
}

fn events(project: &Project, files: usize) {
    let row = |case, call, expected| row(case, files, call, expected);
    let event = |name| project.hook("bench", json!({ "hook_event_name": name, "agent_id": "a" }));
    row("a first start", project.start("second"), "");
    row("a prompt", project.prompt(), "");
    row("the guard", project.guard("make"), "");
    row("before an edit", project.around_edit("PreToolUse"), "");
    project.edit(1, "edited");
    row("after an edit", project.after_edit(), "");
    row("after a command", project.after_tests(), "");
    row("a subagent's start", event("SubagentStart"), "");
    row("a subagent's stop", event("SubagentStop"), "");
    row("a passing stop", project.stop(), "");
    row("a stop with nothing new", project.stop(), "");
    row("a commit", project.guard("git commit -am work"), "");
    project.sh("git commit -qam work");
    row("a push", project.guard("git push origin work"), "");
    project.sh("echo x >> lib/area0/module0/file1.ts; git commit -qam unchecked");
    project.start("unchecked").output();
    project.edit(1, "broken");
    let stop = |is_again: bool| {
        project
            .hook("unchecked", json!({ "hook_event_name": "Stop", "stop_hook_active": is_again }))
    };
    row("a first failure, which fills the spare copy", stop(false), "block");
    row("the same, declined", stop(true), "still fails");
    project.sh("git checkout -q .; git worktree add -q ../linked");
    let linked = project.root.with_file_name("linked");
    let entry = json!({ "hook_event_name": "CwdChanged", "new_cwd": linked });
    row("entering a worktree", project.hook("second", entry), "");
    row("a session's end", project.hook("second", json!({ "hook_event_name": "SessionEnd" })), "");
}

fn all_changed(project: &Project, files: usize) {
    let row = |case, call, expected| row(case, files, call, expected);
    project.prompt().output();
    project.edit(files, "rewritten");
    row("`git status`, all changed", project.call("git", &["status", "--porcelain"]), "M");
    row("a passing stop, all changed", project.stop(), "");
    row("a prompt, all changed", project.prompt(), "");
    project.edit(files, "broken");
    row("a failing stop, all changed", project.stop(), "block");
    row("a first start, all changed", project.start("late"), "");
    project.sh("git checkout -q .");
}

fn commands(project: &Project, files: usize) {
    // A large repository gets a full journal.
    let events =
        "cd .git/checkrein; yes \"$(cat events.jsonl)\" | head -n $0 | tee events.old.jsonl > full
        mv full events.jsonl";
    project.call("sh", &["-c", events, &(files / 2).to_string()]).output();
    for command in [
        "setup",
        "check",
        "check --all --force",
        "explain make",
        "doctor",
        "doctor --try",
        "log",
        "stats",
        "restore",
        "completions bash",
        "init --force --dry-run",
        "uninstall",
    ] {
        let args: Vec<_> = command.split(' ').collect();
        row(&format!("`{command}`"), files, project.call("checkrein", &args), "");
    }
}
