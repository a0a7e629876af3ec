//! A session's file in one checkout's git folder.

use std::fs::{self, File};
use std::io;
use std::time::{Duration, SystemTime};

use super::{Blocked, Session};
use crate::checkout::Checkout;
use crate::store::{self, KEPT_FOR, State};
use crate::workspace::Workspace;

const FOLDER: &str = "sessions";
/// For this long after its last event, a session decides what `checkrein check` measures from.
const RECENT: Duration = Duration::from_secs(12 * 60 * 60);

pub struct Memory {
    state: State,
    file: String,
}

impl Memory {
    pub fn of(checkout: &Checkout, session: &str) -> Self {
        Self {
            state: State::in_git_dir(&checkout.git_dir),
            file: format!("{FOLDER}/{}.json", store::file_name(session)),
        }
    }

    /// That of the session which was last active in this checkout, if that was recently.
    pub fn latest(checkout: &Checkout) -> Option<Self> {
        let state = State::in_git_dir(&checkout.git_dir);
        let files = fs::read_dir(state.path(FOLDER)).ok()?.flatten().filter_map(|file| {
            let name =
                file.file_name().into_string().ok().filter(|name| name.ends_with(".json"))?;
            Some((file.metadata().ok()?.modified().ok()?, name))
        });
        let (_, name) =
            files.max().filter(|(time, _)| time.elapsed().unwrap_or_default() < RECENT)?;
        Some(Self { state, file: format!("{FOLDER}/{name}") })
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

    pub fn update(&self, change: impl FnOnce(&mut Session)) -> io::Result<()> {
        self.replace(|known| {
            let mut session = known.clone().unwrap_or_default();
            change(&mut session);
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
            let (file, blocked): (String, _) =
                serde_json::from_str(&workspace.cache().ok()?.read_blocks()).ok()?;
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
        self.update(|session| session.blocked = blocked)
    }

    fn replace(&self, next: impl FnOnce(Option<Session>) -> Option<Session>) -> io::Result<()> {
        // The lock is held for a moment only, so a wait that is cut short may go ahead.
        let _lock = self.state.lock(FOLDER, || ());
        next(self.recall()).map_or(Ok(()), |session| self.state.write(&self.file, &session))
    }
}
