//! What a repository's workflows and guides say to run.

use serde_json::Value;

use super::Repository;
use super::formats::{entries, items, strings};
use super::stack::Evidence;
use crate::config::RelativePath;

impl Repository<'_> {
    fn workflows(&self) -> impl Iterator<Item = (&String, Value)> {
        let files = self.files.iter().filter(|path| path.starts_with(".github/workflows/"));
        files.map(|path| (path, self.value(&RelativePath::default(), path)))
    }

    /// The scripts that run in `folder` on a pull request, in order.
    pub fn pull_request_scripts(&self, folder: &RelativePath) -> Vec<String> {
        let mut scripts = Vec::new();
        for (path, workflow) in self.workflows() {
            let is_aside =
                ["release", "publish", "deploy", "autofix", "bench", "fuzz", "windows", "macos"]
                    .iter()
                    .any(|word| path.contains(word));
            if is_aside || !gates_pull_requests(&workflow) {
                continue;
            }
            let counts = |part: &&Value| part["continue-on-error"] != true;
            for job in entries(&workflow["jobs"]).map(|(_, job)| job).filter(counts) {
                for step in items(&job["steps"]).filter(counts) {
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

    pub fn workflows_mention(&self, text: &str) -> bool {
        let sign = Evidence { has: Some(text.into()), ..Evidence::file(".github/workflows/*") };
        self.shows(&sign, &RelativePath::default())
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
}

/// One that runs on a push to any branch shows on a pull request too.
fn gates_pull_requests(workflow: &Value) -> bool {
    let on = &workflow["on"];
    let mut events = strings(on).into_iter().chain(entries(on).map(|(event, _)| event.as_str()));
    events.any(|event| match event {
        "push" => on["push"]["branches"].is_null() && on["push"]["tags"].is_null(),
        _ => ["pull_request", "merge_group", "workflow_call"].contains(&event),
    })
}

/// A workflow's `${{ … }}` becomes a shell variable, whose value is as unknown to us.
fn without_expressions(script: &str) -> String {
    let mut parts = script.split("${{");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |filled, part| {
        filled + "${UNKNOWN}" + part.split_once("}}").map_or("", |(_, rest)| rest)
    })
}
