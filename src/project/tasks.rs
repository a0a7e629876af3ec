//! Looks behind a command, through the repository's scripts, targets and environments, to see what
//! it would start. Nothing is rebuilt from that: it only says what a command is, and whether it is safe.

use itertools::Itertools;
use serde_json::Value;

use super::command::{Command, Rank, moved};
use super::formats::{entries, items};
use super::tox::{self, without_templates};
use super::{Repository, Sign, recipes};
use crate::config::{ROOT, RelativePath};
use crate::shell::effects::{self, Effects, Invocation};
use crate::shell::options::listed;
use crate::shell::{self, Dialect};
use crate::text::has_any;

const MANAGERS: &str = "npm pnpm yarn bun";
const MAX_DEPTH: usize = 6;
const MOST_PROGRAMS: usize = 2000;

/// One program that a command starts, perhaps through tasks.
pub struct Started {
    pub words: Vec<String>,
    pub dir: RelativePath,
    /// It does work of its own, and is no launcher or task runner.
    pub is_last: bool,
    /// The repository's own files that it is seen to write or remove.
    pub writes: Vec<RelativePath>,
}

/// The script of a task, and the folder that it runs in.
type Body = (RelativePath, String);

pub fn started_by(repository: &Repository, dir: &RelativePath, script: &str) -> Vec<Started> {
    let mut all = Vec::new();
    follow(repository, dir, script, 0, &mut all);
    all
}

fn follow(
    repository: &Repository,
    dir: &RelativePath,
    script: &str,
    depth: usize,
    all: &mut Vec<Started>,
) {
    let Ok(Effects { started, writes, .. }) = effects::of(script, Dialect::Posix, &[]) else {
        return;
    };
    for (at, call) in started.iter().enumerate().filter(|_| depth < MAX_DEPTH) {
        let written = writes.iter().filter(|it| it.by == at);
        let written = written.filter_map(|it| moved(dir, it.path.to_str()?));
        let writes = written.filter(|it| repository.files.contains(it.as_str())).collect();
        let dir = call.folder.as_deref().and_then(|it| moved(dir, it)).unwrap_or(dir.clone());
        let is_launcher = started.get(at + 1).is_some_and(|next| next.parent == Some(at));
        let launcher = call.parent.map(|parent| &started[parent]);
        let is_node_test =
            |it: &Invocation| listed("node tsx", &it.program) && it.has_any("--test");
        let is_bun_test =
            |it: &Invocation| it.program == "bun" && it.texts().next() == Some("test");
        let is_own_runner = |it: &Invocation| is_node_test(it) || is_bun_test(it);
        if launcher.is_some_and(is_own_runner) || all.len() > MOST_PROGRAMS {
            continue;
        }
        let bodies =
            if is_launcher { Vec::new() } else { bodies(repository, &dir, call, launcher) };
        let is_last = is_own_runner(call) || (!is_launcher && bodies.is_empty());
        all.push(Started { words: call.words(), dir, writes, is_last });
        bodies.iter().for_each(|(dir, body)| follow(repository, dir, body, depth + 1, all));
    }
}

