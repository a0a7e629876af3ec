//! A launcher's own arguments, read up to what it starts.

use super::Arg;
use crate::shell::launchers::{self, Launcher, Starts};
use crate::shell::options::{Options, listed};

pub struct Reading {
    pub launcher: &'static Launcher,
    pub subcommands: Vec<String>,
    pub options: Options,
    pub first_operand: usize,
    pub inert: bool,
}

/// `None` if `tool` is no launcher.
pub fn read(tool: &str, args: &[Arg]) -> Option<Reading> {
    let mut chain = vec![launchers::find(tool)?];
    let mut subcommands: Vec<String> = Vec::new();
    let mut options = Options::default();
    let mut at = 0;
    let mut skipped = 0;
    loop {
        let launcher = *chain.last()?;
        at = options.read(args, at, |option| {
            let mut lists =
                chain.iter().flat_map(|level| [level.values, level.text, level.program]);
            lists.any(|list| listed(list, option))
        });
        let Some(operand) = args.get(at) else { break };
        let name =
            [&[tool.to_owned()], subcommands.as_slice(), std::slice::from_ref(&operand.text)]
                .concat();
        if let Some(subcommand) = launchers::find(&name.join(" ")).filter(|_| skipped == 0) {
            subcommands.push(operand.text.clone());
            chain.push(subcommand);
        } else if skipped < launcher.skips
            || (launcher.starts == Starts::AfterDashes && !options.ended)
        {
            skipped += 1;
        } else {
            break;
        }
        at += 1;
    }
    let launcher = *chain.last()?;
    // What follows `python -m pytest` belongs to pytest.
    let own_end = options.among(launcher.program).next().map_or(usize::MAX, |option| option.next);
    let mut inert_lists = chain.iter().map(|level| level.inert).chain(["--help --version"]);
    let inert = inert_lists.any(|list| options.among(list).any(|option| option.next <= own_end));
    Some(Reading { launcher, subcommands, options, first_operand: at, inert })
}
