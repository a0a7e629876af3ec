//! Claude Code, whose protocol most other agents follow.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::entry::{self, Layout};
use super::payload::ToolNames;
use super::syntax::Extension;
use super::{Agent, Payload, PayloadError, Registration};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::Purpose::{self, AfterTool, BeforeEdit, Core, End, Finish};
use crate::hook::{Abilities, Event, Kind, Reply, Stop, StopForm};
use crate::shell::Dialect;
use crate::shell::options::listed;

const SETTINGS: &str = ".claude/settings.json";
const PERSONAL_SETTINGS: &str = ".claude/settings.local.json";
const TOOLS: ToolNames = ToolNames {
    shell: "Bash Monitor",
    edit: "Edit Write NotebookEdit",
    finish: "StructuredOutput",
    dialect: Dialect::Posix,
};

/// The hook sees for itself whether a shell command only reads.
const READING_TOOLS: &str =
    "Read Grep Glob LSP WebFetch WebSearch ToolSearch TodoWrite AskUserQuestion Bash";

pub struct Claude;

impl Agent for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        let prompt = payload.text("prompt").unwrap_or_default();
        let kind = match (payload.event_name()?, payload.text("tool_name")) {
            ("UserPromptSubmit", _) if prompt.trim_start().starts_with("<task-notification>") => {
                None
            }
            // `cwd` is where the shell ends up. `new_cwd` may be a folder that it was sent back from.
            ("CwdChanged", _) => Some(Kind::FolderChanged),
            ("PostToolUse", Some("EnterWorktree")) => Some(Kind::WorktreeEntered),
            ("PostToolUse", Some("Monitor")) => None,
            ("Stop", _) => Some(Kind::Stop(Stop {
                has_running_subagents: has_running_subagents(payload),
                ..payload.stop()
            })),
            _ => return decode_alike(payload, &TOOLS),
        };
        Ok(payload.event("session_id", kind))
    }

    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        encode(kind, reply)
    }

    fn registration(&self) -> Option<Registration> {
        let triggers = [
            ("SessionStart", None, Core),
            ("UserPromptSubmit", None, Core),
            ("CwdChanged", None, Core),
            ("PreToolUse", Some("Bash|Monitor|PowerShell"), Core),
            ("PostToolUse", Some("EnterWorktree"), Core),
            ("SubagentStart", None, Core),
            ("SubagentStop", None, Core),
            ("Stop", None, Core),
            ("PreToolUse", Some("Edit|Write|NotebookEdit"), BeforeEdit),
            ("PostToolUse", Some("Edit|Write|NotebookEdit|Bash|PowerShell"), AfterTool),
            ("PostToolUseFailure", Some("Bash|PowerShell"), AfterTool),
            ("SessionEnd", None, End),
            ("PreToolUse", Some("StructuredOutput|task_complete"), Finish),
            ("Stop", None, Purpose::Wake),
            ("PreToolUse", Some("Read|Grep"), Purpose::BeforeRead),
        ];
        // Copilot runs these entries too, and on Windows it takes the `powershell` key.
        let fields = |trigger| entry::with_status(trigger, "powershell");
        Some(Registration {
            file: SETTINGS,
            layout: Layout::Grouped,
            refuses: &[Extension::Comment, Extension::TrailingComma],
            entries: entry::entries((self.name(), "systemMessage"), &triggers, fields),
        })
    }

    fn personal_file(&self) -> Option<&'static str> {
        Some(PERSONAL_SETTINGS)
    }

    fn trust_step(&self) -> &'static str {
        "Start Claude Code at the repository's root: started in a subfolder, it loads no hooks."
    }

    fn diagnose(&self, checkout: &Checkout) -> Vec<Diagnosis> {
        let user = super::user_folder("CLAUDE_CONFIG_DIR", ".claude");
        let managed = managed_files(&user);
        let own = [
            checkout.root.join(PERSONAL_SETTINGS),
            checkout.root.join(SETTINGS),
            user.join("settings.json"),
        ];
        let mut found =
            super::switched_off(self, "disableAllHooks", managed.iter().cloned().chain(own));
        let only_managed = super::switched_off(self, "allowManagedHooksOnly", managed);
        found.extend(only_managed.into_iter().map(|diagnosis| Diagnosis {
            message: diagnosis.message + ", so this project's hooks are ignored",
            remedy: Some(format!(
                "Ask your administrator to copy the entries of {SETTINGS} there."
            )),
            ..diagnosis
        }));
        found
    }

    fn can_be_woken(&self, checkout: &Checkout) -> bool {
        let has = |name, value| std::env::var(name).is_ok_and(|it| it == value);
        let has_entry = |it: Registration| {
            it.read(&checkout.root).is_ok_and(|it| it.missing_events(Purpose::Wake).is_empty())
        };
        has("CLAUDE_CODE_SESSION_ATTENDED", "1")
            && has("CLAUDE_CODE_ENTRYPOINT", "cli")
            && super::places_of(self).any(has_entry)
    }

    fn has_only_read(&self, payload: &Payload) -> bool {
        let tools = payload
            .text("transcript_path")
            .and_then(|file| super::transcript::tools_of_last_turn(Path::new(file)));
        tools.is_some_and(|tools| tools.iter().all(|tool| listed(READING_TOOLS, tool)))
    }

    fn project_variables(&self) -> &'static [&'static str] {
        &["CLAUDE_PROJECT_DIR"]
    }

    fn shell_file_variable(&self) -> Option<&'static str> {
        Some("CLAUDE_ENV_FILE")
    }

    fn abilities(&self, _: &Payload) -> Abilities {
        Abilities {
            blocks_prompts: true,
            asks: true,
            hears_before_tools: true,
            can_be_watched: cfg!(unix),
            ..Abilities::default()
        }
    }
}

