//! Follows a command through the repository's scripts, targets and environments to its programs.

use std::collections::BTreeMap;
use std::iter::successors;

use serde_json::Value;

use super::calls::{Call, Program, Task};
use super::tools::TOOLS;
use super::{Part, Repository};
use crate::config::RelativePath;
use crate::shell::effects::{self, Invocation};
use crate::shell::options::listed;
use crate::shell::{self, Dialect};

const MANAGERS: &str = "npm pnpm yarn bun";
/// These do no work that a check could be about.
const TRIVIAL: &str =
    "echo printf true false : test [ set export exit cd source . command which mkdir unset";

#[derive(Clone, Copy)]
pub struct Tasks<'a> {
    pub(super) repository: &'a Repository<'a>,
    pub(super) part: &'a Part,
    /// The part's own folder, or that of one of its members.
    pub(super) folder: &'a RelativePath,
    pub(super) depth: usize,
}

impl<'a> Tasks<'a> {
    pub fn of(repository: &'a Repository<'a>, part: &'a Part) -> Self {
        Self { repository, part, folder: &part.folder, depth: 0 }
    }

    pub fn within(self, folder: &'a RelativePath) -> Self {
        Self { folder, ..self }
    }

    pub(super) fn value(&self, file: &str) -> Value {
        self.repository.value(self.folder, file)
    }

    /// Leaves out what may fail without failing the script.
    pub fn calls(&self, text: &str) -> Vec<Call> {
        let text = &without_advisory_lines(text);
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
                let launcher_of = |inner: &Invocation| inner.parent.map(|parent| &started[parent]);
                let mut calls = self.resolve(invocation, launcher_of(invocation));
                let launchers = successors(launcher_of(invocation), |inner| launcher_of(inner));
                if let [Call::Program(program)] = &mut calls[..]
                    && let Some(needed) = launchers.filter(|outer| is_needed(outer)).last()
                {
                    program.start = words_before(needed, &program.words[1..]);
                }
                calls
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
        let outer = manager.unwrap_or(invocation);
        let is_recursive = outer.has_any("-r --recursive --filter -F --workspaces -ws workspaces");
        let is_here = invocation.folder.is_none() && !outer.has_any("-C --dir --prefix --cwd");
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
                return vec![Call::Program(program(outer))];
            }
            _ if manager.is_some() || launcher.is_some_and(|node| node.has_any("--run")) => {
                self.scripts_like(&invocation.written)
            }
            "nr" => each(Self::script, &operands[..operands.len().min(1)]),
            "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" => {
                let patterns = operands.iter().filter_map(|operand| operand.split(' ').next());
                patterns.flat_map(|pattern| self.scripts_like(pattern)).collect()
            }
            // The short form of `concurrently`.
            _ if let Some((manager, pattern)) = invocation.written.split_once(':')
                && listed(MANAGERS, manager) =>
            {
                self.scripts_like(pattern)
            }
            "poe" => each(Self::poe, &operands[..operands.len().min(1)]),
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
        let mut program = self.started_by(invocation, launcher);
        program.is_plain &= is_here;
        vec![Call::Program(program)]
    }

    /// A known tool goes by its name. Anything else keeps the words that it takes to start it.
    fn started_by(&self, invocation: &Invocation, launcher: Option<&Invocation>) -> Program {
        let is_tool = |name: &str| TOOLS.iter().any(|tool| tool.package() == name);
        let is_own =
            |path: &str| self.repository.text(self.folder, path.trim_start_matches("./")).is_some();
        let mut found = program(invocation);
        match launcher {
            Some(node)
                if node.program == "node"
                    && !node.typed().contains("node_modules")
                    && !is_tool(&invocation.program) =>
            {
                found = program(node);
            }
            _ if is_tool(&invocation.program) || found.installs() || found.is_pre_commit() => {}
            Some(python) if python.program.starts_with("python") => found = program(python),
            _ if invocation.written.contains('/') && is_own(&invocation.written) => {
                found.words[0].clone_from(&invocation.written);
            }
            _ => {}
        }
        // A script that is given a tool's name starts that tool, in a way of its own.
        if listed("node tsx", &found.words[0])
            && found.words.get(2).is_some_and(|name| TOOLS.iter().any(|tool| tool.command == *name))
        {
            found.words.drain(..2);
            found.is_plain = false;
        }
        found
    }
}

/// Whether what it starts would run differently without it. Most launchers only find or measure a tool.
fn is_needed(launcher: &Invocation) -> bool {
    let has_options = launcher.args.first().is_some_and(|arg| arg.text.starts_with('-'));
    listed("dotenv direnv xvfb-run flock", &launcher.program)
        || (launcher.program == "node" && has_options)
}

/// The words of `launcher` up to the `arguments` that it hands on. None, if they are not all known.
fn words_before(launcher: &Invocation, arguments: &[String]) -> Vec<String> {
    let words = launcher.words();
    let start = words.strip_suffix(arguments).unwrap_or_default();
    if start.iter().all(|word| effects::is_known(word)) { start.to_vec() } else { Vec::new() }
}

/// A line that ends in `|| true` or the like only gives advice.
fn without_advisory_lines(text: &str) -> String {
    let is_advisory = |line: &str| {
        let code = line.split(" #").next().unwrap_or_default();
        code.rsplit_once("||").is_some_and(|(_, fallback)| {
            let words: Vec<&str> = fallback.split_whitespace().collect();
            matches!(words[..], ["true" | ":"] | ["exit", "0"])
                || (words.first() == Some(&"echo") && !fallback.contains([';', '&']))
        })
    };
    let text = text.replace("\\\n", " ");
    text.lines().filter(|line| !is_advisory(line)).collect::<Vec<_>>().join("\n")
}

fn program(invocation: &Invocation) -> Program {
    let mut words = invocation.words();
    words.retain(|word| !word.is_empty());
    // Node takes its options in any order, and the table of tools knows `node --test`.
    if listed("node tsx", &invocation.program)
        && let Some(at) = words.iter().position(|word| word == "--test")
    {
        words[1..=at].rotate_right(1);
    }
    let globs = invocation
        .args
        .iter()
        .filter(|arg| arg.text.contains(['*', '?']) && arg.typed() == arg.text);
    let variables = invocation.variables.iter().filter(|(_, value)| effects::is_known(value));
    Program {
        is_plain: words.iter().all(|word| effects::is_known(word)),
        start: Vec::new(),
        globs: globs.map(|arg| arg.text.clone()).collect(),
        variables: variables
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect::<BTreeMap<_, _>>()
            .into_iter()
            .collect(),
        words: if words.is_empty() { vec![String::new()] } else { words },
    }
}
