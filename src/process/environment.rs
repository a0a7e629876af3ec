//! The variables of one command, put together from several sources.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

use super::Isolation;

pub type Variables = std::collections::BTreeMap<String, String>;

/// What `command` would get for this variable so far.
fn value(command: &Command, name: &str) -> Option<OsString> {
    match command.get_envs().find(|(own, _)| own.eq_ignore_ascii_case(name)) {
        Some((_, value)) => value.map(OsStr::to_owned),
        None => env::var_os(name),
    }
}

/// Puts `folders` at the start of a list such as `PATH`.
pub fn put_first(command: &mut Command, name: &str, folders: &[PathBuf]) {
    let rest = value(command, name).filter(|rest| !rest.is_empty());
    let all = folders.iter().cloned().chain(rest.iter().flat_map(env::split_paths));
    if let (Ok(list), false) = (env::join_paths(all), folders.is_empty()) {
        command.env(name, list);
    }
}

pub fn isolate(command: &mut Command, isolation: &Isolation) {
    let own = command.get_envs().map(|(name, _)| name.to_owned());
    let names: Vec<_> = own.chain(env::vars_os().map(|(name, _)| name)).collect();
    for name in names.iter().filter_map(|name| name.to_str()) {
        let moved = value(command, name).and_then(|value| isolation.value_in_copy(&value));
        command.envs(moved.map(|value| (name, value)));
    }
    for (name, value) in &isolation.variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    put_first(command, "PATH", &isolation.programs);
    put_first(command, "PYTHONPATH", std::slice::from_ref(&isolation.python_modules));
}
