//! Translates one package manager's command into another's, by the table in `replacements.toml`.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;
use serde::Deserialize;

use super::Place;
use crate::shell::effects::{Arg, Invocation};
use crate::shell::options::listed;
use crate::shell::program;

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("replacements.toml")).expect("the built-in table is valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    needs_dashes: Vec<String>,
    drops_dashes: Vec<String>,
    /// From a flag's meaning to each manager's spellings.
    flags: HashMap<String, HashMap<String, String>>,
    operation: Vec<Operation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Operation {
    operands: Operands,
    forms: Vec<String>,
    #[serde(default)]
    only_from: Vec<String>,
    /// The spelling for Yarn 1, where it differs. Empty if it has none.
    classic: Option<String>,
    #[serde(default)]
    flags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Operands {
    None,
    Some,
    /// Names in a registry, and no folder of the project.
    Packages,
    Any,
    /// Arguments for the script that the form itself names.
    Script,
    /// A script's name, then its arguments.
    NamedScript,
    /// The same, if `package.json` has that script.
    DeclaredScript,
    /// A package's program, then its arguments.
    Program,
    /// The same, if `node_modules` has that program.
    InstalledProgram,
}

fn manager(command: &str) -> &str {
    match program::tool(command.split(' ').next().unwrap_or_default()) {
        "npx" => "npm",
        "pnpx" => "pnpm",
        "bunx" => "bun",
        other => other,
    }
}

/// The command that does what `invocation` would, with the package manager that `instead` names.
pub fn find(invocation: &Invocation, instead: &str, place: Place) -> Option<String> {
    let (from, to) = (manager(&invocation.program), manager(instead));
    let translation = Translation { invocation, from, to, place, is_yarn_classic: OnceCell::new() };
    let mut candidates = TABLE.operation.iter().filter_map(|operation| translation.by(operation));
    // A longer `instead`, such as `uv pip`, narrows the choice.
    candidates.find(|text| {
        !instead.contains(' ') || format!("{text} ").starts_with(&format!("{instead} "))
    })
}

struct Translation<'a> {
    invocation: &'a Invocation,
    from: &'a str,
    to: &'a str,
    place: Place<'a>,
    is_yarn_classic: OnceCell<bool>,
}

impl Translation<'_> {
    fn by(&self, operation: &Operation) -> Option<String> {
        let target = match &operation.classic {
            Some(classic) if self.to == "yarn" && self.is_yarn_classic() => {
                Some(classic).filter(|form| !form.is_empty())
            }
            _ => operation.forms.iter().find(|form| manager(form) == self.to),
        }?;
        operation.forms.iter().chain(&operation.only_from).find_map(|form| {
            let mut words = vec![target.clone()];
            let args = self.after(form)?;
            let rest = self.leading(operation, &args, &mut words)?;
            if !rest.is_empty() {
                words.extend(self.handed_on(rest, form, target)?);
            }
            Some(upgrading_only_operands(words).join(" "))
        })
    }

    /// The arguments that remain when the invocation's words are those of `form`.
    fn after(&self, form: &str) -> Option<Vec<&Arg>> {
        let mut words = form.split(' ');
        if words.next()? != program::tool(&self.invocation.program) {
            return None;
        }
        let mut args: Vec<&Arg> = self.invocation.args.iter().collect();
        for word in words {
            let is_next = |arg: &&Arg| {
                arg.text == word || !(arg.text.starts_with('-') || word.starts_with('-'))
            };
            let at = args.iter().position(is_next).filter(|&at| args[at].text == word)?;
            args.remove(at);
        }
        Some(args)
    }

    /// Translates the manager's own flags and operands, and returns the words that it hands on.
    fn leading<'b>(
        &self,
        operation: &Operation,
        args: &'b [&'b Arg],
        words: &mut Vec<String>,
    ) -> Option<&'b [&'b Arg]> {
        let mut operands = 0;
        for (at, arg) in args.iter().enumerate() {
            if operation.operands == Operands::Script {
                return Some(args);
            }
            if arg.text.starts_with('-') {
                words.extend(self.flag(operation, &arg.text)?);
                continue;
            }
            words.push(arg.typed());
            operands += 1;
            let fits = match operation.operands {
                Operands::Packages if arg.text.starts_with('.') => false,
                Operands::Some | Operands::Packages | Operands::Any => continue,
                Operands::None | Operands::Script => false,
                Operands::NamedScript | Operands::Program => true,
                Operands::DeclaredScript => self.has_script(&arg.text),
                Operands::InstalledProgram => self.has_program(&arg.text),
            };
            return fits.then_some(&args[at + 1..]);
        }
        let may_be_bare =
            matches!(operation.operands, Operands::None | Operands::Any | Operands::Script);
        (operands > 0 || may_be_bare).then_some(&[])
    }

    /// The other manager's spelling, or none at all if it needs none. `None` if we do not know it.
    fn flag(&self, operation: &Operation, typed: &str) -> Option<Option<String>> {
        let mut known = operation.flags.iter().map(|meaning| &TABLE.flags[meaning]);
        let spellings =
            known.find(|flag| flag.get(self.from).is_some_and(|own| listed(own, typed)))?;
        let theirs = spellings.get(self.to)?;
        let spelling =
            if listed(theirs, typed) { Some(typed) } else { theirs.split_whitespace().next() };
        Some(spelling.map(str::to_owned))
    }

    /// The words for the script or program, with a `--` only where the new manager needs one.
    fn handed_on(&self, args: &[&Arg], form: &str, target: &str) -> Option<Vec<String>> {
        let is_option = |arg: &&Arg| arg.text.starts_with('-');
        let among = |programs: &[String], form: &str| {
            programs.iter().any(|name| form.split(' ').next() == Some(name))
        };
        let drops_dashes = |form: &str| {
            among(&TABLE.drops_dashes, form) || (manager(form) == "yarn" && self.is_yarn_classic())
        };
        let mut args = args.to_vec();
        if among(&TABLE.needs_dashes, form) {
            // An option before the `--` is npm's own.
            if let Some(first) = args.iter().position(is_option) {
                (args.remove(first).text == "--").then_some(())?;
            }
        } else if args[0].text == "--" && drops_dashes(form) {
            args.remove(0);
        }
        let needs_dashes = (among(&TABLE.needs_dashes, target) && args.iter().any(is_option))
            || (args.first().is_some_and(|arg| arg.text == "--") && drops_dashes(target));
        let dashes = needs_dashes.then(|| "--".to_owned());
        Some(dashes.into_iter().chain(args.iter().map(|arg| arg.typed())).collect())
    }

    /// The agent's folder and those above it, within the checkout.
    fn folders(&self) -> impl Iterator<Item = &Path> {
        let Place { folder, checkout } = self.place;
        folder.ancestors().take_while(|folder| folder.starts_with(&checkout.root))
    }

    fn has_program(&self, name: &str) -> bool {
        !name.contains('/')
            && self.folders().any(|folder| folder.join("node_modules/.bin").join(name).is_file())
    }

    fn has_script(&self, name: &str) -> bool {
        let manifest = self.start_of_nearest("package.json");
        let text = manifest.to_str_lossy();
        let manifest: serde_json::Value =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
        manifest["scripts"][name].is_string()
    }

    fn is_yarn_classic(&self) -> bool {
        let read = || self.start_of_nearest("yarn.lock").contains_str("# yarn lockfile v1");
        *self.is_yarn_classic.get_or_init(read)
    }

    /// Skips the folders of other repositories, whose files we never read.
    fn start_of_nearest(&self, name: &str) -> Vec<u8> {
        let is_foreign = |folder: &Path| {
            folder != self.place.checkout.root.as_path() && folder.join(".git").exists()
        };
        let mut bytes = Vec::new();
        if !self.folders().any(is_foreign)
            && let Some(path) =
                self.folders().map(|folder| folder.join(name)).find(|path| path.is_file())
        {
            // A file that cannot be read only costs the exact advice.
            let _ =
                fs::File::open(path).and_then(|file| file.take(256 << 10).read_to_end(&mut bytes));
        }
        bytes
    }
}

/// Pip's `-U` upgrades the packages that are named, while uv's upgrades every one.
fn upgrading_only_operands(words: Vec<String>) -> Vec<String> {
    let is_upgrade = |word: &String| listed("-U --upgrade", word);
    if !words[0].starts_with("uv ")
        || !words.iter().any(is_upgrade)
        || words.iter().any(|word| listed("-r -e --editable", word))
    {
        return words;
    }
    let operands = words[1..].iter().filter(|word| !word.starts_with('-'));
    let is_gap = |c: char| !c.is_alphanumeric() && !"-_.".contains(c);
    let names = operands.filter_map(|it| it.trim_start_matches(['\'', '"']).split(is_gap).next());
    let names = names.filter(|name| name.starts_with(char::is_alphanumeric));
    let options = names.map(|name| format!("--upgrade-package {name}"));
    words.iter().filter(|word| !is_upgrade(word)).cloned().chain(options).collect()
}
