//! Qwen Code.

use super::adapter::{first_switch, user_folder};
use super::payload::ToolNames;
use super::syntax::Extension;
use super::{Agent, entry};
use crate::hook::Abilities;
use crate::hook::Purpose::{self, AfterTool, BeforeEdit, Core, End, Finish, Prompt};

const SETTINGS: &str = ".qwen/settings.json";

pub static QWEN: Agent = Agent {
    name: "qwen",
    title: "Qwen Code",
    trust_step: "Start Qwen Code at the repository's root, and trust the folder if it asks.",
    project_variables: &["QWEN_PROJECT_DIR"],
    abilities: Abilities { asks: true, waits_for_children: cfg!(windows), ..Abilities::NONE },
    triggers: &[
        ("SessionStart", None, Core),
        ("PreToolUse", Some("^(run_shell_command|monitor)$"), Core),
        ("Stop", None, Core),
        ("UserPromptSubmit", None, Prompt),
        ("PreToolUse", Some("^(write_file|edit|notebook_edit)$"), BeforeEdit),
        ("PreToolUse", Some("^(read_file|grep_search)$"), Purpose::BeforeRead),
        ("PostToolUse", Some("^(write_file|edit|notebook_edit|run_shell_command)$"), AfterTool),
        ("PostToolUseFailure", Some("^run_shell_command$"), AfterTool),
        ("PreToolUse", Some("^structured_output$"), Finish),
        ("SessionEnd", None, End),
    ],
    tools: ToolNames {
        finish: "structured_output",
        ..ToolNames::new("run_shell_command monitor", "write_file edit notebook_edit")
    },
    file: SETTINGS,
    refuses: &[Extension::TrailingComma],
    folder_field: "tool_input.directory",
    // It reads a time of 1000 or more as milliseconds.
    fields: entry::in_milliseconds,
    switched_off: |checkout| {
        let user = user_folder("QWEN_HOME", ".qwen").join("settings.json");
        first_switch("disableAllHooks", [checkout.root.join(SETTINGS), user])
    },
    ..Agent::PLAIN
};
