//! The setup steps: each project's own install, with the tools that its checks need.

use std::collections::BTreeSet;

use super::candidate::Candidate;
use super::proposal::{ProposedStep, list, string};
use super::role::{Role, is_install};
use super::scope;
use crate::config::RelativePath;
use crate::project::command::{Command, Rank};
use crate::project::tools::{Kind, TOOLS};
use crate::project::words::WORDS;
use crate::project::{Part, Repository};
use crate::shell::options::listed;
use crate::shell::{self, effects};

/// The name of the step, and of its folder, for the linters that a project does not declare.
pub const LINTERS: &str = "linters";
const WITH_PIP: &str = "python3 -m venv {folder} && {folder}/bin/pip install --quiet";

pub fn is_python_tool(name: &str) -> bool {
    let is_known = TOOLS.iter().any(|tool| tool.package() == name && tool.family == "python");
    (is_known || listed("tox nox coverage", name))
        && name != "unittest"
        && !listed(&WORDS.outside_programs, name)
}

/// A linter needs none of the project's packages, and must not change their locked versions.
pub fn is_installed_apart(part: &Part, package: &str) -> bool {
    part.stack.family == "python"
        && part.stack.name != "pip"
        && TOOLS.iter().any(|tool| tool.package() == package && tool.kind < Kind::Types)
}

/// The way from `folder` to something in the cache folder.
pub fn in_cache(folder: &RelativePath, name: &str) -> String {
    String::from_utf8_lossy(&folder.reach(format!(".cache/checkrein/{name}").as_bytes()))
        .into_owned()
}

/// `wanted` are the candidates that are, or may become, checks.
pub fn propose(
    repository: &Repository,
    parts: &[Part],
    candidates: &[Candidate],
    wanted: &[&Candidate],
) -> Vec<ProposedStep> {
    let host = |side: &Part| {
        parts.iter().find(|it| {
            !it.is_side
                && it.stack.name == side.stack.name
                && it.folder != side.folder
                && it.folder.holds(&side.folder)
        })
    };
    let users = |part: &Part| {
        let uses = |it: &&&Candidate| {
            it.part(parts).is_some_and(|own| std::ptr::eq(own, part))
                || it.calls.iter().any(|call| {
                    call.dir == part.folder
                        && call.tool.is_some_and(|it| it.family == part.stack.family)
                })
        };
        wanted.iter().filter(uses).copied().collect::<Vec<_>>()
    };
    // No stop needs an inner project that has no check.
    let can_wait = |part: &Part| {
        part.is_side
            || (users(part).is_empty() && !part.stack.lock_files.is_empty() && host(part).is_some())
    };
    let steps = parts.iter().filter(|part| !can_wait(part)).filter_map(|part| {
        let users = users(part);
        // Beside the main stack, one that has no check only serves the docs or a script.
        let is_minor = part.stack.family != "mise"
            && users.is_empty()
            && wanted.iter().any(|it| it.command.dir == part.folder);
        let block = part
            .stack
            .setup
            .iter()
            .find(|block| !is_minor && repository.shows_any(&block.when, &part.folder))?;
        let options = match part.stack.family.as_str() {
            _ if !block.keys.contains("{options}") => String::new(),
            "cmake" => {
                repository.test_switch(part).map(|name| format!(" -D{name}=ON")).unwrap_or_default()
            }
            _ => python_options(repository, part, candidates, &users),
        };
        let mut keys =
            block.keys.replace("{options}", &options.replace('\\', "\\\\").replace('"', "\\\""));
        let has_sides = parts
            .iter()
            .any(|side| can_wait(side) && host(side).is_some_and(|host| std::ptr::eq(host, part)));
        if let Some(lock) = part.stack.lock_files.first().filter(|_| has_sides) {
            keys += &format!(
                "# A side project is installed when the agent goes there.\nroots = {}\n",
                list(&[lock, "!**/*fixtures*/**", "!**/examples/**"])
            );
        }
        Some(ProposedStep {
            name: block.name.clone(),
            dir: part.folder.clone(),
            keys,
            serves: String::new(),
        })
    });
    let apart = parts.iter().flat_map(|part| {
        let mut packages = python_tools(repository, &users(part));
        packages.retain(|it| is_installed_apart(part, it) && !repository.declares(part, it));
        packages.into_iter().map(|it| shell::quote(&repository.requirement(&it)))
    });
    let mut steps: Vec<_> = steps.chain(linters(parts, apart.collect())).collect();
    for step in wanted.iter().filter_map(hatch_environment) {
        let is_new = steps.iter().all(|it| it.name != step.name);
        steps.extend(is_new.then_some(step));
    }
    // What an install generates goes stale with its sources.
    for (part, runner) in parts
        .iter()
        .filter(|it| !can_wait(it))
        .filter_map(|it| Some((it, it.stack.run_script.as_ref()?)))
    {
        let generates = |name: &&str| {
            repository.script(&part.folder, name).is_some_and(|it| WORDS.is_generator(&it))
        };
        let scripts = ["postinstall", "prepare"]
            .into_iter()
            .filter(generates)
            .map(|name| format!("{runner} {name}"));
        steps.extend(scripts.map(|text| ProposedStep {
            serves: String::new(),
            ..of_build(repository, &Command::new(&text, &part.folder, Rank::Task, ""), &text)
        }));
    }
    steps
}

