//! From what was detected to the steps, rules and checks of a `checkrein.toml`.

use std::collections::BTreeSet;

use super::checks::Chooser;
use super::narrow::{Site, has_uvx};
use super::proposal::{Check, Proposal, Step, Use, list, string};
use super::rules;
use crate::config::RelativePath;
use crate::project::calls::Call;
use crate::project::pre_commit::Hooks;
use crate::project::stack::Evidence;
use crate::project::tasks::Tasks;
use crate::project::tools::Kind;
use crate::project::{Part, Repository, is_side_folder};

const GATE: &str = "pre-commit";

pub fn propose(repository: &Repository, parts: &[Part]) -> Proposal {
    let hooks = Hooks::of(repository, parts);
    let mut proposal = Proposal { rules: rules::propose(repository, parts), ..Proposal::default() };
    proposal.checks.extend((!hooks.is_empty()).then(|| gate(repository, parts, &hooks)));
    let host = |side: &Part| {
        parts.iter().find(|part| {
            !part.is_side
                && part.stack.name == side.stack.name
                && part.folder != side.folder
                && part.folder.holds(&side.folder)
        })
    };

    // A side project can be installed on demand only through a step of its own kind.
    for part in parts
        .iter()
        .filter(|part| part.stack.family != "mise" && (!part.is_side || host(part).is_some()))
    {
        for check in checks(repository, parts, part, &hooks) {
            // Two stacks in one folder see the same Makefile.
            if !proposal.checks.iter().any(|known| {
                (&known.dir, &known.run, known.on) == (&check.dir, &check.run, check.on)
            }) {
                proposal.checks.push(check);
            }
        }
    }
    // No stop needs an inner project that has no check.
    let can_wait = |part: &Part| {
        let is_checked = proposal.checks.iter().any(|check| part.folder.holds(&check.dir));
        part.is_side || (!is_checked && !part.stack.lock_files.is_empty() && host(part).is_some())
    };
    for part in parts.iter().filter(|part| !can_wait(part)) {
        let is_own =
            |check: &&Check| check.family == part.stack.family && part.folder.holds(&check.dir);
        let packages: Vec<&str> = proposal
            .checks
            .iter()
            .filter(is_own)
            .filter_map(|check| check.package.as_deref())
            .filter(|name| *name != "unittest")
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        let is_tested = |family: &str| {
            proposal.checks.iter().any(|check| {
                check.kind == Kind::Test
                    && check.dir == part.folder
                    && (check.family == family) == (family == part.stack.family)
            })
        };
        // Beside the main stack, one that has no tests only serves the docs or a script.
        let is_minor =
            part.stack.family != "mise" && !is_tested(&part.stack.family) && is_tested("");
        if is_minor && !proposal.checks.iter().any(|check| is_own(&check)) {
            continue;
        }
        let has_sides = parts
            .iter()
            .any(|side| can_wait(side) && host(side).is_some_and(|host| std::ptr::eq(host, part)));
        let Some(block) =
            part.stack.setup.iter().find(|block| repository.shows_any(&block.when, &part.folder))
        else {
            continue;
        };
        let options = match part.stack.family.as_str() {
            _ if !block.keys.contains("{options}") => String::new(),
            "cmake" => {
                repository.test_switch(part).map(|name| format!(" -D{name}=ON")).unwrap_or_default()
            }
            _ => repository.install_options(part, &packages, &hooks),
        };
        let mut keys =
            block.keys.replace("{options}", &options.replace('\\', "\\\\").replace('"', "\\\""));
        if has_sides && !part.stack.lock_files.is_empty() {
            keys += &format!(
                "# A side project is installed when the agent goes there.\nroots = {}\n",
                list(&[&part.stack.lock_files[0], "!**/*fixtures*/**", "!**/examples/**"])
            );
        }
        keys += if is_minor { "optional = true\n" } else { "" };
        let step = |name: &str, keys, usage| Step {
            name: name.to_owned(),
            dir: part.folder.clone(),
            family: part.stack.family.clone(),
            keys,
            usage,
        };
        proposal.steps.push(step(&block.name, keys, Use::Written));
        proposal
            .steps
            .extend(build(repository, part).map(|keys| step("build", keys, Use::Reserve)));
    }
    proposal.make_names_unique();
    proposal
}

fn checks(repository: &Repository, parts: &[Part], part: &Part, hooks: &Hooks) -> Vec<Check> {
    let choose = |folder: &RelativePath, covered| {
        let untested = untested(repository, parts, part, folder);
        Chooser::new(Site { repository, part, folder, hooks, untested: &untested }, covered)
            .choose()
    };
    let mut checks = choose(&part.folder, Vec::new());
    if part.is_side {
        checks.retain(|check| check.kind == Kind::Test);
    }
    // The members of a Python workspace configure their tools for themselves.
    let is_workspace = repository.shows(
        &Evidence { has: Some("[tool.uv.workspace".into()), ..Evidence::file("pyproject.toml") },
        &part.folder,
    );
    if part.stack.name == "uv" && is_workspace {
        let covered: Vec<String> =
            checks.iter().map(|check| check.name.trim_end_matches("-on-edit").to_owned()).collect();
        let members = repository.folders().into_iter().filter(|folder| {
            *folder != part.folder && part.folder.holds(folder) && !is_side_folder(folder)
        });
        for member in members.filter(|folder| repository.text(folder, "pyproject.toml").is_some()) {
            checks.extend(choose(&member, covered.clone()));
        }
    }
    // With no tests to find, pytest exits 5.
    let has_tests =
        |dir| repository.files_in(dir).any(|path| path.ends_with(".py") && path.contains("test"));
    let kept: Vec<bool> =
        checks.iter().map(|check| check.name != "pytest" || has_tests(&check.dir)).collect();
    checks.into_iter().zip(kept).filter_map(|(check, is_kept)| is_kept.then_some(check)).collect()
}

