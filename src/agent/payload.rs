//! The JSON that an agent sends. Fields are looked up one by one, so the rest may be anything.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::hook::{Kind, Stop, StopForm};
use crate::shell::options::listed;
use crate::shell::{Dialect, files_in_patch};

#[derive(Debug, thiserror::Error)]
pub enum PayloadError {
    #[error("expected one JSON payload on standard input")]
    NotJson(#[from] serde_json::Error),
    #[error("the payload names no event")]
    NoEvent,
    #[error("there is nothing to do for the event {0:?}")]
    UnknownEvent(String),
}

pub struct Payload(Value);

/// `None` for an event that we know and have no use for.
pub(super) type Decoded = Result<Option<Kind>, PayloadError>;

/// What an agent calls its tools. Each list is separated by spaces.
pub(super) struct ToolNames {
    pub shell: &'static str,
    pub edit: &'static str,
    /// These end the turn.
    pub finish: &'static str,
    pub dialect: Dialect,
}

impl Payload {
    pub fn parse(bytes: &[u8]) -> Result<Self, PayloadError> {
        let text = String::from_utf8_lossy(bytes);
        let fields: BTreeMap<String, &RawValue> =
            serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        // JavaScript lets a message end in half an emoji, which must cost only that field.
        let read = |(key, raw): (String, &RawValue)| {
            let value = serde_json::from_str::<Value>(raw.get()).unwrap_or_default();
            // Older versions of Copilot send a tool's arguments as JSON inside a string.
            let text = value.as_str().filter(|_| key == "toolArgs");
            let inner = text.and_then(|text| serde_json::from_str(text).ok());
            (key, inner.unwrap_or(value))
        };
        Ok(Self(fields.into_iter().map(read).collect()))
    }

    /// The value at a dotted path, or `null`.
    pub(super) fn get(&self, path: &str) -> &Value {
        path.split('.').fold(&self.0, |value, key| &value[key])
    }

    pub(super) fn has(&self, path: &str) -> bool {
        !self.get(path).is_null()
    }

