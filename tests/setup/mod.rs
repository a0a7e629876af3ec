//! Setup.

mod conditions;
mod failures;
mod folders;
mod handing_on;
mod links;
mod locking;
mod path;
mod stamps;
mod trust;

use crate::support::Repo;

/// Records the folder that it runs in, and fails while `~/offline` exists.
const INSTALL: &str = r#"[[setup]]
name = "dependencies"
run = 'record install "${PWD##*/}"; test ! -e ~/offline || { cat ~/offline; exit 1; }; mkdir -p node_modules'
inputs = ["lock.json"]
outputs = ["node_modules"]
roots = ["lock.json", "!**/*fixtures*/**"]
"#;
const AT_ROOT: &str = "install my project";

fn step(name: &str, run: &str, keys: &str) -> String {
    format!("[[setup]]\nname = '{name}'\nrun = '''{run}'''\n{keys}\n")
}

fn project(config: &str) -> Repo {
    let repo = Repo::new(config);
    repo.write("lock.json", "1").land();
    repo
}

/// What ran at an event that gets no reply.
#[track_caller]
fn ran_at(repo: &Repo, event: &str) -> Vec<String> {
    repo.records();
    repo.send(event).assert_silent();
    repo.records()
}

#[track_caller]
fn ran_at_start(repo: &Repo) -> Vec<String> {
    ran_at(repo, "SessionStart-startup")
}
