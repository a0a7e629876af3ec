//! What a repository uses, and where. Nothing of it is run.

pub mod cmake;
pub mod command;
mod expressions;
pub mod formats;
pub mod globs;
pub mod guides;
mod matrix;
pub mod pre_commit;
pub mod python;
mod recipes;
pub mod stack;
pub mod tasks;
pub mod tools;
pub mod tox;
pub mod words;
pub mod workflows;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;
use std::{fmt, fs};

use bstr::ByteSlice;
use serde_json::Value;

use self::stack::{STACKS, Sign, Stack};
use crate::config::{ROOT, RelativePath};
use crate::git::Files;
use crate::shell::options::listed;

/// Folders whose contents say nothing about how the repository itself is built.
const SAMPLE_FOLDERS: &str = "test tests testdata test-data sample samples template templates demo demos tutorial tutorials vendor third_party third-party node_modules";

/// A project in such a folder serves the main one, and most work never touches it.
const SIDE_FOLDERS: &str = "doc docs documentation website site www bench benches benchmark benchmarks benchsuite perf fuzz fuzzing playground playgrounds sandbox scripts tools tooling e2e hack contrib support ci test tests";
const MAX_FILE_BYTES: u64 = 16 << 20;

pub struct Repository<'a> {
    root: &'a Path,
    files: BTreeSet<String>,
    parts: OnceCell<Vec<Part>>,
    /// The files of settings that were asked for, each with its value or why it has none.
    parsed: RefCell<BTreeMap<RelativePath, Result<Value, String>>>,
}

/// `command`, started through `launcher` unless it is a program from outside the project.
pub fn launched(launcher: &str, command: &str) -> String {
    let program = command.split(' ').next().unwrap_or_default();
    let is_outside =
        listed(&words::WORDS.outside_programs, program) || listed(&words::WORDS.chores, program);
    // Npx would take a path for a package.
    if is_outside || launcher.is_empty() || (program.contains('/') && launcher.starts_with("npx")) {
        command.to_owned()
    } else {
        format!("{launcher} {command}")
    }
}

/// A folder, with a stack that it uses.
pub struct Part {
    pub stack: &'static Stack,
    pub folder: RelativePath,
    pub is_side: bool,
}

/// For the root of a repository in a language that we do not know. It may still have tasks and hooks.
static NO_STACK: LazyLock<Stack> =
    LazyLock::new(|| Stack { name: "its own tasks".into(), ..Stack::default() });

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.folder.is_root() {
            true => formatter.write_str(&self.stack.name),
            false => write!(formatter, "{} in {}", self.stack.name, self.folder),
        }
    }
}

pub fn is_side_folder(folder: &RelativePath) -> bool {
    folder.as_str().split(['/', '-', '_']).any(|word| listed(SIDE_FOLDERS, word))
}

pub fn is_sample(name: &str) -> bool {
    let name = name.trim_matches('_').to_lowercase();
    let mut words = name.split(['-', '_', '.']);
    let is_example = words.any(|it| listed("example examples fixture fixtures", it));
    let is_listed = name.ends_with("fixtures") || listed(SAMPLE_FOLDERS, &name);
    name.starts_with('.') || is_example || is_listed
}

impl<'a> Repository<'a> {
    pub fn new(root: &'a Path, files: &Files) -> Self {
        let files = files.paths().flat_map(|path| path.to_str()).map(str::to_owned).collect();
        Self { root, files, parts: OnceCell::new(), parsed: RefCell::default() }
    }

    /// Parents before their children.
    pub fn folders(&self) -> BTreeSet<RelativePath> {
        let parents = self.files.iter().filter_map(|path| Some(path.rsplit_once('/')?.0));
        let own = parents.filter(|folder| !folder.split('/').any(is_sample));
        own.map(|folder| ROOT.join(folder)).chain([ROOT.clone()]).collect()
    }

    /// The parts for which we have something to propose, in the order of the stacks.
    pub fn parts(&self) -> &[Part] {
        self.parts.get_or_init(|| self.find_parts())
    }

    /// The innermost project of this family that holds `dir`.
    pub fn part_at(&self, dir: &RelativePath, family: &str) -> Option<&Part> {
        let holders =
            self.parts().iter().filter(|it| it.folder.holds(dir) && it.stack.family == family);
        holders.max_by_key(|part| part.folder.as_str().len())
    }

    fn find_parts(&self) -> Vec<Part> {
        let folders = self.folders();
        let mut parts: Vec<Part> = Vec::new();
        for folder in &folders {
            for stack in STACKS
                .iter()
                .filter(|stack| self.uses(stack, folder) || self.is_bare(stack, folder))
            {
                let family = parts.iter().filter(|part| part.stack.family == stack.family);
                let mut relatives = family.filter(|part| part.folder.holds(folder));
                let signs = stack.standalone.as_ref().unwrap_or(&stack.markers);
                let is_covered = relatives.any(|part| {
                    part.folder == *folder
                        || !signs.iter().any(|sign| self.shows(sign, folder))
                        || (!is_side_folder(folder) && self.members(&part.folder).contains(folder))
                });
                let has_main = parts.iter().any(|part| part.stack.family != "mise");
                let is_side = has_main && is_side_folder(folder);
                if !is_covered {
                    parts.push(Part { stack, folder: folder.clone(), is_side });
                }
            }
        }
        parts.sort_by_key(|part| STACKS.iter().position(|stack| std::ptr::eq(stack, part.stack)));
        if parts.iter().all(|part| part.stack.family == "mise") {
            parts.push(Part { stack: &NO_STACK, folder: ROOT.clone(), is_side: false });
        }
        parts
    }

