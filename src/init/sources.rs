//! Every command that might be a check, from each place where a repository writes them.

use super::role;
use crate::config::RelativePath;
use crate::project::command::{Command, Rank};
use crate::project::formats::entries;
use crate::project::pre_commit::{self, PreCommitHook};
use crate::project::stack::Sign;
use crate::project::tools::{self, Aspect, TOOLS, Tool};
use crate::project::words::WORDS;
use crate::project::{Part, Repository, is_side_folder, launched, python, tasks, tox, workflows};
use crate::shell::options::listed;
use crate::shell::{self, effects};

const MAX_DEPTH: usize = 4;

/// A command of a source, and the commands that it is a list of.
pub struct Written {
    pub command: Command,
    /// Just itself, unless it runs tasks that each make a check of their own.
    pub pieces: Vec<Command>,
}

pub fn all(repository: &Repository) -> Vec<Written> {
    let mut scripts = workflows::scripts(repository);
    let has_prek = repository.parts().iter().any(|part| python::declares(repository, part, "prek"));
    scripts.extend(pre_commit::command(repository, has_prek));
    for part in
        repository.parts().iter().filter(|part| !part.is_side && part.stack.family != "mise")
    {
        // The members of a Python workspace configure their tools for themselves.
        let mut members = repository.members(&part.folder);
        members.retain(|it| part.stack.family == "python" && !is_side_folder(it));
        for folder in [&part.folder].into_iter().chain(&members) {
            scripts.extend(own_entries(repository, part, folder));
            scripts.extend(defaults(repository, part, folder));
        }
    }
    scripts.sort_by_key(|it| it.rank);
    let pieces = |it: Command| if it.refusal.is_some() { vec![it] } else { it.pieces() };
    let commands = scripts.into_iter().flat_map(pieces);
    let plain = |command| vec![Written { pieces: unfolded(repository, &command, 0), command }];
    let written = |command: Command| in_tox(repository, &command).unwrap_or_else(|| plain(command));
    commands.flat_map(written).collect()
}

/// Each environment of a call of tox is an entry of its own.
fn in_tox(repository: &Repository, call: &Command) -> Option<Vec<Written>> {
    let names = tox::environments(repository, call)
        .filter(|_| call.refusal.is_none() && !call.is_script)?;
    let written = names.iter().map(|name| {
        let option = if names.len() > 1 { format!(" -e {name}") } else { String::new() };
        let command = call.with_text(&(call.text.clone() + &option));
        Written { pieces: tox::commands(repository, call, name), command }
    });
    Some(written.filter(|it| !it.pieces.is_empty()).collect::<Vec<_>>())
        .filter(|all| !all.is_empty())
}

/// `a && b` in a task is blind to `b` while `a` fails, so each gets a verdict of its own.
fn unfolded(repository: &Repository, command: &Command, depth: usize) -> Vec<Command> {
    if command.refusal.is_some() || depth > MAX_DEPTH {
        return vec![command.clone()];
    }
    let of_recipe = || {
        let lines = recipe_lines(repository, command)?;
        Some(lines.iter().flat_map(|it| unfolded(repository, it, depth + 1)).collect())
    };
    let pieces = scripts_apart(repository, command, depth).or_else(of_recipe);
    pieces.unwrap_or_else(|| vec![command.clone()])
}

/// The lines of a task that runs several tools.
fn recipe_lines(repository: &Repository, command: &Command) -> Option<Vec<Command>> {
    let Command { dir, text, .. } = command;
    let (start, name) = text.rsplit_once(' ')?;
    let (launcher, program) = start.rsplit_once(' ').unwrap_or(("", start));
    let body = tasks::plain_lines(repository, dir, program, name)?;
    let started = tasks::started_by(repository, dir, text);
    let tools = started.iter().filter_map(|it| tools::find(&it.words, repository, &it.dir));
    let pieces = command.with_text(&body).pieces().into_iter();
    let pieces = pieces.map(|it| it.with_text(&format!("{launcher} {}", it.text)));
    let ends_otherwise = role::refusal(&started[started.len() - 1..]).is_some();
    (tools.count() + usize::from(ends_otherwise) > 1).then(|| pieces.collect())
}

fn scripts_apart(repository: &Repository, command: &Command, depth: usize) -> Option<Vec<Command>> {
    let stack = repository.part_at(&command.dir, "javascript")?.stack;
    let names = tasks::only_scripts_called(repository, &command.dir, &command.text)?;
    let runner = stack.run_script.as_ref()?;
    let call = |name: &str| command.with_text(&format!("{runner} {}", shell::quote(name)));
    // A build is of use only as a whole.
    if names.iter().any(|name| WORDS.is_build(name)) {
        return (names.len() == 1 && depth > 0).then(|| vec![call(&names[0])]);
    }
    let calls_scripts =
        |it: &Command| tasks::only_scripts_called(repository, &it.dir, &it.text).is_some();
    let mut pieces = Vec::new();
    for name in &names {
        let inner = command.with_text(&tasks::script(repository, &command.dir, name)?).pieces();
        let is_list = inner.len() > 1 || inner.iter().any(calls_scripts);
        if is_list && !inner.iter().any(|it| it.text.contains("$npm_")) {
            let inner = inner.iter().map(|it| it.with_text(&launched(&stack.exec, &it.text)));
            pieces.extend(inner.flat_map(|it| unfolded(repository, &it, depth + 1)));
        } else {
            pieces.push(if names.len() == 1 && depth == 0 { command.clone() } else { call(name) });
        }
    }
    Some(pieces)
}

