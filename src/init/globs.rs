//! Other tools' globs as our patterns.

use crate::config::Patterns;

pub fn are_patterns(globs: &[String]) -> bool {
    Patterns::try_from(globs.to_vec()).is_ok()
        && !globs.iter().any(|glob| glob.contains('(') || glob.starts_with("../"))
}

/// `./src/` is `src`.
pub fn bare(path: &str) -> &str {
    path.trim_start_matches("./").trim_end_matches('/')
}

/// Writes the choices of an extended glob with braces: `*.ts?(x)` is `*.ts{,x}`.
pub fn with_braces(glob: &str) -> String {
    let group = glob.split_once('(').and_then(|(start, rest)| Some((start, rest.split_once(')')?)));
    let Some((start, (choices, end))) = group.filter(|(start, _)| !start.ends_with(['!', '*']))
    else {
        return glob.to_owned();
    };
    let nothing = if start.ends_with('?') { "," } else { "" };
    let start = start.strip_suffix(['?', '@', '+']).unwrap_or(start);
    format!("{start}{{{nothing}{}}}{}", choices.replace('|', ","), with_braces(end))
}
