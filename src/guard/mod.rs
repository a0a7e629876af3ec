//! The guard: which programs would this command start, and does a rule deny one?

mod advice;
mod edits;
mod git_call;
mod kinds;
mod replacements;
mod rules;
mod words;

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

pub use git_call::GitCall;
pub use kinds::{only_reads, reads};

use crate::checkout::Checkout;
use crate::config::Rule;
use crate::shell::Dialect;
use crate::shell::effects::{self, Effects, Invocation, Limit};
use crate::shell::options::listed;
use crate::text::clip;

use advice::Adviser;
use rules::Judge;

/// More than this would not help the agent, and each one costs a look at the disk.
const MAX_VIOLATIONS: usize = 8;
const MAX_QUOTED_BYTES: usize = 300;

/// Where a command would run, which decides whether a package's program is installed.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub checkout: &'a Checkout,
    pub folder: &'a Path,
}

pub struct Verdict<'a> {
    /// Empty past a limit.
    pub effects: Effects,
    pub violations: Vec<Violation<'a>>,
    pub limit: Option<Limit>,
}

pub struct Violation<'a> {
    pub rule: &'a Rule,
    /// The entry of the rule's `commands` that matched.
    pub denied: String,
    /// The offending command, without the launchers around it.
    pub command: String,
    pub advice: Option<Advice>,
    pub kind: Offending,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Offending {
    Command,
    /// It would install the very tool that the rule advises.
    Bootstrap,
    /// `denied` is then a file.
    Edit,
}

pub enum Advice {
    /// Does what this very command would have done.
    Replacement(String),
    General(String),
}

pub fn judge<'a>(rules: &'a [Rule], command: &str, dialect: Dialect, place: Place) -> Verdict<'a> {
    let mut verdict = Verdict { effects: Effects::default(), violations: Vec::new(), limit: None };
    let forms = rules.iter().flat_map(|rule| rule.commands.iter().chain(&rule.except));
    let watched: Vec<&str> =
        forms.flat_map(|form| form.variables()).map(|(name, _)| name).collect();
    let effects = match effects::of(command, dialect, &watched) {
        Ok(effects) => effects,
        // With no rule there is nothing that an unread command could hide.
        Err(limit) => return Verdict { limit: (!rules.is_empty()).then_some(limit), ..verdict },
    };
    let judge = Judge::new(rules);
    let adviser = Adviser { judge: &judge, place, dialect };
    let mut seen = HashSet::new();
    let mut times_broken = vec![0; rules.len()];
    for offence in judge.offences(&effects.started) {
        // However long the list, every broken rule is named.
        let is_full = verdict.violations.len() >= MAX_VIOLATIONS && times_broken[offence.index] > 0;
        if is_full
            || !seen.insert((
                offence.index,
                offence.invocation.typed(),
                offence.invocation.folder.clone(),
            ))
            || place.is_foreign(offence.invocation)
        {
            continue;
        }
        times_broken[offence.index] += 1;
        let is_bootstrap = advice::installs_a_manager(&offence);
        verdict.violations.push(Violation {
            rule: offence.rule,
            denied: offence.form.to_string(),
            command: clip(&offence.invocation.typed(), MAX_QUOTED_BYTES).into_owned(),
            advice: (!is_bootstrap).then(|| adviser.advise(&offence)).flatten(),
            kind: if is_bootstrap { Offending::Bootstrap } else { Offending::Command },
        });
    }
    if rules.iter().any(|rule| !rule.edits.is_empty()) {
        let mut seen = HashSet::new();
        for write in
            effects.writes.iter().filter(|write| seen.insert((&write.path, &write.name_inside)))
        {
            let writer = effects.started.get(write.by);
            let found = edits::targets(write, place.folder)
                .iter()
                .find_map(|path| edits::protecting(rules, place.checkout, path, write.removes));
            if let Some((rule, file)) = found.filter(|(rule, _)| {
                verdict.violations.len() < MAX_VIOLATIONS && !edits::is_allowed(rule, writer)
            }) {
                let command =
                    clip(&writer.map(Invocation::typed).unwrap_or_default(), MAX_QUOTED_BYTES)
                        .into_owned();
                verdict.violations.push(Violation { command, ..Violation::of_edit(rule, file) });
            }
        }
    }
    Verdict { effects, ..verdict }
}

