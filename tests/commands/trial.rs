//! `init --try`, `doctor --try`, and what `doctor` can verify without a run.

use super::gates::{WORKFLOW, workflow};
use crate::check::check;
use crate::support::{Repo, Run, assert_has, assert_lacks};

/// A justfile with these recipes, each of which runs the script of its name.
fn project(scripts: &[(&str, &str)]) -> Repo {
    let repo = Repo::unborn();
    let recipes: String =
        scripts.iter().map(|(name, _)| format!("{name}:\n    own-{name}\n")).collect();
    for (name, body) in scripts {
        repo.program(&format!("own-{name}"), body);
    }
    repo.program("just", r#"exec "own-$1""#)
        .write("justfile", recipes)
        .write("a.txt", "a\n")
        .commit();
    repo
}

#[test]
fn the_trial_keeps_what_works_and_says_why_the_rest_is_left_out() {
    let repo = project(&[
        ("format-check", "echo tidy > a.txt"),
        ("lint", "no-such-linter"),
        ("test", "grep -q tidy a.txt || { echo FAIL: sums; exit 1; }"),
    ]);
    let said = repo.checkrein(&["init", "--try"]).success();
    assert_has(
        &said,
        &["it rewrites a.txt", "left out  lint", "no-such-linter", "already fails: FAIL: sums"],
    );
    assert_has(
        repo.read("checkrein.toml"),
        &[
            "fix = true",
            "# Left out: exit status 127",
            "# run = \"just lint\"",
            "\nrun = \"just test\"",
        ],
    );
    assert_eq!(repo.sh("git status --porcelain"), "?? .claude/\n?? checkrein.toml");
}

#[test]
fn the_cause_of_a_failure_is_not_taken_from_the_code_around_it() {
    let repo = project(&[("lint", "printf ' 7 | on_error = 1\\nFound 1 error.\\n'; exit 1")]);
    assert_has(repo.checkrein(&["init", "--try"]).success(), &["already fails: Found 1 error."]);
}

#[test]
fn a_numbered_failure_is_the_cause_and_not_a_suite_named_after_errors() {
    let repo = project(&[("test", "printf '  ErrorEvent\\n    1) closes twice\\n'; exit 1")]);
    assert_has(repo.checkrein(&["init", "--try"]).success(), &["already fails: 1) closes twice"]);
}

#[test]
fn plain_init_runs_nothing_and_its_file_may_be_tried_later() {
    let repo = project(&[("test", "record ran")]);
    assert_has(repo.checkrein(&["init"]).success(), &["checkrein init --try"]);
    repo.assert_nothing_ran();
    assert_has(repo.read("checkrein.toml"), &["ahead = true"]);
    repo.checkrein(&["init", "--try"]).success();
    assert_lacks(repo.read("checkrein.toml"), &["ahead = true"]);

    let edited = repo.read("checkrein.toml") + "# ours\n";
    repo.write("checkrein.toml", &edited).checkrein(&["init", "--try"]).success();
    assert_eq!(repo.read("checkrein.toml"), edited);
}

#[test]
fn a_gate_that_cannot_run_gives_way_to_its_tools() {
    let repo = project(&[]);
    repo.write("go.mod", "")
        .write("a.go", "")
        .write(".pre-commit-config.yaml", "repos: [{hooks: [{id: gofmt}]}]");
    repo.program("go", "").program("gofmt", "").checkrein(&["init", "--try"]).success();
    assert_has(
        repo.read("checkrein.toml"),
        &["# run = \"pre-commit run", "\nrun = \"gofmt -l {files}\""],
    );
}

#[test]
fn a_task_that_cannot_run_gives_way_to_its_own_call_of_the_tool() {
    let repo = project(&[]);
    repo.write("go.mod", "").write("Makefile", "test:\n\t./prepare\n\tgo test -tags slow ./a\n");
    repo.program("go", "").checkrein(&["init", "--try"]).success();
    assert_has(
        repo.read("checkrein.toml"),
        &["# run = \"make", "\nrun = \"go test -tags slow ./a\""],
    );
}

#[test]
fn a_task_that_hides_its_tools_and_cannot_run_gives_way_to_the_usual_ones() {
    let repo = project(&[("lint", "exit 127"), ("test", "exit 127")]);
    repo.write("go.mod", "").write("a.go", "").program("go", "");
    repo.checkrein(&["init"]).success();
    assert_lacks(repo.read("checkrein.toml"), &["go vet", "go test"]);
    repo.checkrein(&["init", "--try"]).success();
    assert_has(repo.read("checkrein.toml"), &["\nrun = \"go vet ./...", "\nrun = \"go test ./..."]);
}

#[test]
fn tests_that_load_the_build_see_that_of_the_current_sources() {
    let repo = Repo::unborn();
    repo.program("pnpm", r#"case $2 in build) cp src/a out ;; test) grep -x good out || { cat out; exit 1; } ;; esac"#);
    repo.write("package.json", r#"{"scripts": {"build": "bundle-it", "test": "examine"}}"#);
    repo.write("pnpm-lock.yaml", "").write(".gitignore", "out\n").write("src/a", "good\n");
    repo.write(WORKFLOW, workflow("pnpm build")).commit();
    repo.checkrein(&["init", "--try"]).success();
    repo.commit();
    repo.start();
    assert_has(repo.write("src/a", "broken\n").stop().block(), &["broken"]);
    repo.write("src/a", "good\nbetter\n").stop().assert_silent();
}

#[test]
fn a_failing_task_gives_way_only_to_tests_that_pass_without_it() {
    for (status, written) in [(0, "go test ./a"), (1, "make --keep-going test")] {
        let repo = project(&[]);
        repo.write("go.mod", "").write("Makefile", "test:\n\tprepare\n\tgo test ./a\n");
        repo.program("make", "echo no daemon; exit 2");
        repo.program("go", &format!("[ $1 != test ] || exit {status}"));
        repo.checkrein(&["init", "--try"]).success();
        let text = repo.read("checkrein.toml");
        let suites = text.lines().filter(|line| line.starts_with("run") && line.contains(" test"));
        assert_eq!(suites.collect::<Vec<_>>(), [format!("run = \"{written}\"")]);
    }
}

#[test]
fn a_formatter_follows_edits_only_if_the_repositorys_own_files_are_formatted() {
    let tried = |rewrites: &str| {
        let repo = Repo::unborn();
        repo.write("go.mod", "module a\n").write("a.go", "package a\n").commit();
        let formatter = format!(r#"[ "$1" != -w ] || for f in {rewrites}; do echo >> "$f"; done"#);
        repo.program("go", "").program("gofmt", &formatter).checkrein(&["init"]).success();
        repo.checkrein(&["init", "--try"]).success()
    };
    assert_has(
        tried("a.go checkrein.toml"),
        &["left out  gofmt-on-edit", "not formatted this way"],
    );
    assert_has(tried("checkrein.toml .claude/settings.json"), &["works     gofmt-on-edit"]);
}

#[test]
fn an_interrupted_trial_writes_nothing() {
    let repo = project(&[("test", "echo $$ > ~/pid; sleep 60")]);
    let init = Run::start(repo.command("checkrein").args(["init", "--try"]), b"");
    let pid = repo.wait_for_pid("pid");
    repo.signal(&init, "INT");
    assert_has(Run::finish(init, &repo.top).exits(1), &["interrupted"]);
    repo.wait_for_end_of(&pid);
    assert_eq!(repo.sh("git status --porcelain --ignored"), "");
}

#[test]
fn doctor_tries_the_configuration_as_it_stands() {
    let repo = Repo::new(&(check("good", "true", "") + &check("bad", "echo FAIL: old; false", "")));
    repo.sh("checkrein init; checkrein doctor");
    assert_has(
        repo.checkrein(&["doctor", "--try"]).exits(1),
        &["`good` ran and succeeded", "already fails: FAIL: old", "only-new"],
    );
}

#[test]
fn a_suite_that_hangs_after_its_summary_is_told_from_a_slow_one() {
    let tried = |line: &str| {
        // The log's date stands in for minutes of silence.
        let log = ".cache/checkrein/logs/check-t.log";
        let run = format!(
            "echo {line}; until [ -s {log} ]; do :; done; touch -t 202001010000 {log}; sleep 60"
        );
        Repo::new(&format!("[[check]]\nname = 't'\nrun = '{run}'\ntimeout = '4s'\n"))
            .sh("checkrein doctor --try || true")
    };
    assert_has(tried("3 passed in 0.10s"), &["never exits"]);
    assert_has(tried("compiling"), &["did not finish"]);
}

#[test]
fn doctor_looks_behind_a_launcher_or_says_that_it_cannot() {
    for (run, found) in [
        ("uv run mypy", ".venv/bin/mypy"),
        ("pnpm exec eslint", "node_modules/.bin/eslint"),
        ("pnpm run lint", "node_modules/.bin/eslint"),
    ] {
        let repo = Repo::new(&check("lint", run, ""));
        repo.write("package.json", r#"{"scripts": {"lint": "eslint ."}}"#);
        repo.program("uv", "").program("pnpm", "").sh("checkrein init");
        assert_has(repo.checkrein(&["doctor"]).exits(1), &["which is not found"]);
        assert_lacks(repo.write(found, "").checkrein(&["doctor"]).success(), &["warning"]);
    }
    let repo = Repo::new(&check("lint", "poetry run mypy", ""));
    assert_has(
        repo.program("poetry", "").checkrein(&["doctor"]).stdout,
        &["only `checkrein doctor --try` can tell"],
    );
}

#[test]
fn doctor_names_an_entry_that_the_configuration_needs() {
    let repo = Repo::new(&check("format", "true", "on = ['edit']"));
    repo.write(".claude/settings.json", include_str!("../data/entries/claude.json"));
    assert_has(repo.checkrein(&["doctor"]).exits(1), &["needs an entry for PostToolUse"]);
    repo.sh("checkrein init; checkrein doctor");
}

#[test]
fn codex_approvals_count_only_for_our_own_hooks() {
    let repo = Repo::new("");
    let theirs = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "theirs"}]}]}}"#;
    repo.write(".codex/hooks.json", theirs).sh("checkrein init --agent codex");
    let with_approvals = |stop: &str| {
        let places = [
            "session_start:0",
            "pre_tool_use:0",
            "pre_tool_use:1",
            "user_prompt_submit:0",
            "post_tool_use:0",
            "session_end:0",
            stop,
        ];
        let approval = |place| {
            format!(
                "[hooks.state.'{}:{place}:0']\ntrusted_hash = 'x'\n",
                repo.path(".codex/hooks.json").display()
            )
        };
        repo.home().write(".codex/config.toml", places.map(approval).concat());
        repo.checkrein(&["doctor"]).stdout
    };
    assert_has(with_approvals("stop:0"), &["until you approve them: Stop"]);
    assert_lacks(with_approvals("stop:1"), &["until you approve"]);
}

#[test]
fn doctor_warns_that_gemini_strips_the_environment_in_ci() {
    let repo = Repo::new("");
    repo.sh("checkrein init --agent gemini");
    assert_has(
        repo.with_env("GITHUB_SHA", "1").checkrein(&["doctor"]).stdout,
        &["GITHUB_SHA is set"],
    );
}
