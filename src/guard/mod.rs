//! The guard: which programs would this command start, and does a rule deny one?

mod advice;
mod branches;
mod conditions;
mod edits;
mod git_call;
mod kinds;
mod reads;
mod replacements;
mod rules;
mod violation;
mod words;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::checkout::Checkout;
use crate::config::{ANY_PROGRAM, Action, Rule};
use crate::git::Git;
use crate::shell::Dialect;
use crate::shell::effects::{self, Effects, Invocation, Limit};
use crate::shell::options::listed;
use crate::text::clip;
use crate::workspace::Workspace;
use advice::Adviser;
use conditions::Conditions;
use edits::Access;
pub use edits::runs_generator;
pub use git_call::GitCall;
pub use kinds::reads;
use rules::Judge;
pub use violation::{Advice, Offending, Violation};

/// More than this would not help the agent, and each one costs a look at the disk.
const MAX_VIOLATIONS: usize = 8;
const MAX_QUOTED_BYTES: usize = 300;

/// Where a command would run, which decides whether a package's program is installed.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub checkout: &'a Checkout,
    pub folder: &'a Path,
}

#[derive(Default)]
pub struct Verdict<'a> {
    /// Empty past a limit.
    pub effects: Effects,
    pub violations: Vec<Violation<'a>>,
    pub limit: Option<Limit>,
    /// For the user: rules whose `when` gave no answer.
    pub problems: Vec<String>,
}

/// The guard, for one call from an agent.
#[derive(Clone, Copy)]
pub struct Guard<'a> {
    pub workspace: &'a Workspace,
    /// The agent's folder.
    pub folder: &'a Path,
    /// As the agent sent it.
    pub payload: &'a [u8],
}

impl<'a> Guard<'a> {
    pub fn place(self) -> Place<'a> {
        Place { checkout: &self.workspace.checkout, folder: self.folder }
    }

    pub fn judge_command(self, command: &str, dialect: Dialect) -> Verdict<'a> {
        let rules = self.workspace.rules();
        let forms = rules.iter().flat_map(|rule| rule.commands.iter().chain(&rule.except));
        let watched: Vec<&str> =
            forms.flat_map(|form| form.variables()).map(|(name, _)| name).collect();
        let effects = match effects::of(command, dialect, &watched) {
            Ok(effects) => effects,
            Err(limit) => {
                // With no rule there is nothing that an unread command could hide.
                let limit = rules.iter().any(|rule| rule.action != Action::Warn).then_some(limit);
                return Verdict { limit, ..Verdict::default() };
            }
        };
        let mut conditions = Conditions::new(self.workspace, self.payload, Some(command));
        let mut violations = self.of_programs(&effects.started, dialect, &mut conditions);
        let mut seen = HashSet::new();
        let has_edits = rules.iter().any(|rule| !rule.edits.is_empty());
        let writes = effects.writes.iter().take_while(|_| has_edits);
        for write in writes.filter(|write| seen.insert((&write.path, &write.name_inside))) {
            let writer = effects.started.get(write.by);
            let command = || quoted(&writer.map(Invocation::typed).unwrap_or_default());
            let targets = edits::targets(write, self.folder);
            let access = if write.removes { Access::Remove } else { Access::Write };
            let checkout = &self.workspace.checkout;
            let found =
                targets.iter().flat_map(|it| edits::protecting(rules, checkout, it, access));
            for protected in found.filter(|it| !edits::is_allowed(it.rule, write, &effects.started))
            {
                let acted_on = || match writer {
                    Some(writer) => {
                        branches::acted_on(self.place(), &effects.started[..write.by], writer)
                    }
                    None => protected.branch(),
                };
                if has_room(&violations, protected.rule) {
                    let violation = protected.violation(&mut conditions, acted_on);
                    violations.extend(violation.map(|it| Violation { command: command(), ..it }));
                }
            }
        }
        if rules.iter().any(|rule| !rule.reads.is_empty()) {
            violations.extend(self.judge_read(&reads::shown_by(&effects, self.place())).violations);
        }
        Verdict { effects, violations, limit: None, problems: conditions.problems }
    }

    /// For an edit tool that is about to write `files`.
    pub fn judge_edit(self, files: &[PathBuf]) -> Verdict<'a> {
        self.judge_files(files, Access::Write)
    }

    /// A file that is not there shows nothing.
    pub fn judge_read(self, files: &[PathBuf]) -> Verdict<'a> {
        let files = files.iter().flat_map(|file| edits::with_matches(self.folder.join(file)));
        self.judge_files(&files.filter(|file| file.exists()).collect::<Vec<_>>(), Access::Read)
    }

    fn judge_files(self, files: &[PathBuf], access: Access) -> Verdict<'a> {
        let (rules, mut violations) = (self.workspace.rules(), Vec::new());
        let mut conditions = Conditions::new(self.workspace, self.payload, None);
        let has_patterns =
            rules.iter().any(|rule| !rule.edits.is_empty() || !rule.reads.is_empty());
        for file in files.iter().take_while(|_| has_patterns) {
            for protected in
                edits::protecting(rules, self.place().checkout, &self.folder.join(file), access)
            {
                if has_room(&violations, protected.rule) {
                    violations.extend(protected.violation(&mut conditions, || protected.branch()));
                }
            }
        }
        Verdict { violations, problems: conditions.problems, ..Verdict::default() }
    }

    fn of_programs(
        self,
        started: &[Invocation],
        dialect: Dialect,
        conditions: &mut Conditions,
    ) -> Vec<Violation<'a>> {
        let (place, judge) = (self.place(), Judge::new(self.workspace.rules(), self.place()));
        let adviser = Adviser { judge: &judge, place, dialect };
        let (mut seen, mut violations) = (HashSet::new(), Vec::<Violation>::new());
        for offence in judge.offences(started) {
            let (rule, invocation) = (offence.rule, offence.invocation);
            let is_any = offence.form.words() == [ANY_PROGRAM];
            if !has_room(&violations, rule)
                || (is_any && violations.iter().any(|it| std::ptr::eq(it.rule, rule)))
                || !seen.insert((offence.index, invocation.typed(), invocation.folder.clone()))
                || place.is_foreign(invocation)
            {
                continue;
            }
            let folder = invocation.folder.as_deref().filter(|it| effects::is_known(it));
            let folder = resolve(self.folder, Path::new(folder.unwrap_or_default()));
            let acted_on = || {
                let before = started.iter().take_while(|it| !std::ptr::eq(*it, invocation));
                branches::acted_on(place, &started[..before.count()], invocation)
            };
            let Some(grounds) = conditions.grounds(rule, (&folder, None), acted_on) else {
                continue;
            };
            let is_bootstrap = advice::installs_a_manager(&offence);
            let command = quoted(&invocation.typed());
            violations.push(Violation {
                rule,
                denied: if is_any { command.clone() } else { offence.form.to_string() },
                command,
                advice: (!is_bootstrap).then(|| adviser.advise(&offence)).flatten(),
                kind: if is_bootstrap { Offending::Bootstrap } else { Offending::Command },
                grounds,
            });
        }
        violations
    }
}

