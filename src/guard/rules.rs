//! Matches started programs against `[[deny]]` rules.

use std::cell::OnceCell;

use super::{Place, words};
use crate::config::{ANY_PROGRAM, CommandForm, Rule};
use crate::shell::Dialect;
use crate::shell::effects::{self, Invocation};
use crate::shell::options::listed;
use crate::shell::program;

pub struct Offence<'rule, 'command> {
    pub rule: &'rule Rule,
    /// The rule's position in the configuration.
    pub index: usize,
    pub form: &'rule CommandForm,
    pub invocation: &'command Invocation,
    /// The program and each one around it, as they were written.
    pub launchers: Vec<&'command str>,
}

pub struct Judge<'a> {
    pub rules: &'a [Rule],
    /// For each rule, its `instead`, if that needs an exception from the rule itself.
    own_advice: Vec<OnceCell<Option<CommandForm>>>,
    place: Place<'a>,
}

impl<'a> Judge<'a> {
    pub fn new(rules: &'a [Rule], place: Place<'a>) -> Self {
        Self { rules, own_advice: rules.iter().map(|_| OnceCell::new()).collect(), place }
    }

    pub fn offences<'c>(&self, started: &'c [Invocation]) -> impl Iterator<Item = Offence<'a, 'c>> {
        started.iter().flat_map(move |inner| {
            self.rules.iter().enumerate().filter_map(move |(index, rule)| {
                let direct = denied_form(rule, inner, Some(self.place)).map(|form| (form, inner));
                let (form, invocation) = direct.or_else(|| denied_launch(rule, inner, started))?;
                let own_advice = self.own_advice[index].get_or_init(|| advice_to_exempt(rule));
                let mut exceptions = rule.except.iter().chain(own_advice);
                let is_exempt =
                    |form: &CommandForm| exempts(form.words(), invocation, started, self.place);
                let exempt = exceptions.any(|it| is_exempt(it) && has_variables(it, invocation));
                let launchers =
                    outwards(invocation, started).map(|it| it.written.as_str()).collect();
                (!exempt).then_some(Offence { rule, index, form, invocation, launchers })
            })
        })
    }
}

fn denied_form<'a>(
    rule: &'a Rule,
    invocation: &Invocation,
    place: Option<Place>,
) -> Option<&'a CommandForm> {
    let is_it = |form: &&CommandForm| matches(form.words(), invocation, place);
    rule.commands.iter().filter(is_it).find(|form| has_variables(form, invocation))
}

/// A form that names a launcher and what it starts: `timeout bun bd` denies `timeout 600 bun bd`.
fn denied_launch<'a, 'c>(
    rule: &'a Rule,
    inner: &'c Invocation,
    started: &'c [Invocation],
) -> Option<(&'a CommandForm, &'c Invocation)> {
    outwards(inner, started).skip(1).find_map(|launcher| {
        let form = rule.commands.iter().find(|form| {
            let (name, rest) = (&form.words()[0], &form.words()[1..]);
            let own = rest.strip_prefix(&launcher.subcommands[..]);
            let is_it =
                is_program(name, launcher) && own.is_some_and(|it| matches(it, inner, None));
            is_it && has_variables(form, launcher)
        });
        Some((form?, launcher))
    })
}

/// `uv run pytest` must be exempt from a rule on pytest. `pnpm` needs no exemption from a rule on
/// npm, and with one, `pnpm exec npm` would pass.
fn advice_to_exempt(rule: &Rule) -> Option<CommandForm> {
    let instead = rule.instead.clone()?;
    if rule
        .commands
        .iter()
        .any(|form| form.words().len() == 1 && launches(&instead, &form.words()[0]))
    {
        return CommandForm::try_from(instead).ok();
    }
    let started = effects::programs_started(&instead, Dialect::Posix).ok()?;
    let denied = started.iter().find(|invocation| denied_form(rule, invocation, None).is_some())?;
    let outermost = outwards(denied, &started).last()?;
    CommandForm::try_from(outermost.typed()).ok()
}

/// `own`, then each launcher around it.
fn outwards<'a>(
    own: &'a Invocation,
    all: &'a [Invocation],
) -> impl Iterator<Item = &'a Invocation> {
    std::iter::successors(Some(own), |own| Some(&all[own.parent?]))
}

fn exempts(form: &[String], denied: &Invocation, started: &[Invocation], place: Place) -> bool {
    let matches = |form, invocation| matches(form, invocation, Some(place));
    outwards(denied, started).any(|around| {
        // `uv run pytest` also covers `uv run --with x python -m pytest`.
        let inner = form[1..].strip_prefix(around.subcommands.as_slice());
        let launches = !std::ptr::eq(around, denied) && is_program(&form[0], around);
        matches(form, around)
            || (launches && inner.is_some_and(|inner| inner.is_empty() || matches(inner, denied)))
    })
}

fn is_program(written: &str, invocation: &Invocation) -> bool {
    // `python3` is often the advice for `python`, so a rule on one says nothing of the other.
    let is_alias = written != "python" && written == program::tool(&invocation.program);
    let is_path = written.contains(['/', '.'])
        && program::name(written, Dialect::Posix) == invocation.program;
    written == invocation.program || is_alias || written == ANY_PROGRAM || is_path
}

/// With a `place`, a path among the operands also counts by its name from the checkout's root.
pub fn matches(form: &[String], invocation: &Invocation, place: Option<Place>) -> bool {
    form.split_first().is_some_and(|(name, rest)| {
        is_program(name, invocation) && words::hold(rest, invocation, place)
    })
}

fn has_variables(form: &CommandForm, invocation: &Invocation) -> bool {
    form.variables().all(|(name, value)| {
        invocation.variables.iter().any(|(own, has)| **own == *name && words::fits(value, has))
    })
}

/// Whether `instead` is a launcher such as `uv run`, under which the denied program is welcome.
pub fn launches(instead: &str, program: &str) -> bool {
    let started = effects::programs_started(&format!("{instead} {program}"), Dialect::Posix)
        .unwrap_or_default();
    let is_manager = listed("npm npx yarn pnpm pnpx bun bunx pip", program::tool(program));
    !is_manager
        && matches!(&started[..], [launcher, inner] if !launcher.subcommands.is_empty() && inner.program == program && inner.args.is_empty())
}
