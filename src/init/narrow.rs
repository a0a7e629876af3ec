//! Turns a repository's own call of a tool into the smallest run that answers.

use std::path::{Path, PathBuf};

use super::globs::{are_patterns, bare, with_braces};
use super::proposal::Check;
use crate::config::RelativePath;
use crate::project::calls::Program;
use crate::project::pre_commit::Hooks;
use crate::project::tools::{Kind, TOOLS, Tool};
use crate::project::{Part, Repository};
use crate::shell::options::listed;
use crate::shell::quote;

/// The folder of a part that checks are being made for.
pub struct Site<'a> {
    pub repository: &'a Repository<'a>,
    pub part: &'a Part,
    pub folder: &'a RelativePath,
    pub hooks: &'a Hooks,
    /// `!` patterns for what no test depends on.
    pub untested: &'a [String],
}

/// Words stay unquoted where the shell reads them the same, and so does `&&`.
pub fn join<T: AsRef<str>>(words: &[T]) -> String {
    let is_plain = |word: &str| {
        word == "&&" || word.chars().all(|c| c.is_alphanumeric() || "-_./=:,@+".contains(c))
    };
    words
        .iter()
        .map(AsRef::as_ref)
        .map(|word| if is_plain(word) { word.to_owned() } else { quote(word) })
        .collect::<Vec<_>>()
        .join(" ")
}

/// Some of the program's words. A glob that its script left to the shell stays so: few tools expand one.
fn join_as(program: &Program, words: &[String]) -> String {
    let typed =
        |word: &String| if program.globs.contains(word) { word.clone() } else { join(&[word]) };
    words.iter().map(typed).collect::<Vec<_>>().join(" ")
}

pub fn has_uvx() -> bool {
    which::which("uvx").is_ok()
}

fn any_ending(tool: &Tool) -> String {
    with_endings(&tool.endings)
}

fn with_endings(endings: &str) -> String {
    match endings {
        "" => "*".to_owned(),
        endings if endings.contains(',') => format!("*.{{{endings}}}"),
        ending => format!("*.{ending}"),
    }
}

