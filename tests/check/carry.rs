//! The spare copy holds what the checkout held.

use std::os::unix::fs::PermissionsExt;

use super::check;
use super::only_new::{STOP, SUITE, assert_already_failing};
use crate::support::{Repo, assert_has, assert_lacks};

/// Its tests need each of `files`, and one of them always fails.
fn needing(top: &str, files: &[&str]) -> Repo {
    let needs = files.iter().map(|file| format!("grep -qs secret {file} || echo FAIL {file}; "));
    let run = format!("{}{SUITE}", needs.collect::<String>());
    let repo = Repo::new(&format!("{top}\n{}{STOP}", check("test", &run, "")));
    repo.write("a.txt", "BROKEN old\n").land();
    files.iter().for_each(|file| _ = repo.write(file, "secret"));
    repo
}

#[test]
fn ignored_files_are_there_as_they_were_at_the_start_and_leave_after_the_run() {
    let repo = needing("", &["env.ignored", "deep/er/version.ignored"]);
    repo.start();
    assert_has(
        repo.write("env.ignored", "").write("b.txt", "x").stop().block(),
        &["FAIL env.ignored"],
    );
    assert_already_failing(repo.write("env.ignored", "secret"));
    assert_lacks(repo.sh("find $TMPDIR"), &[".ignored"]);
    assert_eq!(repo.sh("find .git/checkrein -type f -perm /077"), "");
}

#[test]
fn carry_and_worktreeinclude_reach_into_ignored_folders() {
    let files = ["node_modules/a/key", "node_modules/b/c/key"];
    let repo = needing("carry = ['node_modules/a/']", &files);
    repo.write(".worktreeinclude", "\u{feff}# keys\r\n\r\nnode_modules/*/c/key\r\n").start();
    repo.write(files[0], "").write(files[1], "").write("b.txt", "edited");
    assert_has(repo.stop().block(), &files);
}

#[test]
fn a_folder_that_ignores_itself_is_installed_anew_and_not_carried_in_part() {
    let install =
        "test -d env || { mkdir -p env/lib; echo secret >env/lib/a; echo \"*\" >env/.gitignore; }";
    let step = format!(
        "[[setup]]\nname = 'env'\nrun = '{install}'\ninputs = ['a.txt']\noutputs = ['env']"
    );
    let repo = needing(&step, &["env/lib/a"]);
    repo.sh("echo '*' >env/.gitignore; echo x >env/settings");
    repo.start();
    assert_already_failing(repo.write("b.txt", "x"));
    assert_has(repo.write("env/lib/a", "").write("b.txt", "y").stop().block(), &["FAIL env/lib/a"]);
}

#[test]
fn carry_serves_a_new_worktree_and_overwrites_nothing() {
    let main = needing(
        "carry = ['env.ignored', 'own.ignored']",
        &["env.ignored", "own.ignored", "x.ignored"],
    );
    main.start();
    let worktree = main.worktree("w");
    worktree.write("own.ignored", "mine").send("PostToolUse-EnterWorktree");
    assert_eq!(worktree.sh("cat *.ignored"), "secretminesecret");
    let mode = worktree.path("env.ignored").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0);
}

#[test]
fn a_session_steps_variables_reach_the_copy() {
    let step =
        "[[setup]]\nname = 'db'\nrun = 'true'\nenv-from = 'echo PORT=$(cat node_modules/port)'\n";
    let repo = Repo::new(&format!(
        "{step}{}{STOP}",
        check("test", "echo error: $PORT is busy; false", "")
    ));
    repo.write("node_modules/port", "5").start();
    assert_already_failing(repo.write("b.txt", "edited"));
}

#[test]
fn a_filter_of_the_repository_is_applied() {
    let repo = Repo::new(&(check("test", SUITE, "") + STOP));
    repo.sh(r#"for way in clean smudge; do git config filter.rot.$way 'tr "A-Z" "N-ZA-M"'; done"#);
    repo.write(".gitattributes", "a.txt filter=rot\n")
        .write("a.txt", "BROKEN old\n")
        .land()
        .start();
    assert_already_failing(repo.write("b.txt", "edited"));
}

#[test]
fn a_sparse_blobless_clone_is_compared() {
    let origin = Repo::local(&(check("test", SUITE, "") + STOP));
    origin.write("a.txt", "BROKEN old\n").write("far/away.md", "text").commit();
    origin.sh("git config uploadpack.allowFilter true");
    origin.sh(r#"git clone -q --sparse --filter=blob:none "file://$PWD" ../clone"#);
    let clone = origin.started_at("../clone");
    clone.start();
    assert_already_failing(clone.write("b.txt", "edited"));
}

#[test]
fn a_starting_commit_that_was_pruned_is_told() {
    let repo = Repo::new(&(check("test", SUITE, "") + STOP));
    repo.write("a.txt", "BROKEN old\n").commit().start();
    repo.write("b.txt", "edited").sh(
        "git commit -qa --amend -m y; git reflog expire --expire=now --all; git gc -q --prune=now",
    );
    assert_has(repo.stop().block(), &["could not compare"]);
}
