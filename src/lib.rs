//! The hooks that keep a coding agent on the rails in any repository.
//!
//! The command line is the product; this library only lets another binary be it. Data flows one way:
//!
//! ```text
//! payload -> agent -> Event -> hook -> setup | guard | check -> Reply -> agent -> JSON
//! ```

mod agent;
mod check;
mod checkout;
mod cli;
mod compare;
mod config;
mod diagnosis;
mod digest;
mod disk;
mod doctor;
mod gate;
mod git;
mod guard;
mod hook;
mod init;
mod journal;
mod process;
mod project;
mod report;
mod session;
mod setup;
mod shell;
mod spare;
mod store;
mod suites;
mod text;
mod trace;
mod trial;
mod watch;
mod workspace;

use std::process::ExitCode;

/// Runs the `checkrein` command with this process's arguments.
pub fn run() -> ExitCode {
    if cfg!(windows) {
        // The main thread's 1 MiB of stack is too little for the guard's nesting limit.
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(cli::run);
        return thread
            .map_or_else(|_| cli::run(), |thread| thread.join().unwrap_or(ExitCode::FAILURE));
    }
    cli::run()
}
