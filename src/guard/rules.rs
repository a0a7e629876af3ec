//! Matches started programs against `[[deny]]` rules.

use std::cell::OnceCell;

use crate::config::{CommandForm, Rule};
use crate::shell::Dialect;
use crate::shell::effects::{self, Invocation};
use crate::shell::options::{Options, listed};
use crate::shell::{launchers, program};

pub struct Offence<'rule, 'command> {
    pub rule: &'rule Rule,
    /// The rule's position in the configuration.
    pub index: usize,
    pub form: &'rule CommandForm,
    pub invocation: &'command Invocation,
}

pub struct Judge<'a> {
    pub rules: &'a [Rule],
    /// For each rule, its `instead`, if that needs an exception from the rule itself.
    own_advice: Vec<OnceCell<Option<CommandForm>>>,
}

impl<'a> Judge<'a> {
    pub fn new(rules: &'a [Rule]) -> Self {
        Self { rules, own_advice: rules.iter().map(|_| OnceCell::new()).collect() }
    }

    pub fn offences<'c>(&self, started: &'c [Invocation]) -> impl Iterator<Item = Offence<'a, 'c>> {
        started.iter().flat_map(move |invocation| {
            self.rules.iter().enumerate().filter_map(move |(index, rule)| {
                let form = denied_form(rule, invocation)?;
                let own_advice = self.own_advice[index].get_or_init(|| advice_to_exempt(rule));
                let mut exceptions = rule.except.iter().chain(own_advice);
                let exempt = exceptions.any(|form| exempts(form.words(), invocation, started));
                (!exempt).then_some(Offence { rule, index, form, invocation })
            })
        })
    }
}

fn denied_form<'a>(rule: &'a Rule, invocation: &Invocation) -> Option<&'a CommandForm> {
    rule.commands.iter().find(|form| matches(form.words(), invocation))
}

/// `uv run pytest` must be exempt from a rule on pytest. `pnpm` needs no exemption from a rule on
/// npm, and with one, `pnpm exec npm` would pass.
fn advice_to_exempt(rule: &Rule) -> Option<CommandForm> {
    let instead = rule.instead.clone()?;
    let started = effects::programs_started(&instead, Dialect::Posix).ok()?;
    let denied = started.iter().find(|invocation| denied_form(rule, invocation).is_some())?;
    let outermost = outwards(denied, &started).last()?;
    CommandForm::try_from(outermost.typed()).ok()
}

/// `inner`, then each launcher around it.
fn outwards<'a>(
    inner: &'a Invocation,
    started: &'a [Invocation],
) -> impl Iterator<Item = &'a Invocation> {
    std::iter::successors(Some(inner), |inner| Some(&started[inner.parent?]))
}

fn exempts(form: &[String], denied: &Invocation, started: &[Invocation]) -> bool {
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
    written == invocation.program
        || is_alias
        || (written.contains(['/', '.'])
            && program::name(written, Dialect::Posix) == invocation.program)
}

/// The form's words must be the first operands; its options may stand anywhere before a `--`.
fn matches(form: &[String], invocation: &Invocation) -> bool {
    let Some((_, words)) = form.split_first().filter(|(name, _)| is_program(name, invocation))
    else {
        return false;
    };
    let args = &invocation.args;
    if args.iter().map(|arg| &arg.text).take(words.len()).eq(words) {
        return true;
    }
    let values =
        launchers::find(program::tool(&invocation.program)).map_or("", |known| known.values);
    let mut at = 0;
    words.iter().all(|word| {
        if word.starts_with('-') {
            let mut own = args.iter().take_while(|arg| arg.text != "--");
            return own.any(|arg| &arg.text == word || arg.text.split('=').next() == Some(word));
        }
        at = Options::default().read(args, at, |option| listed(values, option)) + 1;
        args.get(at - 1).is_some_and(|operand| &operand.text == word)
    })
}
