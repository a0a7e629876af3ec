//! The file that the agent's shell reads before each command.

use std::iter::successors;
use std::path::PathBuf;
use std::{env, io};

use super::{SUBCOMMAND, likeness};
use crate::config::Check;
use crate::shell::effects::{self, Effects};
use crate::shell::options::listed;
use crate::shell::quote;
use crate::workspace::Workspace;
use crate::{store, suites};

/// With one of these words, a command could tell a function from a program.
const REVEALING: &str = "type which command whence hash declare typeset compgen trap xtrace coproc";
const PACKAGE_RUNNERS: &str = "npm pnpm yarn npx bunx";

fn name(session: &str) -> String {
    format!("watch/{}.sh", store::file_name(session))
}

pub fn file(workspace: &Workspace, session: &str) -> PathBuf {
    workspace.shared_state().path(&name(session))
}

/// A signal for a job in the background would reach the function, and not the program.
fn would_notice(text: &str) -> bool {
    let words: Vec<_> = text.split(|c: char| c.is_whitespace() || ";&|(`".contains(c)).collect();
    let traces = |flags: &str| flags.starts_with('-') && flags.contains(['x', 'a', 'v']);
    let is_traced = words.windows(2).any(|pair| pair[0] == "set" && traces(pair[1]));
    let others = ["&&", ">&", "&>", "|&"];
    let has_job =
        others.iter().fold(text.to_owned(), |rest, it| rest.replace(it, "")).contains('&');
    is_traced || has_job || words.iter().any(|word| !word.is_empty() && listed(REVEALING, word))
}

/// The programs, as the command names them, through which it may run a check.
pub fn programs<'e>(workspace: &Workspace, effects: &'e Effects) -> Vec<&'e str> {
    let checks = workspace.config.check.iter().filter(|check| !check.fix);
    let scripts: Vec<_> = checks.flat_map(Check::commands).map(|run| &run.script).collect();
    let may_be_check = |at: &usize| {
        let started = &effects.started[*at];
        let is_own = |script: &&String| {
            let starts_it =
                || effects::commands_in(script).last().is_some_and(|it| it[0] == started.program);
            script.contains(&started.program) && likeness::words_of(script).is_some() && starts_it()
        };
        !scripts.is_empty()
            && (listed(PACKAGE_RUNNERS, &started.program)
                || suites::runs_tests(&started.words())
                || scripts.iter().any(is_own))
    };
    let outermost =
        |at| successors(Some(at), |&at: &usize| effects.started[at].parent).last().unwrap_or(at);
    let checks = (0..effects.started.len()).filter(may_be_check);
    let names = checks.map(|at| effects.started[outermost(at)].written.as_str());
    let is_word =
        |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_./-".contains(c));
    let is_plain = |name: &&str| is_word(name) && !listed("time exec eval . source", name);
    names.filter(is_plain).collect()
}

/// Has the next command watched if it may run a check, and leaves any other alone.
pub fn prepare(workspace: &Workspace, session: &str, text: &str, seen: &Effects) -> io::Result<()> {
    let (state, programs) = (workspace.shared_state(), programs(workspace, seen));
    if programs.is_empty() || would_notice(text) {
        state.remove(&name(session));
        return Ok(());
    }
    let binary = quote(&env::current_exe()?.to_string_lossy());
    let call = format!("{binary} {SUBCOMMAND} {}", quote(session));
    let path = quote(&env::var("PATH").unwrap_or_default());
    // What `begin` prints is the rest of the function. With no word from it, the program runs unwatched.
    let function = |name: &&str| {
        format!(
            r#"command -v {name} >/dev/null && ! typeset -f {name} >/dev/null && function {name} {{
  local checkrein_rest checkrein_status=0
  checkrein_rest=$({call} begin {path} {name} "$@" </dev/null 2>/dev/null) || checkrein_rest=
  eval "${{checkrein_rest:-command {name} \"\$@\"}}"
}}
"#
        )
    };
    let functions: String = programs.iter().map(function).collect();
    state.prune("watch", store::KEPT_FOR);
    let guard = r#"[ -n "${BASH_VERSION-}${ZSH_VERSION-}" ] || return 0"#;
    state.write_bytes(&name(session), format!("{guard}\n{functions}true\n").as_bytes())
}
