//! The guard's tables, held against the tools that they describe.

use regex_lite::Regex;
use serde_json::Value;

use super::with_tools;
use crate::support::Repo;

const MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];

/// A package that `manager` has installed, with a script and a program that record their arguments.
fn package(manager: &str) -> Repo {
    let own = |name: &&str| *name == manager || (manager, *name) == ("npm", "npx");
    let rivals: Vec<_> = MANAGERS.into_iter().chain(["npx"]).filter(|name| !own(name)).collect();
    let repo =
        with_tools(&Repo::new(&format!("[[deny]]\ncommands = {rivals:?}\ninstead = '{manager}'")));
    let manifest = r#"{ "name": "app", "scripts": { "build": "record build", "test": "record test" },
        "dependencies": { "tool": "file:tool" } }"#;
    let tool = "#!/usr/bin/env node\nchild_process = require('child_process')\n\
        child_process.execFileSync('record', ['tool', ...process.argv.slice(2)])";
    repo.write("package.json", manifest).write(".yarnrc.yml", "nodeLinker: node-modules\n");
    repo.write("tool/package.json", r#"{ "name": "tool", "version": "1.0.0", "bin": "tool.js" }"#);
    repo.write("tool/tool.js", tool).sh(&format!("chmod +x tool/tool.js; {manager} install"));
    repo
}

/// What a command ran, and which dependencies of which kind the package has afterwards.
fn effect(repo: &Repo, command: &str) -> (Vec<String>, Vec<(&'static str, String, bool)>) {
    repo.sh(command);
    let manifest: Value = serde_json::from_str(&repo.read("package.json")).unwrap();
    let of_kind = |kind: &'static str| {
        let entries = manifest[kind].as_object().into_iter().flatten();
        entries.map(move |(name, range)| {
            (kind, name.clone(), range.as_str().unwrap().starts_with('^'))
        })
    };
    let kinds = ["dependencies", "devDependencies", "optionalDependencies"];
    (
        repo.raw_records().iter().map(|call| format!("{call:?}")).collect(),
        kinds.into_iter().flat_map(of_kind).collect(),
    )
}

#[test]
fn each_replacement_does_what_the_denied_command_would_have() {
    let commands = [
        "npm install; npm ci; npm i -D is-number; npm uninstall is-number; npm i -E --save-optional ms; \
         npm rm ms; npm run build -- --watch 'a b'; npm test -- -u; npm run build x; npx tool -f 'a b'",
        "pnpm i; pnpm install --frozen-lockfile; pnpm add --save-dev is-number; pnpm remove is-number; \
         pnpm build --watch; pnpm run build -- x; pnpm test -u; pnpm exec tool -f; pnpm tool -f",
        "yarn; yarn install --immutable; yarn add --dev --exact is-number; yarn remove is-number; \
         yarn build --watch; yarn run build -- x; yarn test -u; yarn exec tool -f; yarn tool -f",
        "bun install; bun ci; bun add -d is-number; bun remove is-number; bun run build --watch; \
         bun run build -- --watch; bun run test -u; bun x tool -f",
    ];
    let packages = MANAGERS.map(package);
    for (from, commands) in commands.iter().enumerate() {
        for command in commands.split("; ") {
            let expected = effect(&packages[from], command);
            for (_, rival) in packages.iter().enumerate().filter(|(to, _)| *to != from) {
                let verdict = rival.checkrein(&["explain", "--json", command]).json();
                let violation = &verdict["violations"][0];
                assert_eq!(violation["exact"], true, "{command}: {violation}");
                let advice = violation["advice"].as_str().unwrap();
                assert_eq!(effect(rival, advice), expected, "`{advice}` for `{command}`");
            }
        }
    }
}

#[test]
fn uv_accepts_the_replacements_for_pip() {
    let repo = with_tools(&Repo::new("[[deny]]\ncommands = ['pip']\ninstead = 'uv'"));
    repo.write(
        "pyproject.toml",
        "[project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3.10'",
    );
    let follow = |command| {
        let verdict = repo.checkrein(&["explain", "--json", command]).json();
        repo.sh(verdict["violations"][0]["advice"].as_str().unwrap())
    };
    follow("pip install -q -U 'six>=1'");
    repo.write("requirements.txt", "iniconfig");
    follow("pip install -r requirements.txt");
    let installed =
        || follow("pip freeze").lines().map(|line| line[..3].to_owned()).collect::<Vec<_>>();
    assert_eq!(installed(), ["ini", "six"]);
    follow("pip uninstall -y six");
    assert!(!installed().contains(&"six".to_owned()));
}

