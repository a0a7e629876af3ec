//! Small real projects, each taken from `init` with no hand edit to a blocked stop.

use super::{pinned, with_tools};
use crate::support::{Repo, assert_has};

const PYTHON_TEST: (&str, &str) = ("test_a.py", "from a import A\ndef test_a(): assert A == 1\n");

struct Journey<'a> {
    files: &'a [(&'a str, &'a str)],
    /// Makes the lock file, and leaves nothing installed.
    lock: &'a str,
    /// A file with a harmless edit, and then with a breaking one.
    edits: (&'a str, &'a str, &'a str),
    reason: &'a [&'a str],
}

fn travel(journey: Journey) -> Repo {
    let repo = with_tools(&Repo::unborn());
    for (name, content) in journey.files {
        repo.write(name, content);
    }
    repo.sh(journey.lock);
    repo.checkrein(&["init"]).success();
    repo.land().start().assert_silent();
    repo.checkrein(&["doctor"]).success();
    assert_eq!(repo.sh("git status --porcelain"), "", "setup rewrites nothing");

    let (file, harmless, breaking) = journey.edits;
    repo.write(file, harmless).stop().assert_silent();
    assert_has(repo.checkrein(&["check"]).exits(0), &["already passed"]);
    assert_has(repo.write(file, breaking).stop().block(), journey.reason);
    repo.write(file, harmless).stop_again().assert_silent();
    repo
}

#[test]
fn pnpm_and_vitest() {
    let manifest = format!(
        r#"{{ "type": "module", "scripts": {{ "test": "vitest" }}, "devDependencies": {{ "vitest": "{}" }} }}"#,
        pinned("vitest")
    );
    let test = "import { expect, test } from 'vitest'\nimport { add } from './add.js'\n\
        test('adds', () => expect(add(1, 2)).toBe(3))\n";
    let repo = travel(Journey {
        files: &[
            ("package.json", &manifest),
            (".gitignore", "node_modules/\n"),
            ("add.js", "export const add = (a, b) => a + b\n"),
            ("add.test.js", test),
        ],
        lock: "pnpm install --lockfile-only; rm -rf node_modules",
        edits: ("add.js", "export const add = (a, b) => b + a\n", "export const add = () => 0\n"),
        reason: &["add.test.js > adds", "expected +0 to be 3"],
    });
    assert_has(repo.bash("npx vitest run").denial(), &["`pnpm exec vitest run`"]);
    assert_has(repo.bash("jest").denial(), &["vitest"]);
}

#[test]
fn uv_ruff_and_pytest() {
    let project = format!(
        "[project]\nname = 'sums'\nversion = '1'\nrequires-python = '>=3.10'\n\
         [dependency-groups]\ndev = ['ruff=={}', 'pytest=={}']\n[tool.ruff]\n",
        pinned("ruff"),
        pinned("pytest")
    );
    let repo = travel(Journey {
        files: &[
            ("pyproject.toml", &project),
            (".gitignore", "__pycache__/\n"),
            ("sums.py", "def add(a, b):\n    return a + b\n"),
            (
                "test_sums.py",
                "from sums import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n",
            ),
        ],
        lock: "uv lock",
        edits: (
            "sums.py",
            "def add(a, b):\n    return b + a\n",
            "import os\n\n\ndef add(a, b):\n    return 0\n",
        ),
        reason: &["`os` imported but unused", "test_sums.py::test_add", "assert 0 == 3"],
    });
    assert_has(repo.bash("python -m pip install rich").denial(), &["`uv add rich`"]);
}

#[test]
fn a_cargo_workspace() {
    let package =
        |name| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2024'\n");
    let add = |body| format!("pub fn add(a: u8, b: u8) -> u8 {{\n    {body}\n}}\n");
    travel(Journey {
        files: &[
            (
                "Cargo.toml",
                "[workspace]\nresolver = '3'\nmembers = ['sums', 'app']\n[workspace.lints.clippy]\n",
            ),
            (".gitignore", "/target\n"),
            ("rustfmt.toml", ""),
            ("sums/Cargo.toml", &package("sums")),
            ("sums/src/lib.rs", &add("a + b")),
            ("app/Cargo.toml", &(package("app") + "[dependencies]\nsums = { path = '../sums' }\n")),
            ("app/src/lib.rs", "#[test]\nfn adds() {\n    assert_eq!(sums::add(1, 2), 3);\n}\n"),
        ],
        lock: "cargo generate-lockfile",
        edits: ("sums/src/lib.rs", &add("b + a"), &add("return a*b;")),
        reason: &["`format` failed", "app/src/lib.rs:3", "left: 2"],
    });
}

