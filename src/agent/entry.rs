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

const IF_INSTALLED: &str = "if command -v checkrein >/dev/null 2>&1; then";
const NOT_INSTALLED: &str = "checkrein is not installed, so the agent hooks of this repository are off. \
    To turn them on, install checkrein as its README says (such as with cargo install --locked --path . in a clone of it) and start a new session.";

/// Starts an entry that asks the repository's script for the binary.
const PINNED: &str = ": checkrein init --install;";
/// Ends the agent's name in the entry that wakes it. A version that does not know this does nothing.
pub const WAKE: &str = "-wake";
pub const INSTALL_SCRIPT: &str = ".checkrein/hook.sh";

pub struct Registration {
    /// From the checkout's root.
    pub file: &'static str,
    pub layout: Layout,
    /// What the agent cannot read in that file.
    pub refuses: &'static [Extension],
    pub entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Handlers stand in groups, under `hooks` and their event.
    Grouped,
    /// The same, with the events at the top of the file.
    Unwrapped,
    /// Handlers stand directly under their event, in a file with `"version": 1`.
    Flat,
    /// The whole file is ours: this source, and the part that all plugins share.
    Plugin { agent: &'static str, source: &'static str },
}

pub struct Entry {
    pub event: &'static str,
    pub matcher: Option<&'static str>,
    pub purpose: Purpose,
    pub call: Call,
    pub fields: Fields,
}

pub enum Field {
    Fixed(Value),
    Posix,
    PowerShell,
    /// One text for both shells, for an agent that has no key for each system.
    BothShells,
}

/// Where an entry looks for the binary.
#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    Path,
    /// Also among the project's own packages.
    Project,
    /// Through the script that `init --install` writes.
    Pinned,
}

/// To `sh` this is a command that fails in silence. To PowerShell it keeps a payload that is piped
/// in, as Cursor's is, in the variable `${#}`, and opens a comment that `#>` closes.
const HIDE_FROM_POWERSHELL: &str = "Set-Variable `# <#` 2>/dev/null; ";

/// How an entry calls checkrein. Without the binary it does nothing, because some agents take a
/// failing hook for a denial, or loop on it.
pub struct Call {
    agent: String,
    /// Where the agent takes the notice that the binary is missing. None is given at a compaction.
    notice_key: Option<&'static str>,
}

impl Call {
    pub fn new(agent: &str, notice_key: Option<&'static str>) -> Self {
        Self { agent: agent.to_owned(), notice_key }
    }

    fn notice(&self) -> Option<String> {
        self.notice_key.map(|key| format!("{{\"{key}\":\"{NOT_INSTALLED}\"}}"))
    }

    pub fn render(&self, field: &Field, lookup: Lookup) -> Value {
        match field {
            Field::Fixed(value) => value.clone(),
            Field::Posix => self.for_posix(lookup).into(),
            Field::PowerShell => {
                self.powershell(&self.powershell_call(), "[Console]::In.ReadToEnd()").into()
            }
            Field::BothShells => {
                let own = self.powershell_call();
                let call = format!("if (${{#}}) {{ ${{#}} | {own} }} else {{ {own} }}");
                let payload = "$(if (${#}) { ${#} } else { [Console]::In.ReadToEnd() })";
                let (posix, powershell) = (self.for_posix(lookup), self.powershell(&call, payload));
                format!("{HIDE_FROM_POWERSHELL}{posix}; exit #>; {powershell}").into()
            }
        }
    }

    /// Only built-in commands run before the binary, so that no process is added to every hook.
    pub fn for_posix(&self, lookup: Lookup) -> String {
        let arguments = format!("hook --agent {}", self.agent);
        // Claude Code runs hooks where its shell is, which may be in a stranger's repository.
        let start = if self.agent.starts_with("claude") {
            "cd \"${CLAUDE_PROJECT_DIR:-.}\" || exit 0; "
        } else {
            ""
        };
        let to_root =
            format!("{start}until test -e .git || test . -ef ..; do cd -P .. || break; done;");
        let in_project = (lookup == Lookup::Project).then(|| format!(
            " {to_root} for own in node_modules/.bin .venv/bin; do if test -x $own/checkrein; then export CHECKREIN_FOLDER=$own; exec $own/checkrein {arguments}; fi; done;"
        ));
        let notice = self.notice().map(|notice| {
            format!(
                " read -r payload; case $payload in *'\"compact\"'*) ;; *) echo '{notice}' ;; esac;"
            )
        });
        let otherwise: String = in_project.into_iter().chain(notice).collect();
        let otherwise = if otherwise.is_empty() { otherwise } else { format!(" else{otherwise}") };
        let on_path = format!("{IF_INSTALLED} exec checkrein {arguments};{otherwise} fi");
        if lookup != Lookup::Pinned {
            return on_path;
        }
        let (agent, key) = (&self.agent, self.notice_key.unwrap_or("''"));
        format!(
            "{PINNED} {to_root} if test -f {INSTALL_SCRIPT}; then set -- {agent} {key}; . ./{INSTALL_SCRIPT}; fi; {on_path}"
        )
    }

