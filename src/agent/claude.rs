//! Claude Code.

use serde_json::Value;

use super::entry::{CHECKING_CHANGES, CHECKING_COMMAND, CHECKING_EDIT, Call, Entry, SETTING_UP};
use super::syntax::Extension;
use super::{Agent, Payload, PayloadError, Registration};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::Purpose::{AfterTool, BeforeEdit, Core, End};
use crate::hook::{Event, Kind, Reply, Stop};
use crate::shell::Dialect;

const SETTINGS: &str = ".claude/settings.json";

pub struct Claude;

impl Agent for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    /// Its payloads are the ones that the others imitate, so it has no marks of its own.
    fn recognises(&self, _: &Payload, _: Option<&str>) -> bool {
        false
    }

    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        let subagent = payload.text("agent_id").unwrap_or_default().to_owned();
        let kind = match (payload.event_name()?, payload.text("tool_name")) {
            ("SessionStart", _) => Some(payload.session_start(true)),
            ("UserPromptSubmit", _) => {
                let prompt = payload.text("prompt").unwrap_or_default();
                (!prompt.trim_start().starts_with("<task-notification>"))
                    .then(|| Kind::Prompt(prompt.to_owned()))
            }
            // `cwd` is where the shell ends up. `new_cwd` may be a folder that it was sent back from.
            ("CwdChanged", _) => Some(Kind::FolderChanged),
            ("PostToolUse", Some("EnterWorktree")) => Some(Kind::WorktreeEntered),
            ("SubagentStart", _) => Some(Kind::SubagentStart(subagent)),
            ("PreToolUse", Some("Bash" | "Monitor")) => {
                payload.command("tool_input.command", Dialect::Posix)
            }
            ("PreToolUse", Some("PowerShell")) => {
                payload.command("tool_input.command", Dialect::PowerShell)
            }
            ("PreToolUse", Some("Edit" | "Write" | "NotebookEdit")) => {
                Some(Kind::BeforeEdit(payload.edited_files("tool_input")))
            }
            ("PostToolUse", Some("Edit" | "Write" | "NotebookEdit")) => {
                Some(Kind::AfterEdit(payload.edited_files("tool_input")))
            }
            ("PostToolUse" | "PostToolUseFailure", Some(tool @ ("Bash" | "PowerShell"))) => payload
                .after_command(
                    "tool_input",
                    if tool == "Bash" { Dialect::Posix } else { Dialect::PowerShell },
                ),
            ("PreToolUse" | "PostToolUse" | "PostToolUseFailure", _) => None,
            ("SessionEnd", _) => Some(Kind::SessionEnd),
            ("Stop", _) => Some(Kind::Stop(Stop {
                has_running_subagents: has_running_subagents(payload),
                ..stop(payload)
            })),
            // Here `background_tasks` lists the subagent itself, and its siblings.
            ("SubagentStop", _) => {
                Some(Kind::Stop(Stop { subagent: Some(subagent), ..stop(payload) }))
            }
            _ => return Err(payload.unknown_event()),
        };
        Ok(payload.event("session_id", kind))
    }

    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        super::claude_style_reply(event_name(kind), reply)
    }

    fn registration(&self) -> Registration {
        // Copilot runs these entries too, and on Windows it takes the `powershell` key.
        let on = |trigger, status| {
            Entry::with_status(trigger, Call::plain(self.name()), "powershell", status)
        };
        let start = Call::at_start(self.name(), "systemMessage");
        let entries = vec![
            Entry::with_status(("SessionStart", None, Core), start, "powershell", SETTING_UP),
            on(("UserPromptSubmit", None, Core), SETTING_UP),
            on(("CwdChanged", None, Core), SETTING_UP),
            on(("PreToolUse", Some("Bash|Monitor|PowerShell"), Core), CHECKING_COMMAND),
            on(("PostToolUse", Some("EnterWorktree"), Core), SETTING_UP),
            on(("SubagentStart", None, Core), SETTING_UP),
            on(("SubagentStop", None, Core), CHECKING_CHANGES),
            on(("Stop", None, Core), CHECKING_CHANGES),
            on(("PreToolUse", Some("Edit|Write|NotebookEdit"), BeforeEdit), CHECKING_EDIT),
            on(
                ("PostToolUse", Some("Edit|Write|NotebookEdit|Bash|PowerShell"), AfterTool),
                CHECKING_EDIT,
            ),
            on(("PostToolUseFailure", Some("Bash|PowerShell"), AfterTool), CHECKING_EDIT),
            on(("SessionEnd", None, End), CHECKING_CHANGES),
        ];
        Registration {
            file: SETTINGS,
            is_flat: false,
            refuses: &[Extension::Comment, Extension::TrailingComma],
            entries,
        }
    }

    fn trust_step(&self) -> &'static str {
        "Start Claude Code at the repository's root: started in a subfolder, it loads no hooks."
    }

    fn diagnose(&self, checkout: &Checkout) -> Vec<Diagnosis> {
        let files = [
            checkout.root.join(".claude/settings.local.json"),
            checkout.root.join(SETTINGS),
            super::user_folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json"),
        ];
        // The nearest file that has the key decides.
        let switch = files
            .iter()
            .find_map(|file| Some((file, super::peek(file)["disableAllHooks"].as_bool()?)));
        let disabled = switch
            .filter(|(_, is_off)| *is_off)
            .map(|(file, _)| super::all_hooks_disabled(self, file));
        disabled.into_iter().collect()
    }

    fn project_variables(&self) -> &'static [&'static str] {
        &["CLAUDE_PROJECT_DIR"]
    }

    fn shell_file_variable(&self) -> Option<&'static str> {
        Some("CLAUDE_ENV_FILE")
    }

    fn can_block_prompts(&self) -> bool {
        true
    }
}

pub(super) fn event_name(kind: &Kind) -> &'static str {
    match kind {
        Kind::SessionStart { .. } => "SessionStart",
        Kind::Prompt(_) => "UserPromptSubmit",
        Kind::FolderChanged => "CwdChanged",
        Kind::WorktreeEntered | Kind::AfterEdit(_) | Kind::AfterCommand(..) => "PostToolUse",
        Kind::SessionEnd => "SessionEnd",
        Kind::SubagentStart(_) => "SubagentStart",
        Kind::Command(..) | Kind::BeforeEdit(_) => "PreToolUse",
        Kind::Stop(_) => "Stop",
    }
}

pub(super) fn stop(payload: &Payload) -> Stop {
    Stop {
        in_plan_mode: payload.text("permission_mode") == Some("plan"),
        is_continuing: payload.is_true("stop_hook_active"),
        ..Stop::default()
    }
}

/// A background shell, such as a dev server, is no reason to wait.
fn has_running_subagents(payload: &Payload) -> bool {
    let mut tasks = payload.get("background_tasks").as_array().into_iter().flatten();
    tasks.any(|task| task["type"] == "subagent" && task["status"] == "running")
}
