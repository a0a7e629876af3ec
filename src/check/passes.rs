//! The keys of recent passes, each on a line with its check's name, the oldest first.

use itertools::Itertools;

use crate::store::Cache;

/// Enough that an undo, or a return to another branch, finds its pass.
const KEPT_PER_CHECK: usize = 32;
const KEPT_IN_ALL: usize = 1024;

/// `passes` is the file's text.
pub fn hold(passes: &str, key: &str) -> bool {
    passes.lines().any(|line| line.split_once(' ').is_some_and(|(own, _)| own == key))
}

/// A run that has not passed withdraws an earlier pass.
pub fn note(cache: &Cache, key: &str, name: &str, has_passed: bool) {
    let text = cache.read_passes();
    if !has_passed && !hold(&text, key) {
        return;
    }
    let mut entries = text.lines().filter_map(|line| line.split_once(' ')).collect_vec();
    entries.retain(|(own, _)| *own != key && blake3::Hash::from_hex(own).is_ok());
    entries.extend(has_passed.then_some((key, name)));
    let own = entries.iter().positions(|(_, own)| *own == name).collect_vec();
    if own.len() > KEPT_PER_CHECK {
        entries.remove(own[0]);
    }
    let kept = entries.iter().tail(KEPT_IN_ALL).map(|(key, name)| format!("{key} {name}\n"));
    cache.write_passes(&String::from_iter(kept));
}
