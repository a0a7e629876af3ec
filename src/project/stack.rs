//! The stacks that `init` knows. Each is a TOML file in `stacks/`, listed here.

use std::sync::LazyLock;

use serde::Deserialize;

/// In the order in which their setup steps run. Within a family, the first that fits a folder wins.
pub static STACKS: LazyLock<Vec<Stack>> = LazyLock::new(|| {
    let files = [
        include_str!("stacks/mise.toml"),
        include_str!("stacks/pnpm.toml"),
        include_str!("stacks/yarn.toml"),
        include_str!("stacks/yarn-classic.toml"),
        include_str!("stacks/bun.toml"),
        include_str!("stacks/npm.toml"),
        include_str!("stacks/uv.toml"),
        include_str!("stacks/poetry.toml"),
        include_str!("stacks/pipenv.toml"),
        include_str!("stacks/pip.toml"),
        include_str!("stacks/cargo.toml"),
        include_str!("stacks/go.toml"),
    ];
    files.map(|text| toml::from_str(text).expect("a built-in stack is valid")).into()
});

/// Checks for tools that any package manager of a family can run.
pub static FAMILIES: LazyLock<Vec<Stack>> = LazyLock::new(|| {
    let files = [include_str!("stacks/javascript.toml"), include_str!("stacks/python.toml")];
    files.map(|text| toml::from_str(text).expect("a built-in family is valid")).into()
});

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Stack {
    /// The program, as `packageManager` would name it.
    pub name: String,
    /// Stacks of one family are rivals.
    pub family: String,
    /// A folder uses the stack if one of these holds there.
    pub markers: Vec<Evidence>,
    /// And, if there are any, one of these.
    pub when: Vec<Evidence>,
    /// Below a folder of the same family, only this makes a folder a project of its own.
    pub standalone: Vec<Evidence>,
    /// What to deny where a rival is used in its place.
    pub commands: Vec<String>,
    /// Rivals' commands that its own users need.
    pub spares: Vec<String>,
    /// What `{exec}` stands for in a block: how it runs an installed tool.
    pub exec: String,
    /// How it runs a script of `package.json`, and how it does so in each workspace member.
    pub run_script: Option<String>,
    pub run_members_script: Option<String>,
    pub setup: Vec<Block>,
    pub check: Vec<Block>,
}

/// One step or check to propose. Of those with the same name, the first that fits is taken.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Block {
    pub name: String,
    /// One of these must hold, if there are any.
    #[serde(default)]
    pub when: Vec<Evidence>,
    /// It is left out if a chosen script already runs this tool.
    pub tool: Option<String>,
    /// Its keys after `name` and `dir`, as they are written out.
    pub keys: String,
}

/// Something that a folder shows.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// From the folder, or after a `/`, from the root. One `*` may stand for anything.
    pub file: String,
    /// Text that the file holds.
    pub has: Option<String>,
}
