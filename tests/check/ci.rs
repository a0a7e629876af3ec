//! In CI, green means that something was checked.

use serde_json::{Value, json};

use super::check;
use crate::support::{LINT, Repo, assert_has};

fn on_github(repo: &Repo, event: Value) -> Repo {
    repo.home().write("event.json", event.to_string());
    let repo = repo.with_env("CI", "true").with_env("GITHUB_ACTIONS", "true");
    repo.with_env("GITHUB_EVENT_PATH", repo.home().path("event.json"))
}

#[test]
fn a_base_that_leaves_nothing_is_an_error_unless_the_event_names_another() {
    let repo = Repo::new(LINT).with_env("CI", "true");
    let before = repo.sh("git rev-parse HEAD");
    repo.write("a.txt", "BROKEN").land();
    for args in [&["check"][..], &["check", "--base", "origin/main", "--strict"]] {
        assert_has(repo.checkrein(args).exits(2), &["nothing would be checked"]);
        on_github(&repo, json!({ "before": "0".repeat(40) })).checkrein(args).exits(2);
        on_github(&repo, json!({ "before": before })).checkrein(args).exits(1);
    }
}

#[test]
fn a_pull_requests_base_comes_from_the_event_and_failures_are_annotated() {
    let repo = Repo::with_defaults(&check("lint", "! grep -Hn BROKEN {files}", ""));
    let base = repo.write("b.txt", "BROKEN").commit().sh("git rev-parse HEAD");
    repo.write("a,1.txt", "BROKEN 100%\n::stop-commands::x").commit();
    let said = on_github(&repo, json!({ "pull_request": { "base": { "sha": base } } }));
    let said = said.checkrein(&["check"]).exits(1);
    assert_has(&said, &["::error file=a%2C1.txt,line=1,title=checkrein%3A lint::BROKEN 100%25"]);
    assert!(!said.contains("b.txt"), "{said}");
}

#[test]
fn a_fixers_rewrite_fails_each_time() {
    let repo = Repo::new(&check("format", "sed -i s/ugly/tidy/ {files}", "fix = true"));
    let repo = repo.write("a.txt", "ugly").commit().with_env("CI", "true");
    assert_has(repo.checkrein(&["check"]).exits(1), &["had to rewrite", "a.txt"]);
    assert_eq!(repo.checkrein(&["check", "--json"]).json()["ok"], false);
    repo.commit().checkrein(&["check"]).success();
}

#[test]
fn a_check_that_cannot_see_or_no_check_at_all_is_not_green() {
    let missing = check("test", "no-such-tool", "only-new = true");
    for (config, code) in [(missing.as_str(), 1), ("", 2)] {
        let repo = Repo::new(config).with_env("CI", "true");
        repo.write("a.txt", "edited").commit().checkrein(&["check"]).exits(code);
    }
}

#[test]
fn an_agent_in_a_job_has_its_edits_checked() {
    let repo = Repo::with_defaults(LINT).with_env("CI", "true");
    repo.write("a.txt", "fine").commit().start();
    assert_has(repo.write("b.txt", "BROKEN").checkrein(&["check"]).exits(1), &["b.txt:BROKEN"]);
}

#[test]
fn each_service_names_its_base_and_none_is_green_on_nothing() {
    let repo = Repo::with_defaults(LINT);
    assert_has(
        repo.with_env("TF_BUILD", "True").checkrein(&["check"]).exits(2),
        &["nothing would be checked"],
    );
    repo.write("b.txt", "BROKEN").commit().sh("git update-ref refs/remotes/origin/next HEAD");
    let target = repo.sh("git rev-parse HEAD");
    let job = repo.write("a.txt", "fine").commit().with_env("CI", "true");
    job.checkrein(&["check"]).exits(1);
    for (name, value) in [
        ("SYSTEM_PULLREQUEST_TARGETBRANCH", "refs/heads/next"),
        ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", &target),
    ] {
        job.with_env(name, value).checkrein(&["check"]).success();
    }
    let event = serde_json::json!({ "pull_request": { "head": { "sha": target }, "base": { "sha": repo.sh("git checkout -q main; git rev-parse HEAD") } } });
    let job = job
        .with_env("GITHUB_EVENT_NAME", "pull_request_target")
        .with_env("GITHUB_EVENT_PATH", repo.home().write("event", event.to_string()).path("event"));
    assert_has(job.checkrein(&["check"]).exits(2), &["lacks the pull request"]);
}
