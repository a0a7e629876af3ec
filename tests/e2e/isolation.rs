//! With the real tools, a run in the spare copy leaves the user's builds and environments alone.

use serde_json::json;

use super::claude::{bash, play};
use super::model::Turn;
use super::sealed::sealed;
use super::{assert_new_beside_old, pinned, tools, with_tools};
use crate::check::check;
use crate::check::isolation::with_and_without_landlock;
use crate::support::{Repo, assert_has, assert_lacks};

const STOP: &str = "[stop]\nonly-new = true\nmax-blocks = 3\n";
const TESTS: &str = "from sums import add\n\ndef test_add():\n    assert add(1, 2) == 3\n\n\
    def test_load():\n    raise OSError('no database')\n";
const GOOD: &str = "def add(a, b):\n    return a + b\n";

#[test]
fn a_shared_cargo_folder_keeps_the_users_build() {
    for key in ["target-dir", "build-dir"] {
        with_and_without_landlock(|adapt| {
            let repo =
                adapt(with_tools(&Repo::new(&(check("test", "cargo test -q --lib", "") + STOP))));
            repo.write("../.cargo/config.toml", format!("[build]\n{key} = 'shared'\n"));
            repo.write(
                "Cargo.toml",
                "[package]\nname = 'sums'\nversion = '1.0.0'\nedition = '2024'\n",
            );
            let code = |sum| format!("#[test]\nfn adds() {{ assert_eq!(1 + 2, {sum}); }}\n");
            repo.write("src/lib.rs", code(3))
                .write(".gitignore", "/target\n")
                .sh("cargo generate-lockfile");
            repo.land().start();
            assert_has(repo.write("src/lib.rs", code(4)).stop().block(), &["did not fail before"]);
            repo.run("cargo", &["test", "-q", "--lib"]).exits(101);
        });
    }
}

/// A Python project, and an environment beside it that is on `PATH` but not activated.
fn python_project(config: &str, layout: &str) -> Repo {
    let repo = with_tools(&Repo::new(&format!("{config}{STOP}")));
    let project =
        "[project]\nname = 'sums'\nversion = '1'\n[tool.setuptools]\npackages = ['sums']\n";
    let project = format!(
        "{project}package-dir = {{ {layout} }}\n[tool.poetry]\npackages = [{{ include = 'sums', from = 'src' }}]\n"
    );
    repo.write("pyproject.toml", project).write("poetry.toml", "[virtualenvs]\ncreate = false\n");
    repo.write("src/sums/__init__.py", GOOD).write("tests/test_sums.py", TESTS);
    repo.write(".gitignore", "__pycache__/\n*.egg-info/\npoetry.lock\n");
    repo.sh(&format!(
        "python3 -m venv ../venv; uv pip install -q -p ../venv pytest=={}",
        pinned("pytest")
    ));
    let path = format!("{}:{}", repo.top.join("venv/bin").display(), repo.sh("echo $PATH"));
    repo.land().with_env("PATH", path)
}

fn assert_only_the_break_blocks(repo: &Repo) {
    repo.start().assert_silent();
    let file = "src/sums/__init__.py";
    let reason = repo.write(file, GOOD.replace('+', "*")).stop().block();
    assert_new_beside_old(&reason, "2 == 3");
    assert_lacks(&reason, &["could not compare"]);
    assert_has(
        repo.write(file, format!("# note\n{GOOD}")).stop_again().notice(),
        &["already fail"],
    );
    assert_has(repo.sh("cd /; python -c 'import sums; print(sums.__file__)'"), &["my project/src"]);
}

#[test]
fn an_install_step_does_not_repoint_the_users_environment() {
    for install in ["pip install -q -e .", "poetry install -q"] {
        with_and_without_landlock(|adapt| {
            let step = format!(
                "[[setup]]\nname = 'deps'\nrun = '{install}'\ninputs = ['pyproject.toml']\n"
            );
            let repo = python_project(&(step + &check("test", "pytest -q", "")), "'' = 'src'");
            // With no environment active, Poetry installs into its own.
            let repo = if install.starts_with("poetry") {
                repo.with_env("VIRTUAL_ENV", repo.top.join("venv"))
            } else {
                repo
            };
            assert_only_the_break_blocks(&adapt(repo));
        });
    }
}

