//! Every command that might be a check, from the most trusted source to the least.

use crate::config::RelativePath;
use crate::project::command::{Command, Rank};
use crate::project::formats::entries;
use crate::project::stack::Sign;
use crate::project::tools::{self, Kind, TOOLS};
use crate::project::words::WORDS;
use crate::project::{Part, Repository, is_side_folder, launched, part_of};
use crate::shell::options::listed;
use crate::shell::{self, Dialect, effects};

const MAX_DEPTH: usize = 4;

/// A command of a source, and the commands that it is a list of.
pub struct Written {
    pub command: Command,
    /// Just itself, unless it runs package scripts that each make a check of their own.
    pub pieces: Vec<Command>,
}

pub fn all(repository: &Repository, parts: &[Part]) -> Vec<Written> {
    let javascript = parts.iter().find(|it| it.stack.run_script.is_some() && it.folder.is_root());
    let mut scripts = repository.workflow_scripts();
    scripts.extend(repository.git_hook_commands(javascript.map_or("", |part| &part.stack.exec)));
    if parts.iter().any(|it| it.stack.family == "python" && repository.declares(it, "prek")) {
        let of_hooks = scripts.iter_mut().filter(|it| it.rank != Rank::Workflow);
        of_hooks.for_each(|it| it.text = it.text.replace("pre-commit run", "prek run"));
    }
    for part in parts.iter().filter(|part| !part.is_side && part.stack.family != "mise") {
        let mut folders = vec![part.folder.clone()];
        // The members of a Python workspace configure their tools for themselves.
        let members = repository.members(&part.folder).into_iter();
        folders.extend(members.filter(|it| part.stack.family == "python" && !is_side_folder(it)));
        for folder in &folders {
            scripts.extend(tasks(repository, part, folder));
            scripts.extend(defaults(repository, part, folder));
        }
    }
    scripts.sort_by_key(|it| it.rank);
    let commands = scripts
        .into_iter()
        .flat_map(|it| if it.refusal.is_some() { vec![it] } else { it.pieces() });
    commands
        .map(|command| Written { pieces: unfolded(repository, parts, &command, 0), command })
        .collect()
}

/// `a && b` in a package script is blind to `b` while `a` fails, so each gets a verdict of its own.
fn unfolded(
    repository: &Repository,
    parts: &[Part],
    command: &Command,
    depth: usize,
) -> Vec<Command> {
    (scripts_apart(repository, parts, command, depth))
        .or_else(|| tox_environments(repository, command))
        .unwrap_or_else(|| vec![command.clone()])
}

fn scripts_apart(
    repository: &Repository,
    parts: &[Part],
    command: &Command,
    depth: usize,
) -> Option<Vec<Command>> {
    let Command { dir, text, refusal, .. } = command;
    let stack = part_of(parts, dir, "javascript")?.stack;
    let names = repository.only_scripts_called(dir, text).filter(|_| refusal.is_none())?;
    let runner = stack.run_script.as_ref()?;
    let call = |name: &str| command.with_text(&format!("{runner} {}", shell::quote(name)));
    // A build is of use only as a whole.
    if names.iter().any(|name| WORDS.is_build(name)) {
        return (names.len() == 1 && depth > 0).then(|| vec![call(&names[0])]);
    }
    let mut pieces = Vec::new();
    for name in &names {
        let inner = command.with_text(&repository.script(dir, name)?).pieces();
        let calls_scripts =
            |it: &Command| repository.only_scripts_called(&it.dir, &it.text).is_some();
        let is_list = inner.len() > 1 || inner.iter().any(calls_scripts);
        if is_list && depth < MAX_DEPTH && !inner.iter().any(|it| it.text.contains("$npm_")) {
            let inner = inner.iter().map(|it| it.with_text(&launched(&stack.exec, &it.text)));
            pieces.extend(inner.flat_map(|it| unfolded(repository, parts, &it, depth + 1)));
        } else {
            pieces.push(if names.len() == 1 && depth == 0 { command.clone() } else { call(name) });
        }
    }
    Some(pieces)
}

/// For a call of tox that names no environment, a call for each of its usual ones.
fn tox_environments(repository: &Repository, command: &Command) -> Option<Vec<Command>> {
    let words = effects::commands_in(&command.text).pop().filter(|words| words[0] == "tox")?;
    let picks = |word: &String| {
        ["-e", "-f", "-m", "--env"].iter().any(|it| word.starts_with(it)) || word == "--"
    };
    let is_plain = command.refusal.is_none()
        && !command.text.contains(['\n', '&', ';', '|'])
        && !words.iter().any(picks)
        && !command.env.keys().any(|it| listed("TOXENV TOX_ENV", it));
    let names = repository.tox_environments(&command.dir);
    let call = |name: &String| Command {
        is_doubtful: true,
        ..command.with_text(&format!("{} -e {}", command.text, shell::quote(name)))
    };
    (is_plain && names.len() > 1).then(|| names.iter().map(call).collect())
}

