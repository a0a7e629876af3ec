//! Steps with `when` and `once`.

use crate::check::check;
use crate::support::{Repo, assert_has};

#[test]
fn when_decides_for_the_step_and_for_what_it_hands_on() {
    let step = "[[setup]]\nname = 's'\nrun = 'record step'\nenv-from = 'echo A=1'\nwhen = 'test -n \"$CLOUD\"'\n";
    let repo = Repo::new(&format!("{step}{}", check("c", "record \"A=$A\"", "cache = false")));
    for (cloud, ran) in [("", &["A="][..]), ("1", &["step", "A=1"]), ("", &["A="])] {
        let repo = repo.with_env("CLOUD", cloud);
        repo.start().assert_silent();
        repo.stop().assert_silent();
        assert_eq!(repo.records(), ran);
    }
}

#[test]
fn a_when_that_cannot_answer_is_told() {
    let repo = Repo::new("[[setup]]\nname = 's'\nrun = 'record step'\nwhen = 'no-such-program'");
    assert_has(repo.start().notice(), &["its `when` failed"]);
    repo.assert_nothing_ran();
}

#[test]
fn once_holds_for_a_session_and_a_checkout() {
    let repo = Repo::new("[[setup]]\nname = 's'\nrun = 'record ${PWD##*/}'\nonce = true");
    for source in ["startup", "compact", "resume"] {
        repo.send(&format!("SessionStart-{source}")).assert_silent();
    }
    repo.worktree("w").send("PostToolUse-EnterWorktree").assert_silent();
    repo.in_session("other").start();
    assert_eq!(repo.records(), ["my project", "w", "my project"]);
}
