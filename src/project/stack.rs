//! The stacks that `init` knows. Each is a TOML file in `stacks/`, listed here.

use std::sync::LazyLock;

use serde::Deserialize;
use toml_edit::DocumentMut;

macro_rules! texts {
    ($($name:literal)*) => { [$(include_str!(concat!("stacks/", $name, ".toml"))),*] };
}

/// In the order in which their setup steps run. Within a family, the first that fits a folder wins.
pub static STACKS: LazyLock<Vec<Stack>> = LazyLock::new(|| {
    let texts = texts!(
        "mise" "pnpm" "yarn" "yarn-classic" "bun" "npm" "uv" "poetry" "pdm" "pipenv" "hatch" "pip"
        "cargo" "go" "deno" "bundler" "composer" "maven" "gradle" "dotnet" "cmake"
    );
    texts.map(|text| Stack::parse(text).expect("a built-in stack is valid")).into()
});

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Stack {
    /// The program, as `packageManager` would name it.
    pub name: String,
    /// Stacks of one family are rivals.
    pub family: String,
    /// A folder uses the stack if one of these holds there.
    pub markers: Vec<Sign>,
    /// These count too, where no folder at or above it uses a rival.
    pub bare_markers: Vec<Sign>,
    /// And, if there are any, one of these.
    pub when: Vec<Sign>,
    /// Below a folder of the same family, only one of these makes a folder a project of its own.
    /// Without the key, a marker does.
    pub standalone: Option<Vec<Sign>>,
    /// Set to false, its users get no rule against the rivals.
    pub denies_rivals: Option<bool>,
    pub lock_files: Vec<String>,
    /// The command that brings them up to date.
    pub relock: String,
    /// What to deny where a rival is used in its place.
    pub commands: Vec<String>,
    /// The forms of those that only look, and are never denied.
    pub looks: Vec<String>,
    /// Rivals' commands that its own users need.
    pub spares: Vec<String>,
    /// How it runs an installed tool.
    pub exec: String,
    /// The option of `exec` that brings a package which the project does not declare.
    pub exec_with: Option<String>,
    /// How it runs a script of `package.json`, and how it does so in each workspace member.
    pub run_script: Option<String>,
    pub run_members_script: Option<String>,
    /// The options with which its install takes a group of Python packages, and an extra.
    pub asks_for: Vec<String>,
    /// Its install can take any Python package, declared or not.
    pub takes_requirements: bool,
    /// How it installs Python packages into a new environment in `{folder}`, if not as pip does.
    pub install_apart: Option<String>,
    /// The name of its setup step.
    pub step: String,
    /// The first that fits is taken. Each has the keys of the one before, unless it sets them.
    pub setup: Vec<StepTemplate>,
}

#[derive(Deserialize)]
pub struct StepTemplate {
    /// One of these must hold, if there are any.
    #[serde(default)]
    pub when: Vec<Sign>,
    /// Its other keys, with their comments. In `run`, `{options}` brings the checks' tools.
    #[serde(skip)]
    pub keys: toml_edit::Table,
}

/// Something that a folder shows.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sign {
    /// From the folder, or after a `/`, from the root. A `*` stands for any part of a name.
    pub file: String,
    /// Text that the file holds.
    pub has: Option<String>,
    /// A key that is set in the section which `has` opens.
    pub key: Option<String>,
}

impl Stack {
    fn parse(text: &str) -> Option<Self> {
        let (mut stack, document): (Self, DocumentMut) =
            (toml::from_str(text).ok()?, text.parse().ok()?);
        let mut earlier = toml_edit::Table::new();
        for (step, table) in stack.setup.iter_mut().zip(document["setup"].as_array_of_tables()?) {
            step.keys = table.clone();
            step.keys.retain(|key, _| key != "when");
            earlier.iter().for_each(|(key, it)| _ = step.keys.entry(key).or_insert(it.clone()));
            earlier = step.keys.clone();
        }
        Some(stack)
    }
}

impl Sign {
    pub fn file(file: &str) -> Self {
        Self { file: file.to_owned(), ..Self::default() }
    }
}
