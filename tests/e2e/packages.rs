//! Each package is installed outside the checkout, and then plays a session.

use std::fs;

use super::{SOURCE, tools, with_tools};
use crate::support::{LINT, Reply, Repo, Run, assert_has};

/// A repository with no checkrein, and a commit of this source tree in `~/source`.
fn machine() -> Repo {
    let config = format!(
        "[[setup]]\nname = 's'\nrun = 'record setup'\n[[deny]]\ncommands = ['npm']\n{LINT}"
    );
    let repo = with_tools(&Repo::new(&config)).with_env("SOURCE", SOURCE);
    repo.sh(r#"rm ../bin/checkrein; mkdir ~/source
        git -c safe.directory='*' -C "$SOURCE" ls-files -z --cached --others --exclude-standard |
            tar -C "$SOURCE" --null --ignore-failed-read -T - -c | tar -C ~/source -x
        cd ~/source; git init -q; git add -A; git commit -qm source"#);
    // Compiled dependencies are kept between these tests, which would otherwise take many minutes.
    let repo = repo.with_env("CARGO_HOME", tools().join("cargo-home"));
    repo.with_env("CARGO_TARGET_DIR", tools().join("build"))
}

/// Plays a session with the `checkrein` in `~/FOLDER`, which must be native code.
fn play_session(repo: &Repo, folder: &str) {
    let binary = repo.home().path(folder).join("checkrein");
    assert!(fs::read(&binary).unwrap().starts_with(b"\x7fELF"), "{folder} holds a wrapper");
    repo.run("ln", &["-sf", binary.to_str().unwrap(), "../bin/checkrein"]).success();
    let repo = repo.with_env("PATH", repo.top.join("bin")).in_session(folder);
    repo.sh("rm -rf .cache; checkrein init; checkrein doctor");
    repo.start().assert_silent();
    assert_eq!(repo.records(), ["setup"]);
    repo.bash("npm i").denial();
    assert_has(repo.write("a.txt", "BROKEN").stop().block(), &["a.txt:BROKEN"]);
    repo.write("a.txt", "fixed").stop().assert_silent();
    repo.records();
}

#[test]
fn cargo_installs_it_from_git_and_from_the_crate_archive() {
    // These show that nothing is missing from either source, for which an unoptimised build will do.
    let repo = machine();
    repo.sh(r#"cargo install --debug --locked --git "file://$HOME/source" --root ~/git checkrein"#);
    play_session(&repo, "git/bin");

    repo.sh(r#"cd ~/source; rm -f "$CARGO_TARGET_DIR"/package/*.crate; cargo package --locked --no-verify
        cd; tar -xf "$CARGO_TARGET_DIR"/package/checkrein-*.crate
        cargo install --debug --locked --path checkrein-* --root ~/crate"#);
    play_session(&repo, "crate/bin");
}

#[test]
fn uv_pipx_and_npm_install_the_static_build() {
    let repo = machine();
    repo.sh(r#"cd; source/packaging/build "" ~/dist
        UV_TOOL_BIN_DIR=~/uv uv tool install --offline dist/*.whl
        PIPX_BIN_DIR=~/pipx pipx install dist/*.whl
        npm install --global --offline --ignore-scripts --prefix ~/npm ./dist/*.tgz"#);
    assert_has(repo.sh("ldd ~/npm/bin/checkrein 2>&1 || true"), &["statically linked"]);
    for folder in ["uv", "pipx", "npm/bin"] {
        play_session(&repo, folder);
    }
    play_cloud_session(&repo);
}

/// The manual's recipe brings the binary before the first hook needs it.
fn play_cloud_session(repo: &Repo) {
    let recipe = crate::recipes::recipe("Cloud sessions");
    repo.sh("rm ../bin/checkrein; mkdir tools; cp ~/dist/*.tgz tools/checkrein.tgz");
    let path = format!("{}:{}", repo.home().path("cloud/bin").display(), repo.sh("echo $PATH"));
    let repo = repo
        .with_env("PATH", path)
        .with_env("npm_config_prefix", repo.home().path("cloud"))
        .in_session("cloud");
    let repo =
        repo.with_env("CLAUDE_CODE_REMOTE", "true").with_env("CLAUDE_PROJECT_DIR", &repo.root);
    let start = repo.payload("claude/SessionStart-startup", serde_json::json!({})).to_string();
    assert!(
        Reply::of(Run::of(repo.command("sh").args(["-c", &recipe]), start.as_bytes(), &repo.top))
            .json
            .is_null()
    );
    assert_eq!(repo.records(), ["setup"]);
    repo.bash("npm i").denial();
}
