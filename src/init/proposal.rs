//! A `checkrein.toml` before it is written out.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::TEMPLATE;
use crate::config::RelativePath;
use crate::project::tools::Kind;

const HEADING: &str = "# The hooks for coding agents in this repository. `checkrein doctor` tells whether they work.\n\
                       min-version = \"0.2.0\"\n";

#[derive(Default)]
pub struct Proposal {
    pub steps: Vec<Step>,
    /// Whole `[[deny]]` tables.
    pub rules: Vec<String>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Default, PartialEq)]
pub enum Use {
    #[default]
    Written,
    /// Not written, unless a trial shows the need.
    Reserve,
    /// Written as a comment, with this cause.
    LeftOut(String),
}

pub struct Step {
    pub name: String,
    pub dir: RelativePath,
    pub family: String,
    pub keys: String,
    pub usage: Use,
}

#[derive(Clone, Default)]
pub struct Check {
    pub name: String,
    pub dir: RelativePath,
    pub family: String,
    pub kind: Kind,
    /// The package that must be installed for it.
    pub package: Option<String>,
    pub run: String,
    pub run_all: Option<String>,
    pub variables: Vec<(String, String)>,
    pub files: Vec<String>,
    pub inputs: Vec<String>,
    pub fix: bool,
    pub fail_on_output: bool,
    /// The one moment at which it runs, if that is not the stop.
    pub on: Option<&'static str>,
    pub ahead: bool,
    /// Its tool redoes only what a change affects.
    pub is_incremental: bool,
    /// Checks with the same one take turns.
    pub lock: Option<&'static str>,
    pub timeout: Option<&'static str>,
    /// The `run` of the check that it is in reserve for. With `None`, that is pre-commit.
    pub stands_in_for: Option<String>,
    pub usage: Use,
}

pub fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

pub fn list<T: AsRef<str>>(texts: &[T]) -> String {
    let items: Vec<String> = texts.iter().map(|text| string(text.as_ref())).collect();
    if items.concat().len() > 120 {
        format!("[\n  {},\n]", items.join(",\n  "))
    } else {
        format!("[{}]", items.join(", "))
    }
}

impl Check {
    /// Makes it about `files` too. No patterns stand for every file.
    pub fn widen(&mut self, mut files: Vec<String>) {
        if files.is_empty() || self.files.is_empty() {
            return self.files.clear();
        }
        files.retain(|pattern| !self.files.contains(pattern));
        // Before the others, so that their `!` patterns still hold.
        self.files.splice(..0, files.into_iter().skip_while(|pattern| pattern.starts_with('!')));
    }

    fn keys(&self) -> String {
        let variables: Vec<_> = self
            .variables
            .iter()
            .map(|(name, value)| format!("{name} = {}", string(value)))
            .collect();
        let flag = |is_set: bool| is_set.then(|| "true".to_owned());
        let keys = [
            ("run", Some(string(&self.run))),
            ("run-all", self.run_all.as_deref().map(string)),
            ("env", (!variables.is_empty()).then(|| format!("{{ {} }}", variables.join(", ")))),
            ("files", (!self.files.is_empty()).then(|| list(&self.files))),
            ("inputs", (!self.inputs.is_empty()).then(|| list(&self.inputs))),
            ("fix", flag(self.fix)),
            ("fail-on-output", flag(self.fail_on_output)),
            ("on", self.on.map(|moment| list(&[moment]))),
            // A formatter fails on half-written code, and an earlier run would only keep the agent waiting.
            ("only-new", (self.on == Some("edit")).then(|| "false".to_owned())),
            ("ahead", flag(self.ahead && !self.fix && self.on.is_none())),
            ("lock", self.lock.map(string)),
            ("timeout", self.timeout.map(string)),
        ];
        keys.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?))).collect()
    }
}

fn table(kind: &str, name: &str, dir: &RelativePath, keys: &str, usage: &Use) -> Option<String> {
    let dir =
        if dir.is_root() { String::new() } else { format!("dir = {}\n", string(dir.as_str())) };
    let table = format!("[[{kind}]]\nname = {}\n{dir}{keys}", string(name));
    match usage {
        Use::Written => Some(table),
        Use::Reserve => None,
        Use::LeftOut(cause) => Some(
            [&*format!("Left out: {cause}")]
                .into_iter()
                .chain(table.lines())
                .map(|line| format!("# {line}\n"))
                .collect(),
        ),
    }
}

/// Names each table after its folder and, where that is not enough, with a number.
fn make_unique<'a>(tables: impl Iterator<Item = (&'a mut String, &'a RelativePath)>) {
    let mut taken: BTreeSet<String> = ["setup", "guard", "check"].map(String::from).into();
    for (name, dir) in tables {
        let whole = if dir.is_root() { name.clone() } else { format!("{dir}-{name}") };
        let plain: String =
            whole.chars().map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
        let plain = if plain == "check" {
            "check-script"
        } else {
            &plain[plain.ceil_char_boundary(plain.len().saturating_sub(80))..]
        };
        let mut candidates =
            [plain.to_owned()].into_iter().chain((2..).map(|number| format!("{plain}-{number}")));
        *name =
            candidates.find(|name| taken.insert(name.clone())).expect("the candidates never end");
    }
}

impl Proposal {
    pub fn make_names_unique(&mut self) {
        make_unique(self.steps.iter_mut().map(|step| (&mut step.name, &step.dir)));
        make_unique(self.checks.iter_mut().map(|check| (&mut check.name, &check.dir)));
    }

    pub fn text(&self) -> String {
        let steps = self
            .steps
            .iter()
            .filter_map(|step| table("setup", &step.name, &step.dir, &step.keys, &step.usage));
        let checks = self.checks.iter().filter_map(|check| {
            table("check", &check.name, &check.dir, &check.keys(), &check.usage)
        });
        let sections = [
            (
                "Run when an agent starts in a checkout, and skipped while their inputs are unchanged.",
                steps.collect(),
            ),
            (
                "Denied before they happen. The agent is told what to do in their place.",
                self.rules.clone(),
            ),
            (
                "Must pass before the agent stops. A pass is remembered until the files change.",
                checks.collect::<Vec<_>>(),
            ),
        ];
        let mut text = HEADING.to_owned();
        for (comment, tables) in sections.iter().filter(|(_, tables)| !tables.is_empty()) {
            let _ = write!(text, "\n# {comment}\n{}", tables.join("\n"));
        }
        let stop = &TEMPLATE[TEMPLATE.find("[stop]").expect("the template has the stop rules")..];
        format!(
            "{text}\n{stop}# Let through what was failing before the agent's work.\nonly-new = true\n"
        )
    }
}
