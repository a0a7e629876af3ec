//! The entries that `init` writes into an agent's settings.
//!
//! Their text is frozen: Codex withdraws its user's approval of an entry at any change to it.

use serde_json::Value;

use super::syntax::Extension;

/// Longer than the hook's own 55 minutes, so that it can report before the agent gives up on it.
pub const TIMEOUT_SECONDS: u32 = 3600;
pub const SETTING_UP: &str = "checkrein: setting up";
pub const CHECKING_COMMAND: &str = "checkrein: checking the command";
pub const CHECKING_CHANGES: &str = "checkrein: checking the changes";

const IF_INSTALLED: &str = "if command -v checkrein >/dev/null 2>&1; then";
const NOT_INSTALLED: &str = "checkrein is not installed, so the agent hooks of this repository are off. \
    To turn them on, install checkrein as its README says (such as with cargo install --locked --path . in a clone of it) and start a new session.";

pub struct Registration {
    /// From the checkout's root.
    pub file: &'static str,
    /// Handlers stand directly under their event, in a file with `"version": 1`.
    pub is_flat: bool,
    /// What the agent cannot read in that file.
    pub refuses: &'static [Extension],
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub event: &'static str,
    pub matcher: Option<&'static str>,
    /// The handler's fields, in order.
    pub fields: Vec<(&'static str, Value)>,
}

/// Does nothing without the binary: some agents take a failing hook for a denial, or loop on it.
pub fn command(agent: &str) -> String {
    format!("{IF_INSTALLED} exec checkrein hook --agent {agent}; fi")
}

/// Without the binary it says so under the key `notice_key`, except at a compaction.
pub fn start_command(agent: &str, notice_key: &str) -> String {
    format!(
        "{IF_INSTALLED} exec checkrein hook --agent {agent}; else read -r payload; \
         case $payload in *'\"compact\"'*) ;; *) echo '{{\"{notice_key}\":\"{NOT_INSTALLED}\"}}' ;; esac; fi"
    )
}

/// Whether `init` wrote this command, as opposed to a user who wrapped ours in their own.
pub fn is_ours(command: &str) -> bool {
    command.starts_with(&format!("{IF_INSTALLED} exec checkrein hook --agent "))
}

impl Entry {
    /// An entry of Claude Code's shape, which Codex shares.
    pub fn with_status(
        event: &'static str,
        matcher: Option<&'static str>,
        command: String,
        status: &str,
    ) -> Self {
        let fields = vec![
            ("type", "command".into()),
            ("command", command.into()),
            ("timeout", TIMEOUT_SECONDS.into()),
            ("statusMessage", status.into()),
        ];
        Self { event, matcher, fields }
    }
}
