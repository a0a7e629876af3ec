//! What the chosen checks already run, so that nothing runs twice.

use std::path::Path;

/// Tools and tasks by name, each with the paths that it is given. No paths means everything.
#[derive(Default)]
pub struct Coverage(Vec<(String, Vec<String>)>);

impl Coverage {
    pub fn add(&mut self, name: &str, paths: Vec<String>) {
        self.0.push((name.to_owned(), paths));
    }

    /// Whether `name` already runs on any of `paths`.
    pub fn overlaps(&self, name: &str, paths: &[String]) -> bool {
        let nest =
            |a: &String, b: &String| Path::new(a).starts_with(b) || Path::new(b).starts_with(a);
        self.0.iter().filter(|(known, _)| known == name).any(|(_, known)| {
            known.is_empty()
                || paths.is_empty()
                || known.iter().any(|a| paths.iter().any(|b| nest(a, b)))
        })
    }
}

impl FromIterator<String> for Coverage {
    fn from_iter<T: IntoIterator<Item = String>>(names: T) -> Self {
        Self(names.into_iter().map(|name| (name, Vec::new())).collect())
    }
}
