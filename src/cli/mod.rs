//! The command line: a file per command, and all that is printed for people.

mod annotations;
mod check;
mod check_json;
mod doctor;
mod explain;
mod git_hook;
mod hook;
mod init;
mod log;
mod output;
mod progress;
mod restore;
mod setup;
mod stats;
mod uninstall;
mod watch;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use crate::agent;
use crate::checkout::Checkout;
use crate::config::{self, FILE_NAME, RelativePath};
use crate::gate::background;
use crate::git::GitError;
use crate::workspace::Workspace;

const EXAMPLES: &str = "\
Examples:
  checkrein init --try           Write checkrein.toml, try it, and register the hooks
  checkrein doctor               See that everything is wired up
  checkrein check                Run the checks, as a stop would
  checkrein explain 'npx jest'   Ask the guard about a command

Exit status: 0 fine; 1 failed, denied or unhealthy; 2 wrong usage or configuration.
CHECKREIN_SKIP=guard,lint turns off jobs, steps or checks by name.";

/// Hooks that keep a coding agent on the rails: setup, a command guard and checks
#[derive(Parser)]
#[command(name = "checkrein", bin_name = "checkrein", version, after_help = EXAMPLES)]
struct Cli {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR", display_order = 100)]
    directory: Option<PathBuf>,
    #[command(subcommand)]
    command: Action,
}

#[derive(Subcommand)]
enum Action {
    Init(init::Args),
    Setup(setup::Args),
    Check(check::Args),
    Explain(explain::Args),
    Doctor(doctor::Args),
    Log(log::Args),
    Stats(stats::Args),
    Restore(restore::Args),
    /// Remove our entries from agents' settings, and the state that we wrote
    Uninstall,
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(checkrein completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Answer an agent: one JSON payload on stdin, at most one reply on stdout
    Hook {
        /// The agent that this entry was registered with
        #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(agent::ALL.map(|it| it.name)))]
        agent: Option<String>,
    },
}

pub fn run() -> ExitCode {
    let args: Vec<OsString> = env::args_os().collect();
    // The registered command runs before every shell command, so it goes around the parser.
    if let [_, hook, flag, name] = args.as_slice()
        && (hook == "hook" && flag == "--agent")
        && let Some(name) = name.to_str()
        && let Some(agent) = agent::named(name.trim_end_matches(agent::WAKE))
    {
        return hook::run(Some(agent.name), None, name.ends_with(agent::WAKE));
    }
    if args.get(1).is_some_and(|it| it == crate::watch::SUBCOMMAND) {
        watch::run(&args[2..]);
        return ExitCode::SUCCESS;
    }
    // Only the hook starts this, so it is no part of the command line.
    if let [_, subcommand, agent] = args.as_slice()
        && subcommand == background::SUBCOMMAND
        && let Ok((checkout, _)) = here()
    {
        background::serve(&checkout, &agent.to_string_lossy());
        return ExitCode::SUCCESS;
    }
    match parse(&args) {
        Ok(Cli { command: Action::Hook { agent }, directory }) => {
            hook::run(agent.as_deref(), directory, false)
        }
        Ok(cli) => dispatch(cli).unwrap_or_else(|error| {
            output::error(&format!("{error:#}"));
            if is_misuse(&error) { ExitCode::from(2) } else { ExitCode::FAILURE }
        }),
        Err(error) if error.use_stderr() && is_hook_call(&args) => {
            let text = error.to_string();
            hook::complain(text.lines().next().unwrap_or_default().trim_start_matches("error: "));
            ExitCode::SUCCESS
        }
        Err(error) => {
            let _ = error.print();
            if error.use_stderr() { ExitCode::from(2) } else { ExitCode::SUCCESS }
        }
    }
}

/// An option that we do not know after `explain PROGRAM` is that program's.
fn parse(args: &[OsString]) -> Result<Cli, clap::Error> {
    Cli::try_parse_from(args).or_else(|error| {
        let is_unknown = error.kind() == ErrorKind::UnknownArgument;
        let start = args.iter().position(|arg| is_unknown && arg == "explain");
        let program = start.and_then(|start| {
            (start + 1..args.len()).find(|&at| !args[at].as_encoded_bytes().starts_with(b"-"))
        });
        let Some((own, command)) = program.map(|at| args.split_at(at)) else { return Err(error) };
        Cli::try_parse_from([own, &["--".into()], command].concat())
    })
}

/// Whether `hook` is the first subcommand among arguments that could not be parsed.
fn is_hook_call(args: &[OsString]) -> bool {
    let cli = Cli::command();
    let mut words = args.windows(2).filter(|pair| pair[0] != "-C").map(|pair| &pair[1]);
    words.find(|word| cli.find_subcommand(word).is_some()).is_some_and(|word| word == "hook")
}

/// Wrong usage or configuration, as opposed to something that failed.
fn is_misuse(error: &anyhow::Error) -> bool {
    let is_disks = error.chain().next().is_some_and(|cause| cause.is::<std::io::Error>());
    !is_disks && !error.is::<GitError>() && !error.is::<crate::process::Halt>()
}

fn dispatch(cli: Cli) -> Result<ExitCode> {
    if let Some(directory) = &cli.directory {
        env::set_current_dir(directory)
            .with_context(|| format!("cannot enter {}", directory.display()))?;
    }
    let is_fine = match cli.command {
        Action::Init(args) => init::run(&args)?,
        Action::Setup(args) => setup::run(&args)?,
        Action::Check(args) => check::run(&args)?,
        Action::Explain(args) => explain::run(&args)?,
        Action::Doctor(args) => doctor::run(&args)?,
        Action::Log(args) => log::run(&args)?,
        Action::Stats(args) => stats::run(&args)?,
        Action::Restore(args) => restore::run(&args)?,
        Action::Uninstall => uninstall::run()?,
        Action::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "checkrein", &mut script);
            output::line(String::from_utf8_lossy(&script).trim_end());
            true
        }
        Action::Hook { .. } => unreachable!("the hook is answered before this"),
    };
    Ok(if is_fine { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The checkout that we were started in, and the folder in it.
fn here() -> Result<(Checkout, RelativePath)> {
    let cwd = env::current_dir().context("cannot tell the current folder")?;
    let checkout = Checkout::containing(&cwd);
    let outside = || format!("{} is in no git repository: run `git init` first", cwd.display());
    Ok(checkout.with_context(outside)?.locate(&cwd))
}

fn workspace_here() -> Result<(Workspace, RelativePath)> {
    let (checkout, folder) = here()?;
    let absent =
        format!("there is no {FILE_NAME} in {}: run `checkrein init`", checkout.root.display());
    let missing = || config::misplaced(&checkout.root, &folder).unwrap_or(absent);
    let workspace = Workspace::open(&checkout)?.with_context(missing)?;
    workspace.config.missing_notice().iter().for_each(|notice| output::warning(notice));
    Ok((workspace, folder))
}
