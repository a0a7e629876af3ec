//! One call of the hook in one checkout: its session, its journal and its neighbours.

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use bstr::BString;

use super::{Caller, Caveat, Guard, PathBuf, RelativePath, Reply};
use crate::check::Summary;
use crate::config::Moment;
use crate::journal::{Fact, Journal};
use crate::session::{Arrival, Change, Memory, Session, terms};
use crate::store::Content;
use crate::workspace::{SETUP, Workspace};
use crate::{digest, spare};

/// One call of the hook, in one checkout.
pub struct Handler<'a> {
    pub workspace: Workspace,
    pub caller: &'a Caller,
    pub session_id: &'a str,
    /// The agent's folder in the checkout.
    pub folder: RelativePath,
    /// The agent's folder, which may lie in another repository.
    pub cwd: PathBuf,
    pub memory: Memory,
    pub started: Instant,
    /// How much of this call's time the journal has.
    noted: Mutex<Duration>,
}

impl<'a> Handler<'a> {
    pub fn new(workspace: Workspace, caller: &'a Caller, session_id: &'a str) -> Self {
        let (memory, cwd) =
            (Memory::of(&workspace.checkout, session_id), workspace.root().to_owned());
        let (started, (folder, noted)) = (Instant::now(), Default::default());
        Self { workspace, caller, session_id, folder, cwd, memory, started, noted }
    }

    pub fn in_folder(self, folder: RelativePath, cwd: &Path) -> Self {
        Self { folder, cwd: cwd.to_owned(), ..self }
    }

    pub fn guard(&self) -> Guard<'_> {
        Guard { workspace: &self.workspace, folder: &self.cwd, payload: &self.caller.payload }
    }

    /// The same call in each other checkout that the main agent has been in, with its session there.
    pub fn elsewhere(&self) -> Vec<(Self, Session)> {
        let visited = self.workspace.checkout.siblings().into_iter().filter_map(|checkout| {
            let session = Memory::of(&checkout, self.session_id).recall()?;
            let workspace = terms::open(&checkout, self.session_id).ok()??;
            Some((Self::new(workspace, self.caller, self.session_id), session))
        });
        visited.filter(|(_, session)| session.owner.is_none()).collect()
    }

    /// The session in this checkout. If this is the first that we hear of it, it begins late.
    pub fn session(&self) -> Session {
        self.memory.recall().unwrap_or_else(|| {
            let is_witnessed =
                |it: &Session| it.start.as_ref().is_some_and(|start| start.is_witnessed);
            let others = self.elsewhere().into_iter().map(|(_, session)| session);
            let began = others.filter(is_witnessed).filter_map(|it| it.began).min();
            self.carry_into_worktree();
            let session = Session::begin(&self.workspace, Arrival::Late(began));
            let _ = self.memory.begin(session.clone());
            session
        })
    }

    /// For what only spares work or repetition: losing it does no harm.
    pub fn remember(&self, changes: impl IntoIterator<Item = Change>) {
        let _ = self.memory.apply(changes);
    }

    /// Those of `notices` that the user has not had in this session.
    pub fn untold(&self, notices: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut notices: Vec<_> = notices.into_iter().collect();
        if !notices.is_empty() {
            let told = self.session().notices;
            notices.retain(|notice| !told.contains(&digest::of_text(notice)));
            self.remember([Change::Told(notices.iter().map(digest::of_text).collect())]);
        }
        notices
    }

    pub fn tell_once(&self, reply: &mut Reply, notices: impl IntoIterator<Item = String>) {
        self.untold(notices).iter().for_each(|notice| reply.tell_user(notice));
    }

    /// What the user should hear of `summary`. The same old failures are told once.
    pub fn caveats(&self, summary: &Summary) -> Vec<String> {
        let is_news =
            |caveat: &Caveat| caveat.gist.is_none() || !self.untold(caveat.gist.clone()).is_empty();
        summary.caveats().into_iter().filter(is_news).map(|caveat| caveat.text).collect()
    }

    pub fn journal(&self) -> Journal<'_> {
        let (agent, session) = (self.caller.agent, self.session_id);
        Journal { checkout: &self.workspace.checkout, agent, session }
    }

    pub fn note_wait(&self) {
        let (Ok(mut noted), now) = (self.noted.lock(), self.started.elapsed()) else { return };
        let ms = (now - std::mem::replace(&mut *noted, now)).as_millis() as u64;
        self.journal().append(Some(Fact::Wait { ms }), None);
    }

    pub fn record(&self, job: &str, outcome: &str, reason: &str) {
        self.record_with(job, outcome, reason, None);
    }

    pub fn record_with(&self, job: &str, outcome: &str, reason: &str, fact: Option<Fact>) {
        self.journal().record((job, None), outcome, reason, self.started.elapsed(), fact);
    }

    /// The agent is at work in this checkout, so its next stop must look here.
    pub fn open_turn(&self) {
        if !self.session().is_at_work() {
            self.remember([Change::TurnOpened]);
        }
    }

    /// If that fails, the step or check that needs the file says so.
    pub fn carry_into_worktree(&self) {
        if !self.workspace.is_untrusted
            && let Err(error) =
                spare::worktree::furnish(&self.workspace.checkout, &self.workspace.config)
        {
            let problem = format!("the worktree lacks a file or a submodule: {error}");
            self.record(SETUP, "error", &problem);
        }
    }

    /// Calls `act` in each work tree of this repository that holds some of `paths`, with their names there.
    pub fn in_checkouts_of(&self, paths: &[PathBuf], mut act: impl FnMut(&Self, Vec<BString>)) {
        let locate = |path| self.workspace.checkout.locate_file(&self.cwd.join(path));
        let mut located: Vec<_> = paths.iter().filter_map(locate).collect();
        located.sort_by(|(one, _), (other, _)| one.root.cmp(&other.root));
        for group in located.chunk_by(|(one, _), (other, _)| one == other) {
            let (checkout, names) =
                (&group[0].0, group.iter().map(|(_, name)| name.as_str().into()).collect());
            if *checkout == self.workspace.checkout {
                act(self, names);
            } else if let Ok(Some(workspace)) = terms::open(checkout, self.session_id) {
                act(&Self::new(workspace, self.caller, self.session_id), names);
            }
        }
    }

    pub fn note_writing(&self, files: &[BString]) {
        self.open_turn();
        self.remember([Change::Writing(files.iter().map(ToString::to_string).collect())]);
    }

    /// Another session in this checkout learns from this that the files are not its own work.
    pub fn note_edited(&self, files: impl Iterator<Item = String>) {
        let files = files.map(|file| (Content::at(&self.workspace.root().join(&file)), file));
        self.remember([Change::Edited(files.map(|(content, file)| (file, content)).collect())]);
    }

    pub fn gates(&self, moment: Moment) -> bool {
        self.workspace.config.check.iter().any(|check| check.on.contains(&moment))
    }
}
