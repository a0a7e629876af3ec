//! Lists of patterns in `.gitignore` syntax.

use std::collections::HashMap;

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

/// Patterns in `.gitignore` syntax, `!` included, relative to `dir`.
#[derive(Debug, Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "Vec<String>")]
pub struct Patterns(Vec<String>);

impl TryFrom<Vec<String>> for Patterns {
    type Error = String;

    /// Refuses lists that could never match, since a check with one would never run.
    fn try_from(patterns: Vec<String>) -> Result<Self, String> {
        for pattern in &patterns {
            let body = pattern.trim_start_matches('!');
            if body.split('/').any(|name| name == ".." || name == ".") {
                return Err(format!(
                    "`{pattern}` matches nothing: patterns start at `dir`, with no `./` or `../`"
                ));
            }
            if body.contains(['[', '{', '}', '\\']) {
                GitignoreBuilder::new("").add_line(None, pattern).map_err(|why| why.to_string())?;
            }
        }
        if !patterns.is_empty() && patterns.iter().all(|pattern| pattern.starts_with('!')) {
            return Err("a `!` pattern only takes files away: put \"*\" before it".into());
        }
        Ok(Self(patterns.iter().map(|pattern| pattern.trim_end().to_owned()).collect()))
    }
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matcher(&self) -> Matcher<'_> {
        Matcher { patterns: &self.0, compiled: None, folders: HashMap::new() }
    }
}

pub struct Matcher<'a> {
    patterns: &'a [String],
    /// Built at the first question, since it costs about as much as starting a process.
    compiled: Option<Gitignore>,
    folders: HashMap<Vec<u8>, Option<usize>>,
}

impl Matcher<'_> {
    /// The last pattern that matches the path or a folder above it decides, so that
    /// `["*.ts", "!vendor/"]` means what it seems to.
    pub fn matches(&mut self, path: &[u8], is_folder: bool) -> bool {
        !self.patterns.is_empty()
            && self.last(path, is_folder).is_some_and(|last| !self.patterns[last].starts_with('!'))
    }

    fn last(&mut self, path: &[u8], is_folder: bool) -> Option<usize> {
        let inherited = path.rsplit_once_str("/").and_then(|(parent, _)| self.in_folder(parent));
        let compiled = self.compiled.get_or_insert_with(|| compile(self.patterns));
        let found = compiled.matched(path.to_path_lossy(), is_folder);
        let own = found
            .inner()
            .and_then(|glob| self.patterns.iter().rposition(|text| text == glob.original()));
        own.max(inherited)
    }

    fn in_folder(&mut self, folder: &[u8]) -> Option<usize> {
        if let Some(known) = self.folders.get(folder) {
            return *known;
        }
        let last = self.last(folder, true);
        self.folders.insert(folder.to_owned(), last);
        last
    }
}

fn compile(patterns: &[String]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for pattern in patterns {
        builder.add_line(None, pattern).expect("patterns are validated as they are read");
    }
    builder.build().expect("valid patterns compile")
}
