//! A `checkrein.toml` before it is written out.

use std::collections::{BTreeMap, BTreeSet};

use toml_edit::{Array, InlineTable, Table, Value};

use super::account;
use crate::check::selector;
use crate::config::RelativePath;
use crate::project::tools::Aspect;

const HEADING: &str = "# The hooks for coding agents in this repository. `checkrein doctor` tells whether they work.\n\
    min-version = \"0.4.0\"\n";
/// A longer list goes on in the next line.
const LIST_WIDTH: usize = 105;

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
    pub kind: Aspect,
    pub comment: Option<String>,
    /// What must be built or generated before it.
    pub builds: Vec<ProposedStep>,
    pub run: String,
    pub run_all: Option<String>,
    pub env: BTreeMap<String, String>,
    pub files: Vec<String>,
    pub inputs: Vec<String>,
    pub report: Option<String>,
    pub fix: bool,
    pub fail_on_output: bool,
    /// The one moment at which it runs, if not at both the stop and the push.
    pub on: Option<&'static str>,
    pub ahead: bool,
    /// Checks with the same one take turns.
    pub lock: Option<&'static str>,
    pub timeout: Option<&'static str>,
}

/// The lines of a table, without the keys that have no value.
pub fn keys<'k>(entries: impl IntoIterator<Item = (&'k str, Option<Value>)>) -> String {
    Table::from_iter(entries.into_iter().filter_map(|(key, value)| Some((key, value?)))).to_string()
}

pub fn variables(env: &BTreeMap<String, String>) -> Option<Value> {
    (!env.is_empty()).then(|| InlineTable::from_iter(env).into())
}

pub fn list(texts: &[impl AsRef<str>]) -> Option<Value> {
    let (mut items, mut width) = (Array::from_iter(texts.iter().map(AsRef::as_ref)), 0);
    for item in items.iter_mut() {
        let length = item.to_string().len() + ", ".len();
        width += length;
        if width > LIST_WIDTH.max(length) {
            item.decor_mut().set_prefix("\n  ");
            width = length;
        }
    }
    (!texts.is_empty()).then(|| items.into())
}

impl ProposedCheck {
    /// Whether it leaves out tests or packages that a change cannot reach.
    pub fn selects(&self) -> bool {
        self.run_all.is_some() || self.env.contains_key(selector::VARIABLE)
    }

    fn keys(&self) -> String {
        let flag = |is_set: bool| is_set.then(|| true.into());
        let comment =
            self.comment.iter().map(|it| format!("# {}\n", it.replace(char::is_control, " ")));
        let keys = keys([
            ("run", Some(Value::from(&self.run))),
            ("run-all", self.run_all.as_ref().map(Value::from)),
            ("env", variables(&self.env)),
            ("files", list(&self.files).filter(|_| self.files != ["*"])),
            ("inputs", list(&self.inputs)),
            ("report", self.report.as_ref().map(Value::from)),
            ("fix", flag(self.fix)),
            ("fail-on-output", flag(self.fail_on_output)),
            ("on", self.on.map_or(list(&["stop", "push"]), |moment| list(&[moment]))),
            // A formatter fails on half-written code, and an earlier run would only keep the agent waiting.
            ("only-new", (self.on == Some("edit")).then(|| false.into())),
            ("ahead", flag(self.ahead && !self.fix && self.on.is_none())),
            ("lock", self.lock.map(Value::from)),
            ("timeout", self.timeout.map(Value::from)),
        ]);
        comment.chain([keys]).collect()
    }
}

fn table(kind: &str, name: &str, dir: &RelativePath, rest: &str) -> String {
    let dir = (!dir.is_root()).then(|| dir.as_str().into());
    format!("[[{kind}]]\n{}{rest}", keys([("name", Some(name.into())), ("dir", dir)]))
}

/// The first of `names` that is free, after its folder. Where none is, the last gets a number.
fn unique(names: &[&str], dir: &RelativePath, taken: &BTreeSet<String>) -> String {
    let plain = |name: &str| {
        let name = format!("{}-{name}", dir.as_str()).replace(|c: char| !c.is_alphanumeric(), "-");
        name[name.ceil_char_boundary(name.len().saturating_sub(60))..].trim_matches('-').to_owned()
    };
    let numbered = (2..).map(|number| plain(&format!("{}-{number}", names[names.len() - 1])));
    let mut names = names.iter().map(|name| plain(name)).chain(numbered);
    names.find(|name| !taken.contains(name)).expect("the names never end")
}

impl Proposal {
    /// A name says the job, and where that is not enough, the tool or the task too.
    pub fn free_name(&self, check: &ProposedCheck) -> String {
        let job = if check.on == Some("edit") { "format-on-edit" } else { check.kind.name() };
        let detailed = if check.name.contains(job) {
            check.name.clone()
        } else {
            format!("{job}-{}", check.name)
        };
        let taken = self.checks.iter().map(|it| it.name.clone()).collect();
        unique(&[job, &detailed], &check.dir, &taken)
    }

    pub fn add_checks(&mut self, checks: Vec<ProposedCheck>) {
        for check in checks {
            let is_twin = |it: &ProposedCheck| {
                (it.on, &it.dir, &it.files) == (check.on, &check.dir, &check.files)
            };
            // One formatter is enough for a file.
            if check.on.is_none() || !self.checks.iter().any(is_twin) {
                self.checks.push(ProposedCheck { name: self.free_name(&check), ..check });
            }
        }
    }

    /// Whether a check has `command` run before it.
    pub fn builds(&self, command: &str) -> bool {
        self.checks.iter().flat_map(|it| &it.builds).any(|step| step.serves == command)
    }

    pub fn text(&self) -> String {
        let (mut steps, mut taken, mut tables) = (Vec::new(), BTreeSet::new(), Vec::new());
        for step in self.steps.iter().chain(self.checks.iter().flat_map(|it| &it.builds)) {
            if !steps.contains(&(&step.dir, &step.keys)) {
                let name = unique(&[&step.name], &step.dir, &taken);
                tables.push(table("setup", &name, &step.dir, &step.keys));
                taken.insert(name);
                steps.push((&step.dir, &step.keys));
            }
        }
        tables.extend(self.rules.iter().cloned());
        tables.extend(self.checks.iter().map(|it| table("check", &it.name, &it.dir, &it.keys())));
        format!("{HEADING}\n{}", tables.join("\n"))
    }
}
