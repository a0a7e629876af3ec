//! `init` uses the gate that a repository already has, in its smallest form.

use super::detection::{outline, proposed};
use crate::support::{assert_has, assert_lacks};

pub fn workflow(script: &str) -> String {
    format!(
        "on: [pull_request]\njobs:\n  ci:\n    steps:\n      - run: |\n          {}\n",
        script.replace('\n', "\n          ")
    )
}

pub const WORKFLOW: &str = ".github/workflows/ci.yml";
pub const UV: (&str, &str) =
    ("uv.lock", "\nname = \"ruff\"\n\nname = \"mypy\"\n\nname = \"pytest\"\n\nname = \"prek\"\n");

#[test]
fn make_and_just_targets_are_checks_unless_they_install() {
    assert_has(
        outline(&[("Makefile", "test: build\n\t./run-tests\nbuild:\n\tcc a.c\n")]),
        &["make --keep-going test"],
    );
    assert_has(outline(&[("justfile", "lint:\n    vale docs\n")]), &["just lint"]);
    let installing = "test: deps\n\tgo test -v ./...\ndeps:\n\tgo get ./...\n";
    let text = outline(&[("go.mod", ""), ("Makefile", installing)]);
    assert_has(&text, &["go test ./..."]);
    assert_lacks(text, &["make"]);
}

#[test]
fn a_target_that_a_variable_names_is_followed() {
    let makefile =
        "DIR = out\nPAGE = $(DIR)/page\ntest: $(PAGE)\n\texamine\n$(PAGE):\n\ttwine upload\n";
    assert_lacks(proposed(&[("Makefile", makefile), ("go.mod", "")]), &["make"]);
}

#[test]
fn mypy_gets_no_argument_that_overrides_its_configured_files() {
    let project = |table| outline(&[UV, ("pyproject.toml", table), ("shop/__init__.py", "")]);
    assert_has(project("[tool.mypy]\nfiles = ['shop']"), &["--locked mypy\""]);
    assert_has(project("[tool.mypy]\n[tool.other]\nfiles = []"), &["--locked mypy shop\""]);
}

#[test]
fn a_tool_in_a_group_or_an_extra_is_installed() {
    let project = "[project.optional-dependencies]\ntest = ['pytest']\n[dependency-groups]\ntyping = ['mypy']\n[tool.mypy]";
    assert_has(
        outline(&[UV, ("pyproject.toml", project), ("test_a.py", "")]),
        &["--group typing --extra test"],
    );
}

