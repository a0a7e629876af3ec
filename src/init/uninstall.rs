//! Takes out what `init` put in, and the state that hooks have written since.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Undo, undo_name};
use crate::agent::{self, Agent, INSTALL_SCRIPT, Registration};
use crate::check::Ahead;
use crate::checkout::Checkout;
use crate::spare;
use crate::store::{Draft, State};
use crate::workspace::Workspace;

/// Returns what was removed, in words.
pub fn uninstall(checkout: &Checkout) -> Result<Vec<String>> {
    let state = State::in_git_dir(&checkout.git_dir);
    // Every file is understood before any is changed.
    let mut edits = Vec::new();
    for (agent, registration) in agent::places() {
        let file = registration.file;
        let mentions_us = fs::read(checkout.root.join(file))
            .is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains("checkrein"));
        if mentions_us && let Some(remainder) = remainder(checkout, &state, agent, registration)? {
            edits.push((file, remainder));
        }
    }
    let script = fs::read_to_string(checkout.root.join(INSTALL_SCRIPT)).unwrap_or_default();
    let is_ours = script.contains("checkrein init --install");
    edits.extend(is_ours.then_some((INSTALL_SCRIPT, Remainder::Nothing)));

    let mut removed = Vec::new();
    for (file, remainder) in edits {
        let path = checkout.root.join(file);
        match remainder {
            Remainder::Text(text) => Draft::new(&path, &text).and_then(Draft::put_in_place),
            Remainder::Nothing => {
                fs::remove_file(&path).map(|()| remove_empty_folders(&checkout.root, file))
            }
        }
        .with_context(|| format!("cannot change {file}"))?;
        removed.push(format!("the hooks in {file}"));
        if !path.exists() {
            super::personal::set_hidden(checkout, file, false)?;
        }
    }
    for checkout in checkout.siblings().iter().chain([checkout]) {
        let state = State::in_git_dir(&checkout.git_dir);
        let ahead = Ahead(&state);
        if ahead.is_alive() {
            ahead.cancel();
            removed.push(format!("the background run in {}", checkout.root.display()));
        }
    }
    if let Ok(Some(workspace)) = Workspace::open(checkout)
        && workspace.cache().is_ok_and(|cache| cache.delete())
    {
        removed.push(format!("the passes and logs in {}", workspace.config.cache_dir));
    }
    if spare::delete(checkout)? {
        removed.push("the copy of the project".to_owned());
    }
    if state.delete().context("cannot remove checkrein's folder in the git folder")? {
        removed.push("the sessions, records and journal in the git folder".to_owned());
    }
    Ok(removed)
}

enum Remainder {
    Text(String),
    Nothing,
}

/// The agent's settings without our entries; `None` if it has none of them.
fn remainder(
    checkout: &Checkout,
    state: &State,
    agent: &Agent,
    registration: Registration,
) -> Result<Option<Remainder>> {
    let (file, mut hooks) = (registration.file, registration.read(&checkout.root)?);
    if !hooks.unregister() {
        return Ok(None);
    }
    let mut was_there = false;
    if let Some(Undo { before: Some(before), after }) = state.read(&undo_name(file)) {
        let earlier = agent.registration().map(|it| it.parse(Some(before.clone()))).transpose()?;
        let (had_ours, had_more) =
            earlier.map_or((false, true), |mut it| (it.unregister(), !it.is_bare()));
        if hooks.original() == Some(&after) && !had_ours {
            return Ok(Some(Remainder::Text(before)));
        }
        was_there = had_more || !had_ours;
    }
    Ok(Some(if hooks.is_bare() && !was_there && !checkout.root.join(file).is_symlink() {
        Remainder::Nothing
    } else {
        Remainder::Text(hooks.text())
    }))
}

fn remove_empty_folders(root: &Path, file: &str) {
    for folder in
        Path::new(file).ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty())
    {
        let _ = fs::remove_dir(root.join(folder));
    }
}
