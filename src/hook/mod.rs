//! From an event, through the job that it calls for, to a reply.

mod ahead;
mod command;
mod edit;
mod event;
mod handler;
mod late;
mod loop_rules;
mod prepare;
mod prompt;
mod rules;
mod ruling;
mod shell_file;
mod shipping;
mod stop;
mod wake;

use std::panic::RefUnwindSafe;
use std::path::PathBuf;

use crate::check::Caveat;
use crate::checkout::Checkout;
use crate::config::{self, RelativePath};
use crate::guard::Guard;
use crate::session::terms::{self, Boundary};
pub use event::{Abilities, AskAgent, Caller, Event, Kind, Purpose, Reply, Stop, StopForm};
use handler::Handler;

/// For the entry that may wake the agent after a stop: what to wake it with.
pub fn wake(event: &Event, caller: &Caller) -> Option<String> {
    let Kind::Stop(stop) = &event.kind else { return None };
    let (checkout, _) = Checkout::containing(&caller.project)?
        .locate(event.cwd.as_ref().unwrap_or(&caller.project));
    let workspace = terms::open(&checkout, &event.session).ok()??;
    wake::await_verdict(&Handler::new(workspace, caller, &event.session), stop)
}

pub fn answer(event: &Event, caller: &Caller) -> Reply {
    let is_start = matches!(event.kind, Kind::SessionStart { .. });
    let Some(project) = Checkout::containing(&caller.project) else {
        let is_news = is_start && caller.project.join(config::FILE_NAME).exists();
        let notice = "the hooks are off, because this is no git repository. Run `git init`.";
        return if is_news { Reply::notice(notice) } else { Reply::default() };
    };
    let cwd = event.cwd.as_ref().unwrap_or(&caller.project);
    let (checkout, folder) = project.locate(cwd);
    let boundary = match &event.kind {
        Kind::SessionStart { is_compaction: false, .. } => Some(Boundary::SessionStart),
        Kind::Prompt(text) if !stop::is_block(text) => Some(Boundary::Prompt),
        _ => None,
    };
    let is_heard =
        matches!(event.kind.purpose(), Purpose::Core | Purpose::Prompt | Purpose::Finish);
    let handler = match terms::open_at(&checkout, &event.session, boundary) {
        Ok(Some(workspace)) => {
            Handler::new(workspace, caller, &event.session).in_folder(folder, cwd)
        }
        Ok(None) if is_start || matches!(event.kind, Kind::Stop(_)) => {
            return config::misplaced(&checkout.root, &folder)
                .map(Reply::notice)
                .unwrap_or_default();
        }
        Ok(None) => return Reply::default(),
        // The events around each edit would only repeat what the others say.
        Err(_) if !is_heard => return Reply::default(),
        Err(error) => {
            return Reply::notice(format!("the hooks are off until this is fixed:\n{error}"));
        }
    };
    let hook = &handler;
    let is_new = !handler.workspace.config.missing.is_empty() && handler.memory.recall().is_none();
    let mut reply = match &event.kind {
        Kind::SessionStart { is_compaction, is_awaited } => {
            prepare::session_start(hook, *is_compaction, *is_awaited)
        }
        Kind::Prompt(text) => prompt::submitted(hook, text),
        Kind::FolderChanged => prepare::folder_changed(hook),
        Kind::WorktreeEntered => prepare::checkout_entered(hook, None, false),
        Kind::SubagentStart(id) => {
            prepare::checkout_entered(hook, Some(id), checkout.is_linked() && checkout != project)
        }
        Kind::Command(text, dialect) => command::before(hook, text, *dialect),
        Kind::BeforeEdit(files) => edit::before(hook, files),
        Kind::BeforeRead(files) => rules::reply_to(hook, &handler.guard().judge_read(files)),
        Kind::AfterEdit(files) => edit::after(hook, files),
        Kind::AfterCommand { text, dialect, has_failed } => {
            command::after(hook, text, *dialect, *has_failed)
        }
        Kind::SessionEnd => ahead::session_end(hook),
        Kind::Stop(stop) => stop::answer(hook, stop),
    };
    // The agent's settings may take effect at once, and then no stop reaches us.
    let may_be_off = match &event.kind {
        Kind::AfterEdit(files) => files.iter().any(|it| it.to_string_lossy().contains("settings")),
        Kind::AfterCommand { text, .. } => text.contains("disableAllHooks"),
        kind => matches!(kind, Kind::Stop(_)),
    };
    if may_be_off && let Some(problem) = caller.ask.switched_off(&checkout) {
        let notice = format!("{problem}, so from now on nothing is checked. Remove that key.");
        hook.tell_once(&mut reply, [notice]);
    }
    match event.kind {
        Kind::SessionStart { .. } | Kind::WorktreeEntered | Kind::SubagentStart(_) => {
            prepare::follow_extends(hook, &mut reply, is_new)
        }
        Kind::Stop(_) => hook.tell_once(&mut reply, hook.workspace.config.missing_notice()),
        Kind::AfterEdit(_) | Kind::AfterCommand { .. } => {
            return rules::with_postponed(hook, reply);
        }
        _ => return reply,
    }
    hook.note_wait();
    reply
}
