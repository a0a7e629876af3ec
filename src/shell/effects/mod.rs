//! Walks a command as the shell would, on every branch, and lists the programs that start.

mod builtins;
mod expand;
mod launch;
mod reading;
mod variables;
mod writes;

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use itertools::Itertools;

use crate::shell::options::listed;
use crate::shell::{self, Command, Dialect, MAX_DEPTH, Node, Redirect, Source};
use variables::{ARGUMENTS, Variables};
pub use writes::Write;

const MAX_COMMAND_BYTES: usize = 4 << 20;
/// Bounds what variables, loops and functions can multiply a command into.
const MAX_EXPANDED_BYTES: usize = 64 << 20;

type Limited<T> = Result<T, Limit>;

#[derive(Debug, thiserror::Error)]
pub enum Limit {
    #[error("it is longer than the size limit of {} MiB", MAX_COMMAND_BYTES >> 20)]
    Size,
    #[error("it goes past the nesting limit of {MAX_DEPTH} levels")]
    Nesting,
    #[error("it expands past the size limit of {} MiB", MAX_EXPANDED_BYTES >> 20)]
    Expansion,
}

/// Stands for text that only running the command would reveal. It is an ordinary character to
/// the parser, so `bash -c "cd $PWD && npm test"` can still be read.
const UNKNOWN: &str = "\u{e000}";

/// Stands for the folder in which the command began, as the start of an absolute path.
const START: &str = "/\u{e000}\u{e001}";

/// `text` with its unknown stretches made visible.
pub fn shown(text: &str) -> String {
    text.replace(START, "…").replace(UNKNOWN, "…")
}

pub fn is_known(text: &str) -> bool {
    !text.contains(UNKNOWN)
}

/// A word after expansion.
#[derive(Clone)]
pub struct Arg {
    pub text: String,
    source: Option<Source>,
    /// What reading it as a file gives, when it is a `<(…)`.
    content: Option<Rc<str>>,
}

impl Arg {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), source: None, content: None }
    }

    /// With the quoting that the user gave it.
    pub fn typed(&self) -> String {
        match &self.source {
            Some(source) => shown(source.as_str()),
            None if self.text.contains(UNKNOWN) => shown(&self.text),
            None => shell::quote(&self.text),
        }
    }
}

fn joined(args: &[Arg]) -> String {
    args.iter().map(|arg| arg.text.as_str()).join(" ")
}

/// One program that would start.
#[derive(Default)]
pub struct Invocation {
    pub program: String,
    /// The program with its path, ending and version.
    pub written: String,
    pub args: Vec<Arg>,
    /// The subcommands through which it starts another: the `run` of `uv run`.
    pub subcommands: Vec<String>,
    /// The index of the launcher that starts it.
    pub parent: Option<usize>,
    /// Where `cd` has led so far, from the folder in which the command began.
    pub folder: Option<Rc<str>>,
    /// Those of the watched variables that the command line exports to it, with each possible value.
    pub variables: Vec<(Rc<str>, Rc<str>)>,
}

/// What running a command would do, as far as its text tells.
#[derive(Default)]
pub struct Effects {
    pub started: Vec<Invocation>,
    pub writes: Vec<Write>,
    /// The files after a `<`.
    pub inputs: Vec<PathBuf>,
}

impl Invocation {
    pub fn typed(&self) -> String {
        let mut words =
            std::iter::once(self.program.clone()).chain(self.args.iter().map(Arg::typed));
        words.join(" ")
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.args.iter().map(|arg| arg.text.as_str())
    }

    /// The program and its arguments, as the shell would pass them.
    pub fn words(&self) -> Vec<String> {
        let args = self.args.iter().map(|arg| arg.text.clone());
        std::iter::once(self.program.clone()).chain(args).collect()
    }

    /// Whether an argument, less any `=value`, is in the space-separated list.
    pub fn has_any(&self, list: &str) -> bool {
        self.args.iter().any(|arg| listed(list, arg.text.split('=').next().unwrap_or_default()))
    }
}

pub fn programs_started(command: &str, dialect: Dialect) -> Limited<Vec<Invocation>> {
    of(command, dialect, &[]).map(|effects| effects.started)
}

