//! Records a program, and follows it to the next one if the table calls it a launcher.

use std::rc::Rc;

use super::expand::{EXTRA_WORD_COST, WORD_COST};
use super::reading::{Reading, read};
use super::variables::ARGUMENTS;
use super::{Arg, Interpreter, Invocation, Printed, UNKNOWN, joined};
use crate::shell::launchers::{self, Starts};
use crate::shell::options::{Options, listed};
use crate::shell::{Dialect, program};

/// A script named after a package manager is about it, like a build of the npm package.
const PACKAGE_MANAGERS: &str = "npm npx yarn pnpm bun";
const LONG_LIST: usize = 20_000;

fn with_program(program: &str, args: &[Arg]) -> Vec<Arg> {
    std::iter::once(Arg::new(program)).chain(args.iter().cloned()).collect()
}

fn unknown() -> Printed {
    Ok(UNKNOWN.to_owned())
}

impl Interpreter {
    pub(super) fn start(&mut self, words: Vec<Arg>) -> Printed {
        self.record(words, |shell, invocation| {
            shell.note_writes(invocation);
            if let Some(printed) = shell.builtin(&invocation.program, &invocation.args) {
                shell.charge(printed.len())?;
                return Ok(printed);
            }
            let tool = program::tool(&invocation.program);
            let Some(reading) = read(tool, &invocation.args).filter(|reading| !reading.inert)
            else {
                return unknown();
            };
            let printed = shell.deeper(|shell| shell.follow(tool, &invocation.args, &reading));
            invocation.subcommands = reading.subcommands;
            printed
        })
    }

    /// Lists the program that `words` name, as the parent of whatever `then` starts.
    fn record(
        &mut self,
        mut words: Vec<Arg>,
        then: impl FnOnce(&mut Self, &mut Invocation) -> Printed,
    ) -> Printed {
        if words.is_empty() {
            return Ok(String::new());
        }
        if self.parent.is_some() {
            // Each launcher keeps a copy of the words, which for a long list is most of the memory.
            let cost = if words.len() > LONG_LIST { EXTRA_WORD_COST } else { WORD_COST };
            self.charge(words.iter().map(|arg| arg.text.len() + cost).sum())?;
        }
        let written = words.remove(0).text;
        let program = program::name(&written, self.dialect);
        let (parent, folder, variables) = (self.parent, self.folder(), self.watched_variables());
        let (args, subcommands) = (words, Vec::new());
        let mut invocation =
            Invocation { program, written, args, parent, folder, subcommands, variables };
        // Its place in the list is taken now, so that a launcher comes before what it starts.
        let index = self.started.len();
        self.started.push(Invocation::default());
        let outer = self.parent.replace(index);
        let printed = then(self, &mut invocation);
        self.parent = outer;
        self.started[index] = invocation;
        printed
    }

