//! Real tools fail with far more output than fits, and the reason still names every failure.

use super::with_tools;
use crate::check::check;
use crate::support::{Repo, assert_has, assert_lacks};

const FAILURES: usize = 40;

fn project(run: &str) -> Repo {
    with_tools(&Repo::new(&check("real", run, "env = { FORCE_COLOR = '1' }")))
}

/// Writes a failing file for each number; `file`, `content` and `named` have `§` for it.
fn assert_all_named(repo: &Repo, file: &str, content: &str, named: &str) {
    let numbered = |text: &str, number: usize| text.replace('§', &format!("{number:02}"));
    for number in 0..FAILURES {
        repo.write(numbered(file, number), numbered(content, number));
    }
    let reply = repo.stop();
    let reason = reply.json["reason"].as_str().unwrap();
    assert!(reason.len() <= 9000);
    assert_has(reason, &["left out"]);
    assert_lacks(reason, &["\x1b"]);
    (0..FAILURES).for_each(|number| assert_has(reason, &[&numbered(named, number)]));
}

#[test]
fn vitest() {
    let repo = project("vitest run --globals");
    let test = "describe('the sums', () => { test('case § adds up', () => {\n\
        console.log('working on it'); expect({ sum: [1, 2, 3] }).toEqual({ sum: [1, 2, 4] }) }) })\n";
    assert_all_named(
        &repo,
        "src/feature/part§.test.js",
        test,
        "part§.test.js > the sums > case § adds up",
    );
}

#[test]
fn tsc() {
    for run in ["tsc --noEmit --pretty false", "tsc --noEmit --pretty"] {
        let repo = project(run);
        repo.write("tsconfig.json", "{}");
        let lines = (0..8).map(|line| format!("export const value{line}: number = 'text'\n"));
        assert_all_named(&repo, "app/(shop)/[id]/part§.ts", &lines.collect::<String>(), "part§.ts");
    }
}

#[test]
fn eslint() {
    let repo = project("eslint .");
    repo.write("eslint.config.mjs", "export default [{ rules: { 'no-undef': 'error' } }]\n");
    assert_all_named(&repo, "src/feature/part§.js", &"missing()\n".repeat(8), "part§.js");
}

#[test]
fn pytest() {
    let repo = project("pytest -p no:cacheprovider");
    let test =
        "def test_case_§():\n    sums = {'a': [1, 2, 3]}\n    assert sums == {'a': [1, 2, 4]}\n";
    repo.write(".gitignore", "__pycache__/\n");
    assert_all_named(&repo, "tests/test_part§.py", test, "test_part§.py::test_case_§");
}

fn rust_project() -> Repo {
    let repo = project("cargo test --offline --color always");
    let modules: String = (0..FAILURES).map(|number| format!("mod part{number:02};\n")).collect();
    repo.write("Cargo.toml", "[package]\nname = 'sums'\nedition = '2024'\n");
    repo.write("src/lib.rs", modules).write(".gitignore", "/target\nCargo.lock\n");
    repo
}

#[test]
fn cargo_compile_errors() {
    let code = "pub fn a() -> u8 { \"text\" }\npub fn b() -> u8 { 1.5 }\n";
    assert_all_named(&rust_project(), "src/part§.rs", code, "src/part§.rs");
}

#[test]
fn cargo_test_failures() {
    let code = "#[test] fn passes() {}\n#[test] fn adds() { assert_eq!([1; 30], [2; 30]) }\n";
    assert_all_named(&rust_project(), "src/part§.rs", code, "part§::adds");
}
