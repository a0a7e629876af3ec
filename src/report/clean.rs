//! From what a tool printed for a terminal to what a person would have seen on it.

use bstr::ByteSlice;

/// Cursor moves with which spinners return to the start of their line.
const REDRAWS: [&str; 3] = ["\x1b[1G", "\x1b[0G", "\x1b[G"];

/// Whole lines, without colour, progress redraws, control characters or runs of blank lines.
pub fn text(output: &[u8]) -> String {
    let mut clean = String::new();
    for line in output.to_str_lossy().lines() {
        let redraws = if line.contains('\x1b') { &REDRAWS[..] } else { &[] };
        let redrawn = redraws.iter().fold(line.to_owned(), |line, it| line.replace(it, "\r"));
        let mut drawings =
            redrawn.rsplit('\r').map(|drawing| anstream::adapter::strip_str(drawing).to_string());
        let mut last = drawings.find(|drawing| !drawing.trim().is_empty()).unwrap_or_default();
        last.retain(|c| c == '\t' || !c.is_control());
        if !last.is_empty() || !(clean.is_empty() || clean.ends_with("\n\n")) {
            clean.push_str(last.trim_end());
            clean.push('\n');
        }
    }
    if clean.ends_with("\n\n") {
        clean.pop();
    }
    clean
}
