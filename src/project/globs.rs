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

/// `!` patterns for what a regular expression excludes, if it only lists folders and files.
pub fn from_expression(expression: &str) -> Option<Vec<String>> {
    let text: String =
        expression.replace("(?x)", "").replace("(?:", "(").split_whitespace().collect();
    let inner = text.strip_prefix('^').unwrap_or(&text).trim_end_matches('$');
    let (list, end) =
        inner.strip_prefix('(').and_then(|it| it.rsplit_once(')')).unwrap_or((inner, ""));
    let patterns = list.split('|').map(|choice| {
        let is_anchored = text.starts_with('^') || choice.starts_with('^');
        let glob = format!("{}{end}", choice.trim_matches(['^', '$']));
        let glob = glob.replace(".*", "*").replace(".+", "*").replace("\\.", ".");
        let glob = glob.strip_suffix("/*").map_or(glob.clone(), |folder| format!("{folder}/"));
        let start = if is_anchored && !glob.starts_with('*') { "/" } else { "**/" };
        (!glob.contains(['(', ')', '[', '\\', '?', '+', '{']))
            .then(|| format!("!{start}{}", glob.trim_start_matches('/')))
    });
    patterns.collect()
}
