//! What a failing stop costs beyond its check, and how long a stop waits for a check that runs ahead.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use crate::measure::{compare, print_row};
use crate::project::{BINARY, Project};

const CHECK_TIME: Duration = Duration::from_secs(3);

pub fn with_config(files: usize, config: &str) -> Project {
    let project = Project::with_files(files, Path::new(BINARY));
    project.write("checkrein.toml", config);
    project.sh("git commit -qam config; git update-ref refs/remotes/origin/main HEAD; rm -r .git/checkrein");
    project.start("bench").output();
    project
}

/// A repository whose check takes `seconds`, and prints `bytes` of failures that a comment shifts.
fn failing_among(files: usize, seconds: u32, bytes: usize) -> Project {
    let run = format!(
        "sleep {seconds}; cat ~/$(head -c 5 lib/area0/module0/file0.ts | tr -cd a-z); false"
    );
    let project = with_config(files, &format!("[[check]]\nname = 'test'\nrun = '{run}'"));
    for (word, shift) in [("expor", 0), ("no", 1)] {
        let failure = |number: usize| {
            format!(
                "_____ test_{number} _____\n\n    def test_{number}():\n>       assert load() == {number}\nE       assert <Cart at 0x7f80{shift}f03c2c0> == {number}\n\n\
             lib/area0/module0/file0.ts:{}: AssertionError\ntests/test_a.py::test_ok_{number} PASSED [ 50%]\n",
                number % 40 + 1 + shift
            )
        };
        let failures: String = (0..bytes / failure(1000).len()).map(failure).collect();
        project.write(&format!("../{word}"), &(failures + "9 failed in 0.5s\n"));
    }
    project.sh("sed -i.bak '1i// note' lib/area0/module0/file0.ts; rm lib/area0/module0/*.bak");
    assert!(project.stop().output().contains("already failing"));
    project
}

pub fn only_new() {
    let project = failing_among(1000, 1, 2000);
    let touch = |project: &Project| project.sh("echo '// more' >> lib/area0/module0/file1.ts");
    let calls = [project.stop(), project.call("sleep", &["1"])];
    compare(
        "stop with a known old failure after an edit; against its 1 s check",
        calls,
        5,
        Some(1.05),
        || touch(&project),
    );

    let project = failing_among(10_000, 0, 2000);
    let calls = [project.stop(), project.call("git", &["status", "--porcelain"])];
    let case = "stop whose old failure has its verdict, 10,000 files; against `git status`";
    compare(case, calls, 50, Some(1.2), || ());

    let [large, small] = [2 << 20, (2 << 20) / 10].map(|bytes| failing_among(1000, 0, bytes));
    compare(
        "stop that compares two outputs of 2 MiB; against a tenth",
        [large.stop(), small.stop()],
        5,
        Some(12.0),
        || [&large, &small].into_iter().for_each(touch),
    );
}

/// A linter has an old finding in each of `count` changed files, which all have one name.
fn namesakes(count: usize) -> Project {
    let run = "grep -rHn TODO parts";
    let project =
        with_config(0, &format!("[[check]]\nname = 'lint'\nrun = '! {run}'\nonly-new = true"));
    let write = |text: &str| {
        (0..count).for_each(|it| {
            project.write(&format!("parts/p{it}/index.ts"), &format!("{text}TODO {it}\n"))
        });
    };
    write("");
    project.sh("git add -A; git commit -qm parts; git update-ref refs/remotes/origin/main HEAD; rm -r .git/checkrein");
    project.start("bench").output();
    write("// note\n");
    assert!(project.stop().output().contains("already failing"));
    project
}

pub fn scaling_with_namesakes() {
    let [many, few] = [5000, 500].map(namesakes);
    let round = std::cell::Cell::new(0);
    // The last stop's tree is the next one's earlier tree, so each round changes every file again.
    let edit = || {
        round.set(round.get() + 1);
        for project in [&many, &few] {
            project.sh(&format!("find parts -name index.ts -exec sed -i.bak '1i// {}' {{}} +; find parts -name '*.bak' -delete", round.get()));
        }
    };
    let case = "stop with old findings in 5,000 changed `index.ts`; against 500";
    compare(case, [many.stop(), few.stop()], 3, Some(12.0), edit);
}

fn slow_check(is_ahead: bool) -> Project {
    let run = format!("sleep {}", CHECK_TIME.as_secs());
    with_config(1000, &format!("[[check]]\nname = 'test'\nrun = '{run}'\nahead = {is_ahead}"))
}

pub fn ahead() {
    let projects = [true, false].map(slow_check);
    let pauses = [
        ("the check's time and a second", CHECK_TIME + Duration::from_secs(1), 0.1),
        ("half the check's time", CHECK_TIME / 2, 0.7),
        ("a moment", Duration::ZERO, 1.05),
    ];
    for (label, pause, bound) in pauses {
        let waits = projects.each_ref().map(|project| {
            let wait = |round| {
                project.edit(1, &format!("{label} {round}"));
                project.after_tests().output();
                thread::sleep(pause);
                let started = Instant::now();
                assert_eq!(project.stop().output(), "");
                started.elapsed()
            };
            (0..3).map(wait).collect()
        });
        print_row(
            &format!("stop {label} after the agent's tests; against `ahead` off"),
            waits,
            Some(bound),
            "",
        );
    }

    let project = &projects[0];
    let bare = || project.call("/bin/true", &[]);
    let cancel = || drop(project.guard("make").output());
    compare(
        "command that starts a run ahead; against `/bin/true`",
        [project.after_tests(), bare()],
        200,
        Some(5.0),
        cancel,
    );
    cancel();
    compare(
        "command that would cancel one; against `/bin/true`",
        [project.guard("make"), bare()],
        200,
        Some(5.0),
        || (),
    );
}