#[test]
fn a_go_module() {
    let add = |body| format!("package sums\n\nfunc Add(a, b int) int {{ return {body} }}\n");
    let test = "package sums\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\
        \tif Add(1, 2) != 3 {\n\t\tt.Fatal(\"wrong sum\")\n\t}\n}\n";
    travel(Journey {
        files: &[
            ("go.mod", "module sums\n\ngo 1.24\n"),
            ("add.go", &add("a + b")),
            ("add_test.go", test),
        ],
        lock: "go mod tidy",
        edits: ("add.go", &add("b + a"), &add("a*b")),
        reason: &["`format` failed", "FAILED sums TestAdd", "wrong sum"],
    });
}

#[test]
fn npm_yarn_and_bun() {
    let manifest = r#"{ "name": "app", "scripts": { "test": "node test.js" }, "dependencies": { "one": "file:one" } }"#;
    for lock in ["npm install", "yarn install", "bun install"] {
        travel(Journey {
            files: &[
                ("package.json", manifest),
                (".gitignore", "node_modules/\n.yarn/\n.pnp.*\n"),
                ("one/package.json", r#"{ "name": "one", "version": "1.0.0" }"#),
                ("one/index.js", "module.exports = 1"),
                ("test.js", ""),
            ],
            lock: &format!("{lock}; rm -rf node_modules .yarn .pnp.*"),
            edits: ("test.js", "require('one')", "throw 'wrong sum ' + require('one')"),
            reason: &["wrong sum 1"],
        });
    }
}

#[test]
fn poetry() {
    let project = format!(
        "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = '>=3.10'\npytest = '{}'\n",
        pinned("pytest")
    );
    travel(Journey {
        files: &[
            ("pyproject.toml", &project),
            (".gitignore", "__pycache__/\n"),
            PYTHON_TEST,
            ("a.py", "A = 1\n"),
        ],
        lock: "poetry lock",
        edits: ("a.py", "A = 2 - 1\n", "A = 2\n"),
        reason: &["test_a.py::test_a"],
    });
}

#[test]
fn pip_with_requirements() {
    travel(Journey {
        files: &[
            ("requirements.txt", &format!("pytest=={}", pinned("pytest"))),
            (".gitignore", "__pycache__/\n"),
            PYTHON_TEST,
            ("a.py", "A = 1\n"),
        ],
        lock: "true",
        edits: ("a.py", "A = 2 - 1\n", "A = 2\n"),
        reason: &["test_a.py::test_a"],
    });
}

#[test]
fn a_pnpm_workspace_tests_only_dependents() {
    let package = |name: &str, needs: &str| {
        format!(
            r#"{{ "name": "{name}", "scripts": {{ "test": "record {name} && node test.js" }}, "dependencies": {{ {needs} }} }}"#
        )
    };
    let repo = travel(Journey {
        files: &[
            ("package.json", r#"{ "scripts": { "test": "pnpm -r test" } }"#),
            ("pnpm-workspace.yaml", "packages: [packages/*]\n"),
            (".gitignore", "node_modules/\n"),
            ("packages/sums/package.json", &package("sums", "")),
            ("packages/sums/index.js", "module.exports = 1"),
            ("packages/sums/test.js", ""),
            ("packages/app/package.json", &package("app", r#""sums": "workspace:*""#)),
            ("packages/app/test.js", "if (require('sums') > 1) throw 'wrong sum'"),
            ("packages/other/package.json", &package("other", "")),
            ("packages/other/test.js", ""),
        ],
        lock: "pnpm install --lockfile-only; rm -rf node_modules",
        edits: ("packages/sums/index.js", "module.exports = 0", "module.exports = 2"),
        reason: &["wrong sum"],
    });
    let tested: std::collections::BTreeSet<_> = repo.records().into_iter().collect();
    assert_eq!(Vec::from_iter(tested), ["app", "sums"]);
}
