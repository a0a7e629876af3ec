//! From an event, through the job that it calls for, to a reply.

mod command;
mod event;
mod gate;
mod prepare;
mod shell_file;
mod stop;

use std::path::PathBuf;
use std::time::Instant;

pub use event::{Event, Kind, Reply, Stop};

use crate::check::{Base, Snapshot, StartingHead};
use crate::checkout::Checkout;
use crate::config::{self, RelativePath};
use crate::git::GitError;
use crate::journal::Journal;
use crate::workspace::{JobError, Workspace};

use crate::session::{Memory, Session};

/// What the calling agent tells us outside the payload.
pub struct Caller {
    pub agent: &'static str,
    /// Where the agent was started.
    pub project: PathBuf,
    /// A file of shell code that the agent runs before each of its commands.
    pub shell_file: Option<PathBuf>,
    pub can_block_prompts: bool,
}

/// One call of the hook.
struct Hook<'a> {
    workspace: &'a Workspace,
    caller: &'a Caller,
    /// The agent's folder in the checkout.
    folder: RelativePath,
    memory: Memory,
    journal: Journal<'a>,
    started: Instant,
}

pub fn answer(event: &Event, caller: &Caller) -> Reply {
    let started = Instant::now();
    let Some(project) = Checkout::containing(&caller.project) else {
        let is_start = matches!(event.kind, Kind::SessionStart { .. });
        return match is_start && caller.project.join(config::FILE_NAME).exists() {
            true => Reply::notice(
                "the hooks are off, because this is no git repository. Run `git init`.",
            ),
            false => Reply::default(),
        };
    };
    let (checkout, folder) = project.locate(event.cwd.as_ref().unwrap_or(&caller.project));
    let memory = Memory::of(&checkout, &event.session);
    let workspace = match Workspace::open(&checkout) {
        Ok(Some(workspace)) => workspace,
        Ok(None) if matches!(event.kind, Kind::Stop(_)) => {
            return stop::notice_config_change(&memory, None);
        }
        Ok(None) => return Reply::default(),
        Err(error) => {
            return Reply::notice(format!("the hooks are off until this is mended:\n{error}"));
        }
    };
    let journal = Journal { checkout: &checkout, agent: caller.agent };
    let hook = Hook { workspace: &workspace, caller, folder, memory, journal, started };
    match &event.kind {
        Kind::SessionStart { is_compaction, is_awaited } => {
            hook.session_start(*is_compaction, *is_awaited)
        }
        Kind::Prompt(text) => hook.prompt(text),
        Kind::FolderChanged => hook.folder_changed(),
        Kind::WorktreeEntered => hook.arrive(None, false),
        Kind::SubagentStart(id) => {
            hook.arrive(Some(id), checkout.is_linked() && checkout != project)
        }
        Kind::Command(text, dialect) => hook.command(text, *dialect),
        Kind::Stop(stop) => hook.stop(stop),
    }
}

impl Hook<'_> {
    /// What a session knows at its first sight of this checkout.
    fn first_sight(&self) -> Session {
        Session {
            // If git fails here it fails at the stop too, where the user is told.
            head: StartingHead::now(self.workspace.git()).ok(),
            config: Some(self.workspace.config.digest.clone()),
            ..Session::default()
        }
    }

    /// This session's memory, begun now if need be.
    fn session(&self) -> Session {
        self.memory.recall().unwrap_or_else(|| {
            let session = self.first_sight();
            let _ = self.memory.begin(session.clone());
            session
        })
    }

    fn base(&self, head: Option<&StartingHead>) -> Result<Base, GitError> {
        Base::find(self.workspace.git(), self.workspace.config.base.as_deref(), head)
    }

    fn changes(&self, head: Option<&StartingHead>) -> Result<Snapshot, JobError> {
        Snapshot::list(self.workspace, false, || self.base(head))
    }

    /// For what only spares work or repetition: losing it does no harm.
    fn remember(&self, change: impl FnOnce(&mut Session)) {
        let _ = self.memory.update(change);
    }

    fn record(&self, job: &str, outcome: &str, reason: &str) {
        self.journal.record(job, None, outcome, reason, self.started.elapsed());
    }
}
