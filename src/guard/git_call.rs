//! One call of git in a command, taken apart.

use super::words::{self, Word};
use crate::shell::effects::{self, Invocation};
use crate::shell::options::listed;

pub struct GitCall {
    pub subcommand: String,
    /// All that follows the subcommand.
    pub args: Vec<String>,
    /// Each with its value.
    options: Vec<(String, Option<String>)>,
    pub operands: Vec<String>,
}

impl GitCall {
    pub fn of(invocation: &Invocation) -> Option<Self> {
        (invocation.program == "git").then(|| Self::of_words(&invocation.words()[1..]))?
    }

    /// `words` are those after `git`.
    pub fn of_words(words: &[String]) -> Option<Self> {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let mut found = words::read("git", &words).into_iter();
        let name = found.find_map(|word| word.operand())?;
        let after = words.iter().position(|word| std::ptr::eq(*word, name))? + 1;
        let args = words[after..].iter().map(|&word| word.to_owned()).collect();
        let mut call =
            Self { subcommand: name.to_owned(), args, options: vec![], operands: vec![] };
        for word in found {
            match word {
                Word::Option(name, value) => call.options.push((name, value.map(str::to_owned))),
                Word::Operand(text) => call.operands.push(text.to_owned()),
            }
        }
        Some(call)
    }

    /// Whether one of its options is in the space-separated list.
    pub fn has(&self, list: &str) -> bool {
        self.options.iter().any(|(name, _)| listed(list, name))
    }

    pub fn value(&self, list: &str) -> Option<&str> {
        self.options.iter().find(|(name, _)| listed(list, name))?.1.as_deref()
    }

    /// Whether the command's text tells all of its operands.
    pub fn is_known(&self) -> bool {
        self.operands.iter().all(|operand| effects::is_known(operand))
    }

    pub fn commits(&self) -> bool {
        let continues = listed("merge cherry-pick revert rebase am", &self.subcommand);
        (self.subcommand == "commit" || (continues && self.has("--continue")))
            && !self.has("--dry-run --help -h")
    }

    pub fn pushes(&self) -> bool {
        self.subcommand == "push" && !self.has("--dry-run --help -h -n -d --delete")
    }
}
