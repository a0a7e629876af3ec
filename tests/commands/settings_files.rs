//! Agents' settings files belong to their users.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::{LINT, Repo, assert_has};

const FILE: &str = ".claude/settings.json";
const THEIRS: &str = r#"{
	// Ours, and in this order.
	"permissions": { "allow": ["Bash(ls)"] },
	"hooks": {
		"Stop": [
			{ "hooks": [{ "type": "command", "command": "./notify.sh" }] }
		]
	},
	"env": { "Z": "1", "A": "\u00e9" }
}
"#;

fn with_settings(text: impl AsRef<[u8]>) -> Repo {
    let repo = Repo::new(LINT);
    repo.write(FILE, text).land();
    repo
}

#[test]
fn other_hooks_order_and_formatting_survive_init_and_uninstall() {
    let crlf = THEIRS.replace('\n', "\r\n");
    for original in [THEIRS.to_owned(), format!("\u{feff}{crlf}"), crlf] {
        let repo = with_settings(&original);
        repo.checkrein(&["init"]).success();
        let merged = repo.read(FILE);
        let mut lines = merged.lines().map(|line| line.trim_end_matches(','));
        for line in original.lines().map(|line| line.trim_end_matches(',')) {
            assert!(lines.any(|kept| kept == line), "{line:?} is lost or moved in:\n{merged}");
        }
        assert!(!merged.contains("\n "), "tabs are kept:\n{merged}");
        assert_eq!(
            merged.matches("\r\n").count() == merged.matches('\n').count(),
            original.contains('\r')
        );
        assert_has(repo.checkrein(&["doctor"]).stdout, &["the hooks are registered"]);

        // A teammate's clone has no record of what the file was.
        repo.sh("rm -r .git/checkrein; checkrein uninstall");
        assert_eq!(repo.read(FILE), original);
    }
}

#[test]
fn syntax_that_the_agent_cannot_read_is_named() {
    for (text, cause) in [(THEIRS, "has a comment,"), ("{\"a\": [1,]}", "has a trailing comma,")] {
        let repo = with_settings(text);
        assert_has(repo.checkrein(&["init"]).success(), &["warning", cause]);
        assert_has(repo.checkrein(&["doctor"]).exits(1), &[cause, "Save it as plain JSON"]);
    }
    with_settings("\u{feff}{\r\n\"a\": \"// x,]\"}").sh("checkrein init; checkrein doctor");
}

#[test]
fn uninstall_restores_even_an_empty_or_compact_file() {
    for original in ["", "{}", r#"{"hooks":{"Stop":[]},"model":"x"}"#] {
        let repo = with_settings(original);
        repo.sh("checkrein init; checkrein doctor; checkrein uninstall");
        assert_eq!(repo.read(FILE), original);
    }
}

#[test]
fn uninstall_keeps_what_was_added_after_init() {
    let repo = Repo::new(LINT);
    repo.checkrein(&["init"]).success();
    repo.write(FILE, repo.read(FILE).replacen("{\n", "{\n  \"model\": \"x\",\n", 1));
    repo.checkrein(&["uninstall"]).success();
    assert_eq!(repo.read(FILE), "{\n  \"model\": \"x\"\n}\n");
}

#[test]
fn a_file_that_cannot_be_understood_stops_init_before_any_edit() {
    let files: [&[u8]; 5] =
        [b"{\"a\": ", b"[]", b"{\"hooks\": []}", b"{\"hooks\": {\"Stop\": 1}}", b"\xff\xfe{\0}\0"];
    for original in files {
        let repo = Repo::unborn();
        let output = repo.write(FILE, original).checkrein(&["init"]).exits(2);
        assert_has(output, &[FILE, "left untouched"]);
        assert_eq!(fs::read(repo.path(FILE)).unwrap(), original);
        assert!(!repo.exists("checkrein.toml"));
    }
}

#[test]
fn a_link_and_a_mode_are_kept() {
    let repo = Repo::new(LINT);
    repo.write("shared.json", "{}").sh("chmod 640 shared.json; mkdir .claude");
    repo.sh("ln -s ../shared.json .claude/settings.json; checkrein init");
    assert!(repo.path(FILE).is_symlink());
    assert_has(repo.read("shared.json"), &["checkrein hook"]);
    assert_eq!(fs::metadata(repo.path(FILE)).unwrap().mode() & 0o777, 0o640);
}

#[test]
fn a_users_own_call_of_checkrein_is_neither_doubled_nor_removed() {
    let own = THEIRS.replace("./notify.sh", "mise exec -- checkrein hook");
    let repo = with_settings(&own);
    repo.checkrein(&["init"]).success();
    assert_eq!(repo.read(FILE).matches("exec checkrein hook").count(), 13);
    repo.checkrein(&["uninstall"]).success();
    assert_eq!(repo.read(FILE), own);
}