/// It is optional, so that a build which is already broken keeps nobody from asking for its repair.
pub fn of_build(repository: &Repository, build: &Command, run: &str) -> ProposedStep {
    let env = super::proposal::variables(&build.env)
        .map(|it| format!("env = {it}\n"))
        .unwrap_or_default();
    let inputs = [vec!["*".to_owned()], scope::untested(repository, &build.dir)].concat();
    let keys = format!("run = {}\n{env}inputs = {}\noptional = true\n", string(run), list(&inputs));
    ProposedStep {
        name: "build".to_owned(),
        dir: build.dir.clone(),
        keys,
        serves: build.text.clone(),
    }
}

fn linters(parts: &[Part], requirements: BTreeSet<String>) -> Option<ProposedStep> {
    let requirements = requirements.into_iter().reduce(|all, next| format!("{all} {next}"))?;
    let folder = in_cache(&RelativePath::default(), LINTERS);
    let installer = parts.iter().find_map(|part| part.stack.install_apart.as_deref());
    let run =
        format!("{} {requirements}", installer.unwrap_or(WITH_PIP).replace("{folder}", &folder));
    let keys = format!(
        "run = {}\ninputs = [\".pre-commit-config.yaml\"]\noutputs = {}\noptional = true\n",
        string(&run),
        list(&[&folder])
    );
    Some(ProposedStep { name: LINTERS.to_owned(), keys, serves: folder, ..Default::default() })
}

/// Hatch would otherwise install it inside the first check that uses it.
fn hatch_environment(user: &&Candidate) -> Option<ProposedStep> {
    let words = effects::commands_in(&user.command.text).into_iter().find(|it| it[0] == "hatch")?;
    let (name, run, serves) = match words.get(1)?.as_str() {
        "test" => ("test", "test -- --version".to_owned(), "hatch test".to_owned()),
        "fmt" => ("fmt", "env create hatch-static-analysis".to_owned(), "hatch fmt".to_owned()),
        _ => {
            let name = words.get(2)?.split_once(':')?.0;
            (name, format!("env create {}", shell::quote(name)), format!("hatch run {name}:"))
        }
    };
    let keys = format!(
        "run = {}\ninputs = [\"pyproject.toml\", \"hatch.toml\"]\noptional = true\n",
        string(&format!("hatch {run}"))
    );
    Some(ProposedStep {
        name: format!("hatch-{name}"),
        dir: user.command.dir.clone(),
        keys,
        serves,
    })
}

fn python_tools(repository: &Repository, users: &[&Candidate]) -> BTreeSet<String> {
    let started =
        users.iter().flat_map(|it| repository.started_by(&it.command.dir, &it.command.text));
    started.map(|mut it| it.words.swap_remove(0)).filter(|name| is_python_tool(name)).collect()
}

fn python_options(
    repository: &Repository,
    part: &Part,
    candidates: &[Candidate],
    users: &[&Candidate],
) -> String {
    let started = |it: &Candidate| {
        repository.started_by(&it.command.dir, &it.command.text).into_iter().map(|it| it.words)
    };
    let packages = python_tools(repository, users);
    // Extras may exclude each other, so only the jobs that give a check count.
    let is_before_check =
        |install: &&Candidate| users.iter().any(|it| it.command.source == install.command.source);
    let installs = candidates
        .iter()
        .filter(|it| it.role == Role::Install && part.folder.holds(&it.command.dir))
        .filter(is_before_check);
    let mut installs: Vec<_> =
        installs.flat_map(started).filter(|words| is_install(words)).collect();
    installs.extend(
        users
            .iter()
            .flat_map(|it| effects::commands_in(&it.command.text))
            .filter(|words| words[0] == "uv"),
    );
    repository.install_options(
        part,
        &packages.iter().map(String::as_str).collect::<Vec<_>>(),
        &installs,
    )
}
