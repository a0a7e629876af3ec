//! The words of a rule, where a rule holds, and advice that does no harm.

use super::{assert_verdicts, guarded};
use crate::support::{Repo, assert_has, assert_lacks};

fn denying(commands: &str) -> Repo {
    Repo::new(&format!("[[deny]]\ncommands = [{commands}]"))
}

#[test]
fn a_short_flag_matches_in_a_cluster_and_a_value_is_no_flag() {
    assert_verdicts(
        &denying("'git commit -n', 'git commit --no-verify', 'git push -f', 'rm -rf', 'find -n'"),
        &[
            "git commit -nm x",
            "git -C . commit -am x -n",
            "git push -uf origin x",
            "git commit -m x --no-verify",
            "rm -fr a",
            "rm -r -f a",
        ],
        &[
            "git commit -m --no-verify",
            "git commit -m '-n'",
            "git commit -mn",
            "git commit -uno",
            "git commit -- -n",
            "git log -n 1",
            "git push -o -f",
            "rm -r a",
            "find . -name a",
        ],
    );
}

#[test]
fn a_variable_matches_however_it_is_set() {
    assert_verdicts(
        &denying("'HUSKY=0 git commit', 'SKIP=** git commit'"),
        &[
            "HUSKY=0 git commit",
            "env HUSKY=0 git commit",
            "export HUSKY=0; git commit",
            "HUSKY=0 sh -c 'git commit'",
            "HUSKY=0; export HUSKY; git commit",
            "SKIP=lint git commit",
        ],
        &[
            "git commit",
            "HUSKY=1 git commit",
            "HUSKY=0; git commit",
            "HUSKY=0 git add .; git commit",
            "(export HUSKY=0); git commit",
        ],
    );
    denying("'HUSKY=0 git commit'")
        .checkrein(&["explain", "--powershell", "$env:HUSKY = '0'; git commit"])
        .exits(1);
}

#[test]
fn a_word_that_ends_in_two_stars_matches_any_rest() {
    assert_verdicts(
        &denying("'pytest e2e/**', 'git push +**', 'git push --force**'"),
        &[
            "pytest e2e/a.py",
            "pytest -q unit ./e2e/",
            "pytest e2e",
            "git push origin +main",
            "git push --force-with-lease",
        ],
        &["pytest unit", "pytest e2e_unit.py", "pytest --ignore e2e/a.py", "git push origin main"],
    );
}

#[test]
fn a_launcher_as_advice_welcomes_the_program() {
    let repo = Repo::new("[[deny]]\ncommands = ['python']\ninstead = 'uv run'");
    repo.bash("uv run python x.py").assert_silent();
    assert_has(repo.bash("python x.py").denial(), &["Run `uv run python x.py`"]);
}

#[test]
fn another_repository_is_not_judged() {
    let repo = guarded();
    repo.sh("git init -q nested; git init -q ../beside; mkdir own");
    repo.at("nested").bash("npm ci").assert_silent();
    repo.at("nested").bash("cd .. && npm ci").denial();
    assert_verdicts(
        &repo,
        &[
            "cd own && npm ci",
            "(cd nested); npm ci",
            "cd nested && npm ci; cd ..; npm ci",
            "cd nested; cd -; npm ci",
            "cd $X && npm ci",
        ],
        &["cd nested && npm ci", "cd ../beside; npm ci", "npm --prefix nested ci"],
    );
}

#[test]
fn advice_neither_needs_a_missing_tool_nor_adds_it_to_the_project() {
    assert_lacks(guarded().bash("npm i -g pnpm@12").denial(), &["`pnpm"]);
    let repo = Repo::new("[[deny]]\ncommands = ['pip install']\ninstead = 'uv'");
    for command in ["pip install uv", "pip install -U pip"] {
        assert_lacks(repo.bash(command).denial(), &["`uv"]);
    }
    assert_has(repo.bash("pip install .").denial(), &["`uv pip install .`"]);
}

#[test]
fn launchers_and_their_values_hide_nothing() {
    let hidden = [
        "node --unhandled-rejections strict node_modules/.bin/jest",
        "npm --omit dev exec jest",
        "yarn --network-timeout 9 jest",
        "bun --port 9 jest",
        "nyc --reporter text jest",
        "pdm run jest",
        "pyenv exec jest",
        "nvm exec 22 jest",
        "nvm exec jest",
        "asdf exec jest",
        "parallel -j 2 jest {} ::: a b",
        "parallel ::: 'jest a' true",
    ];
    assert_verdicts(&denying("'jest'"), &hidden, &["parallel echo ::: jest", "nvm install jest"]);
}

#[test]
fn explain_takes_a_command_unquoted() {
    let repo = guarded();
    assert_has(
        repo.checkrein(&["explain", "npm", "i", "-D", "zod"]).exits(1),
        &["pnpm add -D zod"],
    );
    assert_eq!(repo.checkrein(&["explain", "npm i", "--json"]).json()["verdict"], "deny");
    assert_has(
        repo.checkrein(&["explain", "--", "npm", "ls", "--json"]).exits(1),
        &["pnpm list --json"],
    );
    repo.at("..").checkrein(&["explain", "npm i", "-C", "my project"]).exits(1);
}

#[test]
fn a_pattern_after_an_option_also_matches_a_later_operand() {
    let repo = Repo::new("[[deny]]\ncommands = ['git checkout -b origin/develop**']\n");
    repo.bash("git checkout -b f origin/develop").denial();
    repo.bash("git checkout origin/develop; git checkout -b f main").assert_silent();
}

#[test]
fn an_install_into_another_environment_gets_no_advice_for_the_project() {
    let repo = Repo::new("[[deny]]\ncommands = ['pip install', 'npm']\ninstead = 'uv'\n");
    assert!(repo.bash("pip install requests").denial().contains("uv add requests"));
    for command in [
        "~/other/bin/pip install requests",
        "/opt/v/bin/python -m pip install requests",
        "cd ~ && pip install requests",
    ] {
        assert!(!repo.bash(command).denial().contains("uv add"), "{command}");
    }
}