#[test]
fn each_further_stack_gets_its_install_and_its_tests() {
    type Files<'a> = &'a [(&'a str, &'a str)];
    let pytest = "[project]\nname = 'a'\n[tool.pytest.ini_options]\n";
    let hatch = "[tool.hatch.envs.default.scripts]\ntest = 'pytest {args:tests}'\n";
    let stacks: [(Files, &[&str]); 10] = [
        (
            &[("requirements-dev.txt", "pytest"), ("test_a.py", "")],
            &["-r requirements-dev.txt", "echo .venv/bin", "\"pytest --continue"],
        ),
        (
            &[("pyproject.toml", pytest), ("pdm.lock", ""), ("test_a.py", "")],
            &["pdm install", "pdm run pytest"],
        ),
        (&[("pyproject.toml", hatch), ("test_a.py", "")], &["hatch run test"]),
        (
            &[("package.json", r#"{"scripts": {"test": "ava"}}"#)],
            &["--no-package-lock", "npm run test"],
        ),
        (&[("deno.json", "{}")], &["deno install", "deno test"]),
        (&[("Gemfile", ""), (".rspec", "")], &["bundle install", "bundle exec rspec"]),
        (
            &[("pom.xml", ""), ("mvnw", ""), ("build.gradle", "")],
            &["./mvnw --batch-mode --quiet --fail-at-end test"],
        ),
        (
            &[("settings.gradle.kts", ""), ("gradlew", "")],
            &["./gradlew --console=plain --continue check"],
        ),
        (
            &[("composer.json", "{}"), ("phpunit.xml.dist", "")],
            &["composer install", "\"phpunit\""],
        ),
        (&[("CMakeLists.txt", "project(a)")], &["cmake -S .", "ctest"]),
    ];
    for (files, expected) in stacks {
        assert_has(proposed(files), expected);
    }
}

#[test]
fn a_workspace_runs_the_changed_packages_and_their_dependents() {
    for (file, expected) in [
        ("other", "pnpm --filter \"...[$CHECKREIN_BASE]\""),
        ("turbo.json", "turbo run test"),
        ("nx.json", "nx affected -t test"),
    ] {
        let text = proposed(&[
            (file, "{}"),
            ("package.json", "{}"),
            ("pnpm-lock.yaml", ""),
            ("pnpm-workspace.yaml", "packages: [packages/*]"),
            ("packages/a/package.json", r#"{"scripts": {"test": "node --test", "check": "a"}}"#),
        ]);
        assert_has(&text, &[expected, "run-all"]);
        assert_lacks(text, &["on = [\"push\"]"]);
    }
}

#[test]
fn runs_that_build_a_workspaces_dependencies_take_turns() {
    let locks = |tasks| {
        let text = proposed(&[
            ("turbo.json", tasks),
            ("package.json", r#"{"workspaces": ["a"]}"#),
            ("package-lock.json", ""),
            ("a/package.json", r#"{"scripts": {"test": "ava", "lint": "xo"}}"#),
        ]);
        text.matches("\nlock = ").count()
    };
    assert_eq!(locks(r#"{"tasks": {"test": {"dependsOn": ["^build"]}}}"#), 2);
    assert_eq!(locks("{}"), 0);
}

#[test]
fn a_side_project_is_installed_only_when_the_agent_goes_there() {
    let text = proposed(&[
        ("Cargo.toml", ""),
        ("Cargo.lock", ""),
        ("fuzz/Cargo.toml", "[workspace]"),
        ("website/yarn.lock", ""),
    ]);
    assert_has(&text, &["roots = [\"Cargo.lock\"", "!/fuzz/", "!/website/"]);
    assert_lacks(text, &["dir = ", "yarn install"]);
}

#[test]
fn markdown_that_tests_read_is_tested() {
    let project = |test| proposed(&[("go.mod", ""), ("a_test.go", test)]);
    assert_has(project(""), &["!/*.md"]);
    assert_lacks(project("os.ReadFile(\"README.md\")"), &["!/*.md"]);
}

#[test]
fn what_the_guides_say_to_run_is_not_denied() {
    let guide = "Run:\n\n```sh\n$ npx create-shop my-shop\n```\n\nThen `yarn install`.\n";
    let text = proposed(&[("pnpm-lock.yaml", ""), ("CONTRIBUTING.md", guide)]);
    assert_has(text, &["\"npx create-shop my-shop\"", "\"yarn install\"", "\"npm view\""]);
}

#[test]
fn generated_files_and_lock_files_are_protected() {
    let attributes =
        "gen/** linguist-generated=true\ngen/own.go -linguist-generated\n*.png binary\n";
    let text = proposed(&[("go.mod", ""), ("go.sum", ""), (".gitattributes", attributes)]);
    assert_has(text, &["edits = [\"gen/**\", \"!gen/own.go\"]", "edits = [\"/go.sum\"]"]);
}

#[test]
fn cmake_is_told_to_build_the_tests() {
    let list = "project(x)\noption(X_NO_TESTS \"\" OFF)\nOPTION (X_BUILD_CUDA_TESTS \"\" OFF)\n\
                # option(TESTS)\noption(X_BUILD_TESTS \"Build tests\" OFF)\n";
    assert_has(proposed(&[("CMakeLists.txt", list)]), &["=Debug -DX_BUILD_TESTS=ON\n"]);
}

#[test]
fn an_inner_project_with_no_check_is_installed_only_when_the_agent_goes_there() {
    let text = proposed(&[
        ("package.json", r#"{"scripts": {"test": "ava"}}"#),
        ("pnpm-lock.yaml", ""),
        ("showcase/package.json", "{}"),
        ("showcase/pnpm-lock.yaml", ""),
    ]);
    assert_eq!(text.matches("[[setup]]").count(), 1, "{text}");
    assert_has(text, &["roots = "]);
}
