//! The stop gate.

mod ahead;
mod base;
mod branches;
mod cache;
mod carry;
mod changes;
mod ci;
mod commits;
mod evidence;
mod fingerprints;
mod fixers;
mod harm;
pub mod isolation;
mod late;
mod loops;
mod moments;
mod only_new;
mod others;
mod patterns;
mod pool;
mod processes;
mod pushes;
mod random_sessions;
mod random_shipping;
mod record;
mod report;
mod selection;
mod spare;
mod surroundings;
mod teardown;
mod trust_in_passes;
mod turns;
mod watched;
mod weakening;
mod worktrees;

use crate::support::Repo;

/// A check with this command and any further keys.
pub fn check(name: &str, run: &str, keys: &str) -> String {
    format!("[[check]]\nname = '{name}'\nrun = '''{run}'''\n{keys}\n")
}

/// What ran at a stop that goes through in silence.
#[track_caller]
fn ran_at_stop(repo: &Repo) -> Vec<String> {
    repo.records();
    repo.stop().assert_silent();
    repo.records()
}

#[track_caller]
fn assert_skipped(repo: &Repo) {
    assert_eq!(ran_at_stop(repo), [""; 0]);
}
