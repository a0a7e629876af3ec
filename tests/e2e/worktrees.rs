//! Real agents in several worktrees, and their own runs of checks.

use std::thread;

use super::claude::{bash, play};
use super::model::Model;
use super::other_agents::CODEX;
use super::sealed::sealed;
use super::{TOOL_FOLDERS, with_tools, with_tools_in};
use crate::recipes::recipe;
use crate::support::{Repo, assert_has};

const TEST: &str = r#"import os, socket, subprocess, time
import shop, vendor.rates

def test_price():
    assert open(".env").read() == "KEY=1"
    with socket.create_server(("127.0.0.1", int(os.environ["PORT"]))):
        sql = "truncate orders; insert into orders values (1); select pg_sleep(1); select count(*) from orders"
        assert subprocess.check_output(["psql", "-qtAc", sql]).split() == [b"1"]
    assert shop.PRICE * vendor.rates.RATE == 2
"#;

/// PostgreSQL refuses to run as root, which the namespace has made us.
pub struct Postgres(pub Repo);

impl Postgres {
    pub fn control(&self, arguments: &str) {
        self.0.sh(&format!(
            "unshare --map-user=1 --map-group=1 pg_ctl -s -D ~/data -l ~/log {arguments}"
        ));
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.control("-m immediate stop");
    }
}

#[test]
fn three_sessions_each_have_their_files_port_and_database_and_only_the_breaking_one_is_blocked() {
    sealed(|| {
        let config = recipe("A port and a database for each worktree")
            + "[[check]]\nname = 'test'\nrun = 'pytest -q'\n";
        let repo = with_tools_in(
            &Repo::with_defaults(&config),
            &[&TOOL_FOLDERS[..], &["postgres/bin"]].concat(),
        );
        let repo = repo.with_env("PGHOST", "127.0.0.1").with_env("PGUSER", "shop");
        let server = Postgres(repo.clone());
        server.control("init -o '-U shop -A trust --no-sync'");
        server.control("-o '-k \"\"' start");
        repo.write("schema.sql", "create table orders (id int);")
            .write("shop.py", "PRICE = 1\n")
            .write("test_shop.py", TEST);
        repo.write(".gitignore", ".env\n__pycache__\n").write(".env", "KEY=1");
        repo.sh("git init -q ../lib; cd ../lib; echo 'RATE = 2' > rates.py; echo __pycache__ > .gitignore; git add .; git commit -qm rates");
        repo.sh("git -c protocol.file.allow=always submodule -q add ../lib vendor; checkrein init");
        repo.land();
        let sessions = [("a", "0 + 1"), ("b", "100"), ("c", "2 - 1")].map(|(name, price)| {
            repo.sh(&format!("git worktree add -q -b {name} ../{name}"));
            let worktree = repo.started_at(format!("../{name}"));
            thread::spawn(move || {
                play(&worktree, vec![bash(&format!("echo 'PRICE = {price}' > shop.py"))]).heard()
            })
        });
        let heard = sessions.map(|session| session.join().unwrap());
        assert_eq!(
            heard.each_ref().map(|it| it.contains("Fix this before you finish")),
            [false, true, false],
            "{heard:?}"
        );
        assert_has(&heard[1], &["assert (100 * 2) == 2", "It did not fail before your work"]);
        assert_eq!(repo.checkrein(&["log"]).success().matches("check passed").count(), 2);
        assert_eq!(repo.sh("git status --porcelain"), "");
    });
}

#[test]
fn the_agents_own_piped_run_spares_the_stop_its_run_also_with_an_old_failure() {
    sealed(|| {
        let counted = "import os, shop\ndef test_price():\n    os.system('record ran')\n    assert shop.PRICE\ndef test_db():\n    raise OSError('no database')\n";
        let repo =
            with_tools(&Repo::with_defaults("[[check]]\nname = 'test'\nrun = 'pytest -q'\n"));
        repo.write("shop.py", "PRICE = 1\n")
            .write("test_shop.py", counted)
            .write(".gitignore", "__pycache__\n")
            .sh("checkrein init");
        let model = play(
            repo.land(),
            vec![bash("echo 'PRICE = 20' > shop.py"), bash("pytest -v 2>&1 | tail -n 3")],
        );
        assert_has(model.heard(), &["1 failed, 1 passed"]);
        assert_has(repo.checkrein(&["log"]).success(), &["already-failing    0 ms"]);
        assert_eq!(
            repo.records(),
            ["ran", "ran"],
            "the agent's run, and the one on the earlier code"
        );
    });
}

#[test]
fn node_does_not_see_a_nested_worktree() {
    let repo = with_tools(&Repo::with_defaults(
        "[[check]]\nname = 'test'\nrun = 'vitest run --globals'\n",
    ));
    repo.write("a.test.js", "test('a', () => require('child_process').execSync('record ran'))\n")
        .land()
        .start();
    repo.worktree("w");
    repo.write("a.txt", "changed").stop().assert_silent();
    assert_eq!(repo.records(), ["ran"]);
}

#[test]
fn under_codex_a_plain_run_that_succeeded_counts() {
    sealed(|| {
        for (command, runs) in [("lint a.txt", 1), ("lint a.txt | cat", 2)] {
            let repo =
                with_tools(&Repo::with_defaults("[[check]]\nname = 'lint'\nrun = 'lint a.txt'\n"));
            repo.sh("checkrein init --agent codex");
            let model = Model::playing(
                vec![(CODEX.shell)("echo fine > a.txt"), (CODEX.shell)(command)],
                vec![],
            );
            (CODEX.run)(repo.land(), &model.url).success();
            assert_eq!(repo.records().len(), runs, "{command}");
        }
    });
}
