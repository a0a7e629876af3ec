//! Matches the files that the agent would write against `edits`.

use std::fs;
use std::path::{Path, PathBuf};

use super::rules;
use crate::checkout::Checkout;
use crate::config::{RelativePath, Rule};
use crate::git::Git;
use crate::shell::effects::{self, Invocation, Write};

/// The rule that protects the file at `path`, with the file's name from its checkout's root.
pub fn protecting<'a>(
    rules: &'a [Rule],
    project: &Checkout,
    path: &Path,
    removes: bool,
) -> Option<(&'a Rule, String)> {
    // A write goes through a link, and a removal takes the link itself.
    let followed =
        (!removes && path.is_symlink()).then(|| dunce::canonicalize(path).ok()).flatten();
    [Some(path), followed.as_deref()].into_iter().flatten().find_map(|path| {
        let (checkout, name) = project.locate_file(path)?;
        let is_folder = path.is_dir();
        let inside =
            (removes && is_folder).then(|| Git(&checkout).tracked_in(&name).ok()).flatten();
        rules.iter().filter(|rule| !rule.edits.is_empty()).find_map(|rule| {
            let mut edits = rule.edits.matcher(&RelativePath::default());
            if edits.matches(name.as_bytes(), is_folder) {
                return Some((rule, name.clone()));
            }
            let file = inside.as_ref()?.paths().find(|file| edits.matches(file, false))?;
            Some((rule, String::from_utf8_lossy(file).into_owned()))
        })
    })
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
    let glob = path
        .file_name()
        .and_then(|name| name.to_str())
        .filter(|name| name.contains(['*', '?', '[']));
    let entries = glob.zip(path.parent()).into_iter().flat_map(|(glob, folder)| {
        let fits = move |name: &str| {
            fast_glob::glob_match(glob, name) && (glob.starts_with('.') || !name.starts_with('.'))
        };
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter(move |entry| entry.file_name().to_str().is_some_and(fits))
    });
    entries.map(|entry| entry.path()).chain([path.clone()]).collect()
}

/// The generator that the rule names may write its files, and so may its exceptions.
pub fn is_allowed(rule: &Rule, writer: Option<&Invocation>) -> bool {
    let Some(writer) = writer else { return false };
    let mut generators = rule.instead.iter().flat_map(|instead| effects::commands_in(instead));
    generators.any(|form| rules::matches(&form, writer))
        || rule.except.iter().any(|form| rules::matches(form.words(), writer))
}
