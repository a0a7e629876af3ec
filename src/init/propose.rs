//! Writes the `checkrein.toml` that fits what was detected.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde_json::Value;

use super::TEMPLATE;
use crate::project::scripts::{KINDS, Script};
use crate::project::stack::{Block, Evidence, FAMILIES, STACKS};
use crate::project::{Part, Repository};

const HEADING: &str = "# The hooks for coding agents in this repository. `checkrein doctor` tells whether they work.\n";

/// A step or check before it has a unique name.
struct Proposal<'a> {
    part: &'a Part,
    name: String,
    keys: String,
}

pub fn configuration(repository: &Repository, parts: &[Part]) -> String {
    let steps = parts.iter().flat_map(|part| fitting(repository, part, &part.stack.setup));
    let checks = parts.iter().flat_map(|part| checks(repository, part));
    let stop = &TEMPLATE[TEMPLATE.find("[stop]").expect("the template has the stop rules")..];
    let sections = [
        (
            "Run when an agent starts in a checkout, and skipped while their inputs are unchanged.",
            tables("setup", steps.collect()),
        ),
        ("Denied before they run. The agent is told what to use.", rules(repository, parts)),
        (
            "Must pass before the agent stops. A pass is remembered until the files change.",
            tables("check", checks.collect()),
        ),
    ];
    let mut text = HEADING.to_owned();
    for (comment, tables) in sections.iter().filter(|(_, tables)| !tables.is_empty()) {
        let _ = write!(text, "\n# {comment}\n{}", tables.join("\n"));
    }
    format!("{text}\n{stop}")
}

fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn fitting<'a>(
    repository: &Repository,
    part: &'a Part,
    blocks: impl IntoIterator<Item = &'a Block>,
) -> Vec<Proposal<'a>> {
    let mut names = BTreeSet::new();
    let blocks = blocks.into_iter().filter(|block| {
        repository.shows_any(&block.when, &part.folder) && names.insert(&block.name)
    });
    blocks
        .map(|block| Proposal {
            part,
            name: block.name.clone(),
            keys: block.keys.replace("{exec}", &part.stack.exec),
        })
        .collect()
}

/// The package's own scripts, then the tools that it configures and that those scripts do not run.
fn checks<'a>(repository: &Repository, part: &'a Part) -> Vec<Proposal<'a>> {
    let mut proposals = Vec::new();
    let mut chosen: Vec<Script> = Vec::new();
    let mut covered_kinds = Vec::new();
    for (kind, names) in KINDS {
        let Some((runner, script)) = script(repository, part, names) else { continue };
        covered_kinds.push(kind);
        // `check` often calls the others.
        if chosen.iter().any(|earlier| {
            earlier.words.windows(script.words.len()).any(|words| words == script.words)
        }) {
            continue;
        }
        let fix = if script.rewrites_files() { "fix = true\n" } else { "" };
        let files =
            if ["test", "typecheck"].contains(&kind) { "files = [\"*\", \"!*.md\"]\n" } else { "" };
        let keys = format!("run = {}\n{files}{fix}", string(&format!("{runner} {}", script.name)));
        proposals.push(Proposal {
            part,
            name: if kind == "check" { "check-script" } else { kind }.to_owned(),
            keys,
        });
        chosen.push(script);
    }
    let shared = FAMILIES
        .iter()
        .filter(|family| family.family == part.stack.family)
        .flat_map(|family| &family.check);
    let blocks = part.stack.check.iter().chain(shared).filter(|block| {
        let is_run =
            block.tool.as_ref().is_some_and(|tool| chosen.iter().any(|script| script.has(tool)));
        !is_run && !covered_kinds.contains(&block.name.as_str())
    });
    proposals.extend(fitting(repository, part, blocks));
    proposals
}

/// A script of the package itself, or else one that the members of its workspace have.
fn script<'a>(
    repository: &Repository,
    part: &'a Part,
    names: &[&'static str],
) -> Option<(&'a str, Script)> {
    let manifest = repository.manifest(&part.folder)?;
    let runner = part.stack.run_script.as_deref()?;
    if let Some(script) = Script::pick(&manifest, names) {
        return Some((runner, script));
    }
    let is_workspace = !manifest["workspaces"].is_null()
        || repository.shows(
            &Evidence { file: "pnpm-workspace.yaml".into(), has: Some("packages:".into()) },
            &part.folder,
        );
    let runner = part.stack.run_members_script.as_deref().filter(|_| is_workspace)?;
    let folders = repository
        .folders()
        .into_iter()
        .filter(|folder| *folder != part.folder && part.folder.holds(folder));
    let members: Vec<Value> = folders.filter_map(|folder| repository.manifest(&folder)).collect();
    names.iter().find_map(|name| {
        let mut scripts: Vec<Script> =
            members.iter().filter_map(|member| Script::named(member, name)).collect();
        scripts.sort_by_key(Script::rewrites_files);
        scripts.iter().all(Script::is_usable).then(|| scripts.pop())?.map(|script| (runner, script))
    })
}

