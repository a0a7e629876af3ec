//! `init` takes checks from pre-commit, lefthook and lint-staged.

use super::detection::{outline, proposed};
use super::gates::UV;
use crate::support::{Repo, assert_has, assert_lacks};

const PRE_COMMIT: &str = ".pre-commit-config.yaml";

#[test]
fn pre_commit_is_the_gate_and_its_tools_do_not_run_twice() {
    let hooks = "\u{feff}repos:\r\n- repo: local\r\n  hooks:\r\n  - id: ruff-check\r\n  - id: no-commit-to-branch\r\n";
    let makefile = ("Makefile", "lint:\n\tprek run --all-files\n");
    let text = proposed(&[
        UV,
        makefile,
        ("pyproject.toml", "[tool.ruff]"),
        (".pre-commit-config.yaml", hooks),
    ]);
    assert_has(
        &text,
        &[
            "uv run --locked prek run --files {files}",
            "SKIP = \"no-commit-to-branch\"",
            "fix = true",
        ],
    );
    assert_lacks(text, &["ruff check", "make"]);
}

#[test]
fn lefthook_and_lint_staged_give_their_commands_and_globs() {
    let lefthook = "pre-commit:\n  commands:\n    lint:\n      glob: '*.sh'\n      run: shellcheck -x {staged_files}\n";
    assert_has(proposed(&[("lefthook.yml", lefthook)]), &["shellcheck -x {files}", "[\"*.sh\"]"]);
    let manifest = r#"{"scripts": {}, "lint-staged": {"*.ts": ["prettier --write", "git add"]}}"#;
    let text = proposed(&[("package.json", manifest), ("pnpm-lock.yaml", "")]);
    assert_has(&text, &["pnpm exec prettier --write {files}", "on = [\"edit\"]"]);
    assert_lacks(text, &["git add"]);
}

#[test]
fn lint_staged_is_read_from_a_module_of_plain_values() {
    for (file, text) in [
        (
            "lint-staged.config.mjs",
            "/** @type {Config} */\nexport default {\n  '*.ts': 'xo',\n};\n",
        ),
        (".lintstagedrc.cjs", "module.exports = { '*.ts': ['xo'] } // ours"),
        (".nano-staged.json", r#"{"*.ts": "xo"}"#),
    ] {
        let files = [("package.json", "{}"), ("pnpm-lock.yaml", ""), (file, text)];
        assert_has(proposed(&files), &["pnpm exec xo {files}", "files = [\"*.ts\"]"]);
    }
}

#[test]
fn a_task_and_pre_commit_that_call_each_other_run_once() {
    let hooks = "repos: [{repo: local, hooks: [{id: ours, entry: make style}]}]";
    let project = "[tool.ruff]\n[tool.pdm.scripts]\nlint = 'pre-commit run -a'";
    let text = outline(&[
        ("pdm.lock", UV.1),
        ("pyproject.toml", project),
        ("Makefile", "style:\n\truff check .\n"),
        (PRE_COMMIT, hooks),
    ]);
    assert_has(&text, &["run --files {files}"]);
    assert_lacks(text, &["ruff check", "pdm run lint"]);
}

#[test]
fn a_tool_that_only_pre_commit_installs_gets_the_version_of_its_hook() {
    for revision in ["v0.9.1", "0a1b2c3d  # frozen: v0.9.1"] {
        let hooks = format!("repos:\n- rev: {revision}\n  hooks: [{{id: ruff-format}}]\n");
        let with =
            |lock| outline(&[(lock, ""), ("pyproject.toml", "[tool.ruff]"), (PRE_COMMIT, &hooks)]);
        assert_has(with("uv.lock"), &["linters 'ruff==0.9.1'", "linters/bin/ruff check"]);
    }
}

#[test]
fn an_extended_glob_picks_the_same_files() {
    let repo = Repo::unborn();
    repo.write("package.json", r#"{"lint-staged": {"*.[jt]s?(x)": "xo", "*.+(md|yml)": "xo"}}"#);
    repo.write("pnpm-lock.yaml", "");
    repo.sh("checkrein init; git add .; git commit -m start; touch a.ts b.jsx c.md d.tsxx e.txt");
    assert_has(repo.sh("checkrein check --dry-run"), &["xo: 3 changes"]);
    assert_has(repo.sh("rm d.tsxx e.txt; checkrein check --dry-run"), &["xo: 3 changes"]);
}
