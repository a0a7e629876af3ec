//! Test selection with the real pytest, pytest-testmon and Cargo.

use super::{with_tools, with_tools_in};
use crate::check::check;
use crate::support::{Repo, assert_has, assert_lacks};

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

/// Testmon records under the first, and Python's own monitoring under the second.
const OLD_PYTHON: &str = "python-3.11/bin";
const NEW_PYTHON: &str = "python-3.13/bin";

macro_rules! under_each_python {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn old() { super::$test(super::OLD_PYTHON) }
            #[test]
            fn new() { super::$test(super::NEW_PYTHON) }
        }
    )*};
}

under_each_python!(
    pytest_selects_where_it_can_see_and_runs_everything_elsewhere,
    a_selection_follows_prose_and_private_names_and_no_name_that_another_file_uses,
    a_selection_finds_the_tests_that_depend_on_code_without_executing_it,
    a_change_in_one_branch_runs_the_tests_that_take_it,
    data_that_only_tests_read_runs_its_readers_and_other_data_runs_everything,
    what_a_file_does_only_as_a_program_runs_the_tests_that_start_it,
    the_workers_of_xdist_record_together_and_a_few_tests_run_without_them,
    every_test_runs_for_a_module_that_is_tested_through_an_installed_copy,
    a_moved_checkout_still_sees_its_changed_test,
    a_new_failure_blocks_before_the_slow_tests_and_nothing_passes_without_them,
    a_run_of_every_test_also_ends_soon_after_a_new_failure,
    code_outside_the_root_of_pytest_is_followed
);

fn selecting(python: &str, files: &[(&str, &str)]) -> Repo {
    selecting_in(python, "pytest -q", files)
}

fn selecting_in(python: &str, run: &str, files: &[(&str, &str)]) -> Repo {
    let install = "python3 -m pip install -q --no-deps --target .cache/checkrein/testmon/lib pytest-testmon coverage";
    let install = if python == OLD_PYTHON { install } else { "true" };
    let config = check("test", run, "env = { CHECKREIN_SELECT = 'testmon' }");
    let repo = Repo::new(&format!("[[setup]]\nname = 's'\nrun = '{install}'\n{config}"));
    let repo = with_tools_in(&repo, &[python]);
    for (name, text) in files {
        repo.write(name, text);
    }
    repo.write(".gitignore", "__pycache__/\n").land().start().assert_silent();
    repo
}

fn pytest_selects_where_it_can_see_and_runs_everything_elsewhere(python: &str) {
    let repo = selecting(python, &[("shop.py", SHOP), ("test_shop.py", TESTS)]);
    let edit = |old: &str, new: &str| repo.write("shop.py", SHOP.replace(old, new)).stop();

    edit("a + 1", "1 + a").assert_silent();
    assert_eq!(repo.records().len(), 4, "a cold database runs everything");
    edit("a + 1", "a + 2 - 1").assert_silent();
    assert_eq!(repo.records(), ["test_add"], "{}", repo.sh("checkrein log"));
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
    let repo = selecting(OLD_PYTHON, &[("shop.py", SHOP), ("test_shop.py", TESTS)]);
    repo.sh("python3 -m pip install -q --target ../old coverage==7.6.1");
    let repo = repo.with_env("PYTHONPATH", repo.top.join("old"));
    let edit = |new: &str| repo.write("shop.py", SHOP.replace("a + 1", new)).stop();
    edit("1 + a").assert_silent();
    edit("a + 2 - 1").assert_silent();
    assert_has(repo.sh("checkrein log"), &["the selection left out 3 tests"]);

    let crash =
        "def pytest_collection(session):\n    assert not hasattr(session.config, 'testmon_data')\n";
    repo.write("conftest.py", crash).stop().assert_silent();
    assert_has(repo.sh("checkrein log"), &["pytest crashed with the selection"]);
    assert_has(edit("a").block(), &["test_add"]);
}