    /// The folders of the packages of a JavaScript or uv workspace.
    pub fn members(&self, folder: &RelativePath) -> Vec<RelativePath> {
        let own = &self.value(folder, "package.json")["workspaces"];
        let uv = &self.value(folder, "pyproject.toml")["tool"]["uv"]["workspace"]["members"];
        let lists =
            [own, &own["packages"], &self.value(folder, "pnpm-workspace.yaml")["packages"], uv];
        let patterns: Vec<_> = lists.into_iter().flat_map(formats::strings).collect();
        let manifests = self.files_in(folder).filter(|_| !patterns.is_empty());
        let packages = manifests.filter_map(|it| {
            it.strip_suffix("/package.json").or(it.strip_suffix("/pyproject.toml"))
        });
        let is_member = |package: &&str| {
            let names_it = |it: &&&str| {
                fast_glob::glob_match(globs::bare(it.trim_start_matches('!')), package)
            };
            patterns.iter().rfind(names_it).is_some_and(|last| !last.starts_with('!'))
        };
        packages.filter(is_member).map(|package| folder.join(package)).collect()
    }

    /// `packageManager` overrules any lock file beside it.
    pub fn uses(&self, stack: &Stack, folder: &RelativePath) -> bool {
        let declared = stack.run_script.as_ref().and_then(|_| {
            Some(self.value(folder, "package.json")["packageManager"].as_str()?.to_owned())
        });
        let is_marked = match declared {
            Some(declared) => declared.split('@').next() == Some(&stack.name),
            None => stack.markers.iter().any(|marker| self.shows(marker, folder)),
        };
        is_marked && self.shows_any(&stack.when, folder)
    }

    /// Whether the folder has the stack's manifest, and nothing that names any manager of its family.
    fn is_bare(&self, stack: &Stack, folder: &RelativePath) -> bool {
        let rivals = || STACKS.iter().filter(|rival| rival.family == stack.family);
        stack.bare_markers.iter().any(|marker| self.shows(marker, folder))
            && !folder.ancestors().any(|above| rivals().any(|rival| self.uses(rival, &above)))
    }

    /// True of an empty list too.
    pub fn shows_any(&self, evidence: &[Sign], folder: &RelativePath) -> bool {
        evidence.is_empty() || evidence.iter().any(|evidence| self.shows(evidence, folder))
    }

    pub fn shows(&self, evidence: &Sign, folder: &RelativePath) -> bool {
        let inside = folder.join(&evidence.file);
        let pattern = evidence.file.strip_prefix('/').unwrap_or(inside.as_str()).to_owned();
        let start = pattern.split(['*', '{']).next().unwrap_or_default();
        let candidates =
            self.files.range(start.to_owned()..).take_while(|path| path.starts_with(start));
        let mut files =
            candidates.filter(|path| **path == pattern || fast_glob::glob_match(&pattern, path));
        files.any(|path| {
            let Some(wanted) = &evidence.has else { return true };
            let text = self.text(&ROOT, path).unwrap_or_default();
            let Some((_, after)) = text.split_once(wanted) else { return false };
            let mut section = after.lines().take_while(|line| !line.starts_with('['));
            evidence.key.as_ref().is_none_or(|key| {
                section.any(|line| line.split('=').next().is_some_and(|own| own.trim() == key))
            })
        })
    }

    /// The files in `folder` and below, from there.
    pub fn files_in<'s>(&'s self, folder: &'s RelativePath) -> impl Iterator<Item = &'s str> {
        self.files.iter().filter_map(|path| folder.strip(path.as_bytes())?.to_str().ok())
    }

    /// A file that git does not ignore, whatever its line ends.
    pub fn text(&self, folder: &RelativePath, name: &str) -> Option<String> {
        let path = self.root.join(self.files.get(folder.join(name).as_str())?);
        fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
        let bytes = fs::read(path).ok()?;
        Some(bytes.to_str_lossy().trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }

    pub fn first_object(&self, folder: &RelativePath, names: &[&str]) -> Value {
        let mut values = names.iter().map(|name| self.value(folder, name));
        values.find(Value::is_object).unwrap_or_default()
    }

    /// A file of settings, or `null`.
    pub fn value(&self, folder: &RelativePath, name: &str) -> Value {
        let parse =
            || self.text(folder, name).map_or(Ok(Value::Null), |text| formats::parse(name, &text));
        let mut parsed = self.parsed.borrow_mut();
        parsed.entry(folder.join(name)).or_insert_with(parse).clone().unwrap_or_default()
    }

    /// A warning for each file that was asked for and could not be parsed.
    pub fn unreadable(&self) -> Vec<String> {
        let parsed = self.parsed.borrow();
        let errors = parsed.iter().filter_map(|(file, value)| Some((file, value.as_ref().err()?)));
        let what = "cannot be parsed, so its commands are missing here";
        errors.map(|(file, error)| format!("{file} {what}: {error}")).collect()
    }

    pub fn has_folder(&self, folder: &RelativePath) -> bool {
        self.files_in(folder).next().is_some()
    }
}
