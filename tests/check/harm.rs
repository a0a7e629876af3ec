//! Under the defaults, nothing of the user's is harmed and no broken work slips through.

use insta::assert_snapshot;

use super::check;
use crate::support::{LINT, Repo, assert_has, assert_lacks};

fn begun(repo: &Repo) -> &Repo {
    repo.start();
    repo.prompt("go");
    repo
}

#[test]
fn by_default_an_old_failure_goes_through_and_a_repair_is_checked() {
    let repo = Repo::with_defaults(LINT);
    begun(repo.write("a.txt", "BROKEN\n").land());
    assert_has(repo.write("a.txt", "note\nBROKEN\n").stop().notice(), &["already failing"]);
    repo.write("b.txt", "BROKEN").stop().block();
    repo.write("b.txt", "still BROKEN").stop_again().block();
}

#[test]
fn any_command_that_fails_fails_the_check() {
    for (script, code) in [
        ("lint a.txt | cat", 1),
        ("! grep BROKEN a.txt # none\ntrue", 1),
        ("for f in a b; do ! grep BROKEN $f.txt; done", 1),
        ("! yes BROKEN | grep -q BROKEN", 1),
        ("! missing BROKEN a.txt", 127),
        ("! ./missing 2>/dev/null || exit", 127),
        ("test -z \"$(missing -l .)\"", 127),
        ("! grep fine a.txt | cat | grep .\n! [ -e c.txt ]", 0),
        ("missing || true", 0),
        ("yes | tr y n | head -n 1", 0),
        ("sh -c 'yes; exit $?' | head -n 1", 141),
        ("if ! missing; then true; else false; fi", 0),
    ] {
        let repo = Repo::with_defaults(&check("test", script, ""));
        let report =
            repo.write("a.txt", "BROKEN").checkrein(&["check", "--strict", "--json"]).json();
        assert_eq!(
            report["checks"][0]["failure"]["exit_code"].as_i64().unwrap_or(0),
            code,
            "{script}"
        );
    }
}

#[test]
fn without_bash_a_negation_still_counts_on_any_line() {
    let repo = Repo::with_defaults(&check("test", "! grep BROKEN a.txt\ntrue", ""));
    repo.write("a.txt", "BROKEN").sh("rm ../bin/bash");
    repo.stop().block();
}

#[test]
fn a_check_gets_only_the_files_that_the_agent_changed() {
    let repo = Repo::with_defaults(&check(
        "fix",
        "record {files}; grep -l ugly {files} | xargs -r sed -i s/ugly/tidy/ || true",
        "",
    ));
    begun(repo.write("committed.txt", "ugly").commit().write("a.txt", "ugly"));
    repo.edit("b.txt", "fine");
    repo.stop().assert_silent();
    assert_eq!((repo.records(), repo.read("a.txt")), (vec!["b.txt".to_owned()], "ugly".to_owned()));
}

#[test]
fn a_formatter_leaves_alone_a_file_that_was_unformatted_before() {
    let repo = Repo::with_defaults(&check("format", "sed -i 's/ *= */ = /' {files}", "fix = true"));
    begun(repo.write("a.txt", "a=1\nb=2\n").write("b.txt", "a = 1\n").land());
    repo.write("a.txt", "a=1\nb=2\nc=3\n").write("b.txt", "a = 1\nc=3\n");
    assert_snapshot!(repo.stop().notice(), @"checkrein: a fixing check rewrote b.txt.");
    assert_eq!(
        repo.sh("cat a.txt b.txt; git status --short"),
        "a=1\nb=2\nc=3\na = 1\nc = 3\n M a.txt\n M b.txt"
    );
}

#[test]
fn a_fix_that_is_more_than_layout_stays_in_the_agents_lines() {
    let repo = Repo::with_defaults(&check("fix", "sed -i s/var/let/ {files}", "fix = true"));
    begun(repo.write("a.txt", "var a\n1\n2\n3\n").land());
    repo.write("a.txt", "var a\n1\n2\n3\nvar b\n").stop().notice();
    assert_eq!(repo.read("a.txt"), "var a\n1\n2\n3\nlet b\n");
}

#[test]
fn discarded_work_is_named_once_and_comes_back_without_a_loss() {
    for config in [LINT, ""] {
        let repo = Repo::with_defaults(config);
        begun(repo.write("a.txt", "mine\n")).stop().assert_silent();
        repo.write("new/c.txt", "mine too\n").prompt("clean up");
        repo.sh("git reset -q --hard; git clean -qfd");
        assert_has(repo.stop().notice(), &["work in a.txt, new/c.txt was", "checkrein restore"]);
        repo.stop().assert_silent();
        assert_has(
            repo.checkrein(&["restore"]).success(),
            &["lost      a.txt", "lost      new/c.txt"],
        );
        repo.write("a.txt", "later\n").checkrein(&["restore", "a.txt", "new"]).success();
        assert_eq!(
            repo.sh("cat a.txt new/c.txt .git/checkrein/replaced/*/a.txt"),
            "mine\nmine too\nlater"
        );
        assert_has(repo.checkrein(&["restore"]).success(), &["No uncommitted work"]);
        assert_has(repo.checkrein(&["restore", "b.txt"]).exits(1), &["no copy   b.txt"]);
    }
}

#[test]
fn work_that_is_built_on_edited_or_committed_is_not_lost() {
    let actions: [fn(&Repo); 3] = [
        |repo| _ = repo.sh("echo more >> a.txt"),
        |repo| _ = repo.edit("a.txt", "as the user asked\n"),
        |repo| _ = repo.sh("git commit -qam x; git checkout -q main"),
    ];
    for action in actions {
        let repo = Repo::with_defaults(LINT);
        action(begun(repo.write("a.txt", "mine\n")));
        repo.stop().assert_silent();
    }
}

