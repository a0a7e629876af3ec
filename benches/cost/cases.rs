//! The cases, each with its baseline and its bound.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::measure::{Call, compare};
use crate::project::{BINARY, Project};

pub const GROUPS: [(&str, fn()); 13] = [
    ("day", crate::day::day),
    ("own-runs", crate::day::own_runs),
    ("guard", guard),
    ("edits", edits),
    ("static", guard_of_static_build),
    ("git", against_git_status),
    ("scaling-changes", scaling_with_changes),
    ("scaling-commands", scaling_with_command_size),
    ("scaling-names", crate::waiting::scaling_with_namesakes),
    ("memory", memory),
    ("sizes", crate::sizes::every_event_and_command),
    ("only-new", crate::waiting::only_new),
    ("ahead", crate::waiting::ahead),
];

const COMMAND: &str = "cd lib && pnpm vitest run --reporter=dot 2>&1 | tail -n 20";

fn guard() {
    guard_against_true("release build", Path::new(BINARY), 2.0);
}

fn edits() {
    let project = Project::with_files(100, Path::new(BINARY));
    let patterns: Vec<_> = (0..10).map(|number| format!("gen{number}/**/*.ts")).collect();
    project.write("../rule", &format!("[[deny]]\nedits = {patterns:?}\n"));
    project.sh("cat ~/rule >> checkrein.toml");
    for (case, call) in [
        ("guard with ten `edits` patterns", project.guard(&format!("{COMMAND} > out.txt"))),
        ("before an edit, with the same", project.around_edit("PreToolUse")),
        ("after an edit, with nothing to do", project.after_edit()),
    ] {
        compare(
            &format!("{case}; against `/bin/true`"),
            [call, project.call("/bin/true", &[])],
            2000,
            Some(2.0),
            || (),
        );
    }
}

fn guard_of_static_build() {
    if cfg!(target_os = "linux") {
        guard_against_true("static build", &build_static(), 1.4);
    }
}

/// With the flags of `packaging/build`.
fn build_static() -> PathBuf {
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--release", "--locked", "--target", &target, "--target-dir"]);
    cargo.arg(folder).env("RUSTFLAGS", "-C target-feature=+crt-static -C relocation-model=static");
    assert!(cargo.status().unwrap().success());
    folder.join(target).join("release/checkrein")
}

fn guard_against_true(build: &str, binary: &Path, bound: f64) {
    let project = Project::with_files(100, binary);
    let bare = || project.call("/bin/true", &[]);
    let direct = [project.guard(COMMAND), bare()];
    compare(&format!("guard, {build}; against `/bin/true`"), direct, 2000, Some(bound), || ());
    let registered = [project.as_registered(project.guard(COMMAND)), bare()];
    compare("the same through the registered command", registered, 2000, Some(3.0), || ());
    // With `=`, the arguments go through the parser that the registered form avoids.
    let parsed = Call {
        input: project.guard(COMMAND).input,
        ..project.call("checkrein", &["hook", "--agent=claude"])
    };
    compare("the same with the command line parsed in full", [parsed, bare()], 2000, None, || ());
}

fn against_git_status() {
    for (files, label, rounds) in [(10_000, "10,000", 100), (100_000, "100,000", 20)] {
        let project = Project::with_files(files, Path::new(BINARY));
        let against_status = |case: &str, call, bound, before: &dyn Fn()| {
            let calls = [call, project.call("git", &["status", "--porcelain"])];
            compare(
                &format!("{case}, {label} files; against `git status`"),
                calls,
                rounds,
                bound,
                before,
            );
        };
        let forget_sessions = || project.sh("rm -f .git/checkrein/sessions/new*");
        against_status("clean stop", project.stop(), Some(1.2), &|| ());

        project.edit(40, "edited");
        against_status("cached stop with 40 changes", project.stop(), Some(1.2), &|| ());
        let registered = project.as_registered(project.stop());
        against_status("the same through the registered command", registered, None, &|| ());

        against_status(
            "first start with 40 changes",
            project.start("new"),
            Some(3.0),
            &forget_sessions,
        );
        project.sh("dd of=large.bin bs=1048576 seek=2048 count=0 2>/dev/null; sleep 1");
        against_status(
            "cached stop with an untracked 2 GB file",
            project.stop(),
            Some(1.2),
            &|| (),
        );
    }
}

fn scaling_with_changes() {
    let [many, few] = [20_000, 2000].map(|changes| {
        let project = Project::with_files(20_000, Path::new(BINARY));
        project.edit(changes, "edited");
        project
    });
    let case = "cached stop with 20,000 changes; against 2,000";
    compare(case, [many.stop(), few.stop()], 20, Some(12.0), || ());
}

fn scaling_with_command_size() {
    let project = Project::with_files(100, Path::new(BINARY));
    for (shape, start, line) in [
        ("heredoc", "cat > notes.md <<EOF\n", "Run npm install in $HOME, as of $(date).\n"),
        ("script", "", "test -f \"$file\" && grep -c npm a.txt | tail -n 1\n"),
    ] {
        let calls = [1_000_000, 100_000]
            .map(|bytes| project.guard(&(start.to_owned() + &line.repeat(bytes / line.len()))));
        compare(&format!("guard on a 1 MB {shape}; against 100 kB"), calls, 50, Some(12.0), || ());
    }
}

fn memory() {
    let project = Project::with_files(100, Path::new(BINARY));
    let print_row = |case: &str| {
        let _ = fs::remove_file(project.root.join(".cache/stop-hook/fingerprint"));
        let ours = project.stop().peak_memory();
        let of_git = project.call("git", &["status", "--porcelain"]).peak_memory();
        println!("| {case}; against `git status` | | {of_git} | | 32 MiB | {ours} |");
        assert!(project.root.join(".cache/stop-hook/fingerprint").exists(), "the check passed");
    };
    project.sh("yes | head -c 500000000 > large.txt");
    print_row("stop with a new 500 MB file");
    project.sh("git -c core.compression=1 add large.txt; git commit -qm large
        git update-ref refs/remotes/origin/main HEAD; echo more >> large.txt");
    print_row("stop with a tracked 500 MB file that grew");
    project.sh("yes n | head -c 500000000 > large.txt");
    print_row("stop with a tracked 500 MB file rewritten at the same size");

    project.write("checkrein.local.toml", "[[check]]\nname = 'own'\nrun = 'true'\non = ['commit']");
    project.sh("git -c core.compression=1 add large.txt; echo more >> large.txt");
    let commit = project.guard("git commit -m large").peak_memory();
    println!("| commit of a 500 MB file that has changed since it was staged | | | | | {commit} |");
    project.sh("rm checkrein.local.toml");
    project.sh("git rm -qf large.txt; echo edited > a.txt");
    project.program("pnpm", "yes 'a line of output from a passing test' | head -c 100000000");
    print_row("stop whose check prints 100 MB");
}