fn tasks(repository: &Repository, part: &Part, folder: &RelativePath) -> Vec<Command> {
    let members = repository.members(folder);
    // A Makefile beside CMake's files is a second, lesser build.
    let kinds =
        WORDS.tasks.iter().filter(|(kind, _)| **kind != Kind::Test || part.stack.name != "cmake");
    let names = kinds.flat_map(|(_, names)| names.split(' '));
    let commands = names.flat_map(|name| {
        let own =
            part.stack.run_script.as_ref().filter(|_| repository.script(folder, name).is_some());
        let has_members =
            own.is_none() && members.iter().any(|it| repository.script(it, name).is_some());
        let runner =
            match ["turbo.json", "nx.json"].map(|file| repository.text(folder, file).is_some()) {
                [true, _] => Some(format!("{} turbo run", part.stack.exec)),
                [_, true] => Some(format!("{} nx run-many -t", part.stack.exec)),
                _ => part.stack.run_members_script.clone(),
            };
        let runner =
            own.cloned().or(runner.filter(|_| has_members && part.stack.run_script.is_some()));
        let texts = runner
            .map(|it| format!("{it} {name}"))
            .into_iter()
            .chain(repository.task_commands(folder, name));
        texts.map(move |text| {
            Command::new(&text, folder, Rank::Task, &format!("the task {}", folder.join(name)))
        })
    });
    commands.collect()
}

/// The tools that the folder configures, and those that pre-commit runs, in case it cannot.
fn defaults(repository: &Repository, part: &Part, folder: &RelativePath) -> Vec<Command> {
    let (hooks, mut commands) = (repository.pre_commit_hooks(), Vec::new());
    let has_tests =
        repository.files_in(folder).any(|path| path.ends_with(".py") && path.contains("test"));
    for tool in TOOLS.iter().filter(|tool| {
        tool.family == part.stack.family && repository.shows_any(&tool.only_with, folder)
    }) {
        let words = |text: &str| effects::commands_in(text).pop().unwrap_or_default();
        let hook = hooks.iter().find(|it| {
            tools::find(&words(&it.command), repository, folder)
                .is_some_and(|own| own.name == tool.name)
        });
        let is_wanted =
            tool.is_configured(repository, folder) || (hook.is_some() && tool.kind < Kind::Types);
        let Some(default) = tool.default.as_ref().filter(|_| is_wanted) else { continue };
        if tool.family == "python" && tool.kind == Kind::Test && !has_tests {
            continue;
        }
        let text = default.replace("{packages}", &python_packages(repository, folder));
        let source = format!("what is usual for {}", Part { folder: folder.clone(), ..*part });
        let mut command = Command::new(
            &launched(if tool.family == "python" { "" } else { &part.stack.exec }, &text),
            folder,
            Rank::Default,
            &source,
        );
        let is_installed = tool.kind != Kind::Types
            || tool.family != "python"
            || listed("uv pip", &part.stack.name)
            || repository.declares(part, tool.package());
        command.refusal = (!is_installed).then(|| "the project does not install it".to_owned());
        match hook.map(|hook| &hook.excludes) {
            Some(None) => {
                command.refusal = Some("only pre-commit knows which files it is for".to_owned())
            }
            Some(Some(excludes)) if !excludes.is_empty() => {
                // Such a tool knows nothing of the hook's excludes, so it gets its files as from pre-commit.
                let needs_files = tool.kind < Kind::Types && tool.on_files.is_none();
                if needs_files {
                    command.text = format!("{} {{files}}", command.text.trim_end_matches(" ."));
                }
                let first = if needs_files { tool.any_ending() } else { "*".to_owned() };
                command.files = [&[first], &excludes[..]].concat()
            }
            _ => {}
        }
        let features = (tool.command == "cargo test")
            .then(|| features_under_hack(repository, folder))
            .flatten();
        commands.extend(features.map(|it| Command {
            source: "the features that `cargo hack` tests".to_owned(),
            ..command.with_text(&format!("{text} --features {it}"))
        }));
        commands.push(command);
    }
    let has_tox = repository.shows(&Sign::file("tox.ini"), folder) && part.stack.family == "python";
    commands.extend(has_tox.then(|| Command::new("tox -e py", folder, Rank::Default, "tox.ini")));
    commands
}

/// Where `cargo hack` is missing, one run with all of its features stands in.
fn features_under_hack(repository: &Repository, folder: &RelativePath) -> Option<String> {
    let hack =
        repository.workflow_scripts().into_iter().find(|it| it.text.contains("cargo hack"))?.text;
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
    let top = packages.filter_map(|it| {
        if it.starts_with("src/") { Some("src") } else { (!it.contains('/')).then_some(it) }
    });
    let mut names: Vec<_> = top
        .filter(|it| !listed("test tests docs examples bench benchmarks scripts", it))
        .map(shell::quote)
        .collect();
    names.dedup();
    if names.is_empty() { ".".to_owned() } else { names.join(" ") }
}

impl Repository<'_> {
    /// The package scripts that `text` runs, if it does nothing else and gives them no arguments.
    pub(super) fn only_scripts_called(
        &self,
        dir: &RelativePath,
        text: &str,
    ) -> Option<Vec<String>> {
        let started = effects::programs_started(text, Dialect::Posix).ok()?;
        let (last, launchers) = started.split_last()?;
        let names = self.scripts_called(dir, last, last.parent.map(|parent| &started[parent]));
        let takes_a_name = listed("npm nr", &last.program);
        let is_bare = last.args.len() <= usize::from(takes_a_name) || last.program.contains("run-");
        let is_here = launchers.iter().chain([last]).all(|it| !it.has_any("-r --recursive --filter -F -C --dir --prefix --workspaces --workspace -w --cwd workspace workspaces"));
        let is_plain = launchers.iter().all(|it| listed("npm pnpm yarn bun npx node", &it.program))
            && !text.contains('>');
        (is_bare && is_here && is_plain && !names.is_empty()).then_some(names)
    }
}
