//! GitHub Copilot CLI. It has payloads of its own, and Claude-like ones for Claude's entries.

use serde_json::Value;

use super::adapter::{first_switch, user_folder};
use super::entry::{self, Field, Layout, fixed};
use super::payload::{Decoded, Payload, ToolNames};
use super::syntax::Extension;
use super::{Agent, PayloadError, reply};
use crate::checkout::Checkout;
use crate::hook::Purpose::{AfterTool, BeforeEdit, Core, End, Finish, Prompt};
use crate::hook::{Abilities, Kind, Reply, Stop, StopForm};
use crate::shell::Dialect;

const SETTINGS: &str = ".github/hooks/checkrein.json";

pub static COPILOT: Agent = Agent {
    name: "copilot",
    title: "Copilot CLI",
    trust_step: "In Copilot CLI, trust this folder (headless: GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true).",
    project_variables: &["COPILOT_PROJECT_DIR", "CLAUDE_PROJECT_DIR"],
    borrows: &["claude"],
    abilities: Abilities { asks: true, hears_before_tools: true, ..Abilities::NONE },
    triggers: &[
        ("sessionStart", None, Core),
        ("preToolUse", Some("bash|powershell"), Core),
        ("agentStop", None, Core),
        ("userPromptSubmitted", None, Prompt),
        ("preToolUse", Some("edit|create|apply_patch"), BeforeEdit),
        ("postToolUse", Some("edit|create|apply_patch|bash|powershell"), AfterTool),
        ("sessionEnd", None, End),
        ("preToolUse", Some("task_complete"), Finish),
    ],
    tools: ToolNames {
        shell: "bash",
        edit: "edit write create apply_patch",
        finish: "task_complete",
        dialect: Dialect::Posix,
    },
    file: SETTINGS,
    layout: Layout::Flat,
    refuses: Extension::ALL,
    notice_key: "additionalContext",
    fields: |(.., purpose)| {
        let (posix, powershell) = (("command", Field::Posix), ("powershell", Field::PowerShell));
        let timeout = ("timeoutSec", fixed(entry::timeout_seconds(purpose)));
        vec![("type", fixed("command")), posix, powershell, timeout]
    },
    switched_off,
    recognises,
    decode,
    encode,
    ..Agent::PLAIN
};

fn recognises(payload: &Payload, _: Option<&str>) -> bool {
    // Claude Code and Codex name a transcript in every payload; Copilot only at a stop.
    let is_claude_like =
        payload.has("timestamp") && (!payload.has("transcript_path") || payload.has("stop_reason"));
    payload.has("sessionId") || (is_claude_like && !payload.has("permission_mode"))
}

fn decode(payload: &Payload, tools: &ToolNames) -> Decoded {
    let is_claude_like = payload.has("hook_event_name");
    let (tool, arguments) =
        if is_claude_like { ("tool_name", "tool_input") } else { ("toolName", "toolArgs") };
    let tool = payload.text(tool).unwrap_or_default().to_lowercase();
    Ok(match event_name(payload)? {
        "SessionStart" => Some(payload.session_start(true)),
        "PreToolUse" => payload.before_tool(tools, &tool, arguments),
        "PostToolUse" | "PostToolUseFailure" => payload.after_tool(tools, &tool, arguments),
        "UserPromptSubmit" => Some(payload.prompt()),
        "SessionEnd" => Some(Kind::SessionEnd),
        // It sends this for its subagents too, which share the main agent's checkout.
        "Stop" if payload.has("agentId") || payload.has("agent_id") => None,
        "Stop" => Some(Kind::Stop(payload.stop())),
        "SubagentStart" | "SubagentStop" | "CwdChanged" => None,
        _ => return Err(payload.unknown_event()),
    })
}

/// Copilot reads a denial and context at the top level in both of its formats.
fn encode(kind: &Kind, reply: Reply) -> Value {
    let notice = ("systemMessage", reply.for_user.clone());
    match kind {
        Kind::Command(..)
        | Kind::BeforeEdit(_)
        | Kind::BeforeRead(_)
        | Kind::Stop(Stop { form: StopForm::Tool, .. }) => reply::object([
            ("permissionDecision", reply::permission(&reply)),
            ("permissionDecisionReason", reply.refusal.or(reply.question)),
            ("additionalContext", reply.for_agent),
            notice,
        ]),
        Kind::Stop(_) => reply::claude_style("Stop", reply),
        _ => reply::object([("additionalContext", reply::context_with_notice(reply)), notice]),
    }
}

fn switched_off(checkout: &Checkout) -> Option<String> {
    let user = user_folder("COPILOT_HOME", ".copilot");
    let files =
        [checkout.root.join(SETTINGS), user.join("settings.json"), user.join("config.json")];
    files.into_iter().find_map(|file| first_switch("disableAllHooks", [file]))
}

/// Its own format names no event, so the fields must tell.
fn event_name(payload: &Payload) -> Result<&str, PayloadError> {
    let marks = [
        ("toolResult", "PostToolUse"),
        ("toolName", "PreToolUse"),
        ("stopReason", "Stop"),
        ("source", "SessionStart"),
        ("prompt", "UserPromptSubmit"),
        ("reason", "SessionEnd"),
    ];
    let inferred =
        || marks.into_iter().find(|(field, _)| payload.has(field)).map(|(_, event)| event);
    payload.event_name().or_else(|error| inferred().ok_or(error))
}
