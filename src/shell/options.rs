//! Splits a program's leading options from its operands, as `getopt` would.

/// Whether a space-separated list holds `word`.
pub fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

#[derive(Default)]
pub struct Options {
    found: Vec<Found>,
    /// A `--` ended them.
    pub ended: bool,
}

pub struct Found {
    name: String,
    pub value: Option<String>,
    /// The index of the argument after this option and its value.
    pub next: usize,
}

impl Options {
    /// Reads options from `args[at..]`, and returns the index of the first operand.
    pub fn read(
        &mut self,
        args: &[impl AsRef<str>],
        mut at: usize,
        takes_value: impl Fn(&str) -> bool,
    ) -> usize {
        self.ended = false;
        while let Some(text) = args.get(at).map(AsRef::as_ref) {
            let is_option = text.len() > 1
                && (text.starts_with('-') || takes_value("+o") && text.starts_with('+'));
            if !is_option {
                break;
            }
            at += 1;
            if text == "--" {
                self.ended = true;
                break;
            }
            for (name, attached) in split(text, &takes_value) {
                let mut value = attached.map(str::to_owned);
                if value.is_none() && takes_value(&name) {
                    value = args.get(at).map(|arg| arg.as_ref().to_owned());
                    at += usize::from(value.is_some());
                }
                self.found.push(Found { name, value, next: at });
            }
        }
        at
    }

    /// The options found that a space-separated list names.
    pub fn among<'a>(&'a self, list: &'a str) -> impl Iterator<Item = &'a Found> {
        self.found.iter().filter(move |option| listed(list, &option.name))
    }

    pub fn has(&self, list: &str) -> bool {
        self.among(list).next().is_some()
    }
}

/// The options in one word, each with the value attached to it: `-abcVALUE`, `--name=VALUE`.
fn split(word: &str, takes_value: impl Fn(&str) -> bool) -> Vec<(String, Option<&str>)> {
    if word.starts_with("--") {
        let (name, value) =
            word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        return vec![(name.to_owned(), value)];
    }
    let mut options = Vec::new();
    for (at, letter) in word.char_indices().skip(1).take_while(|(_, c)| c.is_ascii_alphanumeric()) {
        let name = format!("{}{letter}", &word[..1]);
        let rest = &word[at + 1..];
        if takes_value(&name) && !rest.is_empty() {
            options.push((name, Some(rest)));
            break;
        }
        options.push((name, None));
    }
    options
}
