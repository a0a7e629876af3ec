//! Follows a command through the repository's scripts, targets and environments to its programs.

use std::collections::BTreeMap;

use serde_json::Value;

use super::formats::{entries, items, strings};
use super::{Part, Repository, recipes};
use crate::shell::effects::{self, Invocation};
use crate::shell::options::listed;
use crate::shell::{self, Dialect};

const MAX_DEPTH: usize = 6;
const MANAGERS: &str = "npm pnpm yarn bun";
/// These do no work that a check could be about.
const TRIVIAL: &str =
    "echo printf true false : test [ set export exit cd source . command which mkdir unset";

#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    /// A script of a manifest, whose commands find the project's own tools.
    Package,
    /// It has variables and needs that only its own program knows in full.
    Recipe,
    /// Tox or hatch, which installs tools for it.
    Environment,
    File,
}

/// Something that the repository has given a name.
pub struct Task {
    pub name: String,
    pub command: String,
    pub runner: Runner,
    pub calls: Vec<Call>,
}

pub enum Call {
    Task(Task),
    Program(Program),
    /// The script of this name, in the packages of a workspace.
    Members(String),
}

#[derive(Clone)]
pub struct Program {
    /// As the shell would pass them, the program's name first.
    pub words: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// It runs in the task's own folder, and all its words are known.
    pub is_plain: bool,
}

impl Program {
    /// `command` has no quotes.
    pub fn of(command: &str) -> Self {
        Self {
            words: command.split(' ').map(str::to_owned).collect(),
            variables: Vec::new(),
            is_plain: true,
        }
    }

    pub fn has(&self, words: &str) -> bool {
        self.words.iter().any(|word| listed(words, word))
    }

    pub fn installs(&self) -> bool {
        self.words.len() > 1
            && listed("go pip pip3 npm pnpm yarn bun uv poetry bundle cargo", &self.words[0])
            && self.words[1..]
                .iter()
                .filter(|word| *word != "pip")
                .take(1)
                .any(|verb| listed("get install ci sync add", verb))
    }

    pub fn rewrites_files(&self) -> bool {
        self.has("--fix --write --apply --autocorrect")
            || (self.has("prettier gofmt shfmt") && self.has("-w"))
    }

    pub fn watches(&self) -> bool {
        let is_turned_off = self.has("--watch=false --watchAll=false --no-watch")
            || self.variables.iter().any(|(name, _)| name == "CI");
        self.has("--watch --watchAll --watch=true --ui watch nodemon")
            || (self.has("-w") && self.has("tsc vitest mocha ava"))
            || (self.has("react-scripts ng") && self.has("test") && !is_turned_off)
    }
}

impl Task {
    pub fn programs(&self) -> Vec<&Program> {
        let programs = self.calls.iter().flat_map(|call| match call {
            Call::Task(task) => task.programs(),
            Call::Program(program) => vec![program],
            Call::Members(_) => Vec::new(),
        });
        programs.collect()
    }
}

#[derive(Clone, Copy)]
pub struct Tasks<'a> {
    repository: &'a Repository<'a>,
    part: &'a Part,
    depth: usize,
}

impl<'a> Tasks<'a> {
    pub fn of(repository: &'a Repository<'a>, part: &'a Part) -> Self {
        Self { repository, part, depth: 0 }
    }

    fn value(&self, file: &str) -> Value {
        self.repository.value(&self.part.folder, file)
    }

    /// The task called `name`, of whichever runner has one.
    pub fn named(&self, name: &str) -> Option<Task> {
        let others = [
            Self::make,
            Self::just,
            Self::composer,
            Self::deno,
            Self::python_script,
            Self::own_tox,
        ];
        self.script(name).or_else(|| others.iter().find_map(|find| find(self, name)))
    }

    fn task(&self, runner: Runner, name: &str, command: String, text: &str) -> Option<Task> {
        let calls = (self.depth < MAX_DEPTH)
            .then(|| Self { depth: self.depth + 1, ..*self }.calls(text))?;
        Some(Task { name: name.to_owned(), command, runner, calls })
    }

