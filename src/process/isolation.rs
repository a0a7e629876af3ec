//! What keeps a command in a copy of a checkout away from the checkout itself.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::Confinement;

pub struct Isolation {
    /// The repository's work trees, the innermost first.
    pub checkouts: Vec<PathBuf>,
    pub copy: PathBuf,
    /// These win over every other source. `None` removes a variable.
    pub variables: BTreeMap<String, Option<OsString>>,
    /// For `PATH`, between the steps' own folders and the rest.
    pub programs: Vec<PathBuf>,
    /// For `PYTHONPATH`.
    pub python_modules: PathBuf,
    pub confinement: Option<Confinement>,
}

impl Isolation {
    /// The same place in the copy, if `path` leads into a checkout.
    pub fn in_copy(&self, path: &Path) -> Option<PathBuf> {
        let inside = self.checkouts.iter().find_map(|checkout| path.strip_prefix(checkout).ok())?;
        Some(self.copy.components().chain(inside.components()).collect())
    }

    /// The same for a variable's value, which may be a list of paths.
    pub(super) fn value_in_copy(&self, value: &OsStr) -> Option<OsString> {
        env::split_paths(value).find(|path| self.in_copy(path).is_some())?;
        let paths = env::split_paths(value).map(|path| self.in_copy(&path).unwrap_or(path));
        env::join_paths(paths).ok()
    }
}
