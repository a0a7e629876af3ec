//! Each agent's protocol, and its traps.

mod codex;
mod copilot;
mod cursor;
mod entries;
mod gemini;
mod generic;
mod turn_endings;
mod vscode;

#[cfg(feature = "e2e")]
pub use entries::FILES;

use crate::support::{LINT, Repo};

/// A step that records and fails while `~/offline` exists, a rule, and a check that now fails.
fn project(agents: &[&str]) -> Repo {
    let setup = "[[setup]]\nname = 'install'\nrun = 'record install; test ! -e ~/offline'\n";
    let rule = "[[deny]]\ncommands = ['npm']\ninstead = 'pnpm'\n";
    let repo = Repo::new(&format!("{setup}{rule}{LINT}"));
    for agent in agents {
        repo.checkrein(&["init", "--agent", agent]).success();
    }
    repo.land().write("a.txt", "BROKEN");
    repo
}

/// The path to each value of a reply.
fn shape(value: &serde_json::Value) -> Vec<String> {
    let paths = |(key, inner): (&String, &serde_json::Value)| match inner.is_object() {
        true => shape(inner).iter().map(|path| format!("{key}.{path}")).collect(),
        false => vec![key.clone()],
    };
    let mut all: Vec<String> = value.as_object().into_iter().flatten().flat_map(paths).collect();
    all.sort();
    all
}
