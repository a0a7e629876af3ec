//! A check on only the tests or packages that a change can reach.

use super::forms::Forms;
use super::plain::Plain;
use super::proposal::ProposedCheck;
use super::{members, scope};
use crate::check::selector;
use crate::project::tools::Aspect;

/// For a JavaScript or a Cargo workspace.
pub fn of_packages(forms: &Forms) -> Option<ProposedCheck> {
    let (repository, mut check) = (forms.repository, forms.as_written());
    if let Some(commands) = members::commands(repository, forms.part(), &forms.candidate.command) {
        check.inputs = with_exceptions_of(&check, "/*.*".to_owned());
        check.run_all = Some(std::mem::replace(&mut check.run, commands.changed));
        return Some(check);
    }
    check.env.insert(selector::VARIABLE.to_owned(), forms.plain()?.tool.selector.clone()?);
    let manifests =
        repository.files_in(&check.dir).filter(|it| it.ends_with("/Cargo.toml")).count();
    (selector::can_pick_packages(&check.run) && manifests > 1).then_some(check)
}

pub fn of_tests(forms: &Forms) -> Option<ProposedCheck> {
    let (plain, all): (Plain, _) =
        (forms.plain().filter(|it| it.tool.kind == Aspect::Test)?, forms.as_written());
    let (tool, ending) = (plain.tool, plain.tool.any_ending());
    let start =
        tool.on_files.as_ref().filter(|_| tool.arguments(&plain.words).operands.is_empty())?;
    // The tool follows imports, so any other file may be a fixture that a test reads.
    let mut inputs =
        [vec!["*".to_owned()], with_exceptions_of(&all, format!("!{ending}"))].concat();
    inputs.extend(scope::configuration(forms.repository, forms.candidate, tool));
    let run = forms.started(&plain.written(start, false, &tool.files_operand()));
    let (run_all, files) = (Some(all.run.clone()), with_exceptions_of(&all, ending));
    Some(ProposedCheck { run, run_all, env: plain.command.env.clone(), inputs, files, ..all })
}

pub fn picks_tests(check: &ProposedCheck) -> bool {
    check.run_all.is_some() && check.run.contains("{files}")
}

fn with_exceptions_of(check: &ProposedCheck, pattern: String) -> Vec<String> {
    let exceptions = check.files.iter().filter(|it| it.starts_with('!'));
    [pattern].into_iter().chain(exceptions.cloned()).collect()
}