fn bodies(
    repository: &Repository,
    dir: &RelativePath,
    call: &Invocation,
    launcher: Option<&Invocation>,
) -> Vec<Body> {
    let args: Vec<&str> = call.texts().collect();
    let operands =
        args.iter().copied().filter(|it| !it.starts_with('-') && !it.contains('=') && *it != "run");
    let operands: Vec<&str> = operands.collect();
    let after =
        |options: &str| args.windows(2).find(|pair| listed(options, pair[0])).map(|pair| pair[1]);
    let here =
        |texts: Vec<String>| texts.into_iter().map(|text| (dir.clone(), text)).collect::<Vec<_>>();
    let each = |names: &[&str], find: &dyn Fn(&str) -> Option<String>| {
        here(names.iter().filter_map(|it| find(it)).collect())
    };
    let task = |name: &str| manifest_task(repository, dir, name);
    let file = |path: &str| shell_file(repository, dir, path);
    let manager = launcher.filter(|it| listed(MANAGERS, &it.program));
    let manager = manager.or((call.program == "npm").then_some(call));
    let is_recursive = manager.is_some_and(|it| it.has_any("-r --recursive --filter -F --workspaces --workspace -ws -w workspaces workspace -C --dir --prefix"));
    let names = match call.program.as_str() {
        "turbo" | "lerna" | "nx" => args.iter().flat_map(|it| it.split(['=', ','])).collect(),
        _ if call.program == "npm" => operands.iter().copied().filter(|it| *it == "test").collect(),
        _ => vec![call.written.as_str()],
    };
    match call.program.as_str() {
        program if is_recursive || listed("turbo lerna nx", program) => {
            let mut members = repository.members(dir);
            let options = manager.map(Invocation::words).unwrap_or_default();
            let picking = "--filter -F -C --dir --prefix -w --workspace workspace";
            let filter = options.windows(2).find(|it| listed(picking, &it[0])).map(|it| &it[1]);
            members.extend(filter.and_then(|it| moved(dir, it)).filter(|it| !members.contains(it)));
            let is_picked = |member: &RelativePath, filter: &String| {
                let name = repository.value(member, "package.json")["name"].take();
                filter.contains(['*', '!', '['])
                    || name == filter.trim_matches('.')
                    || moved(dir, filter).as_ref() == Some(member)
            };
            members.retain(|member| filter.is_none_or(|filter| is_picked(member, filter)));
            let pairs =
                members.iter().flat_map(|member| names.iter().map(move |name| (member, name)));
            let body = |(dir, name): (&RelativePath, &&str)| {
                Some((dir.clone(), script(repository, dir, name)?))
            };
            pairs.filter_map(body).collect()
        }
        "make" | "just" => {
            let dir = after("-C --directory").and_then(|it| moved(dir, it)).unwrap_or(dir.clone());
            let goals = if operands.is_empty() { vec![""] } else { operands.clone() };
            let bodies =
                goals.iter().filter_map(|goal| recipe(repository, &dir, &call.program, goal));
            bodies.map(|body| (dir.clone(), body)).collect()
        }
        "tox" => {
            let call = Command::new(&call.words().join(" "), dir, Rank::Task, "");
            let names = tox::environments(repository, &call).unwrap_or_default();
            let commands = names.iter().flat_map(|name| tox::commands(repository, &call, name));
            here(commands.map(|command| command.text).collect())
        }
        "composer" | "deno" | "poe" | "hatch" | "pdm" => each(&operands, &task),
        "sh" | "bash" => each(&operands[..operands.len().min(1)], &file),
        _ if launcher.is_some_and(|it| listed("hatch pdm", &it.program)) => each(&names, &task),
        _ if call.written.contains('/') && !call.written.ends_with('/') => each(&names, &file),
        _ => {
            let names = scripts_called(repository, dir, call, launcher);
            here(names.iter().filter_map(|name| script(repository, dir, name)).collect())
        }
    }
}

/// The names of the scripts of `package.json` that this call runs.
pub fn scripts_called(
    repository: &Repository,
    dir: &RelativePath,
    call: &Invocation,
    launcher: Option<&Invocation>,
) -> Vec<String> {
    let starts_program = |it: &Invocation| it.subcommands.iter().any(|it| listed("exec dlx x", it));
    let is_node_run = |it: &Invocation| it.program == "node" && it.has_any("--run");
    let is_manager = |it| is_node_run(it) || (listed(MANAGERS, &it.program) && !starts_program(it));
    let operands = call.texts().filter(|it| !it.starts_with('-'));
    let patterns: Vec<&str> = match call.program.as_str() {
        "npm" => operands.take(1).filter(|it| listed("test t", it)).map(|_| "test").collect(),
        "nr" | "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" => operands.collect(),
        _ if launcher.is_some_and(is_manager) => vec![&call.written],
        _ => Vec::from_iter(
            call.written.split_once(':').and_then(|(by, it)| listed(MANAGERS, by).then_some(it)),
        ),
    };
    let manifest = repository.value(dir, "package.json");
    let picks = |pattern: &str, name: &str| {
        name == pattern || fast_glob::glob_match(as_glob(pattern), name)
    };
    let picked = patterns.iter().flat_map(|pattern| {
        entries(&manifest["scripts"]).filter(move |(name, _)| picks(pattern, name))
    });
    picked.map(|(name, _)| name.clone()).collect()
}

