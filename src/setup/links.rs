//! Keeps a step from writing through a link to something outside its checkout.
//!
//! A worktree's `node_modules` is often a link to the main checkout's. `npm ci` would follow it and
//! empty that folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::checkout::Checkout;
use crate::git::Git;

/// Removes each link in `outputs` that leaves the checkout, and says so in a sentence for each.
/// The error is a link that must stay, so that the step cannot run.
pub fn detach(checkout: &Checkout, dir: &Path, outputs: &[String]) -> Result<Vec<String>, String> {
    let links = outputs.iter().filter_map(|output| outward_link(checkout, dir, output));
    let remove = |(link, target): (PathBuf, PathBuf)| {
        let name = link.strip_prefix(&checkout.root).unwrap_or(&link).to_string_lossy();
        let what = format!("{name} is a link to {}, outside this checkout", target.display());
        if Git(checkout).tracks_any_in(&name).unwrap_or(true) {
            return Err(format!("{what}, and git tracks it. Remove the link, or the step"));
        }
        // On Windows, a link to a folder is removed like a folder.
        let removed = fs::remove_file(&link).or_else(|_| fs::remove_dir(&link));
        removed.map_err(|error| format!("{what}, and it cannot be removed: {error}"))?;
        Ok(format!(
            "{name} was a link to {}. Setup removed the link, so that this checkout gets its own and that folder stays as it is.",
            target.display()
        ))
    };
    links.map(remove).collect()
}

/// The first link on the way to `output` that leads out of the checkout, with its target.
fn outward_link(checkout: &Checkout, dir: &Path, output: &str) -> Option<(PathBuf, PathBuf)> {
    // A worktree may lie inside the main checkout's folder, so a common prefix proves nothing.
    let is_inside = |path: &Path| Checkout::containing(path).as_ref() == Some(checkout);
    let mut path = dir.to_owned();
    Path::new(output).components().find_map(|name| {
        let folder = dunce::canonicalize(&path).ok()?;
        path = folder.join(name);
        let written = folder.join(fs::read_link(&path).ok()?);
        let target = dunce::canonicalize(&written).unwrap_or(written);
        (is_inside(&folder) && !is_inside(&target)).then(|| (path.clone(), target))
    })
}
