//! What `[[deny]]` rules match.

use insta::assert_snapshot;

use super::{assert_verdicts, guarded};
use crate::support::Repo;

#[test]
fn one_reply_names_every_broken_rule() {
    assert_snapshot!(guarded().bash("npm ci && jest").denial(), @"
    This repository does not allow `npm`. Run `pnpm install --frozen-lockfile` instead of `npm ci`.
    This repository does not allow `jest`. Use `pnpm vitest` instead.
    ");
}

#[test]
fn leading_words_are_found_past_options() {
    assert_verdicts(
        &Repo::new("[[deny]]\ncommands = ['pip install', 'git push --force']\n"),
        &[
            "python3 -m pip install x",
            "python3.12 -Im pip install x",
            "pip -q install x",
            "pip3 --proxy p install x",
            ".venv/bin/pip install x",
            "git -C web push origin --force",
        ],
        &["uv pip install x", "pip list", "pip show install", "git push --force-with-lease"],
    );
}

#[test]
fn a_rule_never_denies_its_own_advice() {
    let repo = Repo::new("[[deny]]\ncommands = ['pytest']\ninstead = 'uv run pytest'\n");
    assert_verdicts(
        &repo,
        &["python -m pytest", "uv run pytest; pytest", "poetry run pytest"],
        &["uv run pytest -x", "uv run --with x python -m pytest", "timeout 5 uv run pytest"],
    );
    assert_snapshot!(repo.bash("pytest -k 'a or b'").denial(), @"This repository does not allow `pytest`. Run `uv run pytest -k 'a or b'` instead of `pytest -k 'a or b'`.");
}

#[test]
fn an_exception_covers_only_its_own_command() {
    assert_verdicts(
        &Repo::new(
            "[[deny]]\ncommands = ['npm', 'jest']\nexcept = ['npm view', 'pnpm exec jest']\n",
        ),
        &["npm view x && npm i", "npm view $(npm root)", "npm i view", "pnpm exec npm i"],
        &["npm view x", "npm --silent view x", "pnpm exec jest --ci"],
    );
}

#[test]
fn advice_is_never_itself_denied() {
    let denial = guarded().bash("npx jest").denial();
    assert!(denial.contains("`pnpm vitest`") && !denial.contains("dlx"), "{denial}");

    let rule = |from, to| format!("[[deny]]\ncommands = ['{from}']\ninstead = '{to}'\n");
    let circle = Repo::new(&(rule("npm", "yarn") + &rule("yarn", "npm")));
    assert_eq!(circle.bash("npm i").denial(), "This repository does not allow `npm`.");
}

#[test]
fn a_reason_reaches_the_agent() {
    let repo = Repo::new("[[deny]]\ncommands = ['make deploy']\nreason = 'Only CI deploys.'\n");
    assert_snapshot!(repo.bash("make deploy").denial(), @"This repository does not allow `make deploy`. Only CI deploys.");
}

#[test]
fn checkrein_skip_turns_the_guard_off() {
    guarded().with_env("CHECKREIN_SKIP", "lint, guard").bash("npm i").assert_silent();
}