/// The project's tasks with a usual name, such as `lint` and `test`.
fn own_entries(repository: &Repository, part: &Part, folder: &RelativePath) -> Vec<Command> {
    let (members, stack) = (repository.members(folder), part.stack);
    let runners = [("turbo.json", "turbo run"), ("nx.json", "nx run-many -t")];
    let of_members = runners.iter().find(|(file, _)| repository.text(folder, file).is_some());
    let of_members = of_members.map(|(_, it)| format!("{} {it}", stack.exec));
    let of_members = of_members.or(stack.run_members_script.clone());
    // A Makefile beside CMake's files is a second, lesser build.
    let kinds =
        WORDS.tasks.iter().filter(|(kind, _)| **kind != Aspect::Test || stack.name != "cmake");
    let mut commands = Vec::new();
    for name in kinds.flat_map(|(_, names)| names.split(' ')) {
        let has_script =
            |dir| stack.run_script.is_some() && tasks::script(repository, dir, name).is_some();
        let runner = match has_script(folder) {
            true => stack.run_script.as_ref(),
            false => of_members.as_ref().filter(|_| members.iter().any(has_script)),
        };
        let others = tasks::task_commands(repository, folder, name);
        let texts = runner.map(|it| format!("{it} {name}")).into_iter().chain(others);
        let source = format!("the task {}", folder.join(name));
        commands.extend(texts.map(|text| Command::new(&text, folder, Rank::Task, &source)));
    }
    commands
}

/// The tools that the folder configures, and those that pre-commit runs, in case it cannot.
fn defaults(repository: &Repository, part: &Part, folder: &RelativePath) -> Vec<Command> {
    let (hooks, mut commands) = (pre_commit::hooks(repository), Vec::new());
    let is_python = part.stack.family == "python";
    let has_tests = !is_python
        || repository.files_in(folder).any(|it| it.ends_with(".py") && it.contains("test"));
    let source = format!("what is usual for {}", Part { folder: folder.clone(), ..*part });
    let usual = |text: &str| Command::new(text, folder, Rank::Default, &source);
    if is_python && repository.shows(&Sign::file("tox.ini"), folder) {
        commands.push(usual("tox -e py"));
    }
    for tool in TOOLS.iter().filter(|tool| tool.family == part.stack.family) {
        let hook = hooks.iter().find(|hook| {
            let words = effects::commands_in(&hook.command).pop().unwrap_or_default();
            tools::find(&words, repository, folder).is_some_and(|own| own == tool)
        });
        let is_wanted =
            tool.is_configured(repository, folder) || (hook.is_some() && tool.kind < Aspect::Types);
        let is_possible = repository.shows_any(&tool.only_with, folder)
            && (has_tests || tool.kind != Aspect::Test);
        let Some(text) = tool.default.as_ref().filter(|_| is_wanted && is_possible) else {
            continue;
        };
        let text = text.replace("{packages}", &python_packages(repository, folder));
        let mut command = usual(&launched(if is_python { "" } else { &part.stack.exec }, &text));
        let can_bring = part.stack.takes_requirements || part.stack.exec_with.is_some();
        if is_python
            && tool.kind == Aspect::Types
            && !can_bring
            && !python::declares(repository, part, tool.package())
        {
            command.refusal = Some("the project does not install it".to_owned());
        }
        hook.into_iter().for_each(|hook| keep_excludes(&mut command, tool, hook));
        let features = tool.selector.as_ref().and_then(|_| features_under_hack(repository, folder));
        commands.extend(features.map(|it| usual(&format!("{text} --features {it}"))));
        commands.push(command);
    }
    commands
}

/// A tool that stands in for a hook knows nothing of its excludes, so it gets its files as from pre-commit.
fn keep_excludes(command: &mut Command, tool: &Tool, hook: &PreCommitHook) {
    let needs_files = tool.kind < Aspect::Types && tool.on_files.is_none();
    match &hook.excludes {
        None => command.refusal = Some("only pre-commit knows which files it is for".to_owned()),
        Some(excludes) if excludes.is_empty() => {}
        Some(excludes) if needs_files => {
            command.text = format!("{} {{files}}", command.text.trim_end_matches(" ."));
            command.files = [&[tool.any_ending()], &excludes[..]].concat();
        }
        Some(excludes) => command.files = [&["*".to_owned()], &excludes[..]].concat(),
    }
}

/// Where the workflow tests each feature through `cargo hack`, one run with all of them stands in.
fn features_under_hack(repository: &Repository, folder: &RelativePath) -> Option<String> {
    let hack =
        workflows::scripts(repository).into_iter().find(|it| it.text.contains("cargo hack"))?.text;
    let excluded =
        hack.split_once("--exclude-features").or(hack.split_once("--skip")).map_or("", |it| it.1);
    let manifest = repository.value(folder, "Cargo.toml");
    let names = entries(&manifest["features"]).map(|(name, _)| name.clone());
    let names = names.filter(|name| {
        !excluded.split([' ', ',', '=']).any(|it| it == name) && !name.contains("nightly")
    });
    names.reduce(|all, next| format!("{all},{next}")).map(|list| shell::quote(&list))
}

fn python_packages(repository: &Repository, folder: &RelativePath) -> String {
    let packages = repository.files_in(folder).filter_map(|path| path.strip_suffix("/__init__.py"));
    let top = packages.map(|it| if it.starts_with("src/") { "src" } else { it });
    let top = top.filter(|it| !it.contains('/'));
    let top = top.filter(|it| !listed("test tests docs examples bench benchmarks scripts", it));
    let mut names: Vec<_> = top.map(shell::quote).collect();
    names.dedup();
    if names.is_empty() { ".".to_owned() } else { names.join(" ") }
}