    fn follow(&mut self, tool: &str, args: &[Arg], reading: &Reading) -> Printed {
        let Reading { launcher, options, .. } = reading;
        let operands = &args[reading.first_operand..];
        if let Some(option) = options.among(launcher.program).next() {
            let module = option.value.as_deref().unwrap_or_default();
            return self.start(with_program(module, &args[option.next..]));
        }
        if options.has(launcher.text) {
            // `env -S` splits its text and appends the operands.
            let more = if launcher.assigns { joined(operands) } else { String::new() };
            let texts = options.among(launcher.text).filter_map(|option| option.value.as_ref());
            return texts.map(|text| self.child_shell(&format!("{text} {more}"), &[])).collect();
        }
        if options.has(launcher.shell_mode) {
            return self.child_shell(&joined(operands), &[]);
        }
        match (launcher.starts, operands) {
            (Starts::Shell, _) => self.shell(options, operands),
            (Starts::PowerShell, _) => self.powershell(tool, args),
            (Starts::Find, _) => self.find(args),
            (Starts::Nothing, _) | (_, []) => unknown(),
            (Starts::Command, _) if launcher.assigns => self.with_assignments(operands),
            (Starts::Command | Starts::AfterDashes, _) => self.start(operands.to_vec()),
            (Starts::Text, _) => self.script(&joined(operands)),
            (Starts::EachText, _) => {
                operands.iter().map(|text| self.child_shell(&text.text, &[])).collect()
            }
            (Starts::Trap, [_]) => unknown(),
            (Starts::Trap, [action, ..]) => {
                self.traps.push(action.text.clone());
                self.subshell_script(&action.text)
            }
            (Starts::Sourced, [file, ..]) => match self.literal_file(file) {
                Some(text) => self.reading(None, |shell| shell.script(&text)),
                None => unknown(),
            },
            (Starts::Cmd, _) => {
                let is_switch = |arg: &Arg| listed("/c /k //c", &arg.text.to_lowercase());
                let text = args.splitn(2, is_switch).nth(1).map(joined).unwrap_or_default();
                self.in_dialect(Dialect::PowerShell, &text)
            }
            (Starts::Process, _) => {
                let is_parameter = |arg: &&Arg| arg.text.starts_with('-');
                let words = args.iter().filter(|arg| !is_parameter(arg));
                self.start(words.flat_map(|arg| arg.text.split([',', ' ']).map(Arg::new)).collect())
            }
            (Starts::Script, [name, ..]) if listed(PACKAGE_MANAGERS, &name.text) => unknown(),
            (Starts::ScriptOrProgram, [name, ..]) if is_packaged(&name.text) => {
                self.start(operands.to_vec())
            }
            (Starts::Script | Starts::ScriptOrProgram, _) => {
                self.record(operands.to_vec(), |_, _| unknown())
            }
            (Starts::NodeFile, [file, rest @ ..]) => match program::behind_node_file(&file.text) {
                Some(program) => self.start(with_program(program, rest)),
                None => unknown(),
            },
            (Starts::Again, _) => match read(tool, operands).filter(|again| !again.inert) {
                Some(again) => self.deeper(|shell| shell.follow(tool, operands, &again)),
                None => unknown(),
            },
            (Starts::Versioned, [first, rest @ ..]) => {
                let (name, next) = (first.text.as_str(), rest.first().map_or("", |it| &it.text));
                let is_number =
                    name.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
                let is_alias = name.starts_with("lts/") || listed("default stable system", name);
                let is_latest =
                    name == "node" && (next == "node" || listed(PACKAGE_MANAGERS, next));
                let has_version = is_number || is_alias || is_latest;
                self.start(if has_version { rest } else { operands }.to_vec())
            }
            (Starts::Parallel, _) => {
                let mut parts = operands.splitn(2, |arg| arg.text.starts_with(":::"));
                match (parts.next().unwrap_or_default(), parts.next().unwrap_or_default()) {
                    ([], inputs) => {
                        inputs.iter().map(|text| self.child_shell(&text.text, &[])).collect()
                    }
                    (command, _) => self.child_shell(&joined(command).replace("{}", UNKNOWN), &[]),
                }
            }
            (Starts::Xargs, _) => self.xargs(options, operands),
        }
    }

    fn with_assignments(&mut self, operands: &[Arg]) -> Printed {
        let is_assignment = |arg: &&Arg| arg.text == "-" || arg.text.contains('=');
        let (assignments, command) =
            operands.split_at(operands.iter().take_while(is_assignment).count());
        self.apart(|shell| {
            assignments.iter().for_each(|assignment| shell.export(&assignment.text));
            shell.start(command.to_vec())
        })
    }

    fn subshell_script(&mut self, text: &str) -> Printed {
        self.apart(|shell| shell.script(text))
    }

    fn in_dialect(&mut self, dialect: Dialect, text: &str) -> Printed {
        let outer = std::mem::replace(&mut self.dialect, dialect);
        let printed = self.subshell_script(text);
        self.dialect = outer;
        printed
    }

