//! `checkrein doctor`.

use insta::assert_snapshot;

use crate::support::{LINT, Repo, assert_has};

fn healthy() -> Repo {
    let setup = "[[setup]]\nname = 'tools'\nrun = 'cd . && record tools'\ninputs = ['a.txt']\n";
    let repo = Repo::new(&format!("base = 'origin/main'\n{setup}{LINT}"));
    repo.sh("checkrein init; checkrein setup");
    repo.records();
    repo
}

#[test]
fn a_healthy_repository_is_said_to_be_so() {
    let repo = healthy();
    assert_snapshot!(repo.checkrein(&["doctor"]).exits(0), @"
    ok        config: checkrein.toml is valid: 1 setup step, 0 rules, 1 check
    ok        binary: agents will run /scratch/bin/checkrein
    ok        claude: the hooks are registered in .claude/settings.json
    ok        base: changes are measured from [commit], the merge base with origin/main
    ok        programs: every step and check finds its programs
    ok        setup: `tools` is up to date

    The hooks are ready.
    ");
    repo.assert_nothing_ran();
}

#[test]
fn each_fault_is_found_and_comes_with_its_remedy() {
    let disable = r#"echo '{"disableAllHooks": true}' >"#;
    let edit = |script: &str| {
        format!("sed '{script}' .claude/settings.json > s; mv s .claude/settings.json")
    };
    for (fault, level, message, remedy) in [
        ("rm checkrein.toml".into(), "error", "no checkrein.toml", "checkrein init"),
        ("echo x >> checkrein.toml".into(), "error", "checkrein.toml:12", "Fix"),
        ("rm -r .claude".into(), "error", "registered with no agent", "checkrein init"),
        (edit("s/\"Stop\"/\"Stpo\"/"), "error", "entry for Stop", "checkrein init"),
        (edit("s/3600/5/"), "error", "entry for SessionStart", "checkrein init"),
        (edit("1d"), "error", "not valid JSON", "Fix the file"),
        (format!("{disable} .claude/settings.local.json"), "error", "disableAllHooks", "Remove"),
        (
            format!("mkdir ~/.claude; {disable} ~/.claude/settings.json"),
            "error",
            "disableAll",
            "Remove",
        ),
        ("echo .claude >> .gitignore".into(), "error", "git-ignored", "git add -f"),
        ("rm ../bin/checkrein".into(), "error", "not on PATH", "Install"),
        ("rm ../bin/lint".into(), "error", "check `lint` needs `lint`", "Install lint"),
        ("rm ../bin/record".into(), "error", "step `tools` needs `record`", "Install record"),
        ("git update-ref -d refs/remotes/origin/main".into(), "error", "does not resolve", "Fetch"),
        ("echo edited > a.txt".into(), "warning", "not up to date", "checkrein setup"),
    ] {
        let repo = healthy();
        repo.sh(&fault);
        let run = repo.run(env!("CARGO_BIN_EXE_checkrein"), &["doctor", "--json"]);
        let report = run.json();
        let mut findings = report["findings"].as_array().unwrap().iter();
        let finding =
            findings.find(|finding| finding["message"].as_str().unwrap().contains(message));
        let finding = finding.unwrap_or_else(|| panic!("{fault}: {run}"));
        assert_has(finding["remedy"].as_str().unwrap(), &[remedy]);
        assert_eq!(finding["level"], level, "{fault}");
        assert_eq!(
            (run.code, &report["ok"]),
            (i32::from(level == "error"), &(level != "error").into())
        );
    }
}

#[test]
fn init_fixes_an_entry_that_no_longer_works() {
    let repo = healthy();
    let registered = repo.read(".claude/settings.json");
    repo.write(".claude/settings.json", registered.replace("Bash|Monitor|PowerShell", "bash"));
    repo.checkrein(&["doctor"]).exits(1);
    repo.sh("checkrein init; checkrein doctor");
    assert_eq!(repo.read(".claude/settings.json").matches("exec checkrein hook").count(), 14);
}

#[test]
fn each_agent_is_told_its_trust_step() {
    for (agent, step) in [
        ("codex", "/hooks"),
        ("gemini", "GEMINI_CLI_TRUST_WORKSPACE"),
        ("copilot", "trust this folder"),
        ("cursor", "trust the workspace"),
    ] {
        let repo = Repo::new(LINT);
        assert_has(repo.checkrein(&["init", "--agent", agent]).exits(0), &[step]);
        // Only Codex's approvals can be read, so the others get no warning that would always stand.
        assert_eq!(repo.checkrein(&["doctor"]).exits(0).contains(step), agent == "codex");
    }
}

#[test]
fn it_is_not_ready_for_an_opencode_that_will_not_load_the_plugin() {
    let repo = Repo::new("");
    repo.sh("checkrein init --agent opencode");
    let doctor =
        |version: &str| repo.program("opencode", &format!("echo {version}")).checkrein(&["doctor"]);
    assert_has(doctor("1.17.0").exits(1), &["Update OpenCode"]);
    doctor("opencode v2.2.5").success();
    repo.sh("sed -i 's/^export default.*/export { server }/' .opencode/plugins/checkrein.js");
    assert_has(doctor("opencode v2.2.5").exits(1), &["OpenCode 2.2.5 does not load"]);
    doctor("1.17.0").success();
}
