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
fn the_cause_of_a_failure_is_not_taken_from_the_code_around_it() {
    let repo = project(&[(
        "lint",
        "grep -H TODO a.txt; printf ' 7 | on_error = 1\\nFound 1 error.\\n'; exit 1",
    )]);
    assert_has(repo.checkrein(&["init", "--try"]).success(), &["already fails: Found 1 error."]);
}

#[test]
fn a_numbered_failure_is_the_cause_and_not_a_suite_named_after_errors() {
    let repo = project(&[(
        "test",
        "grep -H TODO a.txt; printf '  ErrorEvent\\n    1) closes twice\\n'; exit 1",
    )]);
    assert_has(repo.checkrein(&["init", "--try"]).success(), &["already fails: 1) closes twice"]);
}

#[test]
fn a_test_task_that_fails_in_its_linter_is_no_suite() {
    let repo = project(&[("test", "flake8")]);
    repo.program("flake8", "grep -H TODO a.txt; echo 'b.py:1:1: E501 line too long'; exit 1")
        .write("justfile", "test:\n    flake8\n    pytest $ARGUMENTS\n")
        .commit();
    let said = repo.sh("checkrein init --try || true");
    assert_has(said, &["it fails before it runs a test"]);
    assert_lacks(repo.read("checkrein.toml"), &["run = \"just test\""]);
}

#[test]
fn doctor_too_takes_a_task_that_fails_in_its_linter_for_no_suite() {
    let repo = Repo::new(&check("test", "sh test.sh", "only-new = true"));
    repo.write("test.sh", "flake8 && pytest\n").program("flake8", "cat a.py; exit 1");
    let said = repo.write("a.py", "").checkrein(&["doctor", "--try"]).exits(1);
    assert_has(said, &["it fails before it runs a test"]);
}

#[test]
fn a_check_that_fails_only_for_this_machines_sake_stays_for_the_team() {
    for cause in [
        "error: rustc 1.80.0 is not supported by the following packages:",
        "Error: EACCES: permission denied, mkdir /home/someone/.shims",
        "go: go.mod requires go >= 1.99 (running go 1.22.0; GOTOOLCHAIN=local)",
    ]
    .map(|cause| format!("echo '{cause}'; exit 1"))
    .iter()
    .chain([&"env no-such-shell".to_owned()])
    {
        let repo = project(&[("test", cause)]);
        assert_has(repo.checkrein(&["init", "--try"]).success(), &["not tried", "this machine"]);
        assert_has(repo.read("checkrein.toml"), &["run = \"just test\""]);
    }
}

#[test]
fn a_script_that_runs_no_test_does_not_stand_for_the_suite() {
    let repo = project(&[("test", "! grep -H TODO a.py")]);
    repo.program("pytest", "! grep TODO a.py && echo '=== 1 passed in 0.1s ==='")
        .write("justfile", "test:\n    pytest\n")
        .write(WORKFLOW, workflow("own-test"))
        .write("a.py", "")
        .commit();
    repo.checkrein(&["init", "--try"]).success();
    assert_has(repo.read("checkrein.toml"), &["run = \"own-test\"", "run = \"just test\""]);
}

#[test]
fn a_linter_that_rewrites_unchanged_files_is_left_out() {
    let repo = project(&[("lint", "echo tidy >> a.txt; ! grep TODO a.txt")]);
    assert_has(repo.sh("checkrein init --try"), &["it rewrites a.txt, which nobody changed"]);
    assert_lacks(repo.read("checkrein.toml"), &["[[check]]"]);
}

#[test]
fn files_that_a_check_leaves_behind_are_named_until_git_ignores_them() {
    let repo = project(&[("lint", "echo $$ > report.html; ! grep TODO a.txt")]);
    let advice = "it leaves report.html, which git should ignore";
    assert_has(repo.checkrein(&["init", "--try"]).success(), &[advice]);
    let doctor = || repo.sh("checkrein doctor --try || true");
    assert_has(doctor(), &[advice, "runs the check twice"]);
    repo.write(".gitignore", "/report.html\n");
    assert_lacks(doctor(), &["it leaves"]);
}

