//! The few commands whose effect on variables, or whose output, decides what a later one starts.

use std::iter::repeat;
use std::rc::Rc;

use itertools::Itertools;

use super::variables::{ARGUMENTS, FOLDER};
use super::{Arg, Interpreter, MAX_COMMAND_BYTES, START, UNKNOWN, joined};
use crate::shell::unescape;

/// Whether these words pass the variables that they declare on to child processes.
pub fn exports(words: &[Arg]) -> bool {
    let is_export_flag = |arg: &Arg| arg.text.starts_with('-') && arg.text.contains('x');
    let first = words.split_first();
    first.is_some_and(|(name, args)| name.text == "export" || args.iter().any(is_export_flag))
}

impl Interpreter {
    /// What `program` prints, if it is one that we model. Those start nothing themselves.
    pub(super) fn builtin(&mut self, program: &str, args: &[Arg]) -> Option<String> {
        let texts = || args.iter().map(|arg| arg.text.as_str());
        let mut operands = texts().filter(|text| !text.starts_with('-'));
        let first = texts().next().unwrap_or_default();
        match program {
            "echo" => return Some(echo(args)),
            "printf" if first == "-v" => {
                self.variables.set(operands.next()?, vec![printf(&args[2..])?])
            }
            "printf" => return printf(&args[usize::from(first == "--")..]),
            "cat" if args.is_empty() || first == "-" => {
                return self.input.as_deref().map(str::to_owned);
            }
            "cat" => return args[0].content.as_deref().map(str::to_owned),
            "tee" => return self.input.as_deref().map(str::to_owned),
            "pwd" => return Some(self.working_folder()),
            "which" => return Some(path_of(operands.next()?)),
            "command" if first == "-v" => return Some(path_of(operands.next()?)),
            "type" if first == "-p" || first == "-P" => return Some(path_of(operands.next()?)),
            "realpath" | "readlink" => return operands.next().map(str::to_owned),
            "true" | "false" | ":" | "test" | "[" => {}
            "cd" | "pushd" | "set-location" | "sl" | "push-location" => {
                self.change_folder(operands.next().unwrap_or(UNKNOWN))
            }
            "popd" | "pop-location" => self.change_folder(UNKNOWN),
            "unset" => operands.for_each(|name| self.variables.restore(name, None)),
            "read" | "mapfile" | "readarray" | "getopts" => {
                operands.for_each(|name| self.variables.set(name, vec![UNKNOWN.into()]));
            }
            "export" => operands.for_each(|operand| self.export(operand)),
            "set" if first == "--" || !first.starts_with(['-', '+']) => {
                let arguments = texts().skip(usize::from(first == "--"));
                self.variables.set(ARGUMENTS, arguments.map(str::to_owned).collect());
            }
            "shift" => {
                let arguments = self.variables.get(ARGUMENTS)?.first()?;
                let rest = arguments.iter().skip(first.parse().unwrap_or(1));
                self.variables.set(ARGUMENTS, rest.map(ToString::to_string).collect());
            }
            _ => return None,
        }
        Some(String::new())
    }

    /// Exports `NAME`, or sets and exports `NAME=value`.
    pub(super) fn export(&mut self, operand: &str) {
        let name = operand.split_once('=').map_or(operand, |(name, value)| {
            self.variables.set(name, vec![value.to_owned()]);
            name
        });
        self.variables.export(name);
    }

    pub(super) fn watched_variables(&self) -> Vec<(Rc<str>, Rc<str>)> {
        let values =
            |name: &Rc<str>| repeat(name.clone()).zip(self.variables.exported(name)).collect_vec();
        self.watched.iter().flat_map(values).collect()
    }

    pub(super) fn folder(&self) -> Option<Rc<str>> {
        self.variables.get(FOLDER)?.first()?.first().cloned()
    }

    pub(super) fn working_folder(&self) -> String {
        let path = std::path::Path::new(START);
        self.folder().map_or(path.to_owned(), |it| path.join(&*it)).to_string_lossy().into_owned()
    }

    fn change_folder(&mut self, target: &str) {
        let folder =
            std::path::Path::new(self.folder().as_deref().unwrap_or_default()).join(target);
        let folder = if target.starts_with('~') { target.into() } else { folder };
        self.variables.set(FOLDER, vec![folder.to_string_lossy().into_owned()]);
        self.variables.export(FOLDER);
    }
}

fn path_of(program: &str) -> String {
    format!("{UNKNOWN}/bin/{program}\n")
}

fn echo(args: &[Arg]) -> String {
    let is_flag = |arg: &&Arg| {
        let letters = arg.text.strip_prefix('-');
        letters.is_some_and(|it| !it.is_empty() && it.chars().all(|c| "neE".contains(c)))
    };
    let (flags, words) = args.split_at(args.iter().take_while(is_flag).count());
    let has = |letter| flags.iter().any(|flag| flag.text.contains(letter));
    let text = joined(words);
    (if has('e') { unescape(&text) } else { text }) + if has('n') { "" } else { "\n" }
}

fn printf(args: &[Arg]) -> Option<String> {
    let (format, values) = args.split_first()?;
    let format = unescape(&format.text);
    let mut values = values.iter().map(|arg| arg.text.as_str());
    let mut printed = String::new();
    while printed.len() <= MAX_COMMAND_BYTES {
        let unused = values.len();
        let mut chars = format.chars();
        while let Some(c) = chars.next() {
            match (c == '%').then(|| chars.next()) {
                None => printed.push(c),
                Some(Some('%')) => printed.push('%'),
                Some(Some('s' | 'd')) => printed.push_str(values.next().unwrap_or_default()),
                Some(Some('b')) => printed.push_str(&unescape(values.next().unwrap_or_default())),
                Some(_) => return None,
            }
        }
        // The format is used again for as long as it consumes values.
        if values.len() == 0 || values.len() == unused {
            return Some(printed);
        }
    }
    None
}