/// `!` patterns for the files below `folder` that its tests do not depend on.
fn untested(
    repository: &Repository,
    parts: &[Part],
    part: &Part,
    folder: &RelativePath,
) -> Vec<String> {
    let mut patterns = Vec::new();
    let is_code = |path: &&str| {
        !path.ends_with(".md")
            && (path.contains("test")
                || path.contains("spec")
                || path.ends_with(".rs")
                || !path.contains('/') && path.ends_with(".toml"))
    };
    let sources: Vec<String> = repository
        .files_in(folder)
        .filter(is_code)
        .take(3000)
        .filter_map(|path| repository.text(folder, path))
        .collect();
    for ending in
        ["md", "rst"].into_iter().filter(|ending| *ending == "md" || part.stack.family == "python")
    {
        let quoted = [format!(".{ending}\""), format!(".{ending}'")];
        let reads = |line: &str| {
            quoted.iter().any(|end| line.contains(end))
                && !line.starts_with(['#', '/'])
                && !line.to_lowercase().starts_with("readme =")
                && (line.contains('(') || line.contains("doctest"))
        };
        let is_fixture = |path: &str| {
            path.ends_with(&format!(".{ending}"))
                && (path.contains("test") || path.contains("fixture"))
        };
        if !sources.iter().any(|text| text.lines().any(|line| reads(line.trim_start())))
            && !repository.files_in(folder).any(is_fixture)
        {
            patterns.push(format!("!*.{ending}"));
        }
    }
    let inner = parts.iter().filter(|other| {
        other.folder != *folder && (other.is_side || other.stack.family == part.stack.family)
    });
    let inner: BTreeSet<_> = inner
        .filter_map(|other| {
            std::str::from_utf8(folder.strip(other.folder.as_str().as_bytes())?).ok()
        })
        .collect();
    patterns.extend(
        inner
            .into_iter()
            .map(|name| format!("!/{name}/"))
            .filter(|pattern| !pattern.contains(['[', '{', '\\'])),
    );
    if folder.is_root() {
        patterns.extend(
            ["!/.{claude,codex,cursor,gemini,github}/", "!/checkrein.toml"].map(String::from),
        );
    }
    patterns
}

/// pre-commit or prek, started as the repository would.
fn gate(repository: &Repository, parts: &[Part], hooks: &Hooks) -> Check {
    let root = RelativePath::default();
    let python = parts.iter().find(|part| part.stack.family == "python" && part.folder.is_root());
    let declared = ["prek", GATE]
        .into_iter()
        .find(|name| python.is_some_and(|part| repository.declares(part, name)));
    let uses_prek = repository.text(&root, "prek.toml").is_some()
        || repository.workflows_mention("prek")
        || (which::which(GATE).is_err() && which::which("prek").is_ok());
    let program = declared.unwrap_or(if uses_prek { "prek" } else { GATE });
    // Pip can bring it along, though the project does not list it.
    let declared = declared.or(python
        .filter(|part| part.stack.name == "pip" && which::which(program).is_err())
        .map(|_| program));
    let launcher = match python.map(|part| part.stack) {
        Some(stack) if declared.is_some() => stack.exec.as_str(),
        _ if which::which(program).is_ok() => "",
        stack if stack.is_some_and(|stack| stack.name == "uv") || has_uvx() => "uvx",
        _ => "",
    };
    let skips_branch_rule = hooks.has("no-commit-to-branch");
    Check {
        name: GATE.to_owned(),
        family: python.filter(|_| declared.is_some()).map_or("", |_| "python").to_owned(),
        package: declared.map(str::to_owned),
        run: format!("{launcher} {program} run --files {{files}}").trim_start().to_owned(),
        variables: skips_branch_rule
            .then(|| ("SKIP".to_owned(), "no-commit-to-branch".to_owned()))
            .into_iter()
            .collect(),
        fix: true,
        ..Check::default()
    }
}

/// The keys of a step for the `build` script, if a workflow runs it. Some tests cannot start without it.
fn build(repository: &Repository, part: &Part) -> Option<String> {
    let tasks = Tasks::of(repository, part);
    let mut calls = repository
        .pull_request_scripts(&part.folder)
        .into_iter()
        .flat_map(|script| tasks.calls(&script));
    let command = calls.find_map(|call| match call {
        Call::Task(task) if task.name == "build" && part.stack.run_script.is_some() => {
            Some(task.command)
        }
        _ => None,
    })?;
    // A single package's tests load its own build. In a workspace, building everything at each stop is too slow.
    let is_single = repository.member_patterns(&part.folder).is_empty();
    let sources = ["src/", "source/", "lib/"].into_iter().filter(|folder| {
        is_single && repository.files_in(&part.folder).any(|path| path.starts_with(folder))
    });
    let inputs: Vec<&str> = ["package.json"]
        .into_iter()
        .chain(part.stack.lock_files.iter().map(String::as_str))
        .chain(sources)
        .collect();
    Some(format!(
        "# The checks need what this builds.\nrun = {}\ninputs = {}\noptional = true\n",
        string(&command),
        list(&inputs)
    ))
}
