//! No step writes through a link that leaves the checkout.

use super::{project, step};
use crate::support::{Repo, assert_has};

/// The main checkout with its packages, and a worktree. The step empties its output, as `npm ci` does.
fn checkouts(output: &str) -> (Repo, Repo) {
    let run = r#"rm -rf "$OUT"/*; mkdir -p "$OUT"; touch "$OUT"/fresh"#;
    let keys = format!("inputs = ['lock.json']\noutputs = ['{output}']\nenv.OUT = '{output}'");
    let main = project(&step("install", run, &keys));
    main.write("node_modules/deep/package", "kept");
    let worktree = main.worktree("w");
    (main, worktree)
}

#[test]
fn an_install_through_a_linked_output_leaves_the_main_checkouts_packages() {
    for (output, link) in [
        ("node_modules", "ln -s ../../../node_modules ."),
        ("./node_modules/", r#"ln -s "$(cd ../../..; pwd)/node_modules" ."#),
        ("node_modules/deep", "ln -s ../../../node_modules ."),
        ("node_modules", "ln -s ../../../node_modules hop; ln -s hop node_modules"),
    ] {
        let (main, worktree) = checkouts(output);
        worktree.sh(link);
        let notice = worktree.send("PostToolUse-EnterWorktree").notice();
        assert_has(notice, &["node_modules was a link to /project/node_modules", "removed"]);
        assert_eq!(main.read("node_modules/deep/package"), "kept", "{link}");
        assert!(worktree.exists(&format!("{output}/fresh")) && !main.exists("node_modules/fresh"));
    }
}

#[test]
fn a_link_inside_the_checkout_stays() {
    let (_main, worktree) = checkouts("node_modules");
    worktree.sh("mkdir store; ln -s store node_modules");
    worktree.send("PostToolUse-EnterWorktree").assert_silent();
    assert!(worktree.exists("store/fresh"));
}

#[test]
fn a_tracked_link_stays_and_its_step_does_not_run() {
    let (main, worktree) = checkouts("node_modules");
    worktree.sh("ln -s ../../../node_modules .; git add -f node_modules");
    assert_has(worktree.checkrein(&["setup"]).exits(0), &["did not run", "git tracks it"]);
    assert!(main.exists("node_modules/deep/package") && worktree.path("node_modules").is_symlink());
}
