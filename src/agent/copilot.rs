//! GitHub Copilot CLI. It has payloads of its own, and Claude-like ones for Claude's entries.

use serde_json::Value;

use super::entry::{self, Field, Layout, fixed};
use super::payload::ToolNames;
use super::syntax::Extension;
use super::{Agent, Payload, PayloadError, Registration};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::Purpose::{AfterTool, BeforeEdit, Core, End, Finish, Prompt};
use crate::hook::{Abilities, Event, Kind, Reply, Stop, StopForm};
use crate::shell::Dialect;

const SETTINGS: &str = ".github/hooks/checkrein.json";
const TOOLS: ToolNames = ToolNames {
    shell: "bash",
    edit: "edit write create apply_patch",
    finish: "task_complete",
    dialect: Dialect::Posix,
};

pub struct Copilot;

impl Agent for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn recognises(&self, payload: &Payload, _: Option<&str>) -> bool {
        // Claude Code and Codex name a transcript in every payload; Copilot only at a stop.
        let is_claude_like = payload.has("timestamp")
            && (!payload.has("transcript_path") || payload.has("stop_reason"));
        payload.has("sessionId") || (is_claude_like && !payload.has("permission_mode"))
    }

    fn decode(&self, payload: &Payload) -> Result<Option<Event>, PayloadError> {
        let (session, tool, arguments) = match payload.has("hook_event_name") {
            true => ("session_id", "tool_name", "tool_input"),
            false => ("sessionId", "toolName", "toolArgs"),
        };
        let tool = payload.text(tool).unwrap_or_default().to_lowercase();
        let kind = match event_name(payload)? {
            "SessionStart" => Some(payload.session_start(true)),
            "PreToolUse" => payload.before_tool(&TOOLS, &tool, arguments),
            "PostToolUse" | "PostToolUseFailure" => payload.after_tool(&TOOLS, &tool, arguments),
            "UserPromptSubmit" => Some(payload.prompt()),
            "SessionEnd" => Some(Kind::SessionEnd),
            // It sends this for its subagents too, which share the main agent's checkout.
            "Stop" if payload.has("agentId") || payload.has("agent_id") => None,
            "Stop" => Some(Kind::Stop(payload.stop())),
            "SubagentStart" | "SubagentStop" | "CwdChanged" => None,
            _ => return Err(payload.unknown_event()),
        };
        Ok(payload.event(session, kind))
    }

    /// Copilot reads a denial and context at the top level in both of its formats.
    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        let notice = ("systemMessage", reply.for_user.clone().map(Value::from));
        match kind {
            Kind::Command(..)
            | Kind::BeforeEdit(_)
            | Kind::BeforeRead(_)
            | Kind::Stop(Stop { form: StopForm::Tool, .. }) => super::object([
                ("permissionDecision", super::permission(&reply)),
                ("permissionDecisionReason", reply.refusal.or(reply.question).map(Value::from)),
                ("additionalContext", reply.for_agent.map(Value::from)),
                notice,
            ]),
            Kind::Stop(_) => super::claude_style_reply("Stop", reply),
            _ => super::object([
                ("additionalContext", super::context_with_notice(reply).map(Value::from)),
                notice,
            ]),
        }
    }

    fn registration(&self) -> Option<Registration> {
        let triggers = [
            ("sessionStart", None, Core),
            ("preToolUse", Some("bash|powershell"), Core),
            ("agentStop", None, Core),
            ("userPromptSubmitted", None, Prompt),
            ("preToolUse", Some("edit|create|apply_patch"), BeforeEdit),
            ("postToolUse", Some("edit|create|apply_patch|bash|powershell"), AfterTool),
            ("sessionEnd", None, End),
            ("preToolUse", Some("task_complete"), Finish),
        ];
        let entries =
            entry::entries((self.name(), "additionalContext"), &triggers, |(.., purpose)| {
                vec![
                    ("type", fixed("command")),
                    ("command", Field::Posix),
                    ("powershell", Field::PowerShell),
                    ("timeoutSec", fixed(entry::timeout_seconds(purpose))),
                ]
            });
        Some(Registration {
            file: SETTINGS,
            layout: Layout::Flat,
            refuses: Extension::ALL,
            entries,
        })
    }

    fn abilities(&self, _: &Payload) -> Abilities {
        Abilities { asks: true, hears_before_tools: true, ..Abilities::default() }
    }

    fn trust_step(&self) -> &'static str {
        "In Copilot CLI, trust this folder (headless: GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true)."
    }

    fn diagnose(&self, checkout: &Checkout) -> Vec<Diagnosis> {
        let user = super::user_folder("COPILOT_HOME", ".copilot");
        let files =
            [checkout.root.join(SETTINGS), user.join("settings.json"), user.join("config.json")];
        files
            .into_iter()
            .flat_map(|file| super::switched_off(self, "disableAllHooks", [file]))
            .collect()
    }

    fn project_variables(&self) -> &'static [&'static str] {
        &["COPILOT_PROJECT_DIR", "CLAUDE_PROJECT_DIR"]
    }

    fn borrows(&self) -> &'static [&'static str] {
        &["claude"]
    }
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
