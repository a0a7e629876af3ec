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
    repo.write("a.txt", "BROKEN").stop().block();
    assert_eq!(repo.records(), ["pg_ctl status", "pytest -q"]);
}

#[test]
fn context_and_variables() {
    let repo = following("Context and variables at the start", &[]);
    let repo =
        repo.write(".env.test", "PORT=1").with_env("CLAUDE_ENV_FILE", repo.top.join("home/shell"));
    assert_has(repo.start().context(), &["commit"]);
    assert_has(repo.home().read("shell"), &["export PORT=1"]);
}

#[test]
fn ci() {
    let repo = Repo::new(LINT).with_env("CI", "true");
    repo.write("a.txt", "fine").commit().sh(&recipe("CI"));
    repo.write("a.txt", "BROKEN").commit().run("sh", &["-c", &recipe("CI")]).exits(1);
}

#[test]
fn beside_pre_commit() {
    let repo = following("Beside pre-commit", &["pre-commit"]);
    repo.write("a.txt", "BROKEN").stop().block();
    assert_eq!(repo.records(), ["pre-commit run --files a.txt"]);
}
