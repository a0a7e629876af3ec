//! A run ahead is cancelled as a person would, and writes nothing.

use super::ahead::{edit_and_test, wait_until_idle};
use super::check;
use super::only_new::STOP;
use crate::support::{Repo, assert_has};

/// Its fixture makes a table and drops it. It holds for as long as `~/hold` exists.
fn with_fixture(on_interrupt: &str) -> Repo {
    let run = format!(
        "test ! -e ~/table || {{ echo error: the table exists; exit 1; }}
        trap '{on_interrupt}' INT; touch ~/table; echo $$ > ~/pid
        while test -e ~/hold; do sleep 0.02 || true; done; rm ~/table; ! grep BROKEN a.txt"
    );
    let repo = Repo::new(&(check("test", &run, "ahead = true") + STOP));
    repo.start();
    repo.home().write("hold", "");
    edit_and_test(&repo, "fine");
    repo.wait_for_pid("pid");
    repo
}

#[test]
fn a_command_or_an_edit_waits_for_the_teardown() {
    let events: [fn(&Repo); 2] = [
        |repo| repo.bash("make").assert_silent(),
        |repo| repo.before_edit("a.txt").assert_silent(),
    ];
    for event in events {
        let repo = with_fixture("sleep 1; yes | head -c 2000000; rm ~/table; exit 130");
        event(&repo);
        assert!(!repo.home().exists("table"));
    }
}

#[test]
fn nothing_that_fails_after_a_forced_end_is_old() {
    let repo = with_fixture("");
    repo.bash("make").assert_silent();
    assert_has(repo.write("a.txt", "BROKEN").stop().block(), &["killed before its teardown"]);
    repo.sh("rm ~/table ~/hold");
    repo.write("a.txt", "fixed").stop_again().assert_silent();
}

#[test]
fn it_runs_in_the_same_environment_as_at_the_stop() {
    let repo = Repo::new(&check("test", r#"record "CI=${CI-unset}""#, "ahead = true"));
    edit_and_test(&repo, "done");
    wait_until_idle(&repo);
    repo.stop().assert_silent();
    assert_eq!(repo.records(), ["CI=unset"]);
}

#[test]
fn a_check_that_writes_stops_running_ahead() {
    let repo =
        Repo::new(&check("test", "record run; cp a.txt out.md", "ahead = true\nfiles = ['a.txt']"));
    repo.start();
    for text in ["one", "two"] {
        edit_and_test(&repo, text);
        wait_until_idle(&repo);
    }
    assert_eq!(repo.records(), ["run"]);
    assert_has(repo.stop().notice(), &["`test` no longer runs in the background", "out.md"]);
    repo.stop().assert_silent();
}
