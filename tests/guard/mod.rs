//! The guard.

mod against_bash;
mod conditions;
mod edits;
mod limits;
mod replacements;
mod rules;
mod syntax;
mod words;

use serde_json::Value;

use crate::support::Repo;

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Reports every wrong verdict at once.
#[track_caller]
fn assert_verdicts(repo: &Repo, denied: &[&str], passing: &[&str]) {
    let is_denied = |command: &&&str| repo.bash(command).is_denial();
    let missed: Vec<_> = denied.iter().filter(|command| !is_denied(command)).collect();
    let harmless: Vec<_> = passing.iter().filter(is_denied).collect();
    assert!(missed.is_empty() && harmless.is_empty(), "missed {missed:#?}\ndenied {harmless:#?}");
}

/// A repository with the rules of the `renovate` preset and nothing else.
fn guarded() -> Repo {
    let preset = crate::support::PRESET;
    Repo::new(&preset[preset.find("[[deny]]").unwrap()..preset.find("[[check]]").unwrap()])
}
