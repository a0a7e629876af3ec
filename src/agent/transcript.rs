//! Claude Code's transcript: one JSON object a line.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use bstr::ByteSlice;
use serde_json::Value;

/// A longer turn is taken to have written.
const MOST_BYTES: u64 = 4 << 20;

/// The tools that were used since the last prompt, if that is found.
pub fn tools_of_last_turn(path: &Path) -> Option<Vec<String>> {
    let (mut file, mut bytes, mut tools) = (File::open(path).ok()?, Vec::new(), Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(MOST_BYTES))).ok()?;
    file.read_to_end(&mut bytes).ok()?;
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
