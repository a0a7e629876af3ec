//! `checkrein explain`.

use insta::assert_snapshot;

use crate::support::{PRESET, Repo};

#[test]
fn it_shows_the_verdict_the_rule_and_the_programs() {
    let repo = Repo::new(PRESET);
    assert_snapshot!(repo.checkrein(&["explain", "cd web && sudo npm i zod | tail"]).exits(1), @r#"
    denied    This repository does not allow `npm`. Run `pnpm add zod` instead of `npm i zod`.
    rule      commands = ["npm", "npx", "yarn"] matches `npm i zod`
    programs  cd, sudo, npm, tail
    "#);
    assert_snapshot!(repo.checkrein(&["explain", "--", "grep", "-r", "; npm"]).exits(0), @"
    passes    No rule stands against this command.
    programs  grep
    ");
    repo.checkrein(&["explain", "--powershell", "& 'NPM' i"]).exits(1);
}

#[test]
fn json_has_its_documented_shape() {
    assert_snapshot!(Repo::new(PRESET).checkrein(&["explain", "--json", "npm ci"]).exits(1), @r#"
    {
      "programs": [
        "npm"
      ],
      "reason": "This repository does not allow `npm`. Run `pnpm install --frozen-lockfile` instead of `npm ci`.",
      "verdict": "deny",
      "violations": [
        {
          "advice": "pnpm install --frozen-lockfile",
          "command": "npm ci",
          "exact": true,
          "rule": "npm"
        }
      ]
    }
    "#);
}