/// A script of `package.json`, with those that run before and after it.
pub fn script(repository: &Repository, dir: &RelativePath, name: &str) -> Option<String> {
    let scripts = &repository.value(dir, "package.json")["scripts"];
    scripts[name].as_str().filter(|text| !text.contains("no test specified"))?;
    let texts = ["pre", "", "post"].map(|when| scripts[format!("{when}{name}")].as_str());
    Some(texts.into_iter().flatten().join(" && "))
}

/// With an empty name, the first one.
fn recipe(repository: &Repository, dir: &RelativePath, tool: &str, name: &str) -> Option<String> {
    let files = if tool == "make" {
        ["GNUmakefile", "Makefile", "makefile"]
    } else {
        ["justfile", "Justfile", ".justfile"]
    };
    let recipes = recipes::parse(&files.iter().find_map(|file| repository.text(dir, file))?);
    let is_wanted = |own: &str| own == name || (name.is_empty() && !own.starts_with('.'));
    let (_, recipe) = recipes.iter().find(|(own, _)| is_wanted(own))?;
    let needs = recipe.needs.iter().filter(|need| recipes.iter().any(|(own, _)| own == *need));
    Some(needs.map(|need| format!("{tool} {need}\n")).collect::<String>() + &recipe.body)
}

/// The commands of a task, if each means the same without its runner.
pub fn plain_lines(
    repository: &Repository,
    dir: &RelativePath,
    runner: &str,
    name: &str,
) -> Option<String> {
    let (file, settings) = match runner {
        "make" | "just" => ("*file", &["\nexport "][..]),
        "poe" => ("pyproject.toml", &["\nenv", "\ncwd", " env = ", " cwd = ", "poe.env"][..]),
        _ => return None,
    };
    let has = |text: &&str| {
        repository.shows(&Sign { has: Some(text.to_string()), ..Sign::file(file) }, dir)
    };
    let body = if runner == "poe" {
        manifest_task(repository, dir, name)
    } else {
        recipe(repository, dir, runner, name)
    };
    body.filter(|body| !has_any(body, &["$", "cd "]) && !settings.iter().any(has))
}

/// The command that runs the task of this name, for each runner that has one.
pub fn task_commands(repository: &Repository, dir: &RelativePath, name: &str) -> Vec<String> {
    let recipes = ["make", "just"]
        .into_iter()
        .filter(|program| recipe(repository, dir, program, name).is_some());
    let others =
        task_tables(repository, dir).into_iter().filter(|(_, table)| table.get(name).is_some());
    let starts = recipes.map(|program| format!("{program} ")).chain(others.map(|(start, _)| start));
    starts.map(|start| start + &shell::quote(name)).collect()
}

