//! The setup steps: each project's own install, with the tools that its checks need.

use std::collections::BTreeSet;

use super::candidate::Candidate;
use super::proposal::{ProposedStep, keys, list, variables};
use super::role::{self, Role};
use super::scope;
use crate::config::ROOT;
use crate::project::command::{Command, Rank};
use crate::project::tools::{Aspect, TOOLS};
use crate::project::words::WORDS;
use crate::project::{Part, Repository, cmake, python, tasks};
use crate::shell;
use crate::shell::options::listed;

/// The environment for the linters that a project does not declare.
pub const LINTERS: &str = ".cache/checkrein/linters";
const WITH_PIP: &str = "python3 -m venv {folder} && {folder}/bin/pip install --quiet";

pub fn is_python_tool(name: &str) -> bool {
    let is_known = TOOLS.iter().any(|tool| tool.package() == name && tool.family == "python");
    let is_runner = listed(&WORDS.installing_runners, name) || name == "coverage";
    (is_known || is_runner) && name != "unittest" && !listed(&WORDS.outside_programs, name)
}

/// A linter needs none of the project's packages, and must not change their locked versions.
pub fn is_installed_apart(part: &Part, package: &str) -> bool {
    let is_linter = TOOLS.iter().any(|tool| tool.package() == package && tool.kind < Aspect::Types);
    part.stack.family == "python" && !part.stack.takes_requirements && is_linter
}

/// `wanted` are the candidates that are, or may become, checks.
pub fn propose(
    repository: &Repository,
    candidates: &[Candidate],
    wanted: &[&Candidate],
) -> Vec<ProposedStep> {
    let holds = |host: &Part, side: &Part| {
        let is_above = host.folder != side.folder && host.folder.holds(&side.folder);
        is_above && !host.is_side && host.stack.name == side.stack.name
    };
    let users = |part: &Part| -> Vec<&Candidate> {
        let is_own = |call: &super::job::Call| {
            call.dir == part.folder && call.tool.is_some_and(|it| it.family == part.stack.family)
        };
        let uses = |it: &&Candidate| {
            it.part(repository).is_some_and(|own| std::ptr::eq(own, part))
                || it.calls.iter().any(is_own)
        };
        wanted.iter().copied().filter(uses).collect()
    };
    // No stop needs an inner project that has no check.
    let can_wait = |part: &&Part| {
        let is_inner = !part.stack.lock_files.is_empty()
            && repository.parts().iter().any(|it| holds(it, part));
        part.is_side || (is_inner && users(part).is_empty())
    };
    let (sides, main): (Vec<_>, Vec<_>) = repository.parts().iter().partition(can_wait);
    let (mut steps, mut generators, mut linters) = (Vec::new(), Vec::new(), BTreeSet::new());
    for part in main {
        let users = users(part);
        let tools = users.iter().flat_map(|it| &it.programs).filter(|it| is_python_tool(it));
        let tools: BTreeSet<_> = tools.cloned().collect();
        let is_apart = |it| is_installed_apart(part, it) && !python::declares(repository, part, it);
        let apart = tools.iter().filter(|it| is_apart(it.as_str()));
        linters.extend(apart.map(|it| shell::quote(&python::requirement(repository, it))));
        let options = match part.stack.family.as_str() {
            "python" => {
                let installs = installs(repository, part, candidates, &users);
                python::install_options(repository, part, &tools, &installs)
            }
            _ => {
                cmake::test_switch(repository, part).iter().map(|it| format!("-D{it}=ON")).collect()
            }
        };
        // Beside the main stack, one that has no check only serves the docs or a script.
        let has_main = wanted.iter().any(|it| it.command.dir == part.folder);
        let is_minor = part.stack.family != "mise" && users.is_empty() && has_main;
        if !is_minor {
            let has_sides = sides.iter().any(|side| holds(part, side));
            steps.extend(install(repository, part, &options, has_sides));
            generators.extend(generators_of(repository, part));
        }
    }
    steps.into_iter().chain(of_linters(repository, linters)).chain(generators).collect()
}

