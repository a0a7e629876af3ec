//! The file through which an agent finds our hooks: its settings, or a plugin.

use super::entry::Lookup;
use crate::hook::Purpose;

#[derive(Debug, thiserror::Error)]
#[error("{file} is left untouched: {cause}")]
pub struct HookFileError {
    pub(super) file: &'static str,
    pub cause: String,
}

pub trait HookFile {
    /// As it was read; `None` if there was no file.
    fn original(&self) -> Option<&str>;
    fn text(&self) -> String;
    /// Whether any event calls checkrein, even through an entry that no longer works.
    fn is_in_use(&self) -> bool;
    fn missing_events(&self, purpose: Purpose) -> Vec<&'static str>;
    /// Adds what is missing, and puts right what no longer works.
    fn register(&mut self, lookup: Lookup) -> Result<(), HookFileError>;
    /// Takes out what is ours. Returns whether there was any.
    fn unregister(&mut self) -> bool;
    /// Whether nothing is left that anyone could miss, not even a comment.
    fn is_bare(&self) -> bool;

    /// Why the agent would run no hook of this file, though we can read it.
    fn obstacle(&self) -> Option<String> {
        None
    }

    /// The commands of the hooks that are not ours.
    fn other_commands(&self) -> Vec<String> {
        Vec::new()
    }
}
