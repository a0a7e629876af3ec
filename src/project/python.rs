//! Where a Python project declares its tools, so that an install brings them.

use serde_json::Value;

use super::formats::entries;

use super::{Part, Repository};
use crate::shell::options::listed;

/// Whether a list of requirements, however it is written, names the package.
fn names(list: &str, package: &str) -> bool {
    list.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_')
        .any(|word| word.eq_ignore_ascii_case(package))
}

impl Repository<'_> {
    /// The requirements files for development, from the part's folder.
    fn requirements(&self, part: &Part) -> Vec<String> {
        let files = self.files_in(&part.folder).filter(|path| {
            let words: Vec<&str> = path.split(['/', '-', '_', '.']).collect();
            let is_ours = words.iter().all(|word| {
                [
                    "requirements",
                    "txt",
                    "base",
                    "dev",
                    "development",
                    "test",
                    "tests",
                    "testing",
                    "lint",
                    "typing",
                ]
                .contains(word)
            });
            is_ours && words.contains(&"requirements") && path.ends_with(".txt")
        });
        files.map(str::to_owned).collect()
    }

    /// Whether installing the project can bring `package`.
    pub fn declares(&self, part: &Part, package: &str) -> bool {
        let project = self.value(&part.folder, "pyproject.toml");
        let tool = &project["tool"];
        let tables = [
            &project["project"]["dependencies"],
            &project["project"]["optional-dependencies"],
            &project["dependency-groups"],
            &tool["poetry"],
            &tool["pdm"]["dev-dependencies"],
            &tool["uv"]["dev-dependencies"],
            &tool["hatch"]["envs"]["default"]["dependencies"],
        ];
        let locks = ["uv.lock", "poetry.lock", "pdm.lock"]
            .iter()
            .filter_map(|file| self.text(&part.folder, file));
        let mut lists = self
            .requirements(part)
            .into_iter()
            .chain(["Pipfile".into()])
            .filter_map(|file| self.text(&part.folder, &file));
        tables.iter().any(|table| names(&table.to_string(), package))
            || locks.into_iter().any(|lock| lock.contains(&format!("\nname = \"{package}\"")))
            || lists.any(|list| names(&list, package))
    }

    /// The Python requirement for `package`, at the version that its pre-commit hook or a list of
    /// requirements pins. Another version might format the same code in another way.
    pub fn requirement(&self, package: &str) -> String {
        let hooks = self.pre_commit_hooks().into_iter();
        let mut own = hooks.filter(|hook| {
            matches!(hook.id.strip_prefix(package), Some("" | "-check" | "-format"))
        });
        let lists = self.files.iter().filter(|it| *it == "tox.ini" || it.contains("requirements"));
        let mut pins = lists.filter_map(|file| {
            let text = self.text(&Default::default(), file)?;
            let mut words = text.split([' ', '\n', ';']);
            words.find_map(|it| Some(it.strip_prefix(package)?.strip_prefix("==")?.to_owned()))
        });
        own.find_map(|hook| hook.version)
            .or_else(|| pins.next())
            .map_or(package.to_owned(), |version| format!("{package}=={version}"))
    }

    /// What the part's install command needs beyond its defaults, to bring `packages` and all that
    /// the workflow's own `installs` bring.
    pub fn install_options(
        &self,
        part: &Part,
        packages: &[&str],
        installs: &[Vec<String>],
    ) -> String {
        let asked = |options: &str, all: &str, declared: &Value| -> Vec<String> {
            let is_asked = |name: &&String| {
                installs.iter().any(|words| {
                    let values = words
                        .windows(2)
                        .filter(|pair| listed(options, &pair[0]))
                        .map(|pair| pair[1].as_str());
                    let attached = words
                        .iter()
                        .filter_map(|it| {
                            it.split_once(['=', '[']).filter(|it| listed(options, it.0))
                        })
                        .map(|it| it.1);
                    values.chain(attached).any(|list| names(list, name))
                        || words.iter().any(|word| word == all)
                })
            };
            entries(declared).map(|(name, _)| name).filter(is_asked).cloned().collect()
        };
        let project = self.value(&part.folder, "pyproject.toml");
        let holding = |table: &Value| -> Vec<String> {
            let first = |package: &&str| {
                let lists = entries(table)
                    .filter(|(name, list)| name == package || names(&list.to_string(), package));
                lists
                    .map(|(name, _)| name)
                    .min_by_key(|name| !["dev", "test", "tests"].contains(&name.as_str()))
                    .cloned()
            };
            packages
                .iter()
                .filter_map(first)
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect()
        };
        let wanted = |options, all, declared: &Value| {
            let names = [holding(declared), asked(options, all, declared)].concat();
            Vec::from_iter(std::collections::BTreeSet::from_iter(names))
        };
        let groups = wanted("--group --only-group", "--all-groups", &project["dependency-groups"]);
        let optional = &project["project"]["optional-dependencies"];
        let extras = wanted("--extra --extras -E .", "--all-extras", optional);
        let flags = |flag: &str, names: &[String]| {
            names
                .iter()
                .map(|name| format!(" {flag} {}", crate::shell::quote(name)))
                .collect::<String>()
        };
        match part.stack.name.as_str() {
            "uv" => {
                let defaults = project["tool"]["uv"]
                    .get("default-groups")
                    .map_or("dev".to_owned(), ToString::to_string);
                let groups: Vec<_> =
                    groups.into_iter().filter(|group| !names(&defaults, group)).collect();
                flags("--group", &groups) + &flags("--extra", &extras)
            }
            "poetry" => {
                let mut optional =
                    wanted("--with --only", "--all-groups", &project["tool"]["poetry"]["group"]);
                optional
                    .retain(|group| project["tool"]["poetry"]["group"][group]["optional"] == true);
                let own =
                    wanted("--extras -E", "--all-extras", &project["tool"]["poetry"]["extras"]);
                flags("--with", &optional) + &flags("--extras", &[extras, own].concat())
            }
            "pdm" => flags("--group", &extras),
            _ => {
                let mut files = self.requirements(part);
                let pips = || installs.iter().filter(|words| words.iter().any(|it| it == "pip"));
                for pair in pips()
                    .flat_map(|words| words.windows(2))
                    .filter(|it| listed("-r --requirement", &it[0]))
                {
                    let is_new =
                        !files.contains(&pair[1]) && self.text(&part.folder, &pair[1]).is_some();
                    files.extend(is_new.then(|| pair[1].clone()));
                }
                let is_listed = files
                    .iter()
                    .filter_map(|file| self.text(&part.folder, file))
                    .any(|list| list.lines().any(|line| line.starts_with("-e .")));
                let is_package = project["build-system"].is_object()
                    || self.text(&part.folder, "setup.py").is_some();
                let own = if extras.is_empty() {
                    ".".to_owned()
                } else {
                    format!(".[{}]", extras.join(","))
                };
                let of_tox = self.tox_packages(&part.folder);
                let of_tox = of_tox.iter().map(String::as_str).filter(|it| !packages.contains(it));
                let mut wanted: Vec<String> = packages
                    .iter()
                    .copied()
                    .chain(of_tox)
                    .filter(|package| !self.declares(part, package))
                    .map(|package| self.requirement(package))
                    .collect();
                let named =
                    pips().flat_map(|words| words.windows(2).skip_while(|it| it[0] != "install"));
                let named = named.filter(|it| {
                    listed("install -U --upgrade -q", &it[0]) || !it[0].starts_with('-')
                });
                for name in named
                    .map(|it| &it[1])
                    .filter(|it| it.starts_with(char::is_alphabetic) && !it.contains(['/', '$']))
                {
                    wanted.extend(
                        (!wanted.contains(name) && !listed("pip wheel setuptools uv", name))
                            .then(|| name.clone()),
                    );
                }
                // Only a recent pip knows `--group`, so what a group holds is listed.
                let table = &project["dependency-groups"];
                let included = groups
                    .iter()
                    .flat_map(|it| super::formats::items(&table[it]))
                    .filter_map(|it| it["include-group"].as_str());
                let lists =
                    groups.iter().map(String::as_str).chain(included).map(|group| &table[group]);
                let unpackaged = [&project["project"]["dependencies"]]
                    .into_iter()
                    .chain(extras.iter().map(|extra| &optional[extra]));
                wanted.extend(
                    lists
                        .chain(unpackaged.filter(|_| !is_package))
                        .flat_map(super::formats::strings)
                        .map(str::to_owned),
                );
                let editable =
                    if is_package && !is_listed { flags("-e", &[own]) } else { String::new() };
                let options =
                    flags("-r", &files) + &editable + &flags("", &wanted).replace("  ", " ");
                if options.is_empty() { " pip".to_owned() } else { options }
            }
        }
    }
}
