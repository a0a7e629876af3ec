//! A working day of nine turns, under checkrein and under a plain stop hook.

use std::time::{Duration, Instant};

use crate::measure::{Call, compare, print_row};
use crate::project::Project;
use crate::waiting::with_config;

const CONFIG: &str = "[[check]]\nname = 'test'\nrun = 'pytest -q'\nfiles = ['*.ts']\n";
const SUITE: &str =
    "echo >> ~/runs; sleep $(cat ~/seconds); test $# -gt 1 || ! grep -r broken lib/area0/module0";
/// It runs the suite unless the changes are those of its last pass.
const PLAIN_HOOK: &str = r#"now=$(git diff origin/main | cksum)
test "$now" = "$(: | cksum)" || test "$now" = "$(cat .git/passed 2>/dev/null)" && exit
if pytest -q >/dev/null; then echo "$now" > .git/passed; else echo block; fi"#;

#[derive(Clone, Copy)]
enum Act {
    Edit(&'static str),
    Note,
    Run(&'static str),
    /// A stop that must be blocked.
    Refused,
}

/// In public transcripts, about half of the turns that edit end with the agent's own run of the whole suite.
const DAY: [&[Act]; 9] = {
    use Act::{Edit, Note, Refused, Run};
    const PIPED: Act = Run("pytest 2>&1 | tail -n 20");
    [
        &[Run("git log -3")],
        &[Edit("a"), Edit("b"), PIPED],
        &[Edit("c"), Run("pytest -q one")],
        &[Note],
        &[Edit("d"), Run("pytest -v"), Run("git commit -qam work")],
        &[],
        &[Edit("broken"), Refused, Edit("e"), PIPED],
        &[Edit("f")],
        &[Edit("g"), PIPED, Run("git diff --stat")],
    ]
};

fn project(files: usize, seconds: u32) -> Project {
    let project = with_config(files, CONFIG);
    project.program("pytest", SUITE);
    project.sh(&format!("echo {seconds} > ~/seconds; : > ~/runs"));
    project
}

/// As Claude Code runs a command.
fn in_shell(project: &Project, command: &str) -> Call {
    project.call("bash", &["-c", r#". ~/env; eval "$0""#, command])
}

/// How long the day took, and how often the suite ran.
fn play(stop: impl Fn(&Project) -> Option<Call>, has_hooks: bool) -> (Duration, usize) {
    let (project, started) = (project(1000, 3), Instant::now());
    let hook = |mut call: Call| has_hooks.then(|| call.output());
    let is_blocked = || stop(&project).map(|mut call| call.output().contains("block"));
    for turn in DAY {
        hook(project.prompt());
        for act in turn {
            match *act {
                Act::Edit(word) => {
                    hook(project.around_edit("PreToolUse"));
                    project.edit(1, word);
                    hook(project.after_edit());
                }
                Act::Note => project.sh("echo note >> .gitignore"),
                Act::Run(command) => {
                    hook(project.guard(command));
                    in_shell(&project, command).output();
                }
                Act::Refused => assert_ne!(is_blocked(), Some(false)),
            }
        }
        // The plain hook does not look at a repair.
        if has_hooks || !turn.iter().any(|act| matches!(act, Act::Refused)) {
            assert_ne!(is_blocked(), Some(true));
        }
    }
    (started.elapsed(), project.call("cat", &["../runs"]).output().len())
}

pub fn day() {
    let (bare_time, bare_runs) = play(|_| None, false);
    let plain = play(|project| Some(project.call("sh", &["-c", PLAIN_HOOK])), false);
    let ours = play(|project| Some(project.stop()), true);
    print_row(
        "a day's waiting; against a plain hook",
        [ours, plain].map(|(time, _)| vec![time - bare_time]),
        Some(0.6),
        "",
    );
    let [ours, plain] = [ours, plain].map(|(_, runs)| runs - bare_runs);
    println!(
        "| a day's runs of the suite; against a plain hook | {ours} | {plain} | {:.2} | 0.5 | |",
        ours as f64 / plain as f64
    );
}

pub fn own_runs() {
    let slow = project(10_000, 10);
    slow.edit(1, "edited");
    let calls = [in_shell(&slow, "pytest -q"), slow.call("bash", &["-c", "pytest -q"])];
    compare(
        "a watched suite of ten seconds, 10,000 files; against the unwatched",
        calls,
        2,
        Some(1.05),
        || drop(slow.guard("pytest -q").output()),
    );

    let (quick, round) = (project(10_000, 0), std::cell::Cell::new(0));
    let agent_tests = || {
        quick.prompt().output();
        quick.edit(1, &format!("round{}", round.replace(round.get() + 1)));
        quick.guard("pytest -q").output();
        in_shell(&quick, "pytest -q").output();
    };
    let calls = [quick.stop(), quick.call("git", &["status", "--porcelain"])];
    compare(
        "stop after the agent's own run, 10,000 files; against `git status`",
        calls,
        20,
        Some(1.5),
        agent_tests,
    );
}
