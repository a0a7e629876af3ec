//! From an event, through the job that it calls for, to a reply.

mod ahead;
mod command;
mod edit;
mod event;
mod late;
mod loop_rules;
mod prepare;
mod prompt;
mod rules;
mod shell_file;
mod shipping;
mod stop;
mod stop_in_checkout;

use std::panic::RefUnwindSafe;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::check::{Caveat, Summary};
use crate::checkout::Checkout;
use crate::config::{self, RelativePath};
use crate::digest;
use crate::guard::Guard;
use crate::journal::{Fact, Journal};
use crate::session::terms::{self, Boundary};
use crate::session::{Arrival, Change, Memory, Session};
use crate::workspace::Workspace;
pub use event::{Abilities, Event, Kind, Purpose, Reply, Stop, StopForm};

/// What the calling agent tells us outside the payload.
pub struct Caller {
    pub agent: &'static str,
    /// Where the agent was started.
    pub project: PathBuf,
    /// A file of shell code that the agent runs before each of its commands.
    pub shell_file: Option<PathBuf>,
    pub abilities: Abilities,
    /// As it was sent, for a rule's `when`.
    pub payload: Vec<u8>,
    pub ask: Box<dyn AskAgent>,
}

/// What costs a look at the agent's own files, and so is asked only when it matters.
pub trait AskAgent: Sync + RefUnwindSafe {
    fn switched_off(&self, checkout: &Checkout) -> Option<String>;
    fn can_be_woken(&self, checkout: &Checkout) -> bool;
    fn has_only_read(&self) -> bool;
    fn has_succeeded(&self) -> bool;
}

/// One call of the hook, in one checkout.
struct Handler<'a> {
    workspace: Workspace,
    caller: &'a Caller,
    session_id: &'a str,
    /// The agent's folder in the checkout.
    folder: RelativePath,
    /// The agent's folder, which may lie in another repository.
    cwd: PathBuf,
    memory: Memory,
    started: Instant,
    /// How much of this call's time the journal has.
    noted: Mutex<Duration>,
}

/// For the entry that may wake the agent after a stop: what to wake it with.
pub fn wake(event: &Event, caller: &Caller) -> Option<String> {
    let Kind::Stop(stop) = &event.kind else { return None };
    let (checkout, _) = Checkout::containing(&caller.project)?
        .locate(event.cwd.as_ref().unwrap_or(&caller.project));
    Handler::new(terms::open(&checkout, &event.session).ok()??, caller, &event.session).wake(stop)
}

pub fn answer(event: &Event, caller: &Caller) -> Reply {
    let is_start = matches!(event.kind, Kind::SessionStart { .. });
    let Some(project) = Checkout::containing(&caller.project) else {
        return match is_start && caller.project.join(config::FILE_NAME).exists() {
            true => Reply::notice(
                "the hooks are off, because this is no git repository. Run `git init`.",
            ),
            false => Reply::default(),
        };
    };
    let cwd = event.cwd.as_ref().unwrap_or(&caller.project);
    let (checkout, folder) = project.locate(cwd);
    let boundary = match &event.kind {
        Kind::SessionStart { is_compaction: false, .. } => Some(Boundary::SessionStart),
        Kind::Prompt(text) if !stop::is_block(text) => Some(Boundary::Prompt),
        _ => None,
    };
    let handler = match terms::open_at(&checkout, &event.session, boundary) {
        Ok(Some(workspace)) => {
            Handler { folder, cwd: cwd.clone(), ..Handler::new(workspace, caller, &event.session) }
        }
        Ok(None) if is_start || matches!(event.kind, Kind::Stop(_)) => {
            return config::misplaced(&checkout.root, &folder)
                .map(Reply::notice)
                .unwrap_or_default();
        }
        Ok(None) => return Reply::default(),
        // The events around each edit would only repeat what the others say.
        Err(_)
            if !matches!(
                event.kind.purpose(),
                Purpose::Core | Purpose::Prompt | Purpose::Finish
            ) =>
        {
            return Reply::default();
        }
        Err(error) => {
            return Reply::notice(format!("the hooks are off until this is fixed:\n{error}"));
        }
    };
    let is_new = !handler.workspace.config.missing.is_empty() && handler.memory.recall().is_none();
    let mut reply = match &event.kind {
        Kind::SessionStart { is_compaction, is_awaited } => {
            handler.session_start(*is_compaction, *is_awaited)
        }
        Kind::Prompt(text) => handler.prompt(text),
        Kind::FolderChanged => handler.folder_changed(),
        Kind::WorktreeEntered => handler.checkout_entered(None, false),
        Kind::SubagentStart(id) => {
            handler.checkout_entered(Some(id), checkout.is_linked() && checkout != project)
        }
        Kind::Command(text, dialect) => handler.command(text, *dialect),
        Kind::BeforeEdit(files) => handler.before_edit(files),
        Kind::BeforeRead(files) => handler.reply_to(&handler.guard().judge_read(files)),
        // The settings may take effect at once, and then no stop reaches us.
        Kind::AfterEdit(files)
            if files.iter().any(|it| it.to_string_lossy().contains("settings")) =>
        {
            handler.warn_of_settings(handler.after_edit(files))
        }
        Kind::AfterCommand { text, dialect, has_failed } if text.contains("disableAllHooks") => {
            handler.warn_of_settings(handler.after_command(text, *dialect, *has_failed))
        }
        Kind::AfterEdit(files) => handler.after_edit(files),
        Kind::AfterCommand { text, dialect, has_failed } => {
            handler.after_command(text, *dialect, *has_failed)
        }
        Kind::SessionEnd => handler.session_end(),
        Kind::Stop(stop) => handler.warn_of_settings(handler.stop(stop)),
    };
    match event.kind {
        Kind::SessionStart { .. } | Kind::WorktreeEntered | Kind::SubagentStart(_) => {
            handler.follow_extends(&mut reply, is_new);
            handler.note_wait();
        }
        Kind::Stop(_) => {
            handler
                .untold(handler.workspace.config.missing_notice())
                .iter()
                .for_each(|it| reply.tell_user(it));
            handler.note_wait();
        }
        Kind::AfterEdit(_) | Kind::AfterCommand { .. } => return handler.with_postponed(reply),
        _ => {}
    }
    reply
}

