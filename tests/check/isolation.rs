//! Runs in the spare copy change nothing outside it, and leave bounded state.

use super::check;
use super::only_new::{STOP, SUITE, assert_already_failing, failing, failing_with};
use crate::support::{Repo, assert_has, assert_lacks};

/// The repository as it is where the kernel confines the copy, and where it cannot.
pub fn with_and_without_landlock(test: impl Fn(&dyn Fn(Repo) -> Repo)) {
    test(&|repo| repo);
    test(&|repo| repo.with_env("CHECKREIN_LANDLOCK", "off"));
}

const IN_COPY: &str = r#"test "${PWD##*/}" = copy"#;

#[test]
fn a_tracked_link_into_the_checkout_is_not_written_through() {
    with_and_without_landlock(|adapt| {
        let run =
            format!("if {IN_COPY}; then echo harm > linked/b.txt; fi; ! grep -Hn BROKEN a.txt");
        let repo = adapt(failing_with(&check("test", &run, "")).in_session("next"));
        repo.sh(r#"ln -s "$PWD" linked"#);
        repo.land().start();
        assert_already_failing(repo.write("b.txt", "edited"));
        assert_eq!(repo.read("b.txt"), "edited");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn landlock_refuses_the_checkout_and_a_refusal_is_never_old() {
    for reach in [r#"cat "$(cat ~/root)/b.txt" >/dev/null"#, r#"touch "$(cat ~/root)/x.ignored""#] {
        let run = format!(
            "if {IN_COPY}; then ({reach}) 2>&1 | sed 's/.*: //'; fi; ! grep -Hn BROKEN a.txt"
        );
        let repo = failing_with(&check("test", &run, ""));
        repo.sh("pwd > ~/root");
        assert_has(repo.write("b.txt", "edited").stop().block(), &["could not compare", "refused"]);
        assert!(!repo.exists("x.ignored"));
    }
}

#[test]
fn an_install_may_add_git_hooks_but_none_runs() {
    let step = "[[setup]]\nname = 'hooks'\ninputs = ['*.lock']\nrun = 'test -z \"$(git config core.hooksPath)\"; \
        cp ~/hook .git/hooks/post-checkout; cp ~/hook .git/hooks/post-commit'\n";
    let run = format!("if {IN_COPY}; then git commit -q --allow-empty -m x; fi; {SUITE}");
    let repo = Repo::new(&format!("{step}{}{STOP}", check("test", &run, "")));
    repo.home().script("hook", "record hook");
    repo.write("a.txt", "BROKEN old\n").land().start();
    assert_already_failing(repo.write("b.txt", "edited"));
    repo.checkrein(&["check", "--force"]).success();
    assert_lacks(repo.records().join(" "), &["hook"]);
}

#[test]
fn a_result_from_a_full_disk_or_a_kill_is_not_stored() {
    for fault in ["echo No space left on device", "sh -c 'kill -s KILL $$'"] {
        let run = format!(
            "if {IN_COPY} && test -e ~/fault; then echo FAIL b; {fault}; exit 1; fi; ! grep -q BROKEN b.txt || {{ echo FAIL b; false; }}"
        );
        let repo = failing_with(&check("test", &run, ""));
        repo.home().write("fault", "");
        assert_has(repo.write("b.txt", "BROKEN").stop().block(), &["could not compare"]);
        repo.sh("rm ~/fault");
        assert_has(repo.checkrein(&["check", "--base", "HEAD"]).exits(1), &["did not fail before"]);
    }
}

#[test]
fn no_git_outlives_a_hook_that_is_killed_while_it_fills_the_copy() {
    let repo = failing().in_session("next");
    repo.program("slow", "test -e ~/pid || { echo $PPID > ~/pid; sleep 60; }; cat");
    repo.write(".gitattributes", "a.txt filter=slow\n")
        .land()
        .sh("git config filter.slow.smudge 'exec slow'");
    repo.start();
    let mut hook = repo.write("b.txt", "edited").begin("Stop");
    let git = repo.wait_for_pid("pid");
    hook.kill().unwrap();
    hook.wait().unwrap();
    repo.wait_for_end_of(&git);
    assert_already_failing(&repo);
}

#[test]
fn state_stays_bounded_and_an_idle_copy_goes() {
    let repo = Repo::new(&(check("test", "true", "") + STOP));
    repo.start();
    for round in 0..12_u8 {
        repo.write("large.bin", vec![round; 3 << 20]).stop().assert_silent();
    }
    let copies = repo.sh("find .git/checkrein -size +1000k").lines().count();
    assert!((1..=7).contains(&copies), "{copies}");

    let repo = failing();
    assert_already_failing(repo.write("b.txt", "edited"));
    repo.sh("touch -t 202001010000 $TMPDIR/checkrein-*/*/used");
    repo.in_session("months later").start();
    assert_lacks(repo.sh("find $TMPDIR"), &["copy"]);
}

#[test]
fn an_edits_answer_waits_for_no_install() {
    let step = "[[setup]]\nname = 'deps'\ninputs = ['*.lock']\nrun = 'record install'\n";
    let repo = failing_with(&(step.to_owned() + &check("test", SUITE, "on = ['edit']")));
    assert_has(repo.edit("b.txt", "BROKEN new").context(), &["BROKEN new", "does not wait"]);
    assert_eq!(repo.records(), ["my project"]);
}
