//! A script of several commands: which of them failed, what each printed, and which never ran.
//!
//! The script gets a line of ours before and after each command. Those lines go straight into our
//! pipe, and are taken out again here.

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Evidence;
use crate::shell;

/// Our plugins write `runs]` and `ran]` after it, around what their test runner prints.
const MARK: &str = "[checkrein part ";
/// These only steer the shell.
const BUILTINS: &str = ": . [ cd echo exit export false printf read return set shift source test \
    trap true umask unset wait";

/// One command of the script, as it ran.
#[derive(Clone, Deserialize, Serialize)]
pub struct Part {
    pub command: String,
    /// In the output.
    pub text: Range<usize>,
    pub has_failed: bool,
    /// A test runner that it started has written a report.
    pub has_report: bool,
}

pub struct Parts {
    /// With our lines in it, if it has several commands.
    pub script: String,
    /// Each with whether it runs only after a failure.
    commands: Vec<(String, bool)>,
}

impl Parts {
    /// `additions` keeps our part of a variable that the script sets itself. `reports` is the
    /// folder whose files are counted after each command.
    pub fn of(script: &str, additions: &[(&str, String, &str)], reports: &Path) -> Self {
        let outline = shell::outline(script).unwrap_or_default();
        let mut commands = outline.commands;
        commands.retain(|(span, _)| {
            let text = &script[span.clone()];
            let program = text.split_whitespace().find(|word| !word.contains('='));
            !text.contains("$?")
                && program.is_some_and(|it| !BUILTINS.split(' ').any(|own| own == it))
        });
        // Our lines would end up in a heredoc's text, or in a file.
        if commands.len() < 2 || script.contains("<<") || script.contains("exec ") {
            commands.clear();
        }
        let mut insertions: Vec<(usize, String)> = Vec::new();
        for (number, (span, _)) in commands.iter().enumerate() {
            insertions.push((span.start, format!("{{ echo '{MARK}{number}]'; ")));
            insertions.push((span.end, "; checkrein_part; } ".to_owned()));
        }
        for (name, ours, separator) in additions {
            let values = outline.values.iter().filter(|(own, _)| own == name);
            let text = shell::quote(&format!("{ours}{separator}"));
            insertions.extend(values.map(|(_, at)| (*at, text.clone())));
        }
        insertions.sort();
        let mut marked = script.to_owned();
        insertions.iter().rev().for_each(|(at, text)| marked.insert_str(*at, text));
        if !commands.is_empty() {
            let reports = shell::quote(&reports.to_string_lossy());
            let count = format!("set -- $? {reports}/*; [ -e \"$2\" ] || set -- $1");
            let tell = format!("echo \"{MARK}ended $1 $(($# - 1))]\"; return $1");
            marked = format!("checkrein_part() {{ {count}; {tell}; }}; {marked}");
        }
        let named = |(span, is_fallback): (Range<usize>, _)| (script[span].to_owned(), is_fallback);
        Self { script: marked, commands: commands.into_iter().map(named).collect() }
    }

    /// Returns the output without our lines, and adds what they tell to `evidence`, which has the plugins' reports.
    pub fn read(&self, output: String, evidence: &mut Evidence) -> String {
        if !output.contains(MARK) {
            return output;
        }
        let mut runners = 0_usize;
        let (mut clean, mut parts) = (String::new(), Vec::<Part>::new());
        let (mut is_open, mut counted, mut latest) = (false, 0, None);
        for line in output.split_inclusive('\n') {
            let (text, mark) = line.split_once(MARK).unwrap_or((line, ""));
            clean.extend([text, if text.is_empty() || mark.is_empty() { "" } else { "\n" }]);
            // Runners that overlap make one stretch, and one that died makes a stretch to the end.
            if mark.starts_with("runs") {
                evidence.runners.extend((runners == 0).then_some(clean.len()..usize::MAX));
                runners += 1;
            } else if mark.starts_with("ran") || mark.starts_with("ended") {
                runners = if mark.starts_with("ran") { runners.saturating_sub(1) } else { 0 };
                let ended =
                    evidence.runners.last_mut().filter(|it| runners == 0 && it.end == usize::MAX);
                ended.into_iter().for_each(|own| own.end = clean.len());
            }
            let open = parts.last_mut().filter(|_| is_open);
            let numbers: Vec<usize> = mark.split([' ', ']']).flat_map(str::parse).collect();
            match (&numbers[..], open) {
                (&[status, reports], Some(part)) => {
                    (part.has_failed, part.has_report) = (status != 0, reports > counted);
                    (part.text.end, is_open, counted) = (clean.len(), false, reports);
                }
                (&[number], _) if let Some((command, _)) = self.commands.get(number) => {
                    let (command, text) = (command.clone(), clean.len()..clean.len());
                    parts.push(Part { command, text, has_failed: true, has_report: false });
                    (is_open, latest) = (true, Some(number));
                }
                _ => {}
            }
        }
        // `sh -e` ends at a failure, before our second line.
        if let Some(part) = parts.last_mut().filter(|_| is_open) {
            (part.text.end, part.has_report) = (clean.len(), evidence.suites.len() > counted);
        }
        evidence.runners.iter_mut().for_each(|own| own.end = own.end.min(clean.len()));
        let rest = &self.commands[latest.map_or(0, |number| number + 1)..];
        let unreached = rest.iter().find(|(_, is_fallback)| !is_fallback);
        (evidence.parts, evidence.unreached) =
            (parts, unreached.map(|(command, _)| command.clone()));
        clean
    }
}
