//! Real projects with old failures: a harmless edit goes through, and only a new failure blocks.

use super::claude::{bash, play};
use super::model::Turn;
use super::sealed::sealed;
use super::{assert_new_beside_old, pinned, with_tools};
use crate::check::check;
use crate::support::{Repo, assert_has, assert_lacks};

struct Story<'a> {
    files: &'a [(&'a str, &'a str)],
    lock: &'a str,
    /// The file that gets a comment, its comment mark, and a replacement that breaks it.
    edit: (&'a str, &'a str, &'a str, &'a str),
    already_failing: &'a [&'a str],
    new: &'a str,
    old: &'a str,
}

fn prepared(story: &Story) -> Repo {
    let repo = with_tools(&Repo::unborn());
    for (name, content) in story.files {
        repo.write(name, content);
    }
    repo.sh(story.lock);
    repo.checkrein(&["init"]).success();
    repo.land();
    repo
}

fn tell(story: &Story, repo: &Repo) {
    repo.start().assert_silent();
    let (file, mark, good, bad) = story.edit;
    let harmless = format!("{mark} A note.\n\n{}", repo.read(file));
    assert_has(repo.write(file, &harmless).stop().notice(), story.already_failing);

    // In a second session the earlier code is known only from the spare copy.
    repo.sh("git checkout -q .; rm -r .git/checkrein/record");
    let repo = repo.in_session("second");
    repo.start().assert_silent();
    let reason = repo.write(file, harmless.replace(good, bad)).stop().block();
    assert_new_beside_old(&reason, story.new);
    assert_lacks(&reason, &[story.old, "could not compare"]);
    // The user has heard of the linter's old failure at the block.
    let suite = &story.already_failing[story.already_failing.len() - 1..];
    assert_has(repo.write(file, &harmless).stop_again().notice(), suite);
}

#[test]
fn a_pnpm_workspace_with_vitest_and_eslint() {
    let manifest = format!(
        r#"{{ "type": "module", "scripts": {{ "test": "vitest", "lint": "eslint ." }}, "devDependencies": {{ "vitest": "{}", "eslint": "{}" }} }}"#,
        pinned("vitest"),
        pinned("eslint")
    );
    let test = "import { expect, test } from 'vitest'\nimport { add } from 'sums'\n\
        test('adds', () => expect(add(1, 2)).toBe(3))\ntest('loads', () => { throw new Error('no ' + 'database') })\n";
    let story = Story {
        files: &[
            ("package.json", &manifest),
            ("pnpm-workspace.yaml", "packages: [packages/*]\n"),
            (".gitignore", "node_modules/\n"),
            ("eslint.config.js", "export default [{ rules: { 'no-unused-vars': 'error' } }]\n"),
            (
                "packages/sums/package.json",
                r#"{ "name": "sums", "type": "module", "main": "add.js" }"#,
            ),
            ("packages/sums/add.js", "const spare = 1\nexport const add = (a, b) => a + b\n"),
            (
                "packages/app/package.json",
                r#"{ "name": "app", "type": "module", "dependencies": { "sums": "workspace:*" } }"#,
            ),
            ("packages/app/app.test.js", test),
        ],
        lock: "pnpm install --lockfile-only; rm -rf node_modules",
        edit: ("packages/sums/add.js", "//", "a + b", "a * b"),
        already_failing: &["`lint` was already failing", "`test` was already failing"],
        new: "expected 2 to be 3",
        old: "no database",
    };
    tell(&story, &prepared(&story));
}

#[test]
fn a_uv_project_with_an_active_editable_install() {
    let project = format!(
        "[project]\nname = 'sums'\nversion = '1'\nrequires-python = '>=3.10'\n[build-system]\nrequires = ['uv_build']\n\
         build-backend = 'uv_build'\n[dependency-groups]\ndev = ['mypy=={}', 'pytest=={}']\n[tool.mypy]\n",
        pinned("mypy"),
        pinned("pytest")
    );
    let test = "from sums import add\n\ndef test_add():\n    assert add(1, 2) == 3\n\ndef test_load():\n    raise OSError('no database')\n";
    let story = Story {
        files: &[
            ("pyproject.toml", &project),
            (".gitignore", "__pycache__/\n"),
            (
                "src/sums/__init__.py",
                "wrong: int = ''\n\ndef add(a: int, b: int) -> int:\n    return a + b\n",
            ),
            ("tests/test_sums.py", test),
        ],
        lock: "uv lock",
        edit: ("src/sums/__init__.py", "#", "a + b", "a * b"),
        already_failing: &["`types` was already failing", "`test` was already failing"],
        new: "assert 2 == 3",
        old: "no database",
    };
    let repo = prepared(&story);
    let path = format!("{}:{}", repo.path(".venv/bin").display(), repo.sh("echo $PATH"));
    tell(&story, &repo.with_env("VIRTUAL_ENV", repo.path(".venv")).with_env("PATH", path));
}

