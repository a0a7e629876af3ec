//! The variables that a command line sets, each with the values that it may have by then.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::UNKNOWN;

/// The positional parameters.
pub const ARGUMENTS: &str = "@";
/// Where `cd` has led. No shell variable can have this name.
pub const FOLDER: &str = ".";
/// How many values of a variable, and combinations of them in a command, are followed.
pub const MAX_READINGS: usize = 64;
/// A longer value counts as unknown, so that appending in a long script stays linear.
const MAX_VALUE_BYTES: usize = 8 << 10;

/// The elements of an array. A plain variable has one.
pub type Value = Rc<[Rc<str>]>;

#[derive(Clone)]
pub struct Variable {
    values: Rc<[Value]>,
    exported: bool,
    shell: usize,
}

/// What a branch changed, and to what.
pub type Changes = BTreeMap<String, Option<Variable>>;

#[derive(Default)]
pub struct Variables {
    current: HashMap<String, Variable>,
    /// Earlier values, so that leaving a subshell costs only what it changed.
    history: Vec<(String, Option<Variable>)>,
    /// How many shells deep we are. A child sees only exported variables.
    pub shell: usize,
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&Rc<[Value]>> {
        let visible = |variable: &&Variable| variable.exported || variable.shell == self.shell;
        self.current.get(name).filter(visible).map(|variable| &variable.values)
    }

    /// The values with which a child process may see the variable.
    pub fn exported(&self, name: &str) -> impl Iterator<Item = Rc<str>> {
        let variable = self.current.get(name).filter(|variable| variable.exported);
        variable.into_iter().flat_map(|it| it.values.iter()).filter_map(|it| it.first().cloned())
    }

    pub fn set(&mut self, name: &str, elements: Vec<String>) {
        self.set_any_of(name, [elements]);
    }

    pub fn set_any_of(&mut self, name: &str, values: impl IntoIterator<Item = Vec<String>>) {
        let values = values.into_iter().take(MAX_READINGS).map(|elements| {
            if elements.iter().map(|element| element.len() + 1).sum::<usize>() > MAX_VALUE_BYTES {
                return Value::from([UNKNOWN.into()]);
            }
            elements.into_iter().map(Rc::from).collect()
        });
        let exported = self.current.get(name).is_some_and(|variable| variable.exported);
        let variable = Variable { values: values.collect(), exported, shell: self.shell };
        self.restore(name, Some(variable));
    }

    pub fn export(&mut self, name: &str) {
        self.restore(name, self.save(name).map(|variable| Variable { exported: true, ..variable }));
    }

    pub fn save(&self, name: &str) -> Option<Variable> {
        self.current.get(name).cloned()
    }

    pub fn restore(&mut self, name: &str, variable: Option<Variable>) {
        let earlier = self.swap(name, variable);
        self.history.push((name.to_owned(), earlier));
    }

    fn swap(&mut self, name: &str, variable: Option<Variable>) -> Option<Variable> {
        match variable {
            Some(variable) => self.current.insert(name.to_owned(), variable),
            None => self.current.remove(name),
        }
    }

    pub fn mark(&self) -> usize {
        self.history.len()
    }

    /// Takes back everything since `mark`.
    pub fn undo(&mut self, mark: usize) -> Changes {
        let mut changes = Changes::new();
        for (name, earlier) in self.history.split_off(mark).into_iter().rev() {
            let latest = self.swap(&name, earlier);
            changes.entry(name).or_insert(latest);
        }
        changes
    }

    /// After one of several branches, a variable may hold what any of them left in it.
    pub fn merge(&mut self, branches: Vec<Changes>) {
        let count = branches.len();
        let mut outcomes: BTreeMap<String, Vec<Option<Variable>>> = BTreeMap::new();
        for (name, variable) in branches.into_iter().flatten() {
            outcomes.entry(name).or_default().push(variable);
        }
        for (name, mut variables) in outcomes {
            if variables.len() < count {
                variables.push(self.save(&name));
            }
            let mut values: Vec<Value> = Vec::new();
            for value in variables.iter().flatten().flat_map(|variable| variable.values.iter()) {
                if values.len() < MAX_READINGS && !values.iter().any(|seen| Rc::ptr_eq(seen, value))
                {
                    values.push(Rc::clone(value));
                }
            }
            let first = variables.into_iter().flatten().next();
            self.restore(&name, first.map(|first| Variable { values: values.into(), ..first }));
        }
    }
}
