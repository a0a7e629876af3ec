//! Gemini CLI.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::adapter::{peek, user_folder};
use super::entry::{self, fixed};
use super::payload::{Decoded, Payload, ToolNames};
use super::syntax::Extension;
use super::{Agent, reply};
use crate::checkout::Checkout;
use crate::diagnosis::Diagnosis;
use crate::git::Git;
use crate::hook::Purpose::{self, AfterTool, BeforeEdit, Core, End, Prompt};
use crate::hook::{Abilities, Kind, Reply, Stop};
use crate::session::Exchange;
use crate::shell::options::listed;

const SETTINGS: &str = ".gemini/settings.json";
const HOOK_NAME: &str = "checkrein";

pub static GEMINI: Agent = Agent {
    name: "gemini",
    title: "Gemini CLI",
    trust_step: "Start Gemini CLI at the repository's root and trust the folder (headless: GEMINI_CLI_TRUST_WORKSPACE=true).",
    project_variables: &["GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"],
    abilities: Abilities { waits_for_children: cfg!(windows), ..Abilities::NONE },
    triggers: &[
        ("SessionStart", None, Core),
        ("BeforeTool", Some("run_shell_command"), Core),
        ("AfterAgent", None, Core),
        ("BeforeAgent", None, Prompt),
        ("BeforeTool", Some("write_file|replace"), BeforeEdit),
        ("BeforeTool", Some("read_file|grep_search|search_file_content"), Purpose::BeforeRead),
        ("AfterTool", Some("write_file|replace|run_shell_command"), AfterTool),
        ("SessionEnd", None, End),
    ],
    tools: ToolNames::new("run_shell_command", "write_file replace"),
    file: SETTINGS,
    refuses: &[Extension::Bom, Extension::TrailingComma],
    folder_field: "tool_input.dir_path",
    fields: |trigger| {
        [("name", fixed(HOOK_NAME))].into_iter().chain(entry::in_milliseconds(trigger)).collect()
    },
    switched_off,
    recognises,
    decode,
    encode,
    diagnose,
    ..Agent::PLAIN
};

fn recognises(payload: &Payload, _: Option<&str>) -> bool {
    match payload.text("hook_event_name") {
        Some("BeforeTool" | "AfterTool" | "BeforeAgent" | "AfterAgent") => true,
        Some("SessionStart" | "SessionEnd") => {
            payload.has("timestamp") && payload.has("transcript_path")
        }
        _ => false,
    }
}

fn decode(payload: &Payload, tools: &ToolNames) -> Decoded {
    let text = |field| payload.text(field).unwrap_or_default().to_owned();
    let (event, tool) = (payload.event_name()?, text("tool_name"));
    let is_edit = listed(tools.edit, &tool);
    Ok(match event {
        "SessionStart" => Some(payload.session_start(false)),
        "AfterAgent" => Some(Kind::Stop(Stop {
            is_continuing: payload.is_true("stop_hook_active"),
            // That flag is false again once the model has called a tool.
            exchange: Some(Exchange { prompt: text("prompt"), response: text("prompt_response") }),
            ..Stop::default()
        })),
        "BeforeAgent" => Some(payload.prompt()),
        "BeforeTool" if is_edit => Some(Kind::BeforeEdit(edited_files(payload))),
        "BeforeTool" => payload.before_tool(tools, &tool, "tool_input"),
        "AfterTool" if is_edit => Some(Kind::AfterEdit(edited_files(payload))),
        "AfterTool" => payload.after_tool(tools, &tool, "tool_input"),
        "SessionEnd" => Some(Kind::SessionEnd),
        _ => return Err(payload.unknown_event()),
    })
}

fn encode(kind: &Kind, reply: Reply) -> Value {
    let decision = match kind {
        Kind::SessionStart { .. } => return reply::claude_style("SessionStart", reply),
        Kind::AfterEdit(_) | Kind::AfterCommand { .. } => {
            return reply::claude_style("AfterTool", reply);
        }
        Kind::Command(..) | Kind::BeforeEdit(_) | Kind::BeforeRead(_) => "deny",
        _ => "block",
    };
    let decision = ("decision", reply.refusal.is_some().then(|| decision.to_owned()));
    reply::object([decision, ("reason", reply.refusal), ("systemMessage", reply.for_user)])
}

fn switched_off(checkout: &Checkout) -> Option<String> {
    let folders = [checkout.root.clone(), user_folder("GEMINI_CLI_HOME", "")];
    let file = folders.iter().map(|it| it.join(SETTINGS)).find(|file| {
        let switches = &peek(file)["hooksConfig"];
        switches["enabled"] == false
            || switches["disabled"].as_array().is_some_and(|it| it.contains(&HOOK_NAME.into()))
    });
    Some(format!("the hooks are disabled by hooksConfig in {}", file?.display()))
}

fn diagnose(_: &Checkout) -> Vec<Diagnosis> {
    let problem = "GITHUB_SHA is set, so Gemini CLI strips most variables from its hooks, and steps and checks lack them";
    let remedy = "Unset it for Gemini, or give the variables with `env` or `env-from`.";
    let warning = Diagnosis::warning("gemini", problem, remedy);
    Vec::from_iter(std::env::var_os("GITHUB_SHA").map(|_| warning))
}

/// After the hook has seen a relative path that leads nowhere, Gemini drops a leading `@`, or else
/// takes the one file whose path ends that way.
fn edited_files(payload: &Payload) -> Vec<PathBuf> {
    let (mut files, cwd) =
        (payload.edited_files("tool_input"), Path::new(payload.text("cwd").unwrap_or(".")));
    if let [file] = &files[..]
        && file.is_relative()
        && !cwd.join(file).exists()
    {
        let plain = PathBuf::from(file.to_string_lossy().trim_start_matches('@'));
        let by_ending = || {
            let checkout = Checkout::containing(cwd).filter(|_| !cwd.join(&plain).exists())?;
            let all = Git(&checkout).files().ok()?;
            let mut found =
                all.paths().map(|it| checkout.file(it)).filter(|it| it.ends_with(&plain));
            found.next().filter(|_| found.next().is_none())
        };
        files = [by_ending(), Some(plain.clone())].into_iter().flatten().collect();
    }
    files
}
