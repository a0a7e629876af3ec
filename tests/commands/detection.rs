//! What `init` proposes for what it finds.

use insta::assert_snapshot;

use crate::support::{Repo, assert_has, assert_lacks};

pub fn proposed(files: &[(&str, &str)]) -> String {
    let repo = Repo::unborn();
    for (name, content) in files {
        repo.write(name, content);
    }
    repo.sh("checkrein init; checkrein check --dry-run");
    repo.read("checkrein.toml")
}

/// The commands and rules of a proposal, a line each.
pub fn outline(files: &[(&str, &str)]) -> String {
    let keys = ["dir ", "run ", "commands ", "instead ", "reason ", "fix "];
    let text = proposed(files).replace(include_str!("../../src/init/guardrails.toml"), "");
    let lines = text.lines().filter(|line| keys.iter().any(|key| line.starts_with(key)));
    lines.collect::<Vec<_>>().join("\n")
}

pub fn with_scripts(scripts: &str) -> String {
    outline(&[
        ("package.json", &format!(r#"{{"scripts": {{{scripts}}}}}"#)),
        ("pnpm-lock.yaml", ""),
    ])
}

#[test]
fn each_package_manager_installs_without_rewriting_its_lock_file() {
    let classic = "# yarn lockfile v1";
    for (lock, content, install) in [
        ("package-lock.json", "", "npm install --no-save"),
        ("yarn.lock", classic, "yarn install --frozen-lockfile"),
        ("yarn.lock", "__metadata:", "yarn install --immutable"),
        ("bun.lock", "", "bun install --frozen-lockfile"),
        ("uv.lock", "", "uv sync --locked --inexact"),
        ("poetry.lock", "", "poetry install"),
    ] {
        assert_has(outline(&[("package.json", "{}"), (lock, content)]), &[install]);
    }
}

#[test]
fn package_manager_overrules_a_lock_file() {
    let manifest = "\u{feff}{\r\n\"packageManager\": \"pnpm@12.0.0\"\r\n}";
    assert_snapshot!(outline(&[("package.json", manifest), ("package-lock.json", "")]), @r#"
    run = "pnpm install --config.confirmModulesPurge=false"
    commands = ["yarn", "bun install", "bun i", "bun ci", "bun add", "bun a", "bun remove", "bun rm", "bun update",
    instead = "pnpm"
    "#);
}

#[test]
fn the_first_script_that_ends_is_the_test() {
    assert_lacks(with_scripts(r#""test": "a", "test:unit": "b""#), &["test:unit"]);
    assert_has(with_scripts(r#""test": "ava --watch", "test:ci": "ava""#), &["run test:ci"]);
    for endless in
        ["vitest", "jest --watchAll", "pnpm run dev", r#"echo \"Error: no test specified\""#]
    {
        assert_lacks(
            with_scripts(&format!(r#""test": "{endless}", "dev": "tsc -w""#)),
            &["run test"],
        );
    }
}

#[test]
fn jest_is_denied_only_where_vitest_is_used_and_jest_is_not() {
    let is_denied = |scripts| with_scripts(scripts).contains(r#"commands = ["jest"]"#);
    assert!(is_denied(r#""test": "vitest run""#));
    assert!(!is_denied(r#""test": "vitest run", "old": "jest""#));
    assert!(!is_denied(r#""test": "mocha""#));
}

#[test]
fn only_configured_linters_are_proposed() {
    assert_lacks(outline(&[("Cargo.toml", "")]), &["clippy", "fmt"]);
    assert_has(
        outline(&[("Cargo.toml", "[lints.clippy]"), ("rustfmt.toml", "")]),
        &["clippy --keep-going", "fmt"],
    );
    assert_lacks(outline(&[("pyproject.toml", ""), ("uv.lock", "")]), &["ruff", "pytest", "mypy"]);
}

#[test]
fn pip_is_not_denied_where_a_part_uses_it() {
    assert_has(outline(&[("uv.lock", "")]), &["pip install"]);
    assert_lacks(outline(&[("uv.lock", ""), ("docs/requirements.txt", "")]), &["pip install"]);
}

#[test]
fn with_nothing_detected_the_template_is_written_and_works_uncommented() {
    let repo = Repo::unborn();
    assert_has(repo.checkrein(&["init"]).exits(0), &["is a template"]);
    let template = repo.read("checkrein.toml");
    let is_example = |line: &&str| line.starts_with("[[") || line.contains(" = ");
    let lines =
        template.lines().map(|line| line.strip_prefix("# ").filter(is_example).unwrap_or(line));
    repo.write("checkrein.toml", lines.collect::<Vec<_>>().join("\n"));
    assert_has(repo.bash("pip install x").denial(), &["make deps"]);
}

#[test]
fn pytest_is_found_wherever_it_is_declared() {
    for manifest in
        [("Pipfile", "[dev-packages]\npytest = '*'"), ("setup.py", "tests = ['pytest']")]
    {
        assert_has(
            outline(&[manifest, ("test_a.py", "")]),
            &["pytest --continue-on-collection-errors"],
        );
    }
}