#[test]
fn a_turn_is_judged_by_the_configuration_that_it_began_with() {
    for (text, what) in [
        (Some(check("lint", "true", "")), "changed for `lint`"),
        (None, "vanished"),
        (Some("[".into()), "became invalid"),
    ] {
        let repo =
            Repo::with_defaults(&format!("{LINT}files = ['*.txt']\n[[deny]]\ncommands = ['npm']"));
        begun(&repo).write("a.txt", "BROKEN").sh("rm checkrein.toml");
        text.iter().for_each(|text| _ = repo.write("checkrein.toml", text));
        repo.bash("npm i").denial();
        let reply = repo.stop();
        assert_has(reply.block(), &["a.txt:BROKEN"]);
        assert_has(reply.run.stdout, &[&format!("checkrein.toml {what} during this turn")]);
        repo.prompt("go on");
        assert!(
            !repo.bash("npm i").is_denial() && !repo.write("b.txt", "BROKEN").stop().is_block()
        );
    }
}

fn with_fork() -> Repo {
    let step = "[[setup]]\nname = 'install'\nrun = 'sh run.sh'\ninputs = ['run.sh']\n";
    let repo = Repo::with_defaults(&(step.to_owned() + &check("test", "sh run.sh", "")));
    repo.write("run.sh", "record ours").land();
    repo.sh("git clone -q . ../fork; cd ../fork; echo record theirs > run.sh
        sed -i 's/sh run.sh/record config/' checkrein.toml; git commit -qam theirs");
    begun(&repo).records();
    repo
}

#[test]
fn nothing_of_a_strangers_branch_runs_until_a_session_starts_on_it() {
    for fetch in [
        "git fetch -q ../fork HEAD:review; git checkout -q review",
        "git remote add fork ../fork; git fetch -q fork; git checkout -q --detach fork/work",
        "git fetch -q ../fork HEAD:refs/remotes/origin/pr/7; git merge -q --no-ff --no-commit origin/pr/7",
        "git pull -q ../fork; git commit -q --allow-empty -m mine",
    ] {
        let repo = with_fork();
        repo.sh(fetch);
        assert_has(repo.stop().notice(), &["on no branch of this project"]);
        repo.prompt("go on");
        repo.send("SessionStart-compact");
        repo.write("a.txt", "edited").stop().assert_silent();
        repo.assert_nothing_ran();
        repo.in_session("the user's choice").start();
        assert_eq!(repo.records(), ["config"], "{fetch}");
    }
}

#[test]
fn a_strangers_worktree_is_not_set_up_and_the_agents_own_commits_are_checked() {
    let repo = with_fork();
    repo.sh("git fetch -q ../fork HEAD:review; git worktree add -q ../review review");
    repo.at("../review").send("PostToolUse-EnterWorktree");
    repo.write("a.txt", "edited").commit().stop();
    assert_eq!(repo.records(), ["ours"]);
}

#[test]
fn a_secret_from_env_from_is_in_no_log_and_no_reply() {
    let step =
        "[[setup]]\nname = 'env'\nrun = 'true'\nenv-from = 'echo API_KEY=sk-$((6 * 7))-secret'\n";
    let repo = Repo::with_defaults(
        &(step.to_owned() + &check("test", "echo using $API_KEY; lint a.txt", "")),
    );
    assert_has(begun(&repo).write("a.txt", "BROKEN").stop().block(), &["using ***"]);
    assert_eq!(
        repo.sh("grep -rl sk-42 . ~; find .cache/checkrein/logs -type f -perm /077"),
        "./.git/checkrein/stamps.json"
    );
}

#[test]
fn the_earlier_tests_do_not_run_once_the_work_has_changed_what_they_all_load() {
    let run = r#"record "${PWD##*/}"; printf -- '--- FAIL: TestOld (0.00s)\nFAIL\nFAIL\tshop\t0.1s\n'; false"#;
    let repo = Repo::with_defaults(&check("test", run, ""));
    begun(repo.write("tests/conftest.py", "reset()").land());
    assert_has(
        repo.write("tests/conftest.py", "").stop().block(),
        &["tests/conftest.py, which every test loads"],
    );
    assert_lacks(repo.records().join(" "), &["copy"]);
}

/// The step empties its output first, as `npm ci` does.
fn with_installer() -> Repo {
    let run = "rm -rf node_modules; test ! -e ~/offline; mkdir -p node_modules/@s/a; touch node_modules/@s/a/new";
    Repo::with_defaults(&format!(
        "[[setup]]\nname = 'deps'\nrun = '{run}'\ninputs = ['a.txt']\noutputs = ['node_modules']"
    ))
}

#[test]
fn a_failed_install_takes_nothing_away_and_a_working_one_is_adopted() {
    let repo = with_installer();
    repo.write("node_modules/a/index.js", "works").home().write("offline", "");
    assert_has(repo.start().notice(), &["the install that was already there is used"]);
    repo.prompt("go").assert_silent();
    repo.write("a.txt", "changed").checkrein(&["setup"]).exits(1);
    assert_eq!(repo.read("node_modules/a/index.js"), "works");
}

#[test]
fn a_link_made_by_hand_stays() {
    let repo = with_installer();
    repo.sh("mkdir -p ../mine node_modules/@s; touch ../mine/own; ln -s ../../../mine node_modules/@s/a");
    assert_has(repo.start().notice(), &["node_modules/@s/a stays a link"]);
    assert!(repo.exists("node_modules/@s/a/own") && !repo.exists("../mine/new"));
}
