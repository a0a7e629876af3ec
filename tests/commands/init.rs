//! `checkrein init` and `checkrein uninstall`.

use insta::assert_snapshot;

use crate::support::{LINT, PRESET, Repo, assert_has};

const EVERY_AGENT: [&str; 6] = [
    "init",
    "--agent=claude",
    "--agent=codex",
    "--agent=gemini",
    "--agent=copilot",
    "--agent=cursor",
];

#[test]
fn it_says_what_it_wrote_and_what_to_do_next() {
    let repo = Repo::unborn();
    assert_snapshot!(repo.checkrein(&["init", "--preset", "renovate"]).exits(0), @"
    wrote     checkrein.toml: 2 setup steps (tools, dependencies), 2 rules, 1 check (pnpm-check)
    wrote     .claude/settings.json: the hooks for Claude Code
    next      Read checkrein.toml, and try it with `checkrein doctor --try`. Commit checkrein.toml, .claude/settings.json.
              Start Claude Code at the repository's root: started in a subfolder, it loads no hooks.
    ");
    assert_eq!(repo.read("checkrein.toml"), PRESET);
}

#[test]
fn a_second_run_changes_nothing() {
    let repo = Repo::unborn();
    repo.write("go.mod", "").checkrein(&EVERY_AGENT).success();
    assert_snapshot!(repo.commit().checkrein(&EVERY_AGENT).exits(0), @"
    unchanged .claude/settings.json: the hooks for Claude Code
    unchanged .codex/hooks.json: the hooks for Codex
    unchanged .github/hooks/checkrein.json: the hooks for Copilot CLI
    unchanged .gemini/settings.json: the hooks for Gemini CLI
    unchanged .cursor/hooks.json: the hooks for Cursor
    kept      checkrein.toml (--force replaces it)
    ");
    repo.checkrein(&["init", "--force"]).success();
    assert_eq!(repo.sh("git status --porcelain"), "");
}

#[test]
fn only_force_overwrites_the_configuration() {
    let repo = Repo::with_defaults(LINT);
    assert_has(repo.checkrein(&["init", "--preset", "renovate"]).exits(0), &["--force"]);
    assert_eq!(repo.read("checkrein.toml"), LINT);
    repo.checkrein(&["init", "--preset", "renovate", "--force"]).success();
    assert_eq!(repo.read("checkrein.toml"), PRESET);
}

#[test]
fn a_dry_run_shows_the_changes_and_makes_none() {
    let repo = Repo::unborn();
    let output = repo.checkrein(&["init", "--preset", "renovate", "--dry-run"]).exits(0);
    assert_has(output, &["+base = \"origin/main\"", ".claude/settings.json", "+    \"Stop\": ["]);
    assert_eq!(repo.sh("git status --porcelain --ignored"), "");
    assert!(!repo.exists(".git/checkrein"));
}

#[test]
fn from_a_subfolder_it_writes_at_the_root() {
    let repo = Repo::unborn();
    repo.write("web/a.ts", "").at("web").checkrein(&["init"]).success();
    assert!(repo.exists("checkrein.toml") && repo.exists(".claude/settings.json"));
}

#[test]
fn uninstall_takes_out_what_init_and_the_hooks_put_in() {
    let repo = Repo::new(LINT);
    repo.write(".github/workflows/ci.yml", "").land().checkrein(&EVERY_AGENT).success();
    repo.start();
    repo.stop();
    assert_snapshot!(repo.checkrein(&["uninstall"]).exits(0), @"
    removed   the hooks in .claude/settings.json
    removed   the hooks in .codex/hooks.json
    removed   the hooks in .github/hooks/checkrein.json
    removed   the hooks in .gemini/settings.json
    removed   the hooks in .cursor/hooks.json
    removed   the passes and logs in .cache/checkrein
    removed   the sessions, records and journal in the git folder
    kept      checkrein.toml, which is yours to delete
    ");
    assert_eq!(repo.sh("git clean -ndx; git status --porcelain"), "");
    assert!(!repo.exists(".git/checkrein"));
    assert_has(repo.checkrein(&["uninstall"]).exits(0), &["nothing"]);
}

#[test]
fn uninstall_leaves_what_others_put_in_the_cache() {
    let repo = Repo::new(LINT);
    repo.write("a.txt", "edited").stop();
    repo.write(".cache/checkrein/coverage.json", "theirs").checkrein(&["uninstall"]).success();
    assert_eq!(repo.read(".cache/checkrein/coverage.json"), "theirs");
    assert!(!repo.exists(".cache/checkrein/fingerprint"));
    assert_eq!(repo.sh("git status --porcelain"), " M a.txt");
}
