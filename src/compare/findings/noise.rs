//! What differs between two runs of the same code, such as ids, ports and times.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};

const MOST_FORMS: usize = 200;
const MOST_LINES: usize = 1000;

/// The forms of the lines that vary. `None` stands for a word that does.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Noise(Vec<Vec<Option<String>>>);

/// Words, and the single characters between them.
fn pieces(line: &str) -> Vec<&str> {
    let is_gap = |c: char| c.is_whitespace() || "\"'`,;=()[]{}<>".contains(c);
    let pieces = line.trim().split_inclusive(is_gap).flat_map(|piece| {
        let (word, gap) = piece.split_at(piece.trim_end_matches(is_gap).len());
        [word, gap]
    });
    pieces.filter(|piece| !piece.trim().is_empty()).collect()
}

fn fits(form: &[Option<String>], line: &[&str]) -> bool {
    // A line with no fixed word would fit any other, so it must at least hold a number.
    let is_anchored = form.iter().any(Option::is_some);
    form.len() == line.len()
        && form.iter().zip(line).all(|(fixed, piece)| match fixed {
            Some(fixed) => fixed == piece,
            None => is_anchored || piece.contains(|c: char| c.is_ascii_digit()),
        })
}

impl Noise {
    pub fn between(first: &str, second: &str) -> Self {
        fn only_in<'a>(text: &'a str, other: &str) -> Vec<Vec<&'a str>> {
            let shared: HashSet<&str> = other.lines().collect();
            let own = text.lines().filter(|line| !shared.contains(line));
            own.take(MOST_LINES).map(pieces).collect()
        }
        let (mut forms, others) = (Vec::<Vec<_>>::new(), only_in(second, first));
        for line in only_in(first, second) {
            if forms.len() == MOST_FORMS || forms.iter().any(|form| fits(form, &line)) {
                continue;
            }
            let same = |other: &&Vec<&str>| line.iter().zip(*other).filter(|(a, b)| a == b).count();
            let alike = others.iter().filter(|other| other.len() == line.len()).max_by_key(same);
            forms.extend(alike.map(|other| {
                line.iter().zip(other).map(|(a, b)| (a == b).then(|| (*a).to_owned())).collect()
            }));
        }
        Self(forms)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `text`, with a `?` for each word that varies.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_empty() {
            return text.into();
        }
        let masked = text.lines().map(|line| {
            let pieces = pieces(line);
            let (mut masked, mut done) = (String::new(), 0);
            let form = self.0.iter().find(|form| fits(form, &pieces));
            for (_, piece) in form.into_iter().flatten().zip(pieces).filter(|(it, _)| it.is_none())
            {
                let start = piece.as_ptr().addr() - line.as_ptr().addr();
                masked.extend([&line[done..start], "?"]);
                done = start + piece.len();
            }
            masked + &line[done..] + "\n"
        });
        masked.collect::<String>().into()
    }
}
