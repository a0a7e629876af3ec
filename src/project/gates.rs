//! The gates that a repository already has: its git hooks, and what it runs on a pull request.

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
    /// The id and the command of each hook, if the repository uses pre-commit or prek.
    pub fn pre_commit_hooks(&self) -> Option<Vec<String>> {
        let files = [".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml"];
        let config = files
            .iter()
            .map(|file| self.value(&RelativePath::default(), file))
            .find(Value::is_object)?;
        let hooks = items(&config["repos"]).flat_map(|repo| items(&repo["hooks"]));
        let on_commit = hooks.filter(|hook| {
            hook["stages"].is_null()
                || strings(&hook["stages"]).iter().any(|stage| stage.ends_with("commit"))
        });
        Some(
            on_commit
                .map(|hook| [strings(&hook["id"]), strings(&hook["entry"])].concat().join(" "))
                .collect(),
        )
    }

    /// Those of lefthook and lint-staged. Their own programs would change the index.
    pub fn staged_commands(&self, folder: &RelativePath) -> Vec<StagedCommand> {
        let first = |files: &[&str]| {
            files
                .iter()
                .map(|file| self.value(folder, file))
                .find(Value::is_object)
                .unwrap_or_default()
        };
        let lefthook = &first(&[
            "lefthook.yml",
            "lefthook.yaml",
            ".lefthook.yml",
            ".lefthook.yaml",
            "lefthook.toml",
            "lefthook.json",
        ])["pre-commit"];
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
        let mut lint_staged = first(&[
            ".lintstagedrc.json",
            ".lintstagedrc",
            ".lintstagedrc.yaml",
            ".lintstagedrc.yml",
        ]);
        if lint_staged.is_null() {
            lint_staged = self.value(folder, "package.json")["lint-staged"].take();
        }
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

    fn workflows(&self) -> impl Iterator<Item = (&String, Value)> {
        let files = self.files.iter().filter(|path| path.starts_with(".github/workflows/"));
        files.map(|path| (path, self.value(&RelativePath::default(), path)))
    }

    /// The scripts that run in `folder` on a pull request, in order.
    pub fn pull_request_scripts(&self, folder: &RelativePath) -> Vec<String> {
        let mut scripts = Vec::new();
        for (path, workflow) in self.workflows() {
            let events = strings(&workflow["on"])
                .into_iter()
                .chain(entries(&workflow["on"]).map(|(event, _)| event.as_str()));
            let is_aside =
                ["release", "publish", "deploy", "autofix", "bench", "fuzz", "windows", "macos"]
                    .iter()
                    .any(|word| path.contains(word));
            if is_aside
                || !events
                    .into_iter()
                    .any(|event| ["pull_request", "merge_group", "workflow_call"].contains(&event))
            {
                continue;
            }
            for (_, job) in entries(&workflow["jobs"]) {
                for step in items(&job["steps"]) {
                    let places = [step, &job["defaults"]["run"], &workflow["defaults"]["run"]];
                    let place = places
                        .iter()
                        .find_map(|place| place["working-directory"].as_str())
                        .unwrap_or_default();
                    if RelativePath::try_from(place.to_owned()).is_ok_and(|place| place == *folder)
                    {
                        scripts.extend(step["run"].as_str().map(without_expressions));
                    }
                }
            }
        }
        scripts
    }

    /// Whatever the README, the guides for contributors and the workflows say to run.
    pub fn documented_commands(&self) -> Vec<String> {
        let is_guide = |path: &&String| {
            let name = path.to_lowercase();
            let is_text = [".md", ".rst", ".txt"].iter().any(|ending| name.ends_with(ending));
            is_text
                && name.matches('/').count() <= 2
                && (["readme", "agents.", "claude."].iter().any(|start| name.starts_with(start))
                    || ["contribut", "develop", "hacking"].iter().any(|word| name.contains(word)))
        };
        let mut commands = Vec::new();
        for text in self
            .files
            .iter()
            .filter(is_guide)
            .filter_map(|path| self.text(&RelativePath::default(), path))
        {
            for line in text.lines() {
                let spans = line.split('`').skip(1).step_by(2).filter(|span| span.contains(' '));
                let whole = Some(line.trim().trim_start_matches(['$', '>', ' ']))
                    .filter(|line| !line.contains('`'));
                commands.extend(spans.chain(whole).map(str::to_owned));
            }
        }
        for (_, workflow) in self.workflows() {
            let steps = entries(&workflow["jobs"]).flat_map(|(_, job)| items(&job["steps"]));
            commands.extend(steps.filter_map(|step| step["run"].as_str()).map(without_expressions));
        }
        commands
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

/// A workflow's `${{ … }}` becomes a shell variable, whose value is as unknown to us.
fn without_expressions(script: &str) -> String {
    let mut parts = script.split("${{");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |filled, part| {
        filled + "${UNKNOWN}" + part.split_once("}}").map_or("", |(_, rest)| rest)
    })
}
