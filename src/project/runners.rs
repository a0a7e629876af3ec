//! The tasks that each runner's file defines.

use serde_json::Value;

use super::calls::{Call, Runner, Task};
use super::formats::{entries, items, strings};
use super::recipes;
use super::tasks::Tasks;
use crate::shell;

const MAX_DEPTH: usize = 6;

impl Tasks<'_> {
    /// The task called `name`, of whichever runner has one.
    pub fn named(&self, name: &str) -> Option<Task> {
        let others = [
            Self::make,
            Self::just,
            Self::composer,
            Self::deno,
            Self::python_script,
            Self::poe,
            Self::own_tox,
        ];
        self.script(name).or_else(|| others.iter().find_map(|find| find(self, name)))
    }

    fn task(&self, runner: Runner, name: &str, command: String, text: &str) -> Option<Task> {
        let calls = (self.depth < MAX_DEPTH)
            .then(|| Self { depth: self.depth + 1, ..*self }.calls(text))?;
        Some(Task { name: name.to_owned(), command, runner, calls })
    }

    pub(super) fn script(&self, name: &str) -> Option<Task> {
        let (runner, scripts) =
            (self.part.stack.run_script.as_ref()?, &self.value("package.json")["scripts"]);
        let own = scripts[name].as_str().filter(|text| !text.contains("no test specified"))?;
        let before = scripts[format!("pre{name}")]
            .is_string()
            .then(|| format!("npm run {}\n", shell::quote(&format!("pre{name}"))));
        self.task(
            Runner::Package,
            name,
            format!("{runner} {}", shell::quote(name)),
            &(before.unwrap_or_default() + own),
        )
    }

    /// The scripts that a name, a glob or one of pnpm's `/expressions/` picks.
    pub(super) fn scripts_like(&self, pattern: &str) -> Vec<Call> {
        let expression = pattern.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
        let glob = expression.map_or(pattern.to_owned(), as_glob);
        let manifest = self.value("package.json");
        let names = entries(&manifest["scripts"]).map(|(name, _)| name);
        let picked = names.filter(|name| *name == pattern || fast_glob::glob_match(&glob, name));
        picked.filter_map(|name| self.script(name)).map(Call::Task).collect()
    }

    fn recipe(&self, program: &str, files: &[&str], name: &str) -> Option<Task> {
        let mut recipes =
            recipes::parse(&files.iter().find_map(|file| self.repository.text(self.folder, file))?);
        let recipe = recipes.remove(name)?;
        let needs = recipe
            .needs
            .iter()
            .filter(|need| recipes.contains_key(*need))
            .map(|need| format!("{program} {need}\n"));
        self.task(
            Runner::Recipe,
            name,
            format!("{program} {}", shell::quote(name)),
            &(needs.collect::<String>() + &recipe.body),
        )
    }

    pub(super) fn make(&self, name: &str) -> Option<Task> {
        self.recipe("make", &["GNUmakefile", "Makefile", "makefile"], name)
    }

    pub(super) fn just(&self, name: &str) -> Option<Task> {
        self.recipe("just", &["justfile", "Justfile", ".justfile"], name)
    }

    pub(super) fn composer(&self, name: &str) -> Option<Task> {
        let manifest = self.value("composer.json");
        let lines = strings(manifest["scripts"].get(name)?)
            .join("\n")
            .replace("@php ", "")
            .replace('@', "composer run ");
        self.task(Runner::Recipe, name, format!("composer run {}", shell::quote(name)), &lines)
    }

    pub(super) fn deno(&self, name: &str) -> Option<Task> {
        let task = ["deno.json", "deno.jsonc"]
            .iter()
            .find_map(|file| self.value(file)["tasks"].get(name).cloned())?;
        self.task(
            Runner::Package,
            name,
            format!("deno task {}", shell::quote(name)),
            task.as_str().or(task["command"].as_str())?,
        )
    }

    /// Of pdm or hatch. Hatch's may be written `ENVIRONMENT:SCRIPT`.
    pub(super) fn python_script(&self, name: &str) -> Option<Task> {
        let tools = &self.value("pyproject.toml")["tool"];
        if let Some(script) = tools["pdm"]["scripts"].get(name) {
            let text = [script, &script["cmd"], &script["shell"]]
                .map(|form| strings(form).join(" "))
                .concat();
            return self.task(
                Runner::Package,
                name,
                format!("pdm run {}", shell::quote(name)),
                &without_templates(&text),
            );
        }
        let own_file = self.value("hatch.toml");
        let (wanted, script) = name
            .split_once(':')
            .map_or((None, name), |(environment, script)| (Some(environment), script));
        let environments = entries(&tools["hatch"]["envs"]).chain(entries(&own_file["envs"]));
        let (environment, lines) = environments
            .filter(|(environment, _)| {
                wanted.is_none_or(|wanted| wanted == *environment) && !environment.contains("doc")
            })
            .find_map(|(environment, table)| Some((environment, table["scripts"].get(script)?)))?;
        let full = if environment == "default" {
            script.to_owned()
        } else {
            format!("{environment}:{script}")
        };
        let text = without_templates(&strings(lines).join("\n"));
        self.task(Runner::Environment, script, format!("hatch run {}", shell::quote(&full)), &text)
    }

    pub(super) fn poe(&self, name: &str) -> Option<Task> {
        fn text(task: &Value, is_step: bool) -> String {
            let steps = items(task).chain(items(&task["sequence"])).map(|step| text(step, true));
            let (own, named) = if is_step { (&Value::Null, task) } else { (task, &Value::Null) };
            let commands =
                [own, &task["cmd"], &task["shell"]].into_iter().filter_map(Value::as_str);
            let others = [named, &task["ref"]].into_iter().filter_map(Value::as_str);
            let lines = commands.map(str::to_owned).chain(others.map(|name| format!("poe {name}")));
            lines.chain(steps).collect::<Vec<_>>().join("\n")
        }
        let text = text(self.value("pyproject.toml")["tool"]["poe"]["tasks"].get(name)?, false);
        self.task(Runner::File, name, format!("poe {}", shell::quote(name)), &text)
    }

    fn own_tox(&self, name: &str) -> Option<Task> {
        let tables = [self.value("tox.toml"), self.value("pyproject.toml")["tool"]["tox"].take()];
        let is_defined = self.value("tox.ini").get(format!("testenv:{name}")).is_some()
            || tables.iter().any(|tox| tox["env"].get(name).is_some());
        self.tox(name).filter(|_| is_defined)
    }

    /// An environment without commands of its own runs those of the base.
    pub fn tox(&self, name: &str) -> Option<Task> {
        let ini = self.value("tox.ini");
        let text = match [format!("testenv:{name}"), "testenv".into()]
            .iter()
            .find_map(|section| ini[section]["commands"].as_str())
        {
            Some(commands) => commands.to_owned(),
            None => {
                let tables =
                    [self.value("tox.toml"), self.value("pyproject.toml")["tool"]["tox"].take()];
                let commands = tables.iter().find_map(|tox| {
                    tox["env"][name].get("commands").or(tox["env_run_base"].get("commands"))
                })?;
                let line = |command| {
                    strings(command)
                        .into_iter()
                        .map(|word| shell::quote(&without_templates(word)))
                        .collect::<Vec<_>>()
                        .join(" ")
                };
                items(commands).map(line).collect::<Vec<_>>().join("\n")
            }
        };
        self.task(
            Runner::Environment,
            name,
            format!("tox -e {}", shell::quote(name)),
            &without_templates(&text),
        )
    }

    pub(super) fn file(&self, path: &str, command: String) -> Option<Task> {
        let text = self.repository.text(self.folder, path.trim_start_matches("./"))?;
        let is_shell = path.ends_with(".sh")
            || text
                .lines()
                .next()
                .is_some_and(|line| line.starts_with("#!") && line.contains("sh"));
        let name = path.rsplit('/').next()?.trim_end_matches(".sh");
        self.task(Runner::File, name, command, is_shell.then_some(&text)?)
    }
}

/// Tox and hatch write `{posargs:tests}` for arguments with a default. Other braces become unknown.
fn without_templates(text: &str) -> String {
    let mut parts = text.split('{');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |filled, part| {
        let (inside, rest) = part.split_once('}').unwrap_or((part, ""));
        let (name, default) = inside.split_once(':').unwrap_or((inside, ""));
        let value = match name {
            "posargs" | "args" => default,
            "envpython" | "env_python" => "python",
            _ => "${UNKNOWN}",
        };
        filled + value + rest
    })
}

/// Enough for the expressions that people write to pick scripts: anchors, `.*` and a choice.
fn as_glob(expression: &str) -> String {
    let start = expression.strip_prefix('^').map_or(format!("*{expression}"), str::to_owned);
    let whole = start.strip_suffix('$').map_or(format!("{start}*"), str::to_owned);
    let swaps = [(".*", "*"), (".+", "?*"), ("(", "{"), ("|", ","), (")", "}"), ("**", "*")];
    swaps.iter().fold(whole, |glob, (old, new)| glob.replace(old, new))
}