    fn script(&self, name: &str) -> Option<Task> {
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

    fn recipe(&self, program: &str, files: &[&str], name: &str) -> Option<Task> {
        let mut recipes = recipes::parse(
            &files.iter().find_map(|file| self.repository.text(&self.part.folder, file))?,
        );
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

    fn make(&self, name: &str) -> Option<Task> {
        self.recipe("make", &["GNUmakefile", "Makefile", "makefile"], name)
    }

    fn just(&self, name: &str) -> Option<Task> {
        self.recipe("just", &["justfile", "Justfile", ".justfile"], name)
    }

    fn composer(&self, name: &str) -> Option<Task> {
        let manifest = self.value("composer.json");
        let lines = strings(manifest["scripts"].get(name)?)
            .join("\n")
            .replace("@php ", "")
            .replace('@', "composer run ");
        self.task(Runner::Recipe, name, format!("composer run {}", shell::quote(name)), &lines)
    }

    fn deno(&self, name: &str) -> Option<Task> {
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
    fn python_script(&self, name: &str) -> Option<Task> {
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

    fn file(&self, path: &str, command: String) -> Option<Task> {
        let text = self.repository.text(&self.part.folder, path.trim_start_matches("./"))?;
        let is_shell = path.ends_with(".sh")
            || text
                .lines()
                .next()
                .is_some_and(|line| line.starts_with("#!") && line.contains("sh"));
        let name = path.rsplit('/').next()?.trim_end_matches(".sh");
        self.task(Runner::File, name, command, is_shell.then_some(&text)?)
    }

    pub fn calls(&self, text: &str) -> Vec<Call> {
        let is_name = |name: &&str| {
            !name.is_empty()
                && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        };
        let mut watched: Vec<&str> = text
            .split_whitespace()
            .filter_map(|word| Some(word.split_once('=')?.0))
            .filter(is_name)
            .collect();
        // One that the text reads itself is no setting for a tool.
        watched.retain(|name| {
            !text.contains(&format!("${name}")) && !text.contains(&format!("${{{name}"))
        });
        watched.sort_unstable();
        watched.dedup();
        let started = effects::of(text, Dialect::Posix, &watched)
            .map(|effects| effects.started)
            .unwrap_or_default();
        let innermost = started
            .iter()
            .enumerate()
            .filter(|(at, _)| started.get(at + 1).is_none_or(|next| next.parent != Some(*at)));
        innermost
            .flat_map(|(_, invocation)| {
                self.resolve(invocation, invocation.parent.map(|parent| &started[parent]))
            })
            .collect()
    }

    fn resolve(&self, invocation: &Invocation, launcher: Option<&Invocation>) -> Vec<Call> {
        let args: Vec<&str> = invocation.args.iter().map(|arg| arg.text.as_str()).collect();
        let operands: Vec<&str> = args
            .iter()
            .copied()
            .filter(|arg| !arg.starts_with('-') && !arg.contains('=') && *arg != "run")
            .collect();
        let after = |options: &str| {
            args.windows(2).find(|pair| listed(options, pair[0])).map(|pair| pair[1])
        };
        let each = |find: fn(&Self, &str) -> Option<Task>, names: &[&str]| {
            names.iter().filter_map(|name| find(self, name)).map(Call::Task).collect::<Vec<_>>()
        };
        let members =
            |names: &[&str]| names.iter().map(|name| Call::Members((*name).to_owned())).collect();
        let manager = launcher.filter(|launcher| {
            listed(MANAGERS, &launcher.program)
                && !launcher.subcommands.iter().any(|word| listed("exec dlx x", word))
        });
        let words = || {
            manager
                .unwrap_or(invocation)
                .args
                .iter()
                .map(|arg| arg.text.split('=').next().unwrap_or_default())
        };
        let is_recursive = words()
            .any(|word| listed("-r --recursive --filter -F --workspaces -ws workspaces", word));
        let is_here = invocation.folder.is_none()
            && !words().any(|word| listed("-C --dir --prefix --cwd", word));

        let found = match invocation.program.as_str() {
            "turbo" => members(&operands),
            "lerna" => members(&operands[..operands.len().min(1)]),
            "nx" => members(
                &after("-t --target --targets")
                    .or(args.iter().find_map(|arg| {
                        arg.strip_prefix("--target=").or(arg.strip_prefix("--targets="))
                    }))
                    .map_or(Vec::new(), |targets| targets.split(',').collect()),
            ),
            "npm" if is_recursive && operands.first() == Some(&"test") => members(&["test"]),
            _ if manager.is_some() && is_recursive => members(&[&invocation.written]),
            _ if !is_here || args.contains(&"--version") => Vec::new(),
            "npm" => {
                each(Self::script, &operands[..usize::from(operands.first() == Some(&"test"))])
            }
            "test"
                if manager.is_some_and(|manager| {
                    manager.program == "bun" && manager.subcommands.is_empty()
                }) =>
            {
                return vec![Call::Program(program(manager.unwrap_or(invocation)))];
            }
            _ if manager.is_some() => each(Self::script, &[&invocation.written]),
            "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" => {
                let manifest = self.value("package.json");
                let patterns = operands.iter().filter_map(|operand| operand.split(' ').next());
                let names = patterns.flat_map(|pattern| {
                    entries(&manifest["scripts"])
                        .map(|(name, _)| name.as_str())
                        .filter(move |name| fast_glob::glob_match(pattern, name))
                });
                each(Self::script, &names.collect::<Vec<_>>())
            }
            "make" => each(Self::make, &operands),
            "just" => each(Self::just, &operands),
            "composer" => each(Self::composer, &operands),
            "deno" if args.first() == Some(&"task") => each(Self::deno, &operands[1..]),
            "hatch" | "pdm" => each(Self::python_script, &operands),
            _ if launcher.is_some_and(|launcher| listed("hatch pdm", &launcher.program)) => {
                each(Self::python_script, &[&invocation.written])
            }
            "tox" => each(
                Self::tox,
                &after("-e")
                    .filter(|names| effects::is_known(names))
                    .unwrap_or("py")
                    .split(',')
                    .collect::<Vec<_>>(),
            ),
            "sh" | "bash" => operands
                .first()
                .and_then(|path| self.file(path, invocation.typed()))
                .map(Call::Task)
                .into_iter()
                .collect(),
            _ => self
                .file(&invocation.written, shell::quote(&invocation.written))
                .map(Call::Task)
                .into_iter()
                .collect(),
        };
        if !found.is_empty() || (listed(TRIVIAL, &invocation.program) && manager.is_none()) {
            return found;
        }
        let mut program = program(invocation);
        program.is_plain &= is_here;
        vec![Call::Program(program)]
    }
}

fn program(invocation: &Invocation) -> Program {
    let words = std::iter::once(invocation.program.clone())
        .chain(invocation.args.iter().map(|arg| arg.text.clone()));
    let words: Vec<String> = words.filter(|word| !word.is_empty()).collect();
    let variables = invocation.variables.iter().filter(|(_, value)| effects::is_known(value));
    Program {
        is_plain: words.iter().all(|word| effects::is_known(word)),
        variables: variables
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect::<BTreeMap<_, _>>()
            .into_iter()
            .collect(),
        words: if words.is_empty() { vec![String::new()] } else { words },
    }
}

/// Tox and hatch write `{posargs:tests}` for arguments with a default. Other braces become unknown.
fn without_templates(text: &str) -> String {
    let mut parts = text.split('{');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |filled, part| {
        let (inside, rest) = part.split_once('}').unwrap_or((part, ""));
        let (name, default) = inside.split_once(':').unwrap_or((inside, ""));
        filled + if listed("posargs args", name) { default } else { "${UNKNOWN}" } + rest
    })
}