    /// Runs `text` in a new shell, with `parameters` as `$0`, `$1` and so on.
    fn child_shell(&mut self, text: &str, parameters: &[Arg]) -> Printed {
        self.variables.shell += 1;
        let printed = self.apart(|shell| {
            let mut parameters = parameters.iter().map(|arg| arg.text.clone());
            shell.variables.set("0", vec![parameters.next().unwrap_or(UNKNOWN.to_owned())]);
            shell.variables.set(ARGUMENTS, parameters.collect());
            shell.in_dialect(Dialect::Posix, text)
        });
        self.variables.shell -= 1;
        printed
    }

    fn shell(&mut self, options: &Options, operands: &[Arg]) -> Printed {
        let (text, parameters) = match operands {
            [text, parameters @ ..] if options.has("-c") => {
                return self.child_shell(&text.text, parameters);
            }
            [file, ..] if !options.has("-s") => (self.literal_file(file), operands.to_vec()),
            _ => (self.input.clone(), with_program(UNKNOWN, operands)),
        };
        let Some(text) = text else { return unknown() };
        self.reading(None, |shell| shell.child_shell(&text, &parameters))
    }

    /// The text of a file that the command line itself supplies. No file is ever opened.
    fn literal_file(&self, file: &Arg) -> Option<Rc<str>> {
        if listed("- /dev/stdin /dev/fd/0", &file.text) {
            self.input.clone()
        } else {
            file.content.clone()
        }
    }

    fn powershell(&mut self, tool: &str, args: &[Arg]) -> Printed {
        let is_switch = |arg: &Arg| listed("-c -command", &arg.text.to_lowercase());
        let bare = (tool != "pwsh").then_some(args);
        let text = args.splitn(2, is_switch).nth(1).or(bare).map(joined).unwrap_or_default();
        self.in_dialect(Dialect::PowerShell, &text)
    }

    fn find(&mut self, args: &[Arg]) -> Printed {
        let mut rest = args;
        while let Some(action) =
            rest.iter().position(|arg| listed("-exec -execdir -ok -okdir", &arg.text))
        {
            rest = &rest[action + 1..];
            let ends = |at: usize| {
                rest[at].text == ";"
                    || (rest[at].text == "+" && at > 0 && rest[at - 1].text == "{}")
            };
            let command;
            (command, rest) =
                rest.split_at((0..rest.len()).find(|&at| ends(at)).unwrap_or(rest.len()));
            let found = super::writes::found_by(args);
            self.start(command.iter().map(|arg| filled(arg, "{}", &found)).collect())?;
        }
        unknown()
    }

    fn xargs(&mut self, options: &Options, command: &[Arg]) -> Printed {
        let input =
            self.input.clone().filter(|_| !options.has("-a --arg-file")).unwrap_or(UNKNOWN.into());
        self.charge(input.len())?;
        self.reading(None, |shell| {
            let Some(replace) = options.among("-I -i --replace").last() else {
                let items = match options.has("-0 --null") {
                    true => Some(input.split_terminator('\0').map(str::to_owned).collect()),
                    false => shlex::split(&input),
                };
                let items = items.unwrap_or_default().into_iter().map(Arg::new);
                return shell.start(command.iter().cloned().chain(items).collect());
            };
            let marker =
                replace.value.as_deref().filter(|marker| !marker.is_empty()).unwrap_or("{}");
            // The program's own name is never replaced.
            let runs = input.lines().take(super::variables::MAX_READINGS).map(|line| {
                let uses: usize = command.iter().map(|arg| arg.text.matches(marker).count()).sum();
                shell.charge(uses.saturating_mul(line.len()))?;
                let args = command[1..].iter().map(|arg| filled(arg, marker, line.trim_start()));
                shell.start(command[..1].iter().cloned().chain(args).collect())
            });
            runs.collect()
        })
    }
}

/// Whether `pnpm NAME` would start a launcher. A script may well be called `watch` or `env`.
fn is_packaged(name: &str) -> bool {
    listed(PACKAGE_MANAGERS, name)
        || launchers::find(name).is_some_and(|launcher| launcher.packaged)
}

/// `arg` with a launcher's marker, such as `{}`, replaced.
fn filled(arg: &Arg, marker: &str, value: &str) -> Arg {
    Arg { text: arg.text.replace(marker, value), ..arg.clone() }
}
