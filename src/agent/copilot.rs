//! GitHub Copilot CLI. It has payloads of its own, and Claude-like ones for Claude's entries.

use serde_json::Value;

use super::entry::{self, Entry, TIMEOUT_SECONDS};
use super::syntax::Extension;
use super::{Agent, Payload, PayloadError, Registration, claude};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::hook::{Event, Kind, Reply};
use crate::shell::Dialect;

const SETTINGS: &str = ".github/hooks/checkrein.json";
/// On Windows the POSIX command would fail, and a failing hook denies every command.
const POWERSHELL: &str =
    "if (Get-Command checkrein -ErrorAction SilentlyContinue) { checkrein hook --agent copilot }";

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
        let kind = match event_name(payload)? {
            "SessionStart" => Some(payload.session_start(true)),
            "PreToolUse" => {
                let command = format!("{arguments}.command");
                match payload.text(tool).map(str::to_lowercase).as_deref() {
                    Some("bash") => payload.command(&command, Dialect::Posix),
                    Some("powershell") => payload.command(&command, Dialect::PowerShell),
                    _ => None,
                }
            }
            // It sends this for its subagents too, which share the main agent's checkout.
            "Stop" if payload.has("agentId") || payload.has("agent_id") => None,
            "Stop" => Some(Kind::Stop(claude::stop(payload))),
            "PostToolUse" | "UserPromptSubmit" | "SubagentStart" | "SubagentStop"
            | "CwdChanged" => None,
            _ => return Err(payload.unknown_event()),
        };
        Ok(payload.event(session, kind))
    }

    /// Copilot reads a denial and context at the top level in both of its formats.
    fn encode(&self, kind: &Kind, reply: Reply) -> Value {
        let notice = ("systemMessage", reply.for_user.clone().map(Value::from));
        match kind {
            Kind::Command(..) => super::object([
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
        let on = |event, matcher, command: String| {
            let fields = vec![
                ("type", "command".into()),
                ("command", command.into()),
                ("powershell", POWERSHELL.into()),
                ("timeoutSec", TIMEOUT_SECONDS.into()),
            ];
            Entry { event, matcher, fields }
        };
        let entries = vec![
            on("sessionStart", None, entry::start_command(self.name(), "additionalContext")),
            on("preToolUse", Some("bash|powershell"), entry::command(self.name())),
            on("agentStop", None, entry::command(self.name())),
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
        let disabled = disabled.map(|file| super::all_hooks_disabled(self, file));
        let trust = Diagnosis::warning(
            "copilot",
            "Copilot CLI skips hooks, without a word, in an untrusted folder",
            self.trust_step(),
        );
        disabled.chain([trust]).collect()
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
    ];
    let inferred =
        || marks.into_iter().find(|(field, _)| payload.has(field)).map(|(_, event)| event);
    payload.event_name().or_else(|error| inferred().ok_or(error))
}
