//! The setup steps: each project's own install, with the tools that its checks need.

use std::collections::BTreeSet;

use super::candidate::{Candidate, Role, is_install};
use super::forms::is_python_tool;
use super::proposal::{ProposedStep, list, string};
use crate::check::selector::TESTMON_LIBRARY;
use crate::config::RelativePath;
use crate::project::{Part, Repository};
use crate::shell::{self, effects};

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
        Some(ProposedStep { name: block.name.clone(), dir: part.folder.clone(), keys })
    });
    steps.collect()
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
    let programs = users.iter().flat_map(|it| started(it)).map(|mut words| words.swap_remove(0));
    let packages: BTreeSet<String> = programs.filter(|name| is_python_tool(name)).collect();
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

/// Puts pytest-testmon beside the project's own packages, whose files stay as they are.
pub fn testmon(part: &Part) -> Option<ProposedStep> {
    let library = RelativePath::default().join(".cache/checkrein").join(TESTMON_LIBRARY);
    let library =
        String::from_utf8_lossy(&part.folder.reach(library.as_str().as_bytes())).into_owned();
    let installer = part.stack.install_beside.as_ref()?;
    let run = format!(
        "{installer} --quiet --upgrade --no-deps --target {} 'pytest-testmon>=2.1,<3' coverage",
        shell::quote(&library)
    );
    let keys = format!(
        "# Before Python 3.12, all tests run without this.\nrun = {}\ninputs = [\"pyproject.toml\", \".python-version\"]\noutputs = {}\noptional = true\n",
        string(&run),
        list(&[library])
    );
    Some(ProposedStep { name: "testmon".to_owned(), dir: part.folder.clone(), keys })
}
