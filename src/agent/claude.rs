//! Claude Code, whose protocol most other agents follow.

use std::path::{Path, PathBuf};

use super::adapter::{first_switch, user_folder};
use super::payload::{Decoded, Payload, ToolNames};
use super::syntax::Extension;
use super::{Agent, Registration, entry};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::Purpose::{self, AfterTool, BeforeEdit, Core, End, Finish};
use crate::hook::{Abilities, Kind, Stop};
use crate::shell::Dialect;
use crate::shell::options::listed;

const SETTINGS: &str = ".claude/settings.json";
const PERSONAL_SETTINGS: &str = ".claude/settings.local.json";

/// The hook sees for itself whether a shell command only reads.
const READING_TOOLS: &str =
    "Read Grep Glob LSP WebFetch WebSearch ToolSearch TodoWrite AskUserQuestion Bash";

pub static CLAUDE: Agent = Agent {
    name: "claude",
    title: "Claude Code",
    trust_step: "Start Claude Code at the repository's root: started in a subfolder, it loads no hooks.",
    project_variables: &["CLAUDE_PROJECT_DIR"],
    shell_file_variable: Some("CLAUDE_ENV_FILE"),
    personal_file: Some(PERSONAL_SETTINGS),
    abilities: Abilities {
        blocks_prompts: true,
        asks: true,
        hears_before_tools: true,
        can_be_watched: cfg!(unix),
        ..Abilities::NONE
    },
    triggers: &[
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
    ],
    tools: ToolNames {
        shell: "Bash Monitor",
        edit: "Edit Write NotebookEdit",
        finish: "StructuredOutput",
        dialect: Dialect::Posix,
    },
    file: SETTINGS,
    refuses: &[Extension::Comment, Extension::TrailingComma],
    // Copilot runs these entries too, and on Windows it takes the `powershell` key.
    fields: |trigger| entry::with_status(trigger, "powershell"),
    switched_off,
    decode,
    diagnose,
    can_be_woken,
    has_only_read,
    ..Agent::PLAIN
};

fn decode(payload: &Payload, tools: &ToolNames) -> Decoded {
    let prompt = payload.text("prompt").unwrap_or_default();
    let has_running_subagents = has_running_subagents(payload);
    Ok(match (payload.event_name()?, payload.text("tool_name")) {
        ("UserPromptSubmit", _) if prompt.trim_start().starts_with("<task-notification>") => None,
        // `cwd` is where the shell ends up. `new_cwd` may be a folder that it was sent back from.
        ("CwdChanged", _) => Some(Kind::FolderChanged),
        ("PostToolUse", Some("EnterWorktree")) => Some(Kind::WorktreeEntered),
        ("PostToolUse", Some("Monitor")) => None,
        ("Stop", _) => Some(Kind::Stop(Stop { has_running_subagents, ..payload.stop() })),
        _ => return payload.like_claude(tools),
    })
}

fn switched_off(checkout: &Checkout) -> Option<String> {
    let user = user_folder("CLAUDE_CONFIG_DIR", ".claude");
    let own = [PERSONAL_SETTINGS, SETTINGS].map(|file| checkout.root.join(file));
    let files = managed_files().into_iter().chain(own).chain([user.join("settings.json")]);
    first_switch("disableAllHooks", files)
}

fn diagnose(_: &Checkout) -> Vec<Diagnosis> {
    let problem = first_switch("allowManagedHooksOnly", managed_files());
    let problem = problem.map(|it| it + ", so this project's hooks are ignored");
    let remedy = format!("Ask your administrator to copy the entries of {SETTINGS} there.");
    Vec::from_iter(problem.map(|it| Diagnosis::error("claude", it, remedy)))
}

fn can_be_woken(checkout: &Checkout) -> bool {
    let has = |name, value| std::env::var(name).is_ok_and(|it| it == value);
    let has_entry = |it: Registration| {
        it.read(&checkout.root).is_ok_and(|it| it.missing_events(Purpose::Wake).is_empty())
    };
    has("CLAUDE_CODE_SESSION_ATTENDED", "1")
        && has("CLAUDE_CODE_ENTRYPOINT", "cli")
        && CLAUDE.places().any(has_entry)
}

fn has_only_read(payload: &Payload) -> bool {
    let file = payload.text("transcript_path").map(Path::new);
    let tools = file.and_then(super::transcript::tools_of_last_turn);
    tools.is_some_and(|tools| tools.iter().all(|tool| listed(READING_TOOLS, tool)))
}

/// An administrator's settings, the strongest first.
fn managed_files() -> Vec<PathBuf> {
    let folder = Path::new(match std::env::consts::OS {
        "macos" => "/Library/Application Support/ClaudeCode",
        "windows" => r"C:\Program Files\ClaudeCode",
        _ => "/etc/claude-code",
    });
    let entries = std::fs::read_dir(folder.join("managed-settings.d")).into_iter().flatten();
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.sort_by(|a, b| b.cmp(a));
    files.insert(0, user_folder("CLAUDE_CONFIG_DIR", ".claude").join("remote-settings.json"));
    files.push(folder.join("managed-settings.json"));
    files
}

/// A background shell, such as a dev server, is no reason to wait.
fn has_running_subagents(payload: &Payload) -> bool {
    let mut tasks = payload.get("background_tasks").as_array().into_iter().flatten();
    tasks.any(|task| {
        (task["type"] == "subagent" || task["type"] == "workflow") && task["status"] == "running"
    })
}