/// Each table of tasks in a manifest, with how its runner is started.
fn task_tables(repository: &Repository, dir: &RelativePath) -> Vec<(String, Value)> {
    let tools = repository.value(dir, "pyproject.toml")["tool"].take();
    let hatch = repository.value(dir, "hatch.toml");
    let environments = entries(&tools["hatch"]["envs"]).chain(entries(&hatch["envs"]));
    let of_hatch = environments.filter(|(name, _)| !name.contains("doc")).map(|(name, table)| {
        (format!("hatch run {name}:").replace(" default:", " "), table["scripts"].clone())
    });
    let others = [
        ("composer run ", repository.value(dir, "composer.json")["scripts"].take()),
        ("deno task ", repository.first_object(dir, &["deno.json", "deno.jsonc"])["tasks"].take()),
        ("pdm run ", tools["pdm"]["scripts"].clone()),
        ("poe ", tools["poe"]["tasks"].clone()),
    ];
    others.into_iter().map(|(start, table)| (start.to_owned(), table)).chain(of_hatch).collect()
}

/// Every string of the task counts as a command, since the runners' forms differ in little else.
fn manifest_task(repository: &Repository, dir: &RelativePath, name: &str) -> Option<String> {
    fn lines(task: &Value) -> Vec<&str> {
        let inner = items(task).chain(
            ["cmd", "shell", "command", "sequence", "composite", "ref"].map(|key| &task[key]),
        );
        task.as_str().into_iter().chain(inner.filter(|it| !it.is_null()).flat_map(lines)).collect()
    }
    let (tables, name) = (task_tables(repository, dir), name.rsplit(':').next()?);
    let (start, table) = tables.iter().find(|(_, table)| table.get(name).is_some())?;
    let line = |line: &str| match line.trim_start_matches('@') {
        other if table.get(other).is_some() && other != name => format!("{start}{other}"),
        _ => without_templates(line),
    };
    Some(lines(&table[name]).into_iter().map(line).join("\n"))
}

fn shell_file(repository: &Repository, dir: &RelativePath, path: &str) -> Option<String> {
    let text = repository.text(&ROOT, moved(dir, path)?.as_str())?;
    let is_shell = path.ends_with(".sh")
        || text.lines().next().is_some_and(|it| it.starts_with("#!") && it.contains("sh"));
    is_shell.then(|| text.lines().map(without_folder_variable).join("\n"))
}

/// `${BIN}pytest` starts pytest, wherever that lies.
fn without_folder_variable(line: &str) -> &str {
    let rest = line.trim_start().strip_prefix("${").and_then(|it| Some(it.split_once('}')?.1));
    rest.filter(|it| it.starts_with(char::is_alphabetic)).unwrap_or(line)
}

/// Enough for the `/expressions/` with which pnpm picks scripts: anchors, `.*` and a choice.
fn as_glob(pattern: &str) -> String {
    let Some(expression) = pattern.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        return pattern.to_owned();
    };
    let start = expression.strip_prefix('^').map_or(format!("*{expression}"), str::to_owned);
    let whole = start.strip_suffix('$').map_or(format!("{start}*"), str::to_owned);
    let swaps = [(".*", "*"), (".+", "?*"), ("(", "{"), ("|", ","), (")", "}"), ("**", "*")];
    swaps.iter().fold(whole, |glob, (old, new)| glob.replace(old, new))
}

/// The package scripts that `text` runs, if it does nothing else and gives them no arguments.
pub fn only_scripts_called(
    repository: &Repository,
    dir: &RelativePath,
    text: &str,
) -> Option<Vec<String>> {
    let started = effects::programs_started(text, Dialect::Posix).ok()?;
    let (last, launchers) = started.split_last()?;
    let names = scripts_called(repository, dir, last, last.parent.map(|parent| &started[parent]));
    let takes_a_name = listed("npm nr", &last.program);
    let is_bare = last.args.len() <= usize::from(takes_a_name) || last.program.contains("run-");
    let is_here = launchers.iter().chain([last]).all(|it| !it.has_any("-r --recursive --filter -F -C --dir --prefix --workspaces --workspace -w --cwd workspace workspaces"));
    let is_plain = launchers.iter().all(|it| listed("npm pnpm yarn bun npx node", &it.program))
        && !text.contains('>');
    (is_bare && is_here && is_plain && !names.is_empty()).then_some(names)
}
