//! A check on only the tests or packages that a change can reach.

use super::forms::Forms;
use super::plain::Plain;
use super::proposal::ProposedCheck;
use super::{members, scope};
use crate::check::selector;
use crate::project::tools::Kind;

pub fn form(forms: &Forms, whole: &ProposedCheck) -> Option<ProposedCheck> {
    let repository = forms.repository;
    if !whole.builds.is_empty() {
        return None;
    }
    if let Some(commands) = members::commands(repository, forms.part(), &forms.candidate.command) {
        return Some(ProposedCheck {
            run: commands.changed,
            run_all: Some(whole.run.clone()),
            inputs: with_exceptions_of(whole, "/*.*".to_owned()),
            ..whole.clone()
        });
    }
    let plain = forms.plain().filter(|it| it.tool.kind == Kind::Test)?;
    if plain.tool.selector.as_deref() == Some("cargo") {
        let manifests = repository.files_in(&whole.dir).filter(|it| it.ends_with("/Cargo.toml"));
        let is_workspace = selector::can_pick_packages(&whole.run) && manifests.count() > 1;
        return is_workspace.then(|| with_selector(whole, "cargo"));
    }
    on_related_tests(forms, &plain, whole)
}

fn on_related_tests(forms: &Forms, plain: &Plain, whole: &ProposedCheck) -> Option<ProposedCheck> {
    let (tool, ending) = (plain.tool, plain.tool.any_ending());
    let start =
        tool.on_files.as_ref().filter(|_| tool.arguments(&plain.words).operands.is_empty())?;
    Some(ProposedCheck {
        run: forms.started(&plain.written(start, false, &tool.files_operand())),
        run_all: Some(whole.run.clone()),
        env: plain.command.env.clone(),
        // The tool follows imports, so any other file may be a fixture that a test reads.
        inputs: [
            vec!["*".to_owned()],
            with_exceptions_of(whole, format!("!{ending}")),
            scope::configuration(forms.repository, forms.candidate, tool),
        ]
        .concat(),
        files: with_exceptions_of(whole, ending),
        ..whole.clone()
    })
}

fn with_exceptions_of(whole: &ProposedCheck, pattern: String) -> Vec<String> {
    let exceptions = whole.files.iter().filter(|it| it.starts_with('!'));
    [pattern].into_iter().chain(exceptions.cloned()).collect()
}

fn with_selector(whole: &ProposedCheck, name: &str) -> ProposedCheck {
    let mut check = whole.clone();
    check.env.insert(selector::VARIABLE.to_owned(), name.to_owned());
    check
}