fn rules(repository: &Repository, parts: &[Part]) -> Vec<String> {
    let folders = repository.folders();
    let list = |commands: &[&String]| {
        commands.iter().map(|command| string(command)).collect::<Vec<_>>().join(", ")
    };
    let mut rules = Vec::new();
    for family in FAMILIES.iter().map(|family| &family.family) {
        let own: Vec<&Part> = parts.iter().filter(|part| part.stack.family == *family).collect();
        let Some(first) = own.first() else { continue };
        let rivals = STACKS.iter().filter(|stack| stack.family == *family);
        let used: Vec<_> = rivals
            .clone()
            .filter(|stack| folders.iter().any(|folder| repository.uses(stack, folder)))
            .collect();
        let unused = rivals.filter(|stack| used.iter().all(|used| used.name != stack.name));
        let commands: Vec<&String> = unused
            .flat_map(|stack| &stack.commands)
            .filter(|command| used.iter().all(|used| !used.spares.contains(command)))
            .collect();
        // With several managers side by side, no single one is the right advice.
        let advice = match own.iter().all(|part| part.stack.name == first.stack.name) {
            true => format!("instead = {}", string(&first.stack.name)),
            false => format!(
                "reason = {}",
                string(&format!(
                    "It uses {}.",
                    own.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
                ))
            ),
        };
        if !commands.is_empty() {
            rules.push(format!("[[deny]]\ncommands = [{}]\n{advice}\n", list(&commands)));
        }
    }

    let uses = |tool: &str| {
        folders.iter().any(|folder| {
            let is_configured =
                repository.shows(&Evidence { file: format!("{tool}.config.*"), has: None }, folder);
            is_configured
                || repository.manifest(folder).is_some_and(|manifest| mentions(&manifest, tool))
        })
    };
    if let Some(part) = parts.iter().find(|part| part.stack.run_script.is_some())
        && uses("vitest")
        && !uses("jest")
    {
        rules.push(format!(
            "[[deny]]\ncommands = [\"jest\"]\ninstead = {}\n",
            string(&format!("{} vitest run", part.stack.exec))
        ));
    }
    rules
}

/// Whether a `package.json` depends on a tool, configures it, or runs it in a script.
fn mentions(manifest: &Value, tool: &str) -> bool {
    let mut scripts =
        manifest["scripts"].as_object().into_iter().flatten().filter_map(|(_, text)| text.as_str());
    let tables = [manifest, &manifest["dependencies"], &manifest["devDependencies"]];
    tables.iter().any(|table| !table[tool].is_null())
        || scripts.any(|text| text.split([' ', '&', ';', '/']).any(|word| word == tool))
}

/// Names each proposal after its folder and, where that is not enough, its stack.
fn tables(kind: &str, proposals: Vec<Proposal>) -> Vec<String> {
    let mut taken = BTreeSet::new();
    let table = |Proposal { part, name, keys }: Proposal| {
        let folder: String = part
            .folder
            .as_str()
            .chars()
            .map(|c| if c.is_alphanumeric() { c } else { '-' })
            .collect();
        let folder = &folder[folder.ceil_char_boundary(folder.len().saturating_sub(60))..];
        let plain = if part.folder.is_root() { name } else { format!("{folder}-{name}") };
        let candidates = [plain.clone(), format!("{plain}-{}", part.stack.name)]
            .into_iter()
            .chain((2..).map(|number| format!("{plain}-{number}")));
        let name = candidates
            .into_iter()
            .find(|name| taken.insert(name.clone()))
            .expect("the candidates never end");
        let dir = if part.folder.is_root() {
            String::new()
        } else {
            format!("dir = {}\n", string(part.folder.as_str()))
        };
        format!("[[{kind}]]\nname = {}\n{dir}{keys}", string(&name))
    };
    proposals.into_iter().map(table).collect()
}