/// An option that the table lacks would have its value taken for the program.
#[test]
fn launchers_know_every_option_that_their_own_help_gives_a_value() {
    let repo = with_tools(&Repo::new("[[deny]]\ncommands = ['jest']"));
    let with_value =
        Regex::new(r"(?m)^\s+(?:(-\w)(?: [A-Z-]+)?, )?(--[\w-]+)(?:=| <|=<| [A-Z]{3})").unwrap();
    let mut wrong = Vec::new();
    for (launcher, before_program) in [
        ("env", ""),
        ("nice", ""),
        ("stdbuf", ""),
        ("timeout", "5"),
        ("xargs", ""),
        ("pnpm exec", ""),
        ("pnpm dlx", ""),
        ("bunx", ""),
        ("mise exec", "--"),
        ("uv run", ""),
        ("uvx", ""),
        ("poetry run", ""),
        ("pipx run", ""),
    ] {
        let asking = if launcher == "poetry run" { "poetry help run" } else { launcher };
        let help = repo.run("sh", &["-c", &format!("{asking} --help 2>&1")]).stdout;
        let options: Vec<_> = with_value.captures_iter(&help).collect();
        assert!(!options.is_empty(), "{launcher}: {help}");
        for option in options.iter().flat_map(|names| names.iter().skip(1).flatten()) {
            let start = format!("{launcher} {}", option.as_str());
            let is_denied = |rest: &str| repo.bash(&format!("{start} {rest}")).is_denial();
            let is_known = match start.as_str() {
                // Its help is wrong: the value is optional, so it must be attached.
                "xargs --max-lines" => is_denied("jest"),
                "env -S" | "env --split-string" | "mise exec -c" | "mise exec --command" => {
                    is_denied("'A=1 jest'")
                }
                _ => {
                    is_denied(&format!("true {before_program} jest"))
                        && !is_denied(&format!("jest {before_program} true"))
                }
            };
            wrong.extend((!is_known).then_some(start));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn uv_upgrades_only_what_pip_would_have() {
    let repo = with_tools(&Repo::new("[[deny]]\ncommands = ['pip']\ninstead = 'uv'"));
    let project = "[project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3.10'\ndependencies = ['six>=1.15', 'iniconfig>=2.0']";
    repo.write("pyproject.toml", project.replace(">=1.15", "==1.15.0").replace(">=2.0", "==2.0.0"))
        .sh("uv lock");
    let verdict = repo
        .write("pyproject.toml", project)
        .checkrein(&["explain", "--json", "pip install -U six"])
        .json();
    repo.sh(verdict["violations"][0]["advice"].as_str().unwrap());
    let installed = repo.sh("uv pip freeze");
    assert!(
        installed.contains("iniconfig==2.0.0") && !installed.contains("six==1.15.0"),
        "{installed}"
    );
}

#[test]
fn a_flag_arrives_under_yarn_1() {
    let repo = package("npm");
    repo.write("checkrein.toml", "[[deny]]\ncommands = ['npm']\ninstead = 'yarn'")
        .write("yarn.lock", "# yarn lockfile v1\n");
    // Yarn 1 and the pinned later one would claim the same name among the tools.
    repo.sh("npm install --silent --prefix ~/classic yarn@1.22.22; ln -s ~/classic/node_modules/.bin/yarn ../bin/yarn");
    let verdict = repo.checkrein(&["explain", "--json", "npm exec tool -- --noEmit"]).json();
    repo.sh(verdict["violations"][0]["advice"].as_str().unwrap());
    assert_eq!(repo.records(), ["tool --noEmit"]);
}

#[test]
fn a_program_that_is_not_installed_is_not_downloaded() {
    for manager in ["npm", "bun"] {
        let repo = package(manager);
        let verdict = repo.checkrein(&["explain", "--json", "pnpm exec cowsay hello"]).json();
        let advice = verdict["violations"][0]["advice"].as_str().unwrap();
        assert_ne!(repo.run("sh", &["-c", advice]).code, 0, "{advice}");
    }
}
