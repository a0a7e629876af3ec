//! Where a Python project declares its tools, so that an install brings them.

use serde_json::Value;

use super::calls::{Call, Program};
use super::formats::entries;
use super::pre_commit::Hooks;
use super::tasks::Tasks;
use super::{Part, Repository};
use crate::shell::options::listed;

/// Whether a list of requirements, however it is written, names the package.
fn names(list: &str, package: &str) -> bool {
    list.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_')
        .any(|word| word.eq_ignore_ascii_case(package))
}

impl Repository<'_> {
    /// The requirements files for development, from the part's folder.
    fn requirements(&self, part: &Part) -> Vec<String> {
        let files = self.files_in(&part.folder).filter(|path| {
            let words: Vec<&str> = path.split(['/', '-', '_', '.']).collect();
            let is_ours = words.iter().all(|word| {
                [
                    "requirements",
                    "txt",
                    "base",
                    "dev",
                    "development",
                    "test",
                    "tests",
                    "testing",
                    "lint",
                    "typing",
                ]
                .contains(word)
            });
            is_ours && words.contains(&"requirements") && path.ends_with(".txt")
        });
        files.map(str::to_owned).collect()
    }

    /// Whether installing the project can bring `package`.
    pub fn declares(&self, part: &Part, package: &str) -> bool {
        let project = self.value(&part.folder, "pyproject.toml");
        let tool = &project["tool"];
        let tables = [
            &project["project"]["dependencies"],
            &project["project"]["optional-dependencies"],
            &project["dependency-groups"],
            &tool["poetry"],
            &tool["pdm"]["dev-dependencies"],
            &tool["uv"]["dev-dependencies"],
            &tool["hatch"]["envs"]["default"]["dependencies"],
        ];
        let locks = ["uv.lock", "poetry.lock", "pdm.lock"]
            .iter()
            .filter_map(|file| self.text(&part.folder, file));
        let mut lists = self
            .requirements(part)
            .into_iter()
            .chain(["Pipfile".into()])
            .filter_map(|file| self.text(&part.folder, &file));
        tables.iter().any(|table| names(&table.to_string(), package))
            || locks.into_iter().any(|lock| lock.contains(&format!("\nname = \"{package}\"")))
            || lists.any(|list| names(&list, package))
    }

    /// The extras that the first install of a workflow asks for, if any does. Tests often import them.
    /// Those of several jobs are not joined, since extras may exclude each other.
    fn extras_in_workflows(&self, part: &Part, declared: &Value) -> Vec<String> {
        let tasks = Tasks::of(self, part);
        let scripts = self.pull_request_scripts(&part.folder);
        let calls: Vec<Call> = scripts.iter().flat_map(|script| tasks.calls(script)).collect();
        let asked_by = |install: &Program| -> Vec<String> {
            let after_option =
                install.words.windows(2).filter(|pair| listed("--extra --extras -E", &pair[0]));
            let attached = install.words.iter().filter_map(|word| {
                [".[", "--extra=", "--extras="].iter().find_map(|start| word.strip_prefix(start))
            });
            let lists: Vec<&str> =
                after_option.map(|pair| pair[1].as_str()).chain(attached).collect();
            let is_asked = |extra: &&String| {
                install.has("--all-extras") || lists.iter().any(|list| names(list, extra))
            };
            entries(declared).map(|(extra, _)| extra).filter(is_asked).cloned().collect()
        };
        let installs = calls.iter().flat_map(Call::programs).filter(|program| program.installs());
        installs.map(asked_by).find(|extras| !extras.is_empty()).unwrap_or_default()
    }

    /// What the part's install command needs beyond its defaults, to bring `packages`.
    pub fn install_options(&self, part: &Part, packages: &[&str], hooks: &Hooks) -> String {
        let project = self.value(&part.folder, "pyproject.toml");
        let holding = |table: &Value| -> Vec<String> {
            let first = |package: &&str| {
                let lists = entries(table).filter(|(_, list)| names(&list.to_string(), package));
                lists
                    .map(|(name, _)| name)
                    .min_by_key(|name| !["dev", "test", "tests"].contains(&name.as_str()))
                    .cloned()
            };
            packages
                .iter()
                .filter_map(first)
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect()
        };
        let groups = holding(&project["dependency-groups"]);
        let optional = &project["project"]["optional-dependencies"];
        let mut extras = [holding(optional), self.extras_in_workflows(part, optional)].concat();
        extras.sort();
        extras.dedup();
        let flags = |flag: &str, names: &[String]| {
            names
                .iter()
                .map(|name| format!(" {flag} {}", crate::shell::quote(name)))
                .collect::<String>()
        };
        match part.stack.name.as_str() {
            "uv" => {
                let defaults = project["tool"]["uv"]
                    .get("default-groups")
                    .map_or("dev".to_owned(), ToString::to_string);
                let groups: Vec<_> =
                    groups.into_iter().filter(|group| !names(&defaults, group)).collect();
                flags("--group", &groups) + &flags("--extra", &extras)
            }
            "poetry" => {
                let mut optional = holding(&project["tool"]["poetry"]["group"]);
                optional
                    .retain(|group| project["tool"]["poetry"]["group"][group]["optional"] == true);
                flags("--with", &optional) + &flags("--extras", &extras)
            }
            "pdm" => flags("--group", &extras),
            _ => {
                let files = self.requirements(part);
                let is_listed = files
                    .iter()
                    .filter_map(|file| self.text(&part.folder, file))
                    .any(|list| list.lines().any(|line| line.starts_with("-e .")));
                let is_package = (project["project"].is_object()
                    && project["build-system"].is_object())
                    || self.text(&part.folder, "setup.py").is_some();
                let own = if extras.is_empty() {
                    ".".to_owned()
                } else {
                    format!(".[{}]", extras.join(","))
                };
                let mut wanted: Vec<String> = packages
                    .iter()
                    .filter(|package| !self.declares(part, package))
                    .map(|package| hooks.requirement(package))
                    .collect();
                // Only a recent pip knows `--group`, so what a group holds is listed.
                let lists = groups.iter().map(|group| &project["dependency-groups"][group]);
                let unpackaged = [&project["project"]["dependencies"]]
                    .into_iter()
                    .chain(extras.iter().map(|extra| &optional[extra]));
                wanted.extend(
                    lists
                        .chain(unpackaged.filter(|_| !is_package))
                        .flat_map(super::formats::strings)
                        .map(str::to_owned),
                );
                let editable =
                    if is_package && !is_listed { flags("-e", &[own]) } else { String::new() };
                let options =
                    flags("-r", &files) + &editable + &flags("", &wanted).replace("  ", " ");
                if options.is_empty() { " pip".to_owned() } else { options }
            }
        }
    }
}
