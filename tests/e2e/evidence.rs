//! Hard situations for `only-new`, with the real tools. `tests/data/situations.toml` lists them.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::with_tools;
use crate::check::check;
use crate::support::{Repo, assert_has};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Project {
    run: String,
    files: BTreeMap<String, String>,
    situation: Vec<Situation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Situation {
    name: String,
    run: Option<String>,
    /// More keys for the check.
    #[serde(default)]
    keys: String,
    /// Each edit is a file, the text to replace, and its replacement. Empty text is the file's start.
    #[serde(default)]
    before: Vec<[String; 3]>,
    edit: Vec<[String; 3]>,
    /// `old`, `new`, `unclear`, `blind` or `pass`.
    verdict: String,
    #[serde(default)]
    says: Vec<String>,
    #[serde(default)]
    lacks: Vec<String>,
}

fn apply(repo: &Repo, edits: &[[String; 3]]) {
    for [file, old, new] in edits {
        let text = if repo.exists(file) { repo.read(file) } else { String::new() };
        assert!(text.contains(old), "{file} lacks {old:?}");
        repo.write(file, text.replacen(old, new, 1));
    }
}

/// What went wrong, if anything did.
fn play(project: &Project, situation: &Situation) -> Option<String> {
    let run = situation.run.as_ref().unwrap_or(&project.run);
    let config = check("test", run, &format!("only-new = true\n{}", situation.keys));
    let repo = with_tools(&Repo::new(&config)).with_env("CHECKREIN_TEST_SLOW", "0s");
    repo.write(
        ".gitignore",
        "node_modules/\n__pycache__/\ntarget/\nCargo.lock\n.coverage\n*.xml\n",
    );
    project.files.iter().for_each(|(name, text)| _ = repo.write(name, text));
    apply(&repo, &situation.before);
    repo.land().start();
    apply(&repo, &situation.edit);

    let reply = repo.stop();
    let said = [&reply.json["reason"], &reply.json["systemMessage"]];
    let said: String = said.iter().filter_map(|text| text.as_str()).collect();
    let verdict = match () {
        () if reply.is_block() && said.contains("may or may not") => "unclear",
        () if reply.is_block() => "new",
        () if said.contains("is blind") => "blind",
        () if said.contains("already fail") => "old",
        () => "pass",
    };
    let is_told = situation.says.iter().all(|part| said.contains(part))
        && !situation.lacks.iter().any(|part| said.contains(part))
        && !said.contains("could not compare");
    let summary = format!("{} is {}, taken as {verdict}", situation.name, situation.verdict);
    (verdict != situation.verdict || !is_told).then(|| format!("WRONG {summary}\n{said}\n"))
}

fn play_all(name: &str) {
    let projects: BTreeMap<String, Project> =
        toml::from_str(include_str!("../data/situations.toml")).unwrap();
    let project = &projects[name];
    let wrong: String = project.situation.iter().filter_map(|it| play(project, it)).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn pytest() {
    play_all("pytest");
}

#[test]
fn unittest() {
    play_all("unittest");
}

#[test]
fn vitest() {
    play_all("vitest");
}

#[test]
fn jest() {
    play_all("jest");
}

#[test]
fn node() {
    play_all("node");
}

#[test]
fn go() {
    play_all("go");
}

#[test]
fn cargo() {
    play_all("cargo");
}

#[test]
fn what_an_old_failure_might_hide() {
    play_all("hidden");
}

#[test]
fn what_only_looks_new() {
    play_all("excused");
}

#[test]
fn linters() {
    play_all("linters");
}

#[test]
fn a_test_that_blocked_and_is_then_loosened_or_deleted_is_named() {
    for (repair, said) in [
        ("def test_sum():\n    assert True\n", "only the tests were changed: test_sum"),
        ("", "deleted: test_sum"),
    ] {
        let repo = with_tools(&Repo::new(&check(
            "test",
            "pytest -q",
            "only-new = true\n[stop]\nmax-blocks = 3",
        )));
        repo.write(".gitignore", "__pycache__/\n")
            .write("test_b.py", "def test_other():\n    pass\n");
        repo.write("test_a.py", "def test_sum():\n    assert open('a.txt').read(1) == 'a'\n")
            .land()
            .start();
        repo.write("a.txt", "broken").stop().block();
        assert_has(repo.write("test_a.py", repair).stop_again().notice(), &[said]);
    }
}

/// Each suite has a slow test that leaves a mark, and a quick one that the agent breaks.
#[test]
fn the_failing_tests_run_alone_on_the_earlier_tree_and_first_after_a_block() {
    let node = "test('slow', async () => { require('fs').appendFileSync(process.env.HOME + '/slow', 'x') })";
    let quick = "test('quick', () => { if (require('fs').readFileSync('a.txt', 'utf8') !== 'a\\n') throw new Error('broken') })";
    let with_runner = |text| format!("const {{ test }} = require('node:test')\n{text}");
    let python = "import os, unittest\nclass A(unittest.TestCase):\n    def test_slow(self):\n        with open(os.environ['HOME'] + '/slow', 'a') as f: f.write('x')\n    def test_quick(self):\n        assert os.path.getsize('a.txt') == 2\n";
    let go = "package a\nimport (\"os\"; \"testing\")\nfunc TestSlow(t *testing.T) { f, _ := os.OpenFile(os.Getenv(\"HOME\")+\"/slow\", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0600); f.WriteString(\"x\") }\nfunc TestQuick(t *testing.T) { if b, _ := os.ReadFile(\"a.txt\"); len(b) != 2 { t.Fatal(\"broken\") } }\n";
    let rust = "#[test] fn slow() { std::process::Command::new(\"sh\").args([\"-c\", \"printf x >> ~/slow\"]).status().unwrap(); }\n#[test] fn quick() { assert!(std::fs::read(\"a.txt\").unwrap().len() == 2); }\n";
    let scripts = vec![
        ("a.test.js", node.to_owned()),
        ("b.test.js", quick.to_owned()),
        ("package.json", "{}".to_owned()),
    ];
    for (run, files) in [
        ("pytest -q -n 2", vec![("test_a.py", python.to_owned())]),
        ("python3 -m unittest", vec![("test_a.py", python.to_owned())]),
        ("vitest run --globals", scripts.clone()),
        ("jest", scripts),
        ("node --test", vec![("a.test.js", with_runner(node)), ("b.test.js", with_runner(quick))]),
        ("go test ./...", vec![("a_test.go", go.to_owned()), ("go.mod", "module a\n".to_owned())]),
        (
            "cargo test",
            vec![
                ("src/lib.rs", rust.to_owned()),
                ("Cargo.toml", "[package]\nname = 'a'\n".to_owned()),
            ],
        ),
    ] {
        let repo = with_tools(&Repo::new(&check("test", run, "only-new = true")));
        let repo = repo.with_env("CHECKREIN_TEST_SLOW", "0s");
        files.iter().for_each(|(name, text)| _ = repo.write(name, text));
        repo.write(".gitignore", "__pycache__/\nnode_modules/\ntarget/\nCargo.lock\n")
            .land()
            .start();
        for text in ["broken", "still broken"] {
            assert_has(repo.write("a.txt", text).stop().block().to_lowercase(), &["quick"]);
            assert_eq!(repo.home().read("slow"), "x", "{run}");
        }
        repo.write("a.txt", "a\n").write("b.txt", "note").stop().assert_silent();
        assert_eq!(repo.home().read("slow"), "xx", "{run}");
    }
}

const ORDERED_TESTS: &str = "import os
SEEN = []
def test_slow():
    with open(os.environ['HOME'] + '/slow', 'a') as file: file.write('x')
    SEEN.extend(open('seen.txt').read())
def test_needs_the_other(): assert SEEN
def test_old(): assert open('old.txt').read() == 'mended'
";

#[test]
fn without_an_earlier_run_a_test_that_needs_its_suite_does_not_fail_alone_for_ever() {
    let repo = with_tools(&Repo::new(&check("test", "pytest -q", "")));
    repo.write(".gitignore", "__pycache__/\n").write("test_a.py", ORDERED_TESTS);
    repo.write("seen.txt", "a").write("old.txt", "mended").land().start();
    assert_has(repo.write("seen.txt", "").stop().block(), &["test_needs_the_other"]);
    repo.write("seen.txt", "b").checkrein(&["check"]).success();
}

#[test]
fn an_edit_of_the_same_size_in_the_same_second_is_not_hidden_by_bytecode() {
    let test = "import unittest, lib.sums
class Sums(unittest.TestCase):
    def test_two(self): self.assertEqual(lib.sums.TWO + 0, 2)
";
    for run in ["pytest -q", "python3 -m unittest"] {
        for edit in ["'s/= 2/= 3/' lib/sums.py", "'s/+ 0/+ 1/' test_a.py"] {
            let repo = with_tools(&Repo::new(&check("test", run, "")));
            repo.write("lib/sums.py", "TWO = 2\n").write("test_a.py", test);
            repo.write(".gitignore", "__pycache__/\n").land().start();
            repo.sh("echo '#' | tee -a lib/sums.py >> test_a.py");
            let date_all = "touch -d 2020-01-01T00:00:00 *.py lib/*.py";
            repo.sh(&format!("{date_all} && {run} 2>&1 && sed -i {edit}"));
            repo.sh(&format!("{date_all} __pycache__/* lib/__pycache__/*"));
            assert_has(repo.stop().block(), &["test_two"]);
        }
    }
}
