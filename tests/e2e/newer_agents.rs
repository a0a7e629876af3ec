//! The real Factory Droid, Qwen Code, pi and OpenCode, and turns that end with a tool.

use serde_json::json;

use super::model::{Model, Turn};
use super::moments::assert_every_moment_works;
use super::other_agents::{COPILOT, Client, run_client};
use super::sealed::sealed;
use super::{claude, with_tools};
use crate::support::{LINT, Repo, assert_has};

const CONFIG: &str = "[[setup]]\nname = 's'\nrun = 'record install'\n[[deny]]\ncommands = ['npm']\ninstead = 'pnpm'\n[stop]\nmax-blocks = 2\n";

const DROID: Client = Client {
    shell: |command| {
        Turn::Call(
            "Execute",
            json!({ "command": command, "summary": "a step", "riskLevel": "low", "riskLevelReason": "a test" }),
        )
    },
    create: |file, text| Turn::Call("Create", json!({ "file_path": file, "content": text })),
    run: |repo, url| {
        let model = json!({ "model": "mock", "displayName": "mock", "baseUrl": url, "apiKey": "dummy", "provider": "generic-chat-completion-api" });
        repo.home().write(".factory/settings.json", json!({ "customModels": [model] }).to_string());
        let variables =
            [("FACTORY_API_KEY", "dummy"), ("FACTORY_DROID_AUTO_UPDATE_ENABLED", "false")];
        run_client(repo, &variables, "droid exec --auto high -m custom:mock-0 go")
    },
};

const QWEN: Client = Client {
    shell: |command| {
        Turn::Call("run_shell_command", json!({ "command": command, "is_background": false }))
    },
    create: |file, text| Turn::Call("write_file", json!({ "file_path": file, "content": text })),
    run: |repo, url| {
        let settings = json!({
            "security": { "auth": { "selectedType": "openai" } },
            "privacy": { "usageStatisticsEnabled": false },
            "memory": { "enableManagedAutoMemory": false },
        });
        repo.home().write(".qwen/settings.json", settings.to_string());
        let variables =
            [("OPENAI_BASE_URL", url), ("OPENAI_API_KEY", "dummy"), ("OPENAI_MODEL", "mock")];
        run_client(repo, &variables, "qwen --yolo -p go")
    },
};

const PI: Client = Client {
    shell: |command| Turn::Call("bash", json!({ "command": command })),
    create: |file, text| Turn::Call("write", json!({ "path": file, "content": text })),
    run: |repo, url| {
        let provider = json!({ "baseUrl": url, "api": "openai-completions", "apiKey": "dummy", "models": [{ "id": "m" }] });
        repo.home().write(
            ".pi/agent/models.json",
            json!({ "providers": { "mock": provider } }).to_string(),
        );
        run_client(repo, &[("PI_OFFLINE", "1")], "pi --approve --provider mock --model m -p go")
    },
};

/// A client of `opencode serve`. It ends once the session has been at rest for a while with no hook at work.
const OPENCODE_SESSION: &str = r#"
const call = async (path, body) => (await fetch('http://127.0.0.1:4096' + path, { method: body ? 'POST' : 'GET',
  headers: { 'content-type': 'application/json' }, body: JSON.stringify(body), signal: AbortSignal.timeout(path.endsWith('health') ? 1000 : 100000) })).json()
const pause = () => new Promise((resolve) => setTimeout(resolve, 200))
while (!(await call('/global/health').catch(() => false))) await pause()
const { id } = await call('/session', {})
await call(`/session/${id}/message`, { parts: [{ type: 'text', text: 'go' }] })
const { execSync } = await import('node:child_process')
const last = () => JSON.parse(execSync('checkrein log --json')).entries.findLast((it) => ['stop', 'check'].includes(it.job))?.outcome
for (let calm = 0; calm < 5; await pause())
  calm = (await call('/session/status'))[id] || [undefined, 'failed', 'blocked'].includes(last()) ? 0 : calm + 1
"#;

const OPENCODE: Client = Client {
    shell: |command| Turn::Call("bash", json!({ "command": command, "description": "a step" })),
    create: |file, text| Turn::Call("write", json!({ "filePath": file, "content": text })),
    run: |repo, url| {
        let provider = json!({ "npm": "@ai-sdk/openai-compatible", "options": { "baseURL": url, "apiKey": "dummy" }, "models": { "m": {} } });
        let settings =
            json!({ "provider": { "mock": provider }, "model": "mock/m", "permission": "allow" });
        repo.home()
            .write(".config/opencode/opencode.json", settings.to_string())
            .write("session.mjs", OPENCODE_SESSION);
        let script = "export OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_DEFAULT_PLUGINS=1 OPENCODE_DISABLE_LSP_DOWNLOAD=1 npm_config_offline=true
            opencode serve --port 4096 >~/server.log 2>&1 & trap 'kill $!' EXIT
            timeout 120 node ~/session.mjs";
        repo.run("sh", &["-c", script])
    },
};

