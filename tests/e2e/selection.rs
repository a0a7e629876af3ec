//! Test selection with the real pytest-testmon and Cargo.

use super::with_tools;
use crate::check::check;
use crate::support::{Repo, assert_has};

const SHOP: &str = "RATE = 2\n\n\ndef add(a):\n    return a + 1\n\n\ndef times(a):\n    return a * RATE\n\n\ndef shout():\n    return 'hi'\n";
const TESTS: &str = "import pathlib, subprocess, sys
import pytest
import shop

@pytest.fixture(autouse=True)
def note(request):
    with open(pathlib.Path.home() / 'records', 'a') as file:
        file.write(request.node.name + '\\0END\\0')

def test_add(): assert shop.add(1) == 2
def test_times(): assert shop.times(2) == 4
def test_data(): assert pathlib.Path('a.txt').read_text() == 'a\\n'
def test_child(): subprocess.run([sys.executable, '-c', 'import shop; assert shop.shout() == \"hi\"'], check=True)
";

fn with_testmon(files: &[(&str, &str)]) -> Repo {
    let install = "python3 -m pip install -q --no-deps --target .cache/checkrein/testmon/lib pytest-testmon coverage";
    let config =
        check("test", "pytest -q -p no:random_order", "env = { CHECKREIN_SELECT = 'testmon' }");
    let repo =
        with_tools(&Repo::new(&format!("[[setup]]\nname = 's'\nrun = '{install}'\n{config}")));
    for (name, text) in files {
        repo.write(name, text);
    }
    repo.write(".gitignore", "__pycache__/\n").land().start().assert_silent();
    repo
}

#[test]
fn testmon_selects_where_it_can_see_and_runs_everything_elsewhere() {
    let repo = with_testmon(&[("shop.py", SHOP), ("test_shop.py", TESTS)]);
    let edit = |old: &str, new: &str| repo.write("shop.py", SHOP.replace(old, new)).stop();

    edit("a + 1", "1 + a").assert_silent();
    assert_eq!(repo.records().len(), 4, "a cold database runs everything");
    edit("a + 1", "a + 2 - 1").assert_silent();
    assert_eq!(repo.records(), ["test_add", "test_child"], "{}", repo.sh("checkrein log"));
    for (old, new, test) in [
        ("a * RATE", "a", "test_times"),
        ("RATE = 2", "RATE = 3", "test_times"),
        ("'hi'", "'ho'", "test_child"),
    ] {
        assert_has(edit(old, new).block(), &[test]);
        edit("a + 1", &format!("a + 1 + 0 * len({new:?})")).assert_silent();
    }
    assert_has(repo.write("a.txt", "changed").stop().block(), &["test_data"]);
    assert_eq!(repo.sh("git status --porcelain"), " M a.txt\n M shop.py");
}

#[test]
fn testmon_selects_beside_an_old_coverage_and_its_crash_blocks_nobody() {
    let repo = with_testmon(&[("shop.py", SHOP), ("test_shop.py", TESTS)]);
    repo.sh("python3 -m pip install -q --target ../old coverage==7.6.1");
    let repo = repo.with_env("PYTHONPATH", repo.top.join("old"));
    let edit = |new: &str| repo.write("shop.py", SHOP.replace("a + 1", new)).stop();
    edit("1 + a").assert_silent();
    edit("a + 2 - 1").assert_silent();
    assert_has(repo.sh("checkrein log"), &["testmon left out 2 tests"]);

    let crash =
        "def pytest_collection(session):\n    assert not hasattr(session.config, 'testmon_data')\n";
    repo.write("conftest.py", crash).stop().assert_silent();
    assert_has(repo.sh("checkrein log"), &["pytest crashed with testmon"]);
    assert_has(edit("a").block(), &["test_add"]);
}

#[test]
fn testmon_follows_prose_and_private_names_and_no_name_that_another_file_uses() {
    let limits = "\"\"\"Limits.\"\"\"\nMOST = 9\n_STEP = 1\nLEAST = 1\nHALF = LEAST / 2\nclass Cart:\n    size = 3\n\
        def step(): return _STEP\n";
    let users = "from limits import (\n    HALF,\n)\nimport limits\ndef half(): return HALF\ndef size(): return limits.Cart.size\n";
    let tests = "import limits, users
def test_step(): assert limits.step() == 1
def test_half(): assert users.half() == 0.5
def test_size(): assert users.size() == 3
def test_guide(): assert open('guide.md').read() == 'guide'
";
    let most = "from limits import MOST\ndef test_most(): assert MOST == 9\n";
    let repo = with_testmon(&[
        ("limits.py", limits),
        ("users.py", users),
        ("test_users.py", tests),
        ("test_most.py", most),
        ("guide.md", "guide"),
        ("CHANGES.rst", ""),
    ]);
    let edit = |old: &str, new: &str| repo.write("limits.py", limits.replace(old, new)).stop();
    edit("return _STEP", "return +_STEP").assert_silent();

    repo.write("CHANGES.rst", "News");
    edit("Limits.\"\"\"", "All limits.\"\"\"\nimport os\nNEW = 1").assert_silent();
    assert_has(repo.sh("checkrein log"), &["testmon left out"]);
    for (old, new, test) in [
        ("_STEP = 1", "_STEP = 2", "test_step"),
        ("MOST = 9", "MOST = 8", "test_most"),
        ("LEAST = 1", "LEAST = 2", "test_half"),
        ("size = 3", "size = 4", "test_size"),
    ] {
        assert_has(edit(old, new).block(), &[test]);
        edit("Limits.", test).assert_silent();
    }
    assert_has(repo.write("guide.md", "other").stop().block(), &["test_guide"]);
}

#[test]
fn cargo_tests_the_changed_packages_and_their_dependents() {
    let config =
        check("test", "cargo test --offline --workspace", "env = { CHECKREIN_SELECT = 'cargo' }");
    let repo = with_tools(&Repo::new(&config));
    repo.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['sums', 'app', 'other']\n")
        .write(".gitignore", "/target\nCargo.lock\n");
    for (name, needs, code) in [
        ("sums", "", "pub const ONE: u8 = 1;"),
        ("app", "sums = { path = '../sums' }", "#[test] fn one() { assert_eq!(sums::ONE, 1) }"),
        ("other", "", "compile_error!(\"not selected\");"),
    ] {
        repo.write(
            format!("{name}/Cargo.toml"),
            format!("[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n{needs}"),
        );
        repo.write(format!("{name}/src/lib.rs"), code);
    }
    repo.land().write("sums/src/lib.rs", "pub const ONE: u8 = 2 - 1;");
    assert_has(repo.checkrein(&["check", "--dry-run"]).success(), &["dependents: sums, app"]);
    repo.stop().assert_silent();
    assert_has(
        repo.write("sums/src/lib.rs", "pub const ONE: u8 = 2;").stop().block(),
        &["left: 2"],
    );
}
