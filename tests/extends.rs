//! Shared configuration files.

use crate::check::check;
use crate::support::{LINT, Repo, assert_has};

#[test]
fn shared_entries_come_first_and_a_later_name_replaces() {
    let repo = Repo::new(&format!("extends = ['team/a.toml']\n{}", check("two", "record own", "")));
    repo.write(
        "team/a.toml",
        format!("\u{feff}extends = ['b.toml']\r\n{}", check("two", "record shared", "")),
    );
    repo.write("team/b.toml", "[[deny]]\ncommands = ['npm']\n").land();
    repo.bash("npm i").denial();
    repo.write("a.txt", "edited").stop().assert_silent();
    assert_eq!(repo.records(), ["own"]);
}

#[test]
fn a_changed_shared_check_runs_again() {
    let repo = Repo::new("extends = ['node_modules/team.toml']");
    for word in ["one", "two"] {
        repo.write("node_modules/team.toml", check("c", &format!("record {word}"), ""));
        repo.write("a.txt", "edited").sh("checkrein check; checkrein check");
        assert_eq!(repo.records(), [word]);
    }
}

#[test]
fn an_error_names_its_file_and_line_and_a_cycle_is_refused() {
    let repo = Repo::new("extends = ['team/a.toml']");
    for (text, words) in
        [("\nbogus = 1", "unknown field"), ("\nextends = ['../checkrein.toml']", "cycle")]
    {
        assert_has(
            repo.write("team/a.toml", text).checkrein(&["check"]).exits(2),
            &["team/a.toml:2:", words],
        );
    }
}

#[test]
fn a_missing_file_is_told_and_setup_may_install_it() {
    let step =
        "[[setup]]\nname = 's'\nrun = 'mkdir -p node_modules; cp ~/team.toml node_modules || true'";
    let repo = Repo::new(&format!(
        "extends = ['node_modules/team.toml']\n{step}\n[[deny]]\ncommands = ['npm']"
    ));
    assert_has(repo.start().notice(), &["node_modules/team.toml, which is missing"]);
    repo.bash("npm i").denial();
    let repo = repo.in_session("next");
    repo.home()
        .write("team.toml", format!("[[setup]]\nname = 'more'\nrun = 'record more'\n{LINT}"));
    repo.start().assert_silent();
    assert_eq!(repo.records(), ["more"]);
    let reply = repo.write("a.txt", "BROKEN").stop();
    assert!(reply.is_block() && reply.json["systemMessage"].is_null());
}