/// The words of each install that comes before one of `users`. Extras may exclude each other, so no other counts.
fn installs(
    repository: &Repository,
    part: &Part,
    candidates: &[Candidate],
    users: &[&Candidate],
) -> Vec<Vec<String>> {
    let in_workflow = |user| {
        candidates.iter().find(|it| it.command.rank == Rank::Workflow && it.shares_job_with(user))
    };
    let others = users.iter().filter(|it| it.command.rank != Rank::Workflow);
    let stand_ins = others.filter_map(|it| in_workflow(it));
    let sources: BTreeSet<_> =
        users.iter().copied().chain(stand_ins).map(|it| &it.command.source).collect();
    let own = candidates.iter().filter(|it| sources.contains(&it.command.source));
    let own = own.filter(|it| part.folder.holds(&it.command.dir));
    let texts = own.flat_map(|it| {
        let installs = it.role == Role::Install || it.command.text.starts_with("uv run");
        let is_used = users.iter().any(|user| user.shares_job_with(it));
        [is_used.then_some(&it.command.install), installs.then_some(&it.command.text)]
    });
    let started =
        texts.flatten().flat_map(|text| tasks::started_by(repository, &part.folder, text));
    // What `uv run` starts is no part of its install.
    let own_words = |words: Vec<String>| {
        words.iter().take_while(|it| !is_python_tool(it) || words[1] != "run").cloned().collect()
    };
    let is_install = |it: &Vec<String>| role::is_install(it) || (it[0] == "uv" && it.len() > 1);
    started.map(|it| it.words).filter(is_install).map(own_words).collect()
}

fn install(
    repository: &Repository,
    part: &Part,
    options: &[String],
    has_sides: bool,
) -> Option<ProposedStep> {
    let template =
        part.stack.setup.iter().find(|it| repository.shows_any(&it.when, &part.folder))?;
    let (mut table, options) = (template.keys.clone(), options.iter().map(|it| format!(" {it}")));
    table["run"] = table["run"].as_str()?.replace("{options}", &options.collect::<String>()).into();
    let mut text = table.to_string();
    if let Some(lock) = part.stack.lock_files.first().filter(|_| has_sides) {
        text += "# A side project is installed when the agent goes there.\n";
        text += &keys([("roots", list(&[lock, "!**/*fixtures*/**", "!**/examples/**"]))]);
    }
    let (name, dir) = (part.stack.step.clone(), part.folder.clone());
    Some(ProposedStep { name, dir, keys: text, serves: String::new() })
}

/// What an install generates goes stale with its sources.
fn generators_of(repository: &Repository, part: &Part) -> Vec<ProposedStep> {
    let steps = ["postinstall", "prepare"].into_iter().filter_map(|name| {
        tasks::script(repository, &part.folder, name).filter(|it| WORDS.is_generator(it))?;
        let text = format!("{} {name}", part.stack.run_script.as_ref()?);
        let step = of_build(repository, &Command::new(&text, &part.folder, Rank::Task, ""), &text);
        Some(ProposedStep { serves: String::new(), ..step })
    });
    steps.collect()
}

/// It is optional, so that a build which is already broken keeps nobody from asking for its repair.
pub fn of_build(repository: &Repository, build: &Command, run: &str) -> ProposedStep {
    let inputs = list(&[vec!["*".to_owned()], scope::untested(repository, &build.dir)].concat());
    let (run, env) = (Some(run.into()), variables(&build.env));
    let keys =
        keys([("run", run), ("env", env), ("inputs", inputs), ("optional", Some(true.into()))]);
    let (dir, serves) = (build.dir.clone(), build.text.clone());
    ProposedStep { name: "build".to_owned(), dir, keys, serves }
}

fn of_linters(repository: &Repository, requirements: BTreeSet<String>) -> Option<ProposedStep> {
    let requirements = requirements.into_iter().reduce(|all, next| format!("{all} {next}"))?;
    let installer = repository.parts().iter().find_map(|part| part.stack.install_apart.as_deref());
    let run =
        format!("{} {requirements}", installer.unwrap_or(WITH_PIP).replace("{folder}", LINTERS));
    let (inputs, outputs) = (list(&[".pre-commit-config.yaml"]), list(&[LINTERS]));
    let (run, optional) = (("run", Some(run.into())), ("optional", Some(true.into())));
    let keys = keys([run, ("inputs", inputs), ("outputs", outputs), optional]);
    Some(ProposedStep { name: "linters".into(), dir: ROOT.clone(), keys, serves: LINTERS.into() })
}
