//! The manual's git hooks under the real managers, and the agent that finishes what `init` left out.

use super::claude::{self, bash};
use super::sealed::sealed;
use super::with_tools;
use crate::recipes::recipe;
use crate::support::{LINT, Repo, assert_has};

#[test]
fn the_commit_gate_runs_under_pre_commit_and_lefthook() {
    for (manager, file) in [("pre-commit", ".pre-commit-config.yaml"), ("lefthook", "lefthook.yml")]
    {
        // The step also runs in the spare copy, where it must neither fail nor touch our hooks.
        let step =
            format!("[[setup]]\nname = 's'\nrun = '{manager} install'\ninputs = ['{file}']\n");
        let repo = with_tools(&Repo::new(&format!("{step}{LINT}on = ['commit']\nonly-new = true")));
        repo.write(file, recipe(&format!("Under {manager}")))
            .write("b.txt", "BROKEN\n")
            .land()
            .sh("checkrein setup");
        let hook = repo.read(".git/hooks/pre-commit");
        repo.write("b.txt", "BROKEN\nand harmless\n").commit();
        assert_has(
            repo.write("a.txt", "BROKEN").run("git", &["commit", "-am", "x"]).exits(1),
            &["a.txt:BROKEN"],
        );
        assert_eq!(repo.read(".git/hooks/pre-commit"), hook);
    }
}

#[test]
fn the_users_agent_adds_what_was_left_out() {
    sealed(|| {
        let repo = with_tools(&Repo::unborn());
        let workflow =
            "on: pull_request\njobs:\n  ci:\n    steps:\n      - run: sh test.sh $SUITE\n";
        repo.write(".github/workflows/ci.yml", workflow)
            .write("test.sh", "node \"$1\"\n")
            .write("sum.js", "")
            .commit();
        let prompt = repo.checkrein(&["init", "--try", "--json"]).json()["prompt"].clone();
        let add =
            r#"printf '[[check]]\nname = "test"\nrun = "sh test.sh sum.js"\n' >> checkrein.toml"#;
        let model =
            super::model::Model::playing(vec![bash(add), bash("checkrein doctor --try")], vec![]);
        // Nobody is there to approve the edit.
        claude::run(
            &repo.with_env("CHECKREIN_SKIP", "guard"),
            &model.url,
            &["-p", prompt.as_str().unwrap()],
        )
        .success();
        assert_has(model.heard(), &["checkrein init --guide", "`test` succeeded in"]);
        repo.write("sum.js", "throw 1").stop().block();
    });
}
