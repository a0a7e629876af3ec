//! What counts as a change, and how its name reaches a check.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use bstr::BString;

use super::{assert_skipped, check, ran_at_stop};
use crate::support::{LINT, Repo, assert_has};

fn both_kinds() -> Repo {
    Repo::new(&(check("whole", "record whole", "fix = true") + LINT))
}

#[test]
fn a_new_file_in_another_folder_is_named_from_the_root() {
    let repo = Repo::new(LINT);
    repo.write("web/index.ts", "").land().write("lib/new.ts", "");
    assert_eq!(ran_at_stop(&repo.at("web")), ["lint lib/new.ts"]);
}

#[test]
fn ignored_files_other_repositories_and_our_cache_are_no_changes() {
    let repo = both_kinds();
    assert_eq!(ran_at_stop(repo.write("new.txt", "")).len(), 2);
    repo.write("node_modules/x", "BROKEN").write("nested/a.txt", "BROKEN").sh("git init -q nested");
    repo.worktree("w").write("a.txt", "BROKEN");
    repo.write(".cache/checkrein/coverage.json", "BROKEN").sh("rm .cache/checkrein/.gitignore");
    assert_skipped(&repo);
}

#[test]
fn a_deletion_runs_whole_project_checks_and_is_never_passed_on() {
    let repo = both_kinds();
    repo.sh("rm a.txt");
    assert_eq!(ran_at_stop(&repo), ["whole"]);
    assert_eq!(ran_at_stop(repo.write("b.txt", "edited")), ["whole", "lint b.txt"]);
}

#[test]
fn a_rename_passes_only_the_new_name() {
    let repo = Repo::new(LINT);
    repo.sh("git mv a.txt c.txt");
    assert_eq!(ran_at_stop(&repo), ["lint c.txt"]);
}

#[test]
fn a_file_that_is_both_deleted_and_untracked_is_checked() {
    let repo = Repo::new(LINT);
    repo.write("a.txt", "BROKEN").sh("git rm -qf --cached a.txt");
    repo.stop().block();
}

#[test]
fn odd_names_arrive_once_and_whole() {
    let mut names: Vec<&[u8]> = vec![
        b"$(record injected)",
        b"*",
        b"-rf",
        b"[id].ts",
        b"a b",
        "caf\u{e9}".as_bytes(),
        b"it's \"q\"",
        b"line\nbreak",
    ];
    if cfg!(target_os = "linux") {
        names.push(b"not utf-8 \xff");
    }
    let repo = Repo::new(&check("a", "record {files}", ""));
    for name in &names {
        repo.write(OsStr::from_bytes(name), "");
    }
    names[2] = b"./-rf";
    repo.stop().assert_silent();
    assert_eq!(repo.raw_records(), [names.clone()], "untracked");
    repo.commit().checkrein(&["check", "--force"]).success();
    assert_eq!(repo.raw_records(), [names], "committed");
}

#[test]
fn twenty_thousand_files_are_each_checked_once_through_a_launcher_that_joins_them() {
    let repo = Repo::new(&check("a", "run-script {files}", ""));
    repo.program("run-script", r#"exec sh -c "record $(printf "'%s' " "$@")""#);
    let names: Vec<String> = (0..20_000)
        .map(|number| format!("src/module {:03}/{number:05}.ts", number / 100))
        .collect();
    for name in &names {
        repo.write(name, "");
    }
    repo.stop().assert_silent();
    let batches = repo.raw_records();
    assert!(batches.len() > 1);
    assert!(batches.concat() == names.into_iter().map(BString::from).collect::<Vec<_>>());
}

#[test]
fn links_and_pipes_are_not_followed_or_passed_on() {
    let repo = both_kinds();
    repo.sh(
        "mkfifo ../pipe; ln -s ../pipe to-pipe; echo a > ../outside; ln -s ../outside to-outside",
    );
    assert_eq!(ran_at_stop(&repo), ["whole"]);
    repo.sh("echo b > ../outside");
    assert_skipped(&repo);
}

#[test]
fn gits_settings_and_a_held_index_lock_make_no_difference() {
    let repo = Repo::new(LINT);
    repo.write("web/a.ts", "").land().write("a.txt", "committed").commit();
    repo.write("web/a.ts", "edited").write("n\u{e9}w.txt", "");
    repo.sh(
        "git config diff.relative true; git config color.ui always; git config diff.renames copies
        git config status.showUntrackedFiles no; git config diff.autoRefreshIndex false
        touch -t 200001010000 b.txt; touch .git/index.lock",
    );
    let index = fs::read(repo.path(".git/index")).unwrap();
    let odd = repo.at("web").with_env("GIT_EXTERNAL_DIFF", "false");
    let odd = odd.with_env("GIT_SSH_COMMAND", "false").with_env("GIT_INDEX_FILE", "/nowhere");
    assert_eq!(ran_at_stop(&odd), ["lint a.txt n\u{e9}w.txt web/a.ts"]);
    assert!(repo.exists(".git/index.lock"));

    repo.sh("rm .git/index.lock");
    repo.checkrein(&["check", "--force"]).success();
    assert!(fs::read(repo.path(".git/index")).unwrap() == index, "we never write the index");
}

#[test]
fn a_moved_or_dirty_submodule_is_a_change() {
    let repo = both_kinds();
    repo.sh("git clone -q . ../library; git submodule -q add \"$PWD/../library\" library");
    assert_skipped(repo.land());
    let library = repo.at("library");
    for content in ["dirty", "dirtier"] {
        library.write("a.txt", content);
        assert_eq!(ran_at_stop(&repo), ["whole"]);
        assert_skipped(&repo);
    }
    library.commit();
    assert_eq!(ran_at_stop(&library), ["whole"]);
}

#[test]
fn files_outside_a_sparse_checkout_are_not_deletions() {
    let repo = both_kinds();
    repo.write("in/a.ts", "").write("out/a.ts", "").land();
    repo.sh("git sparse-checkout set --sparse-index in");
    assert_skipped(&repo);
    assert_eq!(ran_at_stop(repo.write("in/a.ts", "edited")), ["whole", "lint in/a.ts"]);
}

#[test]
fn other_repository_formats_work() {
    for format in ["--object-format=sha256", "&& git config core.splitIndex true"] {
        let repo = Repo::folder();
        repo.sh(&format!("git init -q -b main {format}"));
        repo.write("checkrein.toml", LINT).write("a.txt", "").land().write("a.txt", "BROKEN");
        repo.stop().block();
        repo.checkrein(&["check", "--all"]).exits(1);
    }
}

#[test]
fn during_a_conflict_no_fixer_runs_and_the_user_is_told() {
    for operation in ["merge", "cherry-pick"] {
        let repo = both_kinds();
        repo.write("a.txt", "ours\n").commit().sh("git checkout -q main");
        repo.write("a.txt", "theirs\n").land().sh("git checkout -q work");
        repo.run("git", &[operation, "origin/main"]).exits(1);
        assert_has(repo.stop().notice(), &["`whole` did not run", "unmerged"]);
        assert_eq!(repo.records(), ["lint a.txt"], "{operation}");
        repo.sh("git add a.txt");
        assert_eq!(ran_at_stop(&repo), ["whole"], "{operation}");
    }
}

#[test]
fn the_agents_own_worktree_decides() {
    let main = Repo::new(LINT);
    let worktree = main.worktree("w");
    main.write("a.txt", "BROKEN");
    assert_skipped(&worktree);

    main.write("a.txt", "a\n");
    worktree.write("b.txt", "BROKEN").stop().block();
    assert_skipped(&main.in_session("another"));
}