#[test]
fn uv_gives_the_copy_the_checkouts_python_and_installs_only_into_the_copy() {
    let install = "test -d .venv || uv venv -q; uv pip install -q iniconfig";
    let run = ".venv/bin/python -c 'import iniconfig, sys; sys.exit(sys.version)'";
    let step = format!(
        "[[setup]]\nname = 'i'\nrun = '{install}'\ninputs = ['uv.lock']\noutputs = ['.venv']"
    );
    let repo = Repo::new(&format!("{step}\n{}", check("test", run, "only-new = true")));
    let repo = super::with_tools_in(&repo, &["python-3.13/bin", "python-3.11/bin", "python/bin"]);
    repo.write("uv.lock", "").write(".gitignore", ".venv/\n").sh("uv venv -q --python 3.11");
    repo.land().start().assert_silent();
    assert_has(repo.write("a.txt", "new").stop().notice(), &["already failing"]);
}

#[test]
fn an_editable_install_imports_the_copy_however_it_is_reached() {
    for (run, layout) in [
        (r#""$HOME/../venv/bin/pytest" -q"#, "'' = 'src'"),
        (r#". "$HOME/../venv/bin/activate"; cd tests && pytest -q"#, "sums = 'src/sums'"),
    ] {
        with_and_without_landlock(|adapt| {
            let repo = adapt(python_project(&check("test", run, ""), layout));
            repo.sh("uv pip install -q -p ../venv -e .");
            assert_only_the_break_blocks(&repo);
        });
    }
}

#[test]
fn claude_code_on_a_project_with_an_ignored_env_file() {
    sealed(|| {
        let run = format!("'{}/python/bin/pytest' -q", tools().display());
        let step =
            "[[setup]]\nname = 'deps'\nrun = 'cp .env installed.ignored'\ninputs = ['*.lock']\n";
        let test = check("test", &format!("exec {run}"), "on = ['stop', 'commit', 'push']");
        let repo = with_tools(&Repo::new(&format!("carry = ['.env']\n{step}{test}{STOP}")));
        repo.write(".gitignore", ".env\n*.ignored\n__pycache__/\n.claude/worktrees/\n")
            .write(".env", "0");
        repo.write("sums.py", "def add(a, b):\n    return a + b + int(open('.env').read())\n");
        repo.write("test_sums.py", TESTS).checkrein(&["init"]).success();
        repo.commit().sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin HEAD:main");

        let enter = Turn::Call("EnterWorktree", json!({ "name": "fresh" }));
        let model =
            play(&repo, vec![enter, bash("test -e installed.ignored && echo '# note' >> sums.py")]);
        assert_eq!(model.requests().len(), 3, "a harmless edit stops");
        let worktree = repo.started_at(".claude/worktrees/fresh");
        assert_has(worktree.read("sums.py"), &["# note"]);

        let push = || bash("git push origin HEAD:refs/heads/topic");
        let turns =
            vec![bash("sed -i 's/a + b/a * b/' sums.py"), Turn::Finish, bash("git commit -am x")];
        let requests = play(&worktree, turns).requests();
        assert_has(&requests[2], &["assert 2 == 3", "Fix this before you finish"]);
        assert_lacks(&requests[2], &["no database"]);
        assert_has(&requests[3], &["The commit was refused"]);

        let cleared = |turn| {
            let model = super::model::Model::playing(vec![turn], vec![]);
            super::claude::after_clear(&worktree, &model.url);
            model.heard()
        };
        assert_has(cleared(bash("git commit -am x")), &["The commit was refused"]);
        worktree.commit();
        assert_has(play(&worktree, vec![push()]).heard(), &["The push was refused"]);
        assert_has(cleared(push()), &["The push was refused"]);
        assert_eq!(repo.sh("git -C ../remote branch"), "  main");
    });
}
