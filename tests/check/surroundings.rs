//! Unusual checkouts, environments and disks.

use super::{check, ran_at_stop};
use crate::support::{LINT, Repo, assert_has, assert_lacks};

fn diagnosed(repo: &Repo) -> String {
    repo.checkrein(&["doctor"]).stdout
}

#[test]
fn doctor_names_checks_that_cannot_fail() {
    for (run, keys, warning) in [
        ("lint {files}", "files = []", "`files = []`"),
        ("pytest", "env = { CHECKREIN_SELECT = 'testmon' }", "selects nothing, so every test runs"),
    ] {
        assert_has(diagnosed(&Repo::new(&check("lint", run, keys))), &[warning]);
    }
}

#[test]
fn an_input_outside_the_checks_folder_runs_it() {
    let repo = Repo::new(&check("app", "record app", "dir = 'app'\ninputs = ['../lib/']"));
    repo.write("app/a", "").write("lib/b", "").land();
    assert_eq!(ran_at_stop(repo.write("a.txt", "edited")), [""; 0]);
    assert_eq!(ran_at_stop(repo.write("lib/b", "edited")), ["app"]);
}

#[test]
fn doctor_names_files_that_git_does_not_watch() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let repo = Repo::new(LINT);
        repo.sh(&format!("git update-index {flag} a.txt"));
        assert_has(diagnosed(repo.write("a.txt", "BROKEN")), &["not to look at a.txt"]);
    }
}

#[test]
fn a_large_file_is_read_again_only_after_a_write() {
    let repo = Repo::new(LINT);
    let trace = |repo: &Repo| repo.with_env("CHECKREIN_TRACE", "1").stop().run.stderr;
    assert_has(trace(repo.write("large", "fine\n".repeat(100_000))), &["reading", "large"]);
    assert_lacks(trace(&repo), &["reading"]);
    repo.sh("cp -p large ../old; sed s/fine/BROKEN/ ../old | head -c 500000 > large; touch -r ../old large");
    repo.stop().block();
}

#[test]
fn the_trace_shows_git_calls_children_and_decisions() {
    let repo = Repo::new(LINT);
    let file = repo.top.join("home/trace");
    repo.write("a.txt", "BROKEN").with_env("CHECKREIN_TRACE", file).stop().block();
    let lines =
        ["starting: git ls-files", "ended after", "; lint ", "plan for lint", "stop blocked"];
    assert_has(repo.home().read("trace"), &lines);
}

#[test]
fn a_git_hooks_variables_reach_no_check() {
    let run = "mkdir ~/other; cd ~/other; git init -q; touch x; git add x; git commit -qm test";
    let repo = Repo::new(&check("test", run, ""));
    let state = || repo.sh("git log --oneline; git ls-files; cat .git/config");
    let before = state();
    let hook = repo
        .with_env("GIT_DIR", repo.path(".git"))
        .with_env("GIT_INDEX_FILE", repo.path(".git/index"));
    hook.write("a.txt", "edited").checkrein(&["check"]).success();
    assert_eq!(state(), before);
    assert!(repo.home().exists("other/.git"));
}

#[test]
fn a_partial_clone_is_checked_or_told_and_nothing_is_fetched() {
    for filter in ["blob:none", "tree:0"] {
        let origin = Repo::new(LINT);
        origin.write("a.txt", "BROKEN").commit().sh(&format!(
            r#"git config uploadpack.allowFilter true; git clone -q --filter={filter} "file://$PWD" ../clone
               git -C ../clone remote set-head origin main"#
        ));
        let repo = origin.started_at("../clone");
        let objects = repo.sh("git count-objects -v");
        match filter {
            "blob:none" => assert_has(repo.stop().block(), &["a.txt:BROKEN"]),
            _ => assert_has(repo.stop().notice(), &["partial clone", "git diff --stat"]),
        }
        assert_eq!(repo.sh("git count-objects -v"), objects);
    }
}

#[test]
fn a_git_that_is_too_old_is_named() {
    let repo = Repo::new(LINT);
    repo.sh("mv ../bin/git ../bin/real-git");
    repo.program("git", r#"if test "$1" = version; then echo git version 2.20.1; else exec bash -c 'exec -a git real-git "$@"' bash "$@"; fi"#);
    assert_has(repo.write("a.txt", "BROKEN").stop().notice(), &["2.20.1 is too old", "2.30"]);
    assert_has(diagnosed(&repo), &["2.20.1 is too old"]);
}

#[test]
fn a_configuration_in_a_subfolder_is_named() {
    let repo = Repo::unborn();
    let web = repo.write("web/checkrein.toml", LINT).started_at("web");
    assert_has(web.start().notice(), &["web/checkrein.toml is not used"]);
}

#[test]
fn init_on_a_full_disk_writes_nothing() {
    let repo = Repo::unborn();
    // One block holds the configuration or its start, but never the settings.
    let run = repo.run("bash", &["-c", "trap '' XFSZ; ulimit -f 1; checkrein init"]);
    assert_has(run.exits(2), &["cannot write", "too large"]);
    assert_eq!(repo.sh("git status --porcelain"), "");
}

#[test]
fn state_that_cannot_be_written_is_named() {
    let repo = Repo::new(LINT);
    repo.write(".git/checkrein", "a file in the way");
    assert_has(repo.start().notice(), &["cannot write in /project/.git/checkrein"]);
    assert_has(diagnosed(&repo), &["cannot write in"]);
}
