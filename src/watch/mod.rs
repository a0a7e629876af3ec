//! The agent's own runs of a check, which count as ours.
//!
//! Before a command that runs a check, the hook defines a shell function with the program's name.
//! It calls [`begin`], has the shell start the program as it would have, and calls [`end`].
//! Where the agent itself records a command's status, the hook calls [`expect`] and [`conclude`].

mod likeness;
mod run;
pub mod shell_function;

pub use run::{begin, conclude, end, expect};

/// Only the shell function calls this, so it is no part of the command line.
pub const SUBCOMMAND: &str = "watch-run";
