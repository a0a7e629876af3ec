//! What is known of single lines of tools' output, from `shapes.toml`.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::Deserialize;

use super::BTreeMap;
use super::pattern::Pattern;

/// What a line is. The table tries the roles in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// A test runner's last word, which a run that died would lack.
    Ending,
    Summary,
    /// It starts a part of the output that holds no failure.
    Aside,
    Noise,
    /// It starts a test, which may yet pass.
    Start,
    Pass,
    /// It belongs to what stands before it, whatever it looks like.
    Detail,
    /// It starts a failure whose details echo the source without marking it.
    Listing,
    /// It starts a patch, whose unchanged lines say nothing.
    Patch,
    Failure,
    /// It names what the failures below it are about.
    Heading,
}

struct Table {
    /// Each with the number of its tool.
    patterns: Vec<(Role, Pattern, usize)>,
    /// Indexes into `patterns`, by the first byte of the line.
    by_start: Vec<Vec<usize>>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let tools: BTreeMap<String, BTreeMap<Role, Vec<String>>> =
        toml::from_str(include_str!("shapes.toml")).expect("the built-in table is valid");
    let mut patterns = Vec::new();
    for (number, tool) in tools.into_values().enumerate() {
        for (role, texts) in tool {
            patterns.extend(texts.into_iter().map(|text| (role, text, number)));
        }
    }
    // The longer pattern is the more particular one.
    patterns.sort_by_key(|(role, text, _)| (*role, usize::MAX - text.len()));
    let patterns: Vec<_> =
        patterns.into_iter().map(|(role, text, tool)| (role, Pattern::new(&text), tool)).collect();
    let starting_with = |byte| {
        (0..patterns.len()).filter(|&index| patterns[index].1.may_start_with(byte)).collect()
    };
    Table { by_start: (0..=u8::MAX).map(starting_with).collect(), patterns }
});

pub struct Shape<'a> {
    pub role: Role,
    /// Tells its pattern from all others.
    pub kind: usize,
    /// The line, less what the tool itself varies.
    pub text: Cow<'a, str>,
}

/// `line` is trimmed, and not empty.
pub fn of(line: &str) -> Option<Shape<'_>> {
    TABLE.by_start[usize::from(line.as_bytes()[0])].iter().find_map(|&kind| {
        let (role, pattern, _) = &TABLE.patterns[kind];
        let mut text = Cow::from(line);
        for part in pattern.find(line)?.into_iter().rev() {
            let [start, end] = [part.start, part.end].map(|at| line.floor_char_boundary(at));
            text.to_mut().replace_range(start..end, "");
        }
        Some(Shape { role: *role, kind, text })
    })
}

pub fn tool_of(kind: usize) -> usize {
    TABLE.patterns[kind].2
}