impl Site<'_> {
    /// `command`, so that it finds the tools that the part installs.
    pub fn launched(&self, command: &str) -> String {
        let program = command.split(' ').next().unwrap_or_default();
        let is_outside =
            listed("node bun deno sh bash npm pnpm yarn uv poetry pdm hatch git", program)
                || program.contains('/');
        let (stack, requirement) = (self.part.stack, self.hooks.requirement(program));
        let launcher = match (self.lacks(program), stack.name.as_str()) {
            _ if is_outside => String::new(),
            _ if program == "unittest" => format!("{} python -m", stack.exec),
            (true, "uv") => format!("{} --with {requirement}", stack.exec),
            (true, _) if requirement != program && has_uvx() => format!("uvx --from {requirement}"),
            _ => stack.exec.clone(),
        };
        format!("{launcher} {command}").trim_start().to_owned()
    }

    /// The command for `program`, with all the words that its script gives it.
    pub fn as_written(&self, program: &Program) -> String {
        self.launched_as(program, &join_as(program, &program.words))
    }

    /// `command` is a call of `program`, which keeps the launcher that it needs.
    fn launched_as(&self, program: &Program, command: &str) -> String {
        match (&program.start[..], command.find(' ').unwrap_or(command.len())) {
            ([], _) => self.launched(command),
            (start, name_end) => self.launched(&(join(start) + &command[name_end..])),
        }
    }

    /// Whether `program` is a Python tool that the part's install does not bring. Pip is told to bring any.
    pub fn lacks(&self, program: &str) -> bool {
        TOOLS.iter().any(|tool| tool.package() == program && tool.family == "python")
            && program != "unittest"
            && self.part.stack.name != "pip"
            && !self.repository.declares(self.part, program)
    }

    pub fn check(&self, name: &str, kind: Kind, run: String) -> Check {
        let files = if kind >= Kind::Types {
            [&["*".to_owned()], self.untested].concat()
        } else {
            Vec::new()
        };
        Check {
            name: name.to_owned(),
            dir: self.folder.clone(),
            family: self.part.stack.family.clone(),
            kind,
            run,
            files,
            ahead: kind >= Kind::Types,
            ..Check::default()
        }
    }

    fn other_projects(&self) -> impl Iterator<Item = String> {
        self.untested
            .iter()
            .filter(|pattern| pattern.ends_with('/') && !pattern.starts_with("!/."))
            .cloned()
    }

    fn configuration(&self, tool: &Tool) -> Vec<String> {
        let manifest = (tool.family == "python").then(|| "pyproject.toml".to_owned());
        let is_there = |pattern: &String| {
            self.repository.shows(&crate::project::stack::Evidence::file(pattern), self.folder)
        };
        tool.config.iter().cloned().chain(manifest).filter(is_there).collect()
    }

    /// The tool runs as `command` has it, on everything.
    pub fn whole(&self, tool: &Tool, program: &Program, command: String) -> Check {
        let mut check = self.check(&tool.name, tool.kind, command);
        if tool.kind != Kind::Test && !tool.endings.is_empty() {
            check.files = [any_ending(tool)]
                .into_iter()
                .chain(self.configuration(tool))
                .chain(self.other_projects())
                .collect();
        }
        check.package = Some(tool.package().to_owned());
        check.fix = tool.rewrites_files(program);
        check.ahead |= tool.name == "clippy";
        check.is_incremental = tool.is_incremental;
        check
    }

    /// The tool is called directly, on the changed files if it can take them.
    pub fn direct(&self, tool: &Tool, program: &Program) -> Check {
        let arguments = [tool.arguments(program), self.strictness(tool, program)].concat();
        let launch = |command: String| {
            if tool.family.is_empty() { command } else { self.launched_as(program, &command) }
        };
        let on_all = launch(
            format!("{} {}", tool.command, join_as(program, &arguments)).trim_end().to_owned(),
        );
        let mut check = Check {
            variables: program.variables.clone(),
            fail_on_output: tool.fail_on_output,
            ..self.whole(tool, program, on_all.clone())
        };
        let Some(on_files) = tool.on_files.as_ref().filter(|_| !self.sees_only_tests(tool)) else {
            return check;
        };

        let (operands, options) = tool.operands_and_options(&arguments);
        let own_endings = arguments
            .windows(2)
            .find(|pair| pair[0] == "--ext")
            .map(|pair| pair[1].replace('.', ""));
        let any = with_endings(own_endings.as_deref().unwrap_or(&tool.endings));
        let patterns: Option<Vec<String>> =
            operands.iter().map(|operand| self.pattern(&any, operand)).collect();
        let Some(patterns) = patterns.filter(|patterns| {
            are_patterns(patterns) && (tool.kind != Kind::Test || patterns.is_empty())
        }) else {
            return check;
        };

        // Jest's option takes every word after it, so it must come last.
        let (start, last) = on_files
            .split_once(" --findRelated")
            .map_or((on_files.as_str(), String::new()), |(start, end)| {
                (start, format!("--findRelated{end}"))
            });
        let words = [start, &join(&options), &last, "{files}"];
        check.run =
            launch(words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "));
        check.files = if patterns.is_empty() { vec![any_ending(tool)] } else { patterns };
        if tool.kind == Kind::Test {
            // The tool follows imports, so any other file may be a fixture that a test reads.
            let others = ["*".to_owned(), format!("!{}", any_ending(tool))].into_iter();
            check.inputs = others
                .chain(self.configuration(tool))
                .chain(self.untested.iter().cloned())
                .collect();
            check.files.extend(self.other_projects());
            check.run_all = Some(on_all);
        } else {
            check.inputs = if check.fix { Vec::new() } else { self.configuration(tool) };
            check.files.extend(tool.walks_past.iter().map(|folder| format!("!{folder}/")));
        }
        if check.files == ["*"] {
            check.files.clear();
        }
        check
    }

    fn strictness(&self, tool: &Tool, program: &Program) -> Vec<String> {
        let is_asked = tool.strict_when.iter().any(|sign| self.repository.workflows_mention(sign));
        if !is_asked || program.words.iter().any(|word| word.ends_with("warnings")) {
            return Vec::new();
        }
        let dashes = (!program.has("--")).then_some("--");
        dashes.into_iter().chain(tool.strict.split(' ')).map(str::to_owned).collect()
    }

    /// Jest follows imports only inside its `roots`. With no source there, it finds no related test and passes.
    fn sees_only_tests(&self, tool: &Tool) -> bool {
        let is_configuration =
            |path: &&str| *path == "package.json" || path.starts_with("jest.config.");
        let files = self.repository.files_in(self.folder).filter(is_configuration);
        let is_narrow = |text: String| {
            let list = text
                .split_once("roots")
                .and_then(|(_, rest)| rest.split_once('[')?.1.split_once(']'));
            list.is_some_and(|(roots, _)| {
                let mut roots = roots.split(',').filter(|root| !root.trim().is_empty());
                roots.all(|root| root.contains("test") || root.contains("spec"))
            })
        };
        tool.command == "jest"
            && files.filter_map(|path| self.repository.text(self.folder, path)).any(is_narrow)
    }

    /// The pattern for the files that an operand stands for.
    fn pattern(&self, any: &str, operand: &str) -> Option<String> {
        let (negation, path) = operand.strip_prefix('!').map_or(("", operand), |path| ("!", path));
        let path = &*with_braces(bare(path));
        let mut files = self.repository.files_in(self.folder);
        Some(match path {
            "" | "." => any.to_owned(),
            _ if path.contains(['*', '{']) => format!("{negation}/{path}"),
            _ if files.find(|file| {
                *file == path || file.strip_prefix(path).is_some_and(|rest| rest.starts_with('/'))
            })? == path =>
            {
                format!("{negation}/{path}")
            }
            _ => format!("{negation}/{path}/**/{any}"),
        })
    }

    /// The files and folders to which `program` limits its tool. None, if it is not limited.
    pub fn scope(&self, tool: &Tool, program: &Program) -> Vec<String> {
        let arguments = tool.arguments(program);
        let attached = arguments.iter().filter_map(|word| word.strip_prefix("--project="));
        let operands = tool.operands_and_options(&arguments).0.into_iter().chain(attached);
        let place = |operand: &str| {
            let names = operand.split('/').filter(|name| !matches!(*name, "" | "."));
            let path: PathBuf =
                names.take_while(|name| !name.contains(['*', '{', '(', '['])).collect();
            let found = self
                .repository
                .files_in(self.folder)
                .find(|file| Path::new(file).starts_with(&path))?;
            let project = tool.project_file.as_ref().filter(|_| Path::new(found) != path);
            Some(
                project.map_or(path.clone(), |file| path.join(file)).to_string_lossy().into_owned(),
            )
        };
        let places: Vec<String> = operands.filter_map(place).collect();
        if places.is_empty() { Vec::from_iter(tool.project_file.clone()) } else { places }
    }

    /// The formatter that follows each edit, on the files that `check` is about.
    pub fn after_edit(&self, tool: &Tool, check: &Check) -> Option<Check> {
        let manifest = self.repository.value(self.folder, "Cargo.toml");
        let edition = [&manifest["package"], &manifest["workspace"]["package"]]
            .into_iter()
            .find_map(|table| table["edition"].as_str());
        let run = self.launched(
            &tool.on_edit.as_ref()?.replace("{edition}", &quote(edition.unwrap_or("2021"))),
        );
        let files = if check.run.contains("{files}") {
            check.files.clone()
        } else {
            vec![any_ending(tool)]
        };
        let name = format!("{}-on-edit", tool.name);
        Some(Check {
            files,
            fix: true,
            on: Some("edit"),
            package: check.package.clone(),
            ..self.check(&name, Kind::Format, run)
        })
    }
}
