//! Matches the files that the agent would write or read against the rules.

use std::path::{Path, PathBuf};

use super::{Offending, rules};
use crate::checkout::Checkout;
use crate::config::{ROOT, Rule};
use crate::disk;
use crate::git::Git;
use crate::shell::effects::{self, Invocation, Write};
use crate::shell::options::listed;

/// A file that a rule's `edits` or `reads` match.
pub struct Protected<'a> {
    pub rule: &'a Rule,
    pub checkout: Checkout,
    /// From that checkout's root.
    pub file: String,
    pub kind: Offending,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Remove,
}

/// The rules that protect the file at `path`, up to the first that is sure to deny the access.
pub fn protecting<'a>(
    rules: &'a [Rule],
    project: &Checkout,
    path: &Path,
    access: Access,
) -> Vec<Protected<'a>> {
    let removes = access == Access::Remove;
    let kind = if access == Access::Read { Offending::Read } else { Offending::Edit };
    let patterns = |rule: &'a Rule| if access == Access::Read { &rule.reads } else { &rule.edits };
    // A write goes through a link, and a removal takes the link itself.
    let followed =
        (!removes && path.is_symlink()).then(|| dunce::canonicalize(path).ok()).flatten();
    let mut found = Vec::new();
    for path in [Some(path), followed.as_deref()].into_iter().flatten() {
        let Some((checkout, name)) = project.locate_file(path) else { continue };
        let is_folder = path.is_dir();
        let inside =
            (removes && is_folder).then(|| Git(&checkout).tracked_in(&name).ok()).flatten();
        for rule in rules.iter().filter(|rule| !patterns(rule).is_empty()) {
            let mut edits = patterns(rule).matcher(&ROOT);
            let file = match edits.matches(name.as_bytes(), is_folder) {
                true => Some(name.as_bytes()),
                false => {
                    inside.as_ref().and_then(|it| it.paths().find(|it| edits.matches(it, false)))
                }
            };
            let Some(file) = file.map(|it| String::from_utf8_lossy(it).into_owned()) else {
                continue;
            };
            found.push(Protected { rule, checkout: checkout.clone(), file, kind });
            if rule.is_absolute() {
                return found;
            }
        }
    }
    found
}

/// The paths that a write stands for, with a glob in its last name filled in.
pub fn targets(write: &Write, cwd: &Path) -> Vec<PathBuf> {
    let mut path = super::resolve(cwd, &write.path);
    if let Some(name) = write
        .name_inside
        .as_ref()
        .filter(|_| path.is_dir() || write.path.to_string_lossy().ends_with('/'))
    {
        path.push(name);
    }
    with_matches(path)
}

pub fn with_matches(path: PathBuf) -> Vec<PathBuf> {
    let name = path.file_name().and_then(|name| name.to_str());
    let glob = name.filter(|name| name.contains(['*', '?', '[']));
    let entries = glob.zip(path.parent()).into_iter().flat_map(|(glob, folder)| {
        let fits = move |name: &str| {
            fast_glob::glob_match(glob, name) && (glob.starts_with('.') || !name.starts_with('.'))
        };
        disk::entries(folder).filter(move |entry| entry.file_name().to_str().is_some_and(fits))
    });
    entries.map(|entry| entry.path()).chain([path.clone()]).collect()
}

/// The generator that the rule names may write its files, and so may its exceptions. They may also
/// be removed just before it runs.
pub fn is_allowed(rule: &Rule, write: &Write, started: &[Invocation]) -> bool {
    let Some(writer) = started.get(write.by) else { return false };
    let generators: Vec<_> = rule.instead.iter().flat_map(|it| effects::commands_in(it)).collect();
    let generates = |it: &Invocation| generators.iter().any(|form| rules::matches(form, it, None));
    generates(writer)
        || (write.removes && started[write.by..].iter().any(generates))
        || rule.except.iter().any(|form| rules::matches(form.words(), writer, None))
}

/// Whether the rule's files may change as a result of this program. Any call of a package manager
/// may update its lock file, but of a task runner or an interpreter only the named call counts.
pub fn runs_generator(rule: &Rule, invocation: &Invocation) -> bool {
    let is_generator = |form: Vec<String>| {
        let is_general = listed("make just task sh bash node python python3 git", &form[0]);
        rules::matches(if is_general { &form } else { &form[..1] }, invocation, None)
    };
    rule.instead.iter().flat_map(|it| effects::commands_in(it)).any(is_generator)
        || rule.except.iter().any(|form| rules::matches(form.words(), invocation, None))
}
