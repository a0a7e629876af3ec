//! Which checks run, in what order, and on which files.

use super::{assert_skipped, check, ran_at_stop};
use crate::support::{LINT, Repo, assert_has};

#[test]
fn files_picks_the_changes_that_a_check_is_about() {
    let repo = Repo::new(&check("a", "record {files}", "files = ['*.ts', '!vendor/', '/top.md']"));
    assert_skipped(repo.write("a.txt", "").write("vendor/x.ts", "").write("docs/top.md", ""));
    assert_eq!(ran_at_stop(repo.write("src/x.ts", "").write("top.md", "")), ["src/x.ts top.md"]);
    assert_skipped(repo.write("a.txt", "other"));
}

#[test]
fn a_changed_input_passes_every_matching_file() {
    let repo =
        Repo::new(&check("a", "record {files}", "files = ['*.txt']\ninputs = ['rules.json']"));
    repo.write("rules.json", "").land().write("new.txt", "").write("x.ignored", "");
    assert_eq!(ran_at_stop(&repo), ["new.txt"]);
    repo.sh("rm rules.json b.txt");
    assert_eq!(ran_at_stop(&repo), ["a.txt new.txt"]);
}

#[test]
fn dir_and_env_shape_the_run() {
    let run = r#"record "${PWD##*/}" "$MODE" {files}"#;
    let repo = Repo::new(&check("a", run, "dir = 'web'\nfiles = ['/src/']\nenv = { MODE = '$x' }"));
    assert_skipped(
        repo.write("src/a.ts", "").write("web/lib/src/a.ts", "").write("web2/src/a", ""),
    );
    assert_eq!(ran_at_stop(repo.write("web/src/a.ts", "")), ["web $x src/a.ts"]);
}

#[test]
fn dirs_names_each_folder_once() {
    let repo = Repo::new(&check("a", "record {dirs}", ""));
    repo.write("b/x.go", "").write("b/y.go", "").write("a/c/x.go", "").write("main.go", "");
    assert_eq!(ran_at_stop(&repo), ["./ ./a/c ./b"]);
}

#[test]
fn fail_on_output_fails_a_check_that_prints() {
    let repo = Repo::new(&check("fmt", "grep -l UGLY {files} || true", "fail-on-output = true"));
    repo.write("a.txt", "fine").stop().assert_silent();
    assert_has(repo.write("a.txt", "UGLY").stop().block(), &["fail-on-output", "\na.txt\n"]);
}

#[test]
fn fixers_run_first_and_later_checks_see_what_they_made() {
    let first = check("first", "record first; echo made > made.txt", "fix = true");
    let second = check("second", "record second {files}", "fix = true");
    let repo = Repo::new(&[LINT, &first, &second].concat());
    assert_has(repo.write("a.txt", "edited").stop().notice(), &["rewrote made.txt"]);
    assert_eq!(repo.records(), ["first", "second a.txt made.txt", "first", "lint a.txt made.txt"]);
}

#[test]
fn plain_checks_run_side_by_side() {
    let meet = |own: &str, other: &str| {
        let run = format!("touch ~/{own}; until test -e ~/{other}; do sleep 0.01; done");
        check(own, &run, "timeout = '1m'")
    };
    let repo = Repo::new(&(meet("a", "b") + &meet("b", "a")));
    repo.write("a.txt", "edited").stop().assert_silent();
    assert!(repo.home().exists("a"));
}

#[test]
fn checkrein_skip_turns_off_one_check_or_all_and_stores_no_pass() {
    let config = format!("{LINT}{}[stop]\nskip-idle = true", check("b", "record b", ""));
    let repo = Repo::new(&config);
    repo.start();
    repo.write("a.txt", "BROKEN");
    assert_skipped(&repo.with_env("CHECKREIN_SKIP", "check"));
    assert_eq!(ran_at_stop(&repo.with_env("CHECKREIN_SKIP", "guard,lint")), ["b"]);
    repo.stop().block();
}

#[test]
fn a_check_that_calls_checkrein_does_not_deadlock() {
    let outer = check("outer", "checkrein setup; checkrein check; record outer", "fix = true");
    let repo =
        Repo::new(&format!("[[setup]]\nname = 's'\nrun = 'checkrein check lint'\n{outer}{LINT}"));
    let ran = ran_at_stop(repo.write("a.txt", "edited"));
    assert_eq!(ran[..2], ["lint a.txt", "outer"]);
}
