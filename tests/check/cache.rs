//! The cache is disposable, and never hides or harms the user's files.

use super::{assert_skipped, ran_at_stop};
use crate::support::{LINT, Repo, assert_has};

#[test]
fn with_a_damaged_cache_checks_still_run_and_decide() {
    // A file in place of a folder is what makes a path unwritable even for root.
    for damage in [
        "head -c 30 fingerprint > cut; mv cut fingerprint",
        r"printf '\377\0 garbage\n' > fingerprint",
        "rm fingerprint; mkdir fingerprint",
        "rm fingerprint; mkfifo fingerprint",
        "rm -r fingerprint logs; chmod a-w .",
        "cd ..; rm -r checkrein",
        "cd ../..; rm -r .cache; touch .cache; echo .cache >> .git/info/exclude",
    ] {
        let repo = Repo::new(LINT);
        repo.write("a.txt", "fine").stop().assert_silent();
        repo.at(".cache/checkrein").sh(damage);
        assert_eq!(ran_at_stop(&repo), ["lint a.txt"], "{damage}");
        assert_has(repo.write("a.txt", "BROKEN").stop().block(), &["a.txt:BROKEN"]);
        assert!(!repo.stop_again().is_block(), "{damage}");
        repo.sh("chmod -R u+w .");
    }
}

#[test]
fn a_cache_dir_with_tracked_files_is_refused() {
    let repo =
        Repo::new(&format!("cache-dir = 'src'\n[[setup]]\nname = 's'\nrun = 'true'\n{LINT}"));
    repo.write("src/fingerprint", "mine").land().write("src/new.ts", "").start();
    assert_has(repo.stop().notice(), &["not checked", "`src` is refused", "tracked files"]);
    assert_has(repo.checkrein(&["check"]).exits(2), &["`src` is refused"]);
    repo.checkrein(&["uninstall"]).success();
    assert_eq!(repo.sh("git status --porcelain --ignored"), "?? src/new.ts");
}

#[test]
fn a_cache_dir_behind_a_link_is_refused() {
    let repo = Repo::new(LINT);
    repo.sh("mkdir ../outside; ln -s ../outside .cache");
    assert_has(repo.stop().notice(), &["passes through a link"]);
    assert_eq!(repo.sh("find ../outside"), "../outside");
}

#[test]
fn a_committed_fingerprint_vouches_for_nothing() {
    let repo = Repo::new(LINT);
    repo.write("a.txt", "fine").stop().assert_silent();
    assert_skipped(&repo);
    repo.sh("git add -f .cache/checkrein/fingerprint");
    assert_has(repo.stop().notice(), &["holds tracked files"]);
}

#[test]
fn without_cache_a_check_runs_at_every_stop_even_an_idle_one() {
    let always = super::check("always", "record always", "cache = false");
    let repo = Repo::new(&format!("{always}{}[stop]\nskip-idle = true", crate::support::LINT));
    repo.write("a.txt", "BROKEN").start();
    for _ in 0..2 {
        assert_eq!(super::ran_at_stop(&repo), ["always"]);
    }
}