/// Each invocation lists those of the variables in `watched` that reach it.
pub fn of(command: &str, dialect: Dialect, watched: &[&str]) -> Limited<Effects> {
    if command.len() > MAX_COMMAND_BYTES {
        return Err(Limit::Size);
    }
    let watched = watched.iter().map(|&name| name.into()).collect();
    let mut shell = Interpreter { watched, dialect, ..Interpreter::default() };
    shell.script(command)?;
    // A trap fires late, and may call a function that was defined after it was set.
    for trap in std::mem::take(&mut shell.traps) {
        shell.script(&trap)?;
    }
    Ok(Effects { started: shell.started, writes: shell.writes, inputs: shell.inputs })
}

/// The words of every command that a POSIX script would run, through launchers too.
pub fn commands_in(script: &str) -> Vec<Vec<String>> {
    let started = programs_started(script, Dialect::Posix).unwrap_or_default();
    started.iter().map(Invocation::words).collect()
}

/// The programs, as written, that a POSIX script's own shell must find from its first folder.
pub fn programs_needed(script: &str) -> Vec<String> {
    let started = programs_started(script, Dialect::Posix).unwrap_or_default();
    let own = started.into_iter().filter(|invocation| {
        let is_elsewhere = invocation.folder.is_some() && invocation.written.contains('/');
        invocation.parent.is_none() && !is_elsewhere && is_known(&invocation.written)
    });
    own.map(|invocation| invocation.written).collect()
}

/// What a piece of the command prints, as far as its text tells.
type Printed = Limited<String>;

#[derive(Default)]
struct Interpreter {
    started: Vec<Invocation>,
    writes: Vec<Write>,
    inputs: Vec<PathBuf>,
    watched: Vec<Rc<str>>,
    variables: Variables,
    /// A function has no body while it runs, which ends recursion.
    functions: HashMap<String, Option<Rc<Node>>>,
    traps: Vec<String>,
    /// Standard input, when it is literal text.
    input: Option<Rc<str>>,
    parent: Option<usize>,
    dialect: Dialect,
    depth: usize,
    /// Bytes handled so far. Counting them, not seconds, keeps a verdict the same everywhere.
    work: usize,
}

impl Interpreter {
    fn charge(&mut self, bytes: usize) -> Limited<()> {
        self.work += bytes;
        if self.work > MAX_EXPANDED_BYTES { Err(Limit::Expansion) } else { Ok(()) }
    }

    fn deeper(&mut self, run: impl FnOnce(&mut Self) -> Printed) -> Printed {
        if self.depth >= MAX_DEPTH {
            return Err(Limit::Nesting);
        }
        self.depth += 1;
        let printed = run(self);
        self.depth -= 1;
        printed
    }

    /// Runs something whose variables end with it.
    fn apart(&mut self, run: impl FnOnce(&mut Self) -> Printed) -> Printed {
        let mark = self.variables.mark();
        let printed = run(self);
        self.variables.undo(mark);
        printed
    }

    fn reading(&mut self, fed: Option<Rc<str>>, run: impl FnOnce(&mut Self) -> Printed) -> Printed {
        let outer = std::mem::replace(&mut self.input, fed);
        let printed = run(self);
        self.input = outer;
        printed
    }

    fn script(&mut self, text: &str) -> Printed {
        self.charge(text.len())?;
        let tree = shell::parse(text, self.dialect, self.depth).map_err(|_| Limit::Nesting)?;
        self.node(&tree)
    }

    fn subshell(&mut self, body: &Node) -> Printed {
        self.deeper(|shell| shell.apart(|shell| shell.node(body)))
    }

