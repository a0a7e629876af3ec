//! The table that ends `init --try` and `doctor --try`.

use super::output::{self, BAD, GOOD, STRONG, WARY};
use crate::config::Config;
use crate::trial::{Row, TrialResult};

pub fn print(rows: &[Row], config: &Config) {
    output::line(format_args!("\n{STRONG}Tried in a spare copy{STRONG:#}"));
    let width = rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0);
    for row in rows {
        // A name that was left out may have gone to the next candidate.
        let is_latest =
            rows.iter().rfind(|it| it.name == row.name).is_some_and(|it| std::ptr::eq(it, row));
        let check = row.check(config).filter(|_| is_latest);
        let is_written = check.is_some() || row.step(config).is_some();
        let (style, word) = match row.result {
            TrialResult::Unavailable(_) => (WARY, "not tried"),
            _ if !is_written => (BAD, "left out"),
            TrialResult::Blind(_) => (BAD, "broken"),
            TrialResult::AlreadyFails(_) | TrialResult::TimedOut => (WARY, "kept"),
            TrialResult::Works | TrialResult::Idle => (GOOD, "works"),
        };
        let moments = check
            .map(|check| check.on.iter().map(|moment| moment.name()).collect::<Vec<_>>().join(","));
        let when = moments.unwrap_or_else(|| if row.is_step { "setup" } else { "" }.to_owned());
        let line = format!(
            "{:width$}  {when:5} {:>9}  {}",
            row.name,
            output::duration(row.took),
            row.remark()
        );
        output::status(style, word, line.trim_end());
    }
    output::line("");
}
