//! What names say about commands, from `words.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::shell::options::listed;

pub static WORDS: LazyLock<Words> = LazyLock::new(|| {
    toml::from_str(include_str!("words.toml")).expect("the built-in table is valid")
});

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Eq, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Aspect {
    Format,
    #[default]
    Lint,
    Types,
    Test,
}

impl Aspect {
    pub fn name(self) -> &'static str {
        ["format", "lint", "types", "test"][self as usize]
    }
}

/// The table explains each key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Words {
    other_topics: String,
    builds: String,
    generators: String,
    pub chores: String,
    pub questions: String,
    pub narrowing_options: String,
    pub idle_options: String,
    pub suites: Vec<String>,
    pub data_endings: String,
    machine_options: String,
    pub outside_programs: String,
    pub installing_runners: String,
    ci_variables: String,
    pub plumbing_actions: Vec<String>,
    pub wrapping_actions: String,
    pub installs: Vec<String>,
    pub compilers: String,
    pub compiled_families: String,
    pub actions: BTreeMap<String, String>,
    kinds: BTreeMap<Aspect, String>,
    pub tasks: BTreeMap<Aspect, String>,
    pub refusal: Vec<Refusal>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Refusal {
    pub reason: String,
    /// Programs, each with words that it must be given.
    #[serde(default)]
    pub calls: Vec<String>,
    /// Words in the name of a program, a subcommand, a task or a script file.
    #[serde(default)]
    pub names: String,
    #[serde(default)]
    pub options: String,
    /// It does no harm, so it may be part of a task that also runs a known tool.
    #[serde(default)]
    pub is_harmless: bool,
}

/// The first word of `name` that is in the list.
pub fn word_in<'a>(name: &'a str, list: &str) -> Option<&'a str> {
    name.split([':', '-', '_', '.', '/', ',', ' '])
        .find(|word| !word.is_empty() && listed(list, &word.to_lowercase()))
}

pub fn starts_with_any(word: &str, starts: &str) -> bool {
    starts.split(' ').any(|it| word.starts_with(it))
}

/// Whether `words` start the call's program with all of its other words.
pub fn is_call(call: &str, words: &[String]) -> bool {
    let mut wanted = call.split(' ');
    wanted.next() == words.first().map(String::as_str)
        && wanted.all(|it| words.iter().any(|word| word.split('=').next() == Some(it)))
}

impl Words {
    pub fn is_for_ci(&self, variable: &str) -> bool {
        self.ci_variables.split(' ').any(|it| fast_glob::glob_match(it, variable))
    }

    /// The command without its `machine-options`.
    pub fn for_any_machine(&self, text: &str) -> String {
        let picks = |it: &str| starts_with_any(&it.replace(['"', '\''], ""), &self.machine_options);
        let (mut words, mut kept) = (text.split(' ').peekable(), Vec::new());
        while let Some(word) = words.next() {
            if !picks(word) && words.next_if(|value| picks(&format!("{word}={value}"))).is_none() {
                kept.push(word);
            }
        }
        kept.join(" ")
    }

    pub fn other_topic<'a>(&self, name: &'a str) -> Option<&'a str> {
        word_in(name, &self.other_topics).filter(|_| word_in(name, "ci and").is_none())
    }

    pub fn is_generator(&self, command: &str) -> bool {
        word_in(command, &self.generators).is_some()
    }

    pub fn is_build(&self, task: &str) -> bool {
        word_in(task, &self.builds).is_some() && word_in(task, "test check lint").is_none()
    }

    pub fn kind(&self, name: &str) -> Option<Aspect> {
        self.kinds.iter().find(|(_, words)| word_in(name, words).is_some()).map(|(kind, _)| *kind)
    }
}
