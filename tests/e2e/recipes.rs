//! The manual's recipes that start other programs, with the real ones.

use super::sealed::sealed;
use super::worktrees::Postgres;
use super::{TOOL_FOLDERS, tools, with_tools, with_tools_in};
use crate::recipes::recipe;
use crate::support::{Repo, assert_has};

fn following(heading: &str) -> Repo {
    with_tools(&Repo::with_defaults(&recipe(heading)))
}

#[test]
fn ruff_formats_after_an_edit() {
    let repo = following("Format after an edit");
    repo.write(".gitignore", ".ruff_cache\n").land().start();
    assert_has(repo.edit("a.py", "x  = 1").context(), &["rewrote a.py"]);
    assert_eq!(repo.read("a.py"), "x = 1\n");
}

#[test]
fn make_runs_slow_tests_before_a_push() {
    let repo = following("Slow tests before a push");
    repo.write("Makefile", "integration:\n\t! grep -H BROKEN a.txt\n").land().start();
    repo.write("a.txt", "BROKEN").commit().stop().assert_silent();
    assert_has(repo.bash("git push").denial(), &["a.txt:BROKEN"]);
}

#[test]
fn vitest_and_go_each_check_their_part_of_a_monorepo() {
    let repo = following("A monorepo");
    let test = "import { expect, test } from 'vitest'\nimport { one } from '../shared/one'\n\
        test('one', () => expect(one).toBe(1))";
    let go_test =
        "package api\nimport \"testing\"\nfunc TestTwo(t *testing.T) { if Two != 2 { t.Fail() } }";
    repo.write("web/package.json", "{}")
        .write("web/one.test.ts", test)
        .write("shared/one.ts", "export const one = 1");
    repo.write("api/go.mod", "module api\ngo 1.22\n")
        .write("api/two_test.go", go_test)
        .write("api/two.go", "package api\nconst Two = 2");
    let repo = repo.with_env("NODE_PATH", tools().join("node/node_modules"));
    repo.write(".gitignore", "node_modules\npnpm-lock.yaml\n").land().start();
    let reason = repo.write("shared/one.ts", "export const one = 3").stop().block().to_owned();
    assert_has(&reason, &["Check `web`", "expected 3 to be 1"]);
    repo.write("shared/one.ts", "export const one = 1")
        .write("api/two.go", "package api\nconst Two = 3");
    assert_has(repo.stop().block(), &["Check `api`", "TestTwo"]);
}

#[test]
fn pre_commit_runs_its_hooks_on_main_beside_no_commit_to_branch() {
    let hooks = "repos:\n- repo: local\n  hooks:\n\
        \x20 - { id: no-commit-to-branch, name: branch, language: fail, entry: not on main, always_run: true }\n\
        \x20 - { id: words, name: words, language: pygrep, entry: BROKEN, files: txt }\n";
    let repo = following("Beside pre-commit");
    repo.write(".pre-commit-config.yaml", hooks).land().sh("git checkout -q -B main");
    repo.start();
    repo.write("a.txt", "fine\n").stop().assert_silent();
    assert_has(repo.write("a.txt", "BROKEN\n").stop().block(), &["a.txt:1:BROKEN"]);
}

#[test]
fn postgres_is_started_once_and_two_worktrees_take_turns_with_it() {
    sealed(|| {
        let repo = Repo::with_defaults(&recipe("A database shared by tests"));
        let repo = with_tools_in(&repo, &[&TOOL_FOLDERS[..], &["postgres/bin"]].concat());
        let repo = repo
            .with_env("PGHOST", "127.0.0.1")
            .with_env("PGUSER", "shop")
            .with_env("PGDATABASE", "postgres");
        let repo = repo.with_env("PGDATA", repo.top.join("home/data"));
        let real = tools().join("postgres/bin/pg_ctl");
        let server = Postgres(repo.clone());
        server.control("init -o '-U shop -A trust --no-sync -c unix_socket_directories='");
        repo.program(
            "pg_ctl",
            &format!(r#"exec unshare --map-user=1 --map-group=1 '{}' "$@""#, real.display()),
        );
        let test = "import subprocess\ndef test_alone():\n    \
            for sql in 'create table t ()', 'select pg_sleep(1)', 'drop table t':\n        \
            subprocess.check_call(['psql', '-c', sql])\n";
        repo.write("test_a.py", test).write(".gitignore", "__pycache__\n").land();
        let worktree = repo.worktree("w").in_session("other");
        [&repo, &worktree].iter().for_each(|repo| repo.start().assert_silent());
        let stops = [&repo, &worktree]
            .map(|it| it.write("a.txt", it.path("").to_str().unwrap()).begin("Stop"));
        stops.into_iter().for_each(|stop| repo.finish(stop).assert_silent());
        assert_eq!(repo.checkrein(&["log"]).success().matches("check passed").count(), 2);
    });
}
