//! `when`, `branches` and `action`, and the forms that a rule must not miss.

use serde_json::json;

use super::assert_verdicts;
use crate::support::{Repo, assert_has};

fn rule(keys: &str) -> Repo {
    Repo::new(&format!("[[deny]]\n{keys}\n"))
}

#[test]
fn when_gets_the_command_as_data_in_its_folder_and_only_after_a_match() {
    let when = r#"record "${PWD##*/}" "$CHECKREIN_COMMAND"; grep -q tool_input; test -e stop && echo Not here."#;
    let repo = rule(&format!("commands = ['make']\nreason = 'Why.'\nwhen = '''{when}'''"));
    repo.write("sub/stop", "").bash("ls $(record injected)").assert_silent();
    repo.assert_nothing_ran();
    repo.bash("make $(record injected)").assert_silent();
    assert_has(repo.bash("cd sub && make").denial(), &["Why. Not here."]);
    assert_eq!(repo.records(), ["my project make $(record injected)", "sub cd sub && make"]);
}

#[test]
fn a_when_that_cannot_answer_lifts_its_rule_and_is_told() {
    for (when, cause) in [("no-such-program", "exit status 127"), ("sleep 60", "timed out")] {
        let repo = rule(&format!("commands = ['**']\nwhen = '{when}'"));
        assert_has(repo.bash("ls; cat a").notice(), &["a rule was not applied", cause]);
    }
}

#[test]
fn when_gets_the_edited_file() {
    let repo = rule("edits = ['*.txt']\nwhen = 'grep -q GENERATED \"$CHECKREIN_FILE\"'");
    repo.write("sub/a.txt", "GENERATED").at("sub").before_edit("a.txt").denial();
    repo.bash("echo x > sub/a.txt").denial();
    repo.before_edit("b.txt").assert_silent();
}

#[test]
fn branches_follow_a_switch_a_refspec_and_the_upstream() {
    let repo = rule("commands = ['git commit', 'git push']\nbranches = ['main', 'rel/*']");
    let denied = [
        "git switch main && git commit",
        "git checkout -b rel/1/fix; git commit",
        "git checkout - && git push",
        "git push origin HEAD:refs/heads/main",
        "git push origin +main",
        "git push origin --delete main",
        "git push --all",
    ];
    let passing = [
        "git commit",
        "git push",
        "git checkout main -- a.txt && git commit",
        "git push origin main:other",
    ];
    assert_verdicts(&repo, &denied, &passing);
    repo.sh("git config branch.work.merge refs/heads/main; git config push.default upstream");
    assert_has(repo.bash("git push").denial(), &["on the branch `main`"]);
    repo.sh("git switch -q main");
    assert_verdicts(
        &repo,
        &["git commit", "git checkout a.txt; git commit"],
        &["git switch -c new && git commit && git push -u origin HEAD"],
    );
}

#[test]
fn ask_goes_to_the_user_or_is_denied_and_a_denial_outranks_it() {
    let repo = rule("commands = ['rm']\naction = 'ask'\n[[deny]]\ncommands = ['npm']");
    assert_eq!(repo.bash("rm a").json["hookSpecificOutput"]["permissionDecision"], "ask");
    assert_eq!(repo.checkrein(&["explain", "--json", "rm a"]).json()["verdict"], "ask");
    repo.bash("rm a; npm i").denial();
    let payload = repo.payload("codex/PreToolUse", json!({ "tool_input": { "command": "rm a" } }));
    assert_has(repo.hook("codex", &payload).denial(), &["cannot be asked"]);
}

#[test]
fn warn_lets_it_run_and_tells_the_agent_before_or_after() {
    let repo = rule("commands = ['rm']\naction = 'warn'\nreason = 'Prefer trash.'");
    let reply = repo.bash("rm a");
    assert!(reply.json["hookSpecificOutput"]["permissionDecision"].is_null());
    assert_has(reply.context(), &["Prefer trash."]);
    let gemini = |event| {
        let fields = json!({ "hook_event_name": event, "tool_input": { "command": "rm a" } });
        repo.hook("gemini", &repo.payload("gemini/BeforeTool", fields))
    };
    gemini("BeforeTool").assert_silent();
    assert_has(gemini("AfterTool").context(), &["Prefer trash."]);
    gemini("AfterTool").assert_silent();
}

#[test]
fn a_rule_sees_through_other_spellings() {
    let repo = rule(
        "commands = ['rm -rf .build**', 'timeout bun bd', 'kubectl delete --namespace prod', 'pytest e2e/**']",
    );
    repo.write("e2e/a.py", "").write("sub/a.py", "");
    let absolute = format!("pytest '{}'", repo.path("e2e/a.py").display());
    let denied = [
        "rm -rf ./.build",
        "timeout 600 bun bd",
        "kubectl --namespace=prod delete pod a",
        "kubectl delete pod a --namespace prod",
        "cd sub && pytest ../e2e",
        "pytest $PWD/e2e/a.py",
        &absolute,
    ];
    assert_verdicts(
        &repo,
        &denied,
        &["bun bd", "timeout 5 bun test", "kubectl delete pod prod --namespace dev", "pytest sub"],
    );
}

#[test]
fn protected_files_are_followed_through_more_commands() {
    let repo = rule("edits = ['gen/']\ninstead = 'make generate'");
    repo.write("gen/a", "").land();
    let denied = [
        r#"echo x > "$PWD/gen/a""#,
        "cd gen; echo x > $(pwd)/a",
        "echo x > gen/$name",
        "git rm -r gen",
        "git mv gen/a b",
        "git mv a.txt gen",
        r"find gen -type f -exec sed -i s/a/b/ {} \;",
        "make generate; rm -rf gen",
    ];
    let passing = [
        "rm -rf gen && make generate",
        "cd $(mktemp -d) && echo x > gen/a",
        "find . -name '*.tmp' -exec rm {} +",
        "git rm --cached gen/a",
    ];
    assert_verdicts(&repo, &denied, &passing);
}

#[test]
fn a_protected_file_that_changed_unseen_is_told_unless_its_generator_ran() {
    for checks in ["", crate::support::LINT] {
        let repo = rule(&format!("edits = ['gen/']\ninstead = 'make generate'\n{checks}"));
        repo.write("gen/a", "").write("gen/b", "").land().write("gen/b", "the user's").start();
        assert_has(
            repo.write("gen/a", "patched").stop().notice(),
            &["could not see: gen/a. Review"],
        );
        repo.stop().assert_silent();
        repo.bash("make generate").assert_silent();
        repo.write("gen/c", "made").stop().assert_silent();
    }
}