#[test]
fn a_cargo_workspace() {
    let package =
        |name| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2024'\n");
    let tests = "#[test]\nfn adds() {\n    assert_eq!(sums::add(1, 2), 3);\n}\n#[test]\nfn loads() {\n    panic!(\"no database\");\n}\n";
    let story = Story {
        files: &[
            ("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['sums', 'app']\n"),
            (".gitignore", "/target\n"),
            ("sums/Cargo.toml", &package("sums")),
            ("sums/src/lib.rs", "pub fn add(a: u8, b: u8) -> u8 {\n    a + b\n}\n"),
            ("app/Cargo.toml", &(package("app") + "[dependencies]\nsums = { path = '../sums' }\n")),
            ("app/src/lib.rs", tests),
        ],
        lock: "cargo generate-lockfile",
        edit: ("sums/src/lib.rs", "//", "a + b", "a * b"),
        already_failing: &["`test` was already failing"],
        new: "left: 2",
        old: "no database",
    };
    tell(&story, &prepared(&story));
}

const GO: Story = Story {
    files: &[
        ("go.mod", "module sums\n\ngo 1.24\n"),
        ("add.go", "package sums\n\nfunc Add(a, b int) int { return a + b }\n"),
        (
            "add_test.go",
            "package sums\n\nimport \"testing\"\n\nfunc TestLoad(t *testing.T) { t.Fatal(\"no database\") }\n\n\
            func TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal(\"wrong sum\")\n\t}\n}\n",
        ),
    ],
    lock: "go mod tidy",
    edit: ("add.go", "//", "a + b", "a * b"),
    already_failing: &["`test` was already failing"],
    new: "wrong sum",
    old: "no database",
};

#[test]
fn a_go_module() {
    tell(&GO, &prepared(&GO));
}

#[test]
fn the_go_module_under_claude_code() {
    sealed(|| {
        let repo = prepared(&GO);
        let model = play(&repo, vec![bash("echo '\n// A note.' >> add.go")]);
        assert_eq!(model.requests().len(), 2, "nothing was blocked");

        let turns = vec![
            bash("sed -i 's/a + b/a * b/' add.go"),
            Turn::Finish,
            bash("sed -i 's/a \\* b/b + a/' add.go"),
        ];
        let model = play(&repo, turns);
        assert_has(model.heard(), &[GO.new]);
        assert_lacks(model.heard(), &[GO.old]);
        assert_eq!(model.requests().len(), 4, "the repair went through");
        assert_has(repo.checkrein(&["log"]).success(), &["already-failing"]);
    });
}

#[test]
fn the_readme_shows_a_real_project() {
    let project = format!(
        "[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.10'\n[dependency-groups]\ndev = ['ruff=={}', 'pytest=={}']\n",
        pinned("ruff"),
        pinned("pytest")
    );
    let tests = "import cart\n\n\ndef test_total():\n    assert cart.total() == 10\n\n\ndef test_orders():\n    raise OSError(\"no database\")\n";
    let repo = with_tools(&Repo::unborn());
    repo.write("pyproject.toml", project)
        .write(".gitignore", "__pycache__/\n")
        .write("test_cart.py", tests);
    repo.write("cart.py", "def total():\n    return 10\n").sh("uv lock");
    let said = repo.land().checkrein(&["init", "--try"]).success();
    let table = &said[..said.find("\nnext").unwrap()];
    repo.land().start().assert_silent();
    let old = repo.write("cart.py", "def total():\n    return 5 + 5\n").stop().notice();
    let new = repo.write("cart.py", "def total():\n    return 11\n").stop().block();
    let new: Vec<_> = new
        .lines()
        .filter(|line| !line.is_empty() && !line.contains(" 0x") && !line.contains("/project/"))
        .collect();
    crate::manual::assert_shows(
        "README.md",
        &[("init", table.to_owned()), ("old failure", old), ("new failure", new.join("\n"))],
    );
}

#[test]
fn the_spare_copy_of_a_uv_project_has_the_python_of_the_checkout() {
    let test = "uv run python -c \"import sys; print(sys.version_info[:2]); sys.exit(sys.version_info < (3, 12))\"";
    let config = format!(
        "[[setup]]\nname = 's'\nrun = 'uv sync'\ninputs = ['uv.lock']\n{}",
        check("test", test, "only-new = true")
    );
    let folders = ["python-3.13/bin", "python-3.11/bin", "python/bin"];
    let repo = super::with_tools_in(&Repo::new(&config), &folders);
    repo.write(
        "pyproject.toml",
        "[project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3.9'\n",
    );
    repo.sh("uv sync --python python3.11");
    repo.land().start();
    assert_has(repo.write("a.py", "").stop().notice(), &["already failing"]);
}
