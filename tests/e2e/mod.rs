//! End-to-end tests with the real agents and tools. `tests/e2e/run` installs them and runs these.

mod claude;
mod evidence;
mod isolation;
mod managers;
mod model;
mod moments;
mod newer_agents;
mod only_new;
mod other_agents;
mod packages;
mod powershell;
mod recipes;
mod reports;
mod sealed;
mod selection;
mod stacks;
mod team;
mod worktrees;

use std::env;
use std::path::{Path, PathBuf};

use crate::support::Repo;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
const TOOL_FOLDERS: [&str; 4] =
    ["node/node_modules/.bin", "agents/node_modules/.bin", "python/bin", "conda/bin"];
/// All that a package manager gets from outside, so that it can trust a registry's mirror.
const CERTIFICATE_VARIABLES: [&str; 5] =
    ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT"];

fn tools() -> PathBuf {
    Path::new(SOURCE).join("target/tools")
}

/// The same repository, with the real tools on its `PATH`.
fn with_tools(repo: &Repo) -> Repo {
    with_tools_in(repo, &TOOL_FOLDERS)
}

fn with_tools_in(repo: &Repo, tool_folders: &[&str]) -> Repo {
    let mut folders = vec![repo.top.join("bin")];
    for folder in tool_folders.iter().map(|folder| tools().join(folder)) {
        assert!(folder.is_dir(), "{} is missing: run tests/e2e/run", folder.display());
        folders.push(folder);
    }
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    folders.extend([toolchain.into(), "/usr/bin".into(), "/bin".into()]);
    let certificates =
        CERTIFICATE_VARIABLES.iter().filter_map(|key| Some((key, env::var_os(key)?)));
    let repo = repo.with_env("PATH", env::join_paths(folders).unwrap());
    // Go would otherwise build its standard library anew for each test.
    let repo = repo.with_env("GOCACHE", tools().join("go-cache"));
    certificates.fold(repo, |repo, (key, value)| repo.with_env(key, value))
}

/// For each way in which people loosen JSON, `doctor` must know whether the client still runs hooks.
fn assert_doctor_knows_what_loads(
    project: impl Fn() -> Repo,
    file: &str,
    loads: impl Fn(&Repo) -> bool,
) {
    for (plain, loose) in
        [("{", "\u{feff}{"), ("{", "{ // note"), ("]\n  }", "],\n  }"), ("\n", "\r\n")]
    {
        let repo = project();
        repo.write(file, repo.read(file).replacen(plain, loose, 1));
        let is_healthy = repo.checkrein(&["doctor"]).code == 0;
        assert_eq!(loads(&repo), is_healthy, "{file} with {loose:?}");
    }
}

/// The version that the tests pin for an npm or PyPI package.
fn pinned(package: &str) -> String {
    let manifest: serde_json::Value =
        serde_json::from_str(include_str!("tools/package.json")).unwrap();
    let mut requirements = include_str!("tools/requirements.txt").lines();
    let from_pypi = || requirements.find_map(|line| line.strip_prefix(package)?.strip_prefix("=="));
    manifest["dependencies"][package].as_str().or_else(from_pypi).unwrap().to_owned()
}

/// On a slow machine the failing tests first run alone on the earlier code, and then the block says
/// that they passed there.
fn assert_new_beside_old(reason: &str, failure: &str) {
    let endings = ["from before your work", "It did not fail before your work."];
    assert!(reason.contains(failure) && endings.iter().any(|it| reason.contains(it)), "{reason}");
}
