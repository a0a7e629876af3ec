//! Finds the lines which say that a failure has its cause outside the code.

use std::collections::BTreeMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trouble {
    MissingProgram,
    MissingFile,
    MissingPackage,
    OldToolchain,
    NoNetwork,
    FullDisk,
    Refused,
    Misuse,
}

static PHRASES: LazyLock<BTreeMap<Trouble, Vec<String>>> = LazyLock::new(|| {
    toml::from_str(include_str!("phrases.toml")).expect("the built-in table is valid")
});

impl Trouble {
    /// The first line of `output` that tells of it.
    pub fn line_in(self, output: &str) -> Option<&str> {
        let lower = output.to_ascii_lowercase();
        let at = PHRASES[&self].iter().filter_map(|phrase| lower.find(phrase)).min()?;
        output[output[..at].rfind('\n').map_or(0, |end| end + 1)..].lines().next()
    }

    pub fn is_in(self, output: &str) -> bool {
        self.line_in(output).is_some()
    }
}
