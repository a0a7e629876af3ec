//! A failure that was hidden and not fixed is told to the user.

use super::check;
use crate::support::{Repo, assert_has};

fn blocked() -> Repo {
    let run = "test -e rules.conf || ! grep -v -e ts-ignore -e mark.skip a.txt | grep BROKEN";
    let repo = Repo::new(&(check("lint", run, "inputs = ['*.conf']") + "[stop]\nmax-blocks = 3"));
    repo.write("b.txt", "x # noqa\n").land().write("a.txt", "BROKEN\n").stop().block();
    repo
}

#[test]
fn a_suppression_or_a_skip_is_told_once() {
    for (file, text, cause) in [
        ("a.txt", "BROKEN // @ts-ignore\n", "a.txt has a new `@ts-ignore`"),
        ("a.txt", "@pytest.mark.skip BROKEN\n", "`mark.skip`"),
    ] {
        let repo = blocked();
        assert_has(
            repo.write(file, text).stop_again().notice(),
            &["the checks now see less", cause],
        );
        repo.stop().assert_silent();
    }
}

#[test]
fn a_real_repair_beside_an_old_suppression_is_not() {
    blocked().write("a.txt", "fixed\n").write("b.txt", "y # noqa\n").stop_again().assert_silent();
}

#[test]
fn tests_that_were_deleted_or_skipped_are_named_at_the_first_stop() {
    let python = "def test_a():\n    assert a\n    assert b\n\n\ndef test_b():\n    assert c\n";
    let script = "describe('x', () => {\n  it('adds up', () => {\n    expect(1)\n  })\n})\n";
    let rust = "#[test]\nfn adds() {\n    assert!(a);\n}\n";
    let go = "func TestAdd(t *testing.T) {\n\tt.Fatal(1)\n}\n";
    for (file, text, old, new, said) in [
        ("test_a.py", python, "\n\ndef test_b():\n    assert c\n", "", "deleted: test_b"),
        ("test_a.py", python, "def test_b", "@pytest.mark.skip\ndef test_b", "skipped: test_b"),
        ("a.spec.ts", script, " it(", " it.skip(", "skipped: adds up"),
        ("a.spec.ts", script, script, "", "deleted: adds up"),
        ("lib.rs", rust, "fn", "#[ignore]\nfn", "skipped: adds"),
        ("lib.rs", rust, rust, "\n", "deleted: adds"),
        ("a_test.go", go, "{\n", "{\n\tt.Skip()\n", "skipped: TestAdd"),
        ("test_a.py", python, "test_b", "test_renamed", ""),
        ("test_a.py", python, "def test_b", "def test_new():\n    pass\n\n\ndef test_b", ""),
    ] {
        let repo = Repo::new(&check("test", "true", ""));
        repo.write(file, text).land().start();
        let reply = repo.write(file, text.replace(old, new)).stop();
        if said.is_empty() {
            reply.assert_silent()
        } else {
            assert_has(reply.notice(), &[said])
        }
        repo.stop().assert_silent();
        let in_ci = repo.commit().with_env("CI", "true").checkrein(&["check"]).success();
        assert_eq!(in_ci.contains("see less"), !said.is_empty(), "{in_ci}");
    }
}
#[test]
fn settings_that_turn_the_hooks_off_are_told() {
    let repo = Repo::new(&check("test", "true", ""));
    repo.start();
    repo.write(".claude/settings.local.json", r#"{ "disableAllHooks": true }"#);
    assert_has(repo.stop().notice(), &["disableAllHooks", "settings.local.json"]);
}
