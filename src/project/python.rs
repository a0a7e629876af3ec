//! Where a Python project declares its tools, so that an install brings them.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::Value;

use super::formats::{entries, items, strings};
use super::{Part, Repository, pre_commit};
use crate::shell::options::listed;
use crate::shell::quote;

/// The words in the name of a requirements file that development needs.
const REQUIREMENTS: &str = "requirements txt base dev development test tests testing lint typing";

/// Whether a list of requirements, however it is written, names the package.
fn names(list: &str, package: &str) -> bool {
    let mut words = list.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
    words.any(|word| word.eq_ignore_ascii_case(package))
}

fn requirements_files(repository: &Repository, part: &Part) -> BTreeSet<String> {
    let files = repository.files_in(&part.folder).filter(|it| it.contains("requirements"));
    let is_ours = |path: &&str| path.split(['/', '-', '_', '.']).all(|it| listed(REQUIREMENTS, it));
    files.filter(|it| it.ends_with(".txt")).filter(is_ours).map(str::to_owned).collect()
}

/// Whether installing the project can bring `package`.
pub fn declares(repository: &Repository, part: &Part, package: &str) -> bool {
    let project = repository.value(&part.folder, "pyproject.toml");
    let tables = "/project/dependencies /project/optional-dependencies /dependency-groups /tool/poetry \
        /tool/pdm/dev-dependencies /tool/uv/dev-dependencies /tool/hatch/envs/default/dependencies";
    let tables = tables.split(' ').filter_map(|it| project.pointer(it)).map(Value::to_string);
    let files = requirements_files(repository, part).into_iter().chain(["Pipfile".into()]);
    let mut lists = tables.chain(files.filter_map(|file| repository.text(&part.folder, &file)));
    let mut locks = part.stack.lock_files.iter().filter_map(|it| repository.text(&part.folder, it));
    lists.any(|it| names(&it, package))
        || locks.any(|it| it.contains(&format!("\nname = \"{package}\"")))
}

/// The requirement for `package`, at the version that its pre-commit hook or a list of requirements
/// pins. Another version might format the same code in another way.
pub fn requirement(repository: &Repository, package: &str) -> String {
    let is_own = |id: &str| matches!(id.strip_prefix(package), Some("" | "-check" | "-format"));
    let mut hooks = pre_commit::hooks(repository).into_iter().filter(|hook| is_own(&hook.id));
    let lists =
        repository.files.iter().filter(|it| it.ends_with(".ini") || it.contains("requirements"));
    let mut pins = lists.filter_map(|file| {
        let text = repository.text(&Default::default(), file)?;
        let mut words = text.split([' ', '\n', ';']);
        words.find_map(|it| Some(it.strip_prefix(package)?.strip_prefix("==")?.to_owned()))
    });
    let version = hooks.find_map(|hook| hook.version).or_else(|| pins.next());
    version.map_or(package.to_owned(), |version| format!("{package}=={version}"))
}

/// What the part's install needs beyond its defaults, to bring `tools` and what `installs` ask for.
pub fn install_options(
    repository: &Repository,
    part: &Part,
    tools: &BTreeSet<String>,
    installs: &[Vec<String>],
) -> Vec<String> {
    let project = repository.value(&part.folder, "pyproject.toml");
    let is_name = |it: &String| !it.contains('/') && !it.ends_with(".txt");
    let asked = installs.concat().into_iter().filter(is_name).join(" ");
    let wanted = |tables: [&Value; 2], all: &str| -> BTreeSet<String> {
        let lists = || tables.into_iter().flat_map(entries);
        let holders = tools.iter().filter_map(|tool| {
            let holders =
                lists().filter(|(name, list)| *name == tool || names(&list.to_string(), tool));
            holders.min_by_key(|(name, _)| !listed("dev test tests", name))
        });
        let named = lists().filter(|(name, _)| names(&asked, name) || listed(&asked, all));
        holders.chain(named).map(|(name, _)| name.clone()).collect()
    };
    let (poetry, optional) =
        (&project["tool"]["poetry"], &project["project"]["optional-dependencies"]);
    let groups = wanted([&project["dependency-groups"], &poetry["group"]], "--all-groups");
    let extras = wanted([optional, &poetry["extras"]], "--all-extras");
    if let [group, extra] = &part.stack.asks_for[..] {
        let options = groups.iter().filter(|it| *it != "dev").map(|it| (group, it));
        let options = options.chain(extras.iter().map(|it| (extra, it)));
        return options.map(|(option, name)| format!("{option} {}", quote(name))).collect();
    }

    // Pip is told each thing by name, since only a recent one knows `--group`.
    let (mut files, mut packages) = (requirements_files(repository, part), BTreeSet::new());
    let calls = installs.iter().filter(|words| words.iter().any(|it| it == "pip"));
    for pair in calls.flat_map(|words| words.windows(2).skip_while(|it| it[0] != "install")) {
        let is_operand = !pair[0].starts_with('-') || listed("-U --upgrade -q", &pair[0]);
        if listed("-r --requirement", &pair[0]) && repository.text(&part.folder, &pair[1]).is_some()
        {
            files.insert(pair[1].clone());
        } else if is_operand
            && pair[1].starts_with(char::is_alphabetic)
            && !pair[1].contains(['/', '$'])
        {
            packages.insert(pair[1].clone());
        }
    }
    packages.retain(|it| !listed("pip wheel setuptools uv", it) && !it.starts_with("tox"));
    let is_missing = |tool: &&String| {
        !declares(repository, part, tool) && packages.iter().all(|it| !names(it, tool))
    };
    let missing: Vec<_> =
        tools.iter().filter(is_missing).map(|it| requirement(repository, it)).collect();
    let is_package =
        project["build-system"].is_object() || repository.text(&part.folder, "setup.py").is_some();
    let table = &project["dependency-groups"];
    let members = groups.iter().flat_map(|it| items(&table[it]));
    let included = members.filter_map(|it| it["include-group"].as_str());
    let mut lists: Vec<_> =
        groups.iter().map(String::as_str).chain(included).map(|it| &table[it]).collect();
    let own = extras.iter().map(|it| &optional[it]).chain([&project["project"]["dependencies"]]);
    lists.extend(own.filter(|_| !is_package));
    packages.extend(lists.into_iter().flat_map(strings).map(str::to_owned).chain(missing));
    let mut texts = files.iter().filter_map(|it| repository.text(&part.folder, it));
    let is_listed = texts.any(|it| it.contains("-e ."));
    let editable = format!(".[{}]", Vec::from_iter(extras).join(",")).replace("[]", "");
    let editable = (is_package && !is_listed).then(|| format!("-e {}", quote(&editable)));
    let options = files.iter().map(|it| format!("-r {}", quote(it))).chain(editable);
    let options: Vec<_> = options.chain(packages.iter().map(|it| quote(it))).collect();
    if options.is_empty() { vec!["pip".to_owned()] } else { options }
}