const OPENCODE_2: Client = Client {
    shell: |command| Turn::Call("shell", json!({ "command": command })),
    create: |file, text| Turn::Call("write", json!({ "path": file, "content": text })),
    run: |repo, url| {
        let provider = json!({ "npm": "@ai-sdk/openai-compatible", "options": { "baseURL": url, "apiKey": "dummy" }, "models": { "m": {} } });
        let settings = json!({ "provider": { "mock": provider }, "model": "mock/m" });
        repo.home().write(".config/opencode/opencode.json", settings.to_string());
        let program = super::tools().join("opencode-2/node_modules/.bin/opencode");
        let repo = repo.with_env("OPENCODE_DISABLE_MODELS_FETCH", "1").with_env("PWD", &repo.cwd);
        repo.run(
            "timeout",
            &[
                "120",
                program.to_str().unwrap(),
                "run",
                "--standalone",
                "--auto",
                "--title",
                "test",
                "go",
            ],
        )
    },
};

fn project(agent: &str) -> Repo {
    let repo = with_tools(&Repo::new(&format!("{CONFIG}{LINT}files = ['*.txt']\n")));
    repo.checkrein(&["init", "--agent", agent]).success();
    repo.land();
    repo
}

/// The first repair fails. The second works if `repairs`, and else the agent never stops trying.
fn script(shell: fn(&str) -> Turn, end: &Turn, repairs: bool) -> Model {
    let words = (0..10).map(|number| {
        if repairs && number > 0 { "fixed".to_owned() } else { format!("BROKEN {number}") }
    });
    let edits = words.flat_map(|word| [shell(&format!("echo {word} > a.txt")), end.clone()]);
    Model::playing([shell("record denied; npm i zod")].into_iter().chain(edits).collect(), vec![])
}

fn assert_session(agent: &str, shell: fn(&str) -> Turn, end: Turn, run: impl Fn(&Repo, &str)) {
    for (repairs, requests, blocks) in [(true, 5, 1), (false, 7, 2)] {
        let (repo, model) = (project(agent), script(shell, &end, repairs));
        run(&repo, &model.url);
        let log = repo.checkrein(&["log"]).success();
        assert_eq!(
            (model.requests().len(), log.matches(" blocked ").count()),
            (requests, blocks),
            "{log}"
        );
        assert_has(model.heard(), &["pnpm add zod", "a.txt:BROKEN 0"]);
        assert_eq!(repo.records(), ["install", "lint a.txt", "lint a.txt"]);
    }
}

fn assert_served(agent: &str, client: &Client) {
    assert_session(agent, client.shell, Turn::Finish, |repo, url| {
        drop((client.run)(repo, url).success())
    });
    assert_every_moment_works(agent, client);
}

#[test]
fn droid() {
    sealed(|| assert_served("droid", &DROID));
}

#[test]
fn qwen() {
    sealed(|| assert_served("qwen", &QWEN));
}

#[test]
fn pi() {
    sealed(|| assert_served("pi", &PI));
}

#[test]
fn opencode() {
    sealed(|| assert_served("opencode", &OPENCODE));
}

#[test]
fn opencode_2() {
    sealed(|| assert_served("opencode", &OPENCODE_2));
}

#[test]
fn claude_with_structured_output() {
    sealed(|| {
        let args = [
            "--json-schema",
            r#"{"type":"object","properties":{"ok":{"type":"boolean"}}}"#,
            "-p",
            "go",
        ];
        let end = Turn::Call("StructuredOutput", json!({ "ok": true }));
        assert_session("claude", claude::bash, end, |repo, url| {
            drop(claude::run(repo, url, &args).success())
        });
    });
}

#[test]
fn copilot_on_autopilot() {
    sealed(|| {
        let end = Turn::Call("task_complete", json!({ "summary": "done" }));
        assert_session("copilot", COPILOT.shell, end, |repo, url| {
            repo.home().write("autopilot", "");
            (COPILOT.run)(repo, url).success();
        });
    });
}
