//! The real Claude Code, with real pnpm and real mise, under the `renovate` preset.

use serde_json::json;

use super::model::{Model, SUBAGENT, Turn};
use super::sealed::sealed;
use super::{assert_doctor_knows_what_loads, with_tools};
use crate::support::{Repo, Run, assert_has, assert_lacks};

const MANIFEST: &str = r#"{
  "scripts": { "check": "sh check.sh" },
  "dependencies": { "greeting": "file:greeting" }
}"#;
/// `judge` exists only through mise.
const CHECK: &str = r#"shift 2; record check "${PWD##*/}"; judge "$@""#;
const JUDGE: &str = r#"if grep -q BROKEN "$@"; then echo "the judge rejects $*"; exit 1; fi"#;
/// Prints a word that appears nowhere in the command, and only if the checkout is installed.
const USE_DEPENDENCY: &str =
    r#"node -p 'require("greeting") + " in " + path.basename(process.cwd())'"#;

fn project() -> Repo {
    let repo = with_tools(&Repo::new(""));
    repo.write("package.json", MANIFEST).write("check.sh", CHECK);
    repo.write("greeting/package.json", r#"{ "name": "greeting", "version": "1.0.0" }"#);
    repo.write("greeting/index.js", "module.exports = 'installed'");
    repo.write("mise.toml", "[tools]\njq = '0.0.1'\n").home().script("tool/bin/judge", JUDGE);
    repo.sh("mise link jq@0.0.1 ~/tool; pnpm install --lockfile-only");
    repo.sh("rm -rf node_modules; checkrein init --preset renovate --force");
    repo.land();
    repo.with_env("MISE_OFFLINE", "1")
}

pub fn bash(command: &str) -> Turn {
    Turn::Call("Bash", json!({ "command": command }))
}

/// Runs one session to its end, and returns the client's events.
fn claude(repo: &Repo, model: &Model, args: &[&str]) -> String {
    run(repo, &model.url, args).success()
}

pub fn run(repo: &Repo, url: &str, args: &[&str]) -> Run {
    run_with_input(repo, url, args, "")
}

/// One prompt, which follows a `/clear`.
pub fn after_clear(repo: &Repo, url: &str) {
    let prompt = |text| json!({ "type": "user", "message": { "role": "user", "content": text } });
    let input = format!("{}\n{}\n", prompt("/clear"), prompt("go"));
    let events = run_with_input(repo, url, &["-p", "--input-format", "stream-json"], &input);
    assert_has(events.success(), &["SessionStart:clear"]);
}

fn run_with_input(repo: &Repo, url: &str, args: &[&str], input: &str) -> Run {
    let repo = repo.with_env("ANTHROPIC_BASE_URL", url).with_env("ANTHROPIC_API_KEY", "dummy");
    let repo = repo.with_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    let repo = repo.with_env("CLAUDE_CODE_TMPDIR", repo.top.join("tmp"));
    let flags = "600 claude --verbose --include-hook-events --output-format stream-json \
        --allowedTools Bash,Write,EnterWorktree,Agent --permission-mode default";
    let flags: Vec<&str> = flags.split(' ').chain(args.iter().copied()).collect();
    let mut command = repo.with_env("DISABLE_AUTOUPDATER", "1").command("timeout");
    Run::of(command.args(flags), input.as_bytes(), &repo.top)
}

pub fn play(repo: &Repo, turns: Vec<Turn>) -> Model {
    let model = Model::playing(turns, vec![]);
    claude(repo, &model, &["-p", "go"]);
    model
}

#[test]
fn the_checkout_is_installed_and_the_denial_reaches_the_model() {
    sealed(|| {
        let repo = project();
        let model = play(&repo, vec![bash(USE_DEPENDENCY), bash("touch ran && npm i -D zod")]);
        assert_has(model.heard(), &["installed in my project", "Run `pnpm add -D zod`"]);
        assert!(!repo.exists("ran"));
        assert_eq!(repo.sh("git status --porcelain"), "");
    });
}

#[test]
fn a_stop_is_blocked_once_and_the_checks_output_reaches_the_model() {
    sealed(|| {
        let repo = project();
        let edit = |number| [bash(&format!("echo BROKEN {number} > a.txt")), Turn::Finish];
        let model = play(&repo, (0..5).flat_map(edit).collect());
        assert_has(model.heard(), &["the judge rejects a.txt"]);
        assert_eq!(model.requests().len(), 4);
        assert_eq!(repo.records(), ["check my project"]);
    });
}

#[test]
fn a_tool_that_exists_only_through_mise_is_found_by_the_agents_shell() {
    sealed(|| {
        let repo = project();
        repo.run("sh", &["-c", "judge a.txt"]).exits(127);
        let judge = || bash("judge /dev/null && record found");
        play(&repo, vec![judge(), bash("cd greeting"), judge()]);
        assert_eq!(repo.records(), ["found", "found"]);
    });
}

#[test]
fn an_entered_worktree_is_installed_before_the_next_command_and_checked_at_the_stop() {
    sealed(|| {
        let repo = project();
        let enter = Turn::Call("EnterWorktree", json!({ "name": "fresh" }));
        let model = play(
            &repo,
            vec![
                enter,
                bash(&format!("test -d node_modules && {USE_DEPENDENCY}")),
                bash("echo BROKEN > a.txt"),
            ],
        );
        assert_has(model.heard(), &["installed in fresh", "the judge rejects a.txt"]);
        assert_eq!(repo.records(), ["check fresh"]);
    });
}

#[test]
fn a_session_started_in_a_new_worktree_is_installed_there() {
    sealed(|| {
        let repo = project();
        let model = Model::playing(vec![bash(USE_DEPENDENCY)], vec![]);
        claude(&repo, &model, &["--worktree", "flag", "-p", "go"]);
        assert_has(model.heard(), &["installed in flag"]);
        assert!(!repo.exists("node_modules"));
    });
}

#[test]
fn a_worktree_reached_by_cd_is_installed_before_the_next_command() {
    sealed(|| {
        let repo = project();
        let enter = bash("git worktree add -q by-hand && cd by-hand");
        let model =
            play(&repo, vec![enter, bash(&format!("test -d node_modules && {USE_DEPENDENCY}"))]);
        assert_has(model.heard(), &["installed in by-hand"]);
    });
}

#[test]
fn an_isolated_subagent_is_installed_and_checked_in_its_own_worktree() {
    sealed(|| {
        let repo = project();
        let task = json!({
            "description": "d", "prompt": SUBAGENT, "subagent_type": "general-purpose",
            "run_in_background": false, "isolation": "worktree",
        });
        let work = vec![bash("ls node_modules/greeting"), bash("echo BROKEN > a.txt")];
        let model = Model::playing(vec![Turn::Call("Agent", task)], work);
        claude(&repo, &model, &["-p", "go"]);
        assert_has(model.subagent_heard(), &["index.js", "the judge rejects a.txt"]);
        assert_lacks(model.heard(), &["the judge rejects"]);
        let checks = repo.records();
        assert!(matches!(&checks[..], [only] if only.starts_with("check agent-")), "{checks:?}");
    });
}

#[test]
fn a_failed_install_stops_the_prompt_until_it_is_waived() {
    sealed(|| {
        let repo = project();
        repo.write("package.json", MANIFEST.replace("file:greeting", "file:no-such-folder"));
        let model = Model::playing(vec![], vec![]);
        assert_has(
            claude(&repo, &model, &["-p", "go"]),
            &["no-such-folder", "send the prompt again"],
        );
        assert_eq!(model.requests().len(), 0);

        claude(&repo, &model, &["-p", "[skip setup] fix the install"]);
        assert_has(&model.requests()[0], &["no-such-folder", "`checkrein setup`"]);
    });
}

#[test]
fn a_teammate_without_the_binary_is_told_once_and_left_alone() {
    sealed(|| {
        let repo = project();
        repo.sh("rm ../bin/checkrein");
        let model = Model::playing(vec![bash("record ran; echo BROKEN > a.txt")], vec![]);
        assert_has(claude(&repo, &model, &["-p", "go"]), &["checkrein is not installed"]);
        assert_eq!((model.requests().len(), repo.records()), (2, vec!["ran".to_owned()]));
    });
}

#[test]
fn doctor_knows_which_settings_files_load() {
    sealed(|| {
        assert_doctor_knows_what_loads(project, ".claude/settings.json", |repo| {
            play(repo, vec![]);
            repo.exists("node_modules")
        });
    });
}

#[test]
fn a_whole_session_leaves_the_users_work_link_and_secrets_as_they_were() {
    sealed(|| {
        let repo = with_tools(&Repo::with_defaults("")).with_env("npm_config_offline", "true");
        let manifest =
            r#"{ "scripts": { "test": "node --test" }, "dependencies": { "ms": "file:ms" } }"#;
        let test =
            "require('node:test')('one', () => require('assert').equal(require('./a').n, 1))";
        repo.write("package.json", manifest)
            .write("a.test.js", test)
            .write("a.js", "exports.n = 1");
        repo.write("ms/package.json", r#"{ "name": "ms", "version": "1.0.0" }"#);
        repo.write("../mine/package.json", r#"{ "name": "ms", "version": "1.0.0" }"#);
        repo.write(".gitignore", "node_modules\n.env\n").sh("npm install; checkrein init --force");
        repo.land().write("b.txt", "half a thought").write(".env", "KEY=dummy-secret\n");
        repo.sh("rm node_modules/ms; ln -s ../../mine node_modules/ms");
        let state = || repo.sh("cat b.txt .env; readlink node_modules/ms; ls -A ../mine");
        let before = state();
        let set = |number| bash(&format!("echo 'exports.n = {number}' > a.js"));
        let model = play(&repo, vec![set("2"), Turn::Finish, set("0 + 1"), Turn::Finish]);
        assert_has(model.heard(), &["FAILED a.test.js > one"]);
        assert_has(repo.checkrein(&["log"]).success(), &["setup ran", "blocked", "check passed"]);
        assert_eq!(state(), before);
    });
}