    pub(super) fn text(&self, path: &str) -> Option<&str> {
        self.get(path).as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn is_true(&self, path: &str) -> bool {
        self.get(path) == true
    }

    pub(super) fn event_name(&self) -> Result<&str, PayloadError> {
        self.text("hook_event_name").or(self.text("hookEventName")).ok_or(PayloadError::NoEvent)
    }

    pub(super) fn unknown_event(&self) -> PayloadError {
        self.event_name()
            .map_or_else(|error| error, |name| PayloadError::UnknownEvent(name.to_owned()))
    }

    pub(super) fn session_start(&self, is_awaited: bool) -> Kind {
        Kind::SessionStart { is_compaction: self.text("source") == Some("compact"), is_awaited }
    }

    /// The shell command at `path`, if there is one.
    pub(super) fn command(&self, path: &str, dialect: Dialect) -> Option<Kind> {
        self.text(path).map(|command| Kind::Command(command.to_owned(), dialect))
    }

    pub(super) fn before_tool(&self, tools: &ToolNames, tool: &str, input: &str) -> Option<Kind> {
        let subagent = self.text("agent_id").or(self.text("agentId")).map(str::to_owned);
        match tool {
            "" => None,
            _ if let Some(dialect) = tools.dialect_of(tool) => {
                self.command(&format!("{input}.command"), dialect)
            }
            _ if listed(tools.edit, tool) => Some(Kind::BeforeEdit(self.edited_files(input))),
            _ if is_reading(tool) => Some(self.before_read(input)),
            _ if listed(tools.finish, tool) => {
                Some(Kind::Stop(Stop { form: StopForm::Tool, subagent, ..self.stop() }))
            }
            _ => None,
        }
    }

    pub(super) fn after_tool(&self, tools: &ToolNames, tool: &str, input: &str) -> Option<Kind> {
        match tools.dialect_of(tool) {
            Some(dialect) => self.after_command(input, dialect),
            None => listed(tools.edit, tool).then(|| Kind::AfterEdit(self.edited_files(input))),
        }
    }

    pub(super) fn stop(&self) -> Stop {
        let in_plan_mode = matches!(self.text("permission_mode"), Some("plan" | "spec"));
        Stop { in_plan_mode, is_continuing: self.is_true("stop_hook_active"), ..Stop::default() }
    }

    /// For any agent that has Claude Code's events, and tools of its own.
    pub(super) fn like_claude(&self, tools: &ToolNames) -> Decoded {
        let tool = self.text("tool_name").unwrap_or_default();
        let subagent = self.text("agent_id").unwrap_or_default().to_owned();
        Ok(match self.event_name()? {
            "SessionStart" => Some(self.session_start(true)),
            "UserPromptSubmit" => Some(self.prompt()),
            "PreToolUse" => self.before_tool(tools, tool, "tool_input"),
            "PostToolUseFailure" if tools.dialect_of(tool).is_none() => None,
            "PostToolUse" | "PostToolUseFailure" => self.after_tool(tools, tool, "tool_input"),
            "SubagentStart" => Some(Kind::SubagentStart(subagent)),
            "SubagentStop" => Some(Kind::Stop(Stop { subagent: Some(subagent), ..self.stop() })),
            "Stop" => Some(Kind::Stop(self.stop())),
            "SessionEnd" => Some(Kind::SessionEnd),
            _ => return Err(self.unknown_event()),
        })
    }

    /// `None` for a command that was sent to the background, since that has not ended.
    pub(super) fn after_command(&self, arguments: &str, dialect: Dialect) -> Option<Kind> {
        let keys = ["run_in_background", "is_background", "isBackground", "fireAndForget"];
        let is_running = keys.iter().any(|key| self.get(arguments)[key] == true);
        let has_failed = self.event_name().is_ok_and(|name| name.ends_with("Failure"));
        let text = self.get(arguments)["command"].as_str()?.to_owned();
        (!is_running).then_some(Kind::AfterCommand { text, dialect, has_failed })
    }

    /// The files that an edit tool writes, given its arguments at `path`.
    pub(super) fn edited_files(&self, path: &str) -> Vec<PathBuf> {
        let arguments = self.get(path);
        let lists = ["files", "replacements"].iter().filter_map(|key| arguments[key].as_array());
        let name = |item: &Value| {
            let keys = ["file_path", "filePath", "notebook_path", "path"];
            keys.iter().find_map(|key| item[key].as_str()).map(PathBuf::from)
        };
        let listed =
            lists.flatten().filter_map(|item| item.as_str().map(PathBuf::from).or(name(item)));
        let named: Vec<_> = name(arguments).into_iter().chain(listed).collect();
        if !named.is_empty() {
            return named;
        }
        let fields = ["command", "input", "patch", "patchText"].map(|key| &arguments[key]);
        let patch = arguments.as_str().or(fields.into_iter().find_map(Value::as_str));
        files_in_patch(patch.unwrap_or_default()).map(PathBuf::from).collect()
    }

    /// A search reads the files that its `glob` or `include` names, even those that git ignores.
    pub(super) fn before_read(&self, arguments: &str) -> Kind {
        let (files, arguments) = (self.edited_files(arguments), self.get(arguments));
        let keys = ["glob", "include", "include_pattern", "absolute_path"];
        let globs = keys.iter().filter_map(|key| arguments[key].as_str());
        let folder = files.first().cloned().unwrap_or_default();
        let named = globs.map(|glob| folder.join(glob.trim_start_matches("**/")));
        Kind::BeforeRead(named.chain(files).collect())
    }

    pub(super) fn prompt(&self) -> Kind {
        Kind::Prompt(self.text("prompt").unwrap_or_default().to_owned())
    }
}

/// Whether any agent shows a file's content with a tool of this name.
fn is_reading(tool: &str) -> bool {
    listed("read grep view read_file grep_search search_file_content", &tool.to_lowercase())
}

/// The shell of an agent that has one tool for every system.
pub(super) const SYSTEM_SHELL: Dialect =
    if cfg!(windows) { Dialect::PowerShell } else { Dialect::Posix };

impl ToolNames {
    pub(super) const fn new(shell: &'static str, edit: &'static str) -> Self {
        Self { shell, edit, finish: "", dialect: SYSTEM_SHELL }
    }
    fn dialect_of(&self, tool: &str) -> Option<Dialect> {
        let own = listed(self.shell, tool).then_some(self.dialect);
        tool.eq_ignore_ascii_case("powershell").then_some(Dialect::PowerShell).or(own)
    }
}
