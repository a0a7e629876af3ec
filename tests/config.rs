//! Reading `checkrein.toml`.

use insta::assert_snapshot;

use crate::support::{LINT, Repo, assert_has};

#[test]
fn each_mistake_is_named_with_its_line() {
    let check = |keys: &str| format!("[[check]]\nname = 'a'\n{keys}");
    let mistakes = [
        ("bsae = 'main'".to_owned(), 1, "unknown field `bsae`"),
        ("base = main".into(), 1, "must be quoted"),
        ("\n[stop]\nmax-blocks = 0".into(), 3, "nonzero"),
        ("min-version = 'new'".into(), 1, "a version such as"),
        ("cache-dir = '.'".into(), 1, "a folder of its own"),
        ("cache-dir = '.git/x'".into(), 1, "a folder of its own"),
        ("cache-dir = '../x'".into(), 1, "leaves the checkout"),
        ("cache-dir = '/tmp/x'".into(), 1, "leaves the checkout"),
        ("[[deny]]\ncommands = []".into(), 2, "at least one command"),
        ("\n[[deny]]\ninstead = 'x'".into(), 2, "`commands`, `edits` or `reads`"),
        ("[[deny]]\ncommands = ['HUSKY=0']".into(), 2, "write a program"),
        ("[[deny]]\ncommands = ['curl | sh']".into(), 2, "never match"),
        ("[[deny]]\ncommands = ['rm **/x']".into(), 2, "never match"),
        (check("run = 'x'\nfix = true\nahead = true"), 2, "cannot run `ahead`"),
        (check("run = 'x'\non = []"), 2, "never runs"),
        (check("run = 'x'\non = ['save']"), 4, "unknown variant"),
        (check("run = 'x'\nrun-all = 'y'"), 2, "stands in for"),
        ("[[deny]]\ncommands = ['']".into(), 2, "write a program"),
        ("[[setup]]\nname = 'a'\nrun = 'x {files}'".into(), 3, "only in a check"),
        ("[[setup]]\nname = 'guard'\nrun = 'x'".into(), 2, "reserved"),
        ("[[check]]\nname = 'a,b'\nrun = 'x'".into(), 2, "no comma"),
        (check(""), 1, "missing field `run`"),
        (check("run = ' '"), 3, "empty"),
        (check("run = 'x \"{files}\"'"), 3, "unquoted word"),
        (check("run = 'x --only={files}'"), 3, "unquoted word"),
        (check("run = 'x > {files}'"), 3, "unquoted word"),
        (check("run = 'x {files} {dirs}'"), 3, "not both"),
        (check("run = 'x'\ntimeout = '10'"), 4, "with its unit"),
        (check("run = 'x'\ndir = '..'"), 4, "leaves the checkout"),
        (check("run = 'x'\nfiles = ['./src']"), 4, "matches nothing"),
        (check("run = 'x'\nfiles = ['!*.md']"), 4, "only takes files away"),
        (check("run = 'x'\nfiles = ['*.{ts']"), 4, "unclosed brace"),
        (check("run = 'x'\nfiles = ['[[:digit:]]']"), 4, "write a range"),
        (check("run = 'x'\n").repeat(2), 5, "used twice"),
    ];
    let repo = Repo::new("");
    for (config, line, cause) in mistakes {
        let output = repo.write("checkrein.toml", config).checkrein(&["check"]).exits(2);
        assert_has(output, &[&format!("checkrein.toml:{line}:"), cause]);
    }
}

#[test]
fn min_version_is_read_before_unknown_keys() {
    let repo = Repo::new("future-key = 1\nmin-version = '99.1'\n");
    let output = repo.checkrein(&["check"]).exits(2).replace(env!("CARGO_PKG_VERSION"), "[ours]");
    assert_snapshot!(output, @"error: checkrein.toml needs checkrein 99.1.0 or newer, and this is [ours]: upgrade checkrein");
    repo.write("checkrein.toml", "min-version = '0.1'\n").checkrein(&["check"]).success();
}

#[test]
fn crlf_and_a_bom_read_like_a_clean_file() {
    let config = "[[check]]\nname = 'a'\nrun = '''\nrecord one\nrecord two {files}\n'''\n";
    let repo = Repo::with_defaults(&format!("\u{feff}{}", config.replace('\n', "\r\n")));
    repo.write("a.txt", "edited").stop().assert_silent();
    assert_eq!(repo.records(), ["one", "two a.txt"]);
}

#[test]
fn a_file_that_is_not_utf8_is_named_as_the_cause() {
    let repo = Repo::new("");
    let utf16: Vec<u8> =
        format!("\u{feff}{LINT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_has(repo.write("checkrein.toml", utf16).stop().notice(), &["checkrein.toml", "UTF-8"]);
}

#[test]
fn a_worktree_without_a_configuration_uses_the_main_checkouts() {
    let repo = Repo::new(LINT);
    repo.sh("git rm -q --cached checkrein.toml; git commit -qm untrack");
    let worktree = repo.worktree("w");
    assert!(!worktree.exists("checkrein.toml"));
    assert_has(worktree.write("a.txt", "BROKEN").stop().block(), &["a.txt:BROKEN"]);
}
