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
    let text = proposed(files);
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
fn a_pnpm_project_gets_a_short_commented_file() {
    let manifest = r#"{"scripts": {"lint": "eslint .", "typecheck": "tsc", "test": "vitest"},
        "devDependencies": {"vitest": "5"}}"#;
    let files = [("package.json", manifest), ("pnpm-lock.yaml", ""), ("mise.toml", "")];
    assert_snapshot!(proposed(&files), @r#"
    # The hooks for coding agents in this repository. `checkrein doctor` tells whether they work.
    min-version = "0.2.0"

    # Run when an agent starts in a checkout, and skipped while their inputs are unchanged.
    [[setup]]
    name = "tools"
    run = "mise install"
    optional = true
    inputs = ["mise.toml", ".mise.toml", ".mise/config.toml", "mise.lock", ".tool-versions"]
    path-from = "mise bin-paths"

    [[setup]]
    name = "dependencies"
    # With no terminal, pnpm otherwise aborts whenever it must rebuild node_modules.
    run = "pnpm install --frozen-lockfile --config.confirmModulesPurge=false"
    inputs = ["package.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "patches/"]
    outputs = ["node_modules"]

    # Denied before they happen. The agent is told what to do in their place.
    [[deny]]
    commands = ["yarn", "bun install", "bun i", "bun ci", "bun add", "bun a", "bun remove", "bun rm", "bun update", "npm", "npx"]
    instead = "pnpm"

    [[deny]]
    commands = ["jest"]
    instead = "pnpm exec vitest run"

    [[deny]]
    edits = ["/pnpm-lock.yaml"]
    instead = "pnpm install"

    # Must pass before the agent stops. A pass is remembered until the files change.
    [[check]]
    name = "eslint"
    run = "pnpm exec eslint {files}"
    files = ["*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte}"]

    [[check]]
    name = "typecheck"
    run = "pnpm run typecheck"
    files = ["*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte,json}"]
    ahead = true

    [[check]]
    name = "test"
    run = "pnpm exec vitest related --passWithNoTests --coverage.enabled=false --run {files}"
    run-all = "pnpm exec vitest --run"
    files = ["*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte}"]
    inputs = ["*", "!*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte}", "!*.md", "!/.{claude,codex,cursor,gemini,github}/", "!/checkrein.toml"]
    ahead = true

    [stop]
    # Send the agent back at most this often in a row, then let it stop and tell the user.
    max-blocks = 3
    # Check nothing after a turn that changed nothing.
    skip-idle = true
    # Let through what was failing before the agent's work.
    only-new = true
    "#);
}

#[test]
fn each_package_manager_installs_without_rewriting_its_lock_file() {
    let classic = "# yarn lockfile v1";
    for (lock, content, install) in [
        ("package-lock.json", "", "npm ci"),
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
    commands = ["yarn", "bun install", "bun i", "bun ci", "bun add", "bun a", "bun remove", "bun rm", "bun update", "npm", "npx"]
    instead = "pnpm"
    "#);
}

#[test]
fn the_quickest_script_that_ends_is_the_test() {
    assert_has(with_scripts(r#""test": "a", "test:unit": "b""#), &["pnpm run test:unit"]);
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
fn what_the_check_script_covers_is_not_run_twice() {
    let scripts = r#""check": "pnpm lint && tsc", "lint": "eslint --fix .", "test": "node --test""#;
    assert_snapshot!(with_scripts(scripts), @r#"
    run = "pnpm install --frozen-lockfile --config.confirmModulesPurge=false"
    commands = ["yarn", "bun install", "bun i", "bun ci", "bun add", "bun a", "bun remove", "bun rm", "bun update", "npm", "npx"]
    instead = "pnpm"
    instead = "pnpm install"
    run = "pnpm exec eslint --fix {files}"
    fix = true
    run = "pnpm exec tsc"
    run = "pnpm run test"
    "#);
}

#[test]
fn jest_is_denied_only_where_vitest_is_used_and_jest_is_not() {
    let is_denied = |scripts| with_scripts(scripts).contains(r#"commands = ["jest"]"#);
    assert!(is_denied(r#""test": "vitest run""#));
    assert!(!is_denied(r#""test": "vitest run", "old": "jest""#));
    assert!(!is_denied(r#""test": "mocha""#));
}

#[test]
fn stacks_side_by_side_each_get_their_folder_and_samples_get_nothing() {
    let files = [
        ("web/package.json", r#"{"scripts": {"lint": "eslint ."}}"#),
        ("web/pnpm-lock.yaml", ""),
        ("web/packages/ui/package.json", "{}"),
        ("docs/package.json", "{}"),
        ("docs/package-lock.json", ""),
        ("api/pyproject.toml", "[tool.ruff]\n[tool.pytest.ini_options]\n"),
        ("api/uv.lock", ""),
        ("api/test_a.py", ""),
        ("core/Cargo.toml", "[workspace]\n"),
        ("core/Cargo.lock", ""),
        ("core/member/Cargo.toml", ""),
        ("proxy/go.mod", ""),
        ("examples/app/yarn.lock", ""),
        ("web/test/__fixtures__/bun.lock", ""),
    ];
    assert_snapshot!(outline(&files), @r#"
    dir = "web"
    run = "pnpm install --frozen-lockfile --config.confirmModulesPurge=false"
    dir = "api"
    run = "uv sync --locked --inexact --all-packages"
    dir = "core"
    run = "cargo fetch --locked"
    dir = "proxy"
    run = "go mod download"
    commands = ["yarn", "bun install", "bun i", "bun ci", "bun add", "bun a", "bun remove", "bun rm", "bun update"]
    instead = "pnpm"
    commands = ["poetry", "pdm", "pipenv", "pip install", "pip uninstall"]
    instead = "uv"
    instead = "pnpm install"
    instead = "uv lock"
    instead = "cargo update --workspace"
    dir = "web"
    run = "pnpm exec eslint {files}"
    dir = "api"
    run = "uv run --locked --with ruff ruff check --force-exclude {files}"
    dir = "api"
    run = "uv run --locked --with pytest pytest -q"
    dir = "core"
    run = "cargo test --quiet --no-fail-fast --workspace"
    dir = "proxy"
    run = "gofmt -w {files}"
    fix = true
    dir = "proxy"
    run = "gofmt -l {files}"
    dir = "proxy"
    run = "go vet ./..."
    dir = "proxy"
    run = "go test ./..."
    "#);
}

#[test]
fn only_configured_linters_are_proposed() {
    assert_lacks(outline(&[("Cargo.toml", "")]), &["clippy", "fmt"]);
    assert_has(
        outline(&[("Cargo.toml", "[lints.clippy]"), ("rustfmt.toml", "")]),
        &["clippy --quiet --keep-going", "fmt"],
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
    assert_has(repo.checkrein(&["init"]).exits(0), &["commented template"]);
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
        assert_has(outline(&[manifest, ("test_a.py", "")]), &["pytest -q"]);
    }
}
