//! `checkrein check`.

use insta::assert_snapshot;

use crate::check::check;
use crate::support::{Repo, assert_has, assert_lacks};

fn project() -> Repo {
    let lint = check("lint", "lint {files}", "files = ['*.txt']");
    let repo = Repo::new(&(lint + &check("docs", "record docs", "files = ['*.md']")));
    repo.write("a.txt", "BROKEN\n").sh("rm b.txt");
    repo
}

#[test]
fn a_failure_is_reported_in_plain_lines() {
    assert_snapshot!(project().checkrein(&["check"]).exits(1), @"
    base      [commit], the merge base with origin/main
    changed   2 files
    running   lint
    failed    lint ([took])
    skipped   docs: no change matches its files or inputs

    Check `lint` failed (exit status 1).
    $ lint {files}
    a.txt:BROKEN
    Full log: /project/.cache/checkrein/logs/check-lint.log
    ");
}

#[test]
fn a_dry_run_explains_and_runs_nothing() {
    let repo = project();
    assert_snapshot!(repo.checkrein(&["check", "--dry-run"]).exits(0), @"
    base      [commit], the merge base with origin/main
    changed   2 files
              a.txt
              b.txt (deleted)
    would run lint: 2 changes
    skipped   docs: no change matches its files or inputs
    ");
    repo.assert_nothing_ran();
    assert!(!repo.exists(".cache"));
}

#[test]
fn json_has_its_documented_shape() {
    assert_snapshot!(project().checkrein(&["check", "--json"]).exits(1), @r#"
    {
      "base": {
        "branch": "origin/main",
        "commit": "[commit]"
      },
      "changes": [
        {
          "deleted": false,
          "path": "a.txt"
        },
        {
          "deleted": true,
          "path": "b.txt"
        }
      ],
      "checks": [
        {
          "blind": false,
          "comparison": null,
          "duration_ms": 0,
          "failing_tests": [],
          "failure": {
            "cause": "exit status 1",
            "exit_code": 1,
            "log": "/project/.cache/checkrein/logs/check-lint.log",
            "output": "a.txt:BROKEN\n"
          },
          "files": [
            "a.txt"
          ],
          "flaky": false,
          "name": "lint",
          "reason": "2 changes",
          "selection": null,
          "status": "failed",
          "verdict": "new"
        },
        {
          "blind": false,
          "comparison": null,
          "duration_ms": 0,
          "failing_tests": [],
          "failure": null,
          "files": [],
          "flaky": false,
          "name": "docs",
          "reason": "no change matches its files or inputs",
          "selection": null,
          "status": "skipped",
          "verdict": null
        }
      ],
      "notices": [],
      "ok": false,
      "rewritten": []
    }
    "#);
}

#[test]
fn it_shares_the_hooks_passes_and_force_ignores_them() {
    let repo = project();
    repo.write("a.txt", "fine").checkrein(&["check"]).success();
    repo.stop().assert_silent();
    assert_has(repo.checkrein(&["check"]).exits(0), &["lint: already passed"]);
    assert_eq!(repo.records(), ["lint a.txt"]);
    repo.checkrein(&["check", "--force"]).success();
    assert_eq!(repo.records(), ["lint a.txt"]);
}

#[test]
fn names_all_and_base_choose_what_is_checked() {
    let repo = project();
    repo.write("README.md", "").land().write("new.txt", "");
    repo.checkrein(&["check", "docs", "--all"]).success();
    repo.checkrein(&["check", "lint"]).success();
    repo.checkrein(&["check", "lint", "--base", "HEAD~"]).exits(1);
    assert_eq!(repo.records(), ["docs", "lint new.txt", "lint a.txt new.txt"]);
}

#[test]
fn an_unknown_name_or_base_is_wrong_usage() {
    let repo = project();
    assert_has(repo.checkrein(&["check", "lnit"]).exits(2), &["`lnit`", "lint, docs"]);
    for base in ["--base=nowhere", "--base=--output=x", "--base="] {
        assert_has(repo.checkrein(&["check", base]).exits(2), &["does not resolve"]);
    }
}

#[test]
fn a_failure_before_any_install_points_to_the_setup() {
    let step = "[[setup]]\nname = 'tools'\nrun = 'true'\ninputs = ['lock']\n";
    let repo = Repo::new(&(step.to_owned() + &check("lint", "! grep BROKEN {files}", "")));
    let output =
        |text, code| repo.write("a.txt", text).checkrein(&["check"]).exits(code).to_string();
    assert_lacks(output("fine", 0), &["checkrein setup"]);
    assert_has(output("BROKEN", 1), &["`tools` has not run here yet", "checkrein setup"]);
    repo.checkrein(&["setup"]).exits(0);
    assert_lacks(output("BROKEN", 1), &["checkrein setup"]);
}
