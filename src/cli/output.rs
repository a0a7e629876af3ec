//! Printing for people. Colour is dropped where it is not wanted, and a closed pipe is no error.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARY: Style = AnsiColor::Yellow.on_default();
pub const QUIET: Style = Style::new().dimmed();
pub const STRONG: Style = Style::new().bold();

pub fn line(text: impl Display) {
    let _ = writeln!(anstream::stdout(), "{text}");
}

/// A line that starts with one coloured word, in a column of its own.
macro_rules! status {
    ($style:expr, $word:expr, $($text:tt)+) => {
        $crate::cli::output::labelled($style, $word, format_args!($($text)+))
    };
}
pub(super) use status;

pub fn labelled(style: Style, word: &str, text: impl Display) {
    let text = text.to_string().replace('\n', &format!("\n{:10}", ""));
    line(format_args!("{style}{word:<9}{style:#} {text}"));
}

pub fn json(value: &serde_json::Value) {
    let _ = writeln!(std::io::stdout(), "{value:#}");
}

pub fn error(text: &str) {
    let _ = writeln!(anstream::stderr(), "{BAD}error:{BAD:#} {text}");
}

pub fn warning(text: &str) {
    let _ = writeln!(anstream::stderr(), "{WARY}warning:{WARY:#} {text}");
}
