//! GitHub Copilot CLI. It has payloads of its own, and Claude-like ones for Claude's entries.

use serde_json::Value;

use super::entry::{self, Call, Entry};
use super::syntax::Extension;
use super::{Agent, Payload, PayloadError, Registration, claude};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::Purpose::{AfterTool, BeforeEdit, Core, End, Prompt};
use crate::hook::{Event, Kind, Reply};
use crate::shell::Dialect;

const SETTINGS: &str = ".github/hooks/checkrein.json";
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
        let tool = payload.text(tool).map(str::to_lowercase);
        let kind = match event_name(payload)? {
            "SessionStart" => Some(payload.session_start(true)),
            "PreToolUse" => {
                let command = format!("{arguments}.command");
                match tool.as_deref() {
                    Some("bash") => payload.command(&command, Dialect::Posix),
                    Some("powershell") => payload.command(&command, Dialect::PowerShell),
                    Some("edit" | "write" | "create" | "apply_patch") => {
                        Some(Kind::BeforeEdit(payload.edited_files(arguments)))
                    }
                    _ => None,
                }
            }
            "PostToolUse" | "PostToolUseFailure" => match tool.as_deref() {
                Some("bash") => payload.after_command(arguments, Dialect::Posix),
                Some("powershell") => payload.after_command(arguments, Dialect::PowerShell),
                Some("edit" | "write" | "create" | "apply_patch") => {
                    Some(Kind::AfterEdit(payload.edited_files(arguments)))
                }
                _ => None,
            },
            "UserPromptSubmit" => Some(payload.prompt()),
            "SessionEnd" => Some(Kind::SessionEnd),
            // It sends this for its subagents too, which share the main agent's checkout.
            "Stop" if payload.has("agentId") || payload.has("agent_id") => None,
            "Stop" => Some(Kind::Stop(claude::stop(payload))),
            "SubagentStart" | "SubagentStop" | "CwdChanged" => None,
            _ => return Err(payload.unknown_event()),
        };
        Ok(payload.event(session, kind))
    }

    /// Copilot reads a denial and context at the top level in both of its formats.
    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        let notice = ("systemMessage", reply.for_user.clone().map(Value::from));
        match kind {
            Kind::Command(..) | Kind::BeforeEdit(_) => super::object([
                ("permissionDecision", reply.refusal.is_some().then(|| "deny".into())),
                ("permissionDecisionReason", reply.refusal.map(Value::from)),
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

    fn registration(&self) -> Registration {
        let entry = |(event, matcher, purpose), call: Call| {
            let fields = vec![
                ("type", "command".into()),
                ("command", call.for_posix().into()),
                ("powershell", call.for_powershell().into()),
                ("timeoutSec", entry::timeout_seconds(purpose).into()),
            ];
            Entry { event, matcher, purpose, fields }
        };
        let on = |trigger| entry(trigger, Call::plain(self.name()));
        let entries = vec![
            entry(("sessionStart", None, Core), Call::at_start(self.name(), "additionalContext")),
            on(("preToolUse", Some("bash|powershell"), Core)),
            on(("agentStop", None, Core)),
            on(("userPromptSubmitted", None, Prompt)),
            on(("preToolUse", Some("edit|create|apply_patch"), BeforeEdit)),
            on(("postToolUse", Some("edit|create|apply_patch|bash|powershell"), AfterTool)),
            on(("sessionEnd", None, End)),
        ];
        Registration { file: SETTINGS, is_flat: true, refuses: Extension::ALL, entries }
    }

    fn trust_step(&self) -> &'static str {
        "In Copilot CLI, trust this folder (headless: GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true)."
    }

    fn diagnose(&self, checkout: &Checkout) -> Vec<Diagnosis> {
        let user = super::user_folder("COPILOT_HOME", ".copilot");
        let files =
            [checkout.root.join(SETTINGS), user.join("settings.json"), user.join("config.json")];
        let disabled = files.iter().filter(|file| super::peek(file)["disableAllHooks"] == true);
        disabled.map(|file| super::all_hooks_disabled(self, file)).collect()
    }

    fn project_variables(&self) -> &'static [&'static str] {
        &["COPILOT_PROJECT_DIR", "CLAUDE_PROJECT_DIR"]
    }

    fn is_borrowed_call(&self, payload: &Payload, entry: Option<&str>) -> bool {
        payload.has("hook_event_name") && entry != Some(self.name())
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
