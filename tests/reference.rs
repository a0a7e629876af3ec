//! The behaviour of Renovate's own hooks, which the `renovate` preset keeps.

use insta::assert_snapshot;

use crate::support::{Repo, assert_has, assert_lacks};

const INSTALL: &str = "pnpm install --config.confirmModulesPurge=false";
const CHECK: &str = "pnpm check --all --coverage-dir=.cache/stop-hook/coverage";
const PNPM: &str = r#"record pnpm "$@"
case $1 in
  install) test ! -e "$HOME/offline" || { echo 'ERR_PNPM_META_FETCH_FAIL'; exit 1; }; mkdir -p node_modules ;;
  check) shift 3; ! grep -H BROKEN "$@" ;;
esac"#;

fn project() -> Repo {
    let repo = Repo::new("");
    repo.checkrein(&["init", "--preset", "renovate", "--force"]).success();
    repo.write("pnpm-lock.yaml", "").write("mise.toml", "").land();
    repo.program("mise", r#"record mise "$@""#).program("pnpm", PNPM);
    repo
}

#[test]
fn r1_mise_installs_first_at_every_kind_of_start() {
    for source in ["startup", "resume", "clear", "compact"] {
        let repo = project();
        repo.send(&format!("SessionStart-{source}")).assert_silent();
        assert_eq!(repo.records(), ["mise install", "mise bin-paths", INSTALL], "{source}");
    }
}

#[test]
fn r1_a_failing_mise_is_a_warning_and_setup_goes_on() {
    let repo = project();
    repo.program("mise", r#"test "$1" = bin-paths || { echo 'config is not trusted'; exit 1; }"#);
    let reply = repo.start();
    assert_snapshot!(reply.notice(), @"
    checkrein: Optional setup step `tools` failed (exit status 1).
    $ mise install
    config is not trusted
    Full log: /project/.cache/stop-hook/logs/setup-tools.log
    Retry with `checkrein setup`.
    ");
    assert!(reply.json["hookSpecificOutput"].is_null());
    assert_eq!(repo.records(), [INSTALL]);
    repo.prompt("go").assert_silent();
}

#[test]
fn r1_an_absent_mise_is_one_warning_and_setup_goes_on() {
    let repo = project();
    repo.sh("rm ../bin/mise");
    let notice = repo.start().notice();
    assert_has(&notice, &["`tools` failed", "a program was not found"]);
    assert_lacks(&notice, &["path-from"]);
    assert_eq!(repo.records(), [INSTALL]);
    repo.prompt("go").assert_silent();
}

#[test]
fn r2_a_failing_install_blocks_the_session() {
    let repo = project();
    repo.home().write("offline", "");
    assert_has(repo.start().context(), &["ERR_PNPM_META_FETCH_FAIL", "checkrein setup"]);
    assert_snapshot!(repo.prompt("go").block(), @"
    checkrein: Setup step `dependencies` failed (exit status 1).
    $ pnpm install --config.confirmModulesPurge=false
    ERR_PNPM_META_FETCH_FAIL
    Full log: /project/.cache/stop-hook/logs/setup-dependencies.log
    Fix it and send the prompt again, or retry with `checkrein setup`. To go on without it, put [skip setup] in your prompt.
    ");
}

#[test]
fn r3_a_worktree_and_a_subfolder_get_the_same_steps() {
    let repo = project();
    repo.write("tools/docs/pnpm-lock.yaml", "").land().start();
    repo.records();

    let worktree = repo.worktree("w");
    worktree.send("PostToolUse-EnterWorktree").assert_silent();
    assert_eq!(repo.records(), ["mise install", "mise bin-paths", INSTALL]);
    assert!(worktree.exists("node_modules"));

    repo.at("tools/docs").send("CwdChanged").assert_silent();
    assert_eq!(repo.records(), [INSTALL]);
    assert!(repo.exists("tools/docs/node_modules"));
}

#[test]
fn r4_rivals_are_denied_and_the_denial_names_the_right_tool() {
    let repo = project();
    let denials = ["npm install", "npx cowsay hi", "yarn add zod", "jest --ci"];
    assert_snapshot!(denials.map(|command| repo.bash(command).denial()).join("\n"), @"
    This repository does not allow `npm`. Run `pnpm install` instead of `npm install`.
    This repository does not allow `npx`. Run `pnpm dlx cowsay hi` instead of `npx cowsay hi`.
    This repository does not allow `yarn`. Run `pnpm add zod` instead of `yarn add zod`.
    This repository does not allow `jest`. Use `pnpm vitest` instead.
    ");
    repo.bash("pnpm vitest").assert_silent();
}

#[test]
fn r5_r8_the_check_gets_every_change_since_the_merge_base() {
    let repo = project();
    repo.start();
    repo.write("committed.ts", "").commit().write("staged.ts", "").sh("git add staged.ts");
    repo.write("a.txt", "edited").write("lib/untracked.ts", "").write("x.ignored", "").records();
    repo.stop().assert_silent();
    assert_eq!(repo.records(), [format!("{CHECK} a.txt committed.ts lib/untracked.ts staged.ts")]);
}

#[test]
fn r6_a_failure_blocks_with_the_output() {
    let repo = project();
    repo.write("a.txt", "BROKEN\n");
    assert_snapshot!(repo.stop().block(), @"
    Check `pnpm-check` failed (exit status 1).
    $ pnpm check --all --coverage-dir=.cache/stop-hook/coverage {files}
    a.txt:BROKEN
    Full log: /project/.cache/stop-hook/logs/check-pnpm-check.log

    Fix this before you finish; `checkrein check` runs the checks again. If your work is not the cause, the user wants this failure, or you are waiting for their answer, say so and stop. Either way, end with your whole answer again.
    ");
}

#[test]
fn r6_long_output_keeps_its_start_and_its_end() {
    let repo = project();
    let lines: String = (0..5000).map(|number| format!("BROKEN line {number}.\n")).collect();
    let reason = repo.write("a.txt", lines).stop().block();
    assert_has(&reason, &["line 0.\n", "lines left out", "line 4999.\n"]);
    assert_lacks(&reason, &["line 2500."]);
}

#[test]
fn r7_it_blocks_once() {
    let repo = project();
    repo.write("a.txt", "BROKEN\n").stop().block();
    repo.write("a.txt", "still BROKEN\n").records();
    assert!(!repo.stop_again().is_block());
    repo.assert_nothing_ran();
}

#[test]
fn r9_a_pass_is_stored_and_a_failure_is_not() {
    const FINGERPRINT: &str = ".cache/stop-hook/fingerprint";
    let repo = project();
    repo.start();
    repo.write("a.txt", "BROKEN\n").stop().block();
    assert!(!repo.exists(FINGERPRINT));
    repo.stop().block();

    repo.write("a.txt", "fixed\n").stop().assert_silent();
    assert!(repo.exists(FINGERPRINT));
    repo.records();
    repo.stop().assert_silent();
    repo.assert_nothing_ran();
    assert_eq!(repo.sh("git status --porcelain"), " M a.txt", "the cache hides itself");

    repo.sh("rm b.txt");
    repo.stop().assert_silent();
    assert_eq!(repo.records(), [format!("{CHECK} a.txt")]);
}
