//! How `init` reads a repository's scripts and workflows.

use super::detection::{outline, proposed, with_scripts};
use super::gates::{UV, WORKFLOW, workflow};
use crate::support::{Repo, assert_has, assert_lacks};

const PNPM: (&str, &str) = ("pnpm-lock.yaml", "");

#[test]
fn what_ci_lets_fail_is_no_check() {
    let with = |text: &str| outline(&[("requirements.txt", ""), (WORKFLOW, text)]);
    let text = with(&workflow(
        "black --check . || true\nmypy . \\\n  || echo 'see above' # advice\nflake8 . || exit 1",
    ));
    assert_has(&text, &["flake8 ."]);
    assert_lacks(text, &["black", "mypy"]);
    assert_lacks(with(&(workflow("mypy .") + "        continue-on-error: true\n")), &["mypy"]);
    let makefile = ("Makefile", "lint:\n\t-pylint .\n\tflake8 .\n");
    assert_lacks(outline(&[("requirements.txt", ""), makefile]), &["pylint"]);
}

#[test]
fn a_workflow_for_a_push_to_any_branch_counts_and_one_for_tags_does_not() {
    let on = |events| {
        let text = workflow("flake8 .").replace("[pull_request]", events);
        outline(&[("requirements.txt", ""), (WORKFLOW, &text)])
    };
    assert_has(on("push"), &["flake8 --extend-exclude=.venv,.cache ."]);
    assert_lacks(on("{push: {tags: ['v*']}}"), &["flake8"]);
}

#[test]
fn every_way_to_call_other_scripts_is_followed() {
    for call in [
        r#"pnpm run \"/^only:.*/\""#,
        r#"pnpm run '/^only:(spec|style)$/'"#,
        "run-p only:*",
        "nr only:spec && nr only:style",
    ] {
        let text = with_scripts(&format!(
            r#""test": "{call}", "only:spec": "vitest run", "only:style": "xo", "other": "standard""#
        ));
        assert_has(&text, &["vitest related", "pnpm exec xo {files}"]);
        assert_lacks(text, &["standard", "pnpm run test"]);
    }
}

#[test]
fn a_tool_behind_a_script_of_the_repository_keeps_that_script() {
    for wrapper in ["bin/patched.js", "tools/patched.js"] {
        let text = with_scripts(&format!(
            r#""test": "npm run a && npm run b", "a": "karma start", "b": "node {wrapper} mocha", "lint": "xo", "pretest": "xo""#
        ));
        assert_has(&text, &["pnpm run b"]);
        assert_lacks(text, &["pnpm run a", "pnpm run test"]);
    }
}

