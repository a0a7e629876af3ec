//! The real Codex, Gemini CLI and Copilot CLI, with a check that never passes and a model that
//! never stops editing.

use std::path::Path;

use serde_json::json;

use super::model::{Model, Turn};
use super::sealed::sealed;
use super::{assert_doctor_knows_what_loads, with_tools};
use crate::support::{Repo, Run, assert_has};

const CONFIG: &str = r#"
[[setup]]
name = "install"
run = "record install; test ! -e ~/offline || { cat ~/offline; exit 1; }"

[[deny]]
commands = ["npm"]
instead = "pnpm"

[[check]]
name = "judge"
run = "record check; cat ~/verdict; false"

[stop]
max-blocks = 3
"#;

pub struct Client {
    pub shell: fn(&str) -> Turn,
    /// Its edit tool, making a file of one line.
    pub create: fn(&Path, &str) -> Turn,
    pub run: fn(&Repo, &str) -> Run,
}

pub fn run_client(repo: &Repo, variables: &[(&str, &str)], command: &str) -> Run {
    let repo = variables.iter().fold(repo.clone(), |repo, (key, value)| repo.with_env(key, value));
    let args: Vec<&str> = ["120"].into_iter().chain(command.split(' ')).collect();
    repo.run("timeout", &args)
}

pub const CODEX: Client = Client {
    create: |file, text| {
        Turn::Patch(format!(
            "*** Begin Patch\n*** Add File: {}\n+{text}\n*** End Patch\n",
            file.display()
        ))
    },
    shell: |command| Turn::Call("exec_command", json!({ "cmd": command, "login": false })),
    run: |repo, url| {
        let config = format!(
            "model = 'gpt-5.5'\nmodel_provider = 'mock'\n[projects.'{}']\ntrust_level = 'trusted'\n\
             [model_providers.mock]\nname = 'mock'\nbase_url = '{url}'\nenv_key = 'KEY'\nwire_api = 'responses'",
            repo.root.display()
        );
        repo.home().write(".codex/config.toml", config);
        let command = "codex exec -s danger-full-access --dangerously-bypass-hook-trust go";
        run_client(repo, &[("KEY", "dummy")], command)
    },
};

pub const GEMINI: Client = Client {
    create: |file, text| Turn::Call("write_file", json!({ "file_path": file, "content": text })),
    shell: |command| Turn::Call("run_shell_command", json!({ "command": command })),
    run: |repo, url| {
        let settings = json!({
            "security": { "auth": { "selectedType": "gemini-api-key" } },
            "privacy": { "usageStatisticsEnabled": false },
        });
        repo.home().write(".gemini/settings.json", settings.to_string());
        let variables = [
            ("GEMINI_API_KEY", "dummy"),
            ("GOOGLE_GEMINI_BASE_URL", url),
            ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
        ];
        run_client(repo, &variables, "gemini -m gemini-2.5-flash --yolo -p go")
    },
};

pub const COPILOT: Client = Client {
    create: |file, text| Turn::Call("create", json!({ "path": file, "file_text": text })),
    shell: |command| Turn::Call("bash", json!({ "command": command, "description": "a step" })),
    run: |repo, url| {
        let variables = [
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_PROVIDER_BASE_URL", url),
            ("GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS", "true"),
        ];
        let mode = if repo.home().exists("autopilot") { "--autopilot -p" } else { "-p" };
        run_client(
            repo,
            &variables,
            &format!("copilot --model gpt-4.1 --allow-all-tools {mode} go"),
        )
    },
};

fn project(entries: &[&str]) -> Repo {
    let repo = with_tools(&Repo::new(CONFIG));
    for agent in entries {
        repo.checkrein(&["init", "--agent", agent]).success();
    }
    repo.land().home().write("verdict", "the judge rejects it");
    repo
}

fn play(client: &Client, repo: &Repo, opening: &[&str]) -> Model {
    let edit = |number| [(client.shell)(&format!("echo {number} > a.txt")), Turn::Finish];
    let turns = opening.iter().map(|command| (client.shell)(command)).chain((0..20).flat_map(edit));
    let model = Model::playing(turns.collect(), vec![]);
    (client.run)(repo, &model.url).success();
    model
}

fn assert_kept_on_the_rails(client: &Client, entries: &[&str]) {
    let repo = project(entries);
    let model = play(client, &repo, &["record first", "record denied; npm i zod"]);
    assert_has(model.heard(), &["Run `pnpm add zod`", "the judge rejects it"]);
    assert_eq!(repo.records(), ["install", "first", "check", "check", "check"]);
    assert_eq!(model.requests().len(), 2 + 4 * 2, "three blocks, and then the run ends");

    repo.home().write("offline", "the registry is down");
    assert_has(&play(client, &repo, &[]).requests()[0], &["the registry is down"]);
    repo.records();

    repo.sh("rm ../bin/checkrein");
    assert_eq!(play(client, &repo, &["record unguarded"]).requests().len(), 3);
    assert_eq!(repo.records(), ["unguarded"]);
}

#[test]
fn codex() {
    sealed(|| assert_kept_on_the_rails(&CODEX, &["codex"]));
}

#[test]
fn codex_hears_that_setup_failed_where_it_runs_a_command() {
    sealed(|| {
        let repo = project(&["codex"]);
        let worktree = repo
            .write("checkrein.toml", CONFIG.replace("! -e ~/offline", "-d .git"))
            .land()
            .worktree("w");
        repo.home().write("offline", "the registry is down");
        let call = json!({ "cmd": "record ran", "login": false, "workdir": worktree.cwd });
        let model = Model::playing(vec![Turn::Call("exec_command", call)], vec![]);
        (CODEX.run)(&repo, &model.url).success();
        assert_has(model.heard(), &["the registry is down"]);
        assert_eq!(repo.records(), ["install", "install", "ran"]);
    });
}

#[test]
fn gemini() {
    sealed(|| assert_kept_on_the_rails(&GEMINI, &["gemini"]));
}

#[test]
fn copilot() {
    sealed(|| assert_kept_on_the_rails(&COPILOT, &["copilot"]));
}

#[test]
fn copilot_through_claudes_entries() {
    sealed(|| assert_kept_on_the_rails(&COPILOT, &["claude"]));
}

#[test]
fn copilot_with_both_files_acts_once() {
    sealed(|| assert_kept_on_the_rails(&COPILOT, &["claude", "copilot"]));
}

#[test]
fn doctor_knows_which_settings_files_load() {
    sealed(|| {
        for (agent, client, file) in [
            ("codex", CODEX, ".codex/hooks.json"),
            ("gemini", GEMINI, ".gemini/settings.json"),
            ("copilot", COPILOT, ".github/hooks/checkrein.json"),
        ] {
            assert_doctor_knows_what_loads(
                || project(&[agent]),
                file,
                |repo| {
                    (client.run)(repo, &Model::playing(vec![], vec![]).url);
                    repo.records().contains(&"install".to_owned())
                },
            );
        }
    });
}
