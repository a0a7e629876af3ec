//! The entries that `init` writes into an agent's settings.
//!
//! Entries only grow: Codex withdraws its user's approval of one whose command, matcher, time or
//! place in its list changes.

use serde_json::Value;

use super::syntax::Extension;
use crate::hook::Purpose;

/// Longer than the hook's own 55 minutes, so that it can report before the agent gives up on it.
const TIMEOUT_SECONDS: u32 = 3600;
/// The most that Codex allows at a session's end.
const END_SECONDS: u32 = 3;

pub const SETTING_UP: &str = "checkrein: setting up";
pub const CHECKING_COMMAND: &str = "checkrein: checking the command";
pub const CHECKING_EDIT: &str = "checkrein: checking the edit";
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
    pub purpose: Purpose,
    /// The handler's fields, in order.
    pub fields: Vec<(&'static str, Value)>,
}

/// To `sh` this prints nothing. To PowerShell it opens a comment, which `#>` closes.
const HIDE_FROM_POWERSHELL: &str = "echo `# <#` >/dev/null; ";

/// How an entry calls checkrein. Without the binary it does nothing, because some agents take a
/// failing hook for a denial, or loop on it.
pub struct Call {
    pub posix: String,
    pub powershell: String,
}

impl Call {
    pub fn plain(agent: &str) -> Self {
        Self {
            posix: format!("{IF_INSTALLED} exec checkrein hook --agent {agent}; fi"),
            powershell: format!(
                "if (Get-Command checkrein -ErrorAction SilentlyContinue) {{ checkrein hook --agent {agent} }}"
            ),
        }
    }

    /// Without the binary it says so under the key `notice_key`, except at a compaction.
    pub fn at_start(agent: &str, notice_key: &str) -> Self {
        let notice = format!("echo '{{\"{notice_key}\":\"{NOT_INSTALLED}\"}}'");
        let spelled = notice.replace('"', "'+[char]34+'").replacen("echo '", "echo ('", 1) + ")";
        Self {
            posix: format!(
                "{IF_INSTALLED} exec checkrein hook --agent {agent}; else read -r payload; \
                 case $payload in *'\"compact\"'*) ;; *) {notice} ;; esac; fi"
            ),
            // Windows launchers drop double quotes, so this has none.
            powershell: format!(
                "{} elseif ([Console]::In.ReadToEnd() -notmatch 'source.: ?.compact') {{ {spelled} }}",
                Self::plain(agent).powershell
            ),
        }
    }

    /// One text for both shells, for an agent that has no key for each system.
    pub fn for_both_shells(&self) -> String {
        let Self { posix, powershell } = self;
        format!("{HIDE_FROM_POWERSHELL}{posix}; exit #> | Out-Null; {powershell}; exit 0")
    }

    /// PowerShell's exit status would otherwise be that of the failed search for the binary.
    pub fn for_powershell(&self) -> String {
        format!("{}; exit 0", self.powershell)
    }
}

/// Whether `init` wrote this command, as opposed to a user who wrapped ours in their own.
pub fn is_ours(command: &str) -> bool {
    let posix = command.trim_start_matches(HIDE_FROM_POWERSHELL);
    posix.starts_with(&format!("{IF_INSTALLED} exec checkrein hook --agent "))
}

pub fn timeout_seconds(purpose: Purpose) -> u32 {
    if purpose == Purpose::End { END_SECONDS } else { TIMEOUT_SECONDS }
}

impl Entry {
    /// An entry of Claude Code's shape, which Codex shares but for `windows_key`.
    pub fn with_status(
        (event, matcher, purpose): Trigger,
        call: Call,
        windows_key: &'static str,
        status: &str,
    ) -> Self {
        let powershell = call.for_powershell();
        let fields = vec![
            ("type", "command".into()),
            ("command", call.posix.into()),
            ("timeout", timeout_seconds(purpose).into()),
            ("statusMessage", status.into()),
            (windows_key, powershell.into()),
        ];
        Self { event, matcher, purpose, fields }
    }
}

/// An event, the tools that it is wanted for, and why.
pub type Trigger = (&'static str, Option<&'static str>, Purpose);
