//! A session's file in one checkout's git folder.

use std::fs::File;
use std::io;
use std::time::{Duration, SystemTime};

use super::{Blocked, Change, Late, Session};
use crate::checkout::Checkout;
use crate::disk;
use crate::store::{self, KEPT_FOR, State, Trees};
use crate::workspace::Workspace;

pub(super) const FOLDER: &str = "sessions";
/// For this long after its last event, a session decides what `checkrein check` measures from.
const RECENT: Duration = Duration::from_secs(12 * 60 * 60);

/// How many of the latest sessions keep their trees.
const WITH_TREES: usize = 24;

pub struct Memory {
    state: State,
    file: String,
}

impl Memory {
    pub fn of(checkout: &Checkout, session: &str) -> Self {
        let file = format!("{FOLDER}/{}.json", store::file_name(session));
        Self { state: State::in_git_dir(&checkout.git_dir), file }
    }

    /// That of the session which was last active in this checkout, if that was recently.
    pub fn latest(checkout: &Checkout) -> Option<Self> {
        let (_, latest) =
            Self::active_since(checkout, SystemTime::now() - RECENT).max_by_key(|it| it.0)?;
        Some(latest)
    }

    /// Every session that is still kept, the latest first.
    pub fn all(checkout: &Checkout) -> Vec<Session> {
        let mut all: Vec<_> = Self::active_since(checkout, SystemTime::UNIX_EPOCH).collect();
        all.sort_by_key(|(last, _)| std::cmp::Reverse(*last));
        all.iter().filter_map(|(_, memory)| memory.recall()).collect()
    }

    /// Those of the sessions that have left a check without a verdict.
    pub fn with_late_checks(checkout: &Checkout) -> impl Iterator<Item = (Self, Late)> {
        let all = Self::active_since(checkout, SystemTime::now() - KEPT_FOR);
        all.filter_map(|(_, memory)| memory.recall()?.late.map(|late| (memory, late)))
    }

    /// Each with the time of its last event.
    fn active_since(
        checkout: &Checkout,
        time: SystemTime,
    ) -> impl Iterator<Item = (SystemTime, Self)> {
        let state = || State::in_git_dir(&checkout.git_dir);
        let files = disk::entries(state().path(FOLDER));
        files.filter_map(move |file| {
            let name =
                file.file_name().into_string().ok().filter(|name| name.ends_with(".json"))?;
            let last = file.metadata().ok()?.modified().ok().filter(|last| *last >= time)?;
            Some((last, Self { state: state(), file: format!("{FOLDER}/{name}") }))
        })
    }

    /// The other sessions that have been at work in the checkout since `time`.
    pub fn others_since(&self, checkout: &Checkout, time: SystemTime) -> Vec<Session> {
        // A file's time comes from a coarser clock than ours.
        let others = Self::active_since(checkout, time - Duration::from_millis(20));
        others.filter(|(_, it)| it.file != self.file).filter_map(|(_, it)| it.recall()).collect()
    }

    /// Deletes the stored trees that no recent session needs.
    pub fn prune_trees(checkout: &Checkout) {
        let (checkouts, since) = (checkout.siblings(), SystemTime::now() - KEPT_FOR);
        let all = checkouts.iter().chain([checkout]).flat_map(|it| Self::active_since(it, since));
        let mut all: Vec<_> = all.collect();
        all.sort_by_key(|(last, _)| std::cmp::Reverse(*last));
        let sessions = all.iter().take(WITH_TREES).filter_map(|(_, memory)| memory.recall());
        let live = sessions.flat_map(|session| session.trees().cloned().collect::<Vec<_>>());
        Trees::of(checkout).prune(&live.collect::<Vec<_>>());
    }

    /// Tells this session from every other.
    pub fn id(&self) -> &str {
        &self.file
    }

    /// Makes this session the latest.
    pub fn touch(&self) {
        let file = File::options().append(true).open(self.state.path(&self.file));
        let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
    }

    /// `None` if the session has not been in this checkout.
    pub fn recall(&self) -> Option<Session> {
        self.state.read(&self.file)
    }

    /// Stores `session`, unless another hook of the same session was quicker.
    pub fn begin(&self, session: Session) -> io::Result<()> {
        self.state.prune(FOLDER, KEPT_FOR);
        self.replace(|known| Some(known.unwrap_or(session)))
    }

    pub fn apply(&self, changes: impl IntoIterator<Item = Change>) -> io::Result<()> {
        self.replace(|known| {
            let session =
                changes.into_iter().fold(known.clone().unwrap_or_default(), Session::step);
            (known.as_ref() != Some(&session)).then_some(session)
        })
    }

    /// Finds out by writing.
    pub fn verify_writable(&self) -> io::Result<()> {
        self.replace(|known| Some(known.unwrap_or_default()))
    }

    /// With the count of blocks lost, we could block for ever. So the cache holds a second copy.
    pub fn blocked(&self, workspace: &Workspace) -> Option<Blocked> {
        self.recall().and_then(|session| session.blocked).or_else(|| {
            let text = workspace.cache().ok()?.read_blocks();
            let (file, blocked): (String, _) = serde_json::from_str(&text).ok()?;
            (file == self.file).then_some(blocked)
        })
    }

    pub fn set_blocked(&self, workspace: &Workspace, blocked: Option<Blocked>) -> io::Result<()> {
        if self.blocked(workspace) == blocked {
            return Ok(());
        }
        if let Ok(cache) = workspace.cache() {
            let copy =
                blocked.as_ref().map(|blocked| serde_json::to_string(&(&self.file, blocked)));
            cache.write_blocks(copy.transpose()?.as_deref());
        }
        self.apply([Change::Blocked(blocked)])
    }

    fn replace(&self, next: impl FnOnce(Option<Session>) -> Option<Session>) -> io::Result<()> {
        // The lock is held for a moment only, so a wait that is cut short may go ahead.
        let _lock = self.state.lock(FOLDER, || ());
        next(self.recall()).map_or(Ok(()), |session| self.state.write(&self.file, &session))
    }
}
