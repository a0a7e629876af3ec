//! What git tells a command that runs as one of its hooks.

use std::env;
use std::io::{self, IsTerminal};
use std::path::{self, PathBuf};

use crate::gate::Update;

pub fn is_caller() -> bool {
    ["GIT_PREFIX", "GIT_INDEX_FILE"].iter().any(|name| env::var_os(name).is_some())
}

/// With `git commit -a` or paths, this is not the checkout's own.
pub fn index() -> Option<PathBuf> {
    path::absolute(env::var_os("GIT_INDEX_FILE")?).ok()
}

/// Git gives the name to its hook as an argument, which only pre-commit hands on.
pub fn remote() -> Option<String> {
    env::var("PRE_COMMIT_REMOTE_NAME").ok()
}

/// What a `pre-push` hook is asked about. `None` if nobody has said.
pub fn updates() -> Option<Vec<Update>> {
    // pre-commit reads git's lines itself.
    if let Ok(commit) = env::var("PRE_COMMIT_TO_REF") {
        return Some(vec![Update::of(&commit)]);
    }
    let input = (is_caller() && !io::stdin().is_terminal()).then(io::stdin)?;
    let text = io::read_to_string(input).ok().filter(|text| !text.trim().is_empty())?;
    // A deletion has a commit of zeros, which names nothing.
    let update = |line: &str| {
        let mut fields = line.rsplit(' ').map(str::to_owned);
        let (before, name, tip) = (fields.next()?, fields.next()?, fields.next()?);
        Some(Update { tip, target: Some((name, before)) })
    };
    Some(text.lines().filter_map(update).collect())
}
