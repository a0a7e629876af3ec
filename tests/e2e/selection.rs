//! Test selection with the real Cargo.

use super::with_tools;
use crate::check::check;
use crate::support::{Repo, assert_has};

#[test]
fn cargo_tests_the_changed_packages_and_their_dependents() {
    let config =
        check("test", "cargo test --offline --workspace", "env = { CHECKREIN_SELECT = 'cargo' }");
    let repo = with_tools(&Repo::new(&config));
    repo.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['sums', 'app', 'other']\n[patch.crates-io]\nsums.path = 'sums'\n")
        .write(".gitignore", "/target\nCargo.lock\n");
    for (name, needs, code) in [
        ("sums", "", "pub const ONE: u8 = 1;"),
        ("app", "sums = '0'", "#[test] fn one() { assert_eq!(sums::ONE, 1) }"),
        ("other", "", "compile_error!(\"not selected\");"),
    ] {
        repo.write(
            format!("{name}/Cargo.toml"),
            format!("[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n{needs}"),
        );
        repo.write(format!("{name}/src/lib.rs"), code);
    }
    repo.land().write("sums/src/lib.rs", "pub const ONE: u8 = 2 - 1;");
    repo.sh("echo '# About' | tee -a app/Cargo.toml > app/README.md");
    assert_has(repo.checkrein(&["check", "--dry-run"]).success(), &["dependents: sums, app"]);
    repo.stop().assert_silent();
    assert_has(
        repo.write("sums/src/lib.rs", "pub const ONE: u8 = 2;").stop().block(),
        &["left: 2"],
    );
}

#[test]
fn a_member_is_selected_though_a_dependency_has_its_name() {
    let config =
        check("test", "cargo test --offline --workspace", "env = { CHECKREIN_SELECT = 'cargo' }");
    let repo = with_tools(&Repo::new(&config));
    let package = |name: &str, version: u8, needs: &str| {
        format!("[package]\nname = '{name}'\nversion = '{version}.0.0'\n[dependencies]\n{needs}")
    };
    repo.write(
        "Cargo.toml",
        "[workspace]\nresolver = '3'\nmembers = ['sums', 'other']\nexclude = ['old']\n",
    );
    repo.write("old/Cargo.toml", package("sums", 1, ""))
        .write("sums/Cargo.toml", package("sums", 2, ""));
    repo.write("other/Cargo.toml", package("other", 1, "sums.path = '../old'"));
    for folder in ["old", "sums", "other"] {
        repo.write(format!("{folder}/src/lib.rs"), "");
    }
    repo.write(".gitignore", "/target\nCargo.lock\n").land();
    assert_has(
        repo.write("sums/src/lib.rs", "#[test] fn one() { panic!(\"seen\") }").stop().block(),
        &["seen"],
    );
}
