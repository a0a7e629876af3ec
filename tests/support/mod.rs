//! What the tests share.

mod hook;
mod repo;
mod run;

use std::time::{Duration, Instant};
use std::{env, thread};

pub use hook::Reply;
pub use repo::Repo;
pub use run::Run;

/// One check, which `lint` fails for each file that holds the word BROKEN.
pub const LINT: &str = "[[check]]\nname = 'lint'\nrun = 'lint {files}'\n";
/// What `init --preset renovate` writes.
pub const PRESET: &str = include_str!("../../src/init/presets/renovate.toml");

/// Polls for an event. The limit only turns a hang into a failure.
#[track_caller]
pub fn wait_until(what: &str, has_happened: impl Fn() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    for part in parts {
        assert!(!text.contains(part), "{part:?} should not be in:\n{text}");
    }
}

/// The seeds of a property test: `0..count`, or as many as `SEEDS` asks for.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..env::var("SEEDS").map_or(count, |count| count.parse().unwrap())
}
