//! Remembers the digests of large files, so that one which does not change is read once.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use crate::checkout::Checkout;
use crate::digest;
use crate::store::{Stat, State};
use crate::trace::trace;

const FILE: &str = "digests.json";
const LARGE: u64 = 128 << 10;
const LONGEST_WAIT: Duration = Duration::from_millis(20);

pub struct Digests {
    state: State,
    known: OnceCell<RefCell<BTreeMap<PathBuf, (Stat, String)>>>,
    has_news: Cell<bool>,
}

impl Digests {
    pub fn of(checkout: &Checkout) -> Self {
        let state = State::in_git_dir(&checkout.git_dir);
        Self { state, known: OnceCell::new(), has_news: Cell::new(false) }
    }

    pub fn of_file(&self, path: &Path, stat: Stat) -> io::Result<String> {
        if stat.length < LARGE || stat.ambiguous_for() > LONGEST_WAIT || path.to_str().is_none() {
            return digest::of_file(path);
        }
        let known = self.known.get_or_init(|| self.state.read(FILE).unwrap_or_default());
        if let Some((_, digest)) = known.borrow().get(path).filter(|(same, _)| *same == stat) {
            return Ok(digest.clone());
        }
        // From then on, no write can leave the file with the `stat` that we store.
        thread::sleep(stat.ambiguous_for());
        trace!("reading {}", path.display());
        let digest = digest::of_file(path)?;
        known.borrow_mut().insert(path.to_owned(), (stat, digest.clone()));
        self.has_news.set(true);
        Ok(digest)
    }

    /// Failing to store them only costs another read.
    pub fn store(&self) {
        if let Some(known) = self.known.get().filter(|_| self.has_news.take()) {
            known.borrow_mut().retain(|path, (stat, _)| Stat::at(path) == Some(*stat));
            let _ = self.state.write(FILE, known);
        }
    }
}

impl Drop for Digests {
    fn drop(&mut self) {
        self.store();
    }
}
