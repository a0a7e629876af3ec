//! A command that is one call of a known tool, whose options and operands can then be changed.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::project::command::Command;
use crate::project::tools::{self, Tool};
use crate::project::{Part, Repository, launched, tasks};
use crate::shell::{Dialect, effects};

pub struct Plain {
    pub tool: &'static Tool,
    pub command: Command,
    /// All that stands before the tool's own name.
    pub launcher: String,
    /// As they were typed, the tool's name first.
    pub words: Vec<String>,
}

impl Plain {
    /// The command, or the one command of the package script that it runs.
    pub fn of(repository: &Repository, part: Option<&Part>, command: &Command) -> Option<Self> {
        let names = tasks::only_scripts_called(repository, &command.dir, &command.text);
        let Some([name]) = names.as_deref() else {
            return Self::of_call(repository, command);
        };
        let [inner] =
            &command.with_text(&tasks::script(repository, &command.dir, name)?).pieces()[..]
        else {
            return None;
        };
        let text = launched(&part?.stack.exec, &inner.text);
        let is_call = tasks::only_scripts_called(repository, &inner.dir, &text).is_none();
        is_call.then(|| Self::of_call(repository, &inner.with_text(&text)))?
    }

    fn of_call(repository: &Repository, command: &Command) -> Option<Self> {
        let started = effects::programs_started(&command.text, Dialect::Posix).ok()?;
        let is_chain = started.iter().skip(1).enumerate().all(|(at, it)| it.parent == Some(at));
        let find =
            |call: &effects::Invocation| tools::find(&call.words(), repository, &command.dir);
        let (call, tool) = started.iter().find_map(|it| Some((it, find(it)?)))?;
        let typed: Vec<String> = call.args.iter().map(effects::Arg::typed).collect();
        let start = typed.iter().rev().try_fold(command.text.as_str(), |rest, word| {
            rest.trim_end().strip_suffix(word.as_str())
        })?;
        let is_plain = is_chain && !command.text.contains(['|', '$', '`']);
        let launcher = start.trim_end().strip_suffix(tool.package()).filter(|_| is_plain)?;
        let words = [vec![tool.package().to_owned()], typed].concat();
        Some(Self { tool, command: command.clone(), launcher: launcher.to_owned(), words })
    }

    /// The call with `start` for the tool's own command, and with the options that keep it going.
    pub fn written(&self, start: &str, keeps_operands: bool, end: &str) -> String {
        let (tool, arguments) = (self.tool, self.tool.arguments(&self.words));
        let is_given = |option: &str| {
            self.words.iter().any(|it| it.split('=').next() == option.split('=').next())
        };
        let adds: Vec<_> = tool.adds.split_whitespace().filter(|it| !is_given(it)).collect();
        if keeps_operands
            && adds.is_empty()
            && end.is_empty()
            && !arguments.options.iter().any(|it| tool.is_dropped(it.0))
        {
            return self.command.text.clone();
        }
        let options =
            arguments.options.iter().filter(|it| !tool.is_dropped(it.0) && !start.contains(it.0));
        let options = options.flat_map(|(option, value)| [Some(*option), *value]).flatten();
        // A word after an option that we do not know may be its value, so their order must stay.
        let operands = if keeps_operands { &arguments.operands[..] } else { &[] };
        let kept = options.chain(operands.iter().copied()).chain(arguments.rest);
        let kept: BTreeSet<_> = kept.map(str::as_ptr).collect();
        let own =
            self.words.iter().map(String::as_str).filter(|word| kept.contains(&word.as_ptr()));
        let mut words =
            [start].into_iter().chain(adds).chain(own).chain([end]).filter(|it| !it.is_empty());
        format!("{}{}", self.launcher, words.join(" "))
    }
}
