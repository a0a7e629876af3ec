//! How entries find the binary, and `init --install`. The real installers are in the end-to-end tests.

use serde_json::{Value, json};

use crate::support::{Reply, Repo, Run, assert_has};

const BINARY: &str = env!("CARGO_BIN_EXE_checkrein");
const CONFIG: &str = "min-version = '0.3.0'\n[[deny]]\ncommands = ['yarn']\n";

fn begin(repo: &Repo, recording: &str) -> std::process::Child {
    let settings: Value =
        serde_json::from_str(&repo.at(&repo.root).read(".claude/settings.json")).unwrap();
    let event = recording.split('-').next().unwrap();
    let command = settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
    let payload = repo
        .payload(&format!("claude/{recording}"), json!({ "tool_input": { "command": "yarn" } }));
    let mut shell = repo.with_env("CLAUDE_PROJECT_DIR", &repo.root).command("sh");
    Run::start(shell.args(["-c", command]), format!("{payload}\n").as_bytes())
}

fn send(repo: &Repo, recording: &str) -> Reply {
    repo.finish(begin(repo, recording))
}

/// A machine without the binary, whose npm installs it while `~/offline` does not exist.
fn pinned() -> Repo {
    let repo = Repo::new(CONFIG);
    repo.write(".claude/settings.json", include_str!("../data/entries/claude.json"));
    repo.checkrein(&["init", "--install", "@team/rein@0.3.0"]).success();
    repo.land().sh("rm ../bin/checkrein");
    let npm = format!(
        r#"for last; do :; done; record "$last"; test ! -e ~/offline && sleep 1 && cp "{BINARY}" ."#
    );
    repo.program("npm", &npm);
    repo
}

#[test]
fn an_entry_finds_the_projects_own_binary_from_a_subfolder() {
    for folder in ["node_modules/.bin", ".venv/bin"] {
        let repo = Repo::new(CONFIG).with_env("FOLDER", folder);
        repo.sh(r#"checkrein init; mkdir -p sub "$FOLDER"; mv ../bin/checkrein "$FOLDER""#);
        send(&repo.at("sub"), "PreToolUse-Bash").denial();
    }
}

#[test]
fn starts_side_by_side_install_once_and_the_agents_shell_gets_the_binary() {
    let repo = pinned();
    let repo = repo.with_env("CLAUDE_ENV_FILE", repo.top.join("home/shell"));
    let starts = [(); 3].map(|()| begin(&repo, "SessionStart-startup"));
    starts.into_iter().for_each(|start| repo.finish(start).assert_silent());
    send(&repo, "PreToolUse-Bash").denial();
    send(&repo, "SessionStart-resume").assert_silent();
    assert_eq!(repo.records(), ["@team/rein@0.3.0"]);
    assert_has(repo.sh(". ~/shell; checkrein --version"), &["checkrein 0."]);
}

#[test]
fn a_binary_below_min_version_is_passed_over() {
    let repo = pinned();
    repo.program("checkrein", "echo checkrein 0.2.10");
    send(&repo, "SessionStart-startup").assert_silent();
    send(&repo, "PreToolUse-Bash").denial();
}

#[test]
fn a_failed_install_is_told_traps_nobody_and_is_tried_again_at_the_next_start() {
    let repo = pinned();
    repo.home().write("offline", "");
    assert_has(send(&repo, "SessionStart-startup").notice(), &["could not be installed"]);
    send(&repo, "PreToolUse-Bash").assert_silent();
    send(&repo, "Stop").assert_silent();
    assert_eq!(repo.records().len(), 1);
    repo.sh("rm ~/offline");
    send(&repo, "SessionStart-startup").assert_silent();
    send(&repo, "PreToolUse-Bash").denial();
}

#[test]
fn a_source_stays_text_and_an_unclear_one_is_refused() {
    let repo = pinned();
    let source = "a@1 $(record injected)'";
    assert_has(repo.run(BINARY, &["init", "--install", "checkrein"]).exits(2), &["NAME@VERSION"]);
    repo.run(BINARY, &["init", "--install", source]).success();
    send(&repo, "SessionStart-startup").assert_silent();
    assert_eq!(repo.records(), [source]);
    repo.run(BINARY, &["uninstall"]).success();
    assert!(!repo.exists(".checkrein"));
}
