//! `path-from`: tools reach later steps, checks and the agent's shell.

use super::{project, ran_at_start, step};
use crate::check::check;
use crate::support::{Repo, assert_has};

const FOLDER: &str = "it's $my `tools`";

/// `tool` exists only in the folder that `~/paths` names.
fn with_tool(first_step: &str) -> Repo {
    let tools = step(
        "tools",
        first_step,
        "optional = true\ninputs = ['lock.json']\npath-from = 'cat ~/paths'",
    );
    let later = step("later", "tool step", "inputs = ['lock.json']");
    let repo = project(&[tools, later, check("a", "tool check", "")].concat());
    let home = repo.home();
    home.script(format!("{FOLDER}/tool"), r#"record tool "$@""#);
    home.write("paths", format!("{}\r\n\n", home.path(FOLDER).display()));
    repo.with_env("CLAUDE_ENV_FILE", home.path("env"))
}

#[test]
fn later_steps_checks_and_the_agents_shell_find_the_tool() {
    let repo = with_tool("true");
    assert_eq!(ran_at_start(&repo), ["tool step"]);
    repo.write("a.txt", "edited").stop().assert_silent();
    repo.sh(". ~/env; tool shell");
    assert_eq!(repo.records(), ["tool check", "tool shell"]);
}

#[test]
fn a_check_finds_the_tool_where_setup_never_ran() {
    let repo = with_tool("true");
    repo.write("a.txt", "edited").checkrein(&["check"]).success();
    assert_eq!(repo.records(), ["tool check"]);
}

#[test]
fn the_shell_file_keeps_others_lines_and_does_not_pile_up() {
    let repo = with_tool("true");
    repo.home().write("env", "export THEIRS=1");
    repo.start();
    let once = repo.home().read("env");
    for _ in 0..4 {
        repo.send("SessionStart-compact");
    }
    assert_eq!(repo.home().read("env"), once);
    let expected =
        format!("1 {}:{}", repo.home().path(FOLDER).display(), repo.top.join("bin").display());
    assert_eq!(repo.sh(r#". ~/env; echo "$THEIRS $PATH""#), expected);
}

#[test]
fn the_emptied_file_of_a_cd_is_filled_again() {
    let repo = with_tool("true");
    repo.start();
    repo.home().write("env", "");
    repo.send("CwdChanged").assert_silent();
    repo.sh(". ~/env; tool");
}

#[test]
fn path_from_runs_even_when_its_optional_step_failed() {
    let repo = with_tool("false");
    assert_has(repo.start().notice(), &["`tools` failed"]);
    assert_eq!(repo.records(), ["tool step"]);
}

#[test]
fn a_failing_path_from_is_a_warning() {
    let repo = project(
        &(step("a", "true", "path-from = 'echo oops >&2; false'") + &step("b", "record b", "")),
    );
    assert_has(repo.start().notice(), &["path-from", "oops"]);
    assert_eq!(repo.records(), ["b"]);
    repo.prompt("go").assert_silent();
}

#[test]
fn a_vanished_tool_folder_runs_its_step_and_a_new_path_the_later_ones() {
    let repo = with_tool("record tools");
    repo.start();
    repo.home().sh("mv it* moved; echo \"$PWD/moved\" > paths");
    assert_eq!(ran_at_start(&repo), ["tools", "tool step"]);
}