/// What to tell the agent, if an edit tool may not write one of `files`.
pub fn judge_edit(rules: &[Rule], files: &[PathBuf], place: Place) -> Option<String> {
    rules.iter().find(|rule| !rule.edits.is_empty())?;
    let found = files.iter().filter_map(|file| {
        edits::protecting(rules, place.checkout, &place.folder.join(file), false)
    });
    let lines: Vec<_> = found
        .take(MAX_VIOLATIONS)
        .map(|(rule, file)| Violation::of_edit(rule, file).to_string())
        .collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// `path` as the shell would find it from `cwd`.
pub fn resolve(cwd: &Path, path: &Path) -> PathBuf {
    match path.strip_prefix("~").ok().zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => cwd.join(path),
    }
}

impl Place<'_> {
    /// The folder that the program acts on, after any `cd` and its own `-C`. `None` if the text does not tell.
    pub fn folder_of(&self, invocation: &Invocation) -> Option<PathBuf> {
        let options = match invocation.program.as_str() {
            "git" | "make" => "-C",
            "npm" | "pnpm" | "yarn" | "bun" => "-C --prefix --dir --cwd",
            _ => "",
        };
        let before_subcommand =
            invocation.args.windows(2).take_while(|pair| !listed("commit push", &pair[0].text));
        let own = before_subcommand
            .filter(|pair| listed(options, &pair[0].text))
            .map(|pair| pair[1].text.as_str());
        let mut moves = invocation.folder.as_deref().into_iter().chain(own);
        moves.try_fold(self.folder.to_owned(), |folder, step| {
            effects::is_known(step).then(|| resolve(&folder, Path::new(step)))
        })
    }

    /// Another repository has rules of its own.
    fn is_foreign(&self, invocation: &Invocation) -> bool {
        let checkout = self.folder_of(invocation).and_then(|folder| Checkout::containing(&folder));
        checkout.is_some_and(|checkout| checkout.common_dir != self.checkout.common_dir)
    }
}

impl<'a> Violation<'a> {
    fn of_edit(rule: &'a Rule, file: String) -> Self {
        let advice = rule.instead.clone().map(Advice::General);
        Self {
            rule,
            denied: clip(&file, MAX_QUOTED_BYTES).into_owned(),
            command: String::new(),
            advice,
            kind: Offending::Edit,
        }
    }
}

impl Verdict<'_> {
    /// Each program that would start, once, in order.
    pub fn programs(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let names = self.effects.started.iter().map(|invocation| &invocation.program);
        names.filter(|name| seen.insert(*name)).map(|name| effects::shown(name)).collect()
    }

    /// What to tell the agent, if the command is denied.
    pub fn denial(&self) -> Option<String> {
        if let Some(limit) = &self.limit {
            return Some(format!(
                "checkrein cannot judge this command: {limit}. Split it into smaller commands."
            ));
        }
        let lines: Vec<String> = self.violations.iter().map(ToString::to_string).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}

impl fmt::Display for Violation<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.kind == Offending::Edit { "changing " } else { "" };
        write!(formatter, "This repository does not allow {verb}`{}`.", self.denied)?;
        match &self.advice {
            Some(advice) if self.kind == Offending::Edit => {
                write!(formatter, " Change its source, and run `{}`.", advice.command())?
            }
            None if self.kind == Offending::Bootstrap => write!(
                formatter,
                " If a tool is missing, run `checkrein setup`, or ask the user to install it."
            )?,
            Some(Advice::Replacement(text)) => {
                write!(formatter, " Run `{text}` instead of `{}`.", self.command)?;
            }
            Some(Advice::General(text)) => write!(formatter, " Use `{text}` instead.")?,
            None => {}
        }
        self.rule.reason.iter().try_for_each(|reason| write!(formatter, " {}", reason.trim()))
    }
}

impl Advice {
    pub fn command(&self) -> &str {
        let (Self::Replacement(command) | Self::General(command)) = self;
        command
    }
}
