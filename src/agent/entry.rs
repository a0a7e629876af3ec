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

/// To `sh` this is a command that fails in silence. To PowerShell it keeps a payload that is piped
/// in, as Cursor's is, in the variable `${#}`, and opens a comment that `#>` closes.
const HIDE_FROM_POWERSHELL: &str = "Set-Variable `# <#` 2>/dev/null; ";

/// How an entry calls checkrein. Without the binary it does nothing, because some agents take a
/// failing hook for a denial, or loop on it.
pub struct Call {
    agent: &'static str,
    /// Where the agent takes the notice that the binary is missing. None is given at a compaction.
    notice_key: Option<&'static str>,
}

impl Call {
    pub fn plain(agent: &'static str) -> Self {
        Self { agent, notice_key: None }
    }

    pub fn at_start(agent: &'static str, notice_key: &'static str) -> Self {
        Self { agent, notice_key: Some(notice_key) }
    }

    fn notice(&self) -> Option<String> {
        self.notice_key.map(|key| format!("{{\"{key}\":\"{NOT_INSTALLED}\"}}"))
    }

    pub fn for_posix(&self) -> String {
        let otherwise = self.notice().map(|notice| format!(" else read -r payload; case $payload in *'\"compact\"'*) ;; *) echo '{notice}' ;; esac;"));
        format!(
            "{IF_INSTALLED} exec checkrein hook --agent {};{} fi",
            self.agent,
            otherwise.unwrap_or_default()
        )
    }

    pub fn for_powershell(&self) -> String {
        self.powershell(
            &format!("checkrein hook --agent {}", self.agent),
            "[Console]::In.ReadToEnd()",
        )
    }

    /// One text for both shells, for an agent that has no key for each system.
    pub fn for_both_shells(&self) -> String {
        let call = format!(
            "if (${{#}}) {{ ${{#}} | checkrein hook --agent {0} }} else {{ checkrein hook --agent {0} }}",
            self.agent
        );
        let powershell =
            self.powershell(&call, "$(if (${#}) { ${#} } else { [Console]::In.ReadToEnd() })");
        format!("{HIDE_FROM_POWERSHELL}{}; exit #>; {powershell}", self.for_posix())
    }

    /// It has no double quotes, which Windows launchers drop. Without the `exit`, its status would
    /// be that of the failed search for the binary.
    fn powershell(&self, call: &str, payload: &str) -> String {
        let otherwise = self.notice().map(|notice| {
            format!(
                " elseif ({payload} -notmatch 'source.: ?.compact') {{ echo ('{}') }}",
                notice.replace('"', "'+[char]34+'")
            )
        });
        format!(
            "if (Get-Command checkrein -ErrorAction SilentlyContinue) {{ {call} }}{}; exit 0",
            otherwise.unwrap_or_default()
        )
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
        let fields = vec![
            ("type", "command".into()),
            ("command", call.for_posix().into()),
            ("timeout", timeout_seconds(purpose).into()),
            ("statusMessage", status.into()),
            (windows_key, call.for_powershell().into()),
        ];
        Self { event, matcher, purpose, fields }
    }
}

/// An event, the tools that it is wanted for, and why.
pub type Trigger = (&'static str, Option<&'static str>, Purpose);