#[test]
fn a_check_whose_old_failure_is_too_long_to_compare_would_block_every_stop() {
    let repo =
        project(&[("lint", "yes \"old.txt:1: $(printf %09000d 0)\" | head -n 2000; exit 1")]);
    assert_has(repo.sh("checkrein init --try"), &["prints too much"]);
    assert_lacks(repo.read("checkrein.toml"), &["[[check]]"]);
}

#[test]
fn a_linter_that_stands_for_a_git_hook_keeps_the_hooks_excludes() {
    let repo = Repo::unborn();
    let hooks =
        "exclude: ^data/\nrepos:\n- repo: https://example.com/a\n  hooks:\n  - id: flake8\n";
    repo.program("uv", "test $1 != run || { shift 2; exec \"$@\"; }")
        .program("pre-commit", "echo Could not resolve host; exit 1")
        .program("flake8", r#"shift; ! grep -rHn --include='*.py' TODO "${@:-.}""#);
    repo.write("uv.lock", "\nname = \"flake8\"\n\nname = \"pre-commit\"\n");
    repo.write(".pre-commit-config.yaml", hooks).write("a.py", "").write("data/b.py", "TODO");
    repo.commit().checkrein(&["init", "--try"]).success();
    repo.commit().start();
    repo.write("data/b.py", "TODO\nTODO more").stop().notice();
    assert_has(repo.write("a.py", "TODO").stop().block(), &["a.py:1"]);
}

#[test]
fn an_unproven_suite_stays_at_the_stop_beside_a_script_that_runs_no_test() {
    let repo = project(&[("test", "! grep -H TODO a.py")]);
    repo.program("pytest", "echo 'Could not resolve host: example.com'; exit 1")
        .write(WORKFLOW, workflow("own-test\npytest"))
        .write("a.py", "")
        .commit();
    repo.checkrein(&["init", "--try"]).success();
    assert_has(repo.read("checkrein.toml"), &["run = \"pytest"]);
    assert_lacks(repo.read("checkrein.toml"), &["on = [\"push\"]"]);
}

#[test]
fn a_suite_that_does_not_compile_is_tried_once_and_its_lack_is_told() {
    let repo = project(&[("lint", "! grep TODO a.txt")]);
    let output = "   Compiling thiserror v2.0.0\\nerror[E0432]: unresolved import\\n";
    let job = "    runs-on: ubuntu-latest\n    steps:\n      - run: cargo test\n";
    repo.program("cargo", &format!("printf '{output}'; exit 101"))
        .write(WORKFLOW, format!("on: pull_request\njobs:\n  one:\n{job}  two:\n{job}"))
        .commit();
    let said = repo.sh("checkrein init --try 2>&1");
    assert_has(&said, &["no stop will run a test", "does not compile (error[E0432]"]);
    assert_eq!(said.matches("`cargo test`").count(), 1, "{said}");
}

#[test]
fn plain_init_runs_nothing_and_its_file_may_be_tried_later() {
    let repo = project(&[("test", "record ran; ! grep TODO a.txt")]);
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
fn tests_that_load_the_build_see_that_of_the_current_sources() {
    let repo = Repo::unborn();
    repo.program("pnpm", r#"case $2 in build) cp src/a.js out ;; test) test -e out && ! grep -vx -e good -e better out ;; esac"#);
    repo.write("package.json", r#"{"scripts": {"build": "bundle-it", "test": "examine"}}"#);
    repo.write("pnpm-lock.yaml", "").write(".gitignore", "out\n").write("src/a.js", "good\n");
    repo.write(WORKFLOW, workflow("pnpm build")).commit();
    repo.checkrein(&["init", "--try"]).success();
    repo.commit();
    repo.start();
    assert_has(repo.write("src/a.js", "broken\n").stop().block(), &["broken"]);
    repo.write("src/a.js", "good\nbetter\n").stop().assert_silent();
}

#[test]
fn a_build_becomes_a_check_if_nothing_else_checks_the_types() {
    for (more, is_check) in [("", true), (r#", "typecheck": "tsc --noEmit""#, false)] {
        let repo = Repo::unborn();
        repo.program("pnpm", "test $1 = install || ! grep -H TODO a.ts");
        let manifest = format!(r#"{{"scripts": {{"build": "tsc --build && bundle-it"{more}}}}}"#);
        repo.write("package.json", manifest).write("pnpm-lock.yaml", "").write("a.ts", "");
        repo.write(WORKFLOW, workflow("pnpm build")).commit();
        let expected = if is_check { "used pnpm build" } else { "left-out pnpm build" };
        assert_has(statuses(&repo).join("\n"), &[expected]);
        repo.commit().start();
        assert_has(repo.write("a.ts", "TODO").stop().block(), &["a.ts:TODO"]);
    }
}

#[test]
fn a_script_that_judges_nothing_does_not_become_a_check_through_its_build() {
    for (body, expected) in [("true", "left-out finish-it"), ("test -e out", "used finish-it")] {
        let repo = Repo::unborn();
        repo.program("compile-it", "! grep -H TODO a.c && touch out").program("finish-it", body);
        let steps =
            workflow("compile-it\nfinish-it") + "      - uses: actions/upload-artifact@v4\n";
        repo.write(WORKFLOW, steps).write(".gitignore", "out\n").write("a.c", "").commit();
        assert_has(statuses(&repo).join("\n"), &[expected]);
    }
}

#[test]
fn two_suites_in_one_folder_take_turns() {
    let suite = "mkdir taken && sleep 0.3 && rm -r taken && ! grep -H TODO a.txt";
    let repo = project(&[("test-a", suite), ("test-b", suite)]);
    repo.write(WORKFLOW, workflow("own-test-a\nown-test-b")).commit();
    assert_eq!(statuses(&repo), ["used own-test-a", "used own-test-b"]);
    repo.commit().start();
    repo.write("a.txt", "b\n").stop().assert_silent();
}

#[test]
fn only_a_slow_suite_gets_a_selection() {
    for (wait, is_kept) in [("sleep 3", true), ("true", false)] {
        let repo = Repo::unborn();
        let suite = format!("! grep -H TODO a.js || exit 1; {wait}; echo 'Tests  1 passed (1)'");
        repo.program("pnpm", &format!("test $1 = install && exit; {suite}"));
        repo.write("package.json", r#"{"scripts": {"test": "vitest run"}}"#);
        repo.write("pnpm-lock.yaml", "").write("a.js", "").commit();
        repo.checkrein(&["init", "--try"]).success();
        let written = repo.read("checkrein.toml");
        assert_eq!(written.contains("vitest related"), is_kept, "{written}");
    }
}

#[test]
fn a_suite_is_tried_on_a_break_in_each_package_within_four_runs_of_its_time() {
    let repo = Repo::new(&check("test", "suite", ""));
    repo.program("suite", r"! grep -H TODO a/lib.py || exit 1; sleep 0.5; printf 'ok 1 a\n1..1\n'");
    for package in ["a", "b", "c", "d", "e", "f", "g"] {
        repo.write(format!("{package}/pyproject.toml"), "").write(format!("{package}/lib.py"), "");
    }
    let said = repo.commit().sh("checkrein doctor --try || true");
    assert_has(&said, &["it notices no break in b"]);
    assert_lacks(said, &[", g"]);
}

#[test]
fn a_build_that_overwrites_a_tracked_file_is_never_run() {
    for steps in ["pnpm build\npnpm test", "true"] {
        let repo = Repo::unborn();
        repo.program("pnpm", r#"case "$*" in *build) record build ;; *test) false ;; esac"#);
        repo.write("package.json", r#"{"scripts": {"build": "gen > a.js", "test": "examine"}}"#);
        repo.write("pnpm-lock.yaml", "")
            .write("a.js", "")
            .write(WORKFLOW, workflow(steps))
            .commit();
        repo.checkrein(&["init", "--try"]).success();
        repo.assert_nothing_ran();
    }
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
fn a_suite_that_hangs_after_its_results_is_told_from_a_slow_one() {
    let tried = |line: &str| {
        let run = format!("echo {line}; exec sleep 60");
        Repo::new(&format!("[[check]]\nname = 't'\nrun = '{run}'\ntimeout = '4s'\n"))
            .sh("checkrein doctor --try || true")
    };
    assert_has(tried("3 passing \"(4s)\"; echo 2 failing"), &["never exits"]);
    assert_has(tried("=== 3 passed in 0.10s ==="), &["prints its results, and then never exits"]);
    assert_has(tried("=== 3 passed in 0.10s ===; echo next suite"), &["did not finish"]);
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

fn statuses(repo: &Repo) -> Vec<String> {
    let report = repo.checkrein(&["init", "--try", "--json"]).json();
    let commands = report["commands"].as_array().unwrap().iter();
    commands.map(|it| format!("{} {}", it["status"], it["command"]).replace('"', "")).collect()
}

#[test]
fn only_a_check_that_notices_a_break_is_written_as_working() {
    let repo = project(&[
        ("format-check", "! grep TODO a.txt"),
        ("lint", "no-such-linter"),
        ("typecheck", "true"),
        ("test", "echo ran >> a.txt; ! grep TODO a.txt"),
    ]);
    assert_eq!(
        statuses(&repo),
        ["used just format-check", "used just lint", "left-out just typecheck", "used just test"]
    );
    assert_has(
        repo.read("checkrein.toml"),
        &["fix = true", "# Not proven where it was tried: this machine lacks"],
    );
    assert_eq!(repo.sh("git status --porcelain"), "?? .claude/\n?? checkrein.toml");
}

#[test]
fn a_blind_task_gives_way_to_the_usual_tool() {
    let repo = project(&[("test", "true")]);
    repo.write("go.mod", "").write("a.go", "").program("go", "test $1 = mod || ! grep TODO a.go");
    let statuses = statuses(&repo).join("\n");
    assert_has(statuses, &["left-out just test", "used go test ./..."]);
}

#[test]
fn nothing_that_publishes_or_uses_sudo_is_run() {
    let repo = project(&[]);
    repo.program("sudo", "record sudo")
        .program("twine", "record twine")
        .program("own-check", "sudo true");
    let steps = workflow("sudo make test\nsh ci/test.sh\nown-check");
    repo.write("ci/test.sh", "twine upload dist/*\n").write(WORKFLOW, steps).commit();
    assert_has(statuses(&repo).join("\n"), &["left-out sudo make test", "left-out sh ci/test.sh"]);
    repo.assert_nothing_ran();
}

#[test]
fn a_failed_install_exits_1_and_the_next_trial_replaces_its_file() {
    let repo = project(&[]);
    repo.write("go.mod", "").write("a.go", "").program("go", "echo dial tcp: no route; exit 1");
    assert_has(repo.checkrein(&["init", "--try"]).exits(1), &["cannot download", "dial tcp"]);
    repo.program("go", "test $1 = mod || ! grep TODO a.go").checkrein(&["init", "--try"]).success();
    assert_lacks(repo.read("checkrein.toml"), &["install failed"]);
}

#[test]
fn a_formatter_follows_edits_only_if_the_repositorys_own_files_are_formatted() {
    for (rewrite, is_written) in [("echo >> a.go", false), ("sed -i /TODO/d a.go", true)] {
        let repo = Repo::unborn();
        repo.write("go.mod", "module a\n").write("a.go", "package a\n").commit();
        let formatter =
            format!("if test $1 = -w; then {rewrite}; else grep -l TODO a.go || true; fi");
        repo.program("go", "").program("gofmt", &formatter).checkrein(&["init", "--try"]).success();
        assert_eq!(repo.read("checkrein.toml").contains("format-on-edit"), is_written);
    }
}

#[test]
fn doctor_proves_each_check_and_names_what_the_workflow_has_beyond_them() {
    let repo = Repo::new(&(check("good", "! grep TODO a.txt", "") + &check("idle", "true", "")));
    repo.write(WORKFLOW, workflow("typos")).sh("checkrein init; checkrein doctor");
    let said = repo.checkrein(&["doctor", "--try"]).exits(1);
    assert_has(said, &["`good` succeeded in", "`idle`: it is blind", "typos"]);
}

#[test]
fn a_further_check_that_cannot_be_tried_is_left_out_beside_one_that_works() {
    let repo = project(&[("lint", "! grep -H TODO a.txt")]);
    repo.program("vale-lint", "echo 'Could not resolve host: example.com'; exit 1");
    repo.write(WORKFLOW, workflow("just lint\nvale-lint")).commit();
    repo.checkrein(&["init", "--try"]).success();
    assert_eq!(repo.read("checkrein.toml").matches("[[check]]").count(), 1);
}
