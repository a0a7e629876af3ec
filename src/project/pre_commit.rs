//! The hooks of pre-commit and prek.

use serde_json::Value;

use super::command::{Command, Rank};
use super::formats::{items, strings};
use super::globs::from_expression;
use super::{Repository, workflows};
use crate::config::ROOT;

const PRE_COMMIT_FILES: [&str; 3] =
    [".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml"];

/// One hook of pre-commit or prek.
pub struct PreCommitHook {
    pub id: String,
    /// Its `entry`, or else what its id suggests, with its `args`.
    pub command: String,
    /// That of its tool.
    pub version: Option<String>,
    /// Patterns for the files that it leaves out. `None` if we cannot read its expression.
    pub excludes: Option<Vec<String>>,
}

/// Those that run before a commit.
pub fn hooks(repository: &Repository) -> Vec<PreCommitHook> {
    let root = ROOT.clone();
    let config = repository.first_object(&root, &PRE_COMMIT_FILES);
    let text =
        PRE_COMMIT_FILES.iter().find_map(|file| repository.text(&root, file)).unwrap_or_default();
    let hooks = items(&config["repos"])
        .flat_map(|source| items(&source["hooks"]).map(move |hook| (source, hook)));
    let hooks = hooks.filter(|(_, hook)| {
        hook["stages"].is_null() || strings(&hook["stages"]).iter().any(|it| it.ends_with("commit"))
    });
    let hooks = hooks.map(|(source, hook)| {
        let id = hook["id"].as_str().unwrap_or_default();
        let usual = if id.starts_with("ruff") {
            format!("ruff {}", id.get(5..).unwrap_or("check"))
        } else {
            id.to_owned()
        };
        let entry = hook["entry"].as_str().map_or(usual, str::to_owned);
        let expressions =
            [&config["exclude"], &hook["exclude"]].into_iter().filter_map(Value::as_str);
        let excludes: Option<Vec<_>> = expressions.map(from_expression).collect();
        let command = [vec![entry.as_str()], strings(&hook["args"])].concat().join(" ");
        let version = source["rev"].as_str().and_then(|revision| version(revision, &text));
        let is_for_all = hook["files"].is_null() && config["files"].is_null();
        let excludes = excludes.filter(|_| is_for_all).map(|it| it.concat());
        PreCommitHook { id: id.to_owned(), command, version, excludes }
    });
    hooks.collect()
}

/// The command that runs them all, if there are any.
pub fn command(repository: &Repository, declares_prek: bool) -> Option<Command> {
    let root = ROOT.clone();
    let file = PRE_COMMIT_FILES.iter().find(|file| repository.text(&root, file).is_some())?;
    let is_prek = declares_prek || *file == "prek.toml" || workflows::mention(repository, "prek");
    let text = format!("{} run --all-files", if is_prek { "prek" } else { "pre-commit" });
    Some(Command::new(&text, &root, Rank::GitHook, file))
}

/// A revision that is frozen to a commit has its version in a comment on the same line.
fn version(revision: &str, config: &str) -> Option<String> {
    let line = config.lines().find(|line| line.contains(revision))?;
    let versions = [revision, line.rsplit(' ').next()?].map(|word| word.trim_start_matches('v'));
    let is_version =
        |word: &&str| word.contains('.') && word.split('.').all(|it| it.parse::<u32>().is_ok());
    versions.into_iter().find(is_version).map(str::to_owned)
}
