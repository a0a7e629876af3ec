//! Each package is installed outside the checkout, and then plays a session.

use std::fs;

use serde_json::json;

use super::claude::bash;
use super::model::Model;
use super::sealed::sealed_after;
use super::{SOURCE, tools, with_tools};
use crate::support::{LINT, Repo, assert_has};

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
    // These tests show that no package lacks anything, for which an unoptimised build will do.
    let repo = repo
        .with_env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0")
        .with_env("CARGO_PROFILE_RELEASE_LTO", "off")
        .with_env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16");
    // Compiled dependencies are kept between these tests, which would otherwise take many minutes.
    let repo = repo.with_env("CARGO_HOME", tools().join("cargo-home"));
    repo.with_env("CARGO_TARGET_DIR", tools().join("build"))
}

/// Plays a session with the `checkrein` in `~/FOLDER`, and with neither Node nor Python on `PATH`.
fn play_session(repo: &Repo, folder: &str) {
    let binary = repo.home().path(folder).join("checkrein");
    let path = format!("{}:{}", binary.parent().unwrap().display(), repo.top.join("bin").display());
    let repo = repo.with_env("PATH", path).in_session(folder);
    repo.sh("rm -rf .cache; git checkout -q .; : > ~/records; checkrein init; checkrein doctor");
    repo.start().assert_silent();
    assert_eq!(repo.records(), ["setup"]);
    repo.bash("npm i").denial();
    assert_has(repo.write("a.txt", "BROKEN").stop().block(), &["a.txt:BROKEN"]);
    repo.write("a.txt", "fixed").stop().assert_silent();
    repo.records();
}

/// A sealed test cannot download crates.
fn vendor_crates() {
    let repo = machine().with_env("VENDORED", tools().join("vendored"));
    repo.sh(r#"mkdir -p "$VENDORED"; cd ~/source; cargo vendor --locked "$VENDORED/crates" >"$VENDORED/config.toml""#);
}

#[test]
fn cargo_installs_it_from_git_and_from_the_crate_archive() {
    sealed_after(vendor_crates, install_with_cargo);
}

fn install_with_cargo() {
    let repo = machine().with_env("CARGO_HOME", tools().join("vendored"));
    let repo = repo.with_env("CARGO_TARGET_DIR", tools().join("vendored/build"));
    let source = format!("file://{}", repo.home().path("source").display());
    repo.run(env!("CARGO_BIN_EXE_checkrein"), &["init", "--install", &source]).success();
    play_first_session(&repo);

    repo.sh(r#"cd ~/source; rm -f "$CARGO_TARGET_DIR"/package/*.crate; cargo package --locked --no-verify --exclude-lockfile --registry crates-io
        cd; tar -xf "$CARGO_TARGET_DIR"/package/checkrein-*.crate
        cargo install --path checkrein-* --root ~/crate"#);
    play_session(&repo, "crate/bin");
}

#[test]
fn uv_pipx_npm_and_a_first_session_install_the_static_build() {
    sealed_after(install_by_hand, || {
        let repo = machine().with_env("DIST", tools().join("dist"));
        let wheel =
            repo.sh(r#"cp -r "$DIST" ~/dist; mkdir tools; cp ~/dist/*.whl tools; ls tools/*.whl"#);
        for source in [wheel.as_str(), "checkrein@0.4.0"] {
            repo.run(env!("CARGO_BIN_EXE_checkrein"), &["init", "--install", source]).success();
            play_first_session(&repo);
        }
    });
}

fn install_by_hand() {
    let repo = machine();
    repo.sh(r#"cd; source/packaging/build "" ~/dist
        UV_TOOL_BIN_DIR=~/uv uv tool install --offline dist/*.whl
        PIPX_BIN_DIR=~/pipx pipx install dist/*.whl
        npm install --global --offline --ignore-scripts --prefix ~/npm ./dist/*.tgz"#);
    let kind = repo.sh("head -c 4 ~/uv/checkrein; ldd ~/uv/checkrein 2>&1 || true");
    assert_has(kind, &["ELF", "not a dynamic executable"]);
    repo.sh("uv pip install --offline --python-platform $(uname -m)-unknown-linux-musl --target ~/musl ~/dist/*.whl");
    for folder in ["uv", "pipx", "npm/bin"] {
        play_session(&repo, folder);
    }
    repo.with_env("DIST", tools().join("dist")).sh(r#"rm -rf "$DIST"; cp -r ~/dist "$DIST""#);
}

/// The real Claude Code starts on a machine that has never had the binary.
fn play_first_session(repo: &Repo) {
    repo.write("a.txt", "a").land().sh("rm -rf ~/.cache/checkrein; ! command -v checkrein");
    let registry = serve_package(repo);
    let turns = vec![bash("npm i"), bash("checkrein --version; echo BROKEN > a.txt")];
    let model = Model::playing(turns, vec![]);
    super::claude::run(&repo.with_env("npm_config_registry", registry), &model.url, &["-p", "go"])
        .success();
    assert_has(model.heard(), &["does not allow `npm`", "checkrein 0.4", "a.txt:BROKEN"]);
}

/// An npm registry on loopback that has only the package in `~/dist`.
fn serve_package(repo: &Repo) -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    let release = json!({ "name": "checkrein", "version": "0.4.0", "dist": { "tarball": format!("{url}/it.tgz") } });
    let index = json!({ "name": "checkrein", "dist-tags": { "latest": "0.4.0" }, "versions": { "0.4.0": release } });
    let package = fs::read(repo.home().path("dist/checkrein-0.4.0.tgz")).unwrap_or_default();
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let body = if request.url().ends_with(".tgz") {
                package.clone()
            } else {
                index.to_string().into()
            };
            let _ = request.respond(tiny_http::Response::from_data(body));
        }
    });
    url
}