#[test]
fn a_stray_lock_file_in_a_member_makes_no_second_project() {
    let installs = |members| {
        let text = outline(&[
            PNPM,
            ("package.json", "{}"),
            ("pnpm-workspace.yaml", members),
            ("packages/a/package.json", r#"{"scripts": {"test": "ava"}}"#),
            ("packages/a/pnpm-lock.yaml", ""),
        ]);
        text.matches("--frozen-lockfile").count()
    };
    assert_eq!(installs("packages: ['./packages/*']"), 1);
    assert_eq!(installs("packages: ['packages/*', '!packages/a']"), 2);
}

#[test]
fn python_beside_a_javascript_workspace_does_not_run_its_tasks() {
    let text = outline(&[
        UV,
        PNPM,
        ("turbo.json", "{}"),
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("packages/a/package.json", r#"{"scripts": {"test": "ava"}}"#),
    ]);
    assert_eq!(text.matches("CHECKREIN_BASE").count(), 1, "{text}");
}

#[test]
fn the_install_has_the_extras_that_a_workflow_installs() {
    let project = "[build-system]\n[project.optional-dependencies]\ncpu = []\ngpu = []\nyaml = []";
    let with = |marker, script| {
        let steps = workflow(&format!("{script}\npytest"));
        let text = proposed(&[marker, ("pyproject.toml", project), (WORKFLOW, &steps)]);
        text[..text.find("[[check]]").unwrap()].to_owned()
    };
    assert_has(with(UV, "uv sync --all-extras"), &["--extra cpu --extra gpu --extra yaml"]);
    let text = with(UV, "uv sync\nuv sync --extra cpu --extra=yaml");
    assert_has(&text, &["--extra cpu --extra yaml"]);
    assert_lacks(text, &["gpu"]);
    let pip = ("requirements.txt", "");
    assert_has(with(pip, "python -m pip install -e '.[yaml,unknown]'"), &[".[yaml]"]);
}

#[test]
fn each_part_of_an_entry_is_a_check() {
    let lint = |script: &str| {
        let manifest = format!(r#"{{"scripts": {{"lint": "{script}"}}}}"#);
        let files = ["tsconfig.json", "src/a.js", "web/a.js", "web/tsconfig.json", "web/in/b.js"];
        let files = files.map(|name| (name, "{}"));
        proposed(&[&[PNPM, ("package.json", &*manifest)], &files[..]].concat())
    };
    for (script, checks) in [
        ("tsc && tsc -p web", 2),
        ("tsc --project=web/tsconfig.json && tsc -p .", 2),
        ("eslint src && eslint --quiet 'web/**/*.js'", 2),
        ("eslint . && eslint .", 1),
    ] {
        assert_eq!(lint(script).matches("[[check]]").count(), checks, "{script}");
    }
    assert_has(lint("eslint src/a.js && eslint web/a.js"), &["web/a.js", "src/a.js"]);
}

#[test]
fn each_tool_of_a_recipe_is_a_check_and_the_suite_runs_once() {
    let makefile = "check: style\n\tmypy .\n\tpytest\nstyle:\n\tflake8\n";
    let text = outline(&[
        ("requirements.txt", ""),
        ("Makefile", makefile),
        (WORKFLOW, &workflow("make check\npytest")),
    ]);
    assert_has(&text, &["make --keep-going style", "run = \"mypy .\""]);
    assert_eq!(text.matches("run = \"pytest").count(), 1, "{text}");
}

#[test]
fn the_projects_own_entry_comes_first_and_gets_the_workflows_variables() {
    let manifest = r#"{"scripts": {"test": "ava", "cover": "c8 ava --tap"}}"#;
    let steps = workflow("pnpm cover") + "env:\n  MODE: strict\n";
    let text = proposed(&[PNPM, ("package.json", manifest), (WORKFLOW, &steps)]);
    assert_has(&text, &["run = \"pnpm run test\"\nenv = { MODE = \"strict\" }"]);
    assert_lacks(text, &["cover"]);
}

#[test]
fn tests_never_get_the_address_of_a_service_that_only_github_starts() {
    let job = "    services: { postgres: { image: postgres } }\n    env: { DATABASE_URL: 'postgres://localhost/postgres' }\n";
    let repo = Repo::unborn();
    repo.write("requirements.txt", "pytest")
        .write("test_a.py", "")
        .write(WORKFLOW, workflow("pytest -v") + job);
    assert_has(
        repo.checkrein(&["init"]).success(),
        &["`pytest -v`: it needs postgres, which the workflow starts"],
    );
    assert_has(repo.read("checkrein.toml"), &["run = \"pytest"]);
    assert_lacks(repo.read("checkrein.toml"), &["DATABASE_URL"]);
}

#[test]
fn a_default_shell_and_the_variables_of_another_row_are_read_as_github_does() {
    let steps = "on: pull_request
jobs:
  test:
    strategy: { matrix: { python: ['3.13', '3.13t'] } }
    steps:
      - { run: echo PYTHON_GIL=0 >> $GITHUB_ENV, if: \"endsWith(matrix.python, 't')\" }
      - run: pytest
  lint:
    defaults: { run: { shell: pwsh } }
    steps: [run: mypy .]
";
    let text = proposed(&[("requirements.txt", ""), (WORKFLOW, steps)]);
    assert_has(&text, &["run = \"pytest"]);
    assert_lacks(text, &["PYTHON_GIL", "mypy"]);
}

#[test]
fn a_tox_environment_runs_in_the_projects_own_with_its_packages_and_variables() {
    let ini = "[testenv]\nextras = yaml\ndeps = freezegun\nsetenv = MODE = strict\ncommands = pytest --basetemp={envtmpdir} {posargs:tests}\n";
    let project = "[build-system]\n[project.optional-dependencies]\nyaml = []\ngpu = []";
    let text = proposed(&[
        ("pyproject.toml", project),
        ("tox.ini", ini),
        (WORKFLOW, &workflow("tox -e py3.12")),
    ]);
    assert_has(
        &text,
        &["-e '.[yaml]' freezegun pytest", "errors tests\"\nenv = { MODE = \"strict\" }"],
    );
    assert_lacks(text, &["tox"]);
}

#[test]
fn a_program_that_a_script_names_by_its_path_is_not_given_to_npx() {
    let manifest = r#"{"scripts": {"lint": "./bin/style.js . && eslint ."}}"#;
    let text = outline(&[("package.json", manifest), ("package-lock.json", "")]);
    assert_has(text, &["run = \"./bin/style.js .\""]);
}

#[test]
fn a_glob_keeps_the_quoting_of_its_script() {
    let text = with_scripts(r#""test": "xo && node --import=tsx --test t/*.ts 'u/**/*.ts'""#);
    assert_has(text, &["node --import=tsx --test t/*.ts 'u/**/*.ts'"]);
}

#[test]
fn the_value_of_a_dropped_option_goes_with_it() {
    for call in ["pytest --cov app --cov-fail-under 90 -q", "pytest --cov -q --color yes"] {
        let text =
            outline(&[UV, ("pyproject.toml", ""), ("test_a.py", ""), (WORKFLOW, &workflow(call))]);
        assert_has(text, &["pytest --continue-on-collection-errors -q\""]);
    }
}

#[test]
fn an_unknown_test_tool_is_found_behind_another_script() {
    let others = r#""lint": "xo", "size": "weigh", "pretest": "npm run size","#;
    for (name, test) in [("suite", "run-s lint suite"), ("all-tests", "run-s size all-tests")] {
        let text = with_scripts(&format!(r#"{others} "test": "{test}", "{name}": "examine""#));
        assert_has(&text, &[&format!("pnpm run {name}")]);
        assert_lacks(text, &["pnpm run size", "pnpm run test"]);
    }
    let manifest = format!(r#"{{"scripts": {{{others} "test": "run-s lint size"}}}}"#);
    let text = outline(&[PNPM, ("package.json", &manifest), ("jest.config.js", "")]);
    assert_has(&text, &["jest --pass"]);
}

#[test]
fn an_unknown_command_is_one_job_however_it_is_built_and_another_with_other_options() {
    let call = "cargo run --manifest-path check/Cargo.toml";
    let steps = format!("cargo clippy\n{call} --verbose\n{call} --release\n{call} -- --links");
    let text = proposed(&[
        ("Cargo.toml", "[package]\nname = 'a'\n"),
        ("check/Cargo.toml", "[package]\nname = 'b'\n"),
        (WORKFLOW, &workflow(&steps)),
    ]);
    assert_has(&text, &["--verbose", "--links", "name = \"lint-cargo\""]);
    assert_lacks(text, &["--release"]);
}

#[test]
fn a_program_that_is_no_known_tool_is_started_as_its_script_does() {
    let calls = ["./bin/links.js -q", "node ./bin/words.mjs", "python3 -m spelling"];
    let manifest =
        format!(r#"{{"scripts": {{"lint": "xo && standard && {}"}}}}"#, calls.join(" && "));
    let text =
        outline(&[PNPM, ("package.json", &manifest), ("bin/links.js", ""), ("bin/words.mjs", "")]);
    assert_has(text, &calls);
}

#[test]
fn examples_and_side_packages_are_not_checked_for_a_change_elsewhere() {
    let package = r#"{"scripts": {"typecheck": "tsc"}}"#;
    for (file, expected) in [
        ("other", "--filter='!./examples/**' --filter='!./www' "),
        ("turbo.json", "--filter='!./examples/**' --filter='!./www'"),
        ("nx.json", "nx affected"),
    ] {
        let text = outline(&[
            PNPM,
            (file, "{}"),
            ("package.json", "{}"),
            ("pnpm-workspace.yaml", "packages: [lib, examples/*, www, docs, tests]"),
            ("lib/package.json", package),
            ("examples/a/package.json", package),
            ("www/package.json", package),
            ("tests/package.json", package),
            ("docs/package.json", "{}"),
        ]);
        assert_has(&text, &[expected]);
        assert_lacks(text, &["./tests", "dir = \"examples"]);
    }
}

#[test]
fn a_quicker_suite_leaves_the_other_tools_of_the_test_script_in() {
    let text = with_scripts(r#""test": "npm run test:unit && tstyche", "test:unit": "ava""#);
    assert_has(text, &["pnpm run test:unit", "pnpm exec tstyche"]);
}

#[test]
fn a_tool_keeps_its_launcher() {
    for (script, run) in [
        ("dotenv -e .env.test -- jest -i", "\"pnpm exec dotenv -e .env.test -- jest --pass"),
        (
            "node --no-warnings node_modules/.bin/jest",
            "\"node --no-warnings node_modules/.bin/jest --pass",
        ),
        ("xvfb-run -a nyc mocha", "\"pnpm exec xvfb-run -a nyc mocha --exit\""),
    ] {
        assert_has(with_scripts(&format!(r#""test": "{script}""#)), &[run]);
    }
}

#[test]
fn of_two_jobs_with_one_command_the_one_for_tests_gives_the_variables() {
    let job = |name, flags| {
        format!(
            "  {name}:\n    runs-on: ubuntu-latest\n    env: {{ FLAGS: {flags} }}\n    steps:\n      - run: pytest\n"
        )
    };
    let text =
        format!("on: [pull_request]\njobs:\n{}{}", job("interop", "rare"), job("test", "usual"));
    let repo = crate::support::Repo::unborn();
    repo.write("requirements.txt", "").write(WORKFLOW, text).checkrein(&["init"]).success();
    assert_has(repo.read("checkrein.toml"), &["FLAGS = \"usual\""]);
}

#[test]
fn a_tool_that_an_action_installs_comes_from_the_projects_packages() {
    let manifest = r#"{ "devDependencies": { "@biomejs/biome": "2" } }"#;
    let files = [("package.json", manifest), ("pnpm-lock.yaml", "")];
    let text = outline(&[files[0], files[1], (WORKFLOW, &workflow("biome ci ."))]);
    assert_has(text, &["pnpm exec biome ci"]);
}

#[test]
fn a_pipeline_is_no_check_for_a_word_in_its_patterns() {
    let pipeline = workflow("grep -R url out | grep -v unit-tests | xargs warm-up");
    assert_lacks(outline(&[("requirements.txt", ""), (WORKFLOW, &pipeline)]), &["warm-up"]);
}

#[test]
fn tox_environments_that_only_install_other_versions_are_one_check() {
    let ini = "[testenv]\ncommands = pytest\n[testenv:oldest]\ncommands =\n  pip install a==1\n  pytest\n";
    let steps = workflow("tox -e py\ntox -e oldest");
    let text = outline(&[("requirements.txt", ""), ("tox.ini", ini), (WORKFLOW, &steps)]);
    assert_eq!(text.matches("run = \"pytest").count(), 1, "{text}");
}

#[test]
fn each_tool_of_a_poe_task_is_a_check() {
    let project =
        "[tool.poe.tasks]\ndocs = 'sphinx-build doc out'\ntest = ['py.test', 'mypy shop']\n";
    let text =
        outline(&[UV, ("pyproject.toml", project), (WORKFLOW, &workflow("uv run poe test"))]);
    assert_has(&text, &["mypy shop\"", "py.test"]);
    assert_lacks(text, &["poe test"]);
}

#[test]
fn maven_is_judged_by_its_reports() {
    let text = proposed(&[("pom.xml", ""), (WORKFLOW, &workflow("mvn -B test"))]);
    assert_has(text, &["run = \"mvn -B test\"", "report = \"**/{target/surefire-reports,"]);
}
