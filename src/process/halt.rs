//! The reasons to drop everything: a signal, the end of a hook's time, and a cancelled run ahead.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error, serde::Deserialize, serde::Serialize)]
pub enum Halt {
    #[error("checkrein was interrupted")]
    Interrupted,
    #[error("the hook's 55 minutes ran out")]
    OutOfTime,
}

static IS_CANCELLED: AtomicBool = AtomicBool::new(false);
static DEADLINE: OnceLock<Instant> = OnceLock::new();

/// Handlers are installed at the first look, so a hook that starts nothing pays nothing.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(|| {
    use signal_hook::consts;
    let received = Arc::default();
    for signal in [
        consts::SIGINT,
        consts::SIGTERM,
        #[cfg(unix)]
        consts::SIGHUP,
        #[cfg(unix)]
        consts::SIGQUIT,
    ] {
        signal_hook::flag::register_usize(signal, Arc::clone(&received), signal as usize)
            .expect("these signals can be handled");
    }
    received
});

pub fn set_deadline(deadline: Instant) {
    DEADLINE.get_or_init(|| deadline);
}

/// From now on, it is as if a signal had come.
pub fn cancel() {
    IS_CANCELLED.store(true, Ordering::Relaxed);
}

pub(super) fn signal() -> Option<i32> {
    Some(SIGNAL.load(Ordering::Relaxed) as i32).filter(|&signal| signal != 0)
}

/// Whether a signal came while we were running or waiting for something.
pub fn interrupted() -> bool {
    IS_CANCELLED.load(Ordering::Relaxed) || (LazyLock::get(&SIGNAL).is_some() && signal().is_some())
}

pub fn halted() -> Option<Halt> {
    if signal().is_some() || interrupted() {
        return Some(Halt::Interrupted);
    }
    DEADLINE.get().is_some_and(|deadline| Instant::now() >= *deadline).then_some(Halt::OutOfTime)
}
