//! Lists of patterns in `.gitignore` syntax.
//!
//! The `ignore` crate would read these, but its regex engine slows every start of the binary.

use std::collections::HashMap;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::RelativePath;

/// Patterns in `.gitignore` syntax, `!` included, relative to `dir`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "Vec<String>")]
pub struct Patterns(#[cfg_attr(test, schemars(with = "Vec<String>"))] Vec<Pattern>);

#[derive(Clone, Debug, Serialize)]
struct Pattern {
    glob: String,
    is_negated: bool,
    /// It is about the whole path, and not just the last name in it.
    is_anchored: bool,
    only_folders: bool,
    /// How many `../` it starts with.
    climbs: usize,
}

impl Pattern {
    /// Refuses what could never match, since a check with such a pattern would never run.
    fn parse(text: &str) -> Result<Self, String> {
        let line = text.trim_end();
        let body = line.strip_prefix('!').unwrap_or(line);
        let path = body.strip_suffix('/').unwrap_or(body);
        let climbed = path.trim_start_matches("../");
        let glob = climbed.strip_prefix('/').unwrap_or(climbed);
        if glob.split('/').any(|name| ["", ".", ".."].contains(&name)) {
            return Err(format!(
                "`{text}` matches nothing: a pattern has no `./`, and `../` only at its start"
            ));
        }
        if glob.contains("[[:") {
            return Err(format!("`{text}` has a named class: write a range, such as [0-9]"));
        }
        fast_glob::validate(glob).map_err(|why| format!("`{text}` is no pattern: {why}"))?;
        Ok(Self {
            // Only our own first `!` negates.
            glob: if glob.starts_with('!') { format!("\\{glob}") } else { glob.to_owned() },
            is_negated: line.starts_with('!'),
            is_anchored: path.contains('/'),
            only_folders: body.ends_with('/'),
            climbs: (path.len() - climbed.len()) / "../".len(),
        })
    }
}

impl TryFrom<Vec<String>> for Patterns {
    type Error = String;

    fn try_from(texts: Vec<String>) -> Result<Self, String> {
        let patterns = texts.iter().map(|text| Pattern::parse(text));
        let patterns = patterns.collect::<Result<Vec<_>, _>>()?;
        if !patterns.is_empty() && patterns.iter().all(|pattern| pattern.is_negated) {
            return Err("a `!` pattern only takes files away: put \"*\" before it".into());
        }
        Ok(Self(patterns))
    }
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn first_text(&self) -> String {
        let text = |it: &Pattern| format!("{}{}", it.glob, if it.only_folders { "/" } else { "" });
        self.0.first().map(text).unwrap_or_default()
    }

    /// The patterns in a file such as `.worktreeinclude`. A line that can match nothing is passed over.
    pub fn of_lines(text: &str) -> Self {
        let lines =
            text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#'));
        Self(lines.filter_map(|line| Pattern::parse(line).ok()).collect())
    }

    /// Whether a pattern spells out the way into `folder`, as `data/raw/*.csv` does for `data`.
    pub fn lead_into(&self, folder: &[u8]) -> bool {
        self.0.iter().filter(|pattern| pattern.is_anchored && !pattern.is_negated).any(|pattern| {
            let mut parts = pattern.glob.split('/').peekable();
            let starts_anywhere = parts.next_if_eq(&"**").is_some();
            let names: Vec<&[u8]> = folder.split_str("/").collect();
            let leads_from = |start: usize| {
                let (mut parts, mut names) = (parts.clone(), names[start..].iter());
                let stop = names.find_map(|name| match parts.next() {
                    Some("**") => Some(true),
                    Some(part) if fast_glob::glob_match(part, name) => None,
                    _ => Some(false),
                });
                stop.unwrap_or(true)
            };
            (0..if starts_anywhere { names.len() } else { 1 }).any(leads_from)
        })
    }

    /// Whether a `../` would leave the checkout from `dir`.
    pub fn climb_out_of(&self, dir: &RelativePath) -> bool {
        self.0.iter().any(|pattern| dir.ancestors().nth(pattern.climbs).is_none())
    }

    /// Matches paths from the checkout's root against these patterns, which start at `dir`.
    pub fn matcher(&self, dir: &RelativePath) -> Matcher<'_> {
        Matcher { patterns: &self.0, starts: dir.ancestors().collect(), folders: HashMap::new() }
    }
}

pub struct Matcher<'a> {
    patterns: &'a [Pattern],
    /// The folder at which a pattern starts, by how far it climbs.
    starts: Vec<RelativePath>,
    /// The last pattern that matches each folder seen so far, or one above it.
    folders: HashMap<Vec<u8>, Option<usize>>,
}

impl Matcher<'_> {
    /// The last pattern that matches the path or a folder above it decides, so that
    /// `["*.ts", "!vendor/"]` means what it seems to.
    pub fn matches(&mut self, path: &[u8], is_folder: bool) -> bool {
        !self.patterns.is_empty()
            && self.last(path, is_folder).is_some_and(|last| !self.patterns[last].is_negated)
    }

    fn last(&mut self, path: &[u8], is_folder: bool) -> Option<usize> {
        let (inherited, name) = match path.rfind_byte(b'/') {
            Some(slash) => (self.in_folder(&path[..slash]), &path[slash + 1..]),
            None => (None, path),
        };
        let own = self.patterns.iter().rposition(|pattern| {
            let inside = self.starts.get(pattern.climbs).and_then(|start| start.strip(path));
            let fits = |it| {
                fast_glob::glob_match(&pattern.glob, if pattern.is_anchored { it } else { name })
            };
            (is_folder || !pattern.only_folders) && inside.is_some_and(fits)
        });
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
