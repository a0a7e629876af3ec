//! `checkrein setup`.

use insta::assert_snapshot;

use crate::support::{Repo, assert_has};

const STEPS: &str = "[[setup]]\nname = 'tools'\nrun = 'record tools'\ninputs = ['a.txt']\n\
    [[setup]]\nname = 'dependencies'\nrun = 'test ! -e ~/offline'\n";

#[test]
fn it_runs_what_is_stale_and_force_runs_everything() {
    let repo = Repo::new(STEPS);
    repo.start();
    assert_snapshot!(repo.checkrein(&["setup"]).exits(0), @"
    running   dependencies
    done      dependencies ([took])
    skipped   tools: up to date
    ");
    assert_eq!(repo.records(), ["tools"]);
    repo.checkrein(&["setup", "--force"]).success();
    assert_eq!(repo.records(), ["tools"]);
}

#[test]
fn only_a_required_failure_exits_1() {
    let repo = Repo::new(STEPS);
    repo.home().write("offline", "");
    assert_has(repo.checkrein(&["setup"]).exits(1), &["Setup step `dependencies` failed"]);
    repo.write("checkrein.toml", format!("{STEPS}optional = true"));
    assert_has(repo.checkrein(&["setup"]).exits(0), &["Optional setup step"]);
}
