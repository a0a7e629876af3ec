//! Plays an agent's part, with payloads that real agents sent.

use std::fs;
use std::path::Path;
use std::process::{Child, Command};

use serde_json::{Value, json};

use super::{Repo, Run};

impl Repo {
    /// A recorded payload, moved to this session and folder, with `fields` put over it.
    pub fn payload(&self, recording: &str, fields: Value) -> Value {
        let file = format!("{}/tests/data/payloads/{recording}.json", env!("CARGO_MANIFEST_DIR"));
        let mut payload: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
        let session = if payload["sessionId"].is_null() { "session_id" } else { "sessionId" };
        payload[session] = self.session.as_str().into();
        payload["cwd"] = self.cwd.to_str().into();
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        payload
    }

    /// The hook as the entry of `agent` starts it.
    pub fn hook_command(&self, agent: &str) -> Command {
        let mut command = self.command("checkrein");
        command.args(["hook", "--agent", agent]);
        if agent != "codex" {
            command.env("CLAUDE_PROJECT_DIR", &self.root);
        }
        command
    }

    #[track_caller]
    pub fn hook(&self, agent: &str, payload: &Value) -> Reply {
        let input = payload.to_string();
        Reply::of(Run::of(&mut self.hook_command(agent), input.as_bytes(), &self.top))
    }

    /// Sends one of Claude Code's payloads.
    #[track_caller]
    pub fn send(&self, recording: &str) -> Reply {
        self.hook("claude", &self.payload(&format!("claude/{recording}"), json!({})))
    }

    /// The same, without waiting for the reply.
    pub fn begin(&self, recording: &str) -> Child {
        let input = self.payload(&format!("claude/{recording}"), json!({})).to_string();
        Run::start(&mut self.hook_command("claude"), input.as_bytes())
    }

    #[track_caller]
    pub fn finish(&self, hook: Child) -> Reply {
        Reply::of(Run::finish(hook, &self.top))
    }

    pub fn signal(&self, child: &Child, signal: &str) {
        self.run("sh", &["-c", r#"kill -s "$0" "$1""#, signal, &child.id().to_string()]).success();
    }

    #[track_caller]
    pub fn start(&self) -> Reply {
        self.send("SessionStart-startup")
    }

    #[track_caller]
    pub fn prompt(&self, text: &str) -> Reply {
        self.hook("claude", &self.payload("claude/UserPromptSubmit", json!({ "prompt": text })))
    }

    #[track_caller]
    pub fn bash(&self, command: &str) -> Reply {
        let fields = json!({ "tool_input": { "command": command } });
        self.hook("claude", &self.payload("claude/PreToolUse-Bash", fields))
    }

    /// The event before Claude Code's `Edit` tool writes the file.
    #[track_caller]
    pub fn before_edit(&self, file: impl AsRef<Path>) -> Reply {
        self.with_file("PreToolUse-Edit", file.as_ref())
    }

    /// Writes the file, and sends the event that follows the `Edit` tool.
    #[track_caller]
    pub fn edit(&self, file: impl AsRef<Path>, content: &str) -> Reply {
        self.write(&file, content).with_file("PostToolUse-Edit", file.as_ref())
    }

    #[track_caller]
    fn with_file(&self, recording: &str, file: &Path) -> Reply {
        let fields = json!({ "tool_input": { "file_path": self.path(file) } });
        self.hook("claude", &self.payload(&format!("claude/{recording}"), fields))
    }

    #[track_caller]
    pub fn after_bash(&self, command: &str) -> Reply {
        let fields = json!({ "tool_input": { "command": command } });
        self.hook("claude", &self.payload("claude/PostToolUse-Bash", fields))
    }

    #[track_caller]
    pub fn stop(&self) -> Reply {
        self.send("Stop")
    }

    /// The stop that follows a block.
    #[track_caller]
    pub fn stop_again(&self) -> Reply {
        self.send("Stop-active")
    }
}

pub struct Reply {
    /// `null` if there was none.
    pub json: Value,
    pub run: Run,
}

impl Reply {
    /// Holds every reply to what all agents need: status 0, one object, no `null`, no "allow".
    #[track_caller]
    pub fn of(run: Run) -> Self {
        assert_eq!(run.code, 0, "{run}");
        let json = if run.stdout.is_empty() { Value::Null } else { run.json() };
        let objects = [&json, &json["hookSpecificOutput"]].map(Value::as_object);
        for value in objects.into_iter().flatten().flat_map(|object| object.values()) {
            assert!(!value.is_null() && value != "allow", "{run}");
        }
        Self { json, run }
    }

    #[track_caller]
    fn text(&self, pointer: &str) -> String {
        let text = self.json.pointer(pointer).and_then(Value::as_str);
        self.run.scrub(text.unwrap_or_else(|| panic!("no {pointer} in:\n{}", self.run)))
    }

    #[track_caller]
    pub fn assert_silent(&self) {
        let tip =
            self.json.pointer("/hookSpecificOutput/additionalContext").and_then(Value::as_str);
        // Every start with checks has this one line.
        let is_tip = tip.is_some_and(|it| {
            it.starts_with("checkrein: `checkrein check` is") && !it.contains('\n')
        }) && self.json["systemMessage"].is_null();
        assert!(
            (self.run.stdout.is_empty() || is_tip) && self.run.stderr.is_empty(),
            "{}",
            self.run
        );
    }

    pub fn is_denial(&self) -> bool {
        self.json["hookSpecificOutput"]["permissionDecision"] == "deny"
    }

    pub fn is_block(&self) -> bool {
        self.json["decision"] == "block"
    }

    #[track_caller]
    pub fn denial(&self) -> String {
        assert!(self.is_denial(), "{}", self.run);
        self.text("/hookSpecificOutput/permissionDecisionReason")
    }

    #[track_caller]
    pub fn block(&self) -> String {
        assert!(self.is_block(), "{}", self.run);
        self.text("/reason")
    }

    /// What the user is told, given that nothing is refused.
    #[track_caller]
    pub fn notice(&self) -> String {
        assert!(!self.is_block() && !self.is_denial(), "{}", self.run);
        self.text("/systemMessage")
    }

    /// What the agent is told.
    #[track_caller]
    pub fn context(&self) -> String {
        self.text("/hookSpecificOutput/additionalContext")
    }
}
