//! Whole generated files, so that a lost check shows. They are in `snapshots/`.

use insta::assert_snapshot;

use super::detection::proposed;
use super::gates::{WORKFLOW, workflow};
use crate::support::{Repo, assert_has, assert_lacks};

const NPM: (&str, &str) = ("package-lock.json", "");
const UV: [(&str, &str); 3] =
    [("uv.lock", "\nname = \"pytest\"\n"), ("pyproject.toml", ""), ("tests/test_a.py", "")];

#[test]
fn a_pnpm_project() {
    let manifest = r#"{"scripts": {"lint": "eslint .", "typecheck": "tsc", "test": "vitest"},
        "devDependencies": {"vitest": "5", "eslint": "10"}}"#;
    assert_snapshot!(proposed(&[
        ("package.json", manifest),
        ("pnpm-lock.yaml", ""),
        ("mise.toml", "")
    ]));
}

#[test]
fn stacks_side_by_side() {
    assert_snapshot!(proposed(&[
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
    ]));
}

#[test]
fn two_suites_behind_a_build_and_a_quicker_script_that_ci_does_not_run() {
    let manifest = r#"{"scripts": {"compile": "tsc", "test": "npm run test:unit && npm run test:api",
        "test:unit": "mocha unit", "test:api": "mocha api", "test:fast": "mocha unit/fast"}}"#;
    let steps = workflow("npm ci\nnpm run compile\nnpm test\nnpm publish");
    assert_snapshot!(proposed(&[NPM, ("package.json", manifest), (WORKFLOW, &steps)]));
}

#[test]
fn variables_scripts_and_unknown_commands_of_a_workflow() {
    let script = ("scripts/test.sh", "export STAGE=dev\npytest \"$@\"\n");
    let steps = "uv run bash scripts/test.sh tests\nuv run pytest other\ntypos\nuv run nox -s lint\nsudo apt-get install x";
    let steps = workflow(steps) + "env:\n  MODE: strict\n";
    assert_snapshot!(proposed(
        &[&UV[..], &[script, ("other/test_b.py", ""), (WORKFLOW, &steps)]].concat()
    ));
}

#[test]
fn a_workflow_that_checks_out_into_a_folder_and_speaks_bash() {
    let steps = "on: pull_request
jobs:
  test:
    defaults: { run: { working-directory: 'src/${{ github.repository }}' } }
    steps:
      - { uses: actions/checkout@v4, with: { path: 'src/${{ github.repository }}' } }
      - run: go test ./...
      - run: diff <(true) <(gofmt -d .)
      - { run: go vet ./..., working-directory: 'src/${{ github.repository }}/tool' }
";
    assert_snapshot!(proposed(&[
        ("go.mod", ""),
        ("a.go", ""),
        ("tool/b.go", ""),
        (WORKFLOW, steps)
    ]));
}

