//! The `[[deny]]` rules that a repository shows the need for.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::proposal::{keys, list};
use crate::project::globs::are_patterns;
use crate::project::stack::{STACKS, Sign, Stack};
use crate::project::{Part, Repository, guides};
use crate::shell::options::listed;
use crate::shell::{effects, program, quote};

pub fn propose(repository: &Repository) -> Vec<String> {
    let guides = guides::documented_commands(repository);
    let mut documented = guides.iter().flat_map(|text| effects::commands_in(text)).collect_vec();
    // A guide's way to install a tool for the whole machine says nothing of the project.
    documented.retain(|words| !words.iter().any(|word| listed("-g --global global", word)));
    let folders = repository.folders();
    let main = || repository.parts().iter().filter(|part| !part.is_side);
    let mut rules = Vec::new();
    for family in ["javascript", "python"] {
        let own: Vec<&Part> = main().filter(|part| part.stack.family == family).collect();
        let Some(first) = own.first().filter(|part| {
            part.stack.denies_rivals != Some(false) && repository.uses(part.stack, &part.folder)
        }) else {
            continue;
        };
        let rivals = || STACKS.iter().filter(|stack| stack.family == family);
        let is_used = |stack: &&Stack| folders.iter().any(|it| repository.uses(stack, it));
        let used = rivals().filter(is_used).collect_vec();
        let unused = rivals().filter(|stack| used.iter().all(|used| used.name != stack.name));
        let is_spared = |command| used.iter().any(|used| used.spares.contains(command));
        let commands = unused.flat_map(|it| &it.commands).filter(|it| !is_spared(*it));
        // With several managers side by side, no single one is the right advice.
        let names: Vec<_> = own.iter().map(ToString::to_string).collect();
        let advice = match own.iter().all(|part| part.stack.name == first.stack.name) {
            true => ("instead", first.stack.name.clone()),
            false => ("reason", format!("It uses {}.", names.join(", "))),
        };
        rules.extend(against_commands(commands.map(String::as_str).collect(), advice, &documented));
    }

    let uses = |tool: &str| {
        folders.iter().any(|folder| {
            let manifest = repository.text(folder, "package.json").unwrap_or_default();
            repository.shows(&Sign::file(&format!("{tool}.config.*")), folder)
                || manifest.split(['"', ' ', '&', ';', '/']).any(|word| word == tool)
        })
    };
    if let Some(part) = main().find(|part| part.stack.run_script.is_some())
        && uses("vitest")
        && !uses("jest")
    {
        let advice = ("instead", format!("{} vitest run", part.stack.exec));
        rules.extend(against_commands(vec!["jest"], advice, &documented));
    }

    let locks = main().flat_map(|part| part.stack.lock_files.iter().map(move |file| (part, file)));
    for (part, file) in
        locks.filter(|(part, file)| repository.shows(&Sign::file(file), &part.folder))
    {
        let pattern = format!("/{}", part.folder.join(file));
        rules.extend(against_edits(&[pattern], ("instead", &part.stack.relock)));
    }
    let advice = ("reason", "It is generated: change its source, and generate it again.");
    rules.extend(against_edits(&guides::generated_patterns(repository), advice));
    let guardrails = include_str!("guardrails.toml");
    rules.extend(guardrails.split("\n\n").map(|rule| format!("{}\n", rule.trim())));
    rules
}

fn against_edits(patterns: &[String], (key, advice): (&str, &str)) -> Option<String> {
    let edits = list(patterns).filter(|_| are_patterns(patterns))?;
    Some(format!("[[deny]]\n{}", keys([("edits", Some(edits)), (key, Some(advice.into()))])))
}

/// What the repository's own guides say to run is never denied.
fn against_commands(
    mut commands: Vec<&str>,
    (key, advice): (&str, String),
    documented: &[Vec<String>],
) -> Option<String> {
    const MOST_EXCEPTIONS: usize = 8;
    let mut exceptions = BTreeSet::new();
    commands.retain(|command| {
        let form: Vec<&str> = command.split(' ').collect();
        let uses = documented.iter().filter_map(|words| {
            let operands =
                words.iter().map(|it| program::tool(it)).filter(|it| !it.starts_with('-'));
            let is_plain = |word: &&str| effects::is_known(word) && !word.contains(['<', '*', '[']);
            let start = operands.take_while(is_plain).take(3).collect_vec();
            // An option's value may pass for an operand, so past an option only the first words count.
            let length = if words.iter().take(4).any(|word| word.starts_with('-')) { 2 } else { 3 };
            start
                .starts_with(&form)
                .then(|| start.iter().take(length).map(|it| quote(it)).join(" "))
        });
        let uses: BTreeSet<String> = uses.collect();
        let is_kept = !uses.contains(*command) && uses.len() <= MOST_EXCEPTIONS;
        let is_longer = |form: &str| uses.iter().any(|it| form.starts_with(&format!("{it} ")));
        let shortest = uses.iter().filter(|form| !is_longer(form));
        exceptions.extend(shortest.filter(|_| is_kept).cloned());
        is_kept
    });
    let looks = STACKS.iter().flat_map(|stack| &stack.looks);
    let is_denied =
        |form: &&String| form.split(' ').next().is_some_and(|it| commands.contains(&it));
    exceptions.extend(looks.filter(is_denied).cloned());
    let (commands, except) = (Some(list(&commands)?), list(&Vec::from_iter(exceptions)));
    let keys = keys([("commands", commands), (key, Some(advice.into())), ("except", except)]);
    Some(format!("[[deny]]\n{keys}"))
}
