//! Failures as GitHub Actions shows them beside a pull request.

use crate::check::{Outcome, Summary};

/// GitHub shows no more than this many errors of one step.
const MOST_PLACES: usize = 10;
const ROOM: usize = 3000;

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// One workflow command for each failing or blind check, and one for each place that it names.
pub fn of(summary: &Summary) -> Vec<String> {
    let mut lines = Vec::new();
    for outcome in &summary.outcomes {
        let title = property(&format!("checkrein: {}", outcome.check.name()));
        if let Some(failure) = outcome.failure() {
            let text = format!("{}\n{}", failure.cause(), failure.excerpt(ROOM));
            lines.push(format!("::error title={title}::{}", data(text.trim_end())));
            let places = failure.output.lines().filter_map(|line| place(summary, outcome, line));
            lines.extend(places.take(MOST_PLACES).map(|(file, line, text)| {
                format!(
                    "::error file={},line={line},title={title}::{}",
                    property(&file),
                    data(text)
                )
            }));
        } else if let Some(cause) = outcome.blindness() {
            lines
                .push(format!("::error title={title}::{}", data(&format!("It is blind: {cause}"))));
        }
    }
    lines
}

/// The parts of a `file:line: message`, if there is such a file.
fn place<'a>(
    summary: &Summary,
    outcome: &Outcome,
    line: &'a str,
) -> Option<(String, u32, &'a str)> {
    let (file, rest) = line.trim().split_once(':')?;
    let (number, message) = rest.split_once(':')?;
    let file = outcome.check.dir.join(file.trim_start_matches("./"));
    let is_there = file.under(&summary.snapshot.checkout().root).is_file();
    is_there.then_some((file.to_string(), number.parse().ok()?, message.trim()))
}