#[test]
fn steps_of_other_rows_in_a_workflow_that_also_releases() {
    let steps = "on: pull_request
jobs:
  tests:
    strategy:
      matrix:
        rust: [
          '1.70', stable, nightly,
        ]
    steps:
      - { run: cargo fmt --check, if: matrix.rust == '1.70' }
      - { run: cargo test --features extra, if: matrix.rust == 'stable' }
      - { run: cargo test --features unstable, if: matrix.rust == 'nightly' }
      - { run: make others, if: \"contains(github.head_ref, 'others')\" }
  package:
    steps: [run: cargo xtask check-archive]
";
    assert_snapshot!(proposed(&[
        ("Cargo.toml", "[package]\nname = 'a'\n"),
        (".github/workflows/build-release.yml", steps),
    ]));
}

#[test]
fn cargo_with_features_and_no_added_strictness() {
    let steps = workflow(
        "cargo test --no-run\ncargo test -q\ncargo test --features extra\ncargo clippy\ncargo xtask lint\ncargo install cargo-tarpaulin\ncargo tarpaulin",
    );
    let nightly = "on: schedule\njobs:\n  win:\n    runs-on: windows-latest\n    steps:\n      - run: cargo test --release\n";
    assert_snapshot!(proposed(&[
        ("Cargo.toml", "[package]\nname = 'a'\n[features]\nextra = []\n"),
        ("Cargo.lock", ""),
        (WORKFLOW, &steps),
        (".github/workflows/nightly.yml", nightly),
    ]));
}

#[test]
fn a_file_that_cannot_be_parsed_is_named() {
    let repo = Repo::unborn();
    repo.write("go.mod", "").write(WORKFLOW, "jobs: [\n").write("package.json", "{");
    let warnings = repo.checkrein(&["init", "--json"]).json()["warnings"].to_string();
    assert_has(warnings, &["ci.yml", "package.json"]);
}

#[test]
fn the_proposed_rules_guard_git_hooks_pushes_and_the_configuration() {
    let repo = Repo::unborn();
    repo.write("go.mod", "").write(".husky/pre-commit", "");
    repo.write(
        ".claude/settings.json",
        r#"{"hooks": {"Stop": [{"hooks": [{"command": "./old.sh"}]}]}}"#,
    );
    assert_has(repo.checkrein(&["init"]).success(), &["`./old.sh`", "git hooks of .husky"]);
    for command in ["git commit -nm x", "git -c core.hooksPath=/dev/null commit", "git push -f"] {
        repo.bash(command).denial();
    }
    for file in ["checkrein.toml", ".claude/settings.local.json"] {
        assert_eq!(repo.before_edit(file).json["hookSpecificOutput"]["permissionDecision"], "ask");
    }
}

#[test]
fn a_job_for_another_repository_and_commands_that_change_the_dependencies() {
    let other = "  theirs:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/checkout@v4\n        with: { repository: some/user }\n      - uses: actions/checkout@v4\n        with: { path: ours }\n      - run: uv run pytest theirs\n";
    let steps =
        workflow("uv remove old\nuv run pip uninstall -y old\nuv run flake8\nuv run pytest")
            + other;
    assert_snapshot!(proposed(&[&UV[..], &[(WORKFLOW, &steps)]].concat()));
}

#[test]
fn cargo_tests_that_the_workflow_runs_only_in_parts() {
    let steps = workflow(
        "cargo test --lib\ncargo test quick\nRUSTFLAGS='--cfg loom' cargo test --lib\ncargo clippy --target x86_64-unknown-linux-gnu",
    );
    assert_snapshot!(proposed(&[("Cargo.toml", ""), ("Cargo.lock", ""), (WORKFLOW, &steps)]));
}

#[test]
fn a_script_that_names_the_folder_of_its_tools_by_a_variable() {
    let script = ("scripts/test", "#!/bin/sh\n${BIN}ruff check\n${BIN}coverage run -m pytest\n");
    let steps = workflow("scripts/test");
    assert_snapshot!(proposed(&[&UV[..], &[script, (WORKFLOW, &steps)]].concat()));
}

#[test]
fn steps_that_rewrite_files_or_only_print_and_a_suite_of_one_file() {
    let steps = workflow(
        "sed -i s/a/b/ pyproject.toml\ngit checkout main\nnpm -v\nuv run mypy --help\ntox run --skip-pkg-install -e docs\nuv run pytest tests/test_a.py",
    );
    let project = ("pyproject.toml", "[tool.pytest.ini_options]\n");
    assert_snapshot!(proposed(&[&UV[..], &[project, (WORKFLOW, &steps)]].concat()));
}

#[test]
fn a_task_that_writes_a_tracked_file_is_no_check() {
    let makefile = "lint:\n\tsed -i s/a/b/ a.txt\n\tspell\ntest:\n\techo on > out.log\n\tverify\n";
    let steps = workflow("make lint\nmake test");
    let text = proposed(&[("Makefile", makefile), ("a.txt", ""), (WORKFLOW, &steps)]);
    assert_has(&text, &["--keep-going test"]);
    assert_lacks(text, &["lint"]);
}

#[test]
fn a_plain_tox_a_wrapped_step_and_a_task_that_reformats() {
    let tox = "[tox]\nenvlist = format, py{39, 310}, docs\n[testenv]\ndeps =\n  pytest>=7\n  freezegun\n  old: legacy\n\
        commands = pytest\n[testenv:format]\ncommands = black --check .\n";
    let steps = workflow("tox")
        + "      - uses: someone/problem-matcher-wrap@v1\n        with:\n          run: mypy src\n";
    assert_snapshot!(proposed(&[
        ("tox.ini", tox),
        ("Makefile", "lint:\n\tblack .\n\tflake8\n"),
        ("tests/test_a.py", ""),
        (WORKFLOW, &steps)
    ]));
}

#[test]
fn linters_that_the_project_does_not_declare_are_installed_apart() {
    let hooks = "repos:\n- repo: https://example.com/ruff\n  rev: v0.9.1\n  hooks:\n  - id: ruff\n";
    let steps = workflow("ruff check\npoetry run pytest");
    assert_snapshot!(proposed(&[
        ("poetry.lock", "\nname = \"pytest\"\n"),
        (".pre-commit-config.yaml", hooks),
        (WORKFLOW, &steps)
    ]));
}

#[test]
fn a_workflow_is_read_as_github_does() {
    let steps = "on: pull_request
jobs:
  test:
    env: { TOKEN: '${{ secrets.TOKEN }}' }
    defaults: { run: { working-directory: web } }
    strategy: { matrix: { shard: [1, 2] } }
    steps:
      - run: echo MODE=strict >> $GITHUB_ENV
      - run: npx jest --shard=${{ matrix.shard }}/2
      - { run: ./tell-everyone, env: { KEY: '${{ secrets.KEY }}' } }
      - uses: ./.github/actions/lint
";
    let action = (
        ".github/actions/lint/action.yml",
        "runs: { using: composite, steps: [{ run: typos, shell: bash }] }",
    );
    let text = proposed(&[
        ("web/package.json", "{}"),
        ("web/package-lock.json", ""),
        action,
        (WORKFLOW, steps),
    ]);
    assert_has(
        &text,
        &[
            "name = \"lint\"\nrun = \"typos\"",
            "run-all = \"npx jest\"\nenv = { MODE = \"strict\" }",
        ],
    );
    assert_lacks(text, &["shard", "tell-everyone", "TOKEN"]);
}

#[test]
fn what_only_prepares_the_machine_or_wraps_the_projects_own_entry_is_no_check() {
    let steps = workflow("nvm install --default 4\napidiff -w old .\nif true; then npm test; fi");
    let text =
        proposed(&[NPM, ("package.json", r#"{"scripts": {"test": "ava"}}"#), (WORKFLOW, &steps)]);
    assert_eq!(text.matches("[[check]]").count(), 1, "{text}");
    assert_has(text, &["run = \"npm run test\""]);
}

#[test]
fn one_suite_is_kept_for_maven_and_for_dotnet() {
    let maven = workflow("mvn install -DskipTests\nmvn verify\nmvn verify -Pother");
    let dotnet = workflow("dotnet restore\ndotnet test --no-build");
    for (file, steps, run) in
        [("pom.xml", maven, "mvn verify"), ("a.csproj", dotnet, "dotnet test")]
    {
        let text = proposed(&[(file, ""), (WORKFLOW, &steps)]);
        assert_eq!(text.matches("[[check]]").count(), 1, "{text}");
        assert_has(text, &[&format!("run = \"{run}\"")]);
    }
}