    fn node(&mut self, node: &Node) -> Printed {
        self.charge(1)?;
        match node {
            Node::Command(command) => self.command(command),
            Node::Sequence(nodes) => nodes.iter().map(|node| self.node(node)).collect(),
            Node::Pipeline(stages) => self.pipeline(stages),
            Node::Subshell(body) => self.subshell(body),
            Node::Choice(branches) => self.choice(branches),
            Node::Loop { variable, words, body } => {
                let items = self.expand(words)?.into_iter().flatten();
                self.variables.set_any_of(variable, items.map(|item| vec![item.text]));
                self.deeper(|shell| shell.node(body))
            }
            Node::Function { name, body } => {
                self.functions.insert(name.clone(), Some(Rc::clone(body)));
                Ok(String::new())
            }
            Node::Words(words) => self.expand(words).map(|_| UNKNOWN.to_owned()),
            Node::Redirected(body, redirects) => self.redirected(body, redirects),
        }
    }

    fn pipeline(&mut self, stages: &[Node]) -> Printed {
        let mut input = self.input.clone();
        let mut printed = String::new();
        for stage in stages {
            printed = self.reading(input, |shell| shell.apart(|shell| shell.node(stage)))?;
            input = Some(printed.as_str().into());
        }
        Ok(printed)
    }

    fn choice(&mut self, branches: &[Node]) -> Printed {
        let mut outcomes = Vec::new();
        let mut printed = String::new();
        for branch in branches {
            let mark = self.variables.mark();
            printed += &self.deeper(|shell| shell.node(branch))?;
            outcomes.push(self.variables.undo(mark));
        }
        self.variables.merge(outcomes);
        Ok(printed)
    }

    fn redirected(&mut self, body: &Node, redirects: &[Redirect]) -> Printed {
        let mut input = self.input.clone();
        let mut prints = true;
        for redirect in redirects {
            match redirect {
                Redirect::InputText(text) => {
                    let texts =
                        text.get().map(|word| self.expand_unsplit(&word.parts)).transpose()?;
                    input = texts.map(|texts| texts.join("\n").into());
                }
                Redirect::InputFile(file) => {
                    let file =
                        self.expand(std::slice::from_ref(file))?.into_iter().flatten().next();
                    self.inputs.extend(file.iter().map(|file| PathBuf::from(&file.text)));
                    input = file.and_then(|file| file.content);
                }
                Redirect::Output(file) => {
                    self.redirect_to(file)?;
                    prints = false;
                }
                Redirect::OtherOutput(file) => self.redirect_to(file)?,
                Redirect::Other(target) => {
                    target.get().map(|word| self.expand_unsplit(&word.parts)).transpose()?;
                }
            }
        }
        let printed = self.reading(input, |shell| shell.node(body))?;
        Ok(if prints { printed } else { String::new() })
    }

    fn command(&mut self, command: &Command) -> Printed {
        let readings = self.expand(&command.words)?;
        let exports = readings.first().is_some_and(|words| builtins::exports(words));
        for declaration in &command.declarations {
            self.assign(declaration, exports)?;
        }
        // Before a program, an assignment is for that program alone.
        let is_prefix = !command.words.is_empty() && !command.assignments.is_empty();
        let mark = self.variables.mark();
        for assignment in &command.assignments {
            self.assign(assignment, is_prefix)?;
        }
        let printed = readings.into_iter().map(|words| self.call(words)).collect();
        if is_prefix {
            self.variables.undo(mark);
        }
        printed
    }

    fn call(&mut self, words: Vec<Arg>) -> Printed {
        let Some(function) = words.first().and_then(|name| self.functions.get_mut(&name.text))
        else {
            return self.start(words);
        };
        let Some(body) = function.take() else { return Ok(UNKNOWN.to_owned()) };
        let outer_arguments = self.variables.save(ARGUMENTS);
        self.variables.set(ARGUMENTS, words[1..].iter().map(|arg| arg.text.clone()).collect());
        let printed = self.deeper(|shell| shell.node(&body));
        self.variables.restore(ARGUMENTS, outer_arguments);
        self.functions.insert(words[0].text.clone(), Some(body));
        printed
    }
}

/// `path` with a leading `$PWD` made relative to the folder in which the command began.
pub fn from_start(path: &str) -> Option<&str> {
    path.strip_prefix(START).map(|rest| rest.trim_start_matches(['/', '\\']))
}

impl AsRef<str> for Arg {
    fn as_ref(&self) -> &str {
        &self.text
    }
}
