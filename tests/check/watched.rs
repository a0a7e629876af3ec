//! The agent's own run of a check counts, and watching it changes nothing.

use super::check;
use crate::support::{Repo, Run, assert_has, seeds};

const SUITE: &str = r#"record suite "$@"; ! grep -H BROKEN a.txt"#;

fn begun(run: &str, keys: &str) -> Repo {
    let repo = Repo::with_defaults(&check("test", run, keys));
    let repo = repo.with_env("CLAUDE_ENV_FILE", repo.top.join("home/env"));
    let scripts = r#"{ "scripts": { "test": "tsc", "both": "tsc && true" } }"#;
    repo.program("tsc", SUITE).program("npm", "tsc").write("package.json", scripts).land();
    assert_has(repo.start().context(), &["`checkrein check` is the cheapest way"]);
    repo.prompt("go");
    repo.write("a.txt", "changed\n");
    repo
}

/// As Claude Code runs a command.
fn run(repo: &Repo, command: &str) -> Run {
    repo.bash(command).assert_silent();
    in_shell(repo, r#". "$CLAUDE_ENV_FILE"; eval "$0""#, command)
}

fn in_shell(repo: &Repo, script: &str, command: &str) -> Run {
    Run::of(repo.command("bash").args(["-c", script, command]), b"one\ntwo\n", &repo.top)
}

fn counts(check: &str, keys: &str, command: &str) -> bool {
    let repo = begun(check, keys);
    run(&repo, command);
    repo.records();
    repo.stop().assert_silent();
    repo.records().is_empty()
}

#[test]
fn the_same_work_counts_however_it_is_started() {
    let pairs = [
        ("tsc", "tsc --pretty 2>&1 | head -n 5"),
        ("tsc", "cd . && tsc && echo done"),
        ("tsc", "npm test"),
        ("npm test", "npm run -s test"),
        ("npm run both", "npm run both"),
    ];
    for (check, command) in pairs {
        assert!(counts(check, "", command), "{command}");
    }
}

#[test]
fn any_doubt_leaves_the_check_to_the_stop() {
    let commands = [
        "tsc one.ts",
        "STRICT=no tsc",
        "tsc; echo more >> a.txt",
        "echo other > a.txt; tsc; echo changed > a.txt",
        "mkdir sub; cd sub; tsc",
        "tsc & wait",
        "npm run both",
        "npm test --workspace one",
        "mkdir -p ~/own; cp /bin/true ~/own/tsc; PATH=~/own:$PATH; tsc",
    ];
    for command in commands {
        assert!(!counts("tsc", "", command), "{command}");
    }
    assert!(!counts("tsc", "env = { STRICT = 'yes' }\n", "tsc"));
    assert!(!counts("tsc", "cache = false\n", "tsc"));
}

#[test]
fn a_pipe_hides_no_failure_and_a_write_during_the_run_voids_it() {
    let repo = begun("tsc", "");
    run(repo.write("a.txt", "BROKEN\n"), "tsc | head -n 1; true").success();
    assert_has(repo.stop().block(), &["a.txt:BROKEN"]);
    repo.program(
        "tsc",
        &format!("test -e ~/once || {{ touch ~/once; echo BROKEN > a.txt; exit; }}; {SUITE}"),
    );
    run(&repo, "tsc").success();
    assert_has(
        repo.write("b.txt", "more\n").checkrein(&["check", "--strict"]).to_string(),
        &["a.txt:BROKEN"],
    );
}

#[test]
fn a_watched_command_does_what_the_unwatched_one_does() {
    let bodies = [
        "exit 0",
        "exit 3",
        "cat",
        "echo out; echo err >&2; exit 1",
        r#"printf '<%s>' "$@""#,
        "kill -s PIPE $$",
        "env | grep -i checkrein_ | grep -v RUNNING",
        "umask; trap",
    ];
    let forms = [
        "@",
        "@ 2>&1 | sed -n 1p; echo ${PIPESTATUS[*]}",
        "@ && echo yes || echo no $?",
        "set -e; @; echo after",
        "set -uo pipefail; echo piped | @; echo $?",
        "x=$(@); echo \"$? $x\"",
        "! @; echo $?; cat",
        "type tsc; @",
        "(@) >/dev/null; echo $?",
    ];
    let repo = begun("tsc", "");
    for seed in seeds(40) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let call = format!("tsc {}", rng.choice(["", "--pretty", "'a b' '' '$(x)'"]).unwrap());
        let command = rng.choice(forms).unwrap().replace('@', &call);
        repo.program("tsc", rng.choice(bodies).unwrap());
        let [watched, plain] = [run(&repo, &command), in_shell(&repo, r#"eval "$0""#, &command)];
        assert_eq!(watched.to_string(), plain.to_string(), "seed {seed}: {command}");
    }
}

#[test]
fn a_fault_of_ours_lets_the_command_run_unwatched() {
    let repo = begun("tsc", "");
    repo.bash("tsc");
    repo.sh("rm -r .git/checkrein/sessions; echo nonsense > checkrein.toml");
    assert_eq!(in_shell(&repo, r#". "$CLAUDE_ENV_FILE"; eval "$0""#, "tsc").success(), "");
    assert_eq!(repo.records(), ["suite"]);
}
