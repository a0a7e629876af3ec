//! Whether a program's arguments hold the words of a rule.

use std::path::Path;

use itertools::Itertools;

use super::Place;
use crate::shell::effects::{self, Invocation};
use crate::shell::options::listed;
use crate::shell::{launchers, program};

/// Options that take a value, by program or subcommand. The second list takes one only if it is attached.
const VALUES: [(&str, &str, &str); 12] = [
    (
        "git commit",
        "-m --message -F --file -C --reuse-message -c --reedit-message --author --date --fixup --squash -t --template --trailer --cleanup --pathspec-from-file",
        "-u -S",
    ),
    ("git push", "-o --push-option --repo --receive-pack --exec", ""),
    ("git merge", "-m -F --file -s --strategy -X --strategy-option", "-S"),
    ("git rebase", "--onto -s --strategy -X --strategy-option -x --exec", "-S"),
    ("git tag", "-m --message -F --file -u --local-user", "-n"),
    ("git stash", "-m --message", ""),
    ("git checkout", "-b -B --orphan", ""),
    ("git switch", "-c -C --create --force-create --orphan", ""),
    ("git clean", "-e --exclude", ""),
    ("git log", "--grep --author -S -G -n", ""),
    ("gh", "-t --title -b --body -R --repo -B --base -m --message", ""),
    ("pytest", "-k -m -p -c -o -W -n -r --ignore --ignore-glob --deselect --rootdir", ""),
];
/// Their long options start with one dash, so `-name` is no cluster.
const SINGLE_DASHED: &str = "find go java javac gcc g++ cc clang ffmpeg terraform tofu xcodebuild openssl mvn pwsh powershell";

/// Each costs a look at the disk.
pub(super) const MOST_PATHS: usize = 200;

pub(super) enum Word<'a> {
    Option(String, Option<&'a str>),
    Operand(&'a str),
}

impl<'a> Word<'a> {
    pub(super) fn operand(&self) -> Option<&'a str> {
        if let Self::Operand(text) = self { Some(text) } else { None }
    }
}

/// Splits clusters, and gives each option its value.
pub(super) fn read<'a>(tool: &str, args: &[&'a str]) -> Vec<Word<'a>> {
    read_with(tool, args, &[])
}

/// `valued` are more options that take a value.
fn read_with<'a>(tool: &str, args: &[&'a str], valued: &[&str]) -> Vec<Word<'a>> {
    let mut lists = vec![(launchers::find(tool).map_or("", |known| known.values), "")];
    let of = |name: &str| VALUES.iter().find(|it| it.0 == name).map(|it| (it.1, it.2));
    lists.extend(of(tool));
    let (mut words, mut args, mut has_operand) = (Vec::new(), args.iter().copied(), false);
    while let Some(arg) = args.next() {
        let takes_value = |name: &str| {
            valued.contains(&name) || lists.iter().any(|(values, _)| listed(values, name))
        };
        if arg == "--" {
            words.extend(args.by_ref().map(Word::Operand));
        } else if arg.len() < 2 || !arg.starts_with('-') {
            if let Some(own) = of(&format!("{tool} {arg}")).filter(|_| !has_operand) {
                lists = vec![own];
            }
            has_operand = true;
            words.push(Word::Operand(arg));
        } else if arg.starts_with("--") || listed(SINGLE_DASHED, tool) {
            let (name, value) =
                arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value)));
            let value = value.or_else(|| takes_value(name).then(|| args.next())?);
            words.push(Word::Option(name.to_owned(), value));
        } else {
            for (at, letter) in arg.char_indices().skip(1) {
                let (name, rest) = (format!("-{letter}"), &arg[at + letter.len_utf8()..]);
                let takes_rest = takes_value(&name)
                    || lists.iter().any(|(_, attached)| listed(attached, &name))
                    || !rest.starts_with(|c: char| c.is_ascii_alphabetic());
                let value = if rest.is_empty() {
                    takes_value(&name).then(|| args.next()).flatten()
                } else {
                    takes_rest.then_some(rest)
                };
                words.push(Word::Option(name, value));
                if takes_rest {
                    break;
                }
            }
        }
    }
    words
}

/// A word that ends in `**` matches any rest.
pub fn fits(wanted: &str, word: &str) -> bool {
    let Some(start) = wanted.strip_suffix("**") else { return wanted == word };
    let word =
        if start.starts_with("./") || start == "." { word } else { word.trim_start_matches("./") };
    word.starts_with(start) || start.strip_suffix('/') == Some(word)
}

/// Plain words must be the first operands, and one with `**` any later one. Options may stand anywhere.
pub fn hold(wanted: &[String], invocation: &Invocation, place: Option<Place>) -> bool {
    let args: Vec<&str> = invocation.texts().collect();
    let wanted: Vec<&str> = wanted.iter().map(String::as_str).collect();
    if args.starts_with(&wanted) {
        return true;
    }
    let tool = program::tool(&invocation.program);
    // Git runs no hook from a folder that has none, so this is another way to say `--no-verify`.
    let is_redirect =
        |it: &[&str]| it[0] == "-c" && it[1].to_lowercase().starts_with("core.hookspath");
    let skips_hooks = tool == "git" && args.windows(2).any(is_redirect);
    let holds_with = |valued: &[&str]| {
        let mut found = read_with(tool, &args, valued);
        found.extend(skips_hooks.then(|| Word::Option("--no-verify".to_owned(), None)));
        let mut operands = found.iter().filter_map(Word::operand);
        read_with(tool, &wanted, valued).iter().all(|word| match word {
            Word::Operand(text) if text.ends_with("**") => operands.by_ref().enumerate().any(|(at, operand)| {
                let place = place.filter(|_| text.contains('/') && at < MOST_PATHS);
                fits(text, operand) || place.and_then(|it| from_root(it, invocation, operand)).is_some_and(|it| fits(text, &it))
            }),
            Word::Operand(text) => operands.next() == Some(text),
            Word::Option(name, value) => found.iter().any(|own| {
                // In `-b origin/develop**`, the second word may be meant for any operand.
                let is_operand = |value: &str| value.ends_with("**") && found.iter().any(|it| matches!(it, Word::Operand(text) if fits(value, text)));
                matches!(own, Word::Option(own, has) if fits(name, own) && value.is_none_or(|value| has.is_some_and(|has| fits(value, has)) || is_operand(value)))
            }),
        })
    };
    // The word after an option of the rule is an operand, or else that option's value.
    let pairs = wanted.windows(2).filter(|it| it[0].starts_with('-') && !it[1].starts_with('-'));
    let valued: Vec<&str> = pairs.map(|pair| pair[0]).collect();
    holds_with(&[]) || (!valued.is_empty() && holds_with(&valued))
}

fn from_root(place: Place, invocation: &Invocation, operand: &str) -> Option<String> {
    let path = match effects::from_start(operand) {
        Some(rest) => place.folder.join(rest),
        None => super::resolve(&place.folder_of(invocation)?, Path::new(operand)),
    };
    // In the folder of a rule, a subcommand is no path into it.
    (operand.contains(['/', '.']) || path.exists()).then_some(())?;
    Some(place.checkout.locate_file(&path)?.1)
}

/// The first operand, if none of `unless` is among the options.
pub fn subcommand(invocation: &Invocation, unless: impl Fn(&str, &str) -> bool) -> Option<&str> {
    let words = read(&invocation.program, &invocation.texts().collect_vec());
    let name = words.iter().find_map(Word::operand)?;
    let is_barred = |word: &Word| matches!(word, Word::Option(option, _) if unless(name, option));
    (!words.iter().any(is_barred)).then_some(name)
}
