//! Cuts long output down to its start, its end, and the failure lines in between.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::failure_lines;
use crate::text::{clip, count};

const MAX_LINE_BYTES: usize = 400;
const MAX_FAILURE_LINE_BYTES: usize = 200;
/// Room for the two notes around the middle.
const NOTES_BYTES: usize = 100;

/// Whole lines of `text`, in at most `room` bytes.
pub fn fit(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let Some(room) = room.checked_sub(NOTES_BYTES) else { return String::new() };
    let lines: Vec<&str> = text.lines().collect();
    let [naming, others] = failure_lines::rank(&lines);
    let line_room = MAX_LINE_BYTES.max(room / lines.len() / 2).min(room / 3);
    let (end, middle) = (lines.len(), BTreeMap::new());
    let mut excerpt = Excerpt { line_room, start: 0, end, middle, left: room, lines };
    // Naming every failure comes before a generous start and end, and those before the details.
    excerpt.extend_ends(room / 12, room / 8);
    excerpt.pick(&naming);
    excerpt.extend_ends(excerpt.left / 5, excerpt.left / 3);
    excerpt.pick(&others);
    excerpt.extend_ends(excerpt.left / 3, excerpt.left);
    excerpt.render()
}

struct Excerpt<'a> {
    lines: Vec<&'a str>,
    line_room: usize,
    /// Lines before `start`, and from `end` on, are kept.
    start: usize,
    end: usize,
    middle: BTreeMap<usize, Cow<'a, str>>,
    left: usize,
}

impl<'a> Excerpt<'a> {
    fn line(&self, index: usize) -> Cow<'a, str> {
        clip(self.lines[index], self.line_room)
    }

    /// Keeps one more line at either end, if there is room, and returns what it cost.
    fn keep(&mut self, index: usize) -> Option<usize> {
        let paid = self.middle.get(&index).map_or(0, |line| line.len() + 1);
        let cost = self.line(index).len() + 1;
        self.left = (self.left + paid).checked_sub(cost)?;
        self.middle.remove(&index);
        Some(cost.saturating_sub(paid))
    }

    fn extend_ends(&mut self, start_share: usize, end_share: usize) {
        let mut spent = 0;
        while spent < start_share
            && self.start < self.end
            && let Some(cost) = self.keep(self.start)
        {
            spent += cost;
            self.start += 1;
        }
        spent = 0;
        while spent < end_share
            && self.start < self.end
            && let Some(cost) = self.keep(self.end - 1)
        {
            spent += cost;
            self.end -= 1;
        }
    }

    /// Adds lines to the middle. If they are too many, shorter forms name more of them.
    fn pick(&mut self, indexes: &[usize]) {
        let wanted: Vec<_> =
            indexes.iter().filter(|index| (self.start..self.end).contains(index)).collect();
        let cost = |room: usize| {
            wanted.iter().map(|&&index| self.lines[index].trim().len().min(room) + 1).sum::<usize>()
        };
        let room = [MAX_FAILURE_LINE_BYTES, 120].into_iter().find(|&it| cost(it) <= self.left);
        let room = room.unwrap_or(80);
        for &index in wanted {
            let line = shorten(self.lines[index].trim(), room);
            if let Some(left) = self.left.checked_sub(line.len() + 1) {
                self.left = left;
                self.middle.insert(index, line);
            }
        }
    }

    fn render(&self) -> String {
        let mut kept: Vec<Cow<str>> = (0..self.start).map(|index| self.line(index)).collect();
        let left_out = count(self.end - self.start - self.middle.len(), "line");
        if !self.middle.is_empty() {
            kept.push(format!("[… {left_out} left out here, apart from these:]").into());
            kept.extend(self.middle.values().cloned());
            kept.push("[… the output ends with:]".into());
        } else if self.start < self.end {
            kept.push(format!("[… {left_out} left out …]").into());
        }
        kept.extend((self.end..self.lines.len()).map(|index| self.line(index)));
        kept.join("\n") + "\n"
    }
}

/// Drops the message after a name, but never part of the name.
fn shorten(line: &str, room: usize) -> Cow<'_, str> {
    let message = [" - ", ": "].iter().filter_map(|separator| line.find(separator)).min();
    match message {
        Some(name_end) if line.len() > room && name_end < MAX_FAILURE_LINE_BYTES => {
            format!("{}…", &line[..line.floor_char_boundary(name_end.max(room - 3))]).into()
        }
        _ => clip(line, MAX_FAILURE_LINE_BYTES),
    }
}
