//! A command as a repository has written it, and how a script falls apart into such commands.

use std::collections::BTreeMap;

use crate::config::RelativePath;
use crate::shell;
use crate::shell::options::listed;
use crate::text::has_any;

/// The kinds of place that commands come from.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    #[default]
    Workflow,
    GitHook,
    Task,
    Default,
}

#[derive(Clone, Default)]
pub struct Command {
    pub text: String,
    pub dir: RelativePath,
    pub env: BTreeMap<String, String>,
    pub rank: Rank,
    /// Its file, and its job or task there. Commands with the same source run one after another.
    pub source: String,
    /// Patterns for the changes that it runs for. Empty for any.
    pub files: Vec<String>,
    /// Its source also makes files, so unless its name or tool tells, only a trial shows that it is a check.
    pub is_doubtful: bool,
    /// Its own step is given a secret, which a check does not get.
    pub has_secret: bool,
    /// The services that its job has GitHub start, with commas between them.
    pub services: String,
    /// It has logic of its own, so it stays in one piece.
    pub is_script: bool,
    /// What its source installs for it, as a command.
    pub install: String,
    /// Why it is never run.
    pub refusal: Option<String>,
}

impl Command {
    pub fn new(text: &str, dir: &RelativePath, rank: Rank, source: &str) -> Self {
        let (text, source) = (text.trim().to_owned(), source.to_owned());
        Self { text, dir: dir.clone(), rank, source, ..Self::default() }
    }

    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.trim().to_owned(), ..self.clone() }
    }

    /// One command for each that the script lists, with what `cd` and `export` did before it.
    /// A script with any other logic stays whole.
    pub fn pieces(&self) -> Vec<Self> {
        self.listed().unwrap_or_else(|| vec![self.under_bash()])
    }

    /// As a workflow runs it.
    fn under_bash(&self) -> Self {
        let text = format!("bash -eo pipefail -c {}", shell::quote(&self.text));
        Self { is_script: true, ..self.with_text(&text) }
    }

    fn listed(&self) -> Option<Vec<Self>> {
        let script = self.text.replace("\\\n", " ");
        let outline =
            shell::outline(&script).filter(|_| !script.contains("<<") && !script.contains("[["))?;
        let (mut spans, mut end) = (Vec::<std::ops::Range<usize>>::new(), 0);
        let is_gap = |text: &str| {
            let code = text.lines().filter_map(|line| line.split('#').next());
            code.flat_map(str::split_whitespace).all(|it| listed("&& || ;", it))
        };
        for (span, is_fallback) in outline.commands {
            if !is_gap(script.get(end..span.start)?) {
                return None;
            }
            end = span.end;
            match spans.last_mut() {
                Some(last) if is_fallback => last.end = span.end,
                _ => spans.push(span),
            }
        }
        if !is_gap(&script[end..]) {
            return None;
        }

        let (mut state, mut pieces) = (self.clone(), Vec::new());
        for text in spans.into_iter().map(|span| script[span].trim()) {
            let words = shlex::split(text)?;
            match (words.first()?.as_str(), &words[1..]) {
                ("set", _) => {}
                ("source" | ".", [file]) if file.contains("activate") || file.contains("VENV") => {}
                ("cd", [folder]) if !text.contains(['$', '*']) => {
                    state.dir = moved(&state.dir, folder)?
                }
                ("export", settings) if !text.contains(['$', '`']) => {
                    state.env.extend(settings.iter().filter_map(|it| assignment(it)));
                }
                (word, _) if listed("cd source . export eval trap pushd alias shopt", word) => {
                    return None;
                }
                _ if needs_bash(text) => pieces.push(state.with_text(text).under_bash()),
                _ => pieces.push(state.with_text(text).with_leading_variables()),
            }
        }
        Some(pieces)
    }

    fn with_leading_variables(mut self) -> Self {
        while let Some((word, rest)) = self.text.split_once(' ')
            && !word.contains(['$', '`', '(', '\\'])
            && let Some(setting) = shlex::split(word).and_then(|words| assignment(words.first()?))
        {
            self.env.extend([setting]);
            self.text = rest.trim().to_owned();
        }
        self
    }
}

fn needs_bash(text: &str) -> bool {
    has_any(text, &["<(", ">(", "&>", "|&", " $'", "PIPESTATUS"])
}

pub(super) fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) =
        word.split_once('=').filter(|(name, _)| crate::config::is_variable_name(name))?;
    Some((name.to_owned(), value.to_owned()))
}

/// `None` outside the repository.
pub fn moved(from: &RelativePath, by: &str) -> Option<RelativePath> {
    let mut names: Vec<&str> = from.as_str().split('/').filter(|name| !name.is_empty()).collect();
    for name in by.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." { names.pop().map(drop)? } else { names.push(name) }
    }
    RelativePath::try_from(names.join("/")).ok().filter(|_| !by.starts_with(['/', '~']))
}
