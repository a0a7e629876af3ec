//! Each recipe of the manual, loaded from its page and run with stand-ins for its tools.

use crate::manual::{found, read};
use crate::support::{LINT, Repo, assert_has};

/// The code block under this heading.
pub fn recipe(heading: &str) -> String {
    found(&format!(r"(?s)## {heading}\n.*?```\w+\n(.*?)```"), &read("docs/recipes.md")).remove(0)
}

/// Each of `tools` records its call, and fails while `a.txt` is broken.
fn following(heading: &str, tools: &[&str]) -> Repo {
    let repo = Repo::new(&recipe(heading));
    for tool in tools {
        repo.program(tool, &format!(r#"record {tool} "$@"; ! grep -s BROKEN a.txt"#));
    }
    repo
}

#[test]
fn format_after_an_edit() {
    let repo = following("Format after an edit", &[]);
    repo.program("ruff", r#"shift; sed -i 's/  */ /' "$@""#);
    assert_has(repo.edit("a.py", "x  = 1").context(), &["rewrote a.py"]);
}

#[test]
fn protect_generated_files() {
    assert_has(
        following("Protect generated files", &[]).before_edit("src/generated/a.ts").denial(),
        &["make generate"],
    );
}

#[test]
fn forbid_skipped_hooks_and_forced_pushes() {
    let repo = following("Forbid skipped git hooks and forced pushes", &[]);
    for command in ["git commit -nm x", "HUSKY=0 git push", "git push -uf", "git push origin +main"]
    {
        repo.bash(command).denial();
    }
    repo.bash("git commit -m x && git push --force-with-lease").assert_silent();
}

#[test]
fn slow_tests_before_a_push() {
    let repo = following("Slow tests before a push", &["make"]);
    repo.write("a.txt", "BROKEN").commit().stop().assert_silent();
    assert_has(repo.bash("git push").denial(), &["make integration"]);
}

#[test]
fn a_monorepo() {
    let repo = following("A monorepo", &["pnpm", "go"]);
    repo.write("web/a.ts", "").write("api/a.go", "").land();
    repo.write("web/a.ts", "edited").stop().assert_silent();
    repo.write("shared/b.ts", "").stop().assert_silent();
    assert_eq!(repo.records(), ["pnpm exec vitest related --run a.ts", "pnpm exec vitest run"]);
}

#[test]
fn a_shared_database() {
    let repo = following("A database shared by tests", &["pg_ctl", "pytest"]);
    repo.start().assert_silent();
    assert_eq!(repo.records(), ["pg_ctl status"]);
    // It fails if another run is using the database.
    repo.program("pytest", "mkdir ~/database || exit 1; record ran; sleep 1; rm -r ~/database");
    let worktree = repo.worktree("w").in_session("other");
    let stops = [&repo, &worktree].map(|repo| repo.write("a.txt", "edited").begin("Stop"));
    stops.into_iter().for_each(|stop| repo.finish(stop).assert_silent());
    assert_eq!(repo.records(), ["ran", "ran"]);
}

#[test]
fn context_and_variables() {
    let repo = following("Context and variables at the start", &[]);
    let repo = repo
        .write(".env", "# ours\nexport PORT=1\nZ=\"a b\"\n")
        .with_env("CLAUDE_ENV_FILE", repo.top.join("home/shell"));
    assert_has(repo.start().context(), &["commit"]);
    assert_eq!(repo.sh(r#". ~/shell; echo "$PORT,$Z""#), "1,a b");
}

#[test]
fn a_pull_request() {
    let steps = found(r"- run: (checkrein .*)", &recipe("A pull request")).join("\n");
    let repo = Repo::new(LINT).with_env("CI", "true").with_env("GITHUB_ACTIONS", "true");
    let repo = repo.with_env("GITHUB_BASE_REF", "main");
    repo.write("a.txt", "fine").commit().sh(&steps);
    assert_has(
        repo.write("a.txt", "BROKEN").commit().run("sh", &["-ec", &steps]).exits(1),
        &["::error"],
    );
}

#[test]
fn a_git_hook() {
    let repo = Repo::new(&format!("{LINT}on = ['commit']"));
    repo.sh(&recipe("A git hook"));
    repo.write("a.txt", "fine").commit().write("a.txt", "BROKEN");
    assert_has(repo.run("git", &["commit", "-am", "broken"]).exits(1), &["a.txt:BROKEN"]);
}

#[test]
fn a_protected_branch() {
    let repo = following("A protected branch", &[]);
    repo.bash("git commit -m x && git push").assert_silent();
    repo.bash("git push origin HEAD:main").denial();
}

#[test]
fn a_rule_that_a_script_decides() {
    let repo = following("A rule that a script decides", &[]);
    repo.bash("gh pr create --body '## Testing: ran it'").assert_silent();
    repo.bash("gh pr create --body done").denial();
}

#[test]
fn shared_rules() {
    let repo = following("Shared rules", &[]);
    repo.write("node_modules/@acme/rules/checkrein.toml", "[[deny]]\ncommands = ['npm']")
        .bash("npm i")
        .denial();
}

#[test]
fn beside_pre_commit() {
    let repo = following("Beside pre-commit", &["pre-commit"]);
    repo.write("a.txt", "BROKEN").stop().block();
    assert_eq!(repo.records(), ["pre-commit run --files a.txt"]);
}

#[test]
fn secrets() {
    let repo = following("Secrets", &[]);
    repo.write(".env", "K=v").write(".env.example", "K=").write("keys/a.pem", "");
    let denied = [
        "cat .env",
        "grep K .env*",
        "xargs < .env",
        "cd keys && base64 a.pem",
        "cp .env x",
        "git show HEAD:.env",
    ];
    denied
        .iter()
        .for_each(|command| assert_has(repo.bash(command).denial(), &["reading", "Ask the user"]));
    let passing = [
        "ls .env",
        "cat .env.example",
        "grep .env .gitignore",
        "cp .env.example .env",
        "node --env-file=.env a.js",
    ];
    passing.iter().for_each(|command| repo.bash(command).assert_silent());
    let tool = |name, input| {
        repo.hook(
            "claude",
            &repo.payload(
                "claude/PreToolUse-Bash",
                serde_json::json!({ "tool_name": name, "tool_input": input }),
            ),
        )
    };
    tool("Read", serde_json::json!({ "file_path": repo.path(".env") })).denial();
    tool("Grep", serde_json::json!({ "pattern": "K", "glob": "**/.env" })).denial();
    tool("Grep", serde_json::json!({ "pattern": "K", "path": "." })).assert_silent();
    assert_has(repo.sh("checkrein init; cat .claude/settings.json"), &["Read|Grep"]);
    assert!(!Repo::new("").sh("checkrein init; cat .claude/settings.json").contains("Read|Grep"));
}
