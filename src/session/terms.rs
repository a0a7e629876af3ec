//! The terms under which a turn is judged: the configuration that it began with, and whose code may run.

use serde::{Deserialize, Serialize};

use super::trust::Trust;
use crate::checkout::Checkout;
use crate::config::{Config, ConfigError, FILE_NAME, Sources};
use crate::git::Git;
use crate::store::{self, Stat, State};
use crate::text::quoted;
use crate::workspace::Workspace;

/// One session's terms in one checkout.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
struct Terms {
    /// `None` between the turns of an agent that does not tell us of its prompts.
    config: Option<Sources>,
    hears_prompts: bool,
    trust: Trust,
    /// The files that change with what is checked out, as they were when `is_trusted` was found.
    head_files: [Option<Stat>; 2],
    is_trusted: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Boundary {
    SessionStart,
    Prompt,
}

fn file(session: &str) -> String {
    format!("{}/{}.terms", super::memory::FOLDER, store::file_name(session))
}

fn read(checkout: &Checkout, session: &str) -> Option<Terms> {
    State::in_git_dir(&checkout.git_dir).read(&file(session))
}

/// Without them on the disk, each event reads the configuration as it is.
fn write(checkout: &Checkout, session: &str, terms: &Terms) {
    let _ = State::in_git_dir(&checkout.git_dir).write(&file(session), terms);
}

fn head_files(checkout: &Checkout) -> [Option<Stat>; 2] {
    [Git(checkout).reflog_file(), checkout.git_dir.join("MERGE_HEAD")].map(|file| Stat::at(&file))
}

/// The workspace as the turn found it.
pub fn open(checkout: &Checkout, session: &str) -> Result<Option<Workspace>, ConfigError> {
    open_at(checkout, session, None)
}

/// At a boundary the configuration is read anew, unless it may be a stranger's.
pub fn open_at(
    checkout: &Checkout,
    session: &str,
    boundary: Option<Boundary>,
) -> Result<Option<Workspace>, ConfigError> {
    let stored = read(checkout, session);
    let is_new_here = stored.is_none();
    let inherited = || checkout.siblings().iter().find_map(|other| read(other, session));
    let Some(mut terms) = stored.clone().or_else(inherited) else {
        let workspace = Workspace::open(checkout)?;
        if let (Some(workspace), Some(boundary), head_files) =
            (&workspace, boundary, head_files(checkout))
            && let Ok(trust) = Trust::now(Git(checkout))
        {
            let (config, hears_prompts) =
                (Some(workspace.config.sources.clone()), boundary == Boundary::Prompt);
            let terms = Terms { config, hears_prompts, trust, head_files, is_trusted: true };
            write(checkout, session, &terms);
        }
        return Ok(workspace);
    };
    let now = head_files(checkout);
    if is_new_here || terms.head_files != now {
        // If git fails here it fails for the checks too, and the user is told of that.
        (terms.head_files, terms.is_trusted) =
            (now, terms.trust.covers_checkout(Git(checkout)).unwrap_or(true));
    }
    terms.hears_prompts |= boundary == Some(Boundary::Prompt);
    let workspace = if terms.is_trusted
        && (boundary.is_some() || is_new_here || terms.config.is_none())
    {
        let workspace = Workspace::open(checkout);
        terms.config = workspace.iter().flatten().map(|it| it.config.sources.clone()).next();
        workspace
    } else {
        let config =
            Config::from_sources(&checkout.root, terms.config.as_ref().unwrap_or(&Sources::new()))?;
        Ok(config.map(|config| Workspace::with_config(checkout, config.into())))
    };
    if stored.as_ref() != Some(&terms) {
        write(checkout, session, &terms);
    }
    let mut workspace = workspace?;
    workspace.iter_mut().for_each(|it| it.is_untrusted = !terms.is_trusted);
    Ok(workspace)
}

/// Where no prompt will say that the next turn has begun, its first event does.
pub fn end_turn(checkout: &Checkout, session: &str) {
    if let Some(terms) = read(checkout, session).filter(|it| !it.hears_prompts && it.is_trusted) {
        write(checkout, session, &Terms { config: None, ..terms });
    }
}

/// What to tell the user if the configuration is no longer the one that `workspace` was opened with.
pub fn change_notice(workspace: &Workspace) -> Option<String> {
    let what = match Workspace::open(&workspace.checkout) {
        _ if workspace.is_untrusted => return None,
        Ok(Some(now)) if now.config.sources == workspace.config.sources => return None,
        Ok(Some(now)) => match workspace.config.checks_altered_in(&now.config).as_slice() {
            [] => "changed".to_owned(),
            altered => format!("changed for {}", quoted(altered)),
        },
        Ok(None) => "vanished".to_owned(),
        Err(_) => "became invalid".to_owned(),
    };
    Some(format!(
        "{FILE_NAME} {what} during this turn. That applies from your next prompt, so review it with `git diff`."
    ))
}
