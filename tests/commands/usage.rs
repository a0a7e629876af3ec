//! What all commands share.

use crate::support::{LINT, Repo, assert_has, assert_lacks};

#[test]
fn dash_c_works_before_and_after_the_command() {
    let repo = Repo::new(LINT);
    repo.write("sub/a.txt", "BROKEN");
    let home = repo.home();
    home.checkrein(&["-C", "../my project/sub", "check"]).exits(1);
    home.checkrein(&["check", "-C", "../my project"]).exits(1);
    assert_has(home.checkrein(&["-C", "nowhere", "check"]).exits(2), &["cannot enter nowhere"]);
}

#[test]
fn wrong_usage_and_a_missing_configuration_exit_2() {
    let repo = Repo::folder();
    assert_has(repo.checkrein(&["init"]).exits(2), &["no git repository"]);
    repo.sh("git init -q");
    for args in [&["check"][..], &["setup"], &["explain", "ls"]] {
        assert_has(repo.checkrein(args).exits(2), &["run `checkrein init`"]);
    }
    for args in [&[][..], &["chekc"], &["check", "hook", "--nope"], &["init", "--agent", "x"]] {
        repo.checkrein(args).exits(2);
    }
}

#[test]
fn colour_is_for_terminals_and_no_color_wins() {
    let repo = Repo::new(LINT);
    assert_lacks(repo.checkrein(&["doctor"]).stdout, &["\x1b"]);
    let forced = repo.with_env("CLICOLOR_FORCE", "1");
    assert_has(forced.checkrein(&["doctor"]).stdout, &["\x1b["]);
    assert_lacks(forced.with_env("NO_COLOR", "1").checkrein(&["doctor"]).stdout, &["\x1b"]);
}

#[test]
fn completions_complete_in_bash() {
    let script = r#"eval "$(checkrein completions bash)"
        COMP_WORDS=(checkrein check --dr) COMP_CWORD=2; _checkrein checkrein --dr check
        echo "${COMPREPLY[@]}""#;
    assert_eq!(Repo::folder().run("bash", &["-c", script]).success(), "--dry-run\n");
}
