//! The command that a denial names.

use insta::assert_snapshot;

use super::{guarded, json_lines};
use crate::support::{Repo, assert_has};

/// A line for each command, with the advice that it gets where `manager` is the right tool.
fn advice(manager: &str, commands: &[&str]) -> String {
    let rivals = ["npm", "npx", "pnpm", "yarn", "bun", "bunx", "pip"];
    let is_own = |rival: &&str| rival.starts_with(manager) || (manager, *rival) == ("npm", "npx");
    let denied: Vec<_> = rivals.into_iter().filter(|rival| !is_own(rival)).collect();
    let repo = Repo::new(&format!("[[deny]]\ncommands = {denied:?}\ninstead = '{manager}'\n"));
    repo.write("package.json", "\u{feff}{\"scripts\": {\"build\": \"tsc\"}}");
    repo.write("node_modules/.bin/tsc", "");
    let line = |command: &&str| {
        let verdict = repo.checkrein(&["explain", "--json", command]).json();
        format!("{command} => {}\n", verdict["violations"][0]["advice"].as_str().unwrap())
    };
    commands.iter().map(line).collect()
}

#[test]
fn each_sample_denial_names_its_replacement() {
    let repo = guarded();
    for sample in json_lines(include_str!("../data/replacements.jsonl")) {
        let named = format!("`{}`", sample["denial_names"].as_str().unwrap());
        assert_has(repo.bash(sample["command"].as_str().unwrap()).denial(), &[&named]);
    }
}

#[test]
fn an_installed_program_is_run_and_not_downloaded() {
    let repo = guarded();
    assert_has(repo.bash("npx tsc").denial(), &["`pnpm dlx tsc`"]);
    repo.write("web/node_modules/.bin/tsc", "").write("web/src/a.ts", "");
    assert_has(repo.bash("cd web && npx tsc").denial(), &["`pnpm exec tsc`"]);
    assert_has(repo.at("web/src").bash("npx tsc").denial(), &["`pnpm exec tsc`"]);
}

#[test]
fn to_pnpm() {
    let commands = [
        "npm install --save-dev \"a b\" $PKG",
        "npm ci --omit=dev",
        "npm test -- --run 'a b'",
        "npx -y tsc --noEmit",
        "yarn build --watch",
        "yarn tsc",
        "yarn install --immutable",
        "bun add -d zod",
        "bun run build -- --watch",
        "bunx cowsay hi",
    ];
    assert_snapshot!(advice("pnpm", &commands), @r#"
    npm install --save-dev "a b" $PKG => pnpm add --save-dev "a b" $PKG
    npm ci --omit=dev => pnpm install --frozen-lockfile --prod
    npm test -- --run 'a b' => pnpm test --run 'a b'
    npx -y tsc --noEmit => pnpm exec tsc --noEmit
    yarn build --watch => pnpm run build --watch
    yarn tsc => pnpm exec tsc
    yarn install --immutable => pnpm install --frozen-lockfile
    bun add -d zod => pnpm add -D zod
    bun run build -- --watch => pnpm run build --watch
    bunx cowsay hi => pnpm dlx cowsay hi
    "#);
}

#[test]
fn to_npm() {
    let commands = [
        "pnpm i --frozen-lockfile",
        "pnpm add -E zod",
        "pnpm build --watch",
        "pnpm dlx cowsay -f x",
        "yarn remove zod",
        "yarn test -u",
        "bun install",
    ];
    assert_snapshot!(advice("npm", &commands), @"
    pnpm i --frozen-lockfile => npm ci
    pnpm add -E zod => npm install -E zod
    pnpm build --watch => npm run build -- --watch
    pnpm dlx cowsay -f x => npx cowsay -f x
    yarn remove zod => npm uninstall zod
    yarn test -u => npm test -- -u
    bun install => npm install
    ");
}

#[test]
fn to_yarn_and_bun() {
    let commands = ["npm ci", "npm i --save-dev zod", "npm test", "npx tsc -b", "pnpm dlx cowsay"];
    assert_snapshot!(advice("yarn", &commands) + &advice("bun", &commands), @"
    npm ci => yarn install --immutable
    npm i --save-dev zod => yarn add -D zod
    npm test => yarn test
    npx tsc -b => yarn exec tsc -b
    pnpm dlx cowsay => yarn dlx cowsay
    npm ci => bun install --frozen-lockfile
    npm i --save-dev zod => bun add -D zod
    npm test => bun run test
    npx tsc -b => bunx tsc -b
    pnpm dlx cowsay => bunx cowsay
    ");
}

#[test]
fn from_pip_to_uv() {
    let commands = [
        "pip install 'requests>=2'",
        "python -m pip install -U ruff",
        "pip install -r requirements.txt",
        "pip install -e .",
        "pip3 uninstall -y requests",
        "pip freeze",
    ];
    assert_snapshot!(advice("uv", &commands), @"
    pip install 'requests>=2' => uv add 'requests>=2'
    python -m pip install -U ruff => uv add ruff --upgrade-package ruff
    pip install -r requirements.txt => uv pip install -r requirements.txt
    pip install -e . => uv pip install -e .
    pip3 uninstall -y requests => uv remove requests
    pip freeze => uv pip freeze
    ");
}

#[test]
fn flags_are_never_guessed() {
    let commands =
        ["npm i --legacy-peer-deps", "npm run build --silent", "npm dedupe", "yarn unknown-word"];
    assert_snapshot!(advice("pnpm", &commands), @"
    npm i --legacy-peer-deps => pnpm
    npm run build --silent => pnpm
    npm dedupe => pnpm
    yarn unknown-word => pnpm
    ");
}
