//! The transcripts of Claude Code and Codex: one JSON object a line.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use bstr::ByteSlice;
use serde_json::Value;

use super::payload::Payload;

/// A longer turn is taken to have written.
const MOST_BYTES: u64 = 4 << 20;

fn end_of(path: &Path) -> Option<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(MOST_BYTES))).ok()?;
    file.read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Whether Codex ran the command of this call in the session's own folder, and it succeeded.
pub fn has_succeeded(payload: &Payload) -> Option<bool> {
    let (call, cwd) = (payload.text("tool_use_id")?, payload.text("cwd")?);
    let bytes = end_of(payload.text("transcript_path")?.as_ref())?;
    let lines = bytes.lines().filter(|line| line.contains_str(call));
    let entries: Vec<Value> = lines.flat_map(serde_json::from_slice).collect();
    let payloads = || entries.iter().map(|entry| &entry["payload"]);
    let arguments: Value =
        serde_json::from_str(payloads().find(|it| it["call_id"] == call)?["arguments"].as_str()?)
            .ok()?;
    let ending =
        &payloads().find(|it| it["type"] == "item_completed" && it["item"]["id"] == call)?["item"];
    let is_here = arguments["workdir"].as_str().is_none_or(|folder| folder == cwd);
    Some(is_here && ending["exit_code"] == 0)
}

/// The tools that Claude Code has used since the last prompt, if that is found.
pub fn tools_of_last_turn(path: &Path) -> Option<Vec<String>> {
    let (bytes, mut tools) = (end_of(path)?, Vec::new());
    for entry in bytes.lines().rev().flat_map(serde_json::from_slice::<Value>) {
        let content = &entry["message"]["content"];
        let parts = |kind: &'static str| {
            content.as_array().into_iter().flatten().filter(move |part| part["type"] == kind)
        };
        tools.extend(parts("tool_use").filter_map(|part| part["name"].as_str().map(str::to_owned)));
        let is_typed =
            entry["isMeta"] != true && !content.as_str().is_some_and(|text| text.starts_with('<'));
        if entry["type"] == "user" && is_typed && parts("tool_result").next().is_none() {
            return Some(tools);
        }
    }
    None
}
