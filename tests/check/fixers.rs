//! A result is about one content, whoever writes while the checks run.

use super::check;
use crate::support::{LINT, Repo, assert_has};

#[test]
fn a_stash_and_its_pop_during_the_check_store_no_pass() {
    let run = "if test -e ~/again; then lint a.txt; else
                 touch ~/again; git stash -q; lint a.txt; git stash pop -q; fi";
    let repo = Repo::new(&check("lint", run, ""));
    assert_has(repo.write("a.txt", "BROKEN").stop().block(), &["a.txt:BROKEN"]);
}

#[test]
fn what_a_later_check_breaks_is_blocked() {
    for keys in ["fix = true", ""] {
        let first = check("lint", "lint {files}", "fix = true");
        let breaking = check("breaking", "grep -q BROKEN a.txt || echo BROKEN > a.txt", keys);
        let repo = Repo::new(&(first + &breaking));
        assert_has(repo.write("a.txt", "fine").stop().block(), &["a.txt:BROKEN"]);
    }
}

#[test]
fn a_fixer_that_repairs_and_exits_1_does_not_block() {
    let run = "if grep -q BROKEN a.txt; then echo fixed > a.txt; exit 1; fi";
    let repo = Repo::new(&(check("hooks", run, "fix = true") + LINT));
    assert_has(repo.write("a.txt", "BROKEN").stop().notice(), &["rewrote a.txt"]);
    repo.stop().assert_silent();
}

#[test]
fn fixers_that_undo_each_other_end_and_are_named() {
    let [one, two] =
        ["one", "two"].map(|word| check(word, &format!("echo {word} > a.txt"), "fix = true"));
    let repo = Repo::new(&(one + &two));
    assert_has(repo.write("a.txt", "edited").stop().notice(), &["undo each other"]);
}