fn a_selection_follows_prose_and_private_names_and_no_name_that_another_file_uses(python: &str) {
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
    let repo = selecting(
        python,
        &[
            ("limits.py", limits),
            ("users.py", users),
            ("test_users.py", tests),
            ("test_most.py", most),
            ("guide.md", "guide"),
            ("CHANGES.rst", ""),
        ],
    );
    let edit = |old: &str, new: &str| repo.write("limits.py", limits.replace(old, new)).stop();
    edit("return _STEP", "return +_STEP").assert_silent();

    repo.write("CHANGES.rst", "News");
    edit("Limits.\"\"\"", "All limits.\"\"\"\nimport os\nNEW = 1").assert_silent();
    assert_has(repo.sh("checkrein log"), &["the selection left out"]);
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

const PARTS: &str = r#"import dataclasses, functools, json
def double(a): return a * 2
def at_import(): return 1
def for_cases(): return 1
def for_fixture(): return 1
def for_thread(): return 1
def for_child(): return 1
def loop(questions, answers):
    while True: answers.put(questions.get())
QUEUES = []
def for_shell(): return 1
def for_fork(): return 0
def slow(): return 1
def unused(): return 2
@functools.lru_cache(None)
def remembered(): return 1
def for_table(): return 1
def for_cache(): return 1
TABLE = {}
def looked_up():
    if 'a' not in TABLE: TABLE['a'] = for_table()
    return TABLE['a']
@functools.lru_cache(None)
def cached(): return for_cache()
def through_cache(): return cached()
START = at_import()
IN_CHILD = 1
class Base:
    def name(self): return 'base'
    def visit(self, kind): return getattr(self, f'visit_{kind}', self.name)()
class Own(Base):
    size: int
    mark = 1
class Encoder(json.JSONEncoder):
    mark = 2
class JSONDecoder(json.JSONDecoder):
    mark = 3
@dataclasses.dataclass
class Point:
    x: int
    y: int
"#;
const OTHER_TEST: &str = r"import pathlib
def test_other():
    with open(pathlib.Path.home() / 'records', 'a') as file: file.write('other\0END\0')
";
const PART_TESTS: &str = r#"import multiprocessing, os, pathlib, queue, subprocess, sys, threading, time
import pytest, front, parts

@pytest.fixture(scope='session')
def made(): return parts.for_fixture()
@pytest.fixture(scope='session')
def ask():
    questions, answers = queue.Queue(), queue.Queue()
    def serve():
        while True: answers.put(questions.get() and parts.for_thread())
    threading.Thread(target=serve, daemon=True).start()
    return lambda: (questions.put(1), answers.get())[1]
def python(code): subprocess.run([sys.executable, '-c', code], env={'PYTHONPATH': '.'}, check=True)
def echo(word):
    if not parts.QUEUES:
        parts.QUEUES += [queue.Queue(), queue.Queue()]
        threading.Thread(target=parts.loop, args=parts.QUEUES, daemon=True).start()
    return (parts.QUEUES[0].put(word), parts.QUEUES[1].get())[1]
def forked(): sys.exit(parts.for_fork())

def test_front(): assert front.double(2) == 4
def test_start(): assert parts.START == 1
@pytest.mark.parametrize('case', [parts.for_cases()], ids=['one'])
def test_cases(case): assert case == 1
def test_first_user(made): assert made
def test_fixture(made): assert made == 1
def test_thread(ask): assert ask() == 1
def test_first_echo(): assert echo('a') == 'a'
def test_echo(): assert echo('B') == 'B'
def test_child(): python('import parts; assert parts.for_child() == 1')
def test_constant(): python('from parts import IN_CHILD; assert IN_CHILD == 1')
def test_shell(): assert os.system(sys.executable + ' -c "import parts; assert parts.for_shell() == 1"') == 0
def test_fork():
    child = multiprocessing.get_context('spawn').Process(target=forked)
    child.start(), child.join()
    assert child.exitcode == 0
def test_slow(): time.sleep(0.3); assert parts.slow() == 1
def test_first_caller(): assert parts.remembered()
def test_remembered(): assert parts.remembered() == 1
def test_first_lookup(): assert parts.looked_up() and parts.through_cache()
def test_table(): assert parts.looked_up() == 1
def test_cache(): assert parts.through_cache() == 1
def test_hints(): assert parts.Own.__annotations__ == {'size': int}
def test_name(): assert parts.Own().name() == 'base'
def test_visit(): assert parts.Own().visit('if') == 'base'
def test_encoder(): assert parts.Encoder().encode(1) == '1'
def test_decoder(): assert parts.JSONDecoder().decode('1') == 1
def test_point(): assert parts.Point(1, 2).x == 1
"#;

fn a_selection_finds_the_tests_that_depend_on_code_without_executing_it(python: &str) {
    let files = [("parts.py", PARTS), ("front.py", "from parts import *\n")];
    let first = "import parts\nCASE = parts.for_cases()\ndef test_first(): assert CASE\n";
    let tests =
        [("test_a.py", first), ("test_parts.py", PART_TESTS), ("test_other.py", OTHER_TEST)];
    let repo = selecting(python, &[&files[..], &tests].concat());
    let check = |code: &str| repo.write("parts.py", code).sh("checkrein check || true");
    let broken = |name: &str| (format!("{name}(): return "), format!("{name}(): return 1 + "));
    let edit = |old: &str, new: &str| (old.to_owned(), new.to_owned());
    check(&format!("{PARTS}#"));
    repo.records();

    for ((old, new), test, is_narrow) in [
        (edit("def double", "def twice"), "test_front", true),
        (broken("for_cases"), "test_cases", true),
        (broken("for_fixture"), "test_fixture", true),
        (broken("for_thread"), "test_thread", true),
        (edit("put(questions.get())", "put(questions.get().lower())"), "test_echo", true),
        (broken("for_child"), "test_child", true),
        (edit("IN_CHILD = 1", "IN_CHILD = 2"), "test_constant", true),
        (broken("for_shell"), "test_shell", true),
        (broken("for_fork"), "test_fork", true),
        (broken("for_table"), "test_table", true),
        (broken("for_cache"), "test_cache", true),
        (edit("size: int", "size: str"), "test_hints", true),
        (broken("slow"), "test_slow", true),
        (edit("mark = 1", "def name(self): return 'own'"), "test_name", true),
        (edit("mark = 1", "def visit_if(self): return 'if'"), "test_visit", true),
        (edit("mark = 2", "def iterencode(self, *_, **__): return ''"), "test_encoder", true),
        (edit("mark = 3", "def raw_decode(self, *_, **__): return 2, 1"), "test_decoder", true),
        (edit("x: int\n    y: int", "y: int\n    x: int"), "test_point", true),
        (broken("remembered"), "test_remembered", true),
        (broken("at_import"), "test_start", false),
    ] {
        let said = check(&PARTS.replace(&old, &new));
        assert_has(&said, &[test]);
        assert_eq!(repo.records().is_empty(), is_narrow, "{new}: {said}");
        repo.write("parts.py", format!("{PARTS}# {test}")).checkrein(&["check"]).success();
        repo.records();
    }

    for (old, new, test) in [
        ("[parts.for_cases()]", "[2]", "test_cases"),
        ("def test_name", "def setup_function(): assert 0\ndef test_name", "test_point"),
        ("def test_name", "def test_new(): assert 0\ndef test_name", "test_new"),
    ] {
        repo.write("test_parts.py", PART_TESTS.replace(old, new));
        assert_has(check(&format!("{PARTS}#")), &[test]);
        repo.write("test_parts.py", PART_TESTS);
        repo.write("parts.py", format!("{PARTS}# {test}")).checkrein(&["check"]).success();
    }

    // The slow test is not watched again, and now depends on a function that no test was seen to call.
    let calling = PARTS.replace("slow(): return 1", "slow(): return unused() - 1");
    repo.write("parts.py", &calling).checkrein(&["check"]).success();
    assert_has(check(&calling.replace("unused(): return 2", "unused(): return 3")), &["test_slow"]);
}

const BRANCHES: &str = r#"LIMIT = 5
def fee(a):
    if a < 0:
        raise ValueError('negative')
    elif a == 0: return 0
    try:
        share = 10 // (a - 1)
    except ZeroDivisionError:
        return LIMIT
    if a == 99:
        return 'unseen'
    if a == 7:
        pass
    return len([share])
def empty():
    """Does nothing."""
class Lazy:
    value = None
    def get(self):
        if self.value is None:
            self.value = 1
        return self.value
    heads = {}
    def send(self, body):
        if body:
            self.heads['size'] = size(body)
    def kind(self):
        if 'kind' not in self.heads:
            self.heads['kind'] = usual_kind()
        return self.heads.get('kind')
def size(body): return len(body)
def usual_kind(): return 'text'
LAZY = Lazy()
"#;
const BRANCH_TESTS: &str = r"
def test_negative():
    with pytest.raises(ValueError, match='negative'): shop.fee(-1)
def test_zero(): assert shop.fee(0) == 0
def test_one(): assert shop.fee(1) == 5
def test_two(): assert shop.fee(2) == 1
def test_seven(): assert shop.fee(7) == 1
def test_first_get(): assert shop.LAZY.get()
def test_get(): assert shop.LAZY.get() == 1
def test_body(): shop.LAZY.send('a')
def test_no_body(): shop.LAZY.send('')
def test_first_kind(): assert shop.LAZY.kind()
def test_kind(): assert shop.LAZY.kind() == 'text'
def test_first_empty(): shop.empty()
def test_empty(): assert shop.empty() is None
";

fn a_change_in_one_branch_runs_the_tests_that_take_it(python: &str) {
    let tests = TESTS.split("def test_add").next().unwrap().to_owned() + BRANCH_TESTS;
    let repo = selecting(python, &[("shop.py", BRANCHES), ("test_shop.py", &tests)]);
    let mut shop = format!("{BRANCHES}#");
    repo.write("shop.py", &shop).checkrein(&["check"]).success();
    repo.records();

    for (old, new, expected) in [
        ("'negative'", "'negative fee'", &["test_negative"][..]),
        ("LIMIT = 5", "LIMIT = 2 + 3", &["test_one"]),
        ("[share]", "(share,)", &["test_two", "test_seven"]),
        ("len(body)", "len(body) + 1", &["test_body"]),
        // The blocks after a new branch have other paths from now on.
        (
            "    if a == 99",
            "    if a == 98:\n        return 0\n    if a == 99",
            &["test_two", "test_seven"],
        ),
        ("(share,)", "{share}", &["test_two", "test_seven"]),
    ] {
        shop = shop.replace(old, new);
        repo.write("shop.py", &shop).checkrein(&["check"]).success();
        assert_eq!(repo.records(), expected, "{new}");
    }
    for (old, new, test) in [
        ("return 0\n    try", "return 10\n    try", "test_zero"),
        ("except ZeroDivisionError", "except KeyError", "test_one"),
        ("        pass", "        return 2", "test_seven"),
        ("return 'unseen'", "yield 'unseen'", "test_zero"),
        ("return 'unseen'", "LIMIT = 1", "test_one"),
        ("self.value = 1", "self.value = 2", "test_get"),
        ("'text'", "'data'", "test_kind"),
        ("nothing.\"\"\"", "nothing.\"\"\"\n    return 1", "test_empty"),
    ] {
        let said = repo.write("shop.py", shop.replace(old, new)).sh("checkrein check || true");
        assert_has(said, &[&format!("::{test}")]);
        repo.write("shop.py", format!("{shop} {new:?}")).checkrein(&["check"]).success();
    }
}

const NOTING: &str = r"import pathlib, pytest
@pytest.fixture(autouse=True)
def note(request):
    with open(pathlib.Path.home() / 'records', 'a') as file:
        file.write(request.node.name + '\0END\0')
";
const DATA_TESTS: &str = "import functools, os, pathlib, shutil, subprocess, sys
import pytest, shop
def read(name): return pathlib.Path(name).read_text()
@functools.lru_cache(None)
def remembered(): return read('tests/kept/a.txt')
@pytest.fixture(scope='session')
def copied(tmp_path_factory): return shutil.copytree('tests/tree', tmp_path_factory.mktemp('t') / 't')

def test_one(): assert read('tests/data/one.txt').strip() == 'ok'
def test_two(monkeypatch):
    monkeypatch.chdir('tests/data')
    assert read('two.txt').strip() == 'ok' and not os.path.exists('two.error')
def test_names(): assert os.listdir('tests/names') == ['a.md']
def test_first_copy(copied): assert copied.exists()
def test_copy(copied): assert read(copied / 'a.txt').strip() == 'ok'
def test_first_kept(): assert remembered()
def test_kept(): assert remembered() == 'ok'
def test_first_load(): assert shop.load('tests/given/a.txt')
def test_load(): assert shop.load('tests/given/a.txt') == 'ok'
def test_child(): subprocess.run([sys.executable, '-c', 'assert open(\"tests/child.txt\").read() == \"ok\"'], check=True)
def test_settings(): assert read('settings.cfg') and read('tests/pytest.ini')
";
const CASE_TESTS: &str = "import pathlib, pytest
@pytest.mark.parametrize('text', [pytest.param(it.read_text(), id=it.stem) for it in sorted(pathlib.Path('tests/cases').glob('*'))])
def test_case(text): assert text.strip() == 'ok'
";

fn data_that_only_tests_read_runs_its_readers_and_other_data_runs_everything(python: &str) {
    let shop = "class Cache: text = None\ndef load(name):\n    Cache.text = Cache.text or open(name).read()\n    return Cache.text\n";
    let mut files = vec![
        ("shop.py", shop),
        ("tests/conftest.py", NOTING),
        ("tests/pytest.ini", "[pytest]\n"),
        ("tests/test_data.py", DATA_TESTS),
        ("tests/test_cases.py", CASE_TESTS),
    ];
    files.extend(
        [
            "settings.cfg",
            "shop.pyi",
            "tests/cases/a.txt",
            "tests/child.txt",
            "tests/data/one.txt",
            "tests/data/two.txt",
            "tests/given/a.txt",
            "tests/kept/a.txt",
            "tests/names/a.md",
            "tests/tree/a.txt",
            "tests/unread.db",
        ]
        .map(|name| (name, "ok")),
    );
    let repo = selecting_in(python, "python3 -m pytest -q tests", &files);
    let check = || (repo.sh("checkrein check || true"), repo.records());
    repo.write("shop.py", format!("{shop}#"));
    let all = check().1;

    repo.write("shop.pyi", "# new").write("tests/data/one.txt", "ok\n");
    assert_eq!(check().1, ["test_one"]);
    repo.write("tests/tree/a.txt", "ok\n");
    assert_eq!(check().1, ["test_first_copy", "test_copy"]);
    for name in ["settings.cfg", "tests/pytest.ini", "tests/unread.db"] {
        repo.write(name, repo.read(name) + "\n");
        assert_eq!(check().1, all, "{name}");
    }
    for (name, test, is_narrow) in [
        ("tests/data/two.txt", "test_two", true),
        ("tests/data/two.error", "test_two", true),
        ("tests/cases/a.txt", "test_case[a]", true),
        ("tests/cases/b.txt", "test_case[b]", true),
        ("tests/names/b.md", "test_names", true),
        ("tests/names/new/b.md", "test_names", true),
        ("tests/kept/a.txt", "test_kept", false),
        ("tests/given/a.txt", "test_load", false),
        ("tests/child.txt", "test_child", false),
    ] {
        repo.sh("cp -r tests ../sound");
        repo.write(name, "broken");
        let (said, ran) = check();
        assert_has(&said, &[&format!("::{test}")]);
        assert_eq!(!ran.iter().any(|it| it == "test_settings"), is_narrow, "{name}: {ran:?}");
        repo.sh("rm -r tests && mv ../sound tests && echo >> shop.py && checkrein check");
        repo.records();
    }
    repo.sh("rm tests/names/a.md");
    assert_has(check().0, &["::test_names"]);
}

fn what_a_file_does_only_as_a_program_runs_the_tests_that_start_it(python: &str) {
    let mut shop = format!("{SHOP}if __name__ == '__main__':\n    print(RATE + 1)\n");
    let tests = "import runpy, subprocess, sys, shop
def test_add(): assert shop.add(1) == 2
def test_child(): assert subprocess.check_output([sys.executable, 'shop.py']) == b'3\\n'
def test_inside(capsys): assert runpy.run_path('shop.py', run_name='__main__') and capsys.readouterr().out == '3\\n'
";
    let repo =
        selecting(python, &[("shop.py", &shop), ("conftest.py", NOTING), ("test_shop.py", tests)]);
    repo.write("shop.py", format!("{shop}#")).checkrein(&["check"]).success();
    repo.records();
    for (old, new) in [("RATE + 1", "1 + RATE"), ("RATE = 2", "RATE = 1 + 1")] {
        shop = shop.replace(old, new);
        repo.write("shop.py", &shop).checkrein(&["check"]).success();
        assert_eq!(repo.records(), ["test_child", "test_inside"], "{new}");
    }
}

#[test]
fn work_that_was_undone_costs_nothing_at_the_next_stop() {
    let repo = selecting(NEW_PYTHON, &[("shop.py", SHOP), ("test_shop.py", TESTS)]);
    let tests = |sum: &str| TESTS.replace("add(1) == 2", sum);
    repo.write("test_shop.py", tests("add(2) == 3")).stop().assert_silent();
    repo.write("shop.py", SHOP.replace("a * RATE", "RATE * a")).stop().assert_silent();
    repo.records();
    repo.write("shop.py", SHOP).write("test_shop.py", tests("add(3) == 4")).stop().assert_silent();
    assert_eq!(repo.records(), ["test_add"]);
}

#[test]
fn a_comment_runs_a_few_quick_tests_also_after_a_break_that_was_undone() {
    let tests = "import time, pytest, shop
@pytest.mark.parametrize('a', range(5))
def test_quick(a): assert shop.add(a) == a + 1
def test_a_slow(): time.sleep(2); assert shop.add(1)
";
    let files = [("shop.py", SHOP), ("conftest.py", NOTING), ("test_shop.py", tests)];
    let repo = selecting(NEW_PYTHON, &files);
    repo.write("shop.py", format!("{SHOP}#")).stop().assert_silent();
    repo.write("shop.py", SHOP.replace("a + 1", "a + 1 + (a == 0)")).stop().block();
    repo.records();
    repo.write("shop.py", format!("{SHOP}# undone")).stop().assert_silent();
    let ran = repo.records();
    assert_eq!(ran[ran.len() - 3..], ["test_quick[0]", "test_quick[1]", "test_quick[2]"]);
}

#[test]
fn a_new_worktree_selects_at_once_and_a_pulled_change_is_not_held_against_it() {
    let repo =
        selecting(NEW_PYTHON, &[("shop.py", SHOP), ("test_shop.py", TESTS), ("settings.ini", "")]);
    repo.write("test_shop.py", format!("{TESTS}#")).stop().assert_silent();
    repo.write("settings.ini", "pulled").land().records();

    repo.sh("git worktree add -q ../other && cd ../other && sed -i.old 's/a + 1/1 + a/' shop.py && rm shop.py.old && checkrein setup && checkrein check");
    assert_eq!(repo.records(), ["test_add"]);
    repo.sh("cd ../other && echo own > settings.ini && checkrein check");
    assert_eq!(repo.records().len(), 4);
}

#[test]
fn a_new_worktree_runs_only_the_failing_test_on_the_earlier_code() {
    let repo = selecting(NEW_PYTHON, &[("shop.py", SHOP), ("test_shop.py", TESTS)]);
    repo.write("checkrein.toml", repo.read("checkrein.toml") + "\nonly-new = true\n");
    repo.land().write("test_shop.py", format!("{TESTS}#"));
    repo.sh("checkrein check && git worktree add -q ../other");
    repo.records();

    repo.sh("cd ../other && sed -i.old 's/a + 1/a + 22/' shop.py && rm shop.py.old && checkrein setup && ! checkrein check");
    // In the selection, alone, and on the earlier code.
    assert_eq!(repo.records(), ["test_add"; 3]);
}

fn the_workers_of_xdist_record_together_and_a_few_tests_run_without_them(python: &str) {
    let settings = "[pytest]\naddopts = -n 2\n";
    let repo =
        selecting(python, &[("shop.py", SHOP), ("test_shop.py", TESTS), ("pytest.ini", settings)]);
    repo.write("test_shop.py", format!("{TESTS}#")).stop().assert_silent();
    assert_eq!(repo.records().len(), 4);

    assert_has(repo.sh("checkrein log"), &["there is no record of a finished run"]);

    let mut shop = SHOP.to_owned();
    for (old, new, test) in [
        ("a + 1", "1 + a", "test_add"),
        ("a * RATE", "RATE * a", "test_times"),
        ("'hi'", "'h' + 'i'", "test_child"),
    ] {
        shop = shop.replace(old, new);
        repo.write("shop.py", &shop).stop().assert_silent();
        assert_eq!(repo.records(), [test], "{}", repo.sh("checkrein log"));
    }
}

#[test]
fn a_test_that_fails_only_while_testmon_watches_blocks_nobody() {
    let shy = format!("{TESTS}def test_shy(): assert shop.add(1) and not sys.gettrace()\n");
    let repo = selecting(OLD_PYTHON, &[("shop.py", SHOP), ("test_shop.py", &shy)]);
    repo.write("shop.py", SHOP.replace("a + 1", "1 + a")).stop().assert_silent();
    assert_has(repo.sh("checkrein log"), &["failed in the selection and passed alone"]);
    assert_has(repo.write("shop.py", SHOP.replace("a + 1", "a")).stop().block(), &["test_add"]);
}

#[test]
fn each_pytest_of_a_script_has_its_own_record() {
    let tests = "import os, shop\ndef test_mode(): assert shop.add(1) == 2 or os.environ['MODE'] == 'lax'\n";
    let files = [("shop.py", SHOP), ("test_shop.py", tests)];
    let repo = selecting_in(NEW_PYTHON, "MODE=lax pytest -q && MODE=strict pytest -q", &files);
    repo.write("shop.py", SHOP.replace("a + 1", "1 + a")).stop().assert_silent();
    assert_has(repo.write("shop.py", SHOP.replace("a + 1", "a")).stop().block(), &["test_mode"]);
}

fn every_test_runs_for_a_module_that_is_tested_through_an_installed_copy(python: &str) {
    let run = "mkdir -p ../site-packages && cp -r src/shop ../site-packages && pytest -q -o pythonpath=../site-packages";
    let files = [
        ("src/shop/__init__.py", SHOP),
        ("test_shop.py", "import shop\ndef test_add(): assert shop.add(1) == 2\n"),
    ];
    let repo = selecting_in(python, run, &files);
    repo.write("test_other.py", "def test_one(): pass").stop().assert_silent();
    repo.write("test_other.py", "def test_two(): pass");
    assert_has(repo.write(files[0].0, SHOP.replace("a + 1", "a")).stop().block(), &["test_add"]);
}

fn code_outside_the_root_of_pytest_is_followed(python: &str) {
    let files = [("shop.py", SHOP), ("tests/test_shop.py", TESTS), ("tests/pytest.ini", "")];
    let repo = selecting_in(python, "python3 -m pytest -q tests", &files);
    let edit = |new: &str| repo.write("shop.py", SHOP.replace("a + 1", new)).stop();
    edit("1 + a").assert_silent();
    repo.records();
    edit("a + 2 - 1").assert_silent();
    assert_eq!(repo.records(), ["test_add"]);
    assert_has(edit("a").block(), &["test_add"]);
}

fn a_new_failure_blocks_before_the_slow_tests_and_nothing_passes_without_them(python: &str) {
    let slow = "import time, shop
from test_shop import note
def test_slow():
    time.sleep(2)
    assert shop.add(5) == 6
";
    let repo =
        selecting(python, &[("shop.py", SHOP), ("test_a.py", slow), ("test_shop.py", TESTS)]);
    let config = repo.read("checkrein.toml").replace("env =", "only-new = true\nenv =");
    let repo = repo.write("checkrein.toml", config).land().in_session("second");
    repo.start();
    let edit = |new: &str| repo.write("shop.py", SHOP.replace("a + 1", new)).stop();
    let has_run_slow = || repo.records().iter().any(|it| it == "test_slow");
    edit("1 + a").assert_silent();
    assert!(has_run_slow());

    assert_has(edit("a").block(), &["test_add"]);
    assert!(!has_run_slow());
    assert_has(repo.sh("checkrein log"), &["ended soon after a failure"]);

    // Only the test is changed, so nothing but the last run's gap leads to the slow one.
    repo.write("test_shop.py", TESTS.replace("add(1) == 2", "add(1) == 1"));
    assert_has(repo.stop().block(), &["test_slow"]);
    repo.write("test_shop.py", TESTS);
    edit("a + 2 - 1").assert_silent();

    // The record knows nothing of a failure that came with a pull.
    let pulled = TESTS.replace("add(1) == 2", "add(1) == 0");
    let repo = repo.write("test_shop.py", pulled).land().in_session("third");
    repo.start();
    repo.records();
    let reply = repo.write("shop.py", SHOP.replace("a + 1", "a + 1 + (a == 5)")).stop();
    assert_eq!(repo.records()[..2], ["test_add"; 2], "it failed, and then failed alone");
    assert_has(reply.block(), &["test_slow"]);
    assert_lacks(reply.block(), &["test_add"]);
}

fn a_run_of_every_test_also_ends_soon_after_a_new_failure(python: &str) {
    let slow = "import time\ndef test_slow(): time.sleep(2); assert open('b.txt').read() == 'b'\n";
    let tests = format!("{TESTS}{slow}");
    let repo = selecting(python, &[("shop.py", SHOP), ("test_shop.py", &tests), ("b.txt", "b")]);
    let has_run_slow = || repo.records().iter().any(|it| it == "test_slow");
    repo.write("shop.py", format!("{SHOP}#")).stop().assert_silent();
    assert!(has_run_slow());

    assert_has(repo.write("a.txt", "broken").write("b.txt", "").stop().block(), &["test_data"]);
    assert!(!has_run_slow());
    assert_has(repo.sh("checkrein log"), &["every test, since any test may depend on a.txt"]);
    repo.write("test_shop.py", tests.replace("== 'a\\n'", "== 'broken'"));
    assert_has(repo.stop().block(), &["test_slow"]);
}

fn a_moved_checkout_still_sees_its_changed_test(python: &str) {
    let repo = selecting(python, &[("shop.py", SHOP), ("test_shop.py", TESTS)]);
    repo.sh("pytest -q && cp -a . ../moved");
    let check = |edit: &str| repo.sh(&format!("cd ../moved && {edit} && checkrein check || true"));
    check("echo '#' >> shop.py");
    let said = check("sed -i 's/a + 1/1 + a/' shop.py && sed -i 's/== 4/== 5/' test_shop.py");
    assert_has(said, &["test_times"]);
}

#[test]
fn cargo_tests_the_changed_packages_and_their_dependents() {
    let config =
        check("test", "cargo test --offline --workspace", "env = { CHECKREIN_SELECT = 'cargo' }");
    let repo = with_tools(&Repo::new(&config));
    repo.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['sums', 'app', 'other']\n[patch.crates-io]\nsums.path = 'sums'\n")
        .write(".gitignore", "/target\nCargo.lock\n");
    for (name, needs, code) in [
        ("sums", "", "pub const ONE: u8 = 1;"),
        ("app", "sums = '0'", "#[test] fn one() { assert_eq!(sums::ONE, 1) }"),
        ("other", "", "compile_error!(\"not selected\");"),
    ] {
        repo.write(
            format!("{name}/Cargo.toml"),
            format!("[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n{needs}"),
        );
        repo.write(format!("{name}/src/lib.rs"), code);
    }
    repo.land().write("sums/src/lib.rs", "pub const ONE: u8 = 2 - 1;");
    repo.sh("echo '# About' | tee -a app/Cargo.toml > app/README.md");
    assert_has(repo.checkrein(&["check", "--dry-run"]).success(), &["dependents: sums, app"]);
    repo.stop().assert_silent();
    assert_has(
        repo.write("sums/src/lib.rs", "pub const ONE: u8 = 2;").stop().block(),
        &["left: 2"],
    );
}