fn quoted(text: &str) -> String {
    clip(text, MAX_QUOTED_BYTES).into_owned()
}

/// However long the list, every broken rule is named.
fn has_room(violations: &[Violation], rule: &Rule) -> bool {
    violations.len() < MAX_VIOLATIONS || !violations.iter().any(|it| std::ptr::eq(it.rule, rule))
}

impl<'a> edits::Protected<'a> {
    fn branch(&self) -> Vec<String> {
        Vec::from_iter(Git(&self.checkout).current_branch().ok().flatten())
    }

    fn violation(
        &self,
        conditions: &mut Conditions,
        acted_on: impl FnOnce() -> Vec<String>,
    ) -> Option<Violation<'a>> {
        let Self { rule, kind, .. } = *self;
        let grounds =
            conditions.grounds(rule, (&self.checkout.root, Some(&self.file)), acted_on)?;
        let (denied, advice) = (quoted(&self.file), rule.instead.clone().map(Advice::General));
        Some(Violation { rule, denied, command: String::new(), advice, kind, grounds })
    }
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

impl Verdict<'_> {
    pub fn strictest(&self) -> Option<(Action, String)> {
        let mut actions = [Action::Deny, Action::Ask, Action::Warn].into_iter();
        actions.find_map(|action| Some((action, self.message(action)?)))
    }

    pub fn programs(&self) -> Vec<String> {
        let names = self.effects.started.iter().map(|invocation| &invocation.program);
        names.unique().map(|name| effects::shown(name)).collect()
    }

    /// What the rules with this action have to say, if any of them holds.
    pub fn message(&self, action: Action) -> Option<String> {
        if let Some(limit) = self.limit.as_ref().filter(|_| action == Action::Deny) {
            return Some(format!(
                "checkrein cannot judge this command: {limit}. Split it into smaller commands."
            ));
        }
        let own = self.violations.iter().filter(|violation| violation.rule.action == action);
        own.map(ToString::to_string).reduce(|all, next| format!("{all}\n{next}"))
    }
}
