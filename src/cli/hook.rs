//! `checkrein hook`. Agents read any exit status but 0 as "block", so only the entry that wakes one has another.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, panic};

use anyhow::{Context, Result};

use crate::agent::{self, Agent, Payload};
use crate::checkout::Checkout;
use crate::hook::{self, AskAgent, Caller, Reply};
use crate::process;

const TIME_LIMIT: Duration = Duration::from_secs(55 * 60);

pub fn run(entry: Option<&str>, directory: Option<PathBuf>, is_to_wake: bool) -> ExitCode {
    process::set_deadline(Instant::now() + time_limit());
    panic::set_hook(Box::new(|panic| complain(&format!("internal error: {panic}"))));
    match panic::catch_unwind(|| answer(entry, directory, is_to_wake)) {
        Ok(Ok(Some(failure))) => {
            let _ = writeln!(io::stderr(), "{failure}");
            return ExitCode::from(2);
        }
        Ok(Err(error)) => complain(&format!("{error:#}")),
        _ => {}
    }
    ExitCode::SUCCESS
}

/// A debug build lets a test shorten the limit, since no test can wait it out.
fn time_limit() -> Duration {
    let shortened =
        cfg!(debug_assertions).then(|| env::var("CHECKREIN_TEST_TIME_LIMIT").ok()).flatten();
    shortened.and_then(|text| humantime::parse_duration(&text).ok()).unwrap_or(TIME_LIMIT)
}

pub fn complain(problem: &str) {
    let _ = writeln!(io::stderr(), "checkrein hook: {}", problem.replace('\n', " "));
}

struct Asked(&'static Agent, Payload);

impl AskAgent for Asked {
    fn switched_off(&self, checkout: &Checkout) -> Option<String> {
        (self.0.switched_off)(checkout)
    }

    fn can_be_woken(&self, checkout: &Checkout) -> bool {
        (self.0.can_be_woken)(checkout)
    }

    fn has_only_read(&self) -> bool {
        (self.0.has_only_read)(&self.1)
    }

    fn has_succeeded(&self) -> bool {
        (self.0.has_succeeded)(&self.1) == Some(true)
    }
}

/// Returns what to wake the agent with.
fn answer(entry: Option<&str>, folder: Option<PathBuf>, wakes: bool) -> Result<Option<String>> {
    let mut bytes = Vec::with_capacity(4096);
    io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
    let payload = Payload::parse(&bytes)?;
    let agent = agent::calling(&payload, entry);
    let Some(event) = agent.event(&payload)? else { return Ok(None) };

    let path_in =
        |variable: &str| env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    let project = match folder {
        Some(folder) => dunce::canonicalize(&folder)
            .with_context(|| format!("cannot enter {}", folder.display()))?,
        None => match agent.project_variables.iter().copied().find_map(path_in) {
            Some(project) => project,
            None => env::current_dir().context("the agent's folder is gone")?,
        },
    };
    if agent::is_duplicate(agent, &payload, entry, &project, &event.kind) {
        return Ok(None);
    }

    let shell_file = agent.shell_file_variable.and_then(path_in);
    let (abilities, ask) = (agent.abilities(&payload), Box::new(Asked(agent, payload)));
    let caller = Caller { agent: agent.name, project, shell_file, abilities, payload: bytes, ask };
    if wakes {
        return Ok(hook::wake(&event, &caller).filter(|_| !process::interrupted()));
    }
    let reply = panic::catch_unwind(|| hook::answer(&event, &caller)).unwrap_or_else(|_| {
        Reply::notice("an internal error kept this hook from running. Please report it.")
    });
    if process::interrupted() {
        return Ok(None);
    }
    let reply = reply.signed();
    let notice = reply.for_user.clone();
    let json = agent.answer(&event.kind, reply);
    if json.as_object().is_some_and(|fields| !fields.is_empty()) {
        io::stdout().write_all(format!("{json}\n").as_bytes()).context("cannot send the reply")?;
    } else if let Some(notice) = notice {
        // The agent has no way to show it, so at least its hook log gets it.
        let _ = writeln!(io::stderr(), "{notice}");
    }
    Ok(None)
}
