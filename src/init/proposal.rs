//! A `checkrein.toml` before it is written out.

use std::collections::{BTreeMap, BTreeSet};

use super::account;
use crate::config::RelativePath;
use crate::project::tools::Kind;

const HEADING: &str = "# The hooks for coding agents in this repository. `checkrein doctor` tells whether they work.\n\
                       min-version = \"0.4.0\"\n";

#[derive(Default)]
pub struct Proposal {
    pub steps: Vec<ProposedStep>,
    /// Whole `[[deny]]` tables.
    pub rules: Vec<String>,
    pub checks: Vec<ProposedCheck>,
    pub account: Vec<account::Listed>,
}

#[derive(Clone, Default, PartialEq)]
pub struct ProposedStep {
    pub name: String,
    pub dir: RelativePath,
    pub keys: String,
    /// Unless this is empty, it is written only if a check's command holds this text.
    pub serves: String,
}

#[derive(Clone, Default)]
pub struct ProposedCheck {
    pub name: String,
    pub dir: RelativePath,
    pub kind: Kind,
    pub comment: Option<String>,
    /// What must be built or generated before it.
    pub builds: Vec<ProposedStep>,
    pub run: String,
    pub run_all: Option<String>,
    pub env: BTreeMap<String, String>,
    pub files: Vec<String>,
    pub inputs: Vec<String>,
    pub fix: bool,
    pub fail_on_output: bool,
    /// The one moment at which it runs, if not at both the stop and the push.
    pub on: Option<&'static str>,
    pub ahead: bool,
    /// Checks with the same one take turns.
    pub lock: Option<&'static str>,
    pub timeout: Option<&'static str>,
}

pub fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// An inline table, unless there are none.
pub fn variables(env: &BTreeMap<String, String>) -> Option<String> {
    let table: toml::Table =
        env.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
    (!table.is_empty()).then(|| toml::Value::Table(table).to_string())
}

pub fn list<T: AsRef<str>>(texts: &[T]) -> String {
    let items: Vec<String> = texts.iter().map(|text| string(text.as_ref())).collect();
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut().filter(|line| line.len() + item.len() < 105) {
            Some(line) => *line += &format!(", {item}"),
            None => lines.push(item),
        }
    }
    format!("[{}]", lines.join(",\n  "))
}

impl ProposedCheck {
    fn keys(&self) -> String {
        let flag = |is_set: bool| is_set.then(|| "true".to_owned());
        let keys = [
            ("run", Some(string(&self.run))),
            ("run-all", self.run_all.as_deref().map(string)),
            ("env", variables(&self.env)),
            ("files", (!self.files.is_empty() && self.files != ["*"]).then(|| list(&self.files))),
            ("inputs", (!self.inputs.is_empty()).then(|| list(&self.inputs))),
            ("fix", flag(self.fix)),
            ("fail-on-output", flag(self.fail_on_output)),
            ("on", Some(self.on.map_or(list(&["stop", "push"]), |moment| list(&[moment])))),
            // A formatter fails on half-written code, and an earlier run would only keep the agent waiting.
            ("only-new", (self.on == Some("edit")).then(|| "false".to_owned())),
            ("ahead", flag(self.ahead && !self.fix && self.on.is_none())),
            ("lock", self.lock.map(string)),
            ("timeout", self.timeout.map(string)),
        ];
        let keys =
            keys.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?)));
        self.comment
            .iter()
            .map(|it| format!("# {}\n", it.replace(char::is_control, " ")))
            .chain(keys)
            .collect()
    }
}

fn table(kind: &str, name: &str, dir: &RelativePath, keys: &str) -> String {
    let dir =
        if dir.is_root() { String::new() } else { format!("dir = {}\n", string(dir.as_str())) };
    format!("[[{kind}]]\nname = {}\n{dir}{keys}", string(name))
}

/// Names a table after its folder and, where that is not enough, with a number.
fn unique(name: &str, dir: &RelativePath, taken: &BTreeSet<String>) -> String {
    let whole = if dir.is_root() { name.to_owned() } else { format!("{dir}-{name}") };
    let plain: String = whole.chars().map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    let plain = plain[plain.ceil_char_boundary(plain.len().saturating_sub(60))..].trim_matches('-');
    let plain = if ["", "setup", "guard", "check"].contains(&plain) {
        format!("{plain}-script")
    } else {
        plain.to_owned()
    };
    let mut names =
        [plain.clone()].into_iter().chain((2..).map(|number| format!("{plain}-{number}")));
    names.find(|name| !taken.contains(name)).expect("the names never end")
}

impl Proposal {
    pub fn free_name(&self, check: &ProposedCheck) -> String {
        unique(&check.name, &check.dir, &self.checks.iter().map(|it| it.name.clone()).collect())
    }

    /// Adds the check that runs at the stop as `name`, with those that go with it at other moments.
    pub fn add_checks(&mut self, name: &str, checks: Vec<ProposedCheck>) {
        for mut check in checks {
            let is_same_formatter = |it: &ProposedCheck| {
                it.on == Some("edit")
                    && (it.on, &it.dir, &it.files) == (check.on, &check.dir, &check.files)
            };
            check.name = match check.on {
                None => name.to_owned(),
                Some(_) if self.checks.iter().any(is_same_formatter) => continue,
                Some(_) => self.free_name(&check),
            };
            self.checks.push(check);
        }
    }

    /// Whether a check has `command` run before it.
    pub fn builds(&self, command: &str) -> bool {
        self.checks.iter().flat_map(|it| &it.builds).any(|step| step.serves == command)
    }

    pub fn text(&self) -> String {
        let mut taken = BTreeSet::new();
        let mut steps: Vec<_> = self.steps.iter().collect();
        for build in self.checks.iter().flat_map(|it| &it.builds) {
            steps.extend((!steps.contains(&build)).then_some(build));
        }
        let steps = steps.into_iter().map(|step| {
            let name = unique(&step.name, &step.dir, &taken);
            taken.insert(name.clone());
            table("setup", &name, &step.dir, &step.keys)
        });
        let checks =
            self.checks.iter().map(|check| table("check", &check.name, &check.dir, &check.keys()));
        let tables: Vec<_> = steps.chain(self.rules.iter().cloned()).chain(checks).collect();
        format!("{HEADING}\n{}", tables.join("\n"))
    }
}
