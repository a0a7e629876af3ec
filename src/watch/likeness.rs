//! Whether two commands do the same work. When in doubt, they do not.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use serde_json::Value;

use crate::shell::options::listed;
use crate::shell::{self, effects};
use crate::suites::{self, Framework};

const PACKAGE_MANAGERS: &str = "npm pnpm yarn";
const OWN_PROGRAMS: [&str; 2] = ["node_modules/.bin", ".venv/bin"];

#[derive(serde::Deserialize)]
struct Harmless {
    launchers: HashMap<String, String>,
    programs: HashMap<String, String>,
}

static OPTIONS: LazyLock<Harmless> = LazyLock::new(|| {
    toml::from_str(include_str!("options.toml")).expect("the built-in table is valid")
});

/// A command without its launcher, its package script and its harmless options.
#[derive(PartialEq)]
pub struct Work {
    program: PathBuf,
    /// The program's name, and its arguments.
    words: Vec<String>,
}

/// Where a command starts.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub root: &'a Path,
    pub folder: &'a Path,
    pub path: &'a OsStr,
}

/// The words of a script that is one plain command.
pub fn words_of(script: &str) -> Option<Vec<String>> {
    let script = script.trim();
    let is_plain = !script.contains(|c| "\n;&|<>(){}$`*?[~#!".contains(c))
        && shell::outline(script)?.values.is_empty();
    let started = effects::programs_started(script, shell::Dialect::Posix).ok()?;
    let first = started.into_iter().next().filter(|_| is_plain)?;
    Some([first.written].into_iter().chain(first.args.into_iter().map(|arg| arg.text)).collect())
}

/// How many of `words` make up one of the `options` at their start.
fn option_at(words: &[String], options: &str) -> Option<usize> {
    let word = words.first()?;
    let letters = word.strip_prefix('-').filter(|letters| !letters.is_empty());
    let are_joined =
        letters.is_some_and(|it| it.chars().all(|letter| listed(options, &format!("-{letter}"))));
    let has_value =
        word.split_once('=').is_some_and(|(name, _)| listed(options, &format!("{name}=")));
    let takes_next = words.len() > 1 && listed(options, &format!("{word}="));
    (!word.is_empty() && (listed(options, word) || are_joined || has_value))
        .then_some(1)
        .or(takes_next.then_some(2))
}

fn after_options<'w>(mut words: &'w [String], options: &str) -> &'w [String] {
    while let Some(length) = option_at(words, options) {
        words = &words[length..];
    }
    words
}

impl Work {
    pub fn of(words: &[String], place: Place) -> Option<Self> {
        // A limit that was not reached has changed nothing.
        if let [program, limit, rest @ ..] = words
            && program == "timeout"
            && limit.starts_with(|c: char| c.is_ascii_digit())
        {
            return Self::of(rest, place);
        }
        let launched = (1..words.len().min(3)).find_map(|length| {
            let options = OPTIONS.launchers.get(&words[..length].join(" "))?;
            Self::of_own(after_options(&words[length..], options), place)
        });
        let program = || which::which_in(words.first()?, Some(place.path), place.folder).ok();
        let own = launched.or_else(|| Self::of_package_script(words, place));
        own.or_else(|| Self::found(program()?, &words[1..]))
    }

    fn of_own(words: &[String], place: Place) -> Option<Self> {
        let name = words.first().filter(|name| !name.contains('/'))?;
        let folders = place.folder.ancestors().take_while(|folder| folder.starts_with(place.root));
        let mut programs =
            folders.flat_map(|folder| OWN_PROGRAMS.map(|own| folder.join(own).join(name)));
        Self::found(programs.find(|program| program.is_file())?, &words[1..])
    }

    fn of_package_script(words: &[String], place: Place) -> Option<Self> {
        let manager = words.first().filter(|it| listed(PACKAGE_MANAGERS, it))?;
        let options = &OPTIONS.programs[manager];
        let rest = after_options(&words[1..], options);
        let has_run = rest.first()? == "run";
        let (name, rest) = after_options(&rest[usize::from(has_run)..], options).split_first()?;
        let manifest: Value =
            serde_json::from_slice(&fs::read(place.folder.join("package.json")).ok()?).ok()?;
        let script = |prefix: &str| manifest["scripts"][format!("{prefix}{name}")].as_str();
        let Some(text) = script("").filter(|_| has_run || name == "test" || manager != "npm")
        else {
            return Self::of_own(&words[1..], place).filter(|_| manager != "npm");
        };
        // npm keeps the options before `--` for itself.
        let arguments = after_options(rest, options);
        let has_dashes = || rest[..rest.len() - arguments.len()].contains(&"--".to_owned());
        let is_passed_on = manager != "npm" || arguments.is_empty() || has_dashes();
        let inner =
            words_of(text).filter(|_| is_passed_on && script("pre").or(script("post")).is_none());
        let inner = inner.filter(|inner| !listed(PACKAGE_MANAGERS, &inner[0]));
        let inner = inner.map(|inner| [&inner, arguments].concat());
        let work =
            inner.and_then(|inner| Self::of_own(&inner, place).or_else(|| Self::of(&inner, place)));
        let words = || [&[manager.clone(), "run".into(), name.clone()], arguments].concat();
        work.or_else(|| is_passed_on.then(|| Self { program: PathBuf::new(), words: words() }))
    }

    fn found(program: PathBuf, mut arguments: &[String]) -> Option<Self> {
        let name = program.file_name()?.to_str()?;
        let module =
            arguments.get(1).filter(|_| name.starts_with("python") && arguments[0] == "-m");
        let options =
            OPTIONS.programs.get(module.map_or(name, String::as_str)).map_or("", String::as_str);
        let mut words = vec![name.to_owned()];
        while let [word, rest @ ..] = after_options(arguments, options) {
            words.push(word.clone());
            arguments = rest;
        }
        // A link in an environment's folder is that environment's program, wherever it points.
        Some(Self { program: dunce::canonicalize(program.parent()?).ok()?.join(name), words })
    }

    fn script(&self) -> String {
        self.words.iter().map(|word| shell::quote(word)).join(" ")
    }

    /// The test runner that is all of this work.
    pub fn framework(&self) -> Option<Framework> {
        Framework::started_by(&self.script())
    }

    pub fn runs_tests(&self) -> bool {
        self.framework().is_some() || suites::runs_tests(&self.words)
    }
}
