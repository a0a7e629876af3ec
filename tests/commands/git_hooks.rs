//! `init` takes checks from pre-commit, lefthook and lint-staged.

use super::detection::{outline, proposed};
use super::gates::UV;
use crate::support::{assert_has, assert_lacks};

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
