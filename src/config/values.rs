//! Single values that check themselves as they are read, so that an error points at its line.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

/// A name for a step or check.
#[derive(Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if ["setup", "guard", "check"].contains(&name.as_str()) {
            return Err(format!("`{name}` is reserved: in CHECKREIN_SKIP it names a whole job"));
        }
        let unlistable = name.trim() != name || name.contains(|c: char| c == ',' || c.is_control());
        if name.is_empty() || name.len() > 100 || unlistable {
            return Err("a name is 1 to 100 bytes on one line, with no comma or outer space".into());
        }
        Ok(Self(name))
    }
}

/// A folder inside the checkout, written from its root.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct RelativePath(String);

pub static ROOT: RelativePath = RelativePath(String::new());

impl RelativePath {
    /// Names joined by `/`, as git writes them; empty for the root.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn join(&self, name: &str) -> Self {
        Self(if self.is_root() { name.to_owned() } else { format!("{}/{name}", self.0) })
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        let mut path = root.to_owned();
        path.extend(self.0.split_terminator('/'));
        path
    }

    /// This folder and each one above it, the root last.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), |folder| {
            let parent = folder.0.rsplit_once('/').map_or("", |(parent, _)| parent);
            (!folder.is_root()).then(|| Self(parent.to_owned()))
        })
    }

    /// A path from the checkout's root as seen from this folder, if it lies inside.
    pub fn strip<'a>(&self, path: &'a [u8]) -> Option<&'a [u8]> {
        if self.is_root() {
            return Some(path);
        }
        path.strip_prefix(self.0.as_bytes())?.strip_prefix(b"/")
    }

    /// A path from the checkout's root as seen from this folder, with `../` where need be.
    pub fn reach(&self, path: &[u8]) -> Vec<u8> {
        let mut ways = self.ancestors().enumerate();
        let way = ways.find_map(|(climbs, folder)| Some((climbs, folder.strip(path)?)));
        let (climbs, rest) = way.expect("the root holds every path");
        ["../".repeat(climbs).as_bytes(), rest].concat()
    }

    /// Whether the file lies inside this folder, or directly in one above it.
    pub fn is_near(&self, path: &[u8]) -> bool {
        let mut names = self.ancestors().filter_map(|above| above.strip(path));
        self.strip(path).is_some() || names.any(|name| !name.contains(&b'/'))
    }

    /// Whether `other` is this folder or lies inside it.
    pub fn holds(&self, other: &Self) -> bool {
        self == other || self.strip(other.0.as_bytes()).is_some()
    }
}

impl TryFrom<String> for RelativePath {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const OUTSIDE: &str = "this path leaves the checkout: write it from the checkout's root";
        if Path::new(&text).has_root() || (cfg!(windows) && text.contains(':')) {
            return Err(OUTSIDE);
        }
        let mut names = Vec::new();
        for name in text.split(std::path::is_separator) {
            match name {
                "" | "." => {}
                ".." => drop(names.pop().ok_or(OUTSIDE)?),
                _ => names.push(name),
            }
        }
        Ok(Self(names.join("/")))
    }
}

impl fmt::Display for RelativePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.is_root() { "." } else { &self.0 })
    }
}

pub fn cache_dir<'de, D: Deserializer<'de>>(deserializer: D) -> Result<RelativePath, D::Error> {
    let dir = RelativePath::deserialize(deserializer)?;
    if dir.is_root() || dir.0.split('/').any(|name| name.eq_ignore_ascii_case(".git")) {
        return Err(D::Error::custom(
            "cache-dir needs a folder of its own, such as \".cache/checkrein\"",
        ));
    }
    Ok(dir)
}

/// A length of time with its unit, such as "90s" or "10m".
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub struct Timeout(pub Duration);

impl Default for Timeout {
    fn default() -> Self {
        Self(Duration::from_secs(600))
    }
}

impl TryFrom<String> for Timeout {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let duration = humantime::parse_duration(&text).ok().filter(|time| !time.is_zero());
        duration.map(Self).ok_or("a timeout is a time above zero with its unit, such as \"90s\"")
    }
}

impl From<Timeout> for String {
    fn from(timeout: Timeout) -> Self {
        humantime::format_duration(timeout.0).to_string()
    }
}

/// A version such as "0.1" or "1.2.3".
#[derive(Debug, PartialEq, PartialOrd, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct Version([u64; 3]);

impl Version {
    pub fn current() -> Self {
        Self::try_from(env!("CARGO_PKG_VERSION").to_owned()).expect("ours is a plain version")
    }
}

impl TryFrom<String> for Version {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let mut numbers = [0; 3];
        for (number, part) in numbers.iter_mut().zip(text.splitn(3, '.')) {
            *number = part.parse().map_err(|_| "min-version is a version such as \"0.1.0\"")?;
        }
        Ok(Self(numbers))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(formatter, "{major}.{minor}.{patch}")
    }
}

/// A program with optional leading words, and before it any `NAME=value` that must be set.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct CommandForm {
    all: Vec<String>,
    program_at: usize,
}

impl CommandForm {
    /// The program, then its leading words. Never empty.
    pub fn words(&self) -> &[String] {
        &self.all[self.program_at..]
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.all[..self.program_at].iter().filter_map(|word| word.split_once('='))
    }
}

impl fmt::Display for CommandForm {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.all.join(" "))
    }
}

pub const ANY_PROGRAM: &str = "**";

impl TryFrom<String> for CommandForm {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let all = shlex::split(&text).unwrap_or_default();
        let is_assignment =
            |word: &String| word.split_once('=').is_some_and(|(name, _)| is_variable_name(name));
        let program_at = all.iter().position(|word| !is_assignment(word));
        let program_at = program_at.filter(|&at| !all[at].is_empty() && !all[at].starts_with('-'));
        let program_at = program_at
            .ok_or("write a program with optional leading words, such as \"pip install\"")?;
        let is_operator = |word: &str| ["|", "||", "&&", ";", "&", ">", ">>", "<"].contains(&word);
        if text.split_whitespace().any(is_operator) && all.iter().any(|word| is_operator(word)) {
            return Err(
                "this can never match: a rule is about one program, with no pipe, list or redirection",
            );
        }
        if all[program_at].contains('*') && all[program_at] != ANY_PROGRAM {
            return Err("this can never match: a program is named in full, or is `**` for any");
        }
        if all.iter().any(|word| word.trim_end_matches('*').contains("**")) {
            return Err("this can never match: `**` stands only at the end of a word");
        }
        Ok(Self { all, program_at })
    }
}

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn some_commands<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<CommandForm>, D::Error> {
    let commands = Vec::deserialize(from)?;
    if commands.is_empty() {
        return Err(D::Error::custom("a rule needs at least one command"));
    }
    Ok(commands)
}

/// When a check runs.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, clap::ValueEnum)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Moment {
    Edit,
    Commit,
    Push,
    Stop,
}

impl Moment {
    pub fn name(self) -> &'static str {
        match self {
            Self::Edit => "edit",
            Self::Commit => "commit",
            Self::Push => "push",
            Self::Stop => "stop",
        }
    }
}

pub fn some_branches<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let names = Vec::<String>::deserialize(from)?;
    let is_valid = |name: &String| !name.is_empty() && fast_glob::validate(name).is_ok();
    if names.is_empty() || !names.iter().all(is_valid) {
        let advice = "name a branch, such as \"main\" or \"release/*\", or remove the key";
        return Err(serde::de::Error::custom(advice));
    }
    Ok(names)
}
