//! Other people's work, and the world's, is not the agent's.

use super::check;
use super::only_new::{STOP, SUITE};
use crate::support::{Repo, assert_has, assert_lacks};

fn project(config: &str) -> Repo {
    let repo = Repo::new(&format!("{config}{STOP}"));
    repo.start();
    repo.prompt("go");
    repo
}

fn tested() -> Repo {
    project(&check("test", SUITE, ""))
}

#[test]
fn only_the_session_whose_edit_broke_a_file_is_blocked() {
    let one = tested();
    let two = one.in_session("two");
    two.start();
    one.edit("a.txt", "BROKEN by one");
    two.edit("b.txt", "fine");
    two.stop().notice();
    one.stop().block();
    two.edit("b.txt", "BROKEN by two");
    assert_lacks(two.stop().block(), &["by one"]);
    two.edit("b.txt", "fine");
    two.edit("a.txt", "BROKEN by both");
    two.stop().block();
}

#[test]
fn a_fixer_leaves_another_sessions_file_alone() {
    for files in ["{files}", "*.txt"] {
        let one = project(&check("format", &format!("sed -i s/ugly/tidy/ {files}"), "fix = true"));
        let two = one.in_session("two");
        two.start();
        one.edit("a.txt", "ugly");
        two.edit("b.txt", "ugly");
        assert_has(two.stop().notice(), &["rewrote b.txt."]);
        assert_eq!(two.sh("cat a.txt b.txt"), "uglytidy");
        assert_has(one.stop().notice(), &["rewrote a.txt."]);
    }
}

#[test]
fn what_the_user_breaks_between_turns_is_old() {
    for save in ["", "git commit -qam x"] {
        let repo = tested();
        repo.write("b.txt", "first turn").stop().assert_silent();
        repo.write("a.txt", "BROKEN by the user\n").sh(save);
        repo.prompt("go on");
        repo.write("a.txt", "# note\nBROKEN by the user\n").stop().notice();
        repo.write("b.txt", "BROKEN by the agent").stop().block();
    }
}

#[test]
fn what_the_agent_left_failing_stays_its_own() {
    let repo = tested();
    repo.write("a.txt", "BROKEN by the agent").stop().block();
    repo.stop_again().notice();
    repo.write("b.txt", "BROKEN by the user").prompt("go on");
    let notice = repo.write("c.txt", "").stop().notice();
    assert_has(&notice, &["has left it so: a.txt:1:BROKEN by the agent"]);
    assert_lacks(&notice, &["by the user", "already"]);

    let repo = tested();
    repo.write("a.txt", "BROKEN in an interrupted turn").prompt("never mind");
    repo.stop().block();
}

#[test]
fn a_branch_that_was_checked_out_is_old_but_not_the_agents_own_commits() {
    let repo = Repo::new(&(check("test", SUITE, "") + STOP));
    repo.sh("git checkout -q -b theirs; echo BROKEN theirs > a.txt; git commit -qam x; git checkout -q work");
    repo.start();
    repo.sh("git checkout -q theirs");
    repo.write("b.txt", "fine").stop().notice();
    repo.write("b.txt", "BROKEN ours").commit();
    repo.sh("git checkout -q work; git checkout -q theirs");
    assert_lacks(repo.stop().block(), &["BROKEN theirs"]);
    repo.sh("git checkout -q work");
    repo.write("c.txt", "").stop().assert_silent();
    repo.sh("git checkout -q theirs");
    assert_lacks(repo.stop().block(), &["BROKEN theirs"]);
}

#[test]
fn what_passed_here_on_the_earlier_code_is_new_whatever_a_copy_would_say() {
    let repo = project(&check("test", "test ! -e ~/down || { echo error: refused; false; }", ""));
    repo.write("a.txt", "one").stop().assert_silent();
    repo.home().write("down", "");
    assert_has(repo.write("a.txt", "two").stop().block(), &["did not fail before", "refused"]);
    assert_eq!(repo.sh("find $TMPDIR -name copy"), "");
}

#[test]
fn an_install_that_fails_on_any_code_is_not_the_agents_doing() {
    let step = "[[setup]]\nname = 'deps'\ninputs = ['*.lock']\n\
        run = 'rm -f ok.ignored; test ! -e ~/offline; test ! -s x.lock; touch ok.ignored'\n";
    let config = step.to_owned() + &check("test", "cat ok.ignored", "");
    let repo = project(&config);
    repo.home().write("offline", "");
    assert_has(
        repo.write("x.lock", "").stop().notice(),
        &["blind", "`deps` fails, also on the code before"],
    );
    let reason = project(&config).write("x.lock", "nonsense").stop().block();
    assert_has(reason, &["Setup step `deps` failed"]);
}

#[test]
fn a_missing_program_does_not_block_a_new_file() {
    let repo = project(&check("test", "no-such-tool {files}", ""));
    assert_has(repo.write("new.txt", "").stop().notice(), &["no-such-tool", "not installed"]);
}
