//! What a command of the repository comes down to: named tasks, and programs.

use crate::shell::options::listed;

#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    /// A script of a manifest, whose commands find the project's own tools.
    Package,
    /// It has variables and needs that only its own program knows in full.
    Recipe,
    /// Tox or hatch, which installs tools for it.
    Environment,
    /// A shell script or a list of commands, whose tools run as well without it.
    File,
}

/// Something that the repository has given a name.
#[derive(Clone)]
pub struct Task {
    pub name: String,
    pub command: String,
    pub runner: Runner,
    pub calls: Vec<Call>,
}

#[derive(Clone)]
pub enum Call {
    Task(Task),
    Program(Program),
    /// The script of this name, in the packages of a workspace.
    Members(String),
}

#[derive(Clone)]
pub struct Program {
    /// As the shell would pass them, the program's name first.
    pub words: Vec<String>,
    /// The words that stand for its name, if it needs a launcher: `dotenv -e .env -- jest`.
    pub start: Vec<String>,
    /// Those of the words that the shell expands to file names.
    pub globs: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// It runs in the task's own folder, and all its words are known.
    pub is_plain: bool,
}

impl Program {
    /// `command` has no quotes.
    pub fn of(command: &str) -> Self {
        Self {
            words: command.split(' ').map(str::to_owned).collect(),
            start: Vec::new(),
            globs: Vec::new(),
            variables: Vec::new(),
            is_plain: true,
        }
    }

    pub fn has(&self, words: &str) -> bool {
        self.words.iter().any(|word| listed(words, word))
    }

    pub fn installs(&self) -> bool {
        self.words.len() > 1
            && listed("go pip pip3 npm pnpm yarn bun uv poetry bundle cargo", &self.words[0])
            && self.words[1..]
                .iter()
                .filter(|word| *word != "pip")
                .take(1)
                .any(|verb| listed("get install ci sync add", verb))
    }

    /// It prepares or tidies up, and judges nothing.
    pub fn is_chore(&self) -> bool {
        const CHORES: &str = "rm rimraf del del-cli shx cp mv mkdirp touch date sleep cat ls";
        listed(CHORES, &self.words[0]) || self.installs()
    }

    fn compiles(&self) -> bool {
        const COMPILERS: &str =
            "tsc babel swc esbuild rollup webpack tsup tsdown tshy unbuild microbundle node-gyp";
        listed(COMPILERS, &self.words[0]) && !self.has("--noEmit")
    }

    pub fn is_pre_commit(&self) -> bool {
        listed("pre-commit pre_commit prek", &self.words[0])
    }

    pub fn rewrites_files(&self) -> bool {
        self.has("--fix --write --apply --autocorrect")
            || (self.has("prettier gofmt shfmt") && self.has("-w"))
    }

    pub fn watches(&self) -> bool {
        let is_turned_off = self.has("--watch=false --watchAll=false --no-watch")
            || self.variables.iter().any(|(name, _)| name == "CI");
        self.has("--watch --watchAll --watch=true --ui watch nodemon")
            || (self.has("-w") && self.has("tsc vitest mocha ava"))
            || (self.has("react-scripts ng") && self.has("test") && !is_turned_off)
    }
}

impl Call {
    pub fn task(&self) -> Option<&Task> {
        if let Self::Task(task) = self { Some(task) } else { None }
    }

    /// Less those that run in the members of a workspace.
    pub fn programs(&self) -> Vec<&Program> {
        match self {
            Self::Task(task) => task.programs(),
            Self::Program(program) => vec![program],
            Self::Members(_) => Vec::new(),
        }
    }

    pub fn builds(&self) -> bool {
        match self {
            Self::Task(task) => {
                let verb = task.name.split([':', '-']).next().unwrap_or_default();
                (task.runner == Runner::Package && listed("build compile transpile", verb))
                    || task.calls.iter().any(Self::builds)
            }
            Self::Program(program) => program.compiles(),
            Self::Members(_) => false,
        }
    }

    pub fn reaches_members(&self) -> bool {
        match self {
            Self::Task(task) => task.calls.iter().any(Self::reaches_members),
            Self::Program(_) => false,
            Self::Members(_) => true,
        }
    }
}

impl Task {
    /// Those that it calls itself.
    pub fn inner_tasks(&self) -> Vec<&Self> {
        self.calls.iter().filter_map(Call::task).collect()
    }

    pub fn programs(&self) -> Vec<&Program> {
        self.calls.iter().flat_map(Call::programs).collect()
    }
}