impl<'a> Handler<'a> {
    fn new(workspace: Workspace, caller: &'a Caller, session_id: &'a str) -> Self {
        let memory = Memory::of(&workspace.checkout, session_id);
        Self {
            cwd: workspace.root().to_owned(),
            workspace,
            caller,
            session_id,
            folder: RelativePath::default(),
            memory,
            started: Instant::now(),
            noted: Mutex::default(),
        }
    }

    fn guard(&self) -> Guard<'_> {
        Guard { workspace: &self.workspace, folder: &self.cwd, payload: &self.caller.payload }
    }

    /// The same call in each other checkout that the main agent has been in, with its session there.
    fn elsewhere(&self) -> Vec<(Self, Session)> {
        let visited = self.workspace.checkout.siblings().into_iter().filter_map(|checkout| {
            let session = Memory::of(&checkout, self.session_id).recall()?;
            let workspace = terms::open(&checkout, self.session_id).ok()??;
            Some((Self::new(workspace, self.caller, self.session_id), session))
        });
        visited.filter(|(_, session)| session.owner.is_none()).collect()
    }

    /// The session in this checkout. If this is the first that we hear of it, it begins late.
    fn session(&self) -> Session {
        self.memory.recall().unwrap_or_else(|| {
            let began = self
                .elsewhere()
                .iter()
                .filter_map(|(_, session)| {
                    session
                        .began
                        .filter(|_| session.start.as_ref().is_some_and(|start| start.is_witnessed))
                })
                .min();
            self.carry_into_worktree();
            let session = Session::begin(&self.workspace, Arrival::Late(began));
            let _ = self.memory.begin(session.clone());
            session
        })
    }

    /// For what only spares work or repetition: losing it does no harm.
    fn remember(&self, changes: impl IntoIterator<Item = Change>) {
        let _ = self.memory.apply(changes);
    }

    /// Those of `notices` that the user has not had in this session.
    fn untold(&self, notices: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut notices: Vec<_> = notices.into_iter().collect();
        if !notices.is_empty() {
            let told = self.session().notices;
            notices.retain(|notice| !told.contains(&digest::of_text(notice)));
            self.remember([Change::Told(notices.iter().map(digest::of_text).collect())]);
        }
        notices
    }

    /// What the user should hear of `summary`. The same old failures are told once.
    fn caveats(&self, summary: &Summary) -> Vec<String> {
        let is_news =
            |caveat: &Caveat| caveat.gist.is_none() || !self.untold(caveat.gist.clone()).is_empty();
        summary.caveats().into_iter().filter(is_news).map(|caveat| caveat.text).collect()
    }

    /// Tells the user if the agent's settings now turn the hooks off.
    fn warn_of_settings(&self, mut reply: Reply) -> Reply {
        let problem = self.caller.ask.switched_off(&self.workspace.checkout);
        let notices =
            problem.map(|it| format!("{it}, so from now on nothing is checked. Remove that key."));
        self.untold(notices).iter().for_each(|notice| reply.tell_user(notice));
        reply
    }

    fn journal(&self) -> Journal<'_> {
        Journal {
            checkout: &self.workspace.checkout,
            agent: self.caller.agent,
            session: self.session_id,
        }
    }

    fn note_wait(&self) {
        let (Ok(mut noted), now) = (self.noted.lock(), self.started.elapsed()) else { return };
        let ms = (now - std::mem::replace(&mut *noted, now)).as_millis() as u64;
        self.journal().note(Fact::Wait { ms });
    }

    fn record(&self, job: &str, outcome: &str, reason: &str) {
        self.journal().record(job, None, outcome, reason, self.started.elapsed());
    }
}
