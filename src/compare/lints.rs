//! Old against new for a linter's findings, which are followed through the change by their place.

use std::collections::HashMap;
use std::hash::Hash;

use super::Comparison;
use super::findings::lints::Lint;
use super::findings::{Finding, Places};
use crate::text::one_line;

/// The ways in which a finding may be an earlier one, the strictest first.
#[derive(Clone, Copy)]
enum Likeness {
    Exact,
    /// On a line that the change has left alone, only the wording differs.
    Reworded,
    /// The line was rewritten, and has the very same finding.
    Rewritten,
    /// The line was rewritten, and breaks the same rule in another way. That excuses nothing.
    Different,
}

fn key(lint: &Lint, places: &Places, likeness: Likeness) -> Option<impl Ord + Hash + use<>> {
    let place = places.locate(lint.file, lint.line);
    let words = || {
        let words = lint.details().chain([lint.message]).flat_map(|line| line.split([' ', '^']));
        words.filter(|word| word.contains(char::is_alphabetic)).collect()
    };
    let (position, words) = match likeness {
        Likeness::Exact => (place.line?, words()),
        Likeness::Reworded => {
            (place.line.filter(|_| place.edit.is_none())?, lint.details().count().to_string())
        }
        Likeness::Rewritten => (place.edit?, words()),
        Likeness::Different => (place.line?, String::new()),
    };
    Some((place.file, position, lint.rule.clone(), words))
}

/// Each earlier finding excuses one of now.
pub fn compare(
    mut old: Vec<&Lint>,
    mut new: Vec<&Lint>,
    [before, after]: [&Places; 2],
) -> Comparison {
    let finding = |lint: &Lint| {
        let name = one_line(lint.title, 80);
        Finding::of_text(&format!("{} {}", lint.file, lint.message), Some(name), lint.text.clone())
    };
    let mut comparison = Comparison::default();
    for likeness in [Likeness::Exact, Likeness::Reworded, Likeness::Rewritten, Likeness::Different]
    {
        let mut unused: HashMap<_, Vec<&Lint>> = HashMap::new();
        old.iter()
            .for_each(|lint| unused.entry(key(lint, before, likeness)).or_default().push(lint));
        new.retain(|lint| {
            let Some(old) =
                key(lint, after, likeness).and_then(|key| unused.get_mut(&Some(key))?.pop())
            else {
                return true;
            };
            if matches!(likeness, Likeness::Different) {
                comparison.formerly += &old.text;
                comparison.changed.push(finding(lint));
            } else {
                comparison.old.push(finding(lint));
            }
            false
        });
        old = unused.into_values().flatten().collect();
    }
    Comparison { new: new.into_iter().map(finding).collect(), ..comparison }
}
