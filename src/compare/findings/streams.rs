//! Task runners mix the output of several tasks, and put the task's name before each line.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

/// Fewer lines with the same start are more likely to be a tool's own.
const LEAST_LINES: usize = 3;

/// One task's lines, or with an empty `name`, the runner's own.
#[derive(Default)]
pub struct Stream<'a> {
    pub name: &'a str,
    pub whole: Vec<&'a str>,
    pub bare: Vec<&'a str>,
}

/// Turbo writes `web:test: text`, and pnpm `packages/web test: text` after a line `packages/web test$ command`.
fn split<'a>(line: &'a str, announced: &HashSet<&str>) -> Option<(&'a str, &'a str)> {
    let (name, text) = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")))?;
    let is_name =
        |task: &str| task.starts_with(|c: char| c.is_ascii_lowercase()) && !task.contains("::");
    let is_task = |(package, task): (&str, &str)| !package.is_empty() && is_name(task);
    (announced.contains(name) || (!name.contains(' ') && name.split_once(':').is_some_and(is_task)))
        .then_some((name, text))
}

pub fn separate(output: &str) -> Vec<Stream<'_>> {
    let commands = output.lines().filter_map(|line| line.split_once("$ ")).map(|(name, _)| name);
    let announced: HashSet<&str> = commands.filter(|name| name.split(' ').count() == 2).collect();
    let counts = output.lines().filter_map(|line| Some(split(line, &announced)?.0)).counts();

    let mut streams: BTreeMap<&str, Stream> = BTreeMap::new();
    for line in output.lines() {
        let own = split(line, &announced)
            .filter(|(name, _)| counts[name] >= LEAST_LINES || announced.contains(name));
        let (name, text) = own.unwrap_or(("", line));
        let stream = streams.entry(name).or_insert_with(|| Stream { name, ..Stream::default() });
        stream.whole.push(line);
        stream.bare.push(text);
    }
    streams.into_values().collect()
}
