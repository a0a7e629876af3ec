//! Runs checks in the spare copy: on a tree that is not the work tree, or because a fixer would
//! touch files that it must leave alone.

use std::fs;
use std::path::Path;

use anyhow::Result;
use bstr::{BString, ByteSlice};

use super::{Case, Gate, Status, Summary};
use crate::check::{Aim, Driver, Outcome, Request, Selection, Skip, Snapshot};
use crate::config::{Check, Placeholder};
use crate::process::Halt;
use crate::setup::Occasion;
use crate::spare::{Contents, Spare, carry};
use crate::text::clip;
use crate::text::words_of;
use crate::workspace::Workspace;

/// A check with no outcome here is left for the checkout.
#[derive(Default)]
pub struct Judged<'a> {
    pub outcomes: Vec<Outcome<'a>>,
    pub notes: Vec<String>,
    /// A fixer's work was brought back into the checkout.
    pub has_rewritten: bool,
}

pub fn run<'a>(
    gate: &Gate<'a, '_>,
    case: &Case<'a>,
    snapshot: &Snapshot,
    checks: &[&'a Check],
) -> Result<Judged<'a>> {
    let mut found = Judged::default();
    if checks.is_empty() {
        return Ok(found);
    }
    let tried = match case.request.aim {
        Aim::Edit => Ok(checks.iter().map(|&check| (check, String::new())).collect()),
        _ => in_copy(gate, case, snapshot, checks, &mut found),
    };
    let unable = match tried {
        Ok(unable) => unable,
        Err(error) if error.is::<Halt>() => return Err(error),
        Err(error) => checks.iter().map(|&check| (check, error.to_string())).collect(),
    };
    for (check, cause) in unable {
        let is_harmful =
            check.fix && (!case.differing.is_empty() || case.has_others_files(snapshot));
        if is_harmful && check.run.placeholder != Some(Placeholder::Files) {
            found.outcomes.push(Outcome::skipped(check, Skip::OthersFiles));
        } else if !case.differing.is_empty() {
            found.notes.push(format!(
                "`{}` checked only the work tree, which differs from what git takes, because it cannot run in a copy: {cause}. A setup step with `inputs` must install what it needs.",
                check.name()
            ));
        }
    }
    Ok(found)
}

/// The checks whose failure names a worktree inside this checkout. The spare copy holds none.
pub fn strayed<'a>(workspace: &Workspace, summary: &Summary<'a>) -> Vec<&'a Check> {
    let names_one = |outcome: &&Outcome| {
        let dir = outcome.check.dir.under(workspace.root());
        let output = outcome.judgement().and_then(|it| it.failure.as_ref()).map(|it| &it.output);
        let (nested, output) = (workspace.nested_worktrees(), output.map_or("", |it| it));
        let mut names = nested.iter().flat_map(|root| root.strip_prefix(&dir));
        names.any(|name| output.contains(&format!("{}/", name.display())))
    };
    let others = summary.outcomes.iter().filter(|it| !it.check.fix);
    others.filter(names_one).map(|it| it.check).collect()
}

/// Returns the checks that could not start there, each with the cause.
fn in_copy<'a>(
    gate: &Gate<'a, '_>,
    case: &Case<'a>,
    snapshot: &Snapshot,
    checks: &[&'a Check],
    found: &mut Judged<'a>,
) -> Result<Vec<(&'a Check, String)>> {
    let (workspace, progress) = (gate.workspace, gate.progress);
    let tree = case.tree.clone().unwrap_or_else(|| snapshot.tree());
    let ignored = carry::ignored_files(&workspace.checkout, &workspace.config)?;
    let spare = Spare::holding(workspace, Contents { tree: &tree, ignored: &ignored }, progress)?;
    let (copy, request) =
        (&spare.workspace, Request { checks: checks.to_vec(), ..case.request.clone() });
    let shipped = match &request.selection {
        Selection::Shipped(paths) => Some(paths),
        _ => None,
    };
    if shipped.is_some() {
        spare.stage(&tree)?;
    }
    let driver = || {
        let snapshot = Snapshot::take(copy, false, || Ok(snapshot.base.clone()))?;
        let snapshot = snapshot.including(shipped.into_iter().chain(&request.own).flatten());
        Driver::new(copy, request.clone(), snapshot, progress)
    };
    for check in driver()?.due_checks() {
        spare.install(&check.dir, Occasion::Start, progress)?;
    }
    let mut summary = driver()?.run()?;

    let mut unable = Vec::new();
    summary.outcomes.retain(|outcome| {
        let cause = cannot_start(outcome, &case.differing);
        unable.extend(cause.clone().map(|cause| (outcome.check, cause)));
        cause.is_none()
    });
    for mut outcome in summary.outcomes {
        let is_ours = |path: &BString| {
            shipped.is_none_or(|paths| paths.contains(path)) && !case.is_others(path)
        };
        outcome.written.retain(is_ours);
        for path in &outcome.written {
            if !case.differing.contains(path) && snapshot.is_unwritten(path) {
                found.has_rewritten |= bring_back(copy.root(), workspace.root(), path);
            } else {
                found.notes.push(format!(
                    "`{}` would rewrite {path}, but the work tree holds another version of it, which was left alone.",
                    outcome.check.name()
                ));
            }
        }
        if let Status::Judged(judgement) = &mut outcome.status
            && let Some(failure) = &mut judgement.failure
        {
            let [there, here] = [copy, workspace].map(|it| it.root().to_string_lossy());
            failure.output = failure.output.replace(&*there, &here);
        }
        found.outcomes.push(outcome);
    }
    Ok(unable)
}

/// A failure that comes from what the copy lacks. One that names a file which is not shipped is real.
fn cannot_start(outcome: &Outcome, differing: &[BString]) -> Option<String> {
    let failure = outcome.judgement()?.failure.as_ref()?;
    let line = failure.start_up_error()?;
    let names = |path: &BString| {
        words_of(line).any(|word| path.to_path_lossy().file_stem().is_some_and(|it| it == word))
    };
    (!differing.iter().any(names)).then(|| clip(line.trim(), 200).into_owned())
}

/// Only a file's content comes back: no deletion, and nothing through a link.
fn bring_back(copy: &Path, checkout: &Path, path: &BString) -> bool {
    let [from, to] = [copy, checkout].map(|root| root.join(path.to_path_lossy()));
    let is_plain = !from.is_symlink() && !to.is_symlink();
    is_plain && fs::read(from).and_then(|bytes| fs::write(to, bytes)).is_ok()
}
