//! The gates that a repository already has: its git hooks, and the files that it marks as generated.

use serde_json::Value;

use super::Repository;
use super::formats::{entries, items, strings};
use crate::config::RelativePath;

/// A command that a git hook runs on the staged files.
pub struct StagedCommand {
    /// With `{files}` where the files go, if it takes them.
    pub run: String,
    pub globs: Vec<String>,
    /// It expects the package's own tools on `PATH`.
    pub needs_launcher: bool,
}

impl Repository<'_> {
    /// Those of lefthook, lint-staged and nano-staged. Their own programs would change the index.
    pub fn staged_commands(&self, folder: &RelativePath) -> Vec<StagedCommand> {
        let lefthook = &self.first_object(
            folder,
            &[
                "lefthook.yml",
                "lefthook.yaml",
                ".lefthook.yml",
                ".lefthook.yaml",
                "lefthook.toml",
                "lefthook.json",
            ],
        )["pre-commit"];
        let jobs =
            entries(&lefthook["commands"]).map(|(_, job)| job).chain(items(&lefthook["jobs"]));
        let jobs = jobs
            .flat_map(|job| [job].into_iter().chain(items(&job["group"]["jobs"])))
            .filter(|job| job["root"].is_null() && job["skip"] != true);
        let of_lefthook = jobs.filter_map(|job| {
            let run = job["run"].as_str()?.replace("\"{staged_files}\"", "{files}");
            let run = ["{staged_files}", "{all_files}"]
                .iter()
                .fold(run, |run, list| run.replace(list, "{files}"));
            Some(StagedCommand {
                run,
                globs: strings(&job["glob"]).into_iter().map(str::to_owned).collect(),
                needs_launcher: false,
            })
        });
        let manifest = self.value(folder, "package.json");
        let own_files = self.files_in(folder).filter(|name| {
            fast_glob::glob_match("{.lintstagedrc*,lint-staged.config.*,.nano-staged*}", name)
        });
        let lint_staged = own_files
            .map(|name| self.value(folder, name))
            .chain(["lint-staged", "nano-staged"].map(|key| manifest[key].clone()))
            .find(Value::is_object)
            .unwrap_or_default();
        let of_lint_staged = entries(&lint_staged).flat_map(|(glob, commands)| {
            strings(commands).into_iter().map(move |command| StagedCommand {
                run: format!("{command} {{files}}"),
                globs: vec![glob.clone()],
                needs_launcher: true,
            })
        });
        of_lefthook
            .chain(of_lint_staged)
            .filter(|command| !command.run.starts_with("git "))
            .collect()
    }

    /// The patterns that `.gitattributes` marks as generated.
    pub fn generated_patterns(&self) -> Vec<String> {
        let text = self.text(&RelativePath::default(), ".gitattributes").unwrap_or_default();
        let lines = text
            .lines()
            .filter(|line| !line.starts_with(['#', '"']))
            .filter_map(|line| line.trim().split_once([' ', '\t']));
        let patterns = lines.filter_map(|(pattern, attributes)| {
            attributes.split_whitespace().find_map(|attribute| match attribute {
                "linguist-generated" | "linguist-generated=true" => Some(pattern.to_owned()),
                "-linguist-generated" | "linguist-generated=false" => Some(format!("!{pattern}")),
                _ => None,
            })
        });
        patterns.skip_while(|pattern| pattern.starts_with('!')).collect()
    }
}
