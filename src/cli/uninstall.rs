//! `checkrein uninstall`.

use anyhow::Result;

use super::output::{self, GOOD, QUIET, status};
use crate::config::FILE_NAME;
use crate::init;

pub fn run() -> Result<bool> {
    let (checkout, _) = super::here()?;
    let removed = init::uninstall(&checkout)?;
    for what in &removed {
        status!(GOOD, "removed", "{what}");
    }
    if removed.is_empty() {
        output::line("There was nothing of checkrein's to remove.");
    }
    if checkout.root.join(FILE_NAME).exists() {
        status!(QUIET, "kept", "{FILE_NAME}, which is yours to delete");
    }
    Ok(true)
}