    /// npm also installs a `.ps1` shim, which an execution policy can refuse.
    fn powershell_call(&self) -> String {
        let agent = &self.agent;
        format!("& @(Get-Command checkrein -CommandType Application)[0] hook --agent {agent}")
    }

    /// It has no double quotes, which Windows launchers drop. Without the `exit`, its status would
    /// be that of the failed search for the binary.
    fn powershell(&self, call: &str, payload: &str) -> String {
        let otherwise = self.notice().map_or(String::new(), |notice| {
            let notice = notice.replace('"', "'+[char]34+'");
            format!(" elseif ({payload} -notmatch 'source.: ?.compact') {{ echo ('{notice}') }}")
        });
        let search = "Get-Command checkrein -CommandType Application -ErrorAction SilentlyContinue";
        format!("if ({search}) {{ {call} }}{otherwise}; exit 0")
    }
}

/// Whether `init` wrote this command, as opposed to a user who wrapped ours in their own.
pub fn is_ours(command: &str) -> bool {
    let posix = command.trim_start_matches(HIDE_FROM_POWERSHELL);
    posix.starts_with(&format!("{IF_INSTALLED} exec checkrein hook --agent ")) || is_pinned(posix)
}

pub fn is_pinned(command: &str) -> bool {
    command.trim_start_matches(HIDE_FROM_POWERSHELL).starts_with(PINNED)
}

pub fn timeout_seconds(purpose: Purpose) -> u32 {
    if purpose == Purpose::End { END_SECONDS } else { TIMEOUT_SECONDS }
}

pub fn fixed(value: impl Into<Value>) -> Field {
    Field::Fixed(value.into())
}

/// An entry for each trigger. The first is the session's start, where `notice_key` tells the user
/// that the binary is missing.
pub fn entries(
    (agent, notice_key): (&'static str, &'static str),
    triggers: &[Trigger],
    fields: impl Fn(Trigger) -> Fields,
) -> Vec<Entry> {
    let entry = |(at, &(event, matcher, purpose)): (usize, &Trigger)| {
        let name = [agent, if purpose == Purpose::Wake { WAKE } else { "" }].concat();
        let call = Call::new(&name, (at == 0).then_some(notice_key));
        Entry { event, matcher, purpose, call, fields: fields((event, matcher, purpose)) }
    };
    triggers.iter().enumerate().map(entry).collect()
}

/// The fields of Claude Code's handlers, which Codex shares but for `windows_key`.
pub fn with_status((event, _, purpose): Trigger, windows_key: &'static str) -> Fields {
    let status = match purpose {
        Purpose::BeforeEdit | Purpose::AfterTool => "checking the edit",
        Purpose::BeforeRead => "checking the file",
        Purpose::Core if event == "PreToolUse" => "checking the command",
        Purpose::Core | Purpose::Prompt if !event.ends_with("Stop") => "setting up",
        _ => "checking the changes",
    };
    let mut fields = vec![
        ("type", fixed("command")),
        ("command", Field::Posix),
        ("timeout", fixed(timeout_seconds(purpose))),
        ("statusMessage", fixed(format!("checkrein: {status}"))),
        (windows_key, Field::PowerShell),
    ];
    if purpose == Purpose::Wake {
        fields.push(("asyncRewake", fixed(true)));
        fields.push(("rewakeSummary", fixed("checkrein: a check has failed")));
    }
    fields
}

pub fn in_milliseconds((.., purpose): Trigger) -> Fields {
    let timeout = ("timeout", fixed(timeout_seconds(purpose) * 1000));
    vec![("type", fixed("command")), ("command", Field::BothShells), timeout]
}

/// An event, the tools that it is wanted for, and why.
pub type Trigger = (&'static str, Option<&'static str>, Purpose);

/// A handler's fields, in order.
pub type Fields = Vec<(&'static str, Field)>;
