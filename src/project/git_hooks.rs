//! The commands that a repository runs before a commit.

use serde_json::Value;

use super::Repository;
use super::command::{Command, Rank, moved};
use super::formats::{entries, items, strings};
use super::globs::{from_expression, with_braces};
use crate::config::RelativePath;

const PRE_COMMIT_FILES: [&str; 3] =
    [".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml"];
const LEFTHOOK_FILES: [&str; 6] = [
    "lefthook.yml",
    "lefthook.yaml",
    ".lefthook.yml",
    ".lefthook.yaml",
    "lefthook.toml",
    "lefthook.json",
];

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

impl Repository<'_> {
    /// Those that run before a commit.
    pub fn pre_commit_hooks(&self) -> Vec<PreCommitHook> {
        let root = RelativePath::default();
        let config = self.first_object(&root, &PRE_COMMIT_FILES);
        let text =
            PRE_COMMIT_FILES.iter().find_map(|file| self.text(&root, file)).unwrap_or_default();
        let hooks = items(&config["repos"])
            .flat_map(|source| items(&source["hooks"]).map(move |hook| (source, hook)));
        let hooks = hooks.filter(|(_, hook)| {
            hook["stages"].is_null()
                || strings(&hook["stages"]).iter().any(|it| it.ends_with("commit"))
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
            PreCommitHook {
                id: id.to_owned(),
                command: [vec![entry.as_str()], strings(&hook["args"])].concat().join(" "),
                version: source["rev"].as_str().and_then(|revision| version(revision, &text)),
                excludes: excludes
                    .map(|it| it.concat())
                    .filter(|_| hook["files"].is_null() && config["files"].is_null()),
            }
        });
        hooks.collect()
    }

    /// The commands of pre-commit, husky, lefthook and lint-staged. The last two would change the
    /// index, so their commands are taken and not they themselves.
    pub fn git_hook_commands(&self, launcher: &str) -> Vec<Command> {
        let root = RelativePath::default();
        let mut commands = Vec::new();
        if let Some(file) = PRE_COMMIT_FILES.iter().find(|file| self.text(&root, file).is_some()) {
            let program = if *file == "prek.toml" || self.workflows_mention("prek") {
                "prek"
            } else {
                "pre-commit"
            };
            commands.push(Command::new(
                &format!("{program} run --all-files"),
                &root,
                Rank::GitHook,
                file,
            ));
        }
        for file in [".husky/pre-commit", ".husky/pre-push"] {
            let script = self.text(&root, file).unwrap_or_default();
            let lines = script
                .lines()
                .filter(|line| !line.contains("husky.sh") && !line.contains("staged"));
            commands.push(Command::new(
                &lines.collect::<Vec<_>>().join("\n"),
                &root,
                Rank::GitHook,
                file,
            ));
        }
        let staged = |text: &str, dir: &RelativePath, source, globs: Vec<String>| Command {
            files: globs.iter().map(|glob| with_braces(glob)).collect(),
            ..Command::new(text, dir, Rank::StagedFiles, source)
        };
        let lefthook = &self.first_object(&root, &LEFTHOOK_FILES)["pre-commit"];
        let jobs =
            entries(&lefthook["commands"]).map(|(_, job)| job).chain(items(&lefthook["jobs"]));
        for job in jobs
            .flat_map(|job| [job].into_iter().chain(items(&job["group"]["jobs"])))
            .filter(|it| it["skip"] != true)
        {
            let lists = ["\"{staged_files}\"", "{staged_files}", "{all_files}"];
            let run =
                lists.iter().fold(job["run"].as_str().unwrap_or_default().to_owned(), |run, it| {
                    run.replace(it, "{files}")
                });
            let mut globs: Vec<String> =
                strings(&job["glob"]).into_iter().map(str::to_owned).collect();
            for exclude in
                [&job["exclude"], &lefthook["exclude"]].into_iter().filter(|it| !it.is_null())
            {
                globs.extend(globs.is_empty().then(|| "*".to_owned()));
                let expression = exclude.as_str().and_then(from_expression);
                globs.extend(expression.unwrap_or_else(|| {
                    strings(exclude).iter().map(|it| format!("!{it}")).collect()
                }));
            }
            commands.extend(
                moved(&root, job["root"].as_str().unwrap_or_default())
                    .map(|dir| staged(&run, &dir, "lefthook", globs)),
            );
        }
        let manifest = self.value(&root, "package.json");
        let own_files = self.files.iter().filter(|name| {
            fast_glob::glob_match("{.lintstagedrc*,lint-staged.config.*,.nano-staged*}", name)
        });
        let tables = own_files
            .map(|name| self.value(&root, name))
            .chain(["lint-staged", "nano-staged"].map(|key| manifest[key].clone()));
        for (glob, texts) in entries(&tables.into_iter().find(Value::is_object).unwrap_or_default())
        {
            let runs = strings(texts)
                .into_iter()
                .map(|text| format!("{} {{files}}", super::launched(launcher, text)));
            commands.extend(runs.map(|run| staged(&run, &root, "lint-staged", vec![glob.clone()])));
        }
        commands.retain(|command| !command.text.is_empty() && !command.text.starts_with("git "));
        commands
    }
}

/// A revision that is frozen to a commit has its version in a comment on the same line.
fn version(revision: &str, config: &str) -> Option<String> {
    let line = config.lines().find(|line| line.contains(revision))?;
    let versions = [revision, line.rsplit(' ').next()?].map(|word| word.trim_start_matches('v'));
    let is_version =
        |word: &&str| word.contains('.') && word.split('.').all(|it| it.parse::<u32>().is_ok());
    versions.into_iter().find(is_version).map(str::to_owned)
}
