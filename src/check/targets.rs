//! Cargo ends at the first test target that fails, and does not say whether it left any out.

use crate::checkout::Checkout;
use crate::compare::Run;
use crate::config::Check;
use crate::git::Git;
use crate::suites::Framework;
use crate::text::{has_any, some_of};

const TARGET_OPTIONS: [&str; 6] =
    ["--lib", "--bin", "--bins", "--test", "--tests", "--all-targets"];

/// Why the run is blind, if the sources hold a target that Cargo has not come to.
pub fn left_out(checkout: &Checkout, check: &Check, run: &Run) -> Option<String> {
    behind_library(checkout, check, run).or_else(|| behind_tests(checkout, check, run))
}

/// A lint that is an error keeps a library from being built, and so all that uses it.
fn behind_library(checkout: &Checkout, check: &Check, run: &Run) -> Option<String> {
    let mut crates =
        run.output().lines().flat_map(|it| it.strip_prefix("error: could not compile `"));
    let (library, _) = crates.find_map(|rest| rest.split_once("` (lib)"))?;
    let needs = format!(r"(^|[^[:alnum:]_:]){}::", library.replace('-', "_"));
    let users =
        files_with(checkout, check, &format!("^[^/]*{needs}|^{}::", library.replace('-', "_")))?;
    Some(format!(
        "the library `{library}` fails, so Cargo skips what uses it: {}",
        some_of(users.lines())
    ))
}

/// The Rust files in the check's folder that match, one a line.
fn files_with(checkout: &Checkout, check: &Check, pattern: &str) -> Option<String> {
    let sources = check.dir.join("*.rs");
    Git(checkout).line(&["grep", "--untracked", "-lE", pattern, "--", sources.as_str()]).ok()
}

fn behind_tests(checkout: &Checkout, check: &Check, run: &Run) -> Option<String> {
    let (id, _) = run.evidence.failures().find(|(id, _)| id.framework == Framework::Cargo)?;
    let is_target = |word: &&str| TARGET_OPTIONS.contains(word);
    let named: Vec<_> = check.run.text.split_whitespace().filter(is_target).collect();
    let is_only_target = named.len() == 1 && id.group.starts_with(named[0]);
    let has_gone_on = has_any(run.output(), &[" target failed:", " targets failed:"]);
    if is_only_target || has_gone_on || id.group == "--doc" {
        return None;
    }
    let files_with = |pattern| files_with(checkout, check, pattern).unwrap_or_default();
    let failed = id.group.strip_prefix("--test ").unwrap_or_default();
    let is_later = |file: &str| match check.dir.strip(file.as_bytes()).map(String::from_utf8_lossy)
    {
        Some(ref file) if let Some(name) = file.strip_prefix("tests/") => {
            name.split(['/', '.']).next() > Some(failed)
        }
        Some(file) => {
            id.group == "--lib" && (file == "src/main.rs" || file.starts_with("src/bin/"))
        }
        None => false,
    };
    let has_more = id.group.starts_with("-p ")
        || files_with(r"#\[([a-z_]+::)?(rs)?test").lines().any(is_later)
        || !files_with("^ *//[/!] *```(rust)?$").is_empty();
    has_more.then(|| {
        format!("Cargo stops at the first test target that fails (`{}`). Add `--no-fail-fast` to keep it going", id.group)
    })
}
