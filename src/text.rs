//! Small helpers for the wording of messages.

use std::borrow::Cow;
use std::time::Duration;

/// `text` in at most `room` bytes, with its middle left out if need be.
pub fn clip(text: &str, room: usize) -> Cow<'_, str> {
    const GAP: &str = " […] ";
    if text.len() <= room {
        return text.into();
    }
    let Some(kept) = room.checked_sub(GAP.len()) else { return "".into() };
    let start = &text[..text.floor_char_boundary(kept - kept / 3)];
    let end = &text[text.ceil_char_boundary(text.len() - kept / 3)..];
    [start, GAP, end].concat().into()
}

/// The first few of `names`, and how many more there are.
pub fn some_of(names: &[String]) -> String {
    const MOST: usize = 10;
    let shown: Vec<_> = names.iter().take(MOST).map(|name| clip(name, 100)).collect();
    match names.len().saturating_sub(MOST) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The names in backticks, with commas between them.
pub fn quoted(names: &[String]) -> String {
    some_of(&names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>())
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{} ms", time.as_millis()),
        1..60 => format!("{:.1} s", time.as_secs_f64()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}