/// An administrator's settings, the strongest first.
fn managed_files(user_folder: &Path) -> Vec<PathBuf> {
    let folder = Path::new(match std::env::consts::OS {
        "macos" => "/Library/Application Support/ClaudeCode",
        "windows" => r"C:\Program Files\ClaudeCode",
        _ => "/etc/claude-code",
    });
    let entries = std::fs::read_dir(folder.join("managed-settings.d")).into_iter().flatten();
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.sort_by(|a, b| b.cmp(a));
    files.insert(0, user_folder.join("remote-settings.json"));
    files.push(folder.join("managed-settings.json"));
    files
}

/// For any agent that has Claude Code's events, and tools of its own.
pub(super) fn decode_alike(
    payload: &Payload,
    tools: &ToolNames,
) -> Result<Option<Event>, PayloadError> {
    let tool = payload.text("tool_name").unwrap_or_default();
    let subagent = payload.text("agent_id").unwrap_or_default().to_owned();
    let kind = match payload.event_name()? {
        "SessionStart" => Some(payload.session_start(true)),
        "UserPromptSubmit" => Some(payload.prompt()),
        "PreToolUse" => payload.before_tool(tools, tool, "tool_input"),
        "PostToolUse" => payload.after_tool(tools, tool, "tool_input"),
        "PostToolUseFailure" => payload
            .after_tool(tools, tool, "tool_input")
            .filter(|it| matches!(it, Kind::AfterCommand { .. })),
        "SubagentStart" => Some(Kind::SubagentStart(subagent)),
        "SubagentStop" => Some(Kind::Stop(Stop { subagent: Some(subagent), ..payload.stop() })),
        "Stop" => Some(Kind::Stop(payload.stop())),
        "SessionEnd" => Some(Kind::SessionEnd),
        _ => return Err(payload.unknown_event()),
    };
    Ok(payload.event("session_id", kind))
}

pub(super) fn encode(kind: &Kind, reply: Reply) -> Value {
    let event = match kind {
        Kind::SessionStart { .. } => "SessionStart",
        Kind::Prompt(_) => "UserPromptSubmit",
        Kind::FolderChanged => "CwdChanged",
        Kind::AfterCommand { has_failed: true, .. } => "PostToolUseFailure",
        Kind::WorktreeEntered | Kind::AfterEdit(_) | Kind::AfterCommand { .. } => "PostToolUse",
        Kind::SessionEnd => "SessionEnd",
        Kind::SubagentStart(_) => "SubagentStart",
        Kind::Command(..) | Kind::BeforeEdit(_) | Kind::BeforeRead(_) => "PreToolUse",
        Kind::Stop(Stop { form: StopForm::Tool, .. }) => "PreToolUse",
        Kind::Stop(_) => "Stop",
    };
    super::claude_style_reply(event, reply)
}

/// A background shell, such as a dev server, is no reason to wait.
fn has_running_subagents(payload: &Payload) -> bool {
    let mut tasks = payload.get("background_tasks").as_array().into_iter().flatten();
    tasks.any(|task| {
        (task["type"] == "subagent" || task["type"] == "workflow") && task["status"] == "running"
    })
}
