//! Rewrites a script so that a command which fails cannot be overlooked, as `sh -e` alone allows.

use std::collections::HashSet;

/// Takes the status of a `!` pipeline and those of its commands. A missing program is no success.
const NEGATED: &str = r#"checkrein_negated() { for status; do case $status in 126|127) exit "$status";; esac; done; exit "$1"; }; "#;
/// Catches a missing program where its status is lost, as in `test -z "$(gofmt -l .)"`.
const MISSING: &str = r#"trap 'exit 127' USR1; command_not_found_handle() { echo "$0: $1: command not found" >&2 || :; kill -s USR1 $$; return 127; }; "#;

/// These only produce text, so it is no failure if their reader has had enough, as in `yes | tool`.
const PRODUCERS: [&str; 14] = [
    "yes", "cat", "seq", "find", "git", "ls", "grep", "sed", "awk", "sort", "tr", "cut", "head",
    "tail",
];

/// The script keeps its line numbers.
pub fn strict(script: &str, is_bash: bool) -> String {
    let negations = super::outline(script).unwrap_or_default().negations;
    // `-e` ignores the status of `!`, but not that of a subshell around it.
    let (open, close) = match is_bash {
        true => ("( set +o pipefail; ", "; checkrein_negated $? ${PIPESTATUS[*]} ) "),
        false => ("( ", " ) "),
    };
    let mut insertions: Vec<_> =
        negations.iter().flat_map(|span| [(span.start, open), (span.end, close)]).collect();
    insertions.sort();
    let mut text = script.to_owned();
    for (at, insertion) in insertions.into_iter().rev() {
        text.insert_str(at, insertion);
    }
    if !is_bash {
        return text;
    }
    let words: HashSet<_> = script.split(|c: char| !c.is_alphanumeric()).collect();
    let negated = if negations.is_empty() { "" } else { NEGATED };
    let missing = if script.contains("||") || words.contains("else") { "" } else { MISSING };
    let producers = PRODUCERS.iter().filter(|name| words.contains(*name) && script.contains('|'));
    let producers: String = producers
        .map(|name| {
            format!(r#"{name}() {{ command {name} "$@" || return $(($? == 141 ? 0 : $?)); }}; "#)
        })
        .collect();
    format!("set -o pipefail; {negated}{missing}{producers}{text}")
}
