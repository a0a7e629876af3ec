//! Chooses what to tell the agent to run, and makes sure that no rule denies that too.

use std::path::Path;

use itertools::Itertools;

use super::rules::{self, Judge, Offence};
use super::{Advice, Place, replacements};
use crate::shell::Dialect;
use crate::shell::effects::{self, Arg};

/// A longer replacement would bury the point of the denial.
const MAX_REPLACEMENT_BYTES: usize = 2000;

pub struct Adviser<'a> {
    pub judge: &'a Judge<'a>,
    pub place: Place<'a>,
    pub dialect: Dialect,
}

impl Adviser<'_> {
    pub fn advise(&self, offence: &Offence) -> Option<Advice> {
        let mut advice = self.first_thought(offence)?;
        // Advice that is denied leads on to that rule's advice. Rules that form a circle give none.
        for _ in self.judge.rules {
            let started = effects::programs_started(advice.command(), self.dialect).ok()?;
            let denials = self.judge.offences(&started).filter(|it| it.rule.is_absolute());
            let Some(next) = denials.last() else { return Some(advice) };
            advice = match (advice, next.rule.instead.clone()?) {
                (Advice::Replacement(_), _) if next.index != offence.index => {
                    self.first_thought(&next)?
                }
                (_, instead) => Advice::General(instead),
            };
        }
        None
    }

    fn first_thought(&self, offence: &Offence) -> Option<Advice> {
        let instead = offence.rule.instead.as_deref()?.trim();
        let invocation = offence.invocation;
        let moved = Path::new(invocation.folder.as_deref().unwrap_or_default());
        let folder = super::resolve(self.place.folder, moved);
        let place = Place { folder: &folder, ..self.place };

        // When the advice only puts a launcher before the program, the arguments stay valid.
        let wraps =
            matches!(offence.form.words(), [program] if instead.ends_with(&format!(" {program}")));
        let is_launcher =
            rules::launches(instead, &invocation.program) && offence.form.words().len() == 1;
        let replacement = if is_launcher {
            Some(format!("{instead} {}", invocation.typed()))
        } else if wraps {
            let args = invocation.args.iter().map(Arg::typed);
            Some(std::iter::once(instead.to_owned()).chain(args).join(" "))
        } else {
            // The project's manager would install into the project.
            let is_ours = |path: &Path| place.checkout.locate_file(path).is_some();
            let mut programs = offence.launchers.iter().filter(|it| {
                it.contains('/') && !it.starts_with("/usr/") && !it.starts_with("/bin/")
            });
            let is_elsewhere = !is_ours(&folder.join("any"))
                || programs.any(|it| !is_ours(&super::resolve(&folder, Path::new(it))));
            match replacements::find(invocation, instead, place) {
                Some(_) if is_elsewhere => return None,
                found => found,
            }
        };
        let replacement = replacement.filter(|text| text.len() <= MAX_REPLACEMENT_BYTES);
        Some(replacement.map_or_else(|| Advice::General(instead.to_owned()), Advice::Replacement))
    }
}

/// Whether the command installs the advised tool, or pip itself. No other manager can do that for it.
pub fn installs_a_manager(offence: &Offence) -> bool {
    let advised = offence.rule.instead.as_deref().and_then(|instead| instead.split(' ').next());
    let mut operands = offence.invocation.texts().filter(|arg| !arg.starts_with('-'));
    let installs =
        operands.next().is_some_and(|verb| ["install", "i", "add", "global"].contains(&verb));
    let mut names = operands.filter_map(|package| package.split(['@', '=', '>', '<', '~']).next());
    installs && names.any(|name| Some(name) == advised || name == "pip")
}
